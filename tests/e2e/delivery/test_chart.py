"""The Helm chart in a real API server, and the exporter with only what the chart gives it."""

import http.client
import os
import signal
import ssl

import pytest
import yaml

from cluster import CHART, NODE, TOOLS, Account, Cluster, helm, make_certificate, render
from harness import ROOT, UTIL, run, wait_for
from kubelet import Kubelet, devices, dra_claim, pod

pytestmark = [pytest.mark.xdist_group("cluster"), pytest.mark.skipif(
    not TOOLS, reason="set WARPGAUGE_KUBERNETES_TOOLS; see scripts/fetch-kubernetes")]

MONITORING = {"serviceMonitor": {"enabled": True, "labels": {"release": "prometheus"}},
              "prometheusRule": {"enabled": True}}
VALUES = {**MONITORING, "collectIntervalMs": 250, "counters": {"fromApi": "ml:counters"},
          "kubernetes": {"podLabels": True, "podUid": True, "dra": True,
                         "podLabelAllowlist": [r"^app\.kubernetes\.io/", "^team$"]}}
COUNTERS = "/api/v1/namespaces/ml/configmaps/counters"
DAEMON_SETS = "/apis/apps/v1/namespaces/gpu/daemonsets"
MONITORS = "/apis/monitoring.coreos.com/v1/namespaces/gpu"
POWER = "DCGM_FI_DEV_POWER_USAGE"


def stub_crd(cluster, kind):
    plural = kind.lower() + "s"
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    cluster.create(
        "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
        f"{plural}.monitoring.coreos.com",
        spec={"group": "monitoring.coreos.com", "scope": "Namespaced",
              "names": {"kind": kind, "plural": plural},
              "versions": [{"name": "v1", "served": True, "storage": True,
                            "schema": {"openAPIV3Schema": schema}}]})
    wait_for(lambda: kind.encode() in cluster.request("GET", "/apis/monitoring.coreos.com/v1")[1])


def install(cluster, release, values):
    """Returns the pod template's spec, which the server must accept as a pod too."""
    done = helm(cluster.folder, "install", release, CHART, "-n", "gpu", values=values)
    assert done.returncode == 0, done.stderr
    spec = cluster.call("GET", f"{DAEMON_SETS}/{release}")["spec"]["template"]["spec"]
    cluster.create("/api/v1/namespaces/gpu/pods?dryRun=All", release, spec=spec)
    return spec


def variables(spec):
    return {item["name"]: item["value"] for item in spec["containers"][0]["env"] if "value" in item}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        stub_crd(cluster, "ServiceMonitor")
        stub_crd(cluster, "PrometheusRule")
        cluster.add_namespace("gpu")
        cluster.add_namespace("ml")
        cluster.create("/api/v1/namespaces/ml/configmaps", "counters",
                       data={"metrics": f"{UTIL}, gauge, help"})
        cluster.variables = variables(install(cluster, "warpgauge", VALUES))
        token = cluster.token("gpu", "warpgauge")
        wait_for(lambda: cluster.request("GET", COUNTERS, token=token)[0] == 200)
        yield cluster


@pytest.fixture
def account(cluster, tmp_path):
    return Account(tmp_path / "account", cluster.port, cluster.certificate,
                   cluster.token("gpu", "warpgauge"))


@pytest.fixture
def kubelet(tmp_path):
    with Kubelet(tmp_path / "kubelet") as server:
        yield server


@pytest.fixture
def engine(serve, cluster, account, kubelet):
    """Configured by the DaemonSet's own variables."""
    engine = serve("quadro-x4", *kubelet.flags[1:], env={**cluster.variables, **account.env})
    engine.settled()
    return engine


def await_log(engine, text):
    wait_for(lambda: text in engine.log(), 30, engine.log)


