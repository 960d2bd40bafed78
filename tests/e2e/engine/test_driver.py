"""GPUs, drivers and libraries that are absent, refuse, lie, or come and go."""

import subprocess
import time
import urllib.error

import pytest

from faults import (DEFAULTS, FIELDS, TRUTH, Witness, all_at_once, clear, cpu_seconds, events, gpus,
                    inject, is_running, node, workers)
from harness import GRAPHICS, SIM, UTIL, ask, wait_for

POWER = "DCGM_FI_DEV_POWER_USAGE"
FAST = [*DEFAULTS, "-c", 300]
MIXED = gpus("gpm") + gpus("pm")


def http_status(engine, path):
    try:
        return engine.get(path).status
    except urllib.error.HTTPError as error:
        return error.code


def field_of(engine, name, gpu=0):
    return next(field for field in engine.status()["gpus"][gpu]["fields"] if field["name"] == name)


def lose_gpu_1(folder, source):
    with node(folder, gpus(source, 3), "-c", 1000) as engine:
        witness = Witness(engine, 3)
        identity = witness.whole().rows("warpgauge_gpu_health", gpu=1)[0][0]
        inject(engine, "xid", 1, code=79)
        inject(engine, "lost", 1)
        page = witness.until(lambda page: page.missing(1) == dict.fromkeys(FIELDS, "gpu_lost"))
        assert page.rows("warpgauge_gpu_health", gpu=1) == [(identity, 2)]
        assert page.value("warpgauge_gpus_expected", None) == 3
        assert page.value("warpgauge_gpus_working", None) == 2

        def refused_calls():
            return sum(fault["fired"] for fault in ask(engine, "list_faults")["faults"])

        calls, cpu = refused_calls(), cpu_seconds(engine)
        witness.watch(4)
        assert refused_calls() - calls < 40 and cpu_seconds(engine) - cpu < 2
        witness.read_after(time.time(), source, [0, 2])
        assert not engine.events(0) and not engine.events(2)
        witness.assert_no_fault_shown([0, 2])
        engine.world.tool("reset", engine.world.path, 1)  # nothing less ends an Xid 79
        clear(engine)
        page = witness.whole(60)
        assert page.rows("warpgauge_gpu_health", gpu=1) == [(identity, 0)]
        assert page.value("warpgauge_gpus_working", None) == 3


def test_a_lost_gpu_keeps_its_identity_causes_no_spin_and_returns(tmp_path):
    all_at_once(tmp_path, lose_gpu_1, [("gpm",), ("pm",)])


def test_a_gpu_that_is_lost_from_the_start_does_not_hold_up_the_others(tmp_path):
    scenario = {"gpus": gpus("pm", 3), "faults": [{"kind": "lost", "gpu": 1}]}
    with node(tmp_path, scenario, *FAST) as engine:
        witness = Witness(engine, 3)
        page = witness.until(lambda page: witness.is_whole(page, [0, 2]))
        assert page.missing(1) == dict.fromkeys(FIELDS, "gpu_lost")
        clear(engine)
        witness.whole(60)


def test_a_broken_gpu_that_still_answers_is_noticed_by_its_recovery_action(serve):
    page = serve(gpus("gpm") + gpus("gpm", fields={"230": 1}), fields=[UTIL]).settled()
    assert [page.value("warpgauge_gpu_recovery_action", gpu) for gpu in (0, 1)] == [0, 1]
    assert [page.value("warpgauge_gpu_health", gpu) for gpu in (0, 1)] == [0, 2]


def outlast_the_driver(folder, kind, late):
    scenario = {"gpus": MIXED, "faults": [{"kind": kind}] if late else []}
    with node(folder, scenario, *FAST) as engine:
        witness = Witness(engine, 2)
        if not late:
            witness.whole()
            inject(engine, kind)
        page = witness.until(lambda page: len(page.rows(
            "warpgauge_field_missing", reason="no_driver")) == len(FIELDS) * (1 if late else 2))
        assert not any(page.rows(field) for field in FIELDS)
        assert (http_status(engine, "/health"), http_status(engine, "/ready")) == (200, 503)
        if kind == "mismatch":
            wait_for(lambda: "the library is libnvidia-ml.so.1 but the kernel module is"
                     in engine.log())
        clear(engine)
        page = witness.whole()
        assert page.value("warpgauge_gpus_expected", None) == 2
        assert http_status(engine, "/ready") == 200
        inject(engine, "xid", 1, after=1)
        witness.until(lambda page: page.value("warpgauge_xid_total", 1) == 1)
        assert not any(gpu["unclean_exits"] for gpu in engine.world.gpus())


def test_a_driver_that_is_late_reloaded_or_drifts_in_version_is_picked_up(tmp_path):
    """Meanwhile no stale value stays under a green readiness check."""
    all_at_once(tmp_path, outlast_the_driver,
                [(kind, late) for kind in ("no-driver", "mismatch") for late in (True, False)])


