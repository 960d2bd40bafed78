"""Which GPUs a node should have: those from before, on the PCI bus or in the kernel log."""

import json
import time
import zlib

import pytest

from harness import wait_for
from health_node import FAILED, WELL, address, h100, xid_line
from health_node import node_fixture  # noqa: F401

EXPECTED, MISSING = "warpgauge_gpus_expected", "warpgauge_gpu_missing"
SEVEN = [{"profile": "h100", "slot": slot} for slot in range(8) if slot != 5]


def missing(page):
    return [labels["pci_bus_id"][4:] for labels, value in page.rows(MISSING) if value]


def lacking(node, expected):
    page = node.engine.until(lambda page: page.value(EXPECTED, None) == expected and missing(page))
    assert page.value("warpgauge_node_health", None) == FAILED
    wait_for(lambda: "a GPU is missing" in node.engine.log())
    return missing(page)


def is_whole(node, count):
    document = node.becomes("well")
    return document["gpus_expected"] == count and not document["unlisted"]


@pytest.mark.parametrize("reboot", [False, True])
def test_seven_gpus_after_eight_lack_one_until_it_returns(node, reboot):
    node = node(h100(8)).start()
    node.judged(*[WELL] * 8)
    assert lacking(node.restart(SEVEN, reboot), 8) == [address(5)]
    assert node.health().stdout.startswith("FAILED (simulated): 7 of 8 GPUs well.")
    assert node.engine.command("doctor").returncode != 0
    assert lacking(node.restart(SEVEN, reboot), 8) == [address(5)]
    assert is_whole(node.restart(h100(8), reboot), 8)


def test_a_gpu_that_was_removed_on_purpose_can_be_forgotten(node):
    node = node(h100(8)).start()
    node.judged(*[WELL] * 8)
    lacking(node.restart(SEVEN), 8)
    refused = node.health("forget", 0)
    assert refused.returncode == 3 and "GPU 0 is not missing" in refused.stderr
    assert node.health("forget", address(5)).stdout.startswith("Forgot 1 GPU.\nWELL")
    assert is_whole(node.restart(reboot=True), 7)
    assert is_whole(node.restart(h100(8)), 8)
    assert lacking(node.restart(SEVEN), 8) == [address(5)]


@pytest.mark.parametrize("lines", [
    xid_line(6, 79),
    f"[ 77.1] NVRM: The NVIDIA GPU {address(6)}\n"
    "        NVRM: (PCI ID: 10de:2330) installed in this system has\n"
    "        NVRM: fallen off the bus and is not responding to commands.\n"])
def test_a_gpu_that_only_the_kernel_log_names_is_missing(node, lines):
    node = node(h100(2)).start()
    node.judged(WELL, WELL)
    node.kernel(lines)
    assert lacking(node, 3) == [address(6)]


@pytest.mark.parametrize("driver", ["nvidia", None])
def test_a_gpu_that_only_the_pci_bus_shows_is_missing(node, driver):
    node = node(h100(2))
    node.plug(0), node.plug(1), node.plug(2, driver)
    assert lacking(node.start(), 3) == [address(2)]
    assert "it is on the PCI bus" in node.health().stdout


def test_other_devices_and_gpus_of_other_drivers_are_not_missing(node):
    node = node(h100())
    node.plug(0), node.plug(1, "vfio-pci"), node.plug(2, None, kind="0x068000")
    assert is_whole(node.start(), 1)


def test_a_gpu_that_the_container_was_never_given_is_not_missing(node):
    node = node(h100())
    node.plug(0), node.plug(1, given=False), node.plug(2, None)
    node.start().judged(WELL)
    node.kernel(xid_line(1, 79), xid_line(2, 79), xid_line(0, 31))
    node.engine.until(lambda page: page.rows("warpgauge_xid_total"))
    assert is_whole(node, 1)


def test_nor_is_one_outside_the_runtimes_list(node):
    node = node(h100(), NVIDIA_VISIBLE_DEVICES="0")
    node.plug(0), node.plug(1, None)
    assert is_whole(node.start(), 1)


@pytest.mark.parametrize("slots", [(0, 1), (4, 5)])
def test_other_cards_after_a_reboot_take_the_places_of_the_old(node, slots):
    node = node(h100(2)).start()
    node.judged(WELL, WELL)
    others = [{"profile": "h100", "slot": slot, "card": 100 + slot} for slot in slots]
    assert is_whole(node.restart(others, reboot=True), 2)


def test_no_gpu_is_forgotten_because_the_driver_is_gone_and_they_fail_once_that_lasts(node):
    node = node(h100(2)).start()
    node.judged(WELL, WELL)
    node.restart({"gpus": h100(2), "faults": [{"kind": "no-driver"}]}).becomes("warning")
    assert node.health("forget").stdout.startswith("Forgot 0 GPUs.")
    node.stop()
    file = node.state / "health.json"
    document = json.loads(file.read_text())
    for gpu in document["state"]["gpus"]:
        assert gpu["this_boot"]["driverless_since_ns"] > 0
        gpu["this_boot"]["driverless_since_ns"] = 1
    document["crc32"] = zlib.crc32(json.dumps(document["state"], separators=",:").encode())
    file.write_text(json.dumps(document))
    wait_for(lambda: time.monotonic() > 301, 302)  # the outage now dates from the boot
    assert node.verdict()["level"] == "failed"
