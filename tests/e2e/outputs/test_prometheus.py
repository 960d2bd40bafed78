"""A real Prometheus scrapes the simulator, and PromQL returns the scenario's values."""

import json
import socket
import subprocess
import urllib.parse

import pytest
from pytest import approx

from harness import GRAPHICS, OPENER, ROOT, TENSOR, wait_for


@pytest.fixture
def prometheus(tmp_path):
    """prometheus(engine) starts one and returns a function from PromQL to values by GPU."""
    started = []

    def start(engine):
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = f"127.0.0.1:{free.getsockname()[1]}"
        (tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [{
            "job_name": "gpu", "scrape_interval": "500ms",
            "static_configs": [{"targets": [engine.address]}]}]}))
        started.append(subprocess.Popen(
            ["prometheus", f"--config.file={tmp_path}/prometheus.yml",
             f"--storage.tsdb.path={tmp_path}/data", f"--web.listen-address={address}"]))

        def query(expression):
            url = f"http://{address}/api/v1/query?" + urllib.parse.urlencode({"query": expression})
            try:
                with OPENER.open(url, timeout=10) as response:
                    results = json.load(response)["data"]["result"]
            except OSError:
                return {}
            return {row["metric"].get("gpu"): float(row["value"][1]) for row in results}
        return query

    yield start
    for process in started:
        process.terminate()
        process.wait(30)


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
