"""What the hardware scripts share: engines on the real driver, and a tally of checks."""

import itertools
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e/support"))
import harness  # noqa: E402

SCRATCH = tempfile.TemporaryDirectory(prefix="warpgauge-")
NUMBERS = itertools.count()
RESULTS = []


def engine(*flags, fields=None):
    return harness.Engine(Path(SCRATCH.name) / str(next(NUMBERS)), *flags, fields=fields)


def check(passed, what):
    RESULTS.append(bool(passed))
    if not passed:
        print(f"FAILED: {what}", flush=True)
    return passed


def finish():
    print(f"{RESULTS.count(True)} passed, {RESULTS.count(False)} failed")
    sys.exit(0 if all(RESULTS) else 1)
