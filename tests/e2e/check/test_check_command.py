"""What `warpgauge check` does on sound nodes, and when it cannot test."""

import ctypes
import json
import os
import signal
import socket
import subprocess
import time

import pytest

from check_node import Report, defective, idle, loads_of, node_fixture, report_of  # noqa: F401
from harness import PROGRAM, run, wait_for
from health_node import CORRECTED, UNCORRECTED, address, xid_line

LONG_LOAD = ["--tests", "sustained", "--duration", "10m"]


def test_mixed_models_pass_level_3_each_by_its_own_figures(node):
    display = [{"pid": 900, "name": "Xorg", "compute": False, "graphics": True}]
    report = node(idle() + idle(power_limit_w=400, defects={"pcie_slot_width": 8}) +
                  idle(profile="t4", persistence=False) +
                  idle(profile="rtx-4080", processes=display)).check(
                      "--level", 3, "--duration", "3s")
    assert report.verdicts() == ["pass"] * 4 and report["version"] == 1, report
    assert [report.measure(gpu, "arithmetic", "sms")["measured"] for gpu in range(4)] == [
        132, 132, 40, 76]
    assert [report.measure(gpu, "sustained", "power_watts")["expected"] for gpu in range(3)] == [
        700, 400, 70]
    assert [report.test(gpu, "nvlink")["verdict"] for gpu in (1, 2)] == ["pass", "not_applicable"]
    assert report.causes(1, "software") == report.causes(1, "pcie") == ["setting"]
    assert report.causes(3, "software", "note") == ["display"]
    assert report.causes(2, "software", "note") == ["no_persistence"]
    timeline = report.test(1, "sustained")["timeline"]
    assert [moment["seconds"] for moment in timeline] == sorted({m["seconds"] for m in timeline})
    assert max(moment["power_watts"] or 0 for moment in timeline) == pytest.approx(400, rel=0.05)
    tested = report.measure(0, "memory", "tested_bytes")
    assert tested["measured"] > 0.95 * tested["expected"] > 70e9


def test_the_table_has_measured_beside_expected_and_ends_with_the_verdict(node):
    done = node(idle()).check_text("--tests", "pcie,peer")
    rows = [row.split() for row in done.stdout.splitlines()]
    assert done.returncode == 0, done.stdout
    assert ["pcie", "pass", "width", "x16", "x16"] in rows
    assert "peer n/a Only one GPU is being checked.".split() in rows
    assert done.stdout.splitlines()[-1].startswith("PASS (simulated): 1 of 1 GPU passed, in ")
    assert done.stderr.startswith("GPU 0: pcie: pass, after ")


def test_level_1_gives_the_health_verdict_and_starts_no_cuda(node, tmp_path):
    host = node(idle(2, load="tensor") + idle(fields={str(UNCORRECTED): 2}))
    host.kernel(xid_line(1, 63))
    host.plug(5)
    report = host.check("--level", 1, WARPGAUGE_INJECT_CALLS=str(tmp_path / "calls"))
    assert report.verdicts() == ["pass", "warn", "fail", "fail"]
    assert [report.test(gpu, "software")["findings"][0]["code"] for gpu in (1, 2, 3)] == [
        "DCGM_FR_PENDING_PAGE_RETIREMENTS", "DCGM_FR_VOLATILE_DBE_DETECTED",
        "DCGM_FR_DEVICE_COUNT_MISMATCH"]
    assert report["gpus"][3]["gpu"] is None and report["gpus"][3]["bus_id"].endswith(address(5))
    calls = (tmp_path / "calls").read_text().split()
    assert {call for call in calls if call.startswith("cu")} == {"cuDriverGetVersion"}


def test_what_is_wrong_with_the_node_belongs_to_no_gpu(node):
    host = node(idle())
    host.plug(4, driver="nouveau")
    report = host.check("--level", 1, "--expect-gpus", 2, CUDA_COREDUMP_FILE="core")
    assert [(finding["cause"], finding["verdict"]) for finding in report["findings"]] == [
        ("gpu_count", "fail"), ("nouveau", "fail"), ("cuda_variable", "warn")]
    assert (report["verdict"], report.verdicts()) == ("fail", ["pass"])


