"""Whether any process grows in a long run with faults, reloads, churn and scrapes.

    WARPGAUGE_BUILD=build /usr/bin/python3 bench/soak.py [ROUNDS]

A round is one collection of one GPU's device fields, as counted at the driver. A simulated node
whose shared workers last does ROUNDS of them, 1,000,000 by default, in the cycles of soak_node.py.
A small node whose workers keep being replaced runs beside it. Every process is measured after every
cycle. The first quarter of the cycles warms up, the second is early and the last is late. Exits 1
if a late median is above the early peak, if a fault had no effect, or if a reading did not come
back.
"""

import collections
import contextlib
import os
import re
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/e2e/support"))
from soak_churn import build_process_tool  # noqa: E402
from soak_node import FEWEST_GPUS, SoakedNode  # noqa: E402

ROUNDS, GPUS, FEWEST_CYCLES = 1_000_000, 48, 40  # the heap reaches its peak in some ten cycles
# A hang takes this long to be found. But a worker that starves for as long would not last.
SHORT_TIMEOUT, LONG_TIMEOUT = "1500ms", "10s"
LASTING, REPLACED = "Shared workers last", "Every worker is replaced"
MEMORY = "anonymous KiB"
# Above the early peak. The allocator maps large blocks apart, and neighbouring mappings may merge.
ALLOWED = {MEMORY: 128, "descriptors": 0, "threads": 0, "mappings": 3, "children": 0}
LOOKS, LOOKS_AT_ENGINE = 2, 25


def look_at(pid):
    folder = Path(f"/proc/{pid}")
    threads = list((folder / "task").iterdir())
    rollup = (folder / "smaps_rollup").read_text()
    return {MEMORY: sum(map(int, re.findall(r"^(?:Anonymous|Swap): +(\d+)", rollup, re.M))),
            "descriptors": len(os.listdir(folder / "fd")), "threads": len(threads),
            "mappings": (folder / "maps").read_text().count("\n"),
            "children": sum(len((thread / "children").read_text().split()) for thread in threads)}


def measure(engine):
    """The least of several looks at each process. The engine is often in a call to the kubelet."""
    names = {worker["pid"]: f"{worker['kind']} worker" +
             ("" if worker["gpu"] is None else f" of GPU {worker['gpu']}")
             for worker in engine.status()["workers"]}
    names[engine.process.pid] = "engine"
    looks = collections.defaultdict(list)
    for turn in range(LOOKS_AT_ENGINE):
        time.sleep(0.02)
        for pid, name in engine.processes().items() if turn < LOOKS else [(engine.process.pid, "")]:
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                seen = look_at(pid)
                looks[names.get(pid, name)].append(seen)
    return {name: {key: min(look[key] for look in seen) for key in ALLOWED}
            for name, seen in looks.items()}


def periods(samples):
    """Each process and measure, with its early values and its late ones."""
    quarter = max(len(samples) // 4, 1)
    for name in sorted(samples[-1]):
        early, late = ([sample[name] for sample in period if name in sample]
                       for period in (samples[quarter:2 * quarter], samples[-quarter:]))
        for key in ALLOWED if early else []:
            yield name, key, [seen[key] for seen in early], [seen[key] for seen in late]


def growth(samples, allowed):
    return [f"{name}: {key} grew from at most {max(early)} to {statistics.median_low(late)}"
            for name, key, early, late in periods(samples)
            if key in allowed and statistics.median_low(late) > max(early) + allowed[key]]


def describe(done, samples):
    rows = collections.defaultdict(str)
    for name, _, *values in periods(samples):
        early, late = map(statistics.median_low, values)
        rows[name] += f"{f'{late}/{early}':>12}{f'{late / early:.3f}' if early else '':>6}"
    return "\n".join([", ".join(f"{count:,} {what}" for what, count in done.items()),
                      f"{'late/early medians':22}" + "".join(f"{key:>18}" for key in ALLOWED),
                      *(f"{name:22}{row}" for name, row in rows.items())])


def soak(folder, rounds, gpu_count, fewest_cycles):
    """For each node, the count of everything that was done and the measures of each cycle."""
    process_tool = build_process_tool(folder)
    finished, abandoned = threading.Event(), threading.Event()

    def run(lasting):
        place, samples = Path(tempfile.mkdtemp(dir=folder)), []
        shape = (gpu_count, LONG_TIMEOUT) if lasting else (FEWEST_GPUS, SHORT_TIMEOUT)
        try:
            with SoakedNode(place, process_tool, lasting, *shape) as node:
                while not abandoned.is_set() and (node.cycles < fewest_cycles or
                                                  not finished.is_set()):
                    node.cycle()
                    samples.append(measure(node.engine))
                    if lasting and node.rounds() >= rounds:
                        finished.set()
                return {"rounds": node.rounds(), "cycles": node.cycles, **node.done}, samples
        except BaseException:
            abandoned.set()
            raise

    with ThreadPoolExecutor() as pool:
        try:
            return dict(zip([LASTING, REPLACED], pool.map(run, [True, False])))
        finally:
            abandoned.set()  # for an interrupt


def main(rounds=ROUNDS):
    with tempfile.TemporaryDirectory() as folder:
        nodes = soak(Path(folder), int(rounds), GPUS, FEWEST_CYCLES)
    for title, (done, samples) in nodes.items():
        print(f"{title}: {describe(done, samples)}\n")
    return "\n".join(f"{title}: {line}" for title, (_, samples) in nodes.items()
                     for line in growth(samples, ALLOWED)) or 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
