"""The flight recorder on a real GPU: what it costs, and what it catches. It takes about 140 s.

Usage: recorder.py [--simulate] [PART...]
The parts are cost (70 s), slowdown (45 s) and incident (25 s); with none, all run. Needs an idle
Hopper or later as the only GPU, and a python3 with PyTorch. Its one Xid is injected, not real.
"""

import argparse
import collections
import json
import os
import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path

import rig
from rig import check, harness
from recorded import column, fetch, values

MOST_CPU_MS_PER_S, MOST_PSS_MIB, INTERVAL_S = 1.1, 26, 30
TURNS, STUDENTS_T = 10, 2.262
# Each line that it reads names its next load. It answers with the last one's steps a second.
WORKLOAD = """
import os, select, time, torch
layer = torch.nn.TransformerEncoderLayer(1024, 16, 4096, batch_first=True)
model = torch.nn.TransformerEncoder(layer, 8).cuda()
optimizer = torch.optim.AdamW(model.parameters(), 1e-5)
batch = torch.randn(32, 512, 1024, device="cuda")
half = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
def train():
    with torch.autocast("cuda", torch.bfloat16):
        loss = (model(batch) - batch).square().mean()
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    loss.item()
def matmul():
    for _ in range(10):
        half @ half
    torch.cuda.synchronize()
def crawl():
    half @ half
    torch.cuda.synchronize()
    time.sleep(0.02)
train(), matmul()
step, steps, start = crawl, 0, time.perf_counter()
while True:
    step()
    steps += 1
    if select.select([0], [], [], 0)[0]:
        name = os.read(0, 64).decode().strip()
        if not name:
            break
        print(steps / (time.perf_counter() - start), flush=True)
        step, steps, start = globals()[name], 0, time.perf_counter()
"""


class Workload:
    def __init__(self):
        self.child = subprocess.Popen([sys.executable, "-c", WORKLOAD], text=True, bufsize=1,
                                      stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.pid = self.child.pid

    def switch(self, name):
        self.child.stdin.write(name + "\n")
        return float(self.child.stdout.readline())

    def end(self):
        self.child.stdin.close()
        self.child.wait()


class SimulatedWorkload:
    pid = 4100

    def switch(self, name):
        WORLD.load(0, "idle" if name == "crawl" else "tensor")
        return 1

    def end(self):
        pass


def start(*flags):
    node = rig.engine(*flags, *(["--simulate", WORLD.path] if WORLD else []))
    node.until(lambda page: page.value(harness.GRAPHICS) is not None, 30)
    return node


def threads_of(node):
    """For each thread, its CPU time in ms and how often it has run."""
    found = {}
    for pid, name in node.processes().items():
        for task in Path(f"/proc/{pid}/task").iterdir():
            stats = task / "schedstat"
            nanoseconds, _, runs = map(int, stats.read_text().split() if stats.exists() else "000")
            found[f"{name}/{task.name}"] = collections.Counter(ms=nanoseconds / 1e6, runs=runs)
    return found


def cpu_s(node):
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in node.processes())


def check_memory(node, when):
    pss = node.pss_mib()
    print(f"PSS {when}: {pss:.2f} MiB")
    check(pss <= MOST_PSS_MIB, f"PSS {when}")


def cost(workload):
    """Over two intervals with a scrape in each, which takes in one saving of the history."""
    with start("--kmsg", "none" if WORLD else "/dev/kmsg") as node:
        time.sleep(1)
        check_memory(node, "at the start" if WORLD else "before the load has the driver")
        load = workload()
        load.switch("train")
        began, before, threads = time.monotonic(), cpu_s(node), threads_of(node)
        for turn in (1, 2):
            time.sleep(max(0, began + turn * INTERVAL_S - time.monotonic()))
            page = node.scrape()
        seconds = time.monotonic() - began
        cpu = 1000 * (cpu_s(node) - before) / seconds
        print(f"CPU over {seconds:.0f} s: {cpu:.3f} ms/s")
        for name, used in threads_of(node).items():
            used.subtract(threads.get(name, {}))
            print(f"  {name:24}{used['ms'] / seconds:7.3f} ms/s",
                  f"{used['runs'] / seconds:6.1f} runs/s")
        check(WORLD or cpu <= MOST_CPU_MS_PER_S, "CPU")
        check_memory(node, "under the load")
        gpu = fetch(node, "/api/v1/history?last=50")["series"][0]
        for each in gpu["columns"]:
            read = values(gpu, each["key"])
            print(f"  {each['key']:20}{len(read):3} values, {min(read):g} to {max(read):g}")
        for key in ("gpu_utilization", "power", "temperature", "sm_clock", "sm_active"):
            check(len(values(gpu, key)) >= 47, f"{key} is there each second")
        tensor = statistics.mean(values(gpu, "tensor_active") or [-1])
        print(f"tensor activity: {tensor:.2f}% in the history, {page.value(harness.TENSOR)}",
              f"scraped; graphics engine {page.value(harness.GRAPHICS)}")
        check(abs(100 * page.value(harness.TENSOR) - tensor) < 2, "the two agree")
        check(page.value(harness.GRAPHICS) > 0.8, "the graphics engine is still measured")
        check(fetch(node, "/api/v1/incidents")["incidents"] == [], node.log())
        print(node.log(), end="")


