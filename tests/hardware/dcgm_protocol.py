#!/usr/bin/env python3
"""On a real GPU 0, or with --simulate on a simulated one: how long DCGM's protocol takes to give 26
values, and whether a client reads what the exporter beside it does. Needs a build, PyTorch and
CuPy; takes under a minute."""

import contextlib
import re
import statistics
import subprocess
import sys
import time

from rig import check, engine, finish, harness

import wire

PROFILING = {1001: harness.GRAPHICS, 1002: harness.SM, 1003: "DCGM_FI_PROF_SM_OCCUPANCY",
             1004: harness.TENSOR, 1005: harness.DRAM}
ATTRIBUTES = [158, 159, 164, 160, 163, 162, 161, 130, 54, 85, 82, 51, 50, 53, 57, 58, 59, 90, 250,
              252, 251, 1, 500, 66, 67, 74]
SIMULATES = "--simulate" in sys.argv


@contextlib.contextmanager
def under_load():
    if SIMULATES:
        yield
        return
    from loads import Loads
    with Loads() as loads:
        loads.switch("bf16 matmul")
        yield


def time_requests(exporter):
    done = subprocess.run([harness.BUILD / "bench/wire_latency", exporter.socket],
                          capture_output=True, text=True)
    print(done.stdout + done.stderr, end="")
    if check(done.returncode == 0, "the benchmark runs"):
        ours, bare = map(float, re.findall(r"median ([\d.]+)", done.stdout))
        print(f"ratio {ours / bare:.2f}")
        check(ours < 200, "26 values take under 0.2 ms")
        check(ours <= 3 * bare, "they take at most three times a bare round trip")


def read_attributes(client):
    began = time.monotonic()
    values = {each.field: each.value for each in client.latest([0], ATTRIBUTES, live=True)}
    print(f"attributes, read live in {(time.monotonic() - began) * 1000:.1f} ms: {values}")
    check(values[54].startswith("GPU-") and 0 < values[250] < wire.BLANK, "UUID and memory")


def compare_with_exporter(exporter, client):
    client.watch(list(PROFILING), seconds=1)
    time.sleep(3)
    rows = []
    for _ in range(5):
        time.sleep(1)
        page = exporter.scrape()
        rows.append([(each.value, page.value(PROFILING[each.field]))
                     for each in client.latest([0], list(PROFILING))])
    for field, pairs in zip(PROFILING, zip(*rows)):
        print(f"field {field}, (client, exporter): {pairs}")
        check(all(theirs is not None and abs(ours - theirs) <= 0.02 for ours, theirs in pairs),
              f"field {field} is within 0.02")
    check(statistics.mean(row[0][0] for row in rows) > 0.5, "the GPU was under load")


def main():
    flags = ["-c", 1000, "--dcgm-address", "127.0.0.1:0", *["--simulate", "h100"] * SIMULATES]
    with engine(*flags, fields=list(PROFILING.values())) as exporter:
        exporter.settled(60)
        time_requests(exporter)
        with wire.Client(wire.tcp_address(exporter)) as client, under_load():
            read_attributes(client)
            compare_with_exporter(exporter, client)
    finish()


if __name__ == "__main__":
    main()
