"""`warpgauge check` on a sound, idle GPU: its times, its rates and its detectors.

Usage: check.py [--simulate SCENARIO] [--runs N] [--seconds N] [PART...]
The parts are level1, level2, load, detectors and dcgmi; with none, all run. It tests GPU 0, and
takes about five minutes. It uses no running engine or state folder, so it opens no incident.
"""

import argparse
import json
import os
import subprocess
import sys
import time

import rig
from rig import check, harness

MATMUL = """
import sys, time, torch
size = 8192
a, b = (torch.randn(size, size, device="cuda", dtype=torch.bfloat16) for _ in range(2))
for seconds in (3, float(sys.argv[1])):
    start, products = time.monotonic(), 0
    while time.monotonic() - start < seconds:
        for _ in range(20):
            a @ b
        torch.cuda.synchronize()
        products += 20
print(2 * size ** 3 * products / (time.monotonic() - start))
"""


def run(*flags, verdict="pass", shown=False):
    """Returns the GPU's tests by name, and the seconds. Prints all of an unexpected report."""
    simulated = ["--simulate", OPTIONS.simulate] if OPTIONS.simulate else []
    start = time.monotonic()
    done = harness.run("check", "--json", "--gpu", 0, "--socket", "none", "--state-dir", "none",
                       "--hang-after", "20s", "--timeout", f"{OPTIONS.seconds + 60}s", *simulated,
                       *flags, timeout=OPTIONS.seconds + 120)
    seconds = time.monotonic() - start
    print(f"check {' '.join(map(str, flags))}: status {done.returncode} in {seconds:.2f} s")
    print(done.stderr, end="")
    if not check(done.stdout.startswith("{"), f"there is no report: {done.stdout}"):
        return {}, seconds
    report = json.loads(done.stdout)
    if not check(report["verdict"] == verdict, f"{report['verdict']}, and not {verdict}") or shown:
        show(report)
    sys.stdout.flush()
    return {test["test"]: test for gpu in report["gpus"] for test in gpu["tests"]}, seconds


def show(report):
    print(" ", {key: value for key, value in report.items() if key != "gpus"})
    for gpu in report["gpus"]:
        print(" ", gpu["name"], gpu["bus_id"])
        for test in gpu["tests"]:
            print(f"  {test['test']}: {test['verdict']} in {test['seconds']:.2f} s")
            for row in test["measures"]:
                expected = f" of {row['expected']:.4g}" if "expected" in row else ""
                print(f"    {row['quantity']} {row.get('of', '')}: {row['measured']:.4g}{expected}")
            for moment in test.get("timeline", [])[::3]:
                print("   ", *(f"{key} {value}" for key, value in moment.items()))
            for finding in test["findings"]:
                print(f"    {finding['verdict']} {finding['cause']}: {finding['text']}")


def measure(tests, name, quantity):
    rows = tests.get(name, {}).get("measures", [])
    return next((row for row in rows if row["quantity"] == quantity), {"measured": 0})


def share(tests, name, quantity):
    row = measure(tests, name, quantity)
    return row["measured"] / row["expected"] if "expected" in row else 0


def judge(passed, what):
    if check(passed, what):
        print(what)


def level1():
    times = [run("--level", 1, shown=number == 0)[1] for number in range(5)]
    judge(max(times) < 1, f"level 1 took {min(times):.2f} to {max(times):.2f} s; the bar is 1 s")


def level2():
    runs = []
    # Two runs that do not pass tell as much as ten.
    while len(runs) < OPTIONS.runs and rig.RESULTS.count(False) < FAILED_BEFORE + 2:
        runs.append(run("--level", 2, shown=not runs))
    times = [seconds for _, seconds in runs]
    shares = [share(tests, "memory", "memory_bytes_per_second") for tests, _ in runs]
    tested = min(share(tests, "memory", "tested_bytes") for tests, _ in runs)
    judge(len(runs) == OPTIONS.runs, f"{len(runs)} of {OPTIONS.runs} runs were made")
    judge(max(times) < 20, f"level 2 took {min(times):.1f} to {max(times):.1f} s; the bar is 20 s")
    judge(min(shares) >= 0.8,
          f"memory moved {min(shares):.1%} to {max(shares):.1%} of its peak; the bar is 80%")
    judge(tested >= 0.95, f"{tested:.1%} of the free memory was tested; the bar is 95%")


