"""A job has all of its GPUs, counts each of its Xids once, and states what it could not watch."""

import os
import signal
import socket
import time

import pytest

from harness import wait_for
from job_node import cells, node_fixture, troubles  # noqa: F401

FOUR = [{"profile": "h100", "count": 4, "load": {"like": "tensor", "power_w": 250}}]
OPENING = "nvmlDeviceGetHandleByIndex_v2"


def hung(host, *faults):
    return host({"gpus": FOUR, "faults": [{"kind": "hang", **fault} for fault in faults]},
                "--allow-injection", "--driver-timeout", "120s").start()


@pytest.mark.parametrize("faults", [
    [{"gpu": 0, "call": OPENING}, {"gpu": 2, "call": OPENING}], [{"call": "nvmlInit_v2"}]],
    ids=["two-gpus", "driver"])
def test_a_job_that_starts_before_its_gpus_answer_has_them_all(node, faults):
    host = hung(node, *faults)
    group = host.ask("group_create", name="g", gpus="all")["id"]
    host.stats("-g", group, "-s", "j")
    summary = host.stats("-j", "j").stdout
    host.engine.inject("clear")
    wait_for(lambda: [gpu["energy"] is not None for gpu in host.report("j")["gpus"]] == [True] * 4,
             what=lambda: host.report("j"))
    assert cells(summary, "Energy Consumed (Joules)") == cells(summary, "Overall Health") == ["N/A"]

    report, shown = host.finish("j"), host.stats("-j", "j")
    assert cells(shown.stdout, "Power Usage (Watts)") == ["Avg: 1000, Max: N/A, Min: N/A"]
    assert [gpu["gpu"] for gpu in report["gpus"]] == [0, 1, 2, 3] and report["gpus_complete"]
    late = report["gpus"][2]
    assert late["energy"]["unaccounted_seconds"] > 2 and "not measured" in shown.stderr
    assert late["health"] is None or late["health"]["unknown_seconds"] > 2
    assert sorted(host.ask("group_list")["groups"][2]["gpus"]) == [0, 1, 2, 3]


def test_a_gpu_that_is_named_before_it_answers_joins_even_after_a_restart(node):
    host = hung(node, {"gpu": 2, "call": OPENING})
    group = host.ask("group_create", name="g", gpus=[1, 2])["id"]
    host.stats("-g", group, "-s", "j")
    host.kill()
    host.start().engine.inject("clear")
    wait_for(lambda: [(gpu["gpu"], gpu["energy"] is not None) for gpu in host.report("j")["gpus"]]
             == [(1, True), (2, True)])
    assert host.ask("group_list")["groups"][2]["gpus"] == [1, 2]


def test_a_prolog_may_name_its_gpus_before_the_driver_has_listed_any(node):
    host = hung(node, {"call": "nvmlInit_v2"})
    assert "ID of 2" in host.run("dcgmi", "group", "-c", "g", "-a", "1,3,9").stdout
    host.stats("-g", 2, "-s", "j")
    host.engine.inject("clear")
    wait_for(lambda: [(gpu["gpu"], gpu["energy"] is not None) for gpu in host.report("j")["gpus"]]
             == [(1, True), (3, True)], what=lambda: host.report("j"))
    assert host.ask("group_list")["groups"][2]["gpus"] == [1, 3]
    assert host.ask("group_add", id=2, gpus=[9])["code"] == "invalid"


def judged(host, job="j"):
    host.stats("-s", job)
    wait_for(lambda: all(gpu["health"] and gpu["xids"] for gpu in host.report(job)["gpus"]))


def test_time_in_which_the_gpus_were_released_is_stated_with_the_verdict(node):
    host = node([{"profile": "h100", "count": 2}]).start()
    judged(host)
    assert host.engine.command("release", "--gpu", 0, "--", "sleep", 1).returncode == 0
    report = host.finish("j")
    table = host.stats("-v", "-j", "j").stdout
    for key in ("Xids Not Watched (sec)", "Not Judged (sec)"):
        assert [float(cell) >= 1 for cell in cells(table, key)] == [True, True], table
    for gpu in report["gpus"]:
        assert 1 <= gpu["xids"]["unwatched_seconds"] < report["seconds"]
        assert 1 <= gpu["health"]["unknown_seconds"] < report["seconds"]
        assert gpu["health"]["level"] == "well"


def test_a_job_that_was_watched_throughout_has_no_gaps(node):
    host = node("h100").start()
    judged(host, "earlier")
    judged(host)
    gpu, = host.finish("j")["gpus"]
    assert gpu["health"]["unknown_seconds"] < 0.05 and gpu["xids"]["unwatched_seconds"] < 0.05
    assert "(sec)" not in host.stats("-j", "j").stdout.replace("Execution Time (sec)", "")


def test_time_without_an_engine_is_stated(node):
    host = node("h100").start()
    judged(host)
    host.stop()
    time.sleep(1)
    report = host.start().finish("j")
    assert float(*cells(host.stats("-j", "j").stdout, "Time With No Engine (sec)") or [0]) >= 1
    gpu, = report["gpus"]
    assert 1 <= report["no_engine_seconds"] <= min(gpu["health"]["unknown_seconds"],
                                                   gpu["xids"]["unwatched_seconds"])