def test_pod_labels_come_through_the_allow_list(cluster, engine, kubelet):
    uid = cluster.add_pod("train", {"team": "vision", "app.kubernetes.io/name": "resnet",
                                    "teammate": "private"})
    cluster.add_pod("elsewhere", {"team": "speech"}, node="node-2")
    kubelet.pods = [pod("train", devices("nvidia0")), pod("elsewhere", devices("nvidia1"))]
    page = engine.until(lambda page: page.rows(UTIL, gpu=0, team="vision"))
    assert page.rows(UTIL, pod="train", pod_uid=uid, app_kubernetes_io_name="resnet")
    assert "private" not in page.text and "speech" not in page.text
    assert len(page.rows(UTIL)) == 4

    cluster.call("PATCH", "/api/v1/namespaces/ml/pods/train",
                 {"metadata": {"labels": {"team": "robots"}}})

    def relabelled(page):
        engine.process.send_signal(signal.SIGHUP)
        return page.rows(UTIL, team="robots")
    engine.until(relabelled)


def test_the_token_is_read_for_each_request(cluster, engine, kubelet, account):
    account.put("token", cluster.token("gpu", "default"))
    cluster.add_pod("rotated", {"team": "late"})
    kubelet.pods = [pod("rotated", devices("nvidia0"))]
    await_log(engine, "HTTP status 403")
    assert "system:serviceaccount:gpu:default" in engine.log()
    assert not engine.until(lambda page: page.rows(UTIL, pod="rotated")).rows(UTIL, team="late")
    account.put("token", cluster.token("gpu", "warpgauge"))
    engine.until(lambda page: page.rows(UTIL, team="late"), 30)


def test_a_wrong_ca_is_refused(cluster, engine, kubelet, account, tmp_path):
    account.put("ca.crt", make_certificate(tmp_path, "api")[0].read_text())
    cluster.add_pod("guarded", {"team": "unseen"})
    kubelet.pods = [pod("guarded", devices("nvidia0"))]
    await_log(engine, "its certificate was refused")
    assert "unseen" not in engine.until(lambda page: page.rows(UTIL, pod="guarded")).text
    done = run("serve", "--check", env={**cluster.variables, **account.env})
    assert done.returncode == 1 and "its certificate was refused" in done.stderr


def test_the_configmap_is_read_again_on_reload(cluster, engine):
    def reload(text):
        cluster.call("PATCH", COUNTERS, {"data": {"metrics": text}})
        engine.process.send_signal(signal.SIGHUP)

    assert not engine.scrape().rows(POWER)
    reload("DCGM_FI_NONSENSE, gauge, help")
    await_log(engine, "the previous configuration stays in use")
    assert engine.scrape().rows(UTIL)
    reload(f"{UTIL}, gauge, help\n{POWER}, gauge, help")
    engine.until(lambda page: page.rows(POWER))


def test_dra_claims_are_joined_with_resource_slices(cluster, engine, kubelet):
    uuid = engine.scrape().rows(UTIL, gpu=2)[0][0]["UUID"]
    cluster.create("/apis/resource.k8s.io/v1/resourceslices", "gpus", spec={
        "driver": "gpu.nvidia.com", "nodeName": NODE,
        "pool": {"name": NODE, "generation": 1, "resourceSliceCount": 1},
        "devices": [{"name": "gpu-2", "attributes": {"type": {"string": "gpu"},
                                                     "uuid": {"string": uuid}}}]})
    cluster.add_pod("claimant", {"team": "dynamic"})
    kubelet.pods = [pod("claimant", dra_claim("mine", "gpu-2"))]
    engine.until(lambda page: page.rows(
        UTIL, gpu=2, pod="claimant", team="dynamic", dra_claim_name="mine",
        dra_claim_namespace="ml", dra_driver_name="gpu.nvidia.com", dra_pool_name=NODE,
        dra_device_name="gpu-2"))


