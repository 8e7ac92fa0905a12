"""A worker for the `json` lane. What it prints becomes the hand-off."""

import json
import sys

print(json.load(sys.stdin)["title"].upper())
