"""The state directory: groups, the file's format, and what happens when it cannot be used."""

import contextlib
import json
import resource
import signal
import sqlite3
import time
from pathlib import Path

import pytest

from harness import UTIL, wait_for
from job_node import DATA, node_fixture  # noqa: F401

TWO = [{"profile": "h100", "count": 2}]


def execute(path, script):
    path.parent.mkdir(exist_ok=True)
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def write_version_1(path, then=""):
    execute(path, (DATA / "jobs-v1.sql").read_text() + then)


def groups_of(host):
    return {group["id"]: group for group in host.ask("group_list")["groups"]}


def test_groups_survive_a_kill_and_ids_are_not_reused(node):
    host = node(TWO).start()
    assert list(groups_of(host)) == [0, 1] and groups_of(host)[0]["gpus"] == [0, 1]
    assert not host.file.exists()
    assert host.ask("group_create", name="kept", gpus="all") == {"version": 1, "ok": True, "id": 2}
    assert host.ask("group_create", name="gone")["id"] == 3
    assert host.ask("fieldgroup_create", name="f", fields=[150, 155])["id"] == 4
    for command, keys in (("group_remove", {"id": 2, "gpus": [0]}), ("group_delete", {"id": 3}),
                          ("health_set", {"group": 2, "mask": 0x90})):
        assert host.ask(command, **keys) == {"version": 1, "ok": True}
    host.kill()
    host.start()
    assert groups_of(host)[2] == {"id": 2, "name": "kept", "gpus": [1], "absent": [],
                                  "health_mask": 0x90}
    assert host.ask("fieldgroup_list")["fieldgroups"][3:] == [
        {"id": 4, "name": "f", "fields": [150, 155]}]
    assert host.ask("group_create", name="next")["id"] == 4


def test_refusals_have_codes_and_change_nothing(node):
    host = node(TWO, "--state-dir", "none").start()
    host.ask("group_create", name="g", gpus=[0])
    before = groups_of(host)
    for code, command, keys in (
            ("invalid", "group_create", {"name": "x" * 256}),
            ("invalid", "group_create", {"name": "g", "gpus": [0, 7]}),
            ("invalid", "group_delete", {"id": 0}),
            ("invalid", "group_delete", {"id": "2"}),
            ("not_found", "group_delete", {"id": 9}),
            ("duplicate", "group_add", {"id": 2, "gpus": [1, 0]}),
            ("invalid", "group_remove", {"id": 2, "gpus": [0, 1]}),
            ("invalid", "health_set", {"group": 2, "mask": 1, "interval_ms": 0}),
            ("invalid", "fieldgroup_create", {"name": "f", "fields": [150, 65000]}),
            ("invalid", "fieldgroup_create", {"name": "f", "fields": [150] * 128}),
            ("duplicate", "fieldgroup_create", {"name": "DCGM_INTERNAL_JOB", "fields": [150]}),
            ("invalid", "fieldgroup_delete", {"id": 3}),
            ("not_found", "fieldgroup_delete", {"id": 4}),
            ("invalid", "job_stop", {})):
        assert host.ask(command, **keys).get("code") == code, (command, keys)
    assert groups_of(host) == before
    codes = [host.ask("fieldgroup_create", name=f"f{i}", fields=[150]).get("code")
             for i in range(62)]
    assert codes == [None] * 61 + ["limit"]


def test_a_health_mask_hurries_the_readings_of_the_groups_gpus_only(node):
    host = node(TWO).start()
    host.ask("group_create", name="g", gpus=[1])
    host.ask("health_set", group=2, mask=0x80, interval_ms=100)
    host.engine.until(lambda page: page.value("warpgauge_gpu_health", gpu=0) == 0)
    for gpu in (0, 1):
        host.world.load(gpu, {"clock_events": 0x20})
    page = host.engine.until(lambda page: page.value("warpgauge_gpu_health", gpu=1))
    assert page.value("warpgauge_gpu_health", gpu=0) == 0


def test_a_version_1_file_opens(node):
    host = node("h100")
    write_version_1(host.file)
    host.start()
    group = groups_of(host)[2]
    assert (group["name"], group["gpus"], len(group["absent"])) == ("training", [0], 1)
    assert host.ask("fieldgroup_list")["fieldgroups"][3]["fields"] == [150, 155]
    assert host.report("done")["gpus"][0]["energy"]["joules"] == 36000
    assert "| 36000 " in host.stats("-v", "-j", "done").stdout
    assert "4242" in host.stats("-p", 4242).stdout

    # It was saved in another boot, so the counter's difference must not be believed.
    report = host.finish("running")
    energy = report["gpus"][0]["energy"]
    assert energy["counter_seconds"] == pytest.approx(60, abs=15) and energy["joules"] >= 18000
    assert energy["unaccounted_seconds"] == pytest.approx(time.time() - 1700000060, abs=60)
    assert report["gpus"][0]["power_watts"]["max"] == 700
    assert report["gpus"][0]["xids"]["count"] == 1