def test_libraries_that_appear_later_are_loaded_by_versioned_name(serve, make_world, tmp_path):
    """As under WSL, there is no device node and no unversioned library."""
    world, folder = make_world(gpus("pm")), tmp_path / "libraries"
    folder.mkdir()
    for name in ("libnvidia-ml.so.1", "libcuda.so.1"):
        (folder / name).touch()  # unusable, and in the way of a real driver's

    def install(name):
        (folder / "new").symlink_to(world.libraries / name)
        (folder / "new").rename(folder / name)

    engine = serve(None, *FAST, fields=FIELDS, env={
        "LD_LIBRARY_PATH": str(folder), "WARPGAUGE_CUPTI_DIR": str(folder),
        "WARPGAUGE_SIM_WORLD": str(world.path)})
    witness = Witness(engine, 1)
    witness.until(lambda page: page.rows("warpgauge_field_missing", reason="no_driver"))
    install("libnvidia-ml.so.1")
    assert witness.absent(0, GRAPHICS, "no_library").value(UTIL) == TRUTH[UTIL]
    assert "libcuda" in field_of(engine, GRAPHICS)["reason"]["text"]
    install("libcuda.so.1")
    wait_for(lambda: "libcupti" in field_of(engine, GRAPHICS)["reason"]["text"], 30)
    install("libcupti.so.13")
    witness.whole(60)


def test_counters_that_a_profiler_holds_are_busy_until_it_lets_go(serve, make_world):
    """GPM neither locks out a tool such as Nsight, nor is locked out by it."""
    world = make_world(gpus("gpm") + gpus("pm", 2))
    holders = [subprocess.Popen([SIM, "hold", world.path, str(gpu)], stdin=subprocess.PIPE,
                                stdout=subprocess.PIPE) for gpu in (0, 1)]
    with holders[0], holders[1]:
        assert [holder.stdout.readline() for holder in holders] == [b"held\n"] * 2
        engine = serve(world, *FAST, fields=FIELDS)
        witness = Witness(engine, 3)
        witness.until(lambda page: witness.is_whole(page, [0, 2]))
        page = witness.absent(1, GRAPHICS, "busy")
        assert page.value(UTIL, 1) == TRUTH[UTIL] and page.value("warpgauge_gpu_health", 1) == 0
        assert field_of(engine, GRAPHICS, 1)["reason"]["layer"] == "other_tool"
    witness.whole()
    assert [gpu["owner"] is not None for gpu in world.gpus()] == [False, True, True]


def test_without_sys_admin_all_but_counter_sampling_works(serve):
    engine = serve({"gpus": MIXED, "profiling_admin_only": True}, *FAST, fields=FIELDS)
    witness = Witness(engine, 2)
    witness.until(lambda page: witness.is_whole(page, [0]))
    assert witness.absent(1, GRAPHICS, "no_permission").value(UTIL, 1) == TRUTH[UTIL]
    remedy = field_of(engine, GRAPHICS, 1)["reason"]["remedy"]
    assert "SYS_ADMIN" in remedy and "NVreg_RestrictProfilingToAdminUsers" in remedy
    wait_for(lambda: "wg-pm" not in engine.processes().values(), 30)


def test_each_missing_metric_has_an_explanation_of_its_own(serve, tmp_path):
    engines = [
        (serve("k80", fields=[GRAPHICS]), GRAPHICS, "unsupported"),
        (serve(gpus("pm"), fields=[GRAPHICS], env={"WARPGAUGE_CUPTI_DIR": str(tmp_path)}),
         GRAPHICS, "no_library"),
        (serve(gpus("pm"), "--profiling-source", "gpm", fields=[GRAPHICS]),
         GRAPHICS, "unsupported"),
        (serve(gpus("gpm", unsupported=["nvmlDeviceGetUtilizationRates"]), fields=[UTIL]),
         UTIL, "unsupported")]
    assert all(engine.settled().missing() == {field: why} for engine, field, why in engines)
    reasons = [field_of(engine, field)["reason"] for engine, field, _ in engines]
    assert len({reason["text"] for reason in reasons}) == len(engines)
    assert len({reason["remedy"] for reason in reasons}) == len(engines)
    assert [reason["cause"] for reason in reasons[1:3]] == ["no_cupti", "no_gpm"]


