"""A real Prometheus, with the shipped rules and dashboard, over twenty simulated nodes."""

import contextlib
import json
import re
import subprocess

import pytest
from pytest import approx

from certificates import Certificate
from harness import ROOT, SM, Engine, World, wait_for
from kubelet import Kubelet, devices, pod
from prometheus import Prometheus

DEPLOY = ROOT / "deploy"
NODES = 20
SELECTED = '{instance=~"${instance}", gpu=~"${gpu}"}'
# The fields and aggregations of dcgm-exporter's dashboard, number 12239 at grafana.com.
DCGM_QUERIES = [form.replace("@", SELECTED) for form in (
    "DCGM_FI_DEV_GPU_TEMP@", "avg(DCGM_FI_DEV_GPU_TEMP@)", "DCGM_FI_DEV_POWER_USAGE@",
    "sum(DCGM_FI_DEV_POWER_USAGE@)", "DCGM_FI_DEV_SM_CLOCK@ * 1000000", "DCGM_FI_DEV_GPU_UTIL@",
    "DCGM_FI_DEV_FB_USED@", "DCGM_FI_PROF_PIPE_TENSOR_ACTIVE@",
    "label_values(DCGM_FI_DEV_GPU_TEMP, instance)", "label_values(DCGM_FI_DEV_GPU_TEMP, gpu)")]


def hastened(rules):
    return re.sub(r"for: \d+m", "for: 3s", rules).replace("[5m]", "[6s]")


class Fleet:
    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        ca = Certificate(folder, "ca")
        for name in "node", "scraper":
            Certificate(folder, name, ca)
        (folder / "web.yml").write_text(json.dumps({"tls_server_config": {
            "cert_file": "node.crt", "key_file": "node.key", "client_ca_file": "ca.crt",
            "client_auth_type": "RequireAndVerifyClientCert"}}))
        (folder / "counters.csv").write_text(
            (ROOT / "etc/default-counters.csv").read_text() + f"{SM}, gauge, help\n")
        self.secure = self.node("secure", [{"profile": "h100", "count": 2, "load": "tensor"}],
                                "--web-config-file", folder / "web.yml", "--allow-injection")
        self.kubelet = stack.enter_context(Kubelet(folder / "kubelet"))
        self.jobs = folder / "jobs"
        self.jobs.mkdir()
        flags = {1: self.kubelet.flags,
                 2: ["--hpc-job-mapping-dir", self.jobs,
                     "-f", ROOT / "etc/default-counters-4.9.0.csv"]}
        self.others = [self.node(f"n{i}", [{"profile": "h100" if i else "t4", "load": "fp32"}],
                                 *flags.get(i, []))
                       for i in range(NODES - 1)]
        self.start_prometheus()

    def node(self, name, gpus, *flags):
        return self.stack.enter_context(Engine(
            self.folder / name, "-c", 500, "-f", self.folder / "counters.csv", *flags,
            world=World(self.folder / name, gpus)))

    def start_prometheus(self):
        (self.folder / "rules.yml").write_text(
            hastened((DEPLOY / "prometheus/rules.yml").read_text()))
        prometheus = self.stack.enter_context(Prometheus(self.folder, {
            "global": {"scrape_interval": "1s", "evaluation_interval": "500ms"},
            "rule_files": ["rules.yml"],
            "scrape_configs": [
                {"job_name": "plain",
                 "static_configs": [{"targets": [node.address for node in self.others]}]},
                {"job_name": "secure", "scheme": "https",
                 "tls_config": {"ca_file": "ca.crt", "cert_file": "scraper.crt",
                                "key_file": "scraper.key"},
                 "static_configs": [{"targets": [self.secure.address]}]}]}))
        self.query, self.grafana_query = prometheus.query, prometheus.grafana_query

        def all_up():
            with contextlib.suppress(OSError):
                return len(self.query("up == 1")) == NODES
        wait_for(all_up, 60)

    def firing(self, span=""):
        """Now, or at any time in a span."""
        alerts = 'ALERTS{alertstate="firing"}'
        return {tuple(row["metric"].get(label) for label in ("alertname", "instance", "gpu"))
                for row in self.query(f"max_over_time({alerts}[{span}])" if span else alerts)}


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        yield Fleet(tmp_path_factory.mktemp("fleet"), stack)


