"""What warpgauge costs on a real GPU, against the floors and the peers, in about four minutes.

Usage: python3 bench/gpu/cost.py [footprint] [gpm] [pm] [record]
Needs an idle Hopper or later as the only GPU, a build with WARPGAUGE_TESTS, and a python3 with
PyTorch, CuPy, pynvml and prometheus_client. With no part named, all run. Exits 1 on a miss.
"""

import contextlib
import statistics
import sys
import time

from subjects import (DEFAULT_PROFILING, RECORDED, Loads, Recorder, bare_sampler, counters_of,
                      floor, nvidia_smi, python_exporter, warpgauge)

KINDS = {"floor": floor, "warpgauge": warpgauge, "nvidia-smi": nvidia_smi,
         "pynvml": python_exporter}
STARTS, GPM_S, PM_S, RECORD_S, RECORD_TURNS = 5, 60, 30, 4, 3
MISSES = []


def row(name, value, unit, base=None, most=None, most_ratio=None):
    text = f"  {name:<34}{value:9.3f} {unit:<5}" + (f"{value / base:7.2f} x" if base else "")
    if most or most_ratio:
        met = value <= (most or most_ratio * base)
        text += f"   target {most or most_ratio} {unit if most else 'x'}: "
        text += "met" if met else "MISSED"
        MISSES.extend([] if met else [name])
    print(text, flush=True)


def cpu_ms_per_s(subjects, seconds):
    """Takes {name: (subject, interval)}. The time must be a whole number of each interval."""
    for subject, _ in subjects.values():
        subject.settle()
    time.sleep(1.5)  # past the short first window
    began = time.monotonic()
    before = {name: subject.cpu_s() for name, (subject, _) in subjects.items()}
    for second in range(seconds):
        for subject, interval_s in subjects.values():
            if second % interval_s == 0:
                subject.use()
        time.sleep(max(0, began + second + 1 - time.monotonic()))
    took = time.monotonic() - began
    return {name: 1000 * (subject.cpu_s() - before[name]) / took
            for name, (subject, _) in subjects.items()}


def pss_alone(subject):
    """Alone, so that it shares the driver's libraries with nothing."""
    with subject:
        subject.settle()
        time.sleep(2.2)
        subject.use()
        return subject.pss_mib()


def start_s(kind):
    with kind(30) as subject:
        return subject.start_s


def bare_at_10_hz():
    return bare_sampler("evaluate", 100_000, 1000, 8, counters_of(DEFAULT_PROFILING))


def footprint():
    print(f"Start to first device metrics, median of {STARTS}")
    turns = [{name: start_s(kind) for name, kind in KINDS.items()} for _ in range(STARTS)]
    starts = {name: statistics.median(turn[name] for turn in turns) for name in KINDS}
    for name, seconds in starts.items():
        row(name, seconds, "s", starts["floor"], most=0.1 if name == "warpgauge" else None)
    print("PSS")
    sizes = {name: pss_alone(kind(1)) for name, kind in KINDS.items()}
    for name, mib in sizes.items():
        row(name, mib, "MiB", sizes["floor"], most=24 if name == "warpgauge" else None)
    bare = pss_alone(bare_at_10_hz())
    row("bare sampler", bare, "MiB", bare)
    row("warpgauge with pm", pss_alone(warpgauge(30, "pm")), "MiB", bare, most_ratio=1.2)


def gpm():
    with contextlib.ExitStack() as running:
        subjects = {}
        for interval_s in (30, 1):
            for name, kind in KINDS.items():
                subjects[name, interval_s] = running.enter_context(kind(interval_s)), interval_s
        cpu = cpu_ms_per_s(subjects, GPM_S)
    for interval_s, limit in ((1, 1.15), (30, 2)):
        print(f"CPU at {interval_s} s, all side by side for {GPM_S} s")
        for name in KINDS:
            row(name, cpu[name, interval_s], "ms/s", cpu["floor", interval_s],
                most_ratio=limit if name == "warpgauge" else None)


def pm():
    print(f"CPU with pm at 10 Hz and the 30 s default, each for {PM_S} s")
    with bare_at_10_hz() as sampler, floor(30, "device") as fields:
        bare = cpu_ms_per_s({"sampler": (sampler, 30), "fields": (fields, 30)}, PM_S)
    with warpgauge(30, "pm") as engine:
        ours = cpu_ms_per_s({"engine": (engine, 30)}, PM_S)["engine"]
    row("bare sampler", bare["sampler"], "ms/s", bare["sampler"])
    row("and the floor of the device fields", sum(bare.values()), "ms/s", bare["sampler"])
    row("warpgauge", ours, "ms/s", bare["sampler"], most_ratio=1.2)


def record():
    print(f"CPU at 10 kHz, median of {RECORD_TURNS} turns of {RECORD_S} s")
    counters, turns = counters_of(RECORDED), {}
    kinds = {"decoding alone": lambda: bare_sampler("decode", 100, 50, 256, counters),
             "the plain way": lambda: bare_sampler("evaluate", 100, 50, 256, counters),
             "warpgauge record": Recorder}
    for _ in range(RECORD_TURNS):
        for name, kind in kinds.items():
            with kind() as subject:
                turns.setdefault(name, []).append(cpu_ms_per_s({0: (subject, 1)}, RECORD_S)[0])
            if kind is not Recorder:
                decoded, _, expected = subject.said().split()[1:]
                assert int(decoded) > 0.97 * int(expected), f"{name}: {subject.said()}"
    cpu = {name: statistics.median(values) for name, values in turns.items()}
    for name in kinds:
        row(name, cpu[name], "ms/s", cpu["decoding alone"],
            most_ratio=1.15 if kinds[name] is Recorder else None)


def main():
    parts = {part.__name__: part for part in (footprint, gpm, pm, record)}
    if not set(sys.argv[1:]) <= set(parts):
        sys.exit(__doc__)
    named = [part for name, part in parts.items() if name in (sys.argv[1:] or parts)]
    if footprint in named:
        named.pop(0)()
    if named:
        with Loads() as loads:
            print(f"{loads.facts['name']}, under a bf16 matmul")
            loads.switch("bf16 matmul")
            for part in named:
                part()
    return bool(MISSES)


if __name__ == "__main__":
    sys.exit(main())
