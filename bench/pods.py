"""How 500 pods on a node change the time of a scrape, with a real API server and gRPC kubelet.

    WARPGAUGE_KUBERNETES_TOOLS=$(scripts/fetch-kubernetes ~/.cache/warpgauge) \\
        WARPGAUGE_BUILD=build /usr/bin/python3 bench/pods.py

Engines with 8 simulated GPUs are scraped in turn, so that the machine's noise hits all alike.
A fresh scrape follows new readings, as each of Prometheus's does, so its page is rendered for it.
A repeat comes straight after, and gets the same page. Exits 1 if a fresh scrape's median is over
1.25 times that without Kubernetes.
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

PODS, GPUS, SECONDS, LIMIT = 500, 8, 30, 1.25
INTERVAL_MS = 100
BASELINE, HUNG = "no Kubernetes", "kubelet hangs"
HOLDERS = {BASELINE: 0, "500 pods, 8 hold a GPU": GPUS, "500 pods, all time-sliced": PODS, HUNG: 0}


def start(stack, folder, account, case):
    world = World(folder, "a100-x8")
    kubelet = stack.enter_context(Kubelet(folder / "kubelet"))
    kubelet.pods = [pod(f"pod-{n}", *[devices(f"nvidia{n % GPUS}::{n}")] * (n < HOLDERS[case]))
                    for n in range(PODS)]
    kubelet.mischief = hang if case == HUNG else None
    flags = [] if case == BASELINE else [*kubelet.flags, "--kubernetes-enable-pod-labels"]
    engine = stack.enter_context(
        Engine(folder, "-c", INTERVAL_MS, *flags, world=world, env=account.env))
    engine.settled(60)
    engine.until(lambda page: len(page.rows(UTIL, team="vision")) == min(HOLDERS[case], GPUS), 60)
    return engine


def scrape(engine):
    begun = time.monotonic()
    with engine.get("/metrics") as response:
        page = response.read()
    return (time.monotonic() - begun) * 1000, page


def measure(engines):
    """Each case's fresh times, repeat times and last page. The pages prove which a scrape was."""
    fresh, repeats = ({case: [] for case in engines} for _ in range(2))
    pages = {case: scrape(engine)[1] for case, engine in engines.items()}
    deadline = time.monotonic() + SECONDS
    while time.monotonic() < deadline:
        time.sleep(INTERVAL_MS / 1000 * random.uniform(1, 1.5))
        for case in random.sample(list(engines), len(engines)):
            (first_ms, first), (second_ms, second) = scrape(engines[case]), scrape(engines[case])
            if first != pages[case]:
                fresh[case].append(first_ms)
            if second == first:
                repeats[case].append(second_ms)
            pages[case] = second
    return fresh, repeats, pages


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
        fresh, repeats, pages = measure({case: start(stack, folder / str(n), account, case)
                                         for n, case in enumerate(HOLDERS)})
    medians = {case: statistics.median(values) for case, values in fresh.items()}
    print(f"{'':28}{'scrapes':>8}{'page KiB':>10}{'fresh ms':>10}{'ratio':>7}{'repeat ms':>11}")
    for case, median in medians.items():
        print(f"{case:28}{len(fresh[case]):8}{len(pages[case]) / 1024:10.0f}{median:10.3f}"
              f"{median / medians[BASELINE]:7.2f}{statistics.median(repeats[case]):11.3f}")
    return int(max(medians.values()) > LIMIT * medians[BASELINE])


if __name__ == "__main__":
    sys.exit(main())