@pytest.mark.parametrize("arguments", ["check config prometheus.yml", "test rules rules_test.yml"])
def test_promtool_passes(arguments):
    subprocess.run(["promtool", *arguments.split()], cwd=DEPLOY / "prometheus", check=True)


def check_dashboards(fleet):
    dashboard = json.loads((DEPLOY / "grafana/warpgauge.json").read_text())
    panels = {panel["title"]: panel["targets"][0]["expr"] for panel in dashboard["panels"]}
    menus = [menu["query"] for menu in dashboard["templating"]["list"] if menu["type"] == "query"]
    fleet.secure.inject("xid", "--gpu", 0, "--code", 31)  # an application's, so it raises no alert
    for query in [*panels.values(), *menus, *DCGM_QUERIES]:
        wait_for(lambda: fleet.grafana_query(query), 30, lambda: query)

    def tensor_means():
        return [float(row["value"][1]) for row in fleet.grafana_query(panels["Tensor activity"])
                if row["metric"]["instance"] == fleet.secure.address]
    wait_for(lambda: tensor_means() == approx([0.916] * 2, abs=0.002), 30, tensor_means)


def check_idle_alert(fleet):
    """Returns what fired. A third GPU is idle too, but nobody holds it."""
    for node in fleet.others[1:4]:
        node.world.load(0, "idle")
    fleet.kubelet.pods = [pod("notebook", devices("nvidia0"))]
    (fleet.jobs / "0").write_text("4242\n")
    held = {("GpuAllocatedButIdle", node.address, "0") for node in fleet.others[1:3]}
    wait_for(lambda: fleet.firing() == held, 60, fleet.firing)
    fleet.others[1].world.load(0, "fp32")
    (fleet.jobs / "0").unlink()
    wait_for(lambda: not fleet.firing(), 60, fleet.firing)
    return held


def check_restart_alerts(fleet):
    """Returns what fired. The node comes back at its old address."""
    node, blocked = fleet.others[-1], fleet.folder / "blocked"
    down = {("GpuExporterDown", node.address, None)}

    def restart(name, count, state):
        """A slow restart would fire the hastened alert too, so each one waits until it has."""
        assert node.stop() == 0
        assert wait_for(fleet.firing, 60, node.log) == down
        started = fleet.node(name, [{"profile": "h100", "count": count, "load": "fp32"}],
                             "-a", node.address, "--state-dir", state)
        wait_for(lambda: not fleet.firing() & down, 60, started.log)
        return started

    blocked.touch()
    node = restart("blocked-node", 2, blocked / "state")
    troubled = {("GpuExporterTrouble", node.address, None)}
    assert wait_for(fleet.firing, 60, node.log) == troubled
    blocked.unlink()
    wait_for(lambda: not fleet.firing(), 60, node.log)
    node = restart("short-node", 1, blocked / "state")
    missing = {("GpuMissing", node.address, None)}
    assert wait_for(fleet.firing, 60, node.log) == missing
    node.command("health", "forget", check=True)
    wait_for(lambda: not fleet.firing(), 60, node.log)
    return down | troubled | missing


def test_dashboards_have_data_and_each_fault_fires_its_alert_alone(fleet):
    check_dashboards(fleet)
    node, fired = fleet.secure, check_idle_alert(fleet)
    for alert, cause, cure in [
            ("GpuProfilingStalled", lambda: node.inject("frozen", "--gpu", 1, "--until", "cleared"),
             lambda: node.inject("clear")),
            ("GpuLost", lambda: node.inject("lost", "--gpu", 1), lambda: node.inject("clear")),
            ("GpuWarning", lambda: node.inject("xid", "--gpu", 1, "--code", 63),
             lambda: node.command("health", "clear", check=True)),
            ("GpuBusyOnFewSMs", lambda: node.world.load(1, "one-thread"),
             lambda: node.world.load(1, "tensor"))]:
        cause()
        assert wait_for(fleet.firing, 60, node.log) == {(alert, node.address, "1")}
        cure()
        wait_for(lambda: not fleet.firing(), 90, node.log)
        fired.add((alert, node.address, "1"))
    fired |= check_restart_alerts(fleet)
    assert fleet.firing("1h") == fired
