"""What each of dcgm-exporter's charts gives its container, and what a real Prometheus then gets."""

import contextlib
import json

import pytest
from pytest import approx

from harness import ROOT, Engine, World, wait_for
from kubelet import Kubelet, devices, pod
from prometheus import Prometheus

pytestmark = pytest.mark.xdist_group("upstream_charts")

GPUS = [{"profile": "h100", "load": {"like": "fp32", "power_w": 450, "temperature_c": 61}},
        {"profile": "h100", "load": {"like": "tensor", "power_w": 300, "temperature_c": 50},
         "mig": [{"id": 1, "profile": "3g.40gb", "load": "tensor"},
                 {"id": 2, "profile": "3g.40gb", "load": "memory"}]}]
OLD = {"DCGM_FI_DEV_GPU_UTIL": 97, "DCGM_FI_DEV_FB_USED": 2048, "DCGM_FI_DEV_POWER_USAGE": 450,
       "DCGM_FI_DEV_SM_CLOCK": 1980, "DCGM_FI_PROF_GR_ENGINE_ACTIVE": 0.978}
NEW = {"DCGM_FI_DEV_GPU_UTIL_RATIO": 0.97, "DCGM_FI_DEV_FB_USED_BYTES": 2**31,
       "DCGM_FI_DEV_BOARD_POWER_WATTS": 450, "DCGM_FI_DEV_SM_CLOCK_HERTZ": 1.98e9,
       "DCGM_FI_PROF_GR_ENGINE_UTIL_RATIO": 0.978}
# The values of GPU 0, the host label, the driver's label, and the sum of the power rows.
EXPECTED = {"4.8.2": (OLD, "Hostname", "DCGM_FI_DRIVER_VERSION", 450 + 2 * 300),
            "4.8.3": (OLD, "hostname", "DCGM_FI_DRIVER_VERSION", 450 + 2 * 300),
            "4.8.3-yaml": (OLD, "hostname", "DCGM_FI_DRIVER_VERSION", 450 + 2 * 300),
            "4.9.0": (NEW, "hostname", "DCGM_FI_SYSTEM_DRIVER_VERSION", 450 + 300)}


def given_by(chart, folder):
    """The arguments and the variables, with the mounts under the folder."""
    counters, config = folder / "default-counters.csv", folder / "config.yaml"
    shipped = "default-counters-4.9.0.csv" if chart == "4.9.0" else "default-counters.csv"
    counters.write_text((ROOT / "etc" / shipped).read_text())
    if chart == "4.9.0":
        config.write_text(json.dumps({
            "version": 2,
            "metrics": [{"name": "default", "file": str(counters), "every": "500ms",
                         "enrichment": {"kubernetes": "auto", "container": False, "dra": False,
                                        "hpc_jobs": False}}],
            "outputs": {"prometheus": {"type": "prometheus", "schema": "dcgm/v1"}}}))
        return [], {"DCGM_EXPORTER_CONFIG_FILE": str(config)}
    variables = {"DCGM_EXPORTER_KUBERNETES": "true"}
    if chart == "4.8.2":
        return ["-f", counters, "-c", 500], variables
    variables |= {"DCGM_EXPORTER_WEB_READ_TIMEOUT": "10s", "DCGM_EXPORTER_WEB_WRITE_TIMEOUT": "30s"}
    if chart == "4.8.3":
        return ["-f", counters, "-c", 500], variables
    config.write_text(json.dumps({"version": 1, "metrics": {"file": str(counters)},
                                  "collection": {"interval": "500ms"}}))
    return [], {**variables, "DCGM_EXPORTER_CONFIG_FILE": str(config)}


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    """It scrapes a node of each chart, whose `instance` is the chart's name."""
    top = tmp_path_factory.mktemp("charts")
    with contextlib.ExitStack() as stack:
        kubelet = stack.enter_context(Kubelet(top / "kubelet"))
        kubelet.pods = [pod("train", devices("nvidia0"))]
        targets = []
        for chart in EXPECTED:
            world = World(top / chart, GPUS)
            arguments, variables = given_by(chart, top / chart)
            engine = stack.enter_context(Engine(top / chart, *arguments, world=world, env={
                **variables, "NODE_NAME": "node-1",
                "DCGM_POD_RESOURCES_KUBELET_SOCKET": str(kubelet.path)}))
            targets.append({"targets": [engine.address], "labels": {"instance": chart}})
        for compat in ["4.8.2", "4.9.0"]:
            world = World(top / f"ratio-{compat}", GPUS)
            (top / "ratio.csv").write_text("DCGM_FI_DEV_GPU_UTIL_RATIO, gauge, Busy.\n")
            engine = stack.enter_context(Engine(top / f"ratio-{compat}", "--compat", compat,
                                                "-f", top / "ratio.csv", world=world))
            targets.append({"targets": [engine.address], "labels": {"instance": f"ratio-{compat}"}})
        server = stack.enter_context(Prometheus(top, {"scrape_configs": [
            {"job_name": "gpu", "scrape_interval": "1s", "static_configs": targets}]}))

        def is_up():
            with contextlib.suppress(OSError):
                return server.query("up")
        wait_for(is_up, 60)
        yield server


def values(rows):
    return sorted(float(row["value"][1]) for row in rows)


@pytest.mark.parametrize("chart", EXPECTED)
def test_prometheus_gets_the_releases_names_labels_and_units(prometheus, chart):
    wanted, host, driver, power = EXPECTED[chart]
    query = (f'{{__name__=~"{"|".join([*OLD, *NEW])}", instance="{chart}", gpu="0", pod="train", '
             f'{host}="node-1", {driver}!=""}}')

    def found():
        return {row["metric"]["__name__"]: float(row["value"][1])
                for row in prometheus.query(query)}
    wait_for(lambda: found() == approx(wanted, rel=0.002), 60, found)

    def total():
        return values(prometheus.query(
            f'sum({{__name__=~".*(POWER_USAGE|POWER_WATTS)", instance="{chart}"}})'))
    wait_for(lambda: total() == [power], 60, total)


@pytest.mark.parametrize("chart", EXPECTED)
def test_our_dashboard_shows_the_same_in_each_form(prometheus, chart):
    dashboard = json.loads((ROOT / "deploy/grafana/warpgauge.json").read_text())
    queries = [panel["targets"][0]["expr"] for panel in dashboard["panels"]]
    wanted = [[750], [97], [300, 450], [50, 61], [2048] * 3, [1.98e9] * 2]

    def shown():
        return [values(prometheus.grafana_query(query, chart)) for query in queries
                if "DCGM_FI_DEV" in query]
    wait_for(lambda: shown() == [approx(each) for each in wanted], 60, shown)


@pytest.mark.parametrize("node", ["ratio-4.8.2", "ratio-4.9.0"])
def test_our_dashboard_knows_the_unit_of_the_ratio(prometheus, node):
    dashboard = json.loads((ROOT / "deploy/grafana/warpgauge.json").read_text())
    [query] = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]
               if "GPU_UTIL_RATIO" in target["expr"]]
    assert values(wait_for(lambda: prometheus.grafana_query(query, node), 60)) == [approx(97)]
