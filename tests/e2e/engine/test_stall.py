"""Sampling that dies is never read as 0, and heals; sampling that lives raises no alarm."""

import contextlib
import itertools
import random
import time

import pytest

from faults import (FIELDS, TOLERANCE, TRUTH, Witness, all_at_once, clear, events, gpus, inject,
                    node, workers)
from harness import DRAM, GRAPHICS, SM, TENSOR, UTIL, Engine, wait_for

CUPTI_MIB = 105  # what the real library takes in each process, and the stand-in does not
DEFAULT_CAP = ["--pm-memory", 192]
KINDS = {"pm": ["empty", "frozen"], "gpm": ["frozen"]}


def outage(engine, gpu):
    """The times of the first alarm and of the last recovery, once there has been one."""
    story = events(engine, gpu, "fault", "check", "recovery")
    return story and story[-1]["kind"] == "recovery" and (story[0]["time"], story[-1]["time"])


def stall_gpu_3(folder, source, interval, kind, cure, xid, phase):
    """Returns the seconds to detection and then to recovery, for bench/recovery_times.py."""
    started = time.monotonic()
    with node(folder, gpus(source, 4), *(["-c", 1000] if interval == 1 else [])) as engine:
        witness = Witness(engine, 4)
        witness.whole()
        first_workers = workers(engine, "pm" if source == "pm" else "nvml")
        if xid:
            inject(engine, "xid", 3, code=13)
            inject(engine, "xid", 3, code=31)
        inject(engine, kind, 3, until=cure, after=phase)
        begun = time.time() + phase
        witness.until(lambda page: witness.is_whole(page) and outage(engine, 3), interval + 30)
        # The mean of the interval that held the fault must be seen too.
        witness.watch(max(2, started + interval + 2 - time.monotonic()))
        detected, recovered = outage(engine, 3)
        page = witness.read_after(recovered, source, [0, 1, 2, 3])

        witness.assert_no_fault_shown(range(3))
        assert interval == 1 or not any(witness.reasons[:3])  # these readings last for 90 s
        assert witness.reasons[3] <= {"stalled", "pending"}
        assert page.value("warpgauge_gpu_health", 3) == 0
        for gpu in range(3):
            assert not engine.events(gpu)
            assert page.value("warpgauge_source_restarts_total", gpu, source=source) == 0
        now = workers(engine, "pm" if source == "pm" else "nvml")
        assert now[None] == first_workers[None] and (3 in now) == (cure == "worker")
        assert not any(gpu["unclean_exits"] for gpu in engine.world.gpus())
        return detected - begun, recovered - detected, witness.worst_error, witness.reasons[3]


@pytest.mark.parametrize("interval", [30, 1])
@pytest.mark.parametrize("source", ["pm", "gpm"])
def test_profiling_that_dies_never_reads_0_and_heals_alone(tmp_path, source, interval):
    phases = random.Random(f"{source} {interval}")
    faults = [*itertools.product(KINDS[source], ["session", "worker"]), ("frozen-sm", "session")]
    cases = [(source, interval, *fault, xid, phases.uniform(0.2, min(interval + 1, 24)))
             for fault in faults for xid in (True, False)]
    _, _, errors, reasons = zip(*all_at_once(tmp_path, stall_gpu_3, cases))
    assert any("stalled" in seen for seen in reasons)
    print(f"worst error {max(errors):.4f}")


def test_the_shipped_scenario_shows_the_stall_with_one_command(tmp_path):
    with Engine(tmp_path, "--simulate", "xid-stall", "--driver-timeout", "1m") as engine:
        witness = Witness(engine, 4, {field: TRUTH[field] for field in (GRAPHICS, DRAM, UTIL)})
        witness.whole()
        witness.until(lambda page: witness.is_whole(page) and outage(engine, 3), 60)
        story = [event.get("xid", event["kind"]) for event in engine.events(3)]
        assert story == [13, 31, "fault", "rebuild", "recovery"]
        assert all(seen <= {"unsupported"} for seen in witness.reasons[:3])


QUIET_LOADS = {
    "idle": {GRAPHICS: 0, SM: 0, DRAM: 0, UTIL: 0},
    "copy": {GRAPHICS: 0, SM: 0, DRAM: 0.016, UTIL: 99},
    "tiny-copy": {GRAPHICS: 0, SM: 0, DRAM: 0, UTIL: 99},
}


def run_quiet_load(folder, source, load, from_the_start):
    with node(folder, gpus(source, load=load if from_the_start else "fp32"), "-c", 500) as engine:
        engine.settled()
        engine.world.load(0, load)
        engine.until(lambda page: all(
            page.value(field) == pytest.approx(truth, abs=TOLERANCE / 10)
            for field, truth in QUIET_LOADS[load].items()), 30)
        witness = Witness(engine, 1, QUIET_LOADS[load])
        witness.watch(6)
        witness.read_after(time.time(), source, [0])
        assert not events(engine, 0, "fault", "new_worker")
        assert len(events(engine, 0, "check")) <= (load == "tiny-copy" and not from_the_start)
        witness.assert_no_fault_shown([0])


