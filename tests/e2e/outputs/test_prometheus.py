"""A real Prometheus scrapes the simulator, and PromQL returns the scenario's values."""

import contextlib

import pytest
from pytest import approx

from harness import GRAPHICS, ROOT, TENSOR, wait_for
from prometheus import Prometheus


@pytest.fixture
def prometheus(tmp_path):
    """prometheus(engine) starts one and returns a function from PromQL to values by GPU."""
    def start(engine):
        server = stack.enter_context(Prometheus(tmp_path, {"scrape_configs": [{
            "job_name": "gpu", "scrape_interval": "500ms",
            "static_configs": [{"targets": [engine.address]}]}]}))

        def query(expression):
            try:
                results = server.query(expression)
            except OSError:
                return {}
            return {row["metric"].get("gpu"): float(row["value"][1]) for row in results}
        return query

    with contextlib.ExitStack() as stack:
        yield start


def test_promql_returns_the_scenario(serve, prometheus):
    engine = serve([{"profile": "h100", "load": {"like": "tensor", "power_w": 600}},
                    {"profile": "a100", "load": {"like": "half-duty", "power_w": 150}},
                    {"profile": "t4", "load": {"like": "idle", "power_w": 10}}],
                   "-c", 500, "-f", ROOT / "etc/dcp-metrics-included.csv")
    engine.settled()
    query = prometheus(engine)
    wait_for(lambda: query("count_over_time(up[1m]) > 8"), 60)

    truth = approx({"0": 0.978, "1": 0.487, "2": 0}, abs=0.002)
    assert query("min_over_time(up[1m])") == {None: 1}
    assert query(GRAPHICS) == truth
    assert query('rate(warpgauge_active_seconds_total{unit="graphics"}[3s]) / '
                 'rate(warpgauge_profiled_seconds_total{unit="graphics"}[3s])') == truth
    assert query(TENSOR) == approx({"0": 0.916, "1": 0}, abs=0.002)
    assert query(f'warpgauge_field_missing{{field="{TENSOR}",reason="unsupported"}}') == {"2": 1}
    assert query("sum(DCGM_FI_DEV_POWER_USAGE)") == {None: 760}
