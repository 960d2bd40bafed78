"""`warpgauge selftest` on the simulator."""

import json
import os
import pty
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from harness import DRAM, GRAPHICS, PROGRAM, SM, TENSOR, children_of, run, wait_for

H100 = {"profile": "h100"}
LOADS = ["idle", "one_sm", "fp32", "fp64", "tensor", "dram", "pcie_rx", "pcie_tx", "half_duty"]
PCIE_RX = "DCGM_FI_PROF_PCIE_RX_BYTES"


def selftest(world, *flags, **options):
    options.setdefault("stdin", subprocess.DEVNULL)
    return run("selftest", "--simulate", world.path, *flags, timeout=120, **options)


def report_of(world, *flags, status):
    done = selftest(world, "--json", *flags)
    assert done.returncode == status, done.stdout + done.stderr
    return json.loads(done.stdout)


def checks_of(source, result=None):
    return {(check["load"], check["field"]): check for check in source["checks"]
            if result in (None, check["result"])}


@contextmanager
def under_way(world, *flags):
    """A self-test that has printed the rows of its first load."""
    with subprocess.Popen([PROGRAM, "selftest", "--simulate", world.path, *flags],
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert any(line.startswith("idle") for line in process.stdout)
            yield process
        finally:
            process.kill()


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_both_sources_pass_and_other_gpus_are_left_alone(make_world):
    world = make_world([{"profile": "a100", "load": "tensor"}, H100, H100])
    report = report_of(world, "--gpu", 1, status=0)
    gpus = world.gpus()

    assert (report["result"], report["simulated"], report["sms"]) == ("pass", True, 132)
    assert report["uuid"] == gpus[1]["uuid"]
    assert [source["source"] for source in report["sources"]] == ["gpm", "pm"]
    for source in report["sources"]:
        checks = checks_of(source)
        assert checks == checks_of(source, "pass")
        assert list(dict.fromkeys(load for load, _ in checks)) == LOADS
        # Bounds from above only: a slow machine leaves gaps in the load.
        assert 0 < checks["one_sm", SM]["measured"] <= 1 / 132
        assert 0 < checks["half_duty", GRAPHICS]["expected"] <= 0.51
        assert 0 < checks["dram", DRAM]["expected"] <= 0.88
        assert checks["tensor", TENSOR]["expected"] is None
    assert [gpu["sessions"] > 0 for gpu in gpus] == [False, True, False]
    assert (gpus[1]["owner"], gpus[1]["unclean_exits"]) == (None, 0)


def test_what_the_gpu_lacks_is_skipped_with_its_reason(make_world):
    gpm, pm = report_of(make_world([{"profile": "t4"}]), status=0)["sources"]

    assert (gpm["result"], pm["result"]) == ("skipped", "pass")
    assert {check["reason"]["status"] for check in gpm["checks"]} == {"unsupported"}
    skipped = checks_of(pm, "skipped")
    assert {field for _, field in skipped} == {TENSOR}
    assert "two passes" in skipped["tensor", TENSOR]["reason"]["text"]
    assert "measured" not in skipped["tensor", TENSOR]


@pytest.mark.parametrize("scenario, flags, reason", [
    ({"gpus": [{"profile": "k80"}]}, [], "unsupported: "),
    ({"gpus": [H100], "profiling_admin_only": True}, ["--source", "pm"], "no_permission: "),
], ids=["k80", "denied"])
def test_a_run_that_compares_nothing_does_not_pass(make_world, scenario, flags, reason):
    done = selftest(make_world(scenario), *flags)

    assert done.returncode == 2
    assert reason in done.stdout and done.stdout.endswith("Result: skipped\n")


@pytest.mark.parametrize("source", ["gpm", "pm"])
def test_wrong_readings_fail(make_world, source):
    lies = {"sm": 0.003, "tensor": 0.1, "pcie_rx": 3e10}
    report = report_of(make_world([{**H100, "load": lies}]), "--source", source, status=1)

    assert report["result"] == "fail"
    assert checks_of(report["sources"][0], "fail").keys() == {
        ("idle", PCIE_RX), ("one_sm", SM), ("fp32", TENSOR), ("fp64", TENSOR), ("pcie_rx", PCIE_RX)}


def test_counters_that_stand_still_fail(make_world):
    world = make_world({"gpus": [H100], "faults": [{"kind": "frozen-sm", "until": "cleared"}]})
    source, = report_of(world, "--source", "gpm", status=1)["sources"]

    assert {("one_sm", SM), ("tensor", TENSOR)} <= checks_of(source, "fail").keys()
    assert ("pcie_rx", PCIE_RX) in checks_of(source, "pass")


def test_readings_that_are_withheld_fail_with_the_reason(make_world):
    done = selftest(make_world({"gpus": [H100], "faults": [{"kind": "impossible"}]}),
                    "--source", "gpm")

    assert done.returncode == 1
    assert "FAIL\n  implausible: " in done.stdout and done.stdout.endswith("Result: fail\n")


def test_a_load_that_cannot_run_is_an_error(make_world):
    world = make_world([{**H100, "load": {"memory_used_mib": 80500}}])
    source, = report_of(world, "--source", "gpm", status=2)["sources"]

    assert checks_of(source, "error").keys() == {("dram", DRAM)}
    assert "OUT_OF_MEMORY" in checks_of(source)["dram", DRAM]["reason"]["text"]


def test_a_busy_gpu_is_refused_unless_forced(make_world):
    world = make_world("h100")
    refused = selftest(world)

    assert (refused.returncode, refused.stdout) == (2, "")
    assert "is busy (utilisation 98%)" in refused.stderr
    assert world.gpus()[0]["sessions"] == 0
    source, = report_of(world, "--force", "--source", "gpm", status=1)["sources"]
    assert checks_of(source, "fail")["idle", SM]["measured"] == pytest.approx(0.943, abs=0.01)


@pytest.mark.parametrize("faults, flags, message", [
    ([], ["--gpu", "7"], "there is no GPU"),
    ([], ["--source", "nvml"], "gpm"),
    ([], ["--socket", "absent"], "no engine is running at absent"),
    ([], ["--cause-real-fault"], "needs a terminal"),
    ([{"kind": "no-driver"}], [], "there is no GPU to test"),
    ([{"kind": "error", "call": "cuInit"}], [], "cannot run loads on GPU 0: cuInit"),
    ([{"kind": "crash", "call": "cuInit"}], [], "has died"),
])
def test_it_says_why_it_cannot_start(make_world, tmp_path, faults, flags, message):
    done = selftest(make_world({"gpus": [H100], "faults": faults}), *flags, cwd=tmp_path)

    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_it_borrows_the_counters_and_gives_them_back(serve):
    engine = serve([{"profile": "a100", "count": 2}], "-c", 500, fields=[SM])
    engine.until(lambda page: page.value(SM) is not None)

    with under_way(engine.world, "--source", "pm", "--socket", engine.socket) as process:
        assert [gpu["hold"] for gpu in engine.status()["gpus"]] == ["paused", "none"]
        rows = process.stdout.read()
        assert process.wait() == 0 and "pm: pass (26 passed" in rows, rows
    engine.until(lambda page: page.value(SM) is not None)


@pytest.mark.parametrize("profile, source", [("h100", "gpm"), ("h100", "pm"), ("t4", "pm")])
def test_a_load_that_the_host_keeps_holding_up_still_agrees(make_world, profile, source):
    with under_way(make_world([{"profile": profile}]), "--source", source) as process:
        [runner] = [pid for pid in children_of(process.pid)
                    if b"GPU-" in Path(f"/proc/{pid}/cmdline").read_bytes()]
        # A descriptor, since the number may be another process's once the test has ended.
        handle = os.pidfd_open(runner)
        with suppress(ProcessLookupError):
            while process.poll() is None:
                time.sleep(0.3)
                signal.pidfd_send_signal(handle, signal.SIGSTOP)
                time.sleep(0.4)
                signal.pidfd_send_signal(handle, signal.SIGCONT)
        os.close(handle)
        rows = process.stdout.read()
        assert process.wait() == 0 and f"{source}: pass (" in rows, rows


def test_a_killed_test_leaves_no_process_load_or_pause(serve):
    engine = serve([H100], "-c", 250, fields=[GRAPHICS])
    engine.settled()

    with under_way(engine.world, "--source", "pm", "--socket", engine.socket) as process:
        assert any(line.startswith("one_sm") for line in process.stdout)
        children = children_of(process.pid)
    assert len(children) == 2
    wait_for(lambda: not any(map(is_running, children)))
    engine.until(lambda page: page.value(GRAPHICS) == 0)
    assert engine.world.gpus()[0]["unclean_exits"] == 0


def selftest_on_terminal(world, typed, *flags):
    ours, theirs = pty.openpty()
    os.write(ours, typed)
    try:
        return selftest(world, "--cause-real-fault", *flags, stdin=theirs)
    finally:
        os.close(ours)
        os.close(theirs)


def test_a_fault_needs_its_word_typed(make_world):
    done = selftest_on_terminal(make_world([H100]), b"y\n")

    assert (done.returncode, done.stdout) == (2, "")
    assert "Xid 31 on simulated GPU 0" in done.stderr and "not confirmed" in done.stderr


@pytest.mark.parametrize("source", ["gpm", "pm"])
def test_readings_recover_from_a_fault(serve, source):
    witness = serve([H100], "--profiling-source", "none")
    done = selftest_on_terminal(witness.world, b"fault\n", "--source", source, "--json")

    assert done.returncode == 0, done.stdout + done.stderr
    passed = checks_of(json.loads(done.stdout)["sources"][0], "pass")
    assert passed["bad_write", "DCGM_FI_DEV_XID_ERRORS"]["measured"] == 31
    assert passed["recovery", SM]["measured"] > 0
    witness.until(lambda page: page.value("warpgauge_xid_total", xid=31) == 1)


def test_readings_that_do_not_recover_fail(serve):
    injector = serve([H100], "--profiling-source", "none", "--allow-injection")

    with under_way(injector.world, "--source", "gpm", "--cause-real-fault", "--yes") as process:
        injector.inject("error", "--call", "nvmlGpmSampleAlloc")  # no new session can begin
        rows = process.stdout.read().splitlines()
        assert process.wait() == 1
    assert {row.split()[0] for row in rows if row.endswith("FAIL")} == {"recovery"}