def test_idle_and_copying_gpus_read_0_with_no_alarm(tmp_path):
    all_at_once(tmp_path, run_quiet_load,
                list(itertools.product(KINDS, QUIET_LOADS, [True, False])))


def run_bursts(folder, source, busy, period):
    load = [{"seconds": busy, "like": "fp32"}, {"seconds": period - busy}]
    with node(folder, gpus(source, load=load), "-c", 6000) as engine:
        def has_measured(seconds):
            return lambda page: (page.value("warpgauge_profiled_seconds_total",
                                            unit="graphics") or 0) > seconds

        engine.until(has_measured(13), 40)
        page = engine.scrape()
        assert page.value(GRAPHICS) == pytest.approx(TRUTH[GRAPHICS] * busy / period, abs=TOLERANCE)
        assert not engine.events(0)


def test_sampling_windows_cover_the_whole_interval_of_a_bursty_load(tmp_path):
    shapes = [(1, 6), (0.5, 2), (0.05, 0.3)]
    all_at_once(tmp_path, run_bursts, [(source, *shape) for source in KINDS for shape in shapes])


def break_and_heal(folder, source, kind, reason, text):
    with node(folder, gpus(source, 2), "-c", 500) as engine:
        witness = Witness(engine, 2)
        witness.whole()
        inject(engine, kind, 1, until="cleared")
        page = witness.absent(1, GRAPHICS, reason)
        assert page.value(UTIL, 1) == TRUTH[UTIL] and text in engine.log()
        clear(engine)
        witness.until(witness.is_whole)
        page = witness.watch(1)
        assert not engine.events(0)
        dropped = page.value("warpgauge_source_implausible_total", 1, source=source)
        assert (dropped > 0) == (kind == "impossible")
        mean = (page.value("warpgauge_active_seconds_total", 1, unit="graphics") /
                page.value("warpgauge_profiled_seconds_total", 1, unit="graphics"))
        assert mean == pytest.approx(TRUTH[GRAPHICS], abs=0.002)


def test_still_stamps_overflow_and_impossible_values_stay_out_of_the_means(tmp_path):
    all_at_once(tmp_path, break_and_heal, [
        ("pm", "still", "stalled", "stand"), ("pm", "overflow", "stalled", "overflowed"),
        ("pm", "impossible", "implausible", "cannot be true"),
        ("gpm", "impossible", "implausible", "cannot be true")])


def test_overflow_gets_smaller_sets_first_and_then_a_larger_buffer(tmp_path):
    fields = [*FIELDS, TENSOR, "DCGM_FI_PROF_SM_OCCUPANCY"]
    with node(tmp_path, [{"profile": "a100", "load": "fp32"}], "-c", 1000, *DEFAULT_CAP,
              fields=fields) as engine:
        witness = Witness(engine, 1)

        def shape():
            witness.whole()
            return engine.status()["gpus"][0]["sources"]["pm"]["sets"]

        def has_buffer(mib):
            with open(f"/proc/{workers(engine, 'pm')[None]}/smaps") as maps:
                return any(line.startswith("Anonymous:") and int(line.split()[1]) >= mib * 1024
                           for line in maps)

        def overflow(number):
            inject(engine, "overflow", 0, count=1, until="cleared")
            wait_for(lambda: len(events(engine, 0, "recovery")) == number, 30)

        sets = shape()
        overflow(1)
        assert shape() > sets and not has_buffer(32)
        overflow(2)
        wait_for(lambda: has_buffer(32))


@pytest.mark.usefixtures("plain_build")
def test_eight_gpus_that_flood_their_buffers_heal_within_the_memory_cap(tmp_path):
    scenario = [{"profile": "a100", "count": 8, "load": "fp32", "flood_mb_per_s": 30}]
    with node(tmp_path, scenario, *DEFAULT_CAP, fields=None) as engine:
        witness = Witness(engine, 8, {field: TRUTH[field] for field in (GRAPHICS, DRAM, UTIL)})
        sizes, whole_since = [], [time.monotonic()]

        def has_stayed_whole(page):
            samplers = list(engine.processes().values()).count("wg-pm")
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                sizes.append(engine.pss_mib() + samplers * CUPTI_MIB)
            if not witness.is_whole(page):
                whole_since.append(time.monotonic())
            return time.monotonic() - whole_since[-1] > 4

        witness.until(has_stayed_whole, 60)
        assert all("overflowed" in events(engine, gpu, "fault")[0]["text"] for gpu in range(8))
        print(f"peak {max(sizes):.0f} MiB, whole after {whole_since[-1] - whole_since[0]:.1f} s")
        assert max(sizes) < 400


# In the fresh session's first window, and in the look for signs of life that follows it.
@pytest.mark.parametrize("thaw_s", [0.5, 1.1])
def test_the_window_in_which_stalled_counters_thaw_is_not_published(tmp_path, thaw_s):
    with node(tmp_path, gpus("gpm"), "-c", 1000) as engine:
        witness = Witness(engine, 1)
        witness.whole()
        inject(engine, "frozen", 0, until="cleared")
        witness.until(lambda page: page.missing().get(SM) == "stalled")
        time.sleep(max(0, events(engine, 0, "fault")[0]["time"] + thaw_s - time.time()))
        clear(engine)
        witness.whole()