def test_the_account_can_do_nothing_else(cluster):
    token = cluster.token("gpu", "warpgauge")
    for path in ["secrets", "nodes", "namespaces/ml/configmaps", "namespaces/ml/configmaps/other",
                 "namespaces/ml/pods/train/log"]:
        assert cluster.request("GET", f"/api/v1/{path}", token=token)[0] == 403
    assert cluster.request("DELETE", "/api/v1/namespaces/ml/pods", token=token)[0] == 403


def test_prometheus_gets_the_rules_and_keeps_workload_labels(cluster):
    rules = yaml.safe_load((ROOT / "deploy" / "prometheus" / "rules.yml").read_text())
    assert cluster.call("GET", f"{MONITORS}/prometheusrules/warpgauge")["spec"] == rules
    monitor = cluster.call("GET", f"{MONITORS}/servicemonitors/warpgauge")
    service = cluster.call("GET", "/api/v1/namespaces/gpu/services/warpgauge")
    assert monitor["metadata"]["labels"]["release"] == "prometheus"
    endpoint = monitor["spec"]["endpoints"][0]
    assert not endpoint["honorLabels"]
    assert {"action": "labeldrop", "regex": "pod|namespace|container"} in endpoint["relabelings"]
    wanted = monitor["spec"]["selector"]["matchLabels"]
    assert wanted.items() <= service["metadata"]["labels"].items()


def test_every_other_feature_is_accepted(cluster):
    text = f'{UTIL}, gauge, "a: b"\n'
    spec = install(cluster, "warpgauge-full", {
        **MONITORING, "profilingSource": "gpm", "mig": True, "counters": {"text": text},
        "kubernetes": {"sharedGpus": True, "resourceNames": ["nvidia.com/gpu.shared"]},
        "image": {"pullSecrets": ["pull"]},
        "web": {"tlsSecret": "tls", "requireClientCertificates": True,
                "basicAuthUsers": {"prometheus": "$2y$10$hash"}}})
    container = spec["containers"][0]
    assert spec["hostPID"] and spec["automountServiceAccountToken"]
    assert container["securityContext"]["capabilities"]["add"] == ["SYS_ADMIN"]
    assert "tcpSocket" in container["livenessProbe"]
    counters = cluster.call("GET", "/api/v1/namespaces/gpu/configmaps/warpgauge-full")
    assert counters["data"] == {"metrics": text}
    mounts = {mount["mountPath"] for mount in container["volumeMounts"]}
    for name in "DCGM_EXPORTER_COLLECTORS", "DCGM_EXPORTER_WEB_CONFIG_FILE":
        assert variables(spec)[name].rpartition("/")[0] in mounts


@pytest.mark.parametrize("had, kept", [(None, "4.9.0"), ("4.8.2", "4.8.2"), ("", None)])
def test_a_new_install_gets_the_newest_form_and_an_upgrade_keeps_its_own(cluster, had, kept):
    release = f"warpgauge-form-{str(kept).lower().replace('.', '')}"
    install(cluster, release, {"compat": had} if had else {})
    if had == "":  # as an earlier chart left it
        running = cluster.call("GET", f"{DAEMON_SETS}/{release}")
        env = running["spec"]["template"]["spec"]["containers"][0]["env"]
        env.remove({"name": "WARPGAUGE_COMPAT", "value": "4.9.0"})
        cluster.call("PUT", f"{DAEMON_SETS}/{release}", running)
    done = helm(cluster.folder, "upgrade", release, CHART, "-n", "gpu", values={"port": 9401})
    assert done.returncode == 0, done.stderr
    spec = cluster.call("GET", f"{DAEMON_SETS}/{release}")["spec"]["template"]["spec"]
    assert variables(spec)["DCGM_EXPORTER_LISTEN"] == ":9401"
    assert variables(spec).get("WARPGAUGE_COMPAT") == kept


def test_another_user_is_accepted(cluster):
    spec = install(cluster, "warpgauge-user", {"securityContext": {"runAsUser": 1000},
                                               "check": {"enabled": True}})
    assert [(each["name"], each["image"]) for each in spec["initContainers"]] == [
        (name, spec["containers"][0]["image"]) for name in ("own-state", "check")]


