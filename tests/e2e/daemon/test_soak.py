"""A short run of bench/soak.py, which can show only a gross leak of memory but any other."""

import sys

from harness import ROOT

sys.path.insert(0, str(ROOT / "bench"))
import soak  # noqa: E402
from soak_node import FAULTS, FEWEST_GPUS  # noqa: E402

ROUNDS, CYCLES = 5000, 3
# So few cycles have not seen the heap's peak yet.
ALLOWED = {**soak.ALLOWED, soak.MEMORY: 768}


def test_nothing_grows_under_faults_reloads_and_churn(tmp_path, plain_build):
    nodes = soak.soak(tmp_path, ROUNDS, FEWEST_GPUS, CYCLES)
    for done, samples in nodes.values():
        print(soak.describe(done, samples))
        assert not soak.growth(samples, ALLOWED)
        assert all(done[f"{source} {name}"] for source in FAULTS for name, _ in FAULTS[source])
        judged = {name for name, *_ in soak.periods(samples)}
        assert judged >= {"engine", "wg-launcher", "nvml worker", "pm worker"}
    assert nodes[soak.LASTING][0]["rounds"] >= ROUNDS