def test_a_gpu_that_is_left_alone_is_not_run_and_the_whole_is_no_pass(node):
    host = node(idle() + idle(load="tensor") + idle(processes=[{"pid": 7, "name": "python"}]) +
                idle(mig=[{"id": 1, "profile": "3g.40gb"}]))
    report = host.check("--tests", "arithmetic")
    assert report.verdicts() == ["pass"] + ["not_run"] * 3 and report["verdict"] == "not_run"
    assert [report.causes(gpu, "arithmetic") for gpu in (1, 2, 3)] == [["busy"], ["busy"], ["mig"]]
    assert "python, pid 7" in report.test(2, "arithmetic")["findings"][0]["text"]
    assert host.check("--tests", "arithmetic", "--force").verdicts() == ["pass"] * 3 + ["not_run"]


def test_cuda_visible_devices_counts_the_gpus_that_this_cgroup_has(node):
    host = node(idle(4)).start()
    (host.root / "dev/nvidia0").unlink()
    (host.root / "dev/nvidia1").unlink()
    report = host.check("--tests", "arithmetic", CUDA_VISIBLE_DEVICES="1")
    assert [(gpu["gpu"], gpu["verdict"]) for gpu in report["gpus"]] == [(3, "pass")]
    assert report["notes"] == ["CUDA_VISIBLE_DEVICES leaves out 3 of the 4 GPUs."]
    uuid = host.world.gpus()[2]["uuid"]
    assert host.check("-r", 1, CUDA_VISIBLE_DEVICES=f"{uuid},")["gpus"][0]["gpu"] == 2
    for listed in ("", "2", "0,NoDevFiles"):
        assert host.check("-r", 1, CUDA_VISIBLE_DEVICES=listed)["ending"] == "no_gpus"
    withheld = host.check("--tests", "arithmetic", "--gpu", 0, CUDA_VISIBLE_DEVICES="1")
    assert withheld.causes(0, "arithmetic", "not_run") == ["no_access"]


def test_a_number_that_may_mean_another_gpu_is_never_passed_over(node):
    host = node(idle(profile="t4") + idle()).start()

    def chosen(visible, order=""):
        report = host.check("-r", 1, CUDA_VISIBLE_DEVICES=visible, CUDA_DEVICE_ORDER=order)
        return [gpu["gpu"] for gpu in report["gpus"]] or report["error"]

    assert "set CUDA_DEVICE_ORDER=PCI_BUS_ID" in chosen("0")
    assert chosen("0", "PCI_BUS_ID") == [0] and chosen("1,0") == [0, 1]
    assert chosen(host.world.gpus()[1]["uuid"]) == [1]
    host.stop()
    host.plug(5)
    assert chosen("0", "PCI_BUS_ID") == [0, None] and chosen("2", "PCI_BUS_ID") == [None]


def test_a_second_check_keeps_off_and_ctrl_c_ends_the_first_with_its_children(node):
    host = node(idle(2))
    with host.begin(*LONG_LOAD, "--gpu", 0) as first:
        try:
            (load,) = wait_for(lambda: loads_of(first), 60)
            second = host.check("--tests", "arithmetic")
        finally:
            first.send_signal(signal.SIGINT)
        report = Report(json.loads(first.communicate(timeout=60)[0]))
    assert second.verdicts() == ["not_run", "pass"]
    assert second.causes(0, "arithmetic") == ["other_check"]
    assert (first.returncode, report["ending"], report["verdict"]) == (130, "cancelled", "not_run")
    assert report.causes(0, "sustained") == ["stopped"] and not os.path.exists(f"/proc/{load}")


