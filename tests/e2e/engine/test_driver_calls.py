"""Behind a slow lock every call costs a reading, so calls are few and the wanted ones go first."""

import pytest

from faults import events, gpus, inject, node, workers
from harness import Engine, ask, wait_for
from compat.test_dcgmi import dcgmi

TEMP, LINKS = "DCGM_FI_DEV_GPU_TEMP", "DCGM_FI_DEV_NVLINK_GET_STATE"
FREE, REPLAYS = "DCGM_FI_DEV_FB_FREE", "DCGM_FI_DEV_PCIE_REPLAY_COUNTER"
NVML_LINK_STATE = 165
NOT_SUPPORTED = 3


def counting(call):
    return {"kind": "slow", "delay": 0.001, "call": call}


def fired(engine):
    return [fault["fired"] for fault in ask(engine, "list_faults")["faults"]]


def is_well(page):
    return page.value("warpgauge_node_health", None) == 0


def test_a_start_asks_for_no_link_alone_and_not_for_the_version_field_by_field(tmp_path):
    faults = [counting("nvmlDeviceGetNvLinkState"), counting("nvmlSystemGetDriverVersion")]
    with node(tmp_path, {"gpus": gpus("gpm"), "faults": faults}, fields=[TEMP]) as engine:
        engine.until(is_well)
        links, versions = fired(engine)
        assert links == 0 and versions <= 2  # the worker's and the GPU's


@pytest.mark.parametrize("has_batch", [True, False])
def test_links_are_known_with_or_without_the_batched_state(tmp_path, has_batch):
    refusal = {"kind": "error", "field": NVML_LINK_STATE, "code": NOT_SUPPORTED}
    faults = [counting("nvmlDeviceGetNvLinkState"), *([] if has_batch else [refusal])]
    with node(tmp_path, {"gpus": gpus("gpm"), "faults": faults}, "-c", 200,
              fields=[LINKS]) as engine:
        engine.until(lambda page: [value for _, value in page.rows(LINKS)] == [1] * 18)
        engine.world.tool("links-down", engine.world.path, 0, 0b110)
        engine.until(lambda page: [value for _, value in page.rows(LINKS)] == [1, 0, 0] + [1] * 15)
        assert (fired(engine)[0] == 0) == has_batch


def test_the_exporters_fields_are_read_before_healths(tmp_path):
    faults = [{"kind": "hang", "call": "nvmlDeviceValidateInforom"},
              {"kind": "slow", "delay": 0.3}]
    wanted = [TEMP, FREE, REPLAYS]
    with node(tmp_path, {"gpus": gpus("gpm"), "faults": faults}, fields=wanted) as engine:
        wait_for(lambda: fired(engine)[0], 60)
        page = engine.scrape()
        assert all(page.rows(field) for field in wanted), page.text


def test_a_cold_start_behind_a_slow_lock_is_served_and_judged(tmp_path):
    scenario = {"gpus": gpus("gpm", 8), "faults": [{"kind": "slow", "delay": 0.05, "lock": True}]}
    with node(tmp_path, scenario, "--driver-timeout", "300ms", fields=None) as engine:
        first = wait_for(lambda: workers(engine, "nvml"))
        page = engine.until(is_well, 120)
        assert len(page.rows(TEMP)) == len(page.rows(FREE)) == 8
        assert workers(engine, "nvml") == first
        assert not any(events(engine, gpu, "fault") for gpu in range(8))


def test_fields_that_nobody_configured_are_not_logged_as_missing(tmp_path):
    retired = "DCGM_FI_DEV_RETIRED_SBE"
    with node(tmp_path, gpus("gpm"), fields=["DCGM_EXP_GPU_HEALTH_STATUS", retired]) as engine:
        engine.until(is_well)
        assert [retired in line for line in engine.log().splitlines()
                if "event=missing" in line] == [True]


def test_a_groups_health_watch_logs_no_missing_field(tmp_path):
    with node(tmp_path, gpus("gpm"), "-c", 200, fields=[TEMP]) as engine:
        engine.until(is_well)
        dcgmi(engine, "health -s a -u 5")
    with Engine(tmp_path / "engine", world=engine.world, fields=[TEMP]) as engine:
        engine.until(is_well)
        assert "event=missing" not in engine.log()


def test_waits_for_xids_that_queued_for_the_lock_are_not_taken_for_hangs(tmp_path):
    with node(tmp_path, gpus("gpm", 8), "--driver-timeout", "2s", fields=[TEMP]) as engine:
        engine.until(is_well)
        before = workers(engine, "nvml")
        inject(engine, "slow", delay=0.5, lock=True)
        wait_for(lambda: fired(engine)[0] >= 5 * 8, 90)  # past the end of each GPU's wait
        assert workers(engine, "nvml") == before
        assert not any(events(engine, gpu, "fault") for gpu in range(8))
