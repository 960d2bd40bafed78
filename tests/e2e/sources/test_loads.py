"""The host code of the GPU tests, against simulated hardware that is sound or defective."""

import json
import subprocess

import pytest

from harness import SIM, UTIL
from load_runner import PIPES, run_load, start_load

MIB, GIB = 1 << 20, 1 << 30
POWER, CLOCK = "DCGM_FI_DEV_POWER_USAGE", "DCGM_FI_DEV_SM_CLOCK"
HEAT = "DCGM_FI_DEV_GPU_TEMP"


def h100(**defects):
    return {"profile": "h100", "defects": defects}


@pytest.fixture
def load(make_world):
    """load(test, GPU...): the result of a test of the first GPU, which must have run."""
    def run(test, *gpus, status="ok", **numbers):
        result = run_load(test, make_world(list(gpus)), range(len(gpus)), **numbers)
        assert result["status"] == status, result
        return result
    return run


def wrong_sms(result):
    return {name: [sm["sm"] for sm in pipe["wrong"]]
            for name, pipe in result["pipes"].items() if pipe["wrong"]}


def test_sound_memory_is_covered_and_timed(load):
    result = load("memory", h100())

    assert result["count"] == 0 and result["done"] == 1
    assert result["covered_bytes"] == result["wanted_bytes"] == 80822 * MIB
    assert result["free_bytes"] // MIB == 80822 + 257
    assert result["sweeps"] == result["reports"] == 21
    assert result["moved_bytes"] == 33 * result["covered_bytes"]
    assert result["bytes_per_s"] / result["dram_peak_bytes_per_s"] == pytest.approx(0.88, 1e-3)


def test_the_long_set_and_a_duration_add_whole_marches(load):
    assert load("memory", h100(), thorough=1, mib=200)["sweeps"] == 140
    assert load("memory", h100(), ms=200, mib=200)["sweeps"] % 7 == 0


@pytest.mark.parametrize("value", [0, 1])
@pytest.mark.parametrize("offset, bit", [(0, 0), (37 * GIB + 8, 41), (80822 * MIB - 8, 63)])
def test_a_stuck_bit_is_found(load, offset, bit, value):
    result = load("memory", h100(stuck_bit={"offset": offset, "bit": bit, "value": value}))
    word, = result["wrong"]

    assert (word["offset"], word["is_alias"], word["found"] >> bit & 1) == (offset, 0, value)
    assert word["expected"] ^ word["found"] == result["bits"] == 1 << bit
    assert word["address"] % (2 * MIB) == offset % (2 * MIB) and word["address"] >= 1 << 40


@pytest.mark.parametrize("line", [3, 12, 24, 30, 36])
def test_an_aliased_address_line_is_named(load, line):
    words = load("memory", h100(address_line=line))["wrong"]

    assert words and all(word["is_alias"] for word in words)
    assert {word["offset"] ^ word["alias_offset"] for word in words} == {1 << line}


@pytest.mark.parametrize("value", [0, 1])
@pytest.mark.parametrize("victim, aggressor", [
    (8, 64), (64, 8), (GIB - 8, GIB - 64), (GIB - 64, GIB - 8)])
@pytest.mark.parametrize("falls", [False, True])
def test_coupling_is_found_in_any_order_and_behind_the_cache(load, victim, aggressor, value, falls):
    # The random pattern does not find this bit by luck, so the order of the sweeps has to.
    bit = {"offset": victim, "aggressor": aggressor, "bit": 5, "value": value, "falls": falls}
    result = load("memory", h100(coupled_bit=bit), mib=1024)

    assert ([word["offset"] for word in result["wrong"]], result["bits"]) == ([victim], 1 << 5)


def test_memory_that_the_cache_could_hold_is_refused(load):
    assert "200 MiB to get past the L2" in load("memory", h100(), mib=198, status="error")["why"]


def test_a_flipped_bit_is_found_where_it_was_put(load):
    word, = load("memory", h100(), offset=5 * GIB + 24, bit=33)["wrong"]

    assert (word["offset"], word["expected"] ^ word["found"]) == (5 * GIB + 24, 1 << 33)


