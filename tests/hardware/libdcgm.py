"""libdcgm.so.4 on a real GPU: its values beside the exporter's, its speed, and its clients' calls.

Usage: libdcgm.py [--simulate SCENARIO]
The build must have been made with -DWARPGAUGE_TESTS=ON, for bench/dcgm_latest.
"""

import argparse
import concurrent.futures
import contextlib
import json
import os
import statistics
import subprocess
import sys
import time

import rig
from loads import Loads
from rig import check, harness

import dcgm_clients
from dcgm_binding import Library
from wire import tcp_address

parser = argparse.ArgumentParser()
parser.add_argument("--simulate")
SIMULATE = parser.parse_args().simulate
LIBRARY = harness.BUILD / "libdcgm.so.4"
NAMES = {1001: harness.GRAPHICS, 1002: harness.SM, 1003: "DCGM_FI_PROF_SM_OCCUPANCY",
         1004: harness.TENSOR, 1005: harness.DRAM}
ROUNDS = 4


@contextlib.contextmanager
def steady_load():
    if SIMULATE:
        yield
        return
    with Loads() as loads:
        loads.switch("bf16 matmul")
        yield


def compare_with_the_exporter(engine):
    dcgm = Library(LIBRARY).start()
    dcgm.watch(dcgm.group([0]), list(NAMES), 1)
    time.sleep(2.5)
    rounds = []
    for _ in range(ROUNDS):
        page = engine.scrape()
        rounds.append({one.field: (one.value, page.value(NAMES[one.field]))
                       for one in dcgm.latest(0, list(NAMES))})
        time.sleep(1)
    dcgm.stop()
    for field, name in NAMES.items():
        pairs = [one[field] for one in rounds]
        if check(all(None not in pair for pair in pairs), f"{name} is missing: {pairs}"):
            ours, theirs = map(statistics.mean, zip(*pairs))
            worst = max(abs(a - b) for a, b in pairs)
            print(f"{field}: library {ours:.4f}, exporter {theirs:.4f}, at most {worst:.4f} apart")
            check(worst <= 0.02, f"{name} differs: {pairs}")
            check(field != 1004 or ours > 0.3, "the load did not reach the tensor cores")


def time_the_latest_values(engine):
    done = subprocess.run([harness.BUILD / "bench/dcgm_latest", engine.socket], text=True,
                          capture_output=True, env={"LD_LIBRARY_PATH": harness.BUILD}, timeout=60)
    if not check(done.returncode == 0, done.stderr):
        return
    times = json.loads(done.stdout)
    ours, bare = times["library"]["median"], times["bare"]["median"]
    print(f"26 latest values, in microseconds: {times}; {ours / bare:.2f} x a bare round trip")
    check(ours < 200, "the latest values take 0.2 ms or more")
    check(ours <= 3 * bare, "the latest values take over 3 x a bare round trip")


def replay(name, *address, **variables):
    done = subprocess.run([sys.executable, dcgm_clients.__file__, LIBRARY, name, *address],
                          capture_output=True, text=True, env={**os.environ, **variables})
    way = "over TCP" if address else "with a private engine" if variables else "embedded"
    if not check(done.returncode == 0, f"{name} {way}:\n{done.stderr}"):
        return
    found = json.loads(done.stdout)["0"]
    print(f"{name} {way}: {found}\n", end="")
    check(20 < found.get("155", 100) < 1500 and 10 < found.get("150", 50) < 100 and
          found.get("health", [0])[0] < 20, f"{name} {way} got an unlikely value")


def replay_the_clients(engine):
    address = "%s:%d" % tcp_address(engine)
    runs = [(name, *way) for name in dcgm_clients.CLIENTS for way in ([], [address])]
    runs.remove(("dynolog",))  # it pauses profiling, so it runs alone
    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda run: replay(*run), runs))
    replay("dynolog")


start = time.monotonic()
if SIMULATE:
    os.environ["WARPGAUGE_SIMULATE"] = SIMULATE
with steady_load():
    with rig.engine("-c", 1000, "--dcgm-address", "127.0.0.1:0",
                    fields=list(NAMES.values())) as running:
        os.environ["WARPGAUGE_SOCKET"] = str(running.socket)
        compare_with_the_exporter(running)
        time_the_latest_values(running)
        replay_the_clients(running)
        if not all(rig.RESULTS):
            print(running.log())
    replay("dcgm_exporter", WARPGAUGE_SOCKET="none")
print(f"{time.monotonic() - start:.0f} s")
rig.finish()
