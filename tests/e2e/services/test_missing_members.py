"""A missing GPU fails the groups and the selections that it belongs to, and no others."""

import json

import pytest

from health_node import FAILED, WELL, address, h100
from health_node import node_fixture  # noqa: F401

THREE = [{"profile": "h100", "slot": slot} for slot in (0, 2, 3)]


def check(node, group):
    body = json.loads(node.run("dcgmi", "health", "-g", group, "-c", "-j").stdout)["body"]
    return body["Overall Health"]["value"], list(body.get("Unlisted GPU", {}).get("children", {}))


def test_a_group_fails_for_its_own_missing_member(node):
    node = node(h100(4)).start()
    node.judged(*[WELL] * 4)
    uuid = node.verdict()["gpus"][1]["uuid"]
    for group, members in (("2", "0,1"), ("3", "1"), ("4", "2,3")):
        node.run("dcgmi", "group", "-c", f"of {members}", "-a", members)
        node.run("dcgmi", "health", "-g", group, "-s", "a")
    node.restart(THREE).becomes("failed")
    assert check(node, "2") == check(node, "3") == ("Failure", ["0000" + address(1)])
    assert check(node, "4") == ("Healthy", [])
    assert node.health("forget").returncode == WELL
    assert check(node, "2") == ("Failure", [uuid])
    node.restart(h100(4)).becomes("well")
    assert check(node, "2") == ("Healthy", [])


@pytest.mark.parametrize("devices, expected, level", [
    ("g:0-3", 4, FAILED), ("g:0-7", 4, FAILED), ("g:3", 1, FAILED), ("g:0-1", 2, WELL)])
def test_a_selected_number_that_no_gpu_has_stands_for_the_missing_one(node, devices, expected,
                                                                      level):
    def shows(level, missing):
        node.engine.until(lambda page: (
            page.value("warpgauge_gpus_expected", None), page.value("warpgauge_node_health", None),
            len(page.rows("warpgauge_gpu_missing"))) == (expected, level, missing))

    node = node(h100(4), "-d", devices).start()
    node.becomes("well")
    shows(WELL, 0)
    node.restart(THREE).becomes("failed")
    shows(level, int(level == FAILED))