@pytest.mark.parametrize("test", ["memory", "pcie"])
@pytest.mark.parametrize("offset, bit", [(80 * GIB, 0), (4, 0), (0, 64)])
def test_a_flip_that_cannot_be_made_is_an_error(load, test, offset, bit):
    assert "cannot flip" in load(test, h100(), offset=offset, bit=bit, status="error")["why"]


def test_failed_allocations_are_not_hidden(load):
    part = load("memory", h100(allocatable_mib=1501))

    assert part["covered_bytes"] == 1500 * MIB and part["wanted_bytes"] > 78 * GIB
    for test, mib in [("memory", 0), ("memory", 100), ("arithmetic", 0), ("pcie", 1)]:
        assert "OUT_OF_MEMORY" in load(test, h100(allocatable_mib=mib), status="error")["why"]


@pytest.mark.parametrize("profile, sms, pipes", [
    ("k80", 13, PIPES[:3]), ("t4", 40, PIPES[:4] + ["tensor-int8"]),
    ("a100", 108, [pipe for pipe in PIPES if pipe != "tensor-fp8"]), ("h100", 132, PIPES)])
def test_every_sm_runs_every_pipe_that_the_chip_has(load, profile, sms, pipes):
    result = load("arithmetic", {"profile": profile, "sparse_sm_ids": True})

    assert wrong_sms(result) == {} and result["done"] == 1
    assert {name: (pipe["status"], pipe["sms_seen"]) for name, pipe in result["pipes"].items()} == {
        name: ("ok", sms) if name in pipes else ("unsupported", 0) for name in PIPES}


def test_an_sm_that_gets_no_work_is_missed(load):
    assert load("sustained", h100(idle_sms=1))["pipes"]["tensor-bf16"]["sms_seen"] == 131


@pytest.mark.parametrize("rarity", [{}, {"one_in": 1000000}], ids=["always", "rarely"])
def test_a_wrong_sm_is_named_in_every_pipe(load, rarity):
    result = load("arithmetic", {**h100(wrong_sm={"sm": 196, **rarity}), "sparse_sm_ids": True})

    assert wrong_sms(result) == {name: [196] for name in PIPES}


def test_only_the_wrong_pipe_is_named(load):
    result = load("arithmetic", h100(wrong_sm={"sm": 5, "pipe": "tensor-tf32", "one_in": 1000000}))

    assert wrong_sms(result) == {"tensor-tf32": [5]}


def test_a_changed_result_names_its_sm_and_pipe(load):
    assert wrong_sms(load("arithmetic", {"profile": "k80"}, sm=12, pipe=1)) == {"fp32": [12]}
    # It ends at the first wrong result, and not after an hour.
    assert wrong_sms(load("sustained", h100(), sm=77, ms=3600000)) == {"tensor-bf16": [77]}
    assert "no SM has that id" in load("sustained", h100(), sm=132, status="error")["why"]
    assert "tensor-fp8, which does not run" in load("arithmetic", {"profile": "k80"}, sm=0, pipe=7,
                                                    status="error")["why"]


def test_a_slow_gpu_measures_slow(load):
    def rates(gpu):
        return (load("sustained", gpu)["pipes"]["tensor-bf16"]["ops_per_s"],
                load("memory", gpu, mib=1024)["bytes_per_s"])

    for sound, slow in zip(rates(h100()), rates(h100(speed=0.85))):
        assert slow / sound == pytest.approx(0.85, 1e-3)


@pytest.mark.parametrize("profile, pipe", [("k80", "fp32"), ("t4", "tensor-fp16")])
def test_older_chips_sustain_what_they_have(load, profile, pipe):
    assert list(load("sustained", {"profile": profile})["pipes"]) == [pipe]


def test_the_operands_are_replaced_during_a_long_load(load):
    assert wrong_sms(load("sustained", h100(), ms=1500)) == {}


