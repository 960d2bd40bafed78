"""Checks `warpgauge record` on a real GPU, in under 110 s. Needs PyTorch and CuPy.

Usage: python3 tests/hardware/record.py [--simulate] [pulses] [long_run] [burst] [fast_run]
With no check named, all but the last run.
With --simulate it is a short dry run of the script itself, whose figures mean nothing.
"""

import contextlib
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e/support"))
from capture_file import Capture  # noqa: E402
from harness import PROGRAM, World  # noqa: E402
from loads import Loads  # noqa: E402

MATMUL, PULSES = "bf16 matmul", "1 ms on, 1 ms off"
DRY = "--simulate" in sys.argv[1:]
LONG_S, BURST_S = (4, 0.1) if DRY else (60, 2)
DEADLINE = time.monotonic() + 106


def left():
    return DEADLINE - time.monotonic()


class SimulatedLoads(contextlib.AbstractContextManager):
    facts = {"name": "simulated H100"}

    def __init__(self, folder):
        self.world = World(folder / "world", "h100")

    def switch(self, name):
        pulses = [{"seconds": 0.001, "like": "one-thread"}, {"seconds": 0.001}]
        self.world.load(0, {MATMUL: "tensor", PULSES: pulses}[name])

    def __exit__(self, *_):
        pass


class Bench:
    def __init__(self, folder, loads):
        self.folder, self.loads, self.failures, self.runs = folder, loads, 0, 0

    def row(self, name, passed, text):
        self.failures += not passed
        print(f"{'ok  ' if passed else 'FAIL'} {name:<18} {text}", flush=True)

    @contextlib.contextmanager
    def recording(self, *flags):
        """A running recorder. It is never killed, since that can wedge the GPU."""
        self.runs += 1
        path = self.folder / f"{self.runs}.wgc"
        line = [PROGRAM, "record", "-o", path, "--socket", "none"]
        line += ["--simulate", self.loads.world.path] if DRY else []
        with open(path.with_suffix(".log"), "w") as log:
            process = subprocess.Popen([*map(str, line), *map(str, flags)], stderr=log)
        process.path = path
        process.said = lambda: " | ".join(path.with_suffix(".log").read_text().splitlines())
        try:
            yield process
        finally:
            if process.poll() is None:
                process.terminate()
                process.wait(20)


def capture_of(process, seconds):
    status = process.wait(seconds)
    assert process.path.exists(), f"exit {status}: {process.said()}"
    return Capture(process.path)


def describe_loss(capture, expected, process):
    """Whether nothing was lost, and the figures. The GPU's clocks may differ by a little."""
    count = len(capture.samples)
    whole = not capture.gaps and abs(count - expected) <= expected / 1000
    text = f"{count} of {expected} samples, {len(capture.gaps)} gaps"
    if capture.samples:
        lengths = [(end - start) / 1e3 for start, end, *_ in capture.samples]
        text += (f", {min(lengths):.1f}/{statistics.median(lengths):.1f}/{max(lengths):.1f} us "
                 f"min/median/max, {capture.unaccounted_ns() / 1e3:.0f} us unaccounted")
    if not whole:
        gaps = [(round(start / 1e6, 2), round((end - start) / 1e6, 2), reason)
                for start, end, reason in capture.gaps[:6]]
        text += f"\n     gaps (at ms, for ms): {gaps}\n     {process.said()}"
    return whole, text


def usage(pid):
    """The time, the CPU seconds of each thread, and RSS in MiB."""
    threads = {}
    for stat in Path(f"/proc/{pid}/task").glob("*/stat"):
        fields = stat.read_text().rsplit(")", 1)[1].split()
        threads[stat.parent.name] = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    rss = re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return time.monotonic(), threads, int(rss[1]) / 1024 if rss else 0


def check_long_run(bench, rate=10000):
    bench.loads.switch(MATMUL)
    looks = []
    with bench.recording("--duration", LONG_S, "--rate", rate) as process:
        while process.poll() is None and len(looks) < 4 * LONG_S:
            looks.append(usage(process.pid))
            time.sleep(0.25)
        capture = capture_of(process, 10)
    bench.row(f"{LONG_S} s at {rate // 1000} kHz",
              *describe_loss(capture, LONG_S * rate, process))
    means = {name: capture.mean(name) for name in capture.names}
    bench.row("values", len(means) == 9 and means["tensor"] > 0.7 and means["sm"] > 0.8,
              " ".join(f"{name} {mean:.3g}" for name, mean in means.items()))

    tenth = len(looks) // 10
    early, late = looks[2 * tenth:4 * tenth], looks[-3 * tenth:-tenth]
    rss = [statistics.median(look[2] for look in part) for part in (early, late)]
    (since, before, _), (until, after, _) = early[0], late[-1]
    shares = sorted(((after[thread] - before.get(thread, 0)) / (until - since) for thread in after),
                    reverse=True)
    bench.row("memory and CPU", rss[1] - rss[0] < 2,
              f"RSS {rss[0]:.1f} MiB early, {rss[1]:.1f} late, {max(x[2] for x in looks):.0f} at "
              f"most; CPU {sum(shares):.0%} of a core (threads {shares[0]:.0%}, {shares[1]:.0%}); "
              f"file {process.path.stat().st_size / 1e6:.1f} MB")


def check_fast_run(bench):
    check_long_run(bench, 20000)


def check_pulses(bench):
    bench.loads.switch(PULSES)
    with bench.recording("--duration", 0.5) as process:
        capture = capture_of(process, 10)
    on, off = capture.run_lengths_ms("graphics")
    assert on and off, f"no pulses: {process.said()}"
    medians = [statistics.median(on), statistics.median(off)]
    bench.row(PULSES, not capture.gaps and all(abs(median - 1) <= 0.15 for median in medians),
              f"median {medians[0]:.2f} ms on, {medians[1]:.2f} ms off, {len(on)} pulses in 0.5 s, "
              f"{len(capture.gaps)} gaps")


def check_burst(bench):
    bench.loads.switch(MATMUL)
    for rate in (100000, 80000, 50000, 25000):
        began = time.monotonic()
        with bench.recording("--rate", rate, "--duration", BURST_S) as process:
            process.wait(max(left(), 15))
        took = time.monotonic() - began
        whole, text = False, process.said()
        if process.path.exists():
            capture = Capture(process.path)
            whole, text = describe_loss(capture, round(BURST_S * rate), process)
            text += f"; tensor {capture.mean('tensor'):.3f}" if capture.samples else ""
        bench.row(f"{BURST_S} s at {rate // 1000} kHz", whole, f"{text}; took {took:.1f} s")
        if whole or left() < 15:
            return


def main():
    checks = [check_pulses, check_long_run, check_burst]
    named = [check for check in [*checks, check_fast_run]
             if check.__name__.removeprefix("check_") in sys.argv]
    with tempfile.TemporaryDirectory() as folder, \
            (SimulatedLoads(Path(folder)) if DRY else Loads()) as loads:
        bench = Bench(Path(folder), loads)
        print(loads.facts["name"], flush=True)
        for check in named or checks:
            try:
                check(bench)
            except Exception as error:  # GPU time is scarce, so the other checks still run
                bench.row(check.__name__, False, f"{type(error).__name__}: {error}")
    print(f"{bench.failures} failed, {106 - left():.0f} s")
    return bench.failures > 0


if __name__ == "__main__":
    sys.exit(main())
