"""DCGM's wire protocol: discovery, groups, watches and values."""

import struct
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import wire
from faults import DEFAULTS, inject
from harness import SM, UTIL, wait_for
from wire import (ALL_GPUS, BAD_PARAMETER, BLANK, COMPUTE_INSTANCE, GPU, INSTANCE, NO_DATA,
                  NOT_CONFIGURED, NOT_SUPPORTED_BLANK, NOT_WATCHED, REAL_BLANK, Client, status_of)

NAME, UUID, TEMPERATURE, POWER, GPU_UTIL, XID, SM_ACTIVE = 50, 54, 150, 155, 203, 230, 1002
STEADY = {"like": "tensor", "power_w": 321.5, "temperature_c": 47}


@pytest.fixture
def engine(serve):
    return serve([{"profile": "h100", "count": 2, "load": STEADY}], *DEFAULTS, "--allow-injection",
                 fields=[UTIL, "DCGM_FI_DEV_XID_ERRORS"])


def values_of(samples):
    return [sample.value for sample in samples]


def test_every_command_has_the_size_and_version_that_dcgm_gives_it(engine):
    with Client(engine.socket) as client:
        for name, layout in wire.LAYOUTS.items():
            body = wire.request(name)
            if not name.startswith(("diag_run", "pause")):  # those would act, even on zeros
                reply = client.exchange(body)
                assert reply.status != wire.NO_FUNCTION and len(reply.body) == len(body), name
                assert struct.unpack_from("I", reply.body, 20)[0] == layout.version
            if layout.size > wire.HEADER.size:
                assert client.exchange(body[:-1]).status == BAD_PARAMETER, name
                wrong = body[:20] + struct.pack("I", layout.version + 1) + body[24:]
                assert client.exchange(wrong).status == wire.VERSION_MISMATCH, name
        assert client.exchange(wire.HEADER.pack(24, 0, 999, 0, 0, 0)).status == wire.NO_FUNCTION
        assert client.exchange(wire.HEADER.pack(24, 9, 1, 0, 0, 0)).status == wire.NO_MODULE


def test_a_missing_value_is_the_right_blank(serve):
    engine = serve([{"profile": "rtx-4080", "unsupported": ["nvmlDeviceGetSerial"]}], *DEFAULTS,
                   "--allow-injection", "--profiling-source", "none", fields=[UTIL])
    with Client(engine.socket) as client:
        assert client.value(0, POWER)[3:6] == (NOT_WATCHED, 0, REAL_BLANK)
        assert status_of(client.history, 0, POWER) == NOT_WATCHED
        client.watch([53, 140, SM_ACTIVE, TEMPERATURE, XID])
        serial, memory, sm, xid = client.latest([0], [53, 140, SM_ACTIVE, XID])
        temperature = client.history(0, TEMPERATURE)[0]
        assert (serial.status, serial.value) == (0, "<<<NOT_SUPPORTED>>>") and serial.time
        assert (memory.status, memory.value) == (0, NOT_SUPPORTED_BLANK)
        assert (sm.status, sm.value) == (0, REAL_BLANK + 2)
        assert 0 < temperature.value < 100
        assert xid[3:6] == (NO_DATA, 0, BLANK)
        assert client.value(7, TEMPERATURE)[3:6] == (NOT_WATCHED, 0, BLANK)
        assert status_of(client.call, "metric_groups", struct.pack("I", 0x03000560)) == -33

        inject(engine, "hang", 0)
        wait_for(lambda: client.value(0, TEMPERATURE).value == BLANK)
        engine.inject("clear")
        wait_for(lambda: client.value(0, TEMPERATURE).value == temperature.value)


def test_without_a_driver_the_list_of_gpus_is_an_error_and_not_empty(serve):
    engine = serve({"gpus": [{"profile": "h100"}], "faults": [{"kind": "no-driver"}]})
    with Client(engine.socket) as client:
        assert status_of(client.devices) == status_of(client.entities, GPU) == -56


