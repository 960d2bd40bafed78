"""Users who are not operators keep groups and jobs of their own."""

import os
import shutil
import subprocess

import pytest

from harness import PROGRAM
from job_node import DATA, cells, node_fixture  # noqa: F401
from rpc.test_control import connect_fixture  # noqa: F401

ANN, BOB = 61001, 61002
pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")


@pytest.fixture
def host(node):
    return node([{"profile": "h100", "count": 2, "load": {"power_w": 250}}]).start()


def test_a_prolog_and_epilog_run_as_the_jobs_user(host):
    home = host.folder / "home"
    home.mkdir()
    os.chown(home, ANN, ANN)
    shutil.copy(PROGRAM, home / "dcgmi")

    def script(name):
        done = subprocess.run(["/bin/sh", "-s"], input=(DATA / name).read_text(), cwd=home,
                              user=ANN, group=ANN, extra_groups=[], capture_output=True, text=True,
                              env={**os.environ, "PATH": ".:/usr/bin:/bin", "SLURM_JOBID": "4711",
                                   "WARPGAUGE_SOCKET": "../control"})
        assert done.returncode == 0, done.stdout + done.stderr

    script("prolog.sh")
    host.kill()
    host.start()
    script("epilog.sh")
    table = (home / "gpu-stats-4711.out").read_text()
    assert cells(table, "Power Usage (Watts)") == ["Avg: 250, Max: 250, Min: 250"] * 2
    assert host.report("4711")["owner"] == ANN and len(host.ask("group_list")["groups"]) == 2


def test_a_user_cannot_touch_what_others_keep(host, connect):
    made = []
    for name, client in (("root's", connect(host.engine)), ("Bob's", connect(host.engine, BOB))):
        group = client.ask("group_create", name=name, gpus=[0])["id"]
        assert client.ask("job_start", id=name, group=group)["ok"]
        made.append((name, group, client.ask("fieldgroup_create", name=name, fields=[150])["id"]))
    host.kill()
    ann = connect(host.start().engine, ANN)
    before = host.ask("group_list"), host.ask("fieldgroup_list")
    for job, group, fields in made:
        for command, keys in (
                ("group_delete", {"id": group}), ("group_add", {"id": group, "gpus": [1]}),
                ("group_remove", {"id": group, "gpus": [0]}), ("fieldgroup_delete", {"id": fields}),
                ("health_set", {"group": group, "mask": 1}),
                ("health_set", {"group": 0, "mask": 1}),
                ("job_configure", {"group": group, "interval_ms": 2000}),
                ("job_stop", {"id": job}), ("job_remove", {"id": job})):
            assert ann.ask(command, **keys).get("code") == "denied", (command, keys)
    assert ann.ask("job_remove", id="Bob's", owner=BOB)["code"] == "denied"
    assert ann.ask("job_start", id="own", group=0)["ok"] and ann.ask("job_remove_all")["ok"]
    assert ann.ask("job_report", id="own")["code"] == "not_found"
    assert [ann.ask("job_report", id=job)["report"]["stopped"] for job, _, _ in made] == [None] * 2
    assert (host.ask("group_list"), host.ask("fieldgroup_list")) == before
    for command in ("health_clear", "health_forget"):
        assert ann.ask(command)["code"] == "denied"
    assert host.finish("Bob's")["owner"] == BOB


def test_a_user_keeps_no_id_or_name_from_anyone(host, connect):
    ann, bob = connect(host.engine, ANN), connect(host.engine, BOB)
    for user in (ann, bob):
        assert user.ask("job_start", id="7", group=0)["ok"]
        assert user.ask("fieldgroup_create", name="f", fields=[150])["ok"]
    assert f"uid {BOB} and uid {ANN}" in host.stats("-x", "7", status=255).stdout
    host.stats("-x", "7", "--owner", BOB)
    host.stats("-s", "7")
    assert host.ask("fieldgroup_create", name="f", fields=[150])["ok"]
    assert "owner" not in host.finish("7")
    reports = [user.ask("job_report", id="7")["report"] for user in (ann, bob)]
    assert [(report["owner"], report["stopped"] is None) for report in reports] == [
        (ANN, True), (BOB, False)]


@pytest.mark.parametrize("command, keys, each, together", [
    ("group_create", lambda i: {"name": "g"}, 32, 512),
    ("fieldgroup_create", lambda i: {"name": f"f{i}", "fields": [150]}, 8, 32),
    ("job_start", lambda i: {"id": f"j{i}", "group": 0}, 32, 128)],
    ids=["groups", "fields", "jobs"])
def test_users_have_a_quota_and_leave_operators_room(node, connect, command, keys, each, together):
    host = node("h100", "--state-dir", "none").start()
    for uid in range(ANN, ANN + together // each):
        user = connect(host.engine, uid)
        assert [user.ask(command, **keys(i)).get("code") for i in range(each + 1)] == [
            None] * each + ["limit"]
    assert connect(host.engine, ANN - 1).ask(command, **keys(0))["code"] == "limit"
    assert host.ask(command, **keys(0))["ok"]


def test_a_user_cannot_hurry_the_readings(host, connect):
    ann = connect(host.engine, ANN)
    group = ann.ask("group_create", name="g", gpus="all")["id"]
    assert ann.ask("job_configure", group=group, interval_ms=100)["ok"]
    assert ann.ask("job_start", id="j", group=group)["ok"]
    assert host.report("j")["interval_ms"] == 1000
