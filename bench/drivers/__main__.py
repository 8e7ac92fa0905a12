"""`python -m bench.drivers SIDE FUNCTION ARGUMENTS_JSON` prints the function's result as JSON."""

import json
import sys
from importlib import import_module

side, function, arguments = sys.argv[1:]
driver = import_module(f"bench.drivers.{side}")
with driver.connect() as board:
    print(json.dumps(getattr(driver, function)(board, **json.loads(arguments))))
