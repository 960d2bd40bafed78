"""How 500 pods on a node change the time of a scrape, with a real API server and gRPC kubelet.

    WARPGAUGE_KUBERNETES_TOOLS=$(scripts/fetch-kubernetes ~/.cache/warpgauge) \\
        WARPGAUGE_BUILD=build /usr/bin/python3 bench/pods.py

Engines with 8 simulated GPUs are scraped in turn, so that the machine's noise hits all alike.
Exits 1 if a median is over 1.25 times that without Kubernetes.
"""

import contextlib
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "e2e"))
from cluster import TOOLS, Account, Cluster  # noqa: E402
from harness import UTIL, Engine, World  # noqa: E402
from kubelet import Kubelet, devices, hang, pod  # noqa: E402

PODS, GPUS, SECONDS, LIMIT = 500, 8, 20, 1.25
BASELINE, HUNG = "no Kubernetes", "kubelet hangs"
HOLDERS = {BASELINE: 0, "500 pods, 8 hold a GPU": GPUS, "500 pods, all time-sliced": PODS, HUNG: 0}


def start(stack, folder, account, case):
    world = World(folder, "a100-x8")
    kubelet = stack.enter_context(Kubelet(folder / "kubelet"))
    kubelet.pods = [pod(f"pod-{n}", *[devices(f"nvidia{n % GPUS}::{n}")] * (n < HOLDERS[case]))
                    for n in range(PODS)]
    kubelet.mischief = hang if case == HUNG else None
    flags = [] if case == BASELINE else [*kubelet.flags, "--kubernetes-enable-pod-labels"]
    engine = stack.enter_context(Engine(folder, "-c", 1000, *flags, world=world, env=account.env))
    engine.settled(60)
    engine.until(lambda page: len(page.rows(UTIL, team="vision")) == min(HOLDERS[case], GPUS), 60)
    return engine


def measure(engines):
    times = {case: [] for case in engines}
    deadline = time.monotonic() + SECONDS
    while time.monotonic() < deadline:
        for case in random.sample(list(engines), len(engines)):
            begun = time.monotonic()
            with engines[case].get("/metrics") as response:
                response.read()
            times[case].append((time.monotonic() - begun) * 1000)
        time.sleep(0.01)
    return times


def main():
    if not TOOLS:
        return __doc__
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        cluster = stack.enter_context(Cluster(folder))
        cluster.add_namespace("ml")
        for n in range(PODS):
            cluster.add_pod(f"pod-{n}", {"team": "vision"})
        account = Account(folder / "account", cluster.port, cluster.certificate,
                          cluster.admin_token)
        times = measure({case: start(stack, folder / str(n), account, case)
                         for n, case in enumerate(HOLDERS)})
    medians = {case: statistics.median(values) for case, values in times.items()}
    print(f"{'':28}{'scrapes':>8}{'median ms':>11}{'99% ms':>9}{'ratio':>7}")
    for case, values in times.items():
        print(f"{case:28}{len(values):8}{medians[case]:11.3f}"
              f"{statistics.quantiles(values, n=100)[98]:9.2f}"
              f"{medians[case] / medians[BASELINE]:7.2f}")
    return int(max(medians.values()) > LIMIT * medians[BASELINE])


if __name__ == "__main__":
    sys.exit(main())
