"""A driver call that never returns, or that crashes, costs one GPU its values and no more."""

import ctypes
import os
import signal
import time

import pytest

from faults import (Witness, all_at_once, clear, events, gpus, inject, is_running, last_success,
                    node, workers)
from harness import GRAPHICS, UTIL, wait_for

CALLS = {"nvml": "nvmlDeviceGetUtilizationRates", "gpm": "nvmlGpmSampleGet",
         "pm": "cuptiPmSamplingDecodeData"}
REASONS = {"hang": "hung", "crash": "crashed"}
OTHERS = [0, 2, 3]
TIMEOUT = 10  # seconds; a busy machine can hold a sound worker up for the default of 3
PTRACE_SEIZE = 0x4206


def break_gpu_1(folder, source, kind, lock, every_call, timeout=TIMEOUT):
    """Returns the seconds until its values were gone and until the others were fresh.

    Those are for bench/recovery_times.py.
    """
    field, worker_kind = UTIL if source == "nvml" else GRAPHICS, "pm" if source == "pm" else "nvml"
    with node(folder, gpus(source, 4), "-c", 1000, "--driver-timeout", f"{timeout}s") as engine:
        witness = Witness(engine, 4)
        witness.whole()
        assert not any(map(engine.events, range(4)))
        inject(engine, kind, 1, **({"lock": True} if lock else {}),
               **({} if every_call else {"call": CALLS[source]}))
        begun = time.time()
        witness.until(lambda page: page.value(field, 1) is None)
        expired = time.time() - begun
        fault = wait_for(lambda: [event for event in events(engine, 1, "fault")
                                  if (event["source"] == "pm") == (source == "pm")], 60)[0]
        assert every_call or CALLS[source] in fault["text"]

        page = witness.read_after(fault["time"], source, OTHERS)
        fresh = max(last_success(page, gpu, source) for gpu in OTHERS)
        others_back = fresh - fault["time"] + (timeout if kind == "hang" else 0)
        witness.absent(1, field, REASONS[kind])
        shared = workers(engine, worker_kind)[None]
        # It fails again in a worker of its own, and that costs the others nothing.
        # If every call of a worker fails, it is a matter of chance which source's is judged.
        witness.until(lambda page: page.value("warpgauge_gpu_health", 1) == 1 and (
            len(events(engine, 1, "new_worker")) if every_call and source == "gpm" else
            page.value("warpgauge_source_restarts_total", 1, source=source)) >= 2, 90)
        page = witness.read_after(time.time(), source, OTHERS)
        assert workers(engine, worker_kind)[None] == shared and page.value(field, 1) is None
        assert [page.value("warpgauge_gpu_health", gpu) for gpu in range(4)] == [0, 1, 0, 0]
        assert not any(events(engine, gpu, "fault") for gpu in OTHERS)
        if not (every_call or lock or source == "nvml"):
            witness.until(lambda page: page.value(UTIL, 1) is not None)

        clear(engine)
        witness.whole(60)
        assert 1 in workers(engine, worker_kind)
        engine.process.send_signal(signal.SIGHUP)
        witness.until(lambda page: witness.is_whole(page) and not any(
            worker["gpu"] == 1 or worker["retiring"] for worker in engine.status()["workers"]))
        witness.until(lambda page: page.value("warpgauge_gpu_health", 1) == 0)
        assert not any(gpu["unclean_exits"] for gpu in engine.world.gpus())
        return expired, others_back


@pytest.mark.parametrize("kind, lock", [("hang", False), ("hang", True), ("crash", False)])
def test_a_call_that_never_returns_or_a_library_that_crashes_costs_one_gpu(
        tmp_path, kind, lock):
    cases = [(source, kind, lock, False) for source in CALLS]
    cases += [(source, kind, lock, True) for source in ("gpm", "pm")]
    all_at_once(tmp_path, break_gpu_1, cases)


def test_a_lock_held_by_the_wait_for_xids_is_pinned_on_its_gpu(tmp_path):
    with node(tmp_path, gpus("gpm", 4), "-c", 500, "--driver-timeout", "2s") as engine:
        witness = Witness(engine, 4)
        witness.whole()
        inject(engine, "hang", 2, call="nvmlEventSetWait_v2", lock=True)
        inject(engine, "xid", 2)
        wait_for(lambda: events(engine, 2, "fault"), 30)
        witness.until(lambda page: witness.is_whole(page, [0, 1, 3]))
        assert witness.is_whole(witness.watch(3), [0, 1, 3])
        assert not any(events(engine, gpu, "fault") for gpu in (0, 1, 3))