def test_values_are_there_at_once_in_the_order_asked(engine):
    with Client(engine.socket) as client:
        assert client.devices() == [0, 1] and client.entities(wire.SWITCH) == []
        assert status_of(client.entities, wire.CPU) == wire.NO_MODULE
        assert struct.unpack("IIi", client.call("architecture")) == (0, 9, 0)
        live = client.latest([1, 0], [POWER, NAME, TEMPERATURE], live=True)
        assert [(each.entity, each.type, each.value) for each in live] == [
            ((GPU, gpu), kind, value) for gpu in (1, 0)
            for kind, value in [("d", 321.5), ("s", "NVIDIA H100 80GB HBM3"), ("i", 47)]]

        before = time.time()
        client.watch([POWER, NAME, TEMPERATURE, 1], seconds=30)
        watched = client.latest([1, 0], [POWER, NAME, TEMPERATURE])
        assert values_of(watched) == values_of(live)
        assert all(before <= each.time / 1e6 <= time.time() for each in watched)
        for name, room, size in (("latest_v3", 1024, 8476), ("latest_v2", 64, 796)):
            reply = client.call(name, wire.latest_payload([1], [POWER], room=room))
            assert wire.records(reply[size:]) == watched[:1]
        driver = client.value((0, 0), 1)
        assert driver.entity == (0, 0) and driver.value == engine.status()["driver"]["version"]

        fields = client.field_group([TEMPERATURE])
        assert values_of(client.latest([], [], group=ALL_GPUS, field_group=fields)) == [47, 47]
        assert status_of(client.latest, [], [POWER], group=client.group()) == -35

        client.watch([SM_ACTIVE])
        wait_for(lambda: client.value(0, SM_ACTIVE).value == pytest.approx(0.943, abs=0.02))
        with Client(engine.socket) as other:
            assert other.value(0, POWER).value == 321.5
        client.watch([SM_ACTIVE], name="unwatch")
        wait_for(lambda: client.value(0, SM_ACTIVE).status == NOT_WATCHED)
        assert client.value(0, POWER).status == 0


def test_groups_follow_dcgms_rules(engine):
    with Client(engine.socket) as client:
        group = client.group([1], name="é, \"x\"")
        assert group == 2 and client.group_info(group)[:2] == ("é, \"x\"", [(GPU, 1)])
        for name, gpu in (("group_add", 1), ("group_add", 9), ("group_remove", 0)):
            assert status_of(client.call, name, struct.pack("3I", group, GPU, gpu)) == BAD_PARAMETER
        for missing in (0, 1, ALL_GPUS, 99):
            assert status_of(client.call, "group_destroy", struct.pack("I", missing)) == -5
        assert status_of(client.group_info, 99) == NOT_CONFIGURED
        assert client.group_info(client.group(kind=0))[1] == [(GPU, 0), (GPU, 1)]
        for _ in range(60):
            client.group()
        assert status_of(client.group) == wire.LIMIT and client.group_ids() == list(range(64))

        assert client.field_group([POWER], "mine") == 4
        assert status_of(client.field_group, [POWER], "mine") == wire.DUPLICATE
        for fields in ([], [POWER] * 128, [POWER, 9], [9001]):
            assert status_of(client.field_group, fields) == BAD_PARAMETER
        assert status_of(client.destroy_field_group, 99) == NO_DATA
        assert struct.unpack_from("II", client.call("field_groups")) == (0x01008408, 4)


def test_a_connection_takes_its_things_with_it_unless_it_persists(serve, make_world, tmp_path):
    world, state = make_world("h100"), ["--state-dir", tmp_path / "state"]
    engine = serve(world, *DEFAULTS, *state, fields=[UTIL])
    for persists, field in ((True, POWER), (False, TEMPERATURE)):
        with Client(engine.socket, persists) as client:
            client.group([0])
            client.field_group([field], str(persists))
            client.watch([field])
    with Client(engine.socket, persists=True) as client:
        wait_for(lambda: client.group_ids() == [0, 1, 2])
        assert [each.status for each in client.latest([0], [POWER, TEMPERATURE])] == [0, -16]
        assert status_of(client.field_group, [POWER], "True") == wire.DUPLICATE
        client.field_group([POWER], "False")
        client.watch([POWER], name="unwatch")
        wait_for(lambda: client.value(0, POWER).status == NOT_WATCHED)
    with Client(engine.socket) as client:
        client.group([0])
        assert engine.stop() == 0
    with Client(serve(world, *DEFAULTS, *state, fields=[UTIL]).socket) as client:
        assert client.group_ids() == [0, 1, 2]