@pytest.mark.skipif(os.geteuid() != 0, reason="the lock is root's")
def test_what_any_user_can_hold_neither_blocks_roots_check_nor_lets_a_second_in(node):
    host = node(idle())
    world, uuid = host.world.path.stat(), host.world.gpus()[0]["uuid"]
    with socket.socket(socket.AF_UNIX) as squatter:
        squatter.bind(f"\0warpgauge-check/{world.st_dev:x}-{world.st_ino:x}/{uuid}")
        # With no host to lock a file on, the name counts, which shows that it is the right one.
        done = run("check", "--simulate", host.world.path, "--socket", "none", "--tests", "pcie")
        assert "Another check is testing the GPU" in done.stdout
        with host.begin(*LONG_LOAD) as first:
            try:
                wait_for(lambda: loads_of(first), 60)
                second = host.check("--tests", "arithmetic")
            finally:
                first.terminate()
                first.communicate(timeout=60)
    assert second.causes(0, "arithmetic") == ["other_check"]
    assert (host.root / "run/warpgauge-check").stat().st_mode & 0o777 == 0o700


def test_a_load_that_outlives_sigkill_is_named_and_left_behind(node):
    # Its parent cannot reap a traced process until the tracer has, just as if it were stuck.
    ptrace, seize = ctypes.CDLL(None, use_errno=True).ptrace, 0x4206
    with node(idle()).begin(*LONG_LOAD) as check:
        try:
            (load,) = wait_for(lambda: loads_of(check), 60)
            assert ptrace(seize, load, None, None) == 0, os.strerror(ctypes.get_errno())
        finally:
            check.terminate()
        output = check.communicate(timeout=60)[0]
    os.waitpid(load, 0)
    assert check.returncode == 143
    assert json.loads(output)["notes"][0].startswith(f"Process {load} is stuck in the driver")


def test_a_killed_check_takes_its_load_with_it(node):
    def has_ended(pid):
        try:
            with open(f"/proc/{pid}/stat") as stat:
                return stat.read().rpartition(")")[2].split()[0] == "Z"
        except OSError:
            return True

    with node(defective(hang=True)).begin(*LONG_LOAD) as check:
        try:
            (load,) = wait_for(lambda: loads_of(check), 60)
        finally:
            check.kill()
    wait_for(lambda: has_ended(load), 60)


def test_ecc_errors_during_a_load_end_it_early_if_that_was_asked_for(node):
    host = node(idle(2))
    with host.begin(*LONG_LOAD, "--fail-early") as check:
        try:
            wait_for(lambda: len(loads_of(check)) == 2, 60)
            host.sim("field", 1, CORRECTED, 3)
            host.sim("field", 1, UNCORRECTED, 1)
            output = check.communicate(timeout=60)[0]
        finally:
            check.kill()
    report = report_of(check.returncode, output)
    assert (report["ending"], report.verdicts()) == ("failure", ["not_run", "fail"])
    assert report.causes(1, "sustained") == ["stopped", "uncorrected_ecc", "corrected_ecc"]


def test_a_load_gives_way_to_a_job_that_starts_and_not_to_its_own_process(node):
    host = node(idle(2))
    own = {"pid": 4000001}  # as the driver numbers it, in a namespace that is not ours
    with host.begin(*LONG_LOAD) as check:
        try:
            wait_for(lambda: len(loads_of(check)) == 2, 60)
            host.sim("processes", 0, json.dumps([own]))
            host.sim("processes", 1, json.dumps([own, {"pid": 7, "name": "python"}]))
            wait_for(lambda: len(loads_of(check)) == 1, 60)
        finally:
            check.terminate()
        report = Report(json.loads(check.communicate(timeout=60)[0]))
    assert [report.causes(gpu, "sustained", "not_run") for gpu in (0, 1)] == [["stopped"], ["busy"]]


def test_a_load_that_is_killed_blames_no_gpu(node):
    host = node(idle())
    with host.begin(*LONG_LOAD) as check:
        try:
            os.kill(wait_for(lambda: loads_of(check), 60)[0], signal.SIGKILL)
            output = check.communicate(timeout=60)[0]
        finally:
            check.kill()
    assert report_of(check.returncode, output).causes(0, "sustained", "not_run") == ["crash"]


