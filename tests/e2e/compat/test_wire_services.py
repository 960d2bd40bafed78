"""Health, policies, jobs, topology and diagnostics, as DCGM's clients ask for them."""

import json
import struct
import time
from collections import namedtuple

import pytest

from check_node import loads_under
from compat.test_dcgmi import dcgmi
from harness import UTIL, children_of, wait_for
from health_node import REMAP_PENDING, UNCORRECTED, WELL, h100
from health_node import node_fixture  # noqa: F401
from wire import (ALL_GPUS, BAD_PARAMETER, BLANK, DUPLICATE, GPU, NO_DATA, NO_PERMISSION,
                  NOT_CONFIGURED, NOT_SUPPORTED, VERSION_MISMATCH, Client, request, status_of,
                  tcp_address)

PCIE, NVLINK, MEMORY, INFOROM, POWER, DRIVER, EVERY = 1, 2, 0x10, 0x40, 0x100, 0x200, 0xffffffff
PASS, WARN, FAIL = 0, 10, 20
ECC, PAGES, HEAT, LINKS, XID = 1, 4, 8, 32, 64
NOTICE = 0x400
Incident = namedtuple("Incident", "system result code entity text")


def text(raw):
    return raw.split(b"\0")[0].decode()


def now_us():
    return time.time_ns() // 1000


@pytest.fixture
def start(serve):
    """An engine, and a client on its socket, which is an operator."""
    clients = []

    def start(scenario, *flags):
        engine = serve(scenario, "--dcgm-address", "127.0.0.1:0", "--profiling-source", "none",
                       *flags, fields=[UTIL])

        def guest(source=None):
            clients.append(Client(tcp_address(engine), source=source))
            return clients[-1]
        engine.guest = guest
        clients.append(Client(engine.socket))
        return engine, clients[-1]
    yield start
    for client in clients:
        client.close()


def set_health(client, group, systems):
    client.call("health_set", struct.pack("IQIqd", 0x02000028, group, systems, 30000000, 600))


def watched(client, group):
    return struct.unpack_from("I", client.call("health_get", struct.pack("Q", group)), 8)[0]


def check(client, group=ALL_GPUS):
    reply = client.call("health_check", struct.pack("QqqI", group, 0, 0, 0x0510500c))
    overall, count = struct.unpack_from("II", reply, 28)
    found = [Incident(system, result, code, (kind, entity), text(message))
             for system, result, message, code, kind, entity in
             struct.iter_unpack("II1024sIII", reply[36:36 + 1044 * count])]
    assert overall == max([PASS, *(incident.result for incident in found)])
    return found


def verdicts(client, group=ALL_GPUS):
    return [incident[:4] for incident in check(client, group)]


def node_levels(engine):
    document = json.loads(engine.command("health", "--json").stdout)
    return [gpu["health"]["level"] for gpu in document["gpus"]]


def test_a_guest_gets_the_nodes_incidents_by_its_own_mask(start):
    engine, operator = start(h100(2), "--allow-injection")
    guest = engine.guest()
    assert status_of(check, guest, 99) == status_of(set_health, guest, 99, 1) == NOT_CONFIGURED
    assert status_of(guest.call, "health_check", struct.pack("Q", ALL_GPUS)) == VERSION_MISMATCH
    engine.world.tool("field", engine.world.path, 1, UNCORRECTED, 1)
    engine.world.tool("field", engine.world.path, 0, REMAP_PENDING, 1)
    assert check(guest) == []  # nothing is watched

    set_health(guest, ALL_GPUS, EVERY)
    assert (watched(guest, ALL_GPUS), watched(operator, ALL_GPUS)) == (EVERY, 0)
    expected = [(MEMORY, WARN, 85, (GPU, 0)), (MEMORY, FAIL, 4, (GPU, 1))]
    wait_for(lambda: verdicts(guest) == expected, 30, lambda: check(guest))

    own = guest.group([1])
    set_health(guest, own, PCIE)
    set_health(engine.guest("127.0.0.2"), own, MEMORY)
    assert watched(operator, own) == PCIE and check(guest, own) == []
    engine.inject("xid", "--gpu", 1, "--code", 79)
    assert wait_for(lambda: verdicts(guest, own)) == [(EVERY, FAIL, 120, (GPU, 1))]


