"""The chart, the units and the image keep the engine's state, and let it see its evidence."""

import collections
import os
import subprocess

import pytest

from capability_check import mask, threads
from cluster import CHART, TOOLS, helm, render
from harness import BUILD, PLAIN_BUILD, PROGRAM, ROOT

STATE = "/var/lib/warpgauge"
SERVICES = ["warpgauge.service", "warpgauge-hostengine.service"]
ROOT_WITHOUT_CAPABILITIES = ["unshare", "--user", "--map-root-user", "setpriv", "--no-new-privs",
                             "--bounding-set=-all"]
needs_helm = pytest.mark.skipif(
    not TOOLS, reason="set WARPGAUGE_KUBERNETES_TOOLS; see scripts/fetch-kubernetes")


def pod_spec(folder, values):
    return render(folder, values)["DaemonSet"]["spec"]["template"]["spec"]


def state_volume(spec, container):
    [name] = [mount["name"] for mount in container["volumeMounts"] if mount["mountPath"] == STATE]
    return next(volume for volume in spec["volumes"] if volume["name"] == name)


def dcgmi(engine, *arguments):
    return subprocess.check_output(
        [BUILD / "dcgmi", *arguments, "--host", f"unix://{engine.socket}"], text=True, timeout=60)


@needs_helm
def test_a_new_pod_finds_the_state_of_the_last(serve, tmp_path):
    spec = pod_spec(tmp_path, {})
    [container] = spec["containers"]
    assert {"name": "WARPGAUGE_STATE_DIR", "value": STATE} in container["env"]
    volume = state_volume(spec, container)

    def start(pod):
        """As the kubelet does: only a host path outlasts its pod."""
        folder = tmp_path / (f"node{volume['hostPath']['path']}" if "hostPath" in volume else pod)
        folder.mkdir(0o755, parents=True, exist_ok=True)
        return serve("h100", "--state-dir", folder,
                     command=[*ROOT_WITHOUT_CAPABILITIES, PROGRAM, "serve"])

    first = start("first")
    dcgmi(first, "group", "-c", "survivor")
    assert first.stop() == 0
    assert "survivor" in dcgmi(start("second"), "group", "-l")
    assert volume["hostPath"]["type"] == "DirectoryOrCreate" and "initContainers" not in spec


@needs_helm
def test_each_release_has_a_folder_of_its_own_apart_from_the_units(tmp_path):
    for namespace, release in ("a", "b-warpgauge"), ("a-b", "warpgauge"):
        done = helm(tmp_path, "template", release, CHART, "-n", namespace, values={})
        assert f'"{STATE}-pods/{namespace}/{release}"' in done.stdout


@needs_helm
def test_the_folder_is_given_to_a_user_other_than_root(tmp_path):
    spec = pod_spec(tmp_path, {"securityContext": {"runAsUser": 1000670000}})
    [first] = spec["initContainers"]
    assert first["command"] == ["chown", "-R", "1000670000", STATE]
    assert first["securityContext"]["runAsUser"] == 0
    assert "CHOWN" in first["securityContext"]["capabilities"]["add"]
    assert state_volume(spec, first) == state_volume(spec, spec["containers"][0])


@needs_helm
def test_with_no_host_path_the_state_ends_with_the_pod(tmp_path):
    spec = pod_spec(tmp_path, {"state": {"hostPath": ""}, "securityContext": {"runAsUser": 1000}})
    assert state_volume(spec, spec["containers"][0])["emptyDir"] == {}
    assert "initContainers" not in spec


@needs_helm
@pytest.mark.parametrize("blocks", [False, True])
def test_the_exporter_shows_what_the_init_container_found(serve, make_world, tmp_path, blocks):
    spec = pod_spec(tmp_path, {"check": {"enabled": True, "blocks": blocks, "extraArgs": [
        "--expect-gpus", 2, "--tests", "arithmetic"]}})
    [check] = spec["initContainers"]
    assert state_volume(spec, check) == state_volume(spec, spec["containers"][0])
    assert check["securityContext"]["capabilities"] == {"drop": ["ALL"]}
    variables = {item["name"]: item["value"] for item in check["env"]}
    assert variables["WARPGAUGE_STATE_DIR"] == STATE

    def status(world):
        return subprocess.run(
            [*ROOT_WITHOUT_CAPABILITIES, *check["command"], *check["args"]], timeout=150,
            env={**os.environ, **variables, "PATH": f"{BUILD}:/usr/bin:/bin",
                 "WARPGAUGE_STATE_DIR": tmp_path / "state", "WARPGAUGE_SOCKET": "none",
                 "WARPGAUGE_SIMULATE": world.path}).returncode

    idle, busy = ({"profile": "t4", "load": load} for load in ("idle", "tensor"))
    assert not blocks or status(make_world([idle, busy])) == 0
    world = make_world([idle, {**idle, "defects": {"wrong_sm": {"sm": 3}}}])
    assert status(world) == int(blocks)
    serve(world, "--state-dir", tmp_path / "state").until(
        lambda page: [page.value("warpgauge_gpu_health", gpu) for gpu in (0, 1)] == [0, 2])


def settings(unit):
    """The words of each setting."""
    found = collections.defaultdict(list)
    for line in (PLAIN_BUILD / "systemd" / unit).read_text().splitlines():
        key, _, value = line.partition("=")
        found[key] += value.split()
    return found


@pytest.mark.parametrize("unit", SERVICES)
def test_a_unit_keeps_its_state_and_hides_no_evidence(unit):
    given = settings(unit)
    assert given["StateDirectory"] == ["warpgauge"]
    assert "WARPGAUGE_STATE_DIR=%S/warpgauge" in given["Environment"]
    # Each of these would hide the kernel log, the PCI bus, the driver's list or the boot's id.
    assert not given.keys() & {"PrivateDevices", "DevicePolicy", "DeviceAllow", "ProtectClock",
                               "ProtectKernelLogs", "ProcSubset", "PrivateUsers", "DynamicUser",
                               "InaccessiblePaths", "TemporaryFileSystem"}


@pytest.mark.parametrize("unit", SERVICES)
def test_under_a_unit_the_launcher_alone_may_open_the_kernel_log(serve, unit):
    def only(key):
        return "-all" + "".join(f",+{name[4:].lower()}" for name in settings(unit)[key])

    engine = serve("h100", command=[
        "unshare", "--user", "--map-user=1000", "--map-group=1000", "--keep-caps", "setpriv",
        "--no-new-privs", f"--bounding-set={only('CapabilityBoundingSet')}",
        f"--inh-caps={only('AmbientCapabilities')}", PROGRAM, "serve"])
    engine.settled()
    held = {(role, status["CapEff"]) for role, status in threads(engine.process.pid)}
    assert {one for one in held if one[1]} == {("wg-launcher", mask("SYSLOG"))}


def test_the_image_keeps_its_state_in_a_volume():
    last_stage = (ROOT / "Dockerfile").read_text().split("\nFROM ")[-1]
    assert f"VOLUME {STATE}" in last_stage.splitlines()