def test_unsupported_entries_and_placeholders_are_never_shown_as_numbers(tmp_path):
    energy = "DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION"
    scenario = gpus("gpm") + gpus("gpm", fields={"83": None})
    with node(tmp_path, scenario, *FAST, fields=[energy, UTIL, "DCGM_FI_DEV_FB_USED"]) as engine:
        page = engine.settled()
        assert page.missing(1) == {energy: "unsupported"} and not page.missing(0)
        for call in ("FieldValues", "UtilizationRates", "MemoryInfo_v2"):
            inject(engine, "impossible", 0, call=f"nvmlDeviceGet{call}")

        def all_are_dropped(page):
            assert all(value < 2 ** 40 for _, _, value in page.samples), page.text
            return list(page.missing().values()) == ["implausible"] * 3

        engine.until(all_are_dropped)
        clear(engine)
        engine.until(lambda page: not page.missing(), 30)


def test_link_rates_are_gauges_in_exact_units_and_never_dead(serve):
    rates = {"pcie_tx": 3e9, "pcie_rx": 5e9, "nvlink_tx": 7e9, "nvlink_rx": 11e9}
    fields = {f"DCGM_FI_PROF_{name.upper()}_BYTES": rate for name, rate in rates.items()}
    fields["DCGM_FI_DEV_NVLINK_BANDWIDTH_TOTAL"] = 18e9 / 1024 / 1000
    engine = serve([{"profile": profile, "load": {"like": "fp32", **rates}}
                    for profile in ("h100", "a100")], "-c", 1000, fields=list(fields))
    page = engine.until(lambda page: all(
        page.value(field, gpu) == pytest.approx(rate, rel=0.01)
        for field, rate in fields.items() for gpu in (0, 1)))
    assert all(f"# TYPE {field} gauge" in page.text for field in fields)


def test_a_passing_error_does_not_hide_a_link_for_good(serve):
    field = "DCGM_FI_PROF_NVLINK_TX_BYTES_PER_LINK"
    fault = {"kind": "error", "call": "nvmlDeviceGetNvLinkState", "count": 1}
    no_batch = {"kind": "error", "field": 165}  # so that each link is asked for alone
    engine = serve({"gpus": gpus("gpm"), "faults": [fault, no_batch]}, *FAST, fields=[field])
    assert len(engine.until(lambda page: page.rows(field)).rows(field)) == 18


def test_unified_memory_leaves_out_the_framebuffer_and_says_why(serve):
    calls = ["nvmlDeviceGetMemoryInfo", "nvmlDeviceGetMemoryInfo_v2"]
    engine = serve(gpus("gpm", unsupported=calls), fields=[*FIELDS, "DCGM_FI_DEV_FB_USED"])
    assert engine.settled().missing() == {"DCGM_FI_DEV_FB_USED": "unsupported"}
    assert "shared with the host" in field_of(engine, "DCGM_FI_DEV_FB_USED")["reason"]["text"]


def test_a_release_for_maintenance_ends_every_process_with_a_handle(tmp_path):
    with node(tmp_path, gpus("pm", 2), *FAST) as engine:
        witness = Witness(engine, 2)
        witness.whole()
        holders = [*workers(engine, "nvml").values(), *workers(engine, "pm").values()]
        ask(engine, "release", gpus=[1])
        assert not any(map(is_running, holders)) and engine.world.gpus()[1]["owner"] is None
        inject(engine, "lost", 1)  # as during a reset
        page = witness.watch(1.5)
        assert page.missing(1) == dict.fromkeys(FIELDS, "released")
        # NVML opens every GPU as it starts, so reading GPU 0 would open GPU 1 again.
        assert page.missing(0) == dict.fromkeys(FIELDS, "released")
        assert not engine.status()["workers"]
        assert ask(engine, "list_faults")["faults"][0]["fired"] == 0
        clear(engine)
        ask(engine, "resume")
        witness.whole()


def repeat_a_fault(folder, source, fault):
    scenario = gpus(source, unsupported=["nvmlDeviceGetTemperature"])
    with node(folder, scenario, "-c", 100,
              fields=[*FIELDS, POWER, "DCGM_FI_DEV_GPU_TEMP"]) as engine:
        Witness(engine, 1).whole()
        inject(engine, **fault)
        engine.until(lambda page: len(page.missing()) > 1)
        time.sleep(6)
        lines = [line.partition(" ")[2] for line in engine.log().splitlines()]
        assert sum("GPU_TEMP" in line for line in lines) == 1
        assert max(map(lines.count, lines)) <= 3 and len(events(engine, 0, "fault")) <= 6


def test_lasting_trouble_does_not_flood_the_log(tmp_path):
    all_at_once(tmp_path, repeat_a_fault, [
        ("gpm", {"kind": "error", "call": "nvmlDeviceGetPowerUsage"}),
        ("gpm", {"kind": "error", "call": "nvmlDeviceGetPowerUsage", "code": 21}),
        ("gpm", {"kind": "crash", "call": "nvmlDeviceGetPowerUsage"}),
        ("gpm", {"kind": "frozen", "until": "cleared"}),
        *(("pm", {"kind": kind, "until": "cleared"})
          for kind in ("empty", "overflow", "impossible", "lost", "no-driver", "crash"))])
