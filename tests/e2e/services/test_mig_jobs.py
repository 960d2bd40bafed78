"""Groups and jobs that hold MIG instances and links."""

import json

import pytest

from faults import inject
from harness import wait_for
from job_node import cells, node_fixture  # noqa: F401

OF_THE_GPU = ["power_watts", "energy", "sm_clock_mhz", "gpu_utilization_percent", "ecc_double_bit",
              "pcie_rx_bytes_per_second", "throttled_power"]
SMALL = {"id": 9, "profile": "1g.10gb",
         "load": {"graphics": 1, "sm": 0.25, "memory_used_mib": 1000}}
LARGE = {"id": 2, "profile": "3g.40gb",
         "load": {"graphics": 1, "sm": 0.75, "memory_used_mib": 3000}}
PROCESSES = [{"pid": 100 + each["id"], "name": "train", "memory_mib": 64, "instance": each["id"]}
             for each in (SMALL, LARGE)]


def split(*instances, **more):
    return [{"profile": "h100", "load": {"power_w": 300}, "mig": instances, **more}]


def group(host, *arguments, status=0):
    return host.run("dcgmi", "group", *map(str, arguments), status=status)


def shown(host):
    return cells(group(host, "-g", 2, "-i").stdout, "-> Entities")[0]


def change(host, *layout):
    host.world.tool("mig", host.world.path, 0, json.dumps(layout))
    wait_for(lambda: {each["instance"] for each in host.engine.status()["gpus"][0]["instances"]}
             == {each["id"] for each in layout})


def test_a_group_holds_every_kind_of_entity_across_a_restart(node):
    host = node("mig").start()
    group(host, "-c", "mixed", "-a", "i:0,2,ci:1")
    group(host, "-g", 2, "-a", "i:7,gpu_link:2:3")
    host.kill()
    host.start()
    wait_for(lambda: "LINK" in shown(host))  # a link is known once it has been read
    assert shown(host).startswith("GPU 2, GPU_I 0, GPU_CI 1, GPU_I 7, LINK ")
    group(host, "-g", 2, "-r", "i:0,gpu_link:2:3")
    assert cells(group(host, "-l").stdout, "-> Entities")[2] == "GPU 2, GPU_CI 1, GPU_I 7"

    before = host.ask("group_list")["groups"]
    assert before[2]["gpus"] == [2] and before[2]["entities"] == [
        {"kind": "compute_instance", "id": 1}, {"kind": "gpu_instance", "id": 7}]
    for code, text, command, ids in (("duplicate", "already in group 2", "group_add", [1, 7]),
                                     ("invalid", "not in group 2", "group_remove", [7, 1]),
                                     ("invalid", "no GPU instance 99", "group_add", [1, 99]),
                                     ("invalid", "up to 512", "group_add", [1] * 513)):
        answer = host.ask(command, id=2, entities=[{"kind": "gpu_instance", "id": n} for n in ids])
        assert answer["code"] == code and text in answer["error"]
    assert host.ask("group_list")["groups"] == before

    host.ask("group_create", name="links", entities=[{"kind": "gpu", "id": 2}])
    group(host, "-g", 3, "-a", "gpu_link:2:0")
    group(host, "-g", 3, "-r", 2)
    assert "no GPU or MIG instance" in host.stats("-g", 3, "-s", "j", status=255).stdout


def test_a_job_reports_only_what_is_each_instances_own(node):
    host = node(split(SMALL, LARGE, processes=PROCESSES), "--allow-injection").start()
    group(host, "-c", "both", "-a", "i:0,i:1")
    host.stats("-g", 2, "-e", "-u", 100)
    inject(host.engine, "xid", 0, code=31, instance=9)
    host.engine.until(lambda page: page.value("warpgauge_xid_total", xid=31))
    host.stats("-g", 2, "-s", "j")
    inject(host.engine, "xid", 0, code=13, instance=2)
    wait_for(lambda: (large := host.report("j")["instances"][1])["xids"]["count"]
             and large["sm_active"])
    host.stop()
    report = host.start().finish("j")
    assert report["gpus"] == [] and report["engine_restarts"] == 1
    for entity, (usage, truth) in enumerate(zip(report["instances"], (SMALL, LARGE), strict=True)):
        assert (usage["kind"], usage["entity"], usage["gpu"], usage["name"], usage["in_group"]) == (
            "gpu_instance", entity, 0, truth["profile"], True)
        assert usage["sm_active"]["mean"] == pytest.approx(truth["load"]["sm"], abs=0.01)
        assert usage["memory_used_bytes"]["max"] == truth["load"]["memory_used_mib"] << 20
        assert [process["pid"] for process in usage["processes"]["list"]] == [100 + truth["id"]]
        assert [xid["code"] for xid in usage["xids"]["list"]] == [13] * (truth is LARGE)
        for key in OF_THE_GPU:
            assert usage[key] is None and usage["missing"][key] == {
                "status": "unsupported", "text": "only the whole GPU has a value"}

    tables = host.stats("-v", "-j", "j").stdout
    assert "| GPU_I ID: 1 (3g.40gb on GPU 0) " in tables and "GPU ID" not in tables
    assert cells(tables, "Max GPU Memory Used (bytes)") == [str(1000 << 20), str(3000 << 20)]
    assert cells(tables, "Critical XID Errors") == ["0", "1"]
    summary = host.stats("-j", "j").stdout
    assert cells(summary, "Energy Consumed (Joules)") == ["Not Supported"]
    assert cells(summary, "No. of Processes") == ["2"]
    assert "GPU_I ID: 0" in host.stats("-p", 109).stdout


