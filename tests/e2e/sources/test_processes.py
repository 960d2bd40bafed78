"""The list of each GPU's processes, from the driver to the status document."""

import json

import pytest

from harness import run

MIB = 1 << 20
SEVERAL = [{"pid": 7, "name": "/home/private/bin/train --token=private", "memory_mib": 100},
           {"pid": 8},
           {"pid": 9, "name": "viewer", "memory_mib": 300, "graphics": True},
           {"pid": 10, "name": "Xorg", "memory_mib": 4, "graphics": True, "compute": False}]


def processes(world):
    done = run("top", "--json", "--simulate", world.path, "--profiling-source", "none")
    assert done.returncode == 0, done.stderr
    return [gpu["processes"] for gpu in json.loads(done.stdout)["gpus"]]


@pytest.mark.parametrize("profile, long_records", [("h100", False), ("h100", True), ("k80", False)],
                         ids=["current", "early-535", "470"])
def test_every_driver_gives_the_same_list(make_world, profile, long_records):
    world = make_world({"long_process_records": long_records, "gpus": [
        {"profile": profile, "processes": SEVERAL}, {"profile": profile}]})
    assert processes(world) == [
        {"status": "ok", "count": 4, "list": [
            {"pid": 9, "name": "viewer", "memory_bytes": 300 * MIB},
            {"pid": 7, "name": "train", "memory_bytes": 100 * MIB},
            {"pid": 10, "name": "Xorg", "memory_bytes": 4 * MIB, "graphics_only": True},
            {"pid": 8, "name": None, "memory_bytes": None}]},
        {"status": "ok", "count": 0, "list": []}]


def test_a_long_list_keeps_the_largest_and_counts_the_rest(make_world):
    many = [{"pid": pid, "memory_mib": pid} for pid in range(1, 41)]
    [found] = processes(make_world([{"profile": "t4", "processes": many}]))
    assert found["count"] == 40
    assert [process["pid"] for process in found["list"]] == list(range(40, 8, -1))


def test_a_refusal_is_a_reason_and_not_an_empty_list(make_world):
    refused, no_graphics = processes(make_world([
        {"profile": "t4", "processes": SEVERAL,
         "unsupported": [f"nvmlDeviceGet{kind}RunningProcesses_v3"]}
        for kind in ("Compute", "Graphics")]))
    assert refused["reason"]["status"] == "unsupported" and "list" not in refused
    assert no_graphics["count"] == 3


def test_the_list_is_not_a_field_of_the_counters_file(tmp_path):
    (tmp_path / "counters.csv").write_text("processes, gauge, help\n")
    done = run("serve", "--check", "-f", tmp_path / "counters.csv")
    assert done.returncode == 1 and "processes" in done.stderr
