"""How long a scrape takes while one simulated GPU hangs or keeps crashing the driver library.

    WARPGAUGE_BUILD=build /usr/bin/python3 bench/scrape_under_faults.py

Exits 1 if any scrape takes 100 ms or more. Run it on a machine that is otherwise idle.
"""

import sys
import tempfile
from pathlib import Path

from scrape_times import HEADINGS, columns, time_scrapes

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/e2e/support"))
from faults import gpus, inject, node  # noqa: E402
from harness import ask  # noqa: E402

SECONDS, LIMIT_MS = 6, 100
FAULTS = {"none": None, "hang": {"kind": "hang"}, "hang with lock": {"kind": "hang", "lock": True},
          "crash": {"kind": "crash"}}


def scrape_times_ms(source, fault):
    with tempfile.TemporaryDirectory() as folder, node(
            Path(folder), gpus(source, 8), "-c", 1000, fields=None) as engine:
        engine.settled()
        if fault:
            inject(engine, gpu=1, **fault)
        times = time_scrapes(engine, SECONDS)
        assert not fault or ask(engine, "list_faults")["faults"][0]["fired"]
        return times


def main():
    slowest = 0
    print(f"{'source':8}{'fault':16}{HEADINGS}")
    for source in ("gpm", "pm"):
        for name, fault in FAULTS.items():
            times = scrape_times_ms(source, fault)
            slowest = max(slowest, times[-1])
            print(f"{source:8}{name:16}{columns(times)}", flush=True)
    return slowest >= LIMIT_MS


if __name__ == "__main__":
    sys.exit(main())
