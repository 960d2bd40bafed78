"""What warpgauge costs on a real GPU, against the floors and the peers, in about eight minutes.

Usage: python3 bench/gpu/cost.py [footprint] [fast] [default] [pm] [record]
Needs an idle Hopper or later as the only GPU, a build with WARPGAUGE_TESTS, and a python3 with
PyTorch, CuPy, pynvml and prometheus_client. With no part named, all run. Exits 1 on a miss.
The flight recorder is off, since the floors have none; tests/hardware/recorder.py measures it.
"""

import contextlib
import statistics
import sys
import time

from subjects import (RECORDED, Loads, Recorder, bare_at_10_hz, bare_sampler, counters_of, floor,
                      nvidia_smi, python_exporter, warpgauge)

KINDS = {"floor": floor, "warpgauge": warpgauge, "nvidia-smi": nvidia_smi,
         "pynvml": python_exporter}
STARTS, FAST_ROUNDS, DEFAULT_ROUNDS, PM_S, RECORD_TURNS, RECORD_S = 5, 200, 2, 30, 3, 3
# The energy call takes from 3 to 16 ms, by when in a cycle of 100 ms it is made. At this interval
# each program meets every millisecond of the cycle once in 100 rounds, whenever it started.
FAST_S = 1.007
MISSES = []


def row(name, value, unit, base=None, most=None, most_ratio=None):
    text = f"  {name:<36}{value:9.3f} {unit:<5}" + (f"{value / base:7.2f} x" if base else "")
    if most or most_ratio:
        met = value <= (most or most_ratio * base)
        text += f"   target {most or most_ratio} {unit if most else 'x'}: "
        text += "met" if met else "MISSED"
        MISSES.extend([] if met else [name])
    print(text, flush=True)


def cpu_ms_per_s(subjects, rounds, interval_s=1):
    """Of each of {name: subject}, side by side. Each is used once an interval."""
    began = time.monotonic()
    before = {name: subject.cpu_s() for name, subject in subjects.items()}
    for done in range(1, rounds + 1):
        for subject in subjects.values():
            subject.use()
        time.sleep(max(0, began + done * interval_s - time.monotonic()))
    took = time.monotonic() - began
    return {name: 1000 * (subject.cpu_s() - before[name]) / took
            for name, subject in subjects.items()}


def cpu_alone(subject, rounds, interval_s, warm_up_s):
    with subject:
        subject.settle()
        time.sleep(warm_up_s)
        return cpu_ms_per_s({0: subject}, rounds, interval_s)[0]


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


def side_by_side(interval_s, rounds, most_ratio):
    """Their rounds never meet, since the driver takes longer over a call beside another."""
    with contextlib.ExitStack() as running:
        subjects, began = {}, time.monotonic()
        for place, (name, kind) in enumerate(KINDS.items()):
            time.sleep((began + place * FAST_S / len(KINDS) - time.monotonic()) % FAST_S)
            subjects[name] = running.enter_context(kind(interval_s))
            subjects[name].settle()
        time.sleep(2)  # health reads its fields a second time, a second after the start
        cpu = cpu_ms_per_s(subjects, rounds, interval_s)
    for name in KINDS:
        row(name, cpu[name], "ms/s", cpu["floor"],
            most_ratio=most_ratio if name == "warpgauge" else None)


def fast():
    print(f"CPU at {FAST_S} s, with a scrape an interval; side by side for {FAST_ROUNDS} rounds")
    side_by_side(FAST_S, FAST_ROUNDS, 1.15)


def default():
    print(f"CPU at 30 s, with a scrape an interval; side by side for {DEFAULT_ROUNDS} rounds")
    side_by_side(30, DEFAULT_ROUNDS, 2)


def pm():
    print(f"CPU with pm at 10 Hz and the 30 s default, each for {PM_S} s")
    with bare_at_10_hz() as sampler, floor(30, "device") as fields:
        time.sleep(0.5)
        bare = cpu_ms_per_s({"sampler": sampler, "fields": fields}, PM_S)
    ours = cpu_alone(warpgauge(30, "pm"), 1, PM_S, warm_up_s=3)
    row("bare sampler", bare["sampler"], "ms/s", bare["sampler"])
    row("with the floor of the device fields", sum(bare.values()), "ms/s", bare["sampler"])
    row("warpgauge", ours, "ms/s", bare["sampler"], most_ratio=1.2)


def record():
    print(f"CPU at 10 kHz, median of {RECORD_TURNS} turns of {RECORD_S} s")
    counters, turns = counters_of(RECORDED), {}
    kinds = {"decoding alone": lambda: bare_sampler("decode", 100, 100, 256, counters),
             "the plain way": lambda: bare_sampler("evaluate", 100, 100, 256, counters),
             "warpgauge record": Recorder}
    for _ in range(RECORD_TURNS):
        for name, kind in kinds.items():
            subject = kind()
            turns.setdefault(name, []).append(cpu_alone(subject, 1, RECORD_S, warm_up_s=1))
            if kind is not Recorder:
                decoded, _, expected = subject.said().split()[1:]
                assert int(decoded) > 0.97 * int(expected), f"{name}: {subject.said()}"
    cpu = {name: statistics.median(values) for name, values in turns.items()}
    for name in kinds:
        row(name, cpu[name], "ms/s", cpu["decoding alone"],
            most_ratio=1.15 if kinds[name] is Recorder else None)


def main():
    parts = {part.__name__: part for part in (footprint, fast, default, pm, record)}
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
