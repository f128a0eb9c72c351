"""Small cases with known results, which the model and the hardware must both reproduce."""

import json
from pathlib import Path

_LINES = (Path(__file__).parent / "fixtures" / "vectors.jsonl").read_text().splitlines()
CASES = [json.loads(line) for line in _LINES]