def load():
    tests, _ = run("--tests", "sustained", "--duration", f"{OPTIONS.seconds}s", shown=True)
    power = share(tests, "sustained", "power_watts")
    judge(power >= 0.9, f"the load held {power:.1%} of the power limit; the bar is 90%")
    if OPTIONS.simulate:
        print("PyTorch cannot run on a simulated GPU, so the rate was not compared")
        return
    ours = measure(tests, "sustained", "operations_per_second")["measured"]
    done = subprocess.run([sys.executable, "-c", MATMUL, str(OPTIONS.seconds / 3)],
                          capture_output=True, text=True, timeout=OPTIONS.seconds + 120)
    if check(done.returncode == 0, f"PyTorch did not run: {done.stderr}"):
        theirs = float(done.stdout)
        judge(ours >= 0.7 * theirs, f"{ours / 1e12:.0f} TFLOP/s is {ours / theirs:.0%} of "
              f"PyTorch's bf16 matmul at {theirs / 1e12:.0f}; the aim is 70%")


def planted(name, flags, **wanted):
    tests, _ = run("--tests", name, *flags, verdict="fail")
    findings = [finding for finding in tests.get(name, {}).get("findings", [])
                if finding["verdict"] == "fail"]
    judge(len(findings) == 1 and wanted.items() <= findings[0].items(),
          f"planted {wanted}, and found {[finding['text'] for finding in findings]}")


def detectors():
    offset = (9 << 30) + 4096 + 8  # beyond 32 bits
    planted("memory", ["--flip-bit", 8 * offset + 45], offset=offset, bits=hex(1 << 45))
    for sm, pipe in ((0, "fp32"), (37, "tensor-fp16")):
        planted("arithmetic", ["--flip-sm", sm, "--flip-pipe", pipe], sm=sm, pipe=pipe)
    planted("sustained", ["--flip-sm", 21, "--duration", "3s"], sm=21)


def dcgmi():
    """A cloud's GPU may have persistence mode off, and may hide its topology."""
    variables = {**os.environ, "WARPGAUGE_SOCKET": "none", "WARPGAUGE_STATE_DIR": "none",
                 "WARPGAUGE_SIMULATE": OPTIONS.simulate or ""}
    for line, statuses in (("diag -r 2 -i 0 -v -t 90 -p software.require_persistence_mode=false",
                            [0]),
                           ("nvlink -s", [0]), ("topo --gpuid 0", [0, 250]), ("config --get", [0])):
        done = subprocess.run([harness.BUILD / "dcgmi", *line.split()], capture_output=True,
                              text=True, env=variables, timeout=120)
        print(done.stdout + done.stderr, end="")
        judge(done.returncode in statuses, f"dcgmi {line}: status {done.returncode}")


PARTS = {part.__name__: part for part in (level1, detectors, level2, load, dcgmi)}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART")
parser.add_argument("--simulate", metavar="SCENARIO", help="try this script on the simulator")
parser.add_argument("--runs", type=int, default=10, help="of level 2")
parser.add_argument("--seconds", type=int, default=30, help="of the sustained load")
OPTIONS = parser.parse_args()
if not PARTS.keys() >= set(OPTIONS.parts):
    parser.error(f"the parts are {', '.join(PARTS)}")
for part in OPTIONS.parts or PARTS:
    print(f"== {part}", flush=True)
    FAILED_BEFORE = rig.RESULTS.count(False)
    PARTS[part]()
rig.finish()
