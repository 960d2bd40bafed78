"""A failed test is a health incident until that test passes."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from check_node import CheckNode, defective, idle, node_fixture, report_of  # noqa: F401
from harness import BUILD, PROGRAM
from health_node import FAILED, WELL

BAD = defective(wrong_sm={"sm": 9, "pipe": "fp32"}) + idle()
NOBODY = 65534


def test_with_no_engine_it_outlasts_a_reboot_and_only_a_pass_of_that_test_ends_it(node):
    host = node(BAD)
    host.check("--tests", "arithmetic").only_failure(0, "arithmetic", "wrong_result")
    host.restart(idle(2), reboot=True).judged(FAILED, WELL)
    host.stop()
    (incident,) = host.incidents()
    assert (incident["system"], incident["test"], incident["cause"]) == (
        "SM", "arithmetic", "wrong_result")
    assert incident["evidence"].startswith("SM 9 computed wrongly in its fp32 pipe")
    host.check("--tests", "nvlink").only_failure(0, "software", "earlier_failure")
    report = host.check("--tests", "arithmetic")
    assert report["verdict"] == "pass" and report["notes"] == ["This pass ended 1 incident."]
    assert host.verdict()["level"] == "well"


def test_a_running_engine_shows_it_and_an_operator_can_clear_it(node):
    host = node(BAD, fields=["DCGM_EXP_GPU_HEALTH_STATUS"]).start()
    host.check("--tests", "arithmetic")
    page = host.judged(FAILED, WELL)
    assert page.value("DCGM_EXP_GPU_HEALTH_STATUS", health_watch="SM",
                      health_error_code="DCGM_FR_FAULTY_MEMORY") == 20
    assert host.health("clear", 0).returncode == 0
    host.judged(WELL, WELL)


def test_a_pass_with_no_gpu_to_compare_with_does_not_clear_a_slow_one(node):
    host = node(defective(speed=0.85) + idle(2))
    host.check("--tests", "memory").only_failure(0, "memory", "slower_than_others")
    alone = host.check("--tests", "memory", "--gpu", 0)
    assert alone.test(0, "memory")["verdict"] == "pass"
    alone.only_failure(0, "software", "earlier_failure")
    assert [incident["cause"] for incident in host.incidents()] == ["slower_than_others"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_a_guest_can_check_but_opens_no_incident():
    # Another user can reach neither the test's folder nor, perhaps, the build.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        shutil.copy(PROGRAM, folder)
        shutil.copytree(BUILD / "sim", folder / "sim", ignore=shutil.ignore_patterns("CMakeFiles"))
        host = CheckNode(folder / "node", BAD).start()
        with host.engine:
            for path in (host.world.path, *host.root.glob("dev/*")):
                path.chmod(0o666)
            _, *words = host.line("--json", "--tests", "arithmetic")
            done = subprocess.run([folder / "warpgauge", *words], env=host.environment, cwd=folder,
                                  user=NOBODY, group=NOBODY, extra_groups=[], capture_output=True,
                                  text=True, timeout=180)
            report = report_of(done.returncode, done.stdout)
            report.only_failure(0, "arithmetic", "wrong_result")
            assert "permission denied" in report["notes"][0] and host.incidents() == []
