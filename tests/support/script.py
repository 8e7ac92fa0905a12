"""What a stand-in model does, step by step, and what it was asked. Nothing here depends on a wire format."""

import threading
from dataclasses import dataclass, field


@dataclass
class Call:
    """Call a tool. Agents prefix the names of MCP tools, so `tool` need only be the end of the name."""

    tool: str
    arguments: dict = field(default_factory=dict)


@dataclass
class Say:
    text: str


@dataclass
class Fail:
    """An HTTP error. `kind` is the provider's name for it."""

    status: int
    kind: str
    message: str
    headers: dict = field(default_factory=dict)


@dataclass
class Usage:
    input_tokens: int
    output_tokens: int


@dataclass
class Request:
    model: str
    credential: str
    system: str
    prompt: str  # all the text of the user's turns
    tools: dict  # the schema of each tool on offer, by the agent's name for it
    results: list  # the text of each tool result so far

    def tool_named(self, ending):
        """A model may also call a tool that it was not offered."""
        prefixed = [each for each in self.tools if each.endswith(f"_{ending}")]
        (name,) = [ending] if ending in self.tools else prefixed or [ending]
        return name


class Script:
    def __init__(self):
        self.requests = []
        self.served = []  # the usage reported with each answer
        self.steps = []  # those still to come
        self.afterwards = Fail(400, "invalid_request_error", "The script has ended.")  # the answer once they run out
        self._lock = threading.Lock()

    def add(self, *steps):
        self.steps += steps

    def answer(self, request):
        """The next step, and the usage to report with it."""
        with self._lock:
            self.requests.append(request)
            step = self.steps.pop(0) if self.steps else self.afterwards
            if isinstance(step, Fail):
                return step, None
            self.served.append(Usage(1000 + 100 * len(self.served), 20 + len(self.served)))
            return step, self.served[-1]
