"""What keeps collection cheap, and the floors that bench/gpu compares it with."""

import os
import re
import subprocess
import time

from harness import BUILD, UTIL, ask, wait_for

LICENSE = "DCGM_FI_DEV_VGPU_LICENSE_STATUS"


def test_a_round_asks_neither_for_mig_mode_nor_for_a_licence_that_cannot_exist(serve):
    engine = serve([{"profile": "h100"}], "-c", 100, "--allow-injection", fields=[UTIL, LICENSE])
    engine.settled()
    for call in ("nvmlDeviceGetMigMode", "nvmlDeviceGetGridLicensableFeatures_v4"):
        engine.inject("error", "--call", call)
    first = engine.scrape().value("warpgauge_source_last_success_timestamp_seconds", source="nvml")
    page = engine.until(lambda page: page.value("warpgauge_source_last_success_timestamp_seconds",
                                                source="nvml") > first + 1.5)
    assert page.value(LICENSE) == 0
    assert [fault["fired"] for fault in ask(engine, "list_faults")["faults"]] == [0, 0]


def floor(world, program, *arguments):
    return subprocess.Popen(
        [BUILD / "bench" / program, *map(str, arguments)], stdout=subprocess.PIPE, text=True,
        env={**os.environ, "LD_LIBRARY_PATH": world.libraries, "WARPGAUGE_SIM_WORLD": world.path})


def test_the_floor_reads_round_after_round(make_world):
    with floor(make_world([{"profile": "h100"}]), "nvml_floor", 120) as process:
        assert process.stdout.readline() == "ready\n"
        time.sleep(0.6)
        failure = process.poll()
        process.terminate()
    assert failure is None


def test_the_bare_sampler_counts_its_samples(make_world):
    world = make_world([{"profile": "h100"}])
    with floor(world, "bare_sampler", "evaluate", 10_000, 200, 8,
               "sys__cycles_elapsed.max") as process:
        assert process.stdout.readline() == "ready\n"
        time.sleep(0.5)
        process.terminate()
        decoded, _, expected = process.stdout.read().split()
    assert process.returncode == 0 and 0 < int(decoded) <= int(expected) + 1


def test_workers_do_not_preempt_and_debug_says_how_long_they_take(serve):
    engine = serve([{"profile": "h100"}], "--debug", fields=[UTIL])
    wait_for(lambda: re.search(r"GPU 0: collecting from nvml took [\d.]+ ms: ok", engine.log()))
    worker = int(re.search(r"started the nvml worker (\d+)", engine.log())[1])
    assert os.sched_getscheduler(worker) == os.SCHED_BATCH
