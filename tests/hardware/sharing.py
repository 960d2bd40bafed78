#!/usr/bin/env python3
"""On a real GPU 0: two exporters and a dmon read pm fields at once through one nv-hostengine, and
top sees the load's process. Needs a build, PyTorch and CuPy; takes about half a minute."""

import json
import os
import subprocess
import time
from pathlib import Path

from loads import Loads
from rig import SCRATCH, check, engine, finish, harness


def dcgm(name, *arguments, **env):
    """Runs the program under one of DCGM's names."""
    return subprocess.Popen([name, *map(str, arguments)], executable=harness.PROGRAM, text=True,
                            stdout=subprocess.PIPE, env={**os.environ, **env})


def read_together(socket):
    remote = ["-r", f"unix://{socket}"]
    with (engine(*remote, "-c", 500, fields=[harness.SM, harness.TENSOR]) as first,
          engine(*remote, "-c", 2000, fields=[harness.SM, harness.DRAM]) as second):
        first.settled()
        second.settled()
        dmon = dcgm("dcgmi", "dmon", "-e", "1002,1003", "-c", 5, "--host", f"unix://{socket}")
        time.sleep(3)
        pages = first.scrape(), second.scrape()
        table = dmon.communicate()[0]
        print(table)
        values = [page.value(harness.SM) for page in pages] + [float(table.split()[-2])]
        print(f"SM activity by two exporters and dmon: {values}")
        check(None not in values and min(values) > 0.9 and max(values) - min(values) < 0.02, values)
        status = first.status()
        check({field["source"] for field in status["gpus"][0]["fields"]} == {"pm"}, status)
        check([worker["kind"] for worker in status["workers"]].count("pm") == 1, "one pm worker")


def main():
    socket = Path(SCRATCH.name) / "engine"
    host = dcgm("nv-hostengine", "-n", "-f", "-", "-d", socket, WARPGAUGE_PROFILING_SOURCE="pm",
                WARPGAUGE_STATE_DIR=SCRATCH.name)
    try:
        print(host.stdout.readline(), end="")
        with Loads() as loads:
            loads.switch("bf16 matmul")
            read_together(socket)
            top = json.loads(harness.run("top", "--json", "--socket", socket).stdout)
            processes = top["gpus"][0]["processes"]
            print(processes)
            check(any(process["pid"] == loads.child.pid for process in processes.get("list", [])),
                  "top lists the load's process")
    finally:
        host.terminate()
    check(host.wait() == 0, "the host engine stops cleanly")
    finish()


if __name__ == "__main__":
    main()
