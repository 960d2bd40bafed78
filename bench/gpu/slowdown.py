"""How much watching slows a GPU's work, with 95% intervals, in about four minutes.

Usage: python3 bench/gpu/slowdown.py [ROUNDS]
Needs what cost.py needs. In each round the load is timed alone and under each watcher, in a
shuffled order, and each watcher is set against that round's time alone.
"""

import contextlib
import os
import random
import statistics
import sys
import time

from subjects import Loads, Recorder, bare_at_10_hz, warpgauge

TURN_S = 1  # so that each turn has one collection in it
WATCHERS = {"gpm at 1 s": lambda: warpgauge(1), "pm at 1 s": lambda: warpgauge(1, "pm"),
            "bare sampler": bare_at_10_hz, "record at 10 kHz": Recorder}


def t_975(freedom):
    """Student's t, by its series in 1/freedom: within 1% from 4 degrees on."""
    return 1.96 + 2.372 / freedom + 2.823 / freedom**2 + 2.556 / freedom**3


def speed(loads, load, watcher):
    with watcher() if watcher else contextlib.nullcontext() as subject:
        if subject:
            subject.settle()
        loads.switch(load)
        time.sleep(TURN_S)
        return loads.switch(load)["steps_per_s"]


def give_the_load_a_core(loads):
    """The speed of launches varies by several percent from core to core."""
    *others, own = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(loads.child.pid, [own])
    os.sched_setaffinity(0, others)


def main(rounds):
    if rounds < 5:
        sys.exit("an interval takes at least 5 rounds")
    with Loads() as loads:
        print(loads.facts["name"])
        give_the_load_a_core(loads)
        for load in ("bf16 matmul", "empty kernels"):
            loads.switch(load)
            time.sleep(3)  # the clocks settle
            turns = []
            for _ in range(rounds):
                order = random.sample([None, *WATCHERS], len(WATCHERS) + 1)
                turns.append({name: speed(loads, load, WATCHERS.get(name)) for name in order})
            print(f"Slowdown of {load}, {rounds} rounds")
            for name in WATCHERS:
                percents = [100 * (turn[None] / turn[name] - 1) for turn in turns]
                mean = statistics.mean(percents)
                margin = t_975(rounds - 1) * statistics.stdev(percents) / rounds**0.5
                print(f"  {name:<18}{mean:+6.2f}%  ({mean - margin:+.2f} to {mean + margin:+.2f})",
                      flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10)