def test_a_gpu_that_cannot_be_judged_does_not_pass(start):
    engine, client = start(h100(2))
    set_health(client, ALL_GPUS, MEMORY)
    wait_for(lambda: check(client) == [])
    assert engine.command("release").returncode == 0
    assert verdicts(client) == [(EVERY, WARN, 27, (GPU, gpu)) for gpu in (0, 1)]
    assert "Not checked. (the GPU has been released" in check(client)[1].text


def test_a_group_does_not_pass_because_its_gpu_has_gone(node):
    node = node(h100(2)).start()
    node.judged(WELL, WELL)
    with Client(node.engine.socket, persists=True) as client:
        groups = [client.group([1]), ALL_GPUS]
        for group in groups:
            set_health(client, group, PCIE)
    with Client(node.restart(h100()).engine.socket) as client:
        for group in groups:
            wait_for(lambda: verdicts(client, group) == [(EVERY, FAIL, 20, (0, 0x7ffffff0))], 30,
                     lambda: check(client, group))


# Each is (field, values from old to new, system, result, code), as DCGM 4.6.0 judges them.
RULES = [
    (202, [0, 1000], PCIE, WARN, 3), (311, [1], MEMORY, FAIL, 4), (392, [1], MEMORY, WARN, 6),
    (390, [63], MEMORY, FAIL, 7), (391, [14, 16], MEMORY, FAIL, 8), (395, [1], MEMORY, FAIL, 80),
    (393, [512], MEMORY, WARN, 132), (1507, [1], MEMORY, FAIL, 52), (84, [0], INFOROM, WARN, 9),
    (241, [0, 1], 0x80, WARN, 10), (155, [140737488355328.0], POWER, WARN, 11),
    (1523, [1], DRIVER, FAIL, 125), (1523, [2], DRIVER, FAIL, 126), (1523, [3], DRIVER, WARN, 127),
    (1523, [4], DRIVER, FAIL, 128), (409, [0, 1], NVLINK, WARN, 13),
    (419, [0, 6000], NVLINK, FAIL, 70), (429, [0, 1], NVLINK, FAIL, 71),
    (1218, [1e-9], NVLINK, FAIL, 119), (174, [1], NVLINK, FAIL, 33), (170, [2], NVLINK, WARN, 123),
    (230, [48], EVERY, FAIL, 101), (230, [79], EVERY, FAIL, 120), (230, [95], EVERY, FAIL, 81),
    (230, [64], MEMORY, FAIL, 80)]


def test_injected_values_get_dcgms_codes_and_reach_nobody_else(start):
    engine, client = start(h100(), "--allow-injection")
    set_health(client, ALL_GPUS, EVERY)
    wait_for(lambda: check(client) == [])
    expected = []
    for field, values, *verdict in [(395, [1], MEMORY, FAIL, 80), *RULES]:
        gpu = client.fake() if expected else (GPU, 0)
        for age, value in enumerate(values, -len(values)):
            client.inject(gpu, field, value, now_us() + age * 1000)
        expected.append((*verdict, gpu))
    assert verdicts(client) == expected
    assert all("(injected)" in incident.text for incident in check(client))
    assert check(engine.guest()) == [] and node_levels(engine) == ["well"]

    client.inject(0, 395, 0)
    client.inject(gpu, 230, 0)
    assert verdicts(client) == expected[1:-1]


def set_policy(client, conditions, group=ALL_GPUS, pages=0, celsius=0):
    limits = [(0, 0), (0, 0), (1, pages), (1, celsius), (0, 0), (0, 0), (0, 0)]
    client.call("policy_set", struct.pack("Q8I", group, 0x01000090, conditions, *[0] * 6) +
                b"".join(struct.pack("IQ", *limit) for limit in limits))


def policies(client):
    """The conditions and the limit on heat of each GPU."""
    reply = client.call("policy_get", struct.pack("Q", ALL_GPUS))
    return [struct.unpack_from("4xI80xQ", reply, 16 + 144 * i)
            for i in range(struct.unpack_from("i", reply, 8)[0])]


