"""MIG instances: their rows, selectors, faults and changes of layout."""

import json
import subprocess

import pytest

from faults import clear, inject
from harness import DRAM, GRAPHICS, PROGRAM, SIM, SM, UTIL, wait_for

POWER, XID = "DCGM_FI_DEV_POWER_USAGE", "DCGM_FI_DEV_XID_ERRORS"
USED, TOTAL = "DCGM_FI_DEV_FB_USED", "DCGM_FI_DEV_FB_TOTAL"
FIELDS = [POWER, UTIL, XID, USED, TOTAL, GRAPHICS, SM, DRAM]
FULL = {"graphics": 1, "sm": 1}


def instance(number, profile="1g.10gb", load="idle", **more):
    return {"id": number, "profile": profile, "load": load, **more}


def start(serve, gpus, *flags):
    engine = serve(gpus, "-c", 300, "--allow-injection", *flags, fields=FIELDS)
    return engine, engine.settled()


def change(engine, layout):
    engine.world.tool("mig", engine.world.path, 0, json.dumps(layout))


def values(page, name):
    """By GPU and instance id; the id of a whole GPU is None."""
    return {(int(labels["gpu"]), int(labels["GPU_I_ID"]) if "GPU_I_ID" in labels else None):
            round(value, 2) for labels, value in page.rows(name)}


def test_each_instance_has_its_own_values_and_repeats_its_gpus(serve):
    layout = [instance(2, "3g.40gb", {**FULL, "memory_used_mib": 11091}, compute_instances=3),
              instance(9, "1g.10gb+me", FULL), instance(10)]
    _, page = start(serve, [{"profile": "h100", "load": {"power_w": 300}, "mig": layout},
                            {"profile": "h100", "load": {"power_w": 100}}])
    assert values(page, SM) == {(0, 2): 1, (0, 9): 1, (0, 10): 0, (1, None): 0}
    assert values(page, USED)[0, 2] == 11091 and values(page, TOTAL)[0, 2] == 40448
    assert values(page, POWER) == {(0, 2): 300, (0, 9): 300, (0, 10): 300, (1, None): 100}
    assert values(page, "warpgauge_gpu_power_watts") == {(0, None): 300, (1, None): 100}
    assert values(page, "warpgauge_gpu_health") == {(0, None): 0, (1, None): 0}
    assert values(page, "warpgauge_active_seconds_total").keys() == values(page, SM).keys()
    assert page.value("warpgauge_gpus_expected", gpu=None) == 2
    assert [(labels["field"], labels["reason"], labels.get("GPU_I_ID"))
            for labels, _ in page.rows("warpgauge_field_missing")] == [(UTIL, "unsupported", None)]
    rows = [labels for labels, _ in page.rows(SM, gpu=0)]
    assert [labels["GPU_I_PROFILE"] for labels in rows] == ["1g.10gb", "3g.40gb", "1g.10gb+me"]
    assert list(rows[0]) == ["gpu", "UUID", "pci_bus_id", "device", "modelName", "GPU_I_PROFILE",
                             "GPU_I_ID", "Hostname"]
    assert rows[0]["UUID"].startswith("GPU-") and rows[0]["modelName"] == "NVIDIA H100 80GB HBM3"


@pytest.mark.parametrize("selector, owners", [
    ("f", {(0, 2), (0, 9), (1, 1), (1, 5), (2, None), (3, None)}),
    ("g:0,2", {(0, None), (2, None)}),
    ("i", {(0, 2), (0, 9), (1, 1), (1, 5)}),
    ("i:0,8", {(0, 9), (1, 1)})])
def test_selectors(serve, selector, owners):
    gpus = [{"profile": "h100", "mig": [instance(2, "3g.40gb"), instance(9)]},
            {"profile": "h100", "mig": [instance(1, "4g.40gb"), instance(5, "2g.20gb")]},
            {"profile": "h100", "mig": []}, {"profile": "h100"}]
    engine = serve(gpus, "-d", selector, fields=[POWER])
    engine.until(lambda page: values(page, POWER).keys() == owners)


