"""Labels from Docker's or Podman's socket, against a mock of it in the test's own folder."""

import pytest

from container_runtime import SECRET, Runtime, cdi, container, container_id, gpus, reply
from harness import wait_for
from services.test_workloads import proc_fixture  # noqa: F401
from services.test_workloads import (MEMORY, PLACE, SWAPPED, TEMPERATURE, checked, uuids,
                                     values_of)
from services.test_xid_holders import COUNT, LATEST, Node

INFO, UP = "warpgauge_container_info", "warpgauge_container_runtime_up"
FAILURE = "warpgauge_container_runtime_failure"
ONE_GPU = [{"profile": "a100"}]


@pytest.fixture(name="runtime")
def runtime_fixture(tmp_path, monkeypatch):
    """Its path is relative, since a socket's may have only 107 bytes."""
    monkeypatch.chdir(tmp_path)
    runtime = Runtime(tmp_path.joinpath("runtime.sock").relative_to(tmp_path))
    runtime.flags = ["--container-labels", "--container-runtime-socket", runtime.path]
    runtime.start()
    yield runtime
    runtime.stop()


def holders(page, place="gpu"):
    found = {}
    for labels, _ in page.rows(INFO):
        found.setdefault(labels["container"], []).append(int(labels.get(place, -1)))
    return found


def holders_become(engine, wanted, place="gpu"):
    return checked(engine.until(
        lambda page: holders(page, place) == wanted and page.rows(TEMPERATURE) and
        not page.rows("warpgauge_field_missing", reason="pending")))


def failure_becomes(engine, reason):
    page = engine.until(lambda page: page.rows(UP) and page.rows(TEMPERATURE) and
                        values_of("reason", page, FAILURE) == ([reason] if reason else []))
    assert page.rows(UP) == [({}, 0 if reason else 1)]
    return page


def start(serve, runtime, scenario, *flags, interval=100, fields=(TEMPERATURE,)):
    return serve(scenario, *runtime.flags, "-c", interval, *flags, fields=fields)


def test_each_way_of_naming_a_gpu(serve, runtime):
    engine = start(serve, runtime, SWAPPED)
    engine.settled()
    uuid = uuids(engine)
    cases = [
        (container("all", gpus(count=-1)), [0, 1, 2]),
        (container("index", gpus("2", "0", "9")), [0, 2]),
        (container("uuid", gpus(uuid[1], "1")), [1]),
        (container("driver", {"Driver": "nvidia", "DeviceIDs": ["1"]}), [1]),
        (container("variable", visible=f"0, {uuid[2]}"), [0, 2]),
        (container("variable-all", visible="all"), [0, 1, 2]),
        (container("request-wins", gpus("1"), visible="all"), [1]),
        (container("cdi", cdi("nvidia.com/gpu=0", f"nvidia.com/gpu={uuid[1]}"), visible="all"),
         [0, 1]),
        (container("cdi-all", cdi("nvidia.com/gpu=all")), [0, 1, 2]),
        (container("cdi-typed", cdi("nvidia.com/gpu=gpu2")), [2]),
        (container("cdi-of-podman", files=["nvidia.com/gpu=2"]), [2]),
        (container("minor", files=["/dev/nvidiactl", "/dev/nvidia0"], visible="all"), [1]),
        (container("some", gpus(count=1), visible="all"), []),
        (container("other-vendor", cdi("example.com/fpga=0", "0")), []),
        (container("other-driver", {**gpus(count=-1), "Driver": "amd"}), []),
        (container("cdi-of-compose", {**gpus("nvidia.com/gpu=1"), "Driver": "cdi"}), [1]),
        (container("void", visible="void"), []),
        (container("nothing"), [])]
    runtime.containers = [each for each, _ in cases]
    holders_become(engine, {each["Name"][1:]: held for each, held in cases if held})


def test_the_plain_row_stays_and_each_container_and_job_adds_a_copy(serve, runtime, tmp_path):
    (tmp_path / "jobs").mkdir()
    (tmp_path / "jobs" / "1").write_text("7")
    runtime.containers = [container("a", gpus("0", "1")), container("b", gpus("0"))]
    engine = start(serve, runtime, SWAPPED, "--hpc-job-mapping-dir", tmp_path / "jobs",
                   "--kubernetes-virtual-gpus", fields=[TEMPERATURE, MEMORY])
    page = holders_become(engine, {"a": [0, 1], "b": [0]})
    for field in TEMPERATURE, MEMORY:
        assert [(have["gpu"], have.get("container"), have.get("hpc_job"))
                for have, _ in page.rows(field)] == [
            ("0", None, None), ("0", "a", None), ("0", "b", None), ("1", None, "7"),
            ("1", "a", "7"), ("2", None, None)]
        assert len({value for _, value in page.rows(field, gpu=0)}) == 1
    labels = list(page.rows(TEMPERATURE, container="b")[0][0])
    assert [name.lower() for name in labels] == [name.lower() for name in PLACE + ["container"]]
    assert not page.rows("warpgauge_pod_info")

    runtime.containers = [{**runtime.containers[1], "Name": "/renamed"}]
    holders_become(engine, {"renamed": [0]})
    assert runtime.asked.count(runtime.inspection("b")) == 1