def test_a_load_does_not_go_on_unwatched(node):
    host = node(idle()).start()
    with host.begin(*LONG_LOAD) as check:
        try:
            wait_for(lambda: loads_of(check), 60)
            host.stop()
            output = check.communicate(timeout=60)[0]
        finally:
            check.kill()
    report = report_of(check.returncode, output)
    assert (report["ending"], report["verdict"]) == ("no_engine", "not_run")


@pytest.mark.parametrize("flags", [["pcie"], ["sustained", "--duration", "1s"]], ids=lambda f: f[0])
def test_a_short_load_lasts_until_the_gpu_has_been_read(node, flags):
    # A link below its best generation may only be idle, so it must be read under load.
    with node(defective(pcie_generation=4)).begin("--tests", *flags) as check:
        try:
            wait_for(lambda: loads_of(check), 60)
            check.send_signal(signal.SIGSTOP)
            time.sleep(3)  # the hold-up, which is longer than the load
            check.send_signal(signal.SIGCONT)
            output = check.communicate(timeout=60)[0]
        finally:
            check.kill()
    assert report_of(check.returncode, output)["verdict"] == "pass", output


def test_the_time_limit_ends_it(node):
    report = node(idle()).check(*LONG_LOAD, "--timeout", "1s")
    assert (report["ending"], report["verdict"]) == ("timeout", "not_run")


def test_with_no_driver_it_says_so(node):
    done = node({"gpus": idle(), "faults": [{"kind": "no-driver"}]}).check_text()
    assert done.returncode == 3
    assert done.stdout.startswith("NOT RUN (simulated): there is no GPU to check: "), done.stdout


def test_a_simulated_engines_gpus_are_not_failed_for_want_of_a_real_driver(node):
    machine = node(idle()).start()
    done = run("check", "--json", "--socket", machine.engine.socket)
    report = report_of(done.returncode, done.stdout)
    assert (report["verdict"], report["ending"]) == ("not_run", "bad_request")
    assert "--simulate" in report["error"]


def test_an_engine_that_cannot_start_is_explained_within_the_json(node):
    report = node(idle()).check(DCGM_EXPORTER_COLLECTORS="/no/such.csv")
    assert report["ending"] == "no_engine" and "/no/such.csv: cannot read" in report["error"]


@pytest.mark.parametrize("flags, said", [
    (["--tests", "memroy"], '--tests has no "memroy"; did you mean "memory"?'),
    (["--ignore", "xids"], 'did you mean "xid"?'),
    (["--level", "5"], "--level"),
    (["--duration", "1m"], "--duration needs the sustained or patterns test"),
    (["--gpu", "8", "-r", "1"], 'there is no GPU "8"'),
])
def test_a_mistake_is_named_and_is_no_pass(flags, said):
    done = run("check", "--simulate", "idle-x8", *flags)
    assert done.returncode == 3 and said in done.stdout + done.stderr


def test_a_report_that_cannot_be_written_is_no_pass():
    with open("/dev/full", "w") as full:
        done = subprocess.run([PROGRAM, "check", "-r", "1", "--simulate", "h100"], stdout=full,
                              stderr=subprocess.PIPE, text=True, timeout=60)
    assert done.returncode == 3 and "cannot write to standard output" in done.stderr


@pytest.mark.parametrize("command, said", [
    (["check", "--tests", "arithmetic"], "PASS (simulated)"),
    (["health"], "WELL (simulated)"),
    (["doctor", "--json"], '"simulated": true'),
    (["counters", "list"], "sm__cycles_active"),
    (["record", "--duration", "200ms", "-o", "run.wgc"], "simulated GPU 0"),
], ids=lambda value: value[0] if isinstance(value, list) else "")
def test_the_variable_simulates_for_each_command(tmp_path, command, said):
    (tmp_path / "one.json").write_text(json.dumps({"version": 1, "gpus": idle()}))
    done = run(*command, cwd=tmp_path, env={**os.environ, "WARPGAUGE_SIMULATE": "one.json",
                                            "WARPGAUGE_SOCKET": "none"})
    assert done.returncode == 0 and said in done.stdout + done.stderr, done