def test_reports_go_when_too_old_or_too_many(node):
    host = node("h100")
    ages = {"stale": 30.1, **{f"j{i}": 29.9 for i in range(4095)}}
    clock = {"boot_id": "an earlier one", "seconds": 100 * 86400}
    now = clock["seconds"] + time.monotonic()
    write_version_1(host.file, f"""BEGIN; DELETE FROM records WHERE kind = 'finished_job';
        INSERT INTO records VALUES ('clock', 'node', '{json.dumps(clock)}');""" + "".join(
        f"""INSERT INTO records VALUES ('report', '{job}', '{{}}'), ('finished_job', '{job}',
            '{json.dumps({"kept_since": now - days * 86400})}');"""
        for job, days in ages.items()) + "COMMIT;")
    host.start()

    def kept():
        return [job for job in ("stale", "j0", "j1") if host.ask("job_report", id=job)["ok"]]

    assert kept() == ["j0", "j1"]
    host.finish("running")
    assert kept() == ["j0", "j1"]
    host.stats("-s", "one more")
    host.finish("one more")
    assert kept() == ["j1"]
    host.stop()
    with contextlib.closing(sqlite3.connect(host.file)) as db:
        assert not db.execute("SELECT * FROM records WHERE key IN ('stale', 'j0')").fetchall()


def test_a_users_reports_push_out_only_their_own(node):
    host = node("h100")
    write_version_1(host.file, "".join(
        f"INSERT INTO records VALUES ('finished_job', 'j{i}\t61001', '{{}}');" for i in range(256)
    ) + "UPDATE records SET key = 'running\t61001' WHERE key = 'running';")
    host.start().finish("running")
    assert [host.ask("job_stop", id=job)["ok"] for job in ("done", "j0", "j1")] == [
        True, False, True]


def write_notes(path):
    path.parent.mkdir()
    path.write_text("my notes\n" * 100)


def check_memory_serves(host, cause):
    assert cause in host.stats("-s", "j").stderr
    assert host.finish("j")["gpus"][0]["energy"]
    assert host.engine.settled().value(UTIL) == 98
    assert len([line for line in host.engine.log().split("\n") if "jobs.db" in line]) == 1


@pytest.mark.parametrize("prepare, cause", [
    (lambda path: write_version_1(path, "PRAGMA user_version = 3"), "is version 3"),
    (lambda path: execute(path, "CREATE TABLE mine (x)"), "not a warpgauge job file"),
    (write_notes, "not a database")])
def test_a_file_that_is_not_understood_is_left_as_it_is(node, prepare, cause):
    host = node("h100")
    prepare(host.file)
    before = host.file.read_bytes()
    check_memory_serves(host.start(), cause)
    host.stop()
    assert host.file.read_bytes() == before and list(host.file.parent.glob("jobs*")) == [host.file]


def test_an_unwritable_directory_costs_a_warning(node):
    host = node("h100")
    host.file.parent.mkdir(mode=0o555)  # which binds root too, once it has no capabilities
    check_memory_serves(host.start(), "Permission denied")


def test_two_engines_never_share_a_file(node):
    first = node("h100").start()
    first.stats("-s", "mine")
    second = node("h100", "--state-dir", first.file.parent).start()
    check_memory_serves(second, "another process is using it")
    first.stats("-j", "j", status=242)
    assert first.report("mine")["stopped"] is None


def test_what_a_full_disk_refused_is_written_later(node):
    host = node("h100", preexec_fn=lambda: signal.signal(signal.SIGXFSZ, signal.SIG_IGN)).start()
    host.stats("-s", "j")
    pid = host.engine.process.pid
    limits = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (2048, limits[1]))
    assert "will not survive" in host.stats("-x", "j").stderr
    report = host.report("j")
    resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)
    wait_for(lambda: "warning" not in host.ask("job_configure", group=0))
    host.kill()
    assert host.start().report("j") == report


def test_a_simulated_engine_leaves_the_default_directory_alone(node, tmp_path):
    host = node("h100", "--state-dir=", env={"XDG_STATE_HOME": str(tmp_path / "home")}).start()
    host.stats("-s", "j")
    assert not (tmp_path / "home").exists()
    descriptors = Path(f"/proc/{host.engine.process.pid}/fd").iterdir()
    assert not any(link.resolve().name == "jobs.db" for link in descriptors)
