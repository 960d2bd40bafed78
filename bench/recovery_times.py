"""How long a real engine takes to notice a simulated fault, to recover from it, and to end.

    WARPGAUGE_BUILD=build /usr/bin/python3 bench/recovery_times.py

It runs cases of the end-to-end tests one at a time, with the default driver timeout. Exits 1 if a
time reaches its limit. Run it on a machine that is otherwise idle.
"""

import signal
import sys
import tempfile
from pathlib import Path

sys.path[:0] = [str(Path(__file__).resolve().parents[1] / "tests/e2e" / folder)
                for folder in ("support", "engine")]
from test_isolation import CALLS, break_gpu_1  # noqa: E402
from test_lifecycle import end_engine  # noqa: E402
from test_stall import KINDS, stall_gpu_3  # noqa: E402

DEFAULT_TIMEOUT = 3
STALL_AFTER = 0.7


def measure(check, *case):
    with tempfile.TemporaryDirectory() as folder:
        return check(Path(folder), *case)


def times():
    """What was timed, its seconds and its limit."""
    for source, kinds in KINDS.items():
        for kind, cure in [(kinds[0], "session"), (kinds[0], "worker"), ("frozen-sm", "session")]:
            found, back, *_ = measure(stall_gpu_3, source, 1, kind, cure, False, STALL_AFTER)
            name = f"{source} {kind}, cured by a new {cure}"
            yield f"{name}: detected", found, 5 if kind == "frozen-sm" else 2.5
            yield f"{name}: back", back, 5
    for source in CALLS:
        for kind, lock in [("hang", False), ("hang", True), ("crash", False)]:
            gone, fresh = measure(break_gpu_1, source, kind, lock, False, DEFAULT_TIMEOUT)
            name = f"{source} {kind}{' with lock' if lock else ''}"
            yield f"{name}: its values are gone", gone, 3.5
            yield f"{name}: the others are fresh", fresh, 5
    for ending in (signal.SIGTERM, signal.SIGKILL):
        for call in (None, CALLS["pm"], CALLS["nvml"]):
            took = measure(end_engine, ending, False, call, True)
            yield f"{ending.name}, {call or 'nothing'} hung: all has ended", took, 3


def main():
    missed = False
    print(f"{'':60}{'seconds':>8}{'limit':>7}")
    for what, seconds, limit in times():
        missed |= seconds >= limit
        print(f"{what:60}{seconds:8.2f}{limit:7.1f}", flush=True)
    return missed


if __name__ == "__main__":
    sys.exit(main())
