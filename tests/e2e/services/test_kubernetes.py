"""Pod labels from a gRPC kubelet and a scripted API server, and what their failures cost."""

import contextlib
import signal
from pathlib import Path

import pytest

from cluster import NODE, ScriptedApi
from harness import UTIL, run, wait_for
from kubelet import Kubelet, devices, dra_claim, field, hang, pod, refuse

LABELS = "--kubernetes-enable-pod-labels"


@pytest.fixture(name="kubelet")
def kubelet_fixture(tmp_path):
    with Kubelet(tmp_path / "kubelet") as server:
        server.pods = [pod("train", devices("nvidia0"))]
        yield server


@pytest.fixture(name="api")
def api_fixture(tmp_path):
    with contextlib.ExitStack() as stack:
        yield lambda *arguments: stack.enter_context(ScriptedApi(tmp_path, *arguments))


@pytest.fixture
def node(serve, kubelet):
    return lambda *flags, env=None: serve("quadro-x4", "-c", 250, *kubelet.flags, *flags,
                                          fields=[UTIL], env=env)


def owners(page, label="pod"):
    return [labels.get(label) for labels, _ in page.rows(UTIL)]


def await_owners(engine, *expected, label="pod"):
    return engine.until(lambda page: owners(page, label) == [*expected, *[None] * 4][:4])


def await_log(engine, text):
    wait_for(lambda: text in engine.log(), 30, engine.log)


def await_polls(kubelet, count):
    goal = kubelet.calls + count
    wait_for(lambda: kubelet.calls >= goal, 30)


def listed(*names, **metadata):
    return {"metadata": metadata, "items": [
        {"metadata": {"name": name, "namespace": "ml", "uid": f"uid-{name}",
                      "labels": {"team": name}}} for name in names]}


def test_only_gpu_resources_count_and_changes_are_followed(node, kubelet):
    kubelet.pods += [pod("shared", devices("nvidia1::3", resource="nvidia.com/gpu.shared")),
                     pod("network", devices("nvidia2", resource="nvidia.com/gpu.shar")),
                     pod("cpu-only")]
    engine = node("--nvidia-resource-names", "other,nvidia.com/gpu.shared")
    page = await_owners(engine, "train", "shared")
    assert page.rows(UTIL, pod="train", namespace="ml", container="main")
    kubelet.pods = [pod("next", devices(owners(page, "UUID")[3], "nvidia2"))]
    await_owners(engine, None, None, "next", "next")
    kubelet.pods = []
    await_owners(engine)


@pytest.mark.parametrize("mischief, cause", [
    (hang, "no reply within 5 seconds"),
    (refuse, "gRPC status 8: rejected by rate limit"),
    (lambda _: pod("train", devices("nvidia0"))[:-3], "the reply is malformed"),
    (lambda _: field(9, bytes(17 << 20)), "the reply is larger than 16 MiB"),
    (lambda _: pod("many", devices(*["nvidia0"] * 8193)), "more than 8192 GPU claims"),
], ids=["slow", "refusing", "malformed", "huge", "crowded"])
def test_a_bad_kubelet_costs_only_its_labels(node, kubelet, mischief, cause):
    engine = node()
    await_owners(engine, "train")
    kubelet.mischief = mischief

    def expired(page):
        assert len(page.rows(UTIL)) == 4
        return not any(owners(page))
    engine.until(expired, 30)
    kubelet.mischief = None
    await_owners(engine, "train")
    assert engine.log().count(cause) == engine.log().count("can be read again") == 1


def test_the_kubelet_may_start_late_and_hang_at_the_end(node, kubelet):
    kubelet.stop()
    engine = node()
    await_log(engine, "cannot connect")
    await_owners(engine)
    kubelet.start()
    await_owners(engine, "train")
    kubelet.mischief = hang
    await_polls(kubelet, 1)
    assert engine.stop() == 0 and "no reply" not in engine.log()


def test_nothing_is_asked_without_the_flags(serve, node, kubelet, api):
    server = api(lambda *_: listed("train"))
    plain = serve("quadro-x4", "-c", 250, *kubelet.flags[1:], env=server.account.env)
    plain.settled()
    assert kubelet.calls == 0
    await_owners(node(env=server.account.env), "train")
    await_polls(kubelet, 2)
    assert not server.requests


