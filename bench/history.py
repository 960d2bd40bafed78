"""What a full day of history costs with 8 and with 80 simulated GPUs, in about 40 s.

    WARPGAUGE_BUILD=build /usr/bin/python3 bench/history.py

Times are the engine's CPU time, which has none of the simulator's in it.

    start    until the history has been read and the first page is served
    second   for each second of recording
    day      for one answer on the whole day, with the columns that a page draws
    xid      for recording an Xid, in its first two seconds
    PSS      of the engine
    state    the state folder, after the engine has stopped

Exits 1 if anything grew over 1.2 times as much as the GPUs did, or the folder is over its cap.
"""

import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/e2e/support"))
from faults import DEFAULTS  # noqa: E402
from harness import Engine, World  # noqa: E402
from health_node import xid_line  # noqa: E402
from recorded import FILE_BYTES_PER_SERIES, column, fetch, write_day  # noqa: E402

SECONDS, ANSWERS, NOISE = 10, 3, 1.2
DAY = "/api/v1/history?last=86400&columns=gpu_utilization,sm_active,power,temperature,sm_clock"
# The simulator's wait for Xids polls.
GPU = {"profile": "h100", "load": "tensor", "unsupported": ["nvmlDeviceRegisterEvents"]}
UNITS = {"start": "ms", "second": "ms", "day": "ms", "xid": "ms", "PSS": "MiB", "state": "MiB"}


def measure(folder, count):
    world = World(folder, [{**GPU, "count": count}])
    write_day(folder / "state", world.gpus())
    (folder / "kernel.log").touch()
    # Not through --simulate, whose fault shim searches a list of all GPUs in each call.
    env = {"LD_LIBRARY_PATH": str(world.libraries), "WARPGAUGE_SIM_WORLD": str(world.path)}
    with Engine(folder, *DEFAULTS, "--kmsg", folder / "kernel.log", "-c",
                3600000, env=env) as engine:
        def cpu_ms():
            return time.clock_gettime(~engine.process.pid << 3 | 2) * 1000

        def spent(action):
            before = cpu_ms()
            action()
            time.sleep(0.003)  # another process's clock is exact only once it has stopped running
            return cpu_ms() - before
        result = {"start": cpu_ms()}
        engine.settled(60)
        time.sleep(2)
        result["second"] = spent(lambda: time.sleep(SECONDS)) / SECONDS
        result["day"] = min(spent(lambda: fetch(engine, DAY)) for _ in range(ANSWERS))
        assert all(None not in column(series, "power") for series in fetch(engine, DAY)["series"])
        with open(folder / "kernel.log", "a") as log:
            result["xid"] = spent(lambda: (print(xid_line(0, 48), file=log, flush=True),
                                           time.sleep(2))) - 2 * result["second"]
        assert len(fetch(engine, "/api/v1/incidents")["incidents"]) == 1
        engine.processes = lambda: [engine.process.pid]
        result["PSS"] = engine.pss_mib()
    result["state"] = sum(file.stat().st_size for file in (folder / "state").rglob("*")) / 2 ** 20
    return result


def main():
    with tempfile.TemporaryDirectory() as folder:
        results = {count: measure(Path(folder) / str(count), count) for count in (8, 80)}
    print("GPUs" + "".join(f"{f'{key} {unit}':>12}" for key, unit in UNITS.items()))
    for count, result in results.items():
        print(f"{count:4}" + "".join(f"{result[key]:12.2f}" for key in UNITS))
    ratios = {key: results[80][key] / results[8][key] for key in UNITS}
    print("  10" + "".join(f"{ratios[key]:10.1f} x" for key in UNITS))
    return max(ratios.values()) > 10 * NOISE or any(
        result["state"] * 2 ** 20 > count * FILE_BYTES_PER_SERIES
        for count, result in results.items())


if __name__ == "__main__":
    sys.exit(main())