def test_in_manual_mode_only_an_update_samples(engine):
    with Client(engine.socket) as client, Client(engine.socket) as clock:
        client.call("mode", struct.pack("I", 2))
        client.watch([POWER], seconds=0.05)
        client.watch([TEMPERATURE], seconds=3600)
        first = client.value(0, POWER)
        engine.world.load(0, {"power_w": 100, "temperature_c": 30})
        clock.watch([POWER], seconds=0.05)
        wait_for(lambda: values_of(clock.history(0, POWER)).count(100) >= 3)
        assert client.history(0, POWER) == [first] and first.value == 321.5
        client.update()
        assert values_of(client.history(0, POWER)) == [321.5, 100]
        assert values_of(client.history(0, TEMPERATURE)) == [47]

        inject(engine, "lost", 0)
        wait_for(lambda: client.value(0, POWER).value == REAL_BLANK)
        assert struct.unpack("II", client.call("gpu_status"))[1] == 4


def test_polling_through_a_fault_loses_and_repeats_nothing(engine):
    fields, phase = [POWER, NAME, SM_ACTIVE], {"done": False}

    def poll():
        seen, since = {field: [] for field in fields}, 0
        with Client(engine.socket) as poller:
            while not phase["done"]:
                now = poller.group_info(ALL_GPUS)[2]
                for field in fields:
                    seen[field] += poller.history(0, field, since, now)
                since = now + 1
                time.sleep(0.003)
        return seen, since - 1

    with Client(engine.socket) as client, ThreadPoolExecutor(4) as pool:
        client.watch(fields, seconds=0.02)
        pollers = [pool.submit(poll) for _ in range(4)]
        try:
            wait_for(lambda: len(client.history(0, POWER)) > 10)
            inject(engine, "lost", 0)
            wait_for(lambda: client.value(0, POWER).value == REAL_BLANK)
            engine.inject("clear")
            engine.command("restart")
            wait_for(lambda: values_of(client.history(0, POWER))[-10:] == [321.5] * 10, 60)
        finally:
            phase["done"] = True
        for seen, until in (poller.result() for poller in pollers):
            assert seen == {field: client.history(0, field, 0, until) for field in fields}
        assert set(values_of(client.history(0, POWER))) == {321.5, REAL_BLANK}
        assert set(values_of(client.history(0, NAME))) == {"NVIDIA H100 80GB HBM3", "<<<NULL>>>"}
        assert all(value == REAL_BLANK or value == pytest.approx(0.943, abs=0.02)
                   for value in values_of(client.history(0, SM_ACTIVE)))
        everything = client.history(0, POWER)
        assert client.history(0, POWER, until=everything[4].time, order=2, count=2) == [
            everything[4], everything[3]]


def test_old_samples_go(engine):
    with Client(engine.socket) as client:
        client.watch([POWER], seconds=0.05, keep=0, samples=1)
        first = client.history(0, POWER)[0]
        kept = wait_for(lambda: first not in (now := client.history(0, POWER)) and now)
        assert kept[-1].time - first.time >= 1e6 >= kept[-1].time - kept[0].time


def test_an_unwatch_of_some_fields_frees_the_counters_and_keeps_the_rest(serve):
    engine = serve([{"profile": "a100", "load": STEADY}], *DEFAULTS, fields=[UTIL])
    with Client(engine.socket) as client:
        client.watch([SM_ACTIVE, TEMPERATURE, POWER])
        wait_for(lambda: engine.world.gpus()[0]["owner"])
        client.watch([SM_ACTIVE], name="unwatch")
        wait_for(lambda: not engine.world.gpus()[0]["owner"])
        engine.world.load(0, {"power_w": 100, "temperature_c": 30})
        wait_for(lambda: values_of(client.latest([0], [TEMPERATURE, POWER])) == [30, 100])
        assert client.history(0, POWER)[0].value == 321.5


