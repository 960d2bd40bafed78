"""Profiling values equal the scenario's, on every source and in any combination."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from pytest import approx

from harness import DRAM, GRAPHICS, SM, TENSOR, UTIL, Engine, World

LOAD = {"util": 90, "graphics": 0.9, "sm": 0.8, "occupancy": 0.7, "tensor": 0.6, "dram": 0.5,
        "fp64": 0.11, "fp32": 0.22, "fp16": 0.33, "pcie_tx": 2e9, "pcie_rx": 3e9, "nvlink_tx": 4e9,
        "nvlink_rx": 5e9, "imma": 0.15, "hmma": 0.25, "dmma": 0.2, "integer": 0.05}
FIELDS = {"DCGM_FI_PROF_" + name: key for name, key in {
    "GR_ENGINE_ACTIVE": "graphics", "SM_ACTIVE": "sm", "SM_OCCUPANCY": "occupancy",
    "PIPE_TENSOR_ACTIVE": "tensor", "DRAM_ACTIVE": "dram", "PIPE_FP64_ACTIVE": "fp64",
    "PIPE_FP32_ACTIVE": "fp32", "PIPE_FP16_ACTIVE": "fp16", "PCIE_TX_BYTES": "pcie_tx",
    "PCIE_RX_BYTES": "pcie_rx", "NVLINK_TX_BYTES": "nvlink_tx", "NVLINK_RX_BYTES": "nvlink_rx",
    "PIPE_TENSOR_IMMA_ACTIVE": "imma", "PIPE_TENSOR_HMMA_ACTIVE": "hmma",
    "PIPE_TENSOR_DFMA_ACTIVE": "dmma", "PIPE_INT_ACTIVE": "integer"}.items()}
NO_SUBPIPES = {"imma", "hmma", "dmma", "integer"}
NO_LINKS = {"nvlink_tx", "nvlink_rx"}


def assert_true_values(page, fields, lacking, gpu=0):
    assert page.missing(gpu) == {name: "unsupported" for name in fields if FIELDS[name] in lacking}
    for name in fields:
        if FIELDS[name] not in lacking:
            assert page.value(name, gpu) == approx(LOAD[FIELDS[name]], rel=0.005), name


@pytest.mark.parametrize("profile, flags, lacking", [
    ("h100", [], set()),
    ("h100", ["--profiling-source", "pm"], {"integer"}),
    ("h100", ["--profiling-source", "pm", "--pm-trigger", "sysclk"], {"integer"}),
    ("a100", [], NO_SUBPIPES | {"fp16"}),
    ("t4", [], NO_SUBPIPES | NO_LINKS | {"tensor"}),
    ("rtx-4080", [], NO_SUBPIPES | NO_LINKS),
])
def test_all_fields_together(serve, profile, flags, lacking):
    engine = serve([{"profile": profile, "load": LOAD}], *flags, fields=FIELDS)
    engine.settled()
    # On Ada the FP32 counters flood the buffer, which takes a few rebuilds to outgrow.
    page = engine.until(lambda page: set(page.missing().values()) <= {"unsupported"}, 30)
    assert_true_values(page, FIELDS, lacking)


@pytest.mark.parametrize("source", ["gpm", "pm"])
def test_each_field_alone(tmp_path, source):
    def alone(name):
        world = World(tmp_path / FIELDS[name], [{"profile": "h100", "load": LOAD}])
        with Engine(world.path.parent, "--profiling-source", source, world=world,
                    fields=[name]) as engine:
            assert_true_values(engine.settled(), [name], {"integer"} if source == "pm" else set())
    with ThreadPoolExecutor(8) as pool:
        assert len(list(pool.map(alone, FIELDS))) == 16


def test_each_gpu_of_a_mixed_node_gets_what_it_can_do(serve):
    engine = serve([{"profile": profile, "load": {**LOAD, "graphics": graphics}}
                    for profile, graphics in (("t4", 0.91), ("h100", 0.94), ("a100", 0.97))],
                   fields=[GRAPHICS, TENSOR])
    page = engine.settled()
    assert [page.value(GRAPHICS, gpu) for gpu in range(3)] == approx([0.91, 0.94, 0.97], abs=0.002)
    assert [page.value(TENSOR, gpu) for gpu in range(3)] == [None, approx(0.6, abs=0.002), 0.6]
    assert [[labels["source"] for labels, _ in page.rows("warpgauge_source_up", gpu=gpu)]
            for gpu in range(3)] == [["nvml", "pm"], ["nvml", "gpm"], ["nvml", "pm"]]
    assert [gpu["owner"] is not None for gpu in engine.world.gpus()] == [True, False, True]


@pytest.mark.parametrize("scenario, flags", [
    ("h100", []), ("k80", []), ("a100-x8", ["--profiling-source", "none"]),
    ("a100-x8", ["--profiling-source", "gpm"])])
def test_cupti_is_loaded_only_where_it_is_needed(serve, scenario, flags):
    engine = serve(scenario, *flags)
    page = engine.settled()
    assert page.value(UTIL) is not None
    assert page.missing().get(GRAPHICS) == (None if scenario == "h100" else "unsupported")
    maps = "".join(Path(f"/proc/{pid}/maps").read_text() for pid in engine.processes())
    assert "libnvidia-ml" in maps and "libcupti" not in maps
    assert "libnvidia-ml" not in Path(f"/proc/{engine.process.pid}/maps").read_text()


@pytest.mark.parametrize("source", ["gpm", "pm"])
def test_a_value_is_the_mean_of_its_interval(serve, source):
    """Half a second of work in every three: a point sample would read 0 or 0.978."""
    bursts = [{"seconds": 0.5, "like": "tensor"}, {"seconds": 2.5}]
    engine = serve([{"profile": "h100", "load": bursts}], "-c", 3000, "--profiling-source", source,
                   fields=[GRAPHICS])
    seconds = "warpgauge_profiled_seconds_total"
    page = engine.until(lambda page: (page.value(seconds) or 0) > 8.5, 30)
    assert page.value(GRAPHICS) == approx(0.978 / 6, abs=0.035)
    assert page.value("warpgauge_active_seconds_total") / page.value(seconds) == approx(
        0.978 / 6, abs=0.04)


@pytest.mark.parametrize("source", ["gpm", "pm"])
def test_the_first_values_do_not_wait_for_the_interval(serve, source):
    engine = serve("h100", "-c", 3600000, "--profiling-source", source)
    assert engine.settled().value(DRAM) == approx(0.233, abs=0.002)


def test_rotation_shows_its_coverage(serve):
    fp32 = "DCGM_FI_PROF_PIPE_FP32_ACTIVE"
    engine = serve([{"profile": "h100", "load": LOAD}], "-c", 1000, "--profiling-source", "pm",
                   fields=[GRAPHICS, SM, fp32])
    seconds = "warpgauge_profiled_seconds_total"
    page = engine.until(lambda page: (page.value(seconds, unit="graphics") or 0) > 2)
    assert page.value(seconds, unit="sm") + page.value(seconds, unit="fp32") == approx(
        page.value(seconds, unit="graphics"), abs=0.001)
    assert page.value(seconds, unit="sm") > 0.4 < page.value(seconds, unit="fp32")


def test_a_value_for_each_link(serve):
    name = "DCGM_FI_PROF_NVLINK_RX_BYTES_PER_LINK"
    engine = serve([{"profile": "h100", "load": {**LOAD, "nvlink_rx": 18e8}},
                    {"profile": "h100", "nvlink": False}], fields=[name])
    page = engine.settled()
    assert [(int(labels["nvlink"]), value) for labels, value in page.rows(name)] == [
        (link, approx(1e8, rel=0.001)) for link in range(1, 19)]
    assert page.missing(1) == {name: "unsupported"}


def test_catalog_metrics_are_served_beside_dcgm_fields(serve):
    engine = serve([{"profile": "h100", "load": LOAD}, {"profile": "h100"}], "-d", "g:0", fields=[
        GRAPHICS, "SM__Cycles_Active", "pcie__read_bytes.sum",
        "sm__inst_executed_pipe_fma_type_fp16", "sm__cycles_actve.avg"])
    page = engine.settled()
    assert page.value(GRAPHICS) == approx(0.9, abs=0.002)
    assert page.value("warpgauge_hw_sm__cycles_active") == approx(80, abs=0.2)
    assert page.value("warpgauge_hw_sm__inst_executed_pipe_fma_type_fp16") == approx(33, abs=0.2)
    assert page.value("warpgauge_hw_pcie__read_bytes_sum") == approx(3e9, rel=0.005)
    assert page.value("warpgauge_profiled_seconds_total", unit="pcie__read_bytes.sum") > 0
    assert page.missing() == {"warpgauge_hw_sm__cycles_actve_avg": "unsupported"}
    assert "the nearest is sm__cycles_active" in engine.log()
    fields = {field["name"]: field["source"] for field in engine.status()["gpus"][0]["fields"]}
    assert (fields[GRAPHICS], fields["pcie__read_bytes.sum"]) == ("gpm", "pm")


def test_a_catalog_metric_heals_like_any_other(serve):
    name = "warpgauge_hw_sm__cycles_active"
    engine = serve([{"profile": "a100", "load": LOAD}], "-c", 500, "--allow-injection",
                   fields=["sm__cycles_active"])
    engine.settled()
    engine.inject("frozen", "--gpu", 0)
    deadline = time.monotonic() + 15
    while "recovery" not in [event["kind"] for event in engine.events()]:
        assert engine.scrape().value(name) in (None, approx(80, abs=0.5))
        assert time.monotonic() < deadline
    assert engine.settled().value(name) == approx(80, abs=0.5)
