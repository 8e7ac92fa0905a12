"""An ACP agent that plays `plan.json`, and writes all that it is sent to `heard.jsonl`.

The plan has a list of steps for each method. A step is a message to send, or Python to run. It uses no library, so
that it starts at once and can break the protocol.
"""

import json
import sys
from pathlib import Path


def hear():
    line = sys.stdin.readline() or sys.exit()
    with open("heard.jsonl", "a") as heard:
        heard.write(line)
    return json.loads(line)


plan = json.loads(Path("plan.json").read_text())
while request := hear():
    for step in plan.get(request.get("method"), ()):
        if isinstance(step, str):
            exec(step)
            continue
        print(json.dumps({"jsonrpc": "2.0"} | ({} if "method" in step else {"id": request["id"]}) | step), flush=True)
        if "id" in step:
            hear()