def register(client, conditions, group=ALL_GPUS):
    client.call("policy_register", struct.pack("QI", group, conditions))
    return client.last_id


def callbacks(client):
    """Those since the last look, as (registration, condition, GPU, two numbers)."""
    client.call("engine_health")
    found, client.notices = client.notices, []
    return [(notice.request_id, *struct.unpack_from("4xI16xI", notice.body),
             *struct.unpack_from("16xII", notice.body))
            for notice in found if notice.type == NOTICE]


def test_a_guests_policy_is_its_own_and_an_operators_is_the_nodes(start):
    engine, operator = start(h100(2), "--allow-injection")
    guest, listener = engine.guest(), engine.guest()
    set_policy(operator, XID)
    assert policies(guest) == [(XID, 0)] * 2
    set_policy(guest, HEAT, guest.group([1]), celsius=90)
    assert policies(guest) == [(0, 0), (HEAT, 90)] and policies(operator) == [(XID, 0)] * 2
    assert status_of(set_policy, guest, HEAT, celsius=1 << 40) == BAD_PARAMETER

    of_guest, of_listener = register(guest, HEAT | XID), register(listener, HEAT | XID)
    engine.inject("xid", "--gpu", 0, "--code", 48)
    assert wait_for(lambda: callbacks(listener)) == [(of_listener, XID, 0, 48, 0)]
    for gpu in 0, 1:
        engine.world.load(gpu, {"temperature_c": 95})
    assert wait_for(lambda: callbacks(guest))[0] == (of_guest, HEAT, 1, 95, 0)
    assert callbacks(listener) == [] and "policy on temperature" not in engine.log()


def test_injected_values_call_back_at_once_on_a_fake_gpu(start):
    _, client = start(h100(), "--allow-injection")
    fake = client.fake()
    group = client.group([fake])
    set_policy(client, ECC | PAGES | LINKS | XID, group, pages=10)
    assert policies(client) == [(0, 0), (ECC | PAGES | LINKS | XID, 0)]
    first, at = register(client, ECC | PAGES | LINKS | XID | HEAT, group), now_us()
    for field, value, seconds, expected in [
            (319, 1, 0, (ECC, 1, 2, 1)), (319, 2, 4, None), (319, 3, 6, (ECC, 1, 2, 3)),
            (390, 10, 0, None), (391, 2, 0, (PAGES, 1, 10, 2)), (429, 7, 0, (LINKS, 1, 429, 7)),
            (230, 16, 0, (XID, 1, 16, 0)), (230, 31, 1, None), (150, 200, 0, None)]:
        client.inject(fake, field, value, at + seconds * 1000000)
        assert callbacks(client) == ([(first, *expected)] if expected else []), (field, value)
    for _ in range(15):
        register(client, XID)
    assert status_of(register, client, XID) == -24


def job(client, verb, name, group=ALL_GPUS):
    client.call(f"job_{verb}", struct.pack("I64s", group, name))


def job_stats(client, name):
    reply = client.call("job_stats", struct.pack("64sI", name, 0x030098a8))
    return [reply[72 + 1184 * i:][:1184] for i in range(1 + struct.unpack_from("i", reply, 68)[0])]