def test_an_instances_health_leaves_out_its_neighbours_fault(node):
    host = node(split(SMALL, LARGE), "--allow-injection").start()
    group(host, "-c", "both", "-a", "i:0,i:1")
    host.stats("-g", 2, "-s", "j")
    inject(host.engine, "xid", 0, code=94, instance=2)
    host.engine.until(lambda page: page.value("warpgauge_xid_total", xid=94))
    small, large = host.finish("j")["instances"]
    assert (small["health"]["level"], len(small["health"]["incidents"])) == ("well", 0)
    assert [incident["text"][:6] for incident in large["health"]["incidents"]] == ["Xid 94"]


def test_a_compute_instance_has_values_only_if_it_fills_its_gpu_instance(node):
    host = node(split(SMALL, {**LARGE, "compute_instances": 3}, processes=PROCESSES)).start()
    group(host, "-c", "parts", "-a", "ci:0,ci:2")
    host.stats("-g", 2, "-s", "j")
    wait_for(lambda: host.report("j")["instances"][0]["sm_active"])
    filling, third = host.finish("j")["instances"]
    assert filling["sm_active"]["mean"] == pytest.approx(0.25, abs=0.01)
    assert [process["pid"] for process in filling["processes"]["list"]] == [109]
    for key in ("sm_active", "memory_used_bytes", "processes", "xids"):
        assert third[key] is None
        assert third["missing"][key]["text"] == "only the whole GPU instance has a value"


def test_members_are_followed_through_a_change_of_layout(node):
    host = node(split(LARGE), "-c", 100).start()
    group(host, "-c", "large", "-a", "i:0")
    for number, job in ((2, "large"), (0, "whole")):
        host.stats("-g", number, "-s", job)
    change(host, SMALL, LARGE)
    assert shown(host) == "GPU_I 1"
    wait_for(lambda: [usage["sm_active"] is not None
                      for usage in host.report("whole")["instances"]] == [True, True])
    [large] = host.report("large")["instances"]
    assert large["entity"] == 1 and large["memory_used_bytes"]["min"] == 3000 << 20

    change(host, SMALL)
    assert shown(host) == "None" and "3g.40gb" in group(host, "-g", 2, "-i").stderr
    [large] = host.finish("large")["instances"]
    assert large["sm_active"]["min"] == pytest.approx(0.75, abs=0.01)
    whole = host.finish("whole")
    assert whole["gpus"][0]["power_watts"]["mean"] == 300
    assert [(usage["name"], usage["in_group"], round(usage["sm_active"]["mean"], 2))
            for usage in whole["instances"]] == [("3g.40gb", False, 0.75), ("1g.10gb", False, 0.25)]
    assert "GPU_I" not in host.stats("-v", "-j", "whole").stdout


def test_a_health_watch_on_an_instance_hurries_the_readings_of_its_gpu_only(node):
    host = node(split(SMALL) * 2).start()
    group(host, "-c", "second", "-a", "i:7")
    host.ask("health_set", group=2, mask=0x80, interval_ms=100)
    host.engine.until(lambda page: page.value("warpgauge_gpu_health", gpu=0) == 0)
    for gpu in (0, 1):
        host.world.load(gpu, {"clock_events": 0x20})
    page = host.engine.until(lambda page: page.value("warpgauge_gpu_health", gpu=1))
    assert page.value("warpgauge_gpu_health", gpu=0) == 0
