"""An embedded program shares the node's engine as if it had one of its own that never ends."""

import ctypes
import os
import signal
import subprocess
import time

import pytest

from dcgm_binding import ALL_GPUS, GPU, MANUAL, C, Struct, ids
from dcgm_fixtures import join_fixture, library_fixture  # noqa: F401
from harness import PLAIN_BUILD, TENSOR, wait_for
from test_libdcgm_calls import register
from test_libdcgm_embedded import caller, processes_of
from wire import Client


def gpus(*temperatures, profile="h100"):
    return [{"profile": profile, "load": {"like": "tensor", "temperature_c": degrees}}
            for degrees in temperatures]


def restart(serve, engine, world=None):
    """On the same socket, and with none of the old one's files."""
    engine.stop()
    again = serve(world or engine.world, "--socket", engine.socket, "--allow-injection")
    again.socket = engine.socket
    return again


def values(dcgm, group, field_group):
    return [(one.entity, one.field, one.value)
            for one in dcgm.collect("GetLatestValues_v2", group, field_group)]


def field_groups(dcgm):
    found = dcgm.fetch("FieldGroupGetAll", "dcgmAllFieldGroup_v1")
    return {found[f"fieldGroups[{i}].fieldGroupId"]: found[f"fieldGroups[{i}].fieldGroupName"]
            for i in range(3, found["numFieldGroups"])}


def test_everything_keeps_its_handle_when_the_nodes_engine_restarts(dcgm, join, serve):
    engine = join(gpus(50, 61, 72))
    first, second = dcgm.group([0, 1]), dcgm.group(kind=C.GROUP_DEFAULT)
    dcgm.GroupRemoveEntity(dcgm.handle, first, GPU, 0)
    heat = dcgm.field_group([150], "heat")
    dcgm.WatchFields(dcgm.handle, second, heat, ctypes.c_int64(100000), 600.0, 0)
    dcgm.UnwatchFieldValue(dcgm.handle, 0, 150, 0)
    dcgm.HealthSet(dcgm.handle, first, C.HEALTH_WATCH_MEM)
    brief = dcgm.group([2])
    dcgm.FieldGroupDestroy(dcgm.handle, dcgm.watch(brief, [250], 30))
    dcgm.GroupDestroy(dcgm.handle, brief)
    memory, (_, cursor) = dcgm.latest(2, [250])[0].value, dcgm.since(first, heat)

    engine = restart(serve, engine)
    restarted = time.time() * 1e6
    with Client(engine.socket) as other:
        assert other.group([0]) == first
        samples, _ = dcgm.since(first, heat, cursor)
        assert {(one.entity, one.value, one.time > restarted) for one in samples} == {(1, 61, True)}
        wait_for(lambda: values(dcgm, second, heat) == [(0, 150, None), (1, 150, 61), (2, 150, 72)])
        assert dcgm.latest(2, [250])[0].value == memory > 0
        assert dcgm.out("HealthGet", dcgm.handle, first) == C.HEALTH_WATCH_MEM
        assert field_groups(dcgm) == {heat: "heat"}
        third, listed = dcgm.group([0, 2]), (ctypes.c_uint64 * 64)()
        members = {group: dcgm.members(group)
                   for group in listed[2:dcgm.out("GroupGetAllIds", dcgm.handle, listed)]}
        assert [members.pop(group) for group in (first, second, third)] == [[1], [0, 1, 2], [0, 2]]
        assert list(members.values()) == [[0]]
        assert dcgm.status("GroupDestroy", dcgm.handle, brief) == C.ST_NOT_CONFIGURED
        dcgm.GroupDestroy(dcgm.handle, first)
        assert dcgm.members(*members) == [0]

    restart(serve, engine)
    assert (dcgm.members(third), dcgm.latest(1, [150])[0].value) == ([0, 2], 61)
    assert dcgm.status("GroupDestroy", dcgm.handle, first) == C.ST_NOT_CONFIGURED


def test_a_program_that_only_waits_for_callbacks_still_gets_them(dcgm, make_world, monkeypatch):
    world, calls = make_world(gpus(50)), []
    monkeypatch.setenv("WARPGAUGE_SIMULATE", str(world.path))
    callback = register(dcgm.start(), lambda response, data: calls.append(
        (data, response["val.thermal.thermalViolation"])))
    os.kill(dict(processes_of(world))["warpgauge"], signal.SIGKILL)
    world.load(0, {"temperature_c": 95})
    wait_for(lambda: calls, 60)
    dcgm.Shutdown()
    assert calls[0] == (2**40, 95) and callback and processes_of(world) == []


def test_a_private_engine_stands_in_for_one_that_does_not_return(dcgm, join, monkeypatch):
    engine = join(gpus(50), MANUAL)
    monkeypatch.setenv("WARPGAUGE_SIMULATE", str(engine.world.path))
    heat = dcgm.watch(ALL_GPUS, [150], 0.01)
    engine.stop()
    engine.world.load(0, {"temperature_c": 64})
    [first], cursor = dcgm.since(ALL_GPUS, heat)
    time.sleep(0.1)
    assert (first.value, dcgm.since(ALL_GPUS, heat, cursor)[0][0].status) == (64, C.ST_NO_DATA)