def test_a_job_has_the_figures_of_its_report_and_belongs_to_its_owner(start):
    load = {"like": "tensor", "power_w": 300}
    engine, operator = start([{"profile": "h100", "count": 2, "load": load,
                               "processes": [{"pid": 41, "memory_mib": 3}]}])
    guest, stranger, name = engine.guest(), engine.guest("127.0.0.2"), b"j" * 64
    job(guest, "start", name)
    assert status_of(job, guest, "start", name) == DUPLICATE
    assert status_of(job, guest, "start", b"\xff") == BAD_PARAMETER
    assert status_of(job, guest, "start", b"x", 99) == NOT_CONFIGURED
    assert status_of(job, stranger, "stop", name) == NO_PERMISSION
    job(stranger, "remove_all", b"")
    wait_for(lambda: struct.unpack_from("q", job_stats(operator, name)[0], 8)[0] in range(1, BLANK))
    job(guest, "stop", name)

    report = json.loads(dcgmi(engine, f"stats --json -j {name.decode()}"))
    summary, *gpus = job_stats(guest, name)
    for gpu, (number, usage) in zip(gpus, enumerate(report["gpus"]), strict=True):
        assert struct.unpack_from("Iqddd", gpu) == (
            number, pytest.approx(usage["energy"]["joules"] * 1000, abs=1), *[300] * 3)
        assert struct.unpack_from("qq3i", gpu, 96) == (
            pytest.approx(report["started"] * 1e6, abs=1000),
            pytest.approx(report["stopped"] * 1e6, abs=1000), 98, 98, 98)
        assert struct.unpack_from("q", gpu, 56)[0] >= BLANK  # PCIe: there is no profiling
    assert struct.unpack_from("ddd", summary, 16) == (2.0 ** 47, 2.0 ** 47, 600)
    assert struct.unpack_from("i4xI", summary, 256) == (1, 41)
    job(guest, "remove", name)
    assert status_of(job_stats, guest, name) == NO_DATA


def test_a_process_is_recorded_while_someone_watches(start):
    engine, client = start(h100() + h100(processes=[{"pid": 41, "memory_mib": 3}, {"pid": 42}]))

    def process(pid, group=ALL_GPUS):
        return client.call("pid_info", struct.pack("I4xII", group, 0x02004528, pid))[8:]

    assert status_of(process, 41) == NO_DATA
    with Client(engine.socket) as watcher:
        watcher.call("watch_predefined", struct.pack("IIQq", 0x01000028, 1, ALL_GPUS, 1000000))
        wait_for(lambda: status_of(process, 41) == 0)
        info = process(41)
        assert struct.unpack_from("i", info, 12) == (1,)
        assert struct.unpack_from("Iq", info, 552) == (1, BLANK)
        assert struct.unpack_from("iI", info, 552 + 256) == (1, 42)
        assert struct.unpack_from("q", info, 552 + 392) == (3 << 20,)
        assert status_of(process, 43) == status_of(process, 41, client.group([0])) == NO_DATA
    wait_for(lambda: status_of(job_stats, client, b"dcgm-process-watch") == NO_DATA)


def test_a_watch_of_processes_ends_with_an_engine_that_is_killed(start, serve):
    engine, client = start(h100())
    client.call("watch_predefined", struct.pack("IIQq", 0x01000028, 1, ALL_GPUS, 1000000))
    assert status_of(job_stats, client, b"dcgm-process-watch") == 0
    job(client, "start", b"kept")
    engine.process.kill()
    engine.process.wait()
    again = serve(engine.world, "--state-dir", engine.socket.parent / "state")
    with Client(again.socket) as later:
        wait_for(lambda: status_of(job_stats, later, b"kept") == 0)
        assert status_of(job_stats, later, b"dcgm-process-watch") == NO_DATA


def test_topology_and_links_in_both_versions(start):
    engine, _ = start([{"profile": "a100", "count": 2, "links_down": [1]},
                       {"profile": "t4", "slot": 4}])
    client = engine.guest()
    links = 0xffd
    expected = [(0, 1, links, links, 2 | 256 << 10), (0, 2, 0, 0, 32), (1, 2, 0, 0, 32)]
    for name, at, form in ("topology", 12, "IIQQQ"), ("topology_v1", 8, "5I"):
        reply = client.call(name, struct.pack("I", ALL_GPUS))
        count, = struct.unpack_from("I", reply, at)
        pairs = reply[at + 4:][:count * struct.calcsize(form)]
        assert list(struct.iter_unpack(form, pairs)) == expected
    reply = client.call("affinity", struct.pack("I", client.group([0, 2])))
    assert struct.unpack_from("8xI4xIQ56xIQ", reply) == (2, 0, 0xffff, 2, 0xffff0000)
    for name, version, count in ("links", 0x050042bc, 36), ("links_v3", 0x040039bc, 18):
        reply = client.call(name, struct.pack("I", version))
        assert struct.unpack_from("4xI", reply) == (3,)
        gpus = list(struct.iter_unpack(f"{1 + count}I", reply[8:8 + 12 * (1 + count)]))
        assert gpus[1:] == [(1, 3, 2, *[3] * 10, *[0] * (count - 12)), (2, *[0] * count)]
    reply = client.call("peer_links", struct.pack("I", 0x01001088))
    assert struct.unpack_from("4x2I4x2I", reply) == (3, 0, 0, 5)