def test_eight_gpus_of_seven_instances_share_one_worker(serve):
    layout = [instance(7 + n, load={"sm": n / 10}) for n in range(7)]
    engine = serve([{"profile": "h100", "count": 8, "mig": layout}], fields=FIELDS)
    page = engine.until(lambda page: len(page.rows(SM)) == 56)
    assert values(page, SM) == {(gpu, 7 + n): n / 10 for gpu in range(8) for n in range(7)}
    assert len(engine.status()["workers"]) == 1


def test_layout_changes_need_no_restart_and_give_no_false_value(serve):
    engine, _ = start(serve, [{"profile": "h100", "load": {**FULL, "util": 100}}])
    workers = engine.status()["workers"]

    def become(layout, expected):
        def arrived(page):
            assert set(values(page, SM).values()) <= {0, 1}
            assert not page.rows("warpgauge_field_missing", reason="stalled")
            return values(page, SM) == expected
        change(engine, layout)
        return engine.until(arrived)

    stays = instance(9, load=FULL)
    become([instance(2, "3g.40gb", FULL), stays], {(0, 2): 1, (0, 9): 1})
    become([instance(2, "3g.40gb", fresh=True), stays], {(0, 2): 0, (0, 9): 1})
    page = become([instance(3, "2g.20gb", FULL), stays], {(0, 3): 1, (0, 9): 1})
    assert not page.rows("warpgauge_source_up", GPU_I_ID=2)
    assert page.value("warpgauge_source_restarts_total", GPU_I_ID=9, source="gpm") == 0
    become(None, {(0, None): 1})
    engine.until(lambda page: page.value(UTIL) == 100 and not page.missing())
    assert engine.status()["workers"] == workers


def test_the_i_selector_notices_the_first_instance(serve):
    engine = serve([{"profile": "h100"}], "-c", 300, "-d", "i", fields=[SM])
    wait_for(lambda: [gpu for gpu in engine.status()["gpus"] if gpu["uuid"]])
    change(engine, [instance(9, load=FULL)])
    engine.until(lambda page: values(page, SM) == {(0, 9): 1})


def test_a_layout_that_changed_during_a_release_is_found(serve):
    engine, _ = start(serve, [{"profile": "h100", "mig": [instance(9)]}])
    assert engine.command("release").returncode == 0
    assert engine.scrape().rows("warpgauge_field_missing", GPU_I_ID=9, field=SM, reason="released")
    assert not engine.status()["workers"]
    change(engine, [instance(1, "7g.80gb", FULL)])
    assert engine.command("resume").returncode == 0
    engine.until(lambda page: values(page, SM) == {(0, 1): 1})


def test_no_instance_keeps_nvml_open_while_another_gpu_is_released(serve):
    engine = serve([{"profile": "h100", "mig": [instance(9, load=FULL)]}, {"profile": "h100"}],
                   "-c", 200, fields=[SM])
    engine.until(lambda page: page.rows(SM, GPU_I_ID=9))
    assert engine.command("release", "--gpu", 1).returncode == 0
    assert engine.scrape().rows("warpgauge_field_missing", GPU_I_ID=9, field=SM, reason="released")
    assert not engine.status()["workers"]
    assert engine.command("resume").returncode == 0
    engine.until(lambda page: page.value(SM, GPU_I_ID=9) == 1)


@pytest.mark.parametrize("fault, reason", [("frozen", "stalled"), ("lost", "gpu_lost")])
def test_a_fault_withholds_values_until_it_is_over(serve, fault, reason):
    engine, _ = start(serve, [{"profile": "h100", "count": 2, "mig": [instance(9, load=FULL)]}])

    def is_withheld(page):
        assert set(values(page, SM).values()) == {1}
        return page.rows("warpgauge_field_missing", gpu=0, GPU_I_ID=9, field=SM, reason=reason)

    inject(engine, fault, 0, until="cleared")
    engine.until(is_withheld)
    clear(engine)
    engine.until(lambda page: not is_withheld(page) and len(values(page, SM)) == 2, 40)


