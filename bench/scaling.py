"""Whether time and memory grow faster than the number of series, on simulated nodes.

    WARPGAUGE_BUILD=build /usr/bin/python3 bench/scaling.py

All nodes run side by side with the default fields, and times are CPU time.

    round    of all processes for one interval's collection from all devices, with its kubelet poll
    engine   the engine's part of that. It loads no driver, so none of it is the simulator's
    render   of the engine for a scrape after new readings, less a repeat that gets the same page
    PSS      of all processes

The first table divides each by the 8-GPU node's. What any node costs could hide fast growth there,
so the second takes a 1-GPU node's figure off both sides first. Exits 1 if anything grew over 1.2
times as much as the series did, or 1.5 times in the second, which divides by a fifth of a
millisecond. Quadratic growth would be 10 times.
"""

import contextlib
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/e2e/support"))
from cluster import ScriptedApi  # noqa: E402
from faults import DEFAULTS  # noqa: E402
from harness import Engine, World  # noqa: E402
from kubelet import Kubelet, devices, pod  # noqa: E402

INTERVAL_SECONDS, ROUNDS, SCRAPES = 1, 20, 45
NOISE, NOISE_OF_DIFFERENCES = 1.2, 1.5
PODS = 500
# The simulator's wait for Xids polls, which would be most of the workers' time.
WHOLE = {"profile": "h100", "load": "tensor", "unsupported": ["nvmlDeviceRegisterEvents"]}
DIVIDED = {**WHOLE, "mig": [{"id": n, "profile": "1g.10gb", "load": "tensor"} for n in range(7)]}
SMALLEST, BASELINE = "1 GPU", "8 GPUs"
# The GPUs, how many, and the device of each pod.
NODES = {
    SMALLEST: (WHOLE, 1, None),
    BASELINE: (WHOLE, 8, None),
    "80 GPUs": (WHOLE, 80, None),
    "8 GPUs, 500 pods": (WHOLE, 8, lambda n: f"nvidia{n % 8}::{n}"),
    "56 instances": (DIVIDED, 8, None),
    "56 instances, 500 pods": (DIVIDED, 8, lambda n: f"nvidia{n % 8}/gi{n // 8 % 7}::{n}"),
}
UNITS = {"series": "", "round": "ms", "engine": "ms", "render": "ms", "PSS": "MiB"}


def list_pods(*_):
    return {"items": [{"metadata": {"name": f"pod-{n}", "namespace": "ml", "uid": f"uid-{n}",
                                    "labels": {"team": "vision"}}} for n in range(PODS)]}


def start(stack, folder, api, gpu, count, device_of):
    world, flags = World(folder, [{**gpu, "count": count}]), []
    if device_of:
        kubelet = stack.enter_context(Kubelet(folder / "kubelet"))
        kubelet.pods = [pod(f"pod-{n}", devices(device_of(n))) for n in range(PODS)]
        flags = [*kubelet.flags, "--kubernetes-enable-pod-labels", "--kubernetes-virtual-gpus"]
    # Not through --simulate, whose fault shim searches a list of all GPUs in each call.
    env = {"LD_LIBRARY_PATH": str(world.libraries), "WARPGAUGE_SIM_WORLD": str(world.path),
           **api.account.env}
    engine = stack.enter_context(
        Engine(folder, "-c", INTERVAL_SECONDS * 1000, *DEFAULTS, *flags, env=env))
    engine.settled(60)
    engine.until(lambda page: len(page.rows("warpgauge_pod_info", team="vision")) ==
                 (PODS if device_of else 0), 60)
    return engine


def cpu_ms(*pids):
    """From each process's CPU clock, whose id is what clock_getcpuclockid(3) gives."""
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids) * 1000


def time_rounds(engines):
    families = {name: {"round": engine.processes(), "engine": [engine.process.pid]}
                for name, engine in engines.items()}

    def spent():
        return {(name, part): cpu_ms(*pids)
                for name, family in families.items() for part, pids in family.items()}

    before, begun = spent(), time.monotonic()
    time.sleep(ROUNDS * INTERVAL_SECONDS)
    after, rounds = spent(), (time.monotonic() - begun) / INTERVAL_SECONDS
    return {name: {part: (after[name, part] - before[name, part]) / rounds for part in family}
            for name, family in families.items()}


def scrape(engine):
    before = cpu_ms(engine.process.pid)
    with engine.get("/metrics") as response:
        page = response.read()
    time.sleep(0.003)  # another process's clock is exact only once it has stopped running
    return cpu_ms(engine.process.pid) - before, page


def time_rendering(engines):
    """The pages prove which scrapes were fresh, and which were repeats."""
    costs, pages = {name: [] for name in engines}, dict.fromkeys(engines)
    while min(map(len, costs.values())) < SCRAPES:
        time.sleep(INTERVAL_SECONDS * 0.9)
        # Whichever comes first finds the machine cold.
        for name, engine in random.sample(list(engines.items()), len(engines)):
            (fresh_ms, fresh), (repeat_ms, repeat) = scrape(engine), scrape(engine)
            if pages[name] != fresh == repeat:
                costs[name].append(fresh_ms - repeat_ms)
            pages[name] = repeat
    return {name: statistics.median(values) for name, values in costs.items()}


def count_series(engine):
    """Of a node that has kept up, since a round that was left out would flatter it."""
    asked_at, page = time.time(), engine.scrape()
    ages = [asked_at - at for _, at in page.rows("warpgauge_source_last_success_timestamp_seconds")]
    assert max(ages) < 2 * INTERVAL_SECONDS, "the machine is too busy for the interval"
    return len(page.samples)


def measure():
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        api = stack.enter_context(ScriptedApi(folder, list_pods))
        engines = {name: start(stack, folder / str(number), api, *shape)
                   for number, (name, shape) in enumerate(NODES.items())}
        rounds = time_rounds(engines)
        series = {name: count_series(engine) for name, engine in engines.items()}
        rendering = time_rendering(engines)
        return {name: {"series": series[name], **rounds[name], "render": rendering[name],
                       "PSS": engine.pss_mib()} for name, engine in engines.items()}


def compare(title, results, noise):
    """Prints a table, and returns what grew too fast."""
    too_fast = []
    print(f"{title:24}" + "".join(f"{f'{key} {unit}'.strip():>19}" for key, unit in UNITS.items()))
    for name, result in results.items():
        ratios = {key: result[key] / results[BASELINE][key] for key in UNITS}
        print(f"{name:24}" + "".join(f"{result[key]:12.{2 if unit else 0}f}{ratios[key]:6.1f}x"
                                     for key, unit in UNITS.items()))
        too_fast += [f"{title}, {name}: {key} grew faster than the series" for key in UNITS
                     if ratios[key] > noise * ratios["series"]]
    print()
    return too_fast


def main():
    totals = measure()
    smallest = totals.pop(SMALLEST)
    added = {name: {key: total[key] - smallest[key] for key in UNITS}
             for name, total in totals.items()}
    return "\n".join(compare("In all", totals, NOISE) +
                     compare(f"Above {SMALLEST}", added, NOISE_OF_DIFFERENCES)) or 0


if __name__ == "__main__":
    sys.exit(main())