T4 = {"profile": "t4", "load": "idle"}
STUCK = {**T4, "defects": {"stuck_bit": {"offset": 4096, "bit": 5, "value": 1}}}
NO_GROUP = 0x7ffffffa


def diagnostic(name="diag_run", group=NO_GROUP, level=0, test="", parameter="", gpus="*,cpu:*",
               action=0):
    run = bytearray(119272)
    struct.pack_into("I12xQI50s", run, 0, 0x0a01d1e8, group, level, test.encode())
    struct.pack_into("1050s", run, 1028, parameter.encode())
    struct.pack_into("2048s", run, 116706, gpus.encode())
    return request(name, struct.pack("I4x", action) + run)


def outcome(reply):
    """The status, each test's result by GPU, and the errors as (test, GPU, code, text)."""
    body = reply.body[119304:]
    version, tests, errors, _, _, _, results = struct.unpack_from("I4BHH", body)
    size, errors_at, results_at = {0x0c155abc: (4336, 365260, 449484),
                                   0x0b155abc: (4224, 363020, 388556)}[version]
    names = {i: text(body[12 + size * i:][:32]) for i in range(tests)}
    return (reply.status,
            {(names[test], gpu): result for _, gpu, result, test in
             struct.iter_unpack("4I", body[results_at:][:16 * results])},
            [(names.get(test), gpu, code, text(message)) for _, gpu, code, _, _, message, test in
             struct.iter_unpack("5I512sI", body[errors_at:][:536 * errors])])


def test_a_diagnostic_finds_the_bad_gpu_and_the_node_remembers(start):
    engine, client = start([T4, STUCK])
    assert engine.guest().exchange(diagnostic(level=1)).status == NO_PERMISSION
    assert status_of(engine.guest().call, "diag_stop") == NO_PERMISSION
    assert client.exchange(diagnostic(level=1, action=1)).status == NOT_SUPPORTED
    assert client.exchange(diagnostic(level=1, group=99)).status == NOT_CONFIGURED
    status, results, (error,) = outcome(client.exchange(diagnostic(test="pulse_test")))
    assert (status, results) == (-58, {}) and "does not have pulse_test" in error[3]

    status, results, (error,) = outcome(client.exchange(diagnostic(test="memory")))
    assert (status, error[:3]) == (0, ("memory", 1, 58))
    assert results == {("software", 0): 0, ("software", 1): 0, ("memory", 0): 0, ("memory", 1): 3}
    assert node_levels(engine) == ["well", "failed"]
    assert outcome(client.exchange(diagnostic("diag_run_v11", client.group([0]), 1, gpus=""))) == (
        0, {("software", 0): 0}, [])


def test_a_diagnostic_holds_nothing_up_and_ends_when_stopped_or_left(start):
    engine, client = start([T4])
    long_run = diagnostic(test="targeted_power", parameter="targeted_power.test_duration=3600")
    engine.settled()
    usual = set(children_of(engine.process.pid))

    def is_running():
        return set(children_of(engine.process.pid)) - usual

    with Client(engine.socket) as runner:
        runner.send(long_run)
        engine.until(lambda _: any(loads_under(pid) for pid in is_running()), 60)
        assert client.exchange(long_run).status == -39
        client.call("diag_heartbeat")
        client.call("diag_stop")
        status, results, _ = outcome(runner.receive())
        assert (status, results["targeted_power", 0]) == (-66, 3)
        runner.send(long_run)
        wait_for(is_running)
    wait_for(lambda: not is_running(), 60)
    assert node_levels(engine) == ["well"]