def test_the_web_configuration_demands_a_client_certificate(serve, tmp_path):
    values = {"web": {"tlsSecret": "tls", "requireClientCertificates": True}}
    secret = render(tmp_path, values)["Secret"]
    for mount in "web", "tls":
        (tmp_path / mount).mkdir()
    config = tmp_path / "web" / "web-config.yaml"
    config.write_text(secret["stringData"][config.name])
    context = ssl.create_default_context(cafile=make_certificate(tmp_path / "tls", "tls")[0])
    client = make_certificate(tmp_path / "tls", "ca")
    address = serve("quadro-x4", "--web-config-file", config).address

    def status():
        connection = http.client.HTTPSConnection(address, context=context, timeout=30)
        connection.request("GET", "/health")
        return connection.getresponse().status
    with pytest.raises(OSError):
        status()
    context.load_cert_chain(*client)
    assert status() == 200


@pytest.mark.parametrize("source, added", [("auto", ["SYS_ADMIN"]), ("gpm", None)])
def test_the_defaults_take_no_right_that_they_do_not_need(tmp_path, source, added):
    objects = render(tmp_path, {"profilingSource": source})
    spec = objects["DaemonSet"]["spec"]["template"]["spec"]
    container = spec["containers"][0]
    assert set(objects) == {"DaemonSet", "Service", "ServiceAccount"}
    assert not spec["automountServiceAccountToken"] and "hostPID" not in spec
    assert container["securityContext"]["capabilities"].get("add") == added
    assert container["image"] == run("serve", "--version").stdout.strip().replace(" ", ":")
    assert container["livenessProbe"]["httpGet"]["path"] == "/health"
    assert container["readinessProbe"]["httpGet"]["path"] == "/ready"


def test_the_dcgm_service_leads_to_the_engine_of_the_callers_node(cluster):
    spec = install(cluster, "warpgauge-dcgm", {"dcgmService": {
        "enabled": True, "trusted": ["10.244.0.0/16", "10.0.0.7"]}})
    service = cluster.call("GET", "/api/v1/namespaces/gpu/services/nvidia-dcgm")["spec"]
    assert service["internalTrafficPolicy"] == "Local" and service["publishNotReadyAddresses"]
    assert service["clusterIP"] != "None"  # a headless Service ignores the traffic policy
    assert service["selector"]["app.kubernetes.io/instance"] == "warpgauge-dcgm"
    port, = service["ports"]
    ports = {each["name"]: each["containerPort"] for each in spec["containers"][0]["ports"]}
    assert port["port"] == ports[port["targetPort"]] == 5555
    settings = {name: value for name, value in variables(spec).items() if "_DCGM_" in name}
    assert settings == {"WARPGAUGE_DCGM_ADDRESS": ":5555",
                        "WARPGAUGE_DCGM_TRUST": "10.244.0.0/16,10.0.0.7"}
    shown = run("config", "explain", env={**os.environ, **settings})
    assert shown.returncode == 0 and all(value in shown.stdout for value in settings.values())
    assert not [name for name in cluster.variables if "_DCGM_" in name]


@pytest.mark.parametrize("values, cause", [
    ({"dcgmService": {"enabled": True, "port": 9400}}, "must differ"),
    ({"state": {"hostPath": "here"}}, "state.hostPath must begin with /"),
    ({"compat": "newest"}, "compat must be"),
    ({"profilingSource": "fast"}, "profilingSource must be"),
    ({"counters": {"text": "a", "fromApi": "a:b"}}, "only one of"),
    ({"web": {"requireClientCertificates": True}}, "needs web.tlsSecret")])
def test_contradictory_values_are_refused(tmp_path, values, cause):
    done = helm(tmp_path, "template", CHART, values=values)
    assert done.returncode != 0 and cause in done.stderr