def test_each_xid_is_one_sample_whatever_the_interval(engine):
    engine.until(lambda page: not page.missing(1) and page.value(UTIL, 1))
    with Client(engine.socket) as client:
        client.watch([XID], seconds=3600)
        for total, (code, count) in zip((3, 4), ((31, 3), (13, 1))):
            inject(engine, "xid", 1, code=code, count=count)
            wait_for(lambda: len(client.history(1, XID)) >= total)
        samples = client.history(1, XID)
        assert values_of(samples) == [31, 31, 31, 13] and client.value(1, XID) == samples[-1]
        assert len({sample.time for sample in samples}) == 4 and client.history(0, XID) == []


def test_mig_instances_come_after_their_parents_and_have_values_of_their_own(serve):
    with Client(serve("mig", *DEFAULTS, fields=[UTIL]).socket) as client:
        group = client.group(kind=3)  # at once, as slurm-job-exporter does
        assert len(client.group_info(group)[1]) == 6
        reply = client.call("hierarchy", struct.pack("I", 0x02011f08))
        items = list(struct.iter_unpack("4I128s5I", reply[8:8 + 164 * reply[4]]))
        known = [(GPU, 0), (GPU, 1)]
        for item in items:
            assert item[2:4] in known
            known.append(item[:2])
        instances = {item[6]: item for item in items if item[0] == INSTANCE and item[3] == 0}
        assert {number: item[9] for number, item in instances.items()} == {2: 3, 3: 2, 9: 1, 10: 1}
        assert instances[2][4].rstrip(b"\0").decode() == client.value(0, UUID, live=True).value
        assert len(client.entities(INSTANCE)) == len(client.entities(COMPUTE_INSTANCE)) == 6

        busy, idle = instances[2][:2], instances[10][:2]
        client.watch([SM_ACTIVE, POWER], group=group)
        wait_for(lambda: values_of(client.latest([busy, idle], [SM_ACTIVE, POWER])) ==
                 pytest.approx([0.943, 300, 0, 300], abs=0.02))
        assert client.call("metric_groups", struct.pack("I", 0x03000560))[12] == 3


def test_injected_values_and_fake_gpus_stay_with_their_connection(engine):
    with Client(engine.socket) as client, Client(engine.socket) as other:
        client.watch([GPU_UTIL], seconds=0.05)
        other.watch([GPU_UTIL], seconds=0.05)
        ahead = round(time.time() + 3600) * 10 ** 6
        client.inject(0, GPU_UTIL, 5, ahead)
        seen = len(other.history(0, GPU_UTIL))
        wait_for(lambda: len(other.history(0, GPU_UTIL)) > seen + 2)
        assert client.value(0, GPU_UTIL)[3:] == (0, ahead, 5, 1)
        assert set(values_of(other.history(0, GPU_UTIL))) - {BLANK} == {98}
        assert engine.settled().value(UTIL) == 98
        assert status_of(client.inject, 0, GPU_UTIL, 5.0) == BAD_PARAMETER
        assert status_of(client.inject, 2, GPU_UTIL, 5) == BAD_PARAMETER

        fake = client.fake()
        assert (fake, client.devices(), other.devices()) == ((GPU, 2), [0, 1, 2], [0, 1])
        assert struct.unpack("II", client.call("gpu_status", struct.pack("I", 2)))[1] == 5
        group = client.group([0, fake, client.fake(INSTANCE, fake)])
        assert len(client.group_info(group)[1]) == 3 and other.group_info(group)[1] == [(GPU, 0)]
        client.watch([NAME], group=group)
        assert client.value(fake, NAME).status == NO_DATA
        for text, at in (("second", 20), ("first", 10)):
            client.inject(fake, NAME, text, at)
        assert values_of(client.history(fake, NAME)) == ["first", "second"]
        assert client.value(fake, NAME, live=True).value == "second"
    assert "INJECTED" in engine.log()


def test_a_pause_ends_with_its_connection(serve):
    engine = serve("h100", *DEFAULTS, fields=[SM])
    with Client(engine.socket) as client:
        client.watch([SM_ACTIVE])
        for pauses in (True, False, True):
            client.call("pause", bytes([pauses]))
            wait_for(lambda: (client.value(0, SM_ACTIVE).value == REAL_BLANK) == pauses)
        assert engine.scrape().missing() == {SM: "paused"}
    engine.until(lambda page: page.value(SM))
