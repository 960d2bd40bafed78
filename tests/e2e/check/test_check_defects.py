"""Each defect gives the right GPU, cause and exit status, and the other GPUs pass."""

import pytest

from check_node import defective, idle, node_fixture  # noqa: F401

GIB = 1 << 30
LOAD = ["--tests", "sustained", "--duration", "3s"]


def test_a_stuck_bit_is_named_and_stops_the_tests_that_it_would_spoil(node):
    stuck = {"offset": 5 * GIB + 24, "bit": 37, "value": 1}
    report = node(idle() + defective(stuck_bit=stuck)).check("--tests", "memory,arithmetic")
    (finding,) = report.only_failure(1, "memory", "wrong_bits")
    assert (finding["offset"], int(finding["bits"], 16)) == (stuck["offset"], 1 << 37)
    assert finding["code"] == "DCGM_FR_MEMORY_MISMATCH"
    assert report.causes(1, "arithmetic", "not_run") == ["unfit"]


def test_an_aliased_address_line_is_told_from_a_wrong_bit(node):
    report = node(defective(address_line=30) + idle()).check("--tests", "memory")
    (finding,) = report.only_failure(0, "memory", "wrong_address")
    assert f"written to offset {finding['offset'] ^ 1 << 30:#x}" in finding["text"]


@pytest.mark.parametrize("wrong", [{"sm": 77, "pipe": "tensor-bf16", "one_in": 1_000_000},
                                   {"sm": 131, "pipe": "fp64"}], ids=["rarely", "always"])
def test_a_wrong_sm_is_named_with_its_pipe(node, wrong):
    report = node(idle() + defective(wrong_sm=wrong)).check("--tests", "arithmetic")
    (finding,) = report.only_failure(1, "arithmetic", "wrong_result")
    assert (finding["sm"], finding["pipe"]) == (wrong["sm"], wrong["pipe"])


def test_a_narrowed_link_fails_beside_gpus_like_it(node):
    report = node(idle(2) + defective(pcie_width=8)).check("--tests", "pcie")
    report.only_failure(2, "pcie", "narrow_link")
    width = report.measure(2, "pcie", "pcie_lanes")
    assert (width["measured"], width["expected"]) == (8, 16)


def test_the_port_above_a_gpu_tells_a_narrowed_link_from_a_narrow_slot(node):
    host = node(idle(4, defects={"pcie_width": 8}))
    port = {"current_link_width": 8, "max_link_speed": "32.0 GT/s PCIe"}
    host.wire(0, max_link_width=16, **port)
    host.wire(1, max_link_width=8, **port)
    host.wire(2, vendor="0x1b36", max_link_width=16, **port)  # QEMU's; GPU 3's is hidden
    report = host.check("--tests", "pcie")
    report.only_failure(0, "pcie", "narrow_link")
    assert [report.causes(gpu, "pcie", "note") for gpu in (1, 2, 3)] == [
        ["setting"], ["narrow_link"], ["narrow_link"]]


def test_a_link_that_was_never_seen_up_is_dead_if_the_others_have_it(node):
    host = node(idle(3))
    host.sim("links-down", 1, 1 << 7)
    (finding,) = host.check("--tests", "nvlink").only_failure(1, "nvlink", "nvlink_down")
    assert finding["text"].endswith("Down: 7.")


def test_one_gpu_that_is_15_percent_slower_than_seven_others_fails(node):
    report = node(idle(5) + defective(speed=0.85) + idle(2)).check(*LOAD)
    (finding,) = report.only_failure(5, "sustained", "slower_than_others")
    assert "7 other GPUs" in finding["text"]


def test_an_xid_during_the_load_fails_even_if_health_blames_the_application(node):
    report = node(idle() + defective(xid_under_load=31)).check(*LOAD)
    assert report.only_failure(1, "sustained", "xid")[0]["xid"] == 31


def test_heat_fails_the_load_and_an_ignored_cause_is_only_noted(node):
    report = node(defective(hot=True)).check(*LOAD, "--ignore", "too_hot")
    report.only_failure(0, "sustained", "thermal_slowdown")
    assert report.causes(0, "sustained", "note") == ["too_hot"]


def test_a_hang_holds_up_neither_the_other_gpus_nor_the_exit(node):
    done = node(defective(hang=True) + idle()).check_text("--tests", "arithmetic,pcie",
                                                          "--hang-after", "10s")
    lines = done.stdout.splitlines()
    assert done.returncode == 2 and "GPU 1, NVIDIA H100 80GB HBM3: pass" in lines, done.stdout
    assert "FAIL: GPU 0 (arithmetic): The GPU finished no work for 10 s." in lines
    assert "NOT RUN: GPU 0 (pcie): The GPU was left alone after its arithmetic test." in lines


def test_an_allocation_that_fails_in_whole_or_in_part_is_no_pass(node):
    report = node(idle() + defective(allocatable_mib=0) + defective(allocatable_mib=20_000)).check(
        "--tests", "memory")
    assert report.verdicts() == ["pass", "fail", "fail"]
    assert report.causes(1, "memory") == report.causes(2, "memory") == ["allocation"]


def test_a_wrong_copy_from_the_host_is_found(node):
    report = node(defective(corrupt_copies="to_gpu") + idle()).check("--tests", "pcie")
    assert "to the GPU" in report.only_failure(0, "pcie", "wrong_copy")[0]["text"]


def test_wrong_peer_copies_blame_the_gpu_that_both_pairs_share(node):
    report = node(idle() + defective(corrupt_copies="peer") + idle()).check("--tests", "peer")
    findings = report.only_failure(1, "peer", "wrong_peer_copy")
    assert sorted(finding["peer"] for finding in findings) == [0, 2]


def test_the_planted_errors_are_found_and_open_no_incident(node):
    host = node(idle())
    report = host.check("--tests", "memory,arithmetic", "--flip-bit", 8 * GIB + 64 + 5,
                        "--flip-sm", 17, "--flip-pipe", "tensor-fp16")
    (bit,), (sm,) = (report.test(0, name)["findings"] for name in ("memory", "arithmetic"))
    assert (report["verdict"], bit["offset"], bit["bits"]) == ("fail", GIB + 8, "0x20")
    assert (sm["sm"], sm["pipe"]) == (17, "tensor-fp16")
    assert host.incidents() == []
