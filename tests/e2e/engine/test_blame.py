"""No GPU answers for a slow driver, a paused machine, its neighbour or our own limits."""

import contextlib
import os
import signal
import time

import pytest

import harness
from faults import Witness, all_at_once, clear, events, gpus, inject, node, workers
from harness import GRAPHICS, UTIL, ask, wait_for

TEMP = "DCGM_FI_DEV_GPU_TEMP"
DEFAULT_TIMEOUT = ["--driver-timeout", "3s"]
WELL, UNKNOWN = 0, 3


def blamed(page):
    return [int(labels["gpu"]) for labels, value in page.rows("warpgauge_gpu_health")
            if value in (1, 2)]


def reasons(page):
    return {labels["reason"] for labels, _ in page.rows("warpgauge_field_missing")}


def pages(engine, seconds):
    """Scrapes for a while. No page may blame a GPU or the node."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        page = engine.scrape()
        assert not blamed(page), page.text
        assert page.value("warpgauge_node_health", None) not in (1, 2), page.text
        yield page
        time.sleep(0.1)


def health_says(engine, *statuses):
    """`warpgauge health` has no incident to show, and exits with one of these."""
    done = engine.command("health")
    assert done.returncode in statuses and "reset" not in done.stdout, done.stdout + done.stderr


def becomes_well(engine):
    engine.until(lambda page: page.value("warpgauge_node_health", None) == WELL, 30)
    health_says(engine, WELL)


def slow_down(folder, count, delay, lock):
    with node(folder, gpus("gpm", count), "-c", 1000, *DEFAULT_TIMEOUT) as engine:
        witness = Witness(engine, count)
        witness.whole()
        before = workers(engine, "nvml")
        inject(engine, "slow", delay=delay, lock=lock)
        for page in pages(engine, 12):
            assert reasons(page) <= {"pending"}, page.text
        health_says(engine, WELL, UNKNOWN)
        assert workers(engine, "nvml") == before
        assert not any(events(engine, gpu, "fault") for gpu in range(count))
        clear(engine)
        witness.whole()
        becomes_well(engine)


def test_a_slow_driver_is_not_a_hung_one(tmp_path):
    all_at_once(tmp_path, slow_down, [(8, 0.5, True), (8, 2, False), (1, 2, True), (2, 1, True)])


def test_a_gpu_that_hangs_under_a_slow_driver_is_still_found(tmp_path):
    with node(tmp_path, gpus("gpm", 3), "-c", 2000, *DEFAULT_TIMEOUT, fields=[TEMP]) as engine:
        engine.settled()
        inject(engine, "slow", delay=0.02, lock=True)
        inject(engine, "hang", 1, call="nvmlDeviceGetTemperature")
        assert blamed(engine.until(blamed, 30)) == [1]
        assert not events(engine, 0, "fault") and not events(engine, 2, "fault")


def break_every_gpu(folder, fault, reason):
    with node(folder, gpus("gpm", 4), "-c", 300, "--driver-timeout", "500ms") as engine:
        witness = Witness(engine, 4)
        witness.whole()
        inject(engine, **fault)
        seen = set().union(*map(reasons, pages(engine, 8)))
        assert reason in seen or any(reason in reasons(page) for page in pages(engine, 30))
        remedies = {field["reason"]["remedy"] for gpu in engine.status()["gpus"]
                    for field in gpu["fields"] if "reason" in field}
        assert not any("reset" in remedy or "reboot" in remedy for remedy in remedies)
        clear(engine)
        witness.whole(60)
        becomes_well(engine)


def test_a_driver_that_hangs_or_crashes_for_every_gpu_is_blamed_on_none(tmp_path):
    all_at_once(tmp_path, break_every_gpu, [
        ({"kind": "hang", "call": "nvmlDeviceGetUtilizationRates", "lock": True}, "hung"),
        ({"kind": "hang", "call": "nvmlGpmSampleGet"}, "hung"),
        ({"kind": "crash", "call": "nvmlDeviceGetUtilizationRates"}, "crashed")])


def hang_the_only_gpu(folder, source, fault, field):
    with node(folder, gpus(source), "-c", 300, "--driver-timeout", "1s") as engine:
        witness = Witness(engine, 1)
        witness.whole()
        inject(engine, "hang", 0, **fault)
        engine.until(lambda page: blamed(page) and page.missing().get(field) == "hung", 30)
        assert engine.command("health").returncode == 1
        clear(engine)
        witness.whole(60)
        becomes_well(engine)


def test_the_only_gpu_is_blamed_when_it_hangs_twice_and_is_well_once_it_answers(tmp_path):
    all_at_once(tmp_path, hang_the_only_gpu, [
        ("gpm", {"call": "nvmlDeviceGetUtilizationRates"}, UTIL), ("gpm", {}, UTIL),
        ("gpm", {"lock": True}, UTIL), ("gpm", {"call": "nvmlGpmSampleGet"}, GRAPHICS),
        ("pm", {"call": "cuptiPmSamplingDecodeData"}, GRAPHICS)])


def pause(folder, names, seconds):
    with node(folder, gpus("gpm", 2) + gpus("pm", 2), "-c", 300, *DEFAULT_TIMEOUT) as engine:
        witness = Witness(engine, 4)
        witness.whole()
        # So that the pause finds lanes inside their calls.
        inject(engine, "slow", call="nvmlDeviceGetUtilizationRates", delay=0.3)
        wait_for(lambda: ask(engine, "list_faults")["faults"][0]["fired"] >= 4)
        paused = [pid for pid, name in engine.processes().items() if name in names]
        try:
            for pid in paused:
                os.kill(pid, signal.SIGSTOP)
            if "warpgauge" in names:
                time.sleep(seconds)
            else:
                assert not any("hung" in reasons(page) for page in pages(engine, seconds))
        finally:
            for pid in paused:
                with contextlib.suppress(ProcessLookupError):  # a stopped worker is replaced
                    os.kill(pid, signal.SIGCONT)
        assert not any(reasons(page) & {"hung", "stalled"} for page in pages(engine, 2))
        witness.whole()
        assert "reason=hung" not in engine.log()
        becomes_well(engine)
        if "warpgauge" in names:
            assert not any(events(engine, gpu, "fault") for gpu in range(4))


def test_time_in_which_we_did_not_run_counts_against_nobody(tmp_path):
    everything = ["warpgauge", "wg-launcher", "wg-nvml", "wg-pm"]
    all_at_once(tmp_path, pause, [(everything, 2.8), (everything, 4), (everything, 13),
                                  (["warpgauge"], 13), (["wg-nvml", "wg-pm"], 4),
                                  (everything[1:], 8)])


def start_slowly(folder, source, call):
    # Thirteen timeouts, as 40 s is to the default.
    scenario = {"gpus": gpus(source), "faults": [{"kind": "slow", "call": call, "delay": 13}]}
    with node(folder, scenario, "-c", 300, "--driver-timeout", "1s") as engine:
        assert any(page.rows(GRAPHICS) for page in pages(engine, 60)), engine.scrape().text
        assert ask(engine, "list_faults")["faults"][0]["fired"] == 1
        assert f"{call} is slow to return" in engine.log() and "reason=hung" not in engine.log()
        becomes_well(engine)


def test_a_slow_initialisation_is_waited_for(tmp_path):
    all_at_once(tmp_path, start_slowly, [("gpm", "nvmlInit_v2"), ("pm", "cuInit")])


def test_a_limit_that_forbids_a_thread_is_named(serve, plain_build):
    engine = serve(gpus("gpm", 8), "-c", 300, fields=[UTIL, GRAPHICS], command=[
        "prlimit", "--as=209715200", "--stack=8388608", harness.PROGRAM, "serve"])
    wait_for(lambda: "event=fault" in engine.log() or "ended the process" in engine.log())
    assert list(pages(engine, 2))
    assert "the limit on address space (RLIMIT_AS) is 200 MiB" in engine.log()
    assert "ended the process" not in engine.log() and "layer=library" not in engine.log()
    health_says(engine, WELL, UNKNOWN)


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM, signal.SIGXCPU])
def test_a_worker_that_is_ended_from_outside_blames_no_gpu(tmp_path, ending):
    with node(tmp_path, gpus("gpm", 2), "-c", 300, fields=[UTIL]) as engine:
        engine.settled()
        inject(engine, "hang", 1, call="nvmlDeviceGetUtilizationRates", count=1)
        wait_for(lambda: ask(engine, "list_faults")["faults"][0]["fired"])
        os.kill(workers(engine, "nvml")[None], ending)
        fault = wait_for(lambda: events(engine, 1, "fault"))[0]
        assert fault["text"].startswith("the worker") and "layer=library" not in engine.log()
        assert list(pages(engine, 1))
