"""Kernel logs in files that are copied, rotated, coloured or cut short."""

import time

import pytest

from harness import wait_for
from health_node import FAILED, WELL, address, h100, xid_line, xid_totals
from health_node import node_fixture  # noqa: F401


def totals_with(node, gpu, code):
    return xid_totals(node.engine.until(lambda page: (gpu, code) in xid_totals(page)))


def unwatched(node):
    return [gpu["health"].get("unwatched_seconds") for gpu in node.verdict()["gpus"]]


@pytest.fixture
def hit(node):
    """A running node that has read one Xid 31."""
    node = node(h100(2)).start()
    node.judged(WELL, WELL)
    node.kernel(xid_line(0, 31))
    totals_with(node, 0, 31)
    return node


def test_a_file_replaced_by_a_longer_copy_is_not_counted_twice(hit):
    (hit.folder / "copy").write_text(hit.log.read_text() + xid_line(1, 13))
    (hit.folder / "copy").rename(hit.log)
    assert totals_with(hit, 1, 13) == {(0, 31): 1, (1, 13): 1}


def test_nor_is_one_that_is_emptied_and_written_again(hit):
    text = hit.log.read_text() + xid_line(1, 13)
    with open(hit.log, "w", buffering=1) as log:
        for line in text.splitlines(keepends=True):
            hit.engine.status()  # the engine has a turn with the file cut short
            log.write(line)
    assert totals_with(hit, 1, 13) == {(0, 31): 1, (1, 13): 1}


def test_a_shorter_file_that_only_begins_alike_is_read(hit):
    filler = "[    1.000000] " + "x" * 200 + "\n"
    start = hit.log.read_text().splitlines(keepends=True)[0]
    hit.log.write_text(filler * 3 + xid_line(0, 43))
    totals_with(hit, 0, 43)
    hit.log.write_text(filler + start + xid_line(1, 13))
    assert totals_with(hit, 1, 13) == {(0, 31): 1, (0, 43): 1, (1, 13): 1}


@pytest.mark.parametrize("successor", ["", xid_line(1, 13)])
def test_the_rest_of_a_file_rotated_while_no_engine_ran_is_read_once(hit, successor):
    hit.stop()
    hit.kernel(xid_line(0, 48))
    hit.log.rename(f"{hit.log}.1")
    hit.kernel(successor)
    time.sleep(0.6)  # long enough to be stated, if it counted as unwatched
    expected = {(0, 31): 1, (0, 48): 1, **({(1, 13): 1} if successor else {})}
    for _ in range(2):
        assert xid_totals(hit.restart().judged(FAILED, WELL)) == expected
        assert unwatched(hit) == [None, None]
    hit.kernel(xid_line(1, 43))
    assert totals_with(hit, 1, 43) == {**expected, (1, 43): 1}


def test_a_rotated_file_that_lacks_the_place_is_left_alone(hit):
    hit.stop()
    (hit.folder / "kernel.log.1").write_text(xid_line(0, 48) * 5)
    hit.log.write_text(xid_line(1, 13))
    time.sleep(0.6)
    assert xid_totals(hit.restart().judged(WELL, WELL)) == {(0, 31): 1, (1, 13): 1}
    assert all(unwatched(hit))


def test_a_file_that_was_empty_at_the_stop_is_found_after_its_rotation(node):
    node = node(h100())
    node.log.write_text("")
    (node.folder / "kernel.log.1").write_text(xid_line(0, 79))
    node.start().judged(WELL)
    assert not xid_totals(node.restart().judged(WELL))
    node.stop()
    time.sleep(0.05)  # a file's time is coarser than the clock
    node.kernel(xid_line(0, 48))
    node.log.rename(f"{node.log}.1")
    node.kernel("")
    assert xid_totals(node.restart().judged(FAILED)) == {(0, 48): 1}


def test_a_command_reads_a_last_line_with_no_newline(node):
    node = node(h100())
    node.kernel(xid_line(0, 48).rstrip())
    assert node.verdict()["level"] == "failed"


def test_colour_codes_hide_neither_an_xid_nor_its_author(hit):
    xid = f"Xid (PCI:{address(1)[:-2]})"
    hit.kernel(f"Dec 25 06:00:00 node \033[1mprankster:\033[0m NVRM: {xid}: 48, x\n",
               f"\033[32m[  1.000000] \033[0m\033[33mNVRM: \033[0m{xid}: 43, x\n",
               f"\033[32m[  1.000000] \033[0m\033[33mNVRM\033[0m\033[1;31m: {xid}: 13\033[m\n")
    assert totals_with(hit, 1, 13) == {(0, 31): 1, (1, 43): 1, (1, 13): 1}


def test_what_serve_skips_counts_once_as_unwatched(node):
    node = node(h100())
    node.log.write_text(xid_line(0, 48))
    node.start().judged(WELL)
    [seconds] = unwatched(node)
    assert 0 < seconds <= time.monotonic() + 1 and "Xids were not watched" in node.health().stdout
    node.restart().judged(WELL)
    assert unwatched(node) == [seconds]
    node.health("clear")
    assert unwatched(node) == [None]


def test_a_failed_start_counts_only_for_a_gpu_that_is_not_listed(hit):
    hit.kernel(*(f"[ 5.0] NVRM: GPU {address(slot)}: RmInitAdapter failed! (0x62:0x40:2015)\n"
                 for slot in (1, 2)))
    document = hit.becomes("failed")
    assert [gpu["health"]["level"] for gpu in document["gpus"]] == ["well", "well"]
    assert [gpu["bus_id"][4:] for gpu in document["unlisted"]] == [address(2)]


def test_a_bus_id_needs_no_domain(hit):
    wait_for(lambda: hit.verdict()["level"] == "well")
    assert [gpu["gpu"] for gpu in hit.verdict("--gpu", "11:00.0")["gpus"]] == [1]
    assert "no GPU" in hit.health("--gpu", "12:00.0").stdout