def test_no_thread_keeps_a_capability(node):
    engine = node()
    await_owners(engine, "train")
    threads = list(Path(f"/proc/{engine.process.pid}/task").glob("*/status"))
    assert len(threads) > 1
    assert all("CapPrm:\t0000000000000000" in thread.read_text() for thread in threads)


def test_pods_are_listed_by_node_in_pages_and_only_after_a_change(node, kubelet, api):
    pages = {None: listed("other", "train", **{"continue": "a+b/=="}), "a+b/==": listed("second")}
    server = api(lambda _, query: pages[query.get("continue")])
    kubelet.pods += [pod("second", devices("nvidia1"))]
    engine = node(LABELS, env=server.account.env)
    page = await_owners(engine, "train", "second", label="team")
    assert not any(owners(page, "pod_uid"))
    await_polls(kubelet, 8)
    same = {"fieldSelector": f"spec.nodeName={NODE}", "limit": "250"}
    assert [query for _, query, _ in server.requests] == [
        {**same, "resourceVersion": "0"}, {**same, "continue": "a+b/=="}]
    headers = server.requests[0][2]
    assert headers["Authorization"] == "Bearer secret"
    assert "as=PartialObjectMetadataList" in headers["Accept"]


def test_a_pod_that_the_api_server_learns_of_late_gets_its_uid(node, api):
    server = api(lambda *_: listed("train") if len(server.requests) > 2 else {"items": None})
    engine = node("--kubernetes-enable-pod-uid", env=server.account.env)
    assert not any(owners(await_owners(engine, "uid-train", label="pod_uid"), "team"))


@pytest.mark.parametrize("answer, cause", [
    (b'{"items": [{"metadata": ', "not a list"), (b"", "not a list"), (None, "HTTP status 404"),
    (b" " * (17 << 20), "larger than 16 MiB")], ids=["cut", "empty", "absent", "huge"])
def test_a_bad_api_server_costs_only_its_labels(node, api, answer, cause):
    server = api(lambda *_: answer if len(server.requests) < 3 else listed("train"))
    engine = node(LABELS, env=server.account.env)
    await_owners(engine, "train")
    await_owners(engine, "train", label="team")
    assert engine.log().count(cause) == 1


def test_a_silent_api_server_holds_up_neither_pod_names_nor_the_stop(node, api):
    server = api(lambda *_: server.closing.wait())
    engine = node(LABELS, env=server.account.env)
    wait_for(lambda: server.requests)
    await_owners(engine, "train")
    assert engine.stop() == 0 and "cannot read" not in engine.log()


@pytest.mark.parametrize("subject, variables, cause", [
    ("IP:127.0.0.2", {}, "IP address mismatch"),
    ("IP:127.0.0.1", {"KUBERNETES_SERVICE_HOST": "localhost"}, "hostname mismatch"),
    ("IP:127.0.0.1", {"NODE_NAME": ""}, "$NODE_NAME is not set"),
    ("IP:127.0.0.1", {"KUBERNETES_SERVICE_HOST": ""}, "$KUBERNETES_SERVICE_HOST is not set")])
def test_no_request_goes_to_an_unproven_server_or_for_every_node(node, api, subject, variables,
                                                                 cause):
    server = api(lambda *_: listed("train"), subject)
    engine = node(LABELS, env={**server.account.env, **variables})
    await_log(engine, cause)
    await_owners(engine, "train")
    assert not server.requests


def test_the_api_server_may_have_a_name(node, api):
    server = api(lambda *_: listed("train"), "DNS:localhost")
    engine = node(LABELS, env={**server.account.env, "KUBERNETES_SERVICE_HOST": "localhost"})
    await_owners(engine, "train", label="team")