def test_an_id_never_comes_to_mean_another_gpu(dcgm, join, serve, make_world, capfd):
    engine = join(gpus(50, 61))
    dcgm.watch(ALL_GPUS, [150], 1)
    restart(serve, engine, make_world([{"profile": "h100", "slot": slot} for slot in (1, 2)]))
    for _ in range(2):
        assert dcgm.status("UpdateAllFields", dcgm.handle, 1) == C.ST_CONNECTION_NOT_VALID
    assert capfd.readouterr().err.count("the GPUs or their numbers have changed") == 1


def test_the_socket_of_engine_run_outlasts_the_engine(dcgm, join, serve, tmp_path):
    engine, path = join(gpus(50)), tmp_path / "socket"
    dcgm.EngineRun(0, str(path), 0)
    restart(serve, engine)
    assert dcgm.gpus() == dcgm.start(f"unix://{path}").gpus() == [0]


def test_a_private_engine_gives_the_counters_to_a_nodes_engine_that_starts_later(
        dcgm, make_world, serve, monkeypatch, tmp_path):
    world, place = make_world(gpus(50, profile="a100")), tmp_path / "control"
    monkeypatch.setenv("WARPGAUGE_SIMULATE", str(world.path))
    monkeypatch.setenv("WARPGAUGE_SOCKET", str(place))
    dcgm.start().watch(ALL_GPUS, [1004], 0.2)
    wait_for(lambda: dcgm.latest(0, [1004])[0].value, 60)
    engine = serve(world, "--socket", place, "-c", 200, fields=[TENSOR])
    engine.until(lambda page: page.missing() == {TENSOR: "busy"}, 60)
    wait_for(lambda: dcgm.gpus() and world.gpus()[0]["owner"] in engine.processes(), 90)
    theirs = engine.until(lambda page: page.value(TENSOR), 60).value(TENSOR)
    assert wait_for(lambda: dcgm.latest(0, [1004])[0].value, 60) == pytest.approx(theirs, abs=0.02)


def test_two_programs_may_give_their_field_groups_one_name(plain_build, dcgm, join):
    engine = join(gpus(50))
    with caller(engine.world, f"""
os.environ["WARPGAUGE_SOCKET"] = {str(engine.socket)!r}
dcgm.start().field_group([155], "metrics")
pause()
"""):
        assert field_groups(dcgm) == {}
        own = dcgm.field_group([150], "metrics")
        assert field_groups(dcgm) == {own: "metrics"}
        assert dcgm.status("FieldGroupCreate", dcgm.handle, 1, ids([150]), "metrics",
                           ctypes.byref(ctypes.c_uint64())) == C.ST_DUPLICATE_KEY


def test_it_leaves_the_nodes_jobs_masks_and_policies_alone(dcgm, join):
    def state_of(handle):
        policies = Struct("dcgmPolicy_v1", 1)
        dcgm.PolicyGet(handle, ALL_GPUS, 1, policies, 0)
        return (dcgm.out("HealthGet", handle, 0), policies[0]["condition"],
                [job for job in ("mine", "theirs")
                 if dcgm.status("JobGetStats", handle, job, Struct("dcgmJobInfo_v3")) == 0])

    engine, embedded = join(gpus(50)), dcgm.handle
    operator = dcgm.start(f"unix://{engine.socket}").handle
    dcgm.HealthSet(operator, ALL_GPUS, C.HEALTH_WATCH_MEM)
    dcgm.JobStartStats(operator, ALL_GPUS, "theirs")
    dcgm.HealthSet(embedded, ALL_GPUS, C.HEALTH_WATCH_PCIE)
    dcgm.PolicySet(embedded, ALL_GPUS, Struct("dcgmPolicy_v1", condition=C.POLICY_COND_XID,
                                              **{"parms[6].val.boolean": 1}), 0)
    dcgm.JobStartStats(embedded, ALL_GPUS, "mine")
    dcgm.JobRemoveAll(embedded)
    assert state_of(operator) == (C.HEALTH_WATCH_MEM, 0, ["theirs"])
    assert state_of(embedded) == (C.HEALTH_WATCH_PCIE, C.POLICY_COND_XID, ["theirs"])


def test_eight_threads_poll_through_a_restart(plain_build, serve):
    """The client and the library have ThreadSanitizer, which makes a race the exit status."""
    engine, samples = serve(gpus(61)), []

    def read_until_all_are_past(moment):
        behind = set("01234567")
        while behind:
            name, _, field, at, value = pollers.stdout.readline().split()
            samples.append((name, int(field), int(at), float(value)))
            behind -= {name} if int(at) > moment else set()

    with subprocess.Popen(["setarch", "-R", PLAIN_BUILD / "programs/dcgm_pollers"], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          env={**os.environ, "WARPGAUGE_SOCKET": str(engine.socket),
                               "WARPGAUGE_SIMULATE": str(engine.world.path)}) as pollers:
        read_until_all_are_past(0)
        restart(serve, engine)
        read_until_all_are_past(time.time() * 1e6)
        pollers.communicate()
    assert pollers.returncode == 0 and len({one[:3] for one in samples}) == len(samples)
    assert {value for _, field, _, value in samples if field == 150} == {61}