def hang_everything(folder, source, call, lock):
    fault = {"kind": "hang", "lock": lock, "call": call}
    scenario = {"gpus": gpus(source, 8), "faults": [fault] if "Init" in call else []}
    with node(folder, scenario, "-c", 300, "--driver-timeout", "500ms") as engine:
        witness = Witness(engine, 8)
        if "Init" not in call:
            witness.whole()
            inject(engine, **fault)
        field = GRAPHICS if source == "pm" else UTIL
        witness.until(lambda page: not page.rows(field) and call in engine.log() and
                      page.rows("warpgauge_field_missing", field=field, reason="hung"))
        most = 0
        for _ in range(30):
            assert not witness.watch(0.1).rows(field)
            most = max(most, len(engine.processes()))
        assert most <= 2 + 8, "a hang of the whole driver must not give each GPU a worker"
        assert engine.get("/health").status == 200
        clear(engine)
        witness.whole(60)


def test_a_hang_of_every_gpu_or_in_initialisation_is_reported_and_outlived(tmp_path):
    all_at_once(tmp_path, hang_everything, [
        ("nvml", "nvmlInit_v2", False), ("pm", "cuInit", False),
        *((source, CALLS[source], lock) for source in ("nvml", "pm") for lock in (False, True))])


def stop_workers(folder, source):
    kind = "pm" if source == "pm" else "nvml"
    with node(folder, gpus(source, 2), "-c", 300, "--driver-timeout", "500ms") as engine:
        witness = Witness(engine, 2)
        witness.whole()
        stopped = []
        for _ in range(3):
            fresh = wait_for(lambda: [pid for pid in workers(engine, kind).values()
                                      if pid and pid not in stopped], 30)
            os.kill(fresh[0], signal.SIGSTOP)
            stopped.append(fresh[0])
            witness.until(lambda _: fresh[0] not in workers(engine, kind).values())
        witness.until(lambda page: witness.is_whole(page) and not any(map(is_running, stopped)))
        wait_for(lambda: len(engine.processes()) <= 5)


def test_workers_that_ignore_us_do_not_pile_up(tmp_path):
    all_at_once(tmp_path, stop_workers, [("gpm",), ("pm",)])


def test_workers_that_cannot_be_killed_are_not_replaced_without_bound(tmp_path):
    """To its parent, a traced process has not ended until the tracer has waited for it."""
    with node(tmp_path, gpus("gpm"), "-c", 300) as engine:
        witness, held = Witness(engine, 1), []
        try:
            for _ in range(2):
                witness.until(lambda page: witness.is_whole(page) and
                              workers(engine, "nvml").get(None) not in [None, 0, *held])
                pid = workers(engine, "nvml")[None]
                if ctypes.CDLL(None).ptrace(PTRACE_SEIZE, pid, None, None) != 0:
                    pytest.skip("this machine does not let a test trace its own processes")
                held.append(pid)
                engine.process.send_signal(signal.SIGHUP)
            wait_for(lambda: engine.log().count("is being killed") == 2)
            engine.process.send_signal(signal.SIGHUP)
            witness.absent(0, UTIL, "hung")
            witness.watch(2)
            assert sorted(worker["pid"] for worker in engine.status()["workers"]) == sorted(held)
            assert "cannot be killed" in engine.log() and engine.get("/health").status == 200
        finally:
            for pid in held:
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
        witness.whole(60)


def test_restarting_one_gpu_is_no_hang_and_loses_no_xid(tmp_path):
    """Its new session has to wait for the old one's wait for Xids."""
    with node(tmp_path, gpus("gpm", 2), "-c", 500, "--driver-timeout", "2s") as engine:
        witness = Witness(engine, 2)
        witness.whole()
        before = workers(engine, "nvml")
        assert engine.command("restart", "--gpu", 1).returncode == 0
        witness.watch(3)
        inject(engine, "xid", 1, code=43)
        witness.until(lambda page: page.value("warpgauge_xid_total", 1, xid=43) == 1)
        assert workers(engine, "nvml") == before and not events(engine, 1, "fault")
