"""Gemini CLI through the generic lane.

`opencode acp` 1.19.5 cannot meet the contract: it reports only its last request's tokens, and gives a 401 and a 429
the same error code as any other fault.
"""

from tests.lanes.harnesses import gemini


def harness(yard):
    return gemini.harness(yard, lane=("--lane", "acp", "--command", "gemini --acp --skip-trust"))