def test_processes_find_the_containers_whose_settings_do_not_tell(serve, runtime, proc):
    ids = {name: container_id(name) for name in ("docker", "v1", "podman", "idle", "unlisted")}
    root = proc({1: f"0::/system.slice/docker-{ids['docker']}.scope",
                 2: f"5:cpuset:/\n4:memory:/docker/{ids['v1']}/docker/{ids['idle']}",
                 3: f"0::/../machine.slice/libpod-{ids['podman']}.scope/container",
                 4: f"0::/docker/{ids['unlisted']}", 5: f"0::/docker/{ids['idle']}0"})
    runtime.containers = [container("docker", gpus(count=1), visible="all"), container("v1"),
                          container("podman", gpus("0")), container("idle", gpus(count=1))]
    scenario = [{"profile": "a100", "processes": [{"pid": pid, "memory_mib": 9} for pid in pids]}
                for pids in ([2, 4, 5], [1, 3])]
    engine = start(serve, runtime, scenario, "--proc-root", root)
    holders_become(engine, {"docker": [1], "v1": [0], "podman": [0, 1]})


@pytest.mark.parametrize("release", ["4.8.3", "4.9.0"])
def test_mig_instances(serve, runtime, proc, release):
    root = proc({1: f"0::/docker/{container_id('place')}"})
    engine = start(serve, runtime, [{
        "profile": "h100", "mig": [{"id": n, "profile": "1g.10gb"} for n in (7, 8, 9)],
        "processes": [{"pid": 1, "instance": 9, "memory_mib": 9}]}], "--proc-root", root,
        "--compat", release, fields=[TEMPERATURE, MEMORY])
    engine.settled()
    gpu = engine.status()["gpus"][0]
    uuid = gpu["instances"][1]["uuid"]
    runtime.containers = [
        container("today", gpus(uuid)), container("cdi", cdi(f"nvidia.com/gpu={uuid}")),
        container("older", visible=f"MIG-{gpu['uuid']}/7/0"), container("whole", gpus("0")),
        container("place", gpus("0:2"), visible="all"), container("file", files=["/dev/nvidia0"])]
    wanted = {"today": [8], "cdi": [8], "older": [7], "whole": [7, 8, 9, -1], "place": [9],
              "file": [-1]}
    page = holders_become(engine, wanted, "GPU_I_ID")
    assert values_of("container", page, MEMORY, GPU_I_ID=8) == [None, "today", "cdi", "whole"]
    of_the_gpu = [have.get("container") for have, _ in page.rows(TEMPERATURE)
                  if "GPU_I_ID" not in have]
    assert of_the_gpu == ([None, "whole", "file"] if release == "4.9.0" else [])


def test_an_attached_exporter_has_its_own_containers_and_failures(serve, runtime, proc):
    root = proc({1: f"0::/docker/{container_id('busy')}"})
    engine = serve([{"profile": "a100", "processes": [{"pid": 1, "memory_mib": 9}]}],
                   "--proc-root", root, fields=[TEMPERATURE])
    engine.settled()
    runtime.containers = [container("named", gpus("0")), container("busy", gpus(count=1))]
    attached = start(serve, runtime, None, "-r", f"unix://{engine.socket}", "--workload-join-only")
    page = holders_become(attached, {"named": [0], "busy": [0]})
    assert values_of("container", page, TEMPERATURE) == [None]
    runtime.stop()
    failure_becomes(attached, "unreachable")
    assert "warpgauge_container" not in engine.scrape().text


def test_an_xid_stays_with_the_container_that_had_it(serve, make_world, runtime, tmp_path):
    node = Node(tmp_path, serve, make_world)
    runtime.containers = [container("first", gpus("0"))]
    engine = node.start([{"profile": "h100"}], *runtime.flags)
    holders_become(engine, {"first": [0]})
    node.log(31)
    engine.until(lambda page: page.rows(LATEST))
    runtime.containers = [container("second", gpus("0"))]
    for restart in False, True:
        if restart:
            assert engine.stop() == 0
            engine = node.start(None, *runtime.flags)
        page = holders_become(engine, {"second": [0]})
        assert values_of("container", page, LATEST) == [None, "first"]
        assert [(have.get("container"), value) for have, value in page.rows(COUNT)] == [
            (None, 1), ("first", 1), ("second", 0)]


def test_the_socket_may_be_named_as_in_docker_host(serve, runtime):
    runtime.containers = [container("a", gpus("0"))]
    holders_become(start(serve, runtime, ONE_GPU, "--container-runtime-socket",
                         f"unix://{runtime.path}"), {"a": [0]})