@pytest.mark.parametrize("version", ["v1beta2", "v1beta1"])
def test_dra_on_older_clusters(node, kubelet, api, version):
    def resource_slice(generation, uuid):
        basic = {"attributes": {"type": {"string": "gpu"}, "uuid": {"string": uuid}}}
        device = {"name": "gpu-1", **({"basic": basic} if version == "v1beta1" else basic)}
        return {"spec": {"pool": {"name": NODE, "generation": generation}, "devices": [device]}}

    answers = {}
    server = api(lambda path, _: answers.get(path))
    engine = node("--kubernetes-enable-dra", env=server.account.env)
    uuids = owners(await_owners(engine, "train"), "UUID")
    answers[f"/apis/resource.k8s.io/{version}/resourceslices"] = {
        "items": [resource_slice(2, uuids[1]), resource_slice(1, uuids[2])]}
    kubelet.pods = [pod("claimant", dra_claim("mine", "gpu-1")),
                    pod("foreign", dra_claim("theirs", "gpu-1", driver="net.example"))]
    await_owners(engine, None, "mine", label="dra_claim_name")


def test_a_dra_claim_takes_mig_labels_from_qualified_attributes(node, kubelet, api):
    slices = []
    engine = node("--kubernetes-enable-dra", env=api(lambda *_: {"items": slices}).account.env)
    uuid = owners(await_owners(engine, "train"), "UUID")[1]  # any device's will do
    attributes = {f"gpu.nvidia.com/{name}": {"string": value}
                  for name, value in {"type": "mig", "uuid": uuid, "profile": "1g.10gb"}.items()}
    slices.append({"spec": {"pool": {"name": NODE},
                            "devices": [{"name": "part", "attributes": attributes}]}})
    kubelet.pods = [pod("claimant", dra_claim("mine", "part"))]
    engine.until(lambda page: page.rows(UTIL, gpu=1, dra_claim_name="mine",
                                        dra_mig_profile="1g.10gb", dra_mig_device_uuid=uuid))


def test_a_reload_that_waits_for_the_configmap_holds_up_neither_scrapes_nor_the_stop(serve, api):
    server = api(lambda *_: server.closing.wait() if len(server.requests) > 1
                 else {"data": {"metrics": f"{UTIL}, gauge, help"}})
    engine = serve("quadro-x4", "-m", "ml:counters", env=server.account.env)
    engine.process.send_signal(signal.SIGHUP)
    wait_for(lambda: len(server.requests) == 2)
    await_owners(engine)
    assert engine.stop() == 0 and "cannot read" not in engine.log()


@pytest.mark.parametrize("answer, cause", [
    ({"data": {"other": ""}}, 'no key \\"metrics\\"'), (None, "HTTP status 404"),
    ({"data": {"metrics": "# nothing\n"}}, "lists no fields"),
    ({"data": {"metrics": "DCGM_FI_NONSENSE, gauge, help"}}, "ml:counters:1")])
def test_a_bad_configmap_stops_the_start(api, answer, cause):
    done = run("serve", "--check", "-m", "ml:counters", env=api(lambda *_: answer).account.env)
    assert done.returncode == 1 and cause in done.stderr


@pytest.mark.parametrize("flag, value", [
    ("--configmap-data", "counters"), ("--configmap-data", "ml:../secrets"),
    ("--kubernetes-pod-label-allowlist-regex", "^app$,(")])
def test_bad_flags_stop_the_start(flag, value):
    done = run("serve", "--check", flag, value, env={})
    assert done.returncode == 1 and flag in done.stderr


def test_the_allow_list_takes_re2_patterns_and_outlasts_a_costly_one(node, api):
    costly = "a" * 60
    keys = ["app", "my-app", "x.io/team", "steam", "vv", "v", "z-1", "end\n", costly + "b",
            costly + "c"]
    server = api(lambda *_: {"items": [{"metadata": {
        "name": "train", "namespace": "ml", "uid": "u", "labels": dict.fromkeys(keys, "yes")}}]})
    engine = node(LABELS, "--kubernetes-pod-label-allowlist-regex",
                  r"^app\s*,\bteam\b,^v{2,3}$,^z[\w-.]+$,^end$,^(a+)+$,ac$", env=server.account.env)
    labels = await_owners(engine, "yes", label="app").rows(UTIL, gpu=0)[0][0]
    assert {key for key in labels if labels[key] == "yes"} == {
        "app", "x_io_team", "vv", "z_1", costly + "c"}
    [warning] = [line for line in engine.log().splitlines() if "^(a+)+$" in line]
    assert "match limit exceeded" in warning