@pytest.mark.parametrize("refused", [[], ["nvmlGpmSampleGet"]])
def test_an_idle_instance_is_not_stalled(serve, refused):
    engine, _ = start(serve, [{"profile": "h100", "unsupported": refused,
                               "mig": [instance(9, load=FULL)]}])
    change(engine, [instance(9)])
    page = engine.until(lambda page: values(page, SM) == {(0, 9): 0} and page.value(
        "warpgauge_profiled_seconds_total", GPU_I_ID=9, unit="sm") > 4)
    assert page.value("warpgauge_source_restarts_total", GPU_I_ID=9, source="gpm") == 0
    assert [event["kind"] for event in engine.events()] == ["control"]


def test_a_hang_in_an_instance_isolates_its_gpu(serve):
    engine, _ = start(serve, [{"profile": "h100", "count": 2, "mig": [instance(9, load=FULL)]}],
                      "--driver-timeout", "1s")
    inject(engine, "hang", 0, call="nvmlGpmMigSampleGet", count=1)
    wait_for(lambda: 0 in [worker["gpu"] for worker in engine.status()["workers"]])
    engine.until(lambda page: values(page, SM) == {(0, 9): 1, (1, 9): 1})


def test_an_xid_is_on_every_instance_row_and_counted_once(serve):
    engine, _ = start(serve, [{"profile": "h100", "mig": [instance(9), instance(10)]}])
    inject(engine, "xid", 0, code=48)
    page = engine.until(lambda page: page.rows(XID))
    assert values(page, XID) == {(0, 9): 48, (0, 10): 48}
    assert values(page, "warpgauge_xid_total") == {(0, None): 1}


def test_processes_are_found_in_their_instances(serve):
    processes = [{"pid": 41, "memory_mib": 1, "instance": 9},
                 {"pid": 42, "memory_mib": 2, "instance": 2}]
    layout = [instance(2, "3g.40gb", compute_instances=2), instance(9), instance(10)]
    engine, _ = start(serve, [{"profile": "h100", "mig": layout, "processes": processes}],
                      "--process-metrics", 10)
    page = engine.until(lambda page: page.rows("warpgauge_process_memory_bytes"))
    assert values(page, "warpgauge_process_memory_bytes") == {(0, 9): 1 << 20, (0, 2): 2 << 20}
    assert not page.rows("warpgauge_process_utilization_ratio")


def test_reports_list_instances_and_say_why_an_a100s_have_no_profiling(serve, tmp_path):
    engine, _ = start(serve, [{"profile": "h100", "mig": [instance(9, load=FULL)]},
                              {"profile": "a100", "mig": [instance(2, "3g.40gb")]}])
    page = engine.until(lambda page: page.missing(1).get(SM) == "unsupported")
    assert values(page, TOTAL) == {(0, 9): 9728, (1, 2): 40448}
    status = engine.status()
    assert [worker["kind"] for worker in status["workers"]] == ["nvml"]
    (listed,) = status["gpus"][1]["instances"]
    assert (listed["instance"], listed["entity"], listed["profile"]) == (2, 7, "3g.40gb")
    assert "cannot serve a MIG instance" in listed["fields"][-1]["reason"]["text"]
    report = engine.command("doctor").stdout
    assert "HBM3: well" in report and "80GB: degraded" in report
    assert f"MIG instance 2, 3g.40gb: {listed['uuid']}" in report
    (tmp_path / "dcgmi").symlink_to(PROGRAM)
    table = subprocess.run([tmp_path / "dcgmi", "discovery", "-c"], capture_output=True, text=True,
                           env={"WARPGAUGE_SOCKET": str(engine.socket)}).stdout
    assert "| -> I 1/2          | GPU Instance (EntityID: 7) " in table


@pytest.mark.parametrize("layout, complaint", [
    ([instance(1, "big")], "such as 3g.40gb"),
    ([instance(1), instance(1)], "the id 1 is taken"),
    ([instance(1, "4g.40gb"), instance(2, "4g.40gb")], "8 slices")])
def test_the_simulator_refuses_a_bad_layout(make_world, layout, complaint):
    done = subprocess.run([SIM, "mig", make_world("h100").path, "0", json.dumps(layout)],
                          capture_output=True, text=True)
    assert done.returncode == 1 and complaint in done.stderr
