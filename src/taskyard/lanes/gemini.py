"""The `gemini` lane: Gemini CLI over ACP, the only way to add an MCP server without replacing the user's home."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from taskyard.config.profiles import ACCESS_LEVELS
from taskyard.lanes.acp import AcpLane
from taskyard.lanes.agent import SERVER_NAME, Turn, TurnEnd
from taskyard.lanes.base import home_of
from taskyard.model.records import JsonObject, Usage

# It does not ask about what the user's own rules allow, so narrow access needs rules that outrank those.
_POLICIES = {
    "read-only": """
[[rule]]
toolName = ["write_file", "replace", "run_shell_command"]
decision = "deny"
priority = 999
""",
    # It spells a server's name in two ways, so the rule covers every server, and our answer picks the board.
    "board-only": """
[[rule]]
toolName = "*"
decision = "deny"
priority = 998

[[rule]]
toolName = "*"
mcpName = "*"
decision = "ask_user"
priority = 999
""",
}


class GeminiLane(AcpLane):
    program = "gemini"
    enforces = ACCESS_LEVELS
    settings = (
        "GEMINI_CLI_HOME",
        "GEMINI_MODEL",
        "GOOGLE_GEMINI_BASE_URL",
        "GOOGLE_VERTEX_BASE_URL",
        "GOOGLE_CLOUD_PROJECT",
        "GOOGLE_CLOUD_LOCATION",
    )
    api_keys = ("GEMINI_API_KEY", "GOOGLE_API_KEY")

    def has_login(self, environ: Mapping[str, str]) -> bool:
        return Path(environ.get("GEMINI_CLI_HOME") or home_of(environ), ".gemini/oauth_creds.json").exists()

    def argv(self, turn: Turn) -> list[str]:
        argv = [
            *self.command(turn.profile),
            "--acp",
            "--skip-trust",  # In a folder that it does not trust, it starts no MCP server.
            "--approval-mode=default",
            f"--allowed-mcp-server-names={SERVER_NAME}",
            *(f"--include-directories={path}" for path in turn.readable if path.is_dir()),
            *([f"--model={turn.model}"] if turn.model else []),
        ]
        if rules := _POLICIES.get(turn.profile.access):
            policy = turn.directory / "policy.toml"
            policy.write_text(rules, encoding="utf-8")
            argv.append(f"--admin-policy={policy}")
        return argv

    def server_variables(self, turn: Turn) -> Mapping[str, str]:
        """It would expand a `$` in a secret, and the server would then mask the wrong text."""
        return {name: value.replace("$", r"\$") for name, value in turn.server.secrets.items()}

    def model_to_select(self, turn: Turn) -> None:
        return None

    def tokens_so_far(self, turn: Turn, update: JsonObject, counted: Usage | None) -> Usage:
        """Each update is one request's input and output together. Only a turn that ends well tells them apart."""
        return Usage((counted or Usage()).input_tokens + update["used"])

    def tokens(self, reported: JsonObject) -> Usage:
        usage = super().tokens(reported)  # Unlike the protocol, it leaves reasoning out of the output.
        return usage._replace(output_tokens=usage.output_tokens + (reported.get("thoughtTokens") or 0))

    def refusal(self, code: int, words: str) -> TurnEnd | None:
        """Google answers a bad key with status 400, so the reason in its reply, which is the message, must decide."""
        with suppress(ValueError):
            match json.loads(words):
                case {"error": {"message": str(message), "details": [{"reason": "API_KEY_INVALID"}, *_]}}:
                    return TurnEnd("account", message)
                case {"error": {"message": str(message)}}:
                    words = message
        return super().refusal(code, words)