def test_a_paused_node_leaves_a_job_no_warning_and_the_time_is_stated(node):
    # Slow calls, one after another, so that the pause comes in the middle of one.
    slow = {"kind": "slow", "call": "nvmlDeviceGetUtilizationRates", "delay": 0.2}
    host = node({"gpus": [{"profile": "h100", "count": 2}], "faults": [slow]},
                "-c", 100, "--driver-timeout", "3s").start()
    host.stats("-e", "-u", 100)
    judged(host)
    family = host.engine.processes()
    for pid in family:
        os.kill(pid, signal.SIGSTOP)
    time.sleep(4)
    for pid in family:  # the engine wakes first, and finds its calls still unanswered
        os.kill(pid, signal.SIGCONT)
        time.sleep(0.1)
    time.sleep(1)
    report = host.finish("j")
    for gpu in report["gpus"]:
        assert (gpu["health"]["level"], gpu["health"]["incidents"]) == ("well", [])
    for gpu in report["gpus"]:
        assert gpu["health"]["unknown_seconds"] > 2


@pytest.fixture
def logged(node, tmp_path):
    """A node with a kernel log, and a function that writes an Xid of GPU 0 to it."""
    path = tmp_path / "kernel.log"
    path.touch()

    def log(code):
        with open(path, "a") as file:
            file.write(f"[{time.monotonic():.6f}] NVRM: Xid (PCI:0000:10:00): {code}, Ch 08\n")

    host = node("h100", "--kmsg", path).start()
    wait_for(lambda: host.engine.status()["driver"]["kernel_log"])
    return host, log


def codes_by(host, last):
    """The job's Xids, once the one that was logged last is among them."""
    gpu = host.until("j", lambda gpu: gpu["xids"] and last in [
        xid["code"] for xid in gpu["xids"]["list"]])["gpus"][0]
    assert gpu["xids"]["count"] == len(gpu["xids"]["list"])
    return sorted(xid["code"] for xid in gpu["xids"]["list"])


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_xids_around_a_restart_count_once(logged, ending):
    host, log = logged
    log(13)
    host.engine.until(lambda page: page.value("warpgauge_xid_total", xid=13))
    host.stats("-s", "j")
    for _ in range(3):
        log(13)
        getattr(host, ending)()
        log(31)
        host.start()
    log(43)
    assert codes_by(host, 43) == [13, 13, 13, 31, 31, 31, 43]


def test_xids_count_once_when_the_job_was_saved_later_than_the_ledger(logged):
    host, log = logged
    host.stats("-s", "j")
    host.stop()
    others = {path: path.read_bytes() for path in host.file.parent.iterdir() if path != host.file}
    log(13)
    assert codes_by(host.start(), 13) == [13]
    host.stop()
    for path, content in others.items():
        path.write_bytes(content)
    log(13)
    log(43)
    assert codes_by(host.start(), 43) == [13, 13, 43]


def test_xids_from_before_the_job_never_count(logged):
    host, log = logged
    host.engine.settled()
    host.stop()
    log(13)
    time.sleep(1.1)  # the ledger keeps time to a second
    host.start().stats("-s", "j")
    log(43)
    assert codes_by(host, 43) == [43]
    assert host.engine.scrape().value("warpgauge_xid_total", xid=13) == 1


def test_xids_count_once_when_the_health_state_can_be_read_only_later(logged):
    host, log = logged
    host.stats("-s", "j")
    log(13)
    assert codes_by(host, 13) == [13]
    host.stop()
    log(48)
    state = host.file.with_name("health.json")
    state.chmod(0)
    host.start().engine.settled()
    log(31)
    assert codes_by(host, 31) == [13, 31]
    time.sleep(11)  # however long it takes
    host.report("j")
    state.chmod(0o600)
    wait_for(lambda: not troubles(host.engine))
    log(43)
    assert codes_by(host, 43) == [13, 31, 43, 48]
    gpu = host.engine.status()["gpus"][0]
    assert {xid["xid"]: xid["count"] for xid in gpu["xids"]} == {13: 1, 31: 1, 43: 1, 48: 1}
    assert gpu["health"]["level"] == "failed"


def test_a_stop_that_the_engines_end_cuts_short_loses_no_xid(logged, tmp_path):
    host, log = logged
    host.stats("-s", "j")
    host.stop()
    with open(tmp_path / "kernel.log", "a") as file:
        file.write("\n" * (2 << 20))  # so that the next engine is still reading it
    log(13)
    with socket.socket(socket.AF_UNIX) as epilog:
        epilog.connect(str(host.start().engine.socket))
        epilog.sendall(b'{"command": "job_stop", "id": "j"}\n')
        wait_for(lambda: any(gpu["uuid"] for gpu in host.engine.status()["gpus"]))
        time.sleep(0.1)
        host.stop()
    host.start().engine.until(lambda page: page.value("warpgauge_xid_total", xid=13), 60)
    assert host.finish("j")["gpus"][0]["xids"]["count"] == 1