def test_names_stay_text(serve, runtime):
    names = ['a"} 1\nforged{x="\\', "é" * 100, ""]
    runtime.containers = [container(name, gpus("0")) for name in names]
    holders_become(start(serve, runtime, ONE_GPU), {
        r'a\"} 1?forged{x=\"\\': [0], "é" * 64: [0], container_id("")[:12]: [0]})


def test_a_dead_runtime_keeps_its_labels_for_a_time_and_may_come_back(serve, runtime):
    runtime.containers = [container("a", gpus("0"))]
    engine = start(serve, runtime, ONE_GPU, interval=3000)
    brief = start(serve, runtime, ONE_GPU)
    for each in engine, brief:
        holders_become(each, {"a": [0]})
    runtime.stop()
    assert holders(failure_becomes(engine, "unreachable")) == {"a": [0]}
    holders_become(brief, {})
    assert brief.log().count("cannot read the containers at runtime.sock: cannot connect: No") == 1
    runtime.start()
    assert holders(failure_becomes(brief, None)) == {"a": [0]}
    assert "runtime.sock can be read again" in brief.log()


def test_a_socket_that_we_may_not_use(serve, runtime):
    """Even for root, since the engine keeps no capability."""
    runtime.path.chmod(0)
    engine = start(serve, runtime, ONE_GPU)
    failure_becomes(engine, "no_permission")
    assert "Permission denied" in engine.log()


def test_a_stalled_runtime_holds_up_no_scrape_reading_or_stop(serve, runtime):
    runtime.stalled.add(runtime.LIST)
    engine = start(serve, runtime, ONE_GPU)
    assert runtime.waiting.wait(15)
    success = "warpgauge_source_last_success_timestamp_seconds"
    first = engine.until(lambda page: page.rows(TEMPERATURE) and page.rows(success))
    engine.until(lambda page: page.rows(success) != first.rows(success))
    failure_becomes(engine, "no_reply")
    assert "no reply in time" in engine.log()
    assert engine.stop() == 0


def test_one_container_that_hangs_or_has_gone_costs_the_others_nothing(serve, runtime):
    runtime.containers = [container(name, gpus("0")) for name in ("gone", "hung", "well")]
    runtime.replies[runtime.inspection("gone")] = reply({}, 404)
    runtime.stalled.add(runtime.inspection("hung"))
    engine = start(serve, runtime, ONE_GPU)
    holders_become(engine, {"well": [0]})
    failure_becomes(engine, "no_reply")
    assert f"container {container_id('hung')[:12]}: no reply in time" in engine.log()
    runtime.released.set()
    holders_become(engine, {"hung": [0], "well": [0]})
    failure_becomes(engine, None)


def test_bad_replies_are_named_and_never_quoted(serve, runtime):
    engine = start(serve, runtime, ONE_GPU, "--debug")
    secret = SECRET.encode()
    lists = [
        (reply(secret, 500), "bad_reply", "HTTP status 500"),
        (reply(secret, 403), "no_permission", "HTTP status 403"),
        (reply(b'["' + secret + b'\\x"]'), "bad_reply", "the reply is not JSON"),
        (reply([{"Id": "a"}] * 1025), "bad_reply", "not an array of up to 1024 containers"),
        (reply([{"Id": "../" + SECRET}]), "bad_reply", "a container's id is not 1 to 128"),
        (reply([0] * 250001), "bad_reply", "more than 250000 JSON values"),
        (b"HTTP/1.1 200 -\r\nContent-Length: 16777217\r\n\r\n", "bad_reply", "larger than 16 MiB"),
        (secret + b"\r\n\r\n", "bad_reply", "headers or chunk sizes are malformed"),
        (reply([])[:-5], "no_reply", "the connection failed")]
    for answer, reason, cause in lists:
        runtime.replies[runtime.LIST] = answer
        wait_for(lambda: cause in engine.log(), what=engine.log)
        failure_becomes(engine, reason)
    del runtime.replies[runtime.LIST]

    many = [str(index) for index in range(256)]
    for containers, cause in [
            ([{**container("a"), "Config": {"Env": SECRET}}], r'Config.Env\" must be an array'),
            ([container("b", gpus(*many, "0"))], "it names more than 256 devices"),
            ([container(f"c{n}", gpus(*many)) for n in range(33)], "more than 8192 devices")]:
        runtime.containers = containers
        wait_for(lambda: cause in engine.log(), what=engine.log)
        page = failure_becomes(engine, "bad_reply")
    holders_become(engine, {f"c{n}": [0] for n in range(32)})
    assert "hunter2" not in engine.log() + page.text


@pytest.mark.parametrize("flags", [
    [], ["--container-labels", "-k", "--pod-resources-kubelet-socket", "no-kubelet.sock"]])
def test_without_the_flag_or_with_pods_the_runtime_is_not_asked(serve, runtime, flags):
    engine = serve(ONE_GPU, "--container-runtime-socket", runtime.path, *flags,
                   fields=[TEMPERATURE])
    assert "warpgauge_container" not in engine.settled().text
    assert not runtime.asked