@pytest.mark.parametrize("gpu, wanted", [
    ({**h100(), "power_limit_w": 500}, {POWER: 500, CLOCK: 1513, HEAT: 70}),
    (h100(hot=True, xid_under_load=13), {POWER: 420, CLOCK: 846, HEAT: 90}),
], ids=["capped", "hot"])
def test_the_sensors_follow_the_sustained_load(serve, gpu, wanted):
    engine = serve([gpu], "--profiling-source", "none", "-c", "100", fields=[UTIL, *wanted])
    idle = engine.settled()

    with start_load("sustained", engine.world, ms=3600000) as process:
        try:
            engine.until(lambda page: {name: page.value(name) for name in wanted} == wanted, 60)
        finally:
            process.kill()
    page = engine.until(lambda page: page.value(POWER) == idle.value(POWER) < 100)
    assert page.value("warpgauge_xid_total", xid=13) == (1 if gpu["defects"] else None)


@pytest.mark.parametrize("defects, rate", [
    ({}, 50e9), ({"pcie_width": 4}, 12.5e9),
    ({"pcie_slot_width": 8, "pcie_generation": 4}, 12.5e9)])
def test_pcie_bandwidth_follows_the_link(load, defects, rate):
    result = load("pcie", h100(**defects))

    for way in result["in"], result["out"]:
        assert (way["count"], way["bytes"]) == (0, 32 * MIB)
        assert way["bytes_per_s"] == pytest.approx(rate, 1e-3)


@pytest.mark.parametrize("test, gpus, way", [
    ("pcie", [h100(corrupt_copies="to_gpu")], "in"),
    ("pcie", [h100(corrupt_copies="from_gpu")], "out"),
    ("peer", [h100(corrupt_copies="peer"), h100()], "in"),
    ("peer", [h100(), h100(corrupt_copies="peer")], "out")])
def test_corrupt_data_is_found_in_its_direction_only(load, test, gpus, way):
    result = load(test, *gpus)

    assert {name: result[name]["bits"] for name in ("in", "out")} == {"in": 0, "out": 0,
                                                                      way: 1 << 17}
    assert result[way]["count"] == len(result[way]["wrong"]) == 2


@pytest.mark.parametrize("test", ["pcie", "peer"])
def test_a_flipped_bit_is_found_after_its_copy(load, test):
    result = load(test, h100(), h100(), offset=4096, bit=2)

    assert [word["offset"] for word in result["in"]["wrong"]] == [4096]
    assert (result["in"]["bits"], result["out"]["bits"]) == (4, 0)


def test_peer_copies_go_over_nvlink_or_not_at_all(load):
    result = load("peer", h100(), h100())

    for way in result["in"], result["out"]:
        assert (way["count"], way["bytes_per_s"]) == (0, pytest.approx(18 * 20.5e9, 1e-3))
    assert "cannot reach" in load("peer", h100(), {"profile": "t4"}, status="unsupported")["why"]


def test_a_hung_gpu_never_answers(make_world):
    with start_load("sustained", make_world([h100(hang=True)])) as process:
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1)
        process.kill()


@pytest.mark.parametrize("defects, error", [
    ({"stuck_bit": {"offset": 4, "bit": 0}}, "stuck_bit.offset: expected a multiple of 8"),
    ({"coupled_bit": {"offset": 8, "bit": 0}}, "coupled_bit.aggressor: missing"),
    ({"wrong_sm": {"sm": 132}}, "wrong_sm.sm"),
    ({"wrong_sm": {"sm": 1, "pipe": "fp16"}}, "expected one of fp64, fp32"),
    ({"sped": 0.5}, "sped")])
def test_a_defect_that_is_written_wrong_is_refused(tmp_path, defects, error):
    (tmp_path / "s.json").write_text(json.dumps({"version": 1, "gpus": [h100(**defects)]}))
    done = subprocess.run([SIM, "prepare", tmp_path / "s.json", tmp_path / "world"],
                          capture_output=True, text=True)

    assert done.returncode != 0 and error in done.stderr