def slowdown(workload):
    """The engine is stopped for half of each turn, which of the two halves taking turns too."""
    load, percents = workload(), []
    with start() as node:
        load.switch("matmul")
        time.sleep(3)  # the clocks settle
        try:
            for turn in range(TURNS):
                speeds = {}
                for sent in (signal.SIGSTOP, signal.SIGCONT)[::1 if turn % 2 else -1]:
                    os.kill(node.process.pid, sent)
                    load.switch("matmul")
                    time.sleep(2)
                    speeds[sent] = load.switch("matmul")
                percents.append(100 * (speeds[signal.SIGSTOP] / speeds[signal.SIGCONT] - 1))
        finally:
            os.kill(node.process.pid, signal.SIGCONT)
        watched = len(values(fetch(node, "/api/v1/history")["series"][0], "power"))
    mean, margin = statistics.mean(percents), STUDENTS_T * statistics.stdev(percents) / TURNS ** 0.5
    print(f"Slowdown of a bf16 matmul: {mean:+.2f}% ({mean - margin:+.2f} to {mean + margin:+.2f}),"
          f" with {watched} seconds recorded; turns:", *(f"{each:+.2f}" for each in percents))
    check(mean - margin <= 0, "the matmul is not measurably slowed")
    check(watched >= 2 * TURNS, "the recorder ran meanwhile")


def lag_of(story, key, changed_at, rises):
    """From a change of load to the first point that is nearer the new level than the old."""
    history = story["history"]
    points = [(history["start"] + at - changed_at, value)
              for at, value in enumerate(column(history["series"][0], key)) if value is not None]
    near = [(lag, value) for lag, value in points if -2 < lag < 3]
    middle = (near[0][1] + near[-1][1]) / 2
    print(f"  {key}:", *(f"{value:g}@{lag:+.1f}" for lag, value in near))
    if (near[-1][1] - near[0][1]) * (1 if rises else -1) < 15:
        return float("inf")
    return next(lag for lag, value in near if (value > middle) == rises)


def incident(workload):
    load = workload()
    load.switch("train")
    with start("--allow-injection") as node:
        changes = []
        for name in ("crawl", "train", "crawl", "train"):
            time.sleep(3.3)
            load.switch(name)
            changes.append((time.time(), name == "train"))
        time.sleep(3.3)
        node.inject("xid", "--code", 79)
        sent = time.monotonic()
        state = node.socket.parent / "state"
        harness.wait_for(lambda: list(state.glob("incidents/*.gz")))
        print(f"on disk {time.monotonic() - sent:.2f} s after the Xid")
        check(time.monotonic() - sent < 1, "it is on disk within a second")
        time.sleep(max(0, sent + 2 - time.monotonic()))
        node.process.kill()
        print(node.log(), end="")

    def incidents(*words):
        return harness.run("incidents", "--state-dir", state, *words).stdout
    found = json.loads(incidents("--json"))["incidents"]
    check(len(found) == 1, found)
    print(incidents("show", found[0]["id"]))
    story = json.loads(incidents("show", found[0]["id"], "--json"))["incident"]
    for changed_at, rises in changes:
        lags = {key: lag_of(story, key, changed_at, rises)
                for key in ("sm_active", "gpu_utilization", "power")}
        print("a rise" if rises else "a fall", "shows after",
              ", ".join(f"{lag:+.2f} s in {key}" for key, lag in lags.items()))
        check(abs(lags["sm_active"]) <= 1, "SM activity shows it within a second")
        check(max(lags.values()) <= 2.1, "so do the driver's means of a second, within two")
    print(f"the load is process {load.pid}; the driver may give another namespace's pid")
    check(any("python" in (each["name"] or "") for each in story["processes"]), story["processes"])
    check(len(story["power_samples"]["watts"]) >= 100, "it has the driver's power samples")


def main():
    global WORLD
    parts = {part.__name__: part for part in (cost, slowdown, incident)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--simulate", action="store_true")
    parser.add_argument("parts", nargs="*")
    options = parser.parse_args()
    if not set(options.parts) <= set(parts):
        sys.exit(__doc__)
    WORLD = options.simulate and harness.World(Path(rig.SCRATCH.name) / "world", [
        {"profile": "h100", "processes": [{"pid": 4100, "name": "python3", "memory_mib": 900}]}])
    started = []

    def workload():
        if not started:
            started.append(SimulatedWorkload() if WORLD else Workload())
        return started[0]
    try:
        for name in options.parts or parts:
            print(f"== {name}", flush=True)
            parts[name](workload)
    finally:
        for load in started:
            load.end()
    rig.finish()


if __name__ == "__main__":
    main()
