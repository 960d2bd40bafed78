"""The job file: what the last release wrote, damage, a wrong date, and passing trouble."""

import contextlib
import json
import re
import resource
import shutil
import signal
import sqlite3
import struct
import subprocess

import pytest

from harness import wait_for
from job_node import DATA, cells, node_fixture, troubles  # noqa: F401

STEADY = [{"profile": "h100", "count": 2, "load": {"like": "tensor", "power_w": 250}}]
# Written by 7c6a41f on the simulator, with what it showed of it. Never edit them to pass a test.
RELEASED = DATA / "jobs-7c6a41f"


def copy_released(host):
    host.file.parent.mkdir()
    shutil.copy(RELEASED / "jobs.db", host.file)


def query(path, sql):
    with contextlib.closing(sqlite3.connect(path)) as db:
        return db.execute(sql).fetchall()


def test_the_last_releases_file_opens_whole(node):
    shown = json.loads((RELEASED / "shown.json").read_text())
    host = node(STEADY)
    copy_released(host)
    for restarts in (1, 2):  # as it is migrated, and after that
        host.start()
        assert host.ask("group_list")["groups"] == shown["groups"]
        assert host.ask("fieldgroup_list")["fieldgroups"] == shown["fieldgroups"]
        for job in ("done", "hit"):
            assert host.report(job) == shown["reports"][job]
        assert cells(host.stats("-j", "hit").stdout, "Overall Health") == ["Failure"]
        running, before = host.report("running"), shown["reports"]["running"]
        assert (running["stopped"], running["engine_restarts"]) == (None, restarts)
        assert running["started"] == before["started"] and running["interval_ms"] == 500
        for now, then in zip(running["gpus"], before["gpus"], strict=True):
            assert now["energy"]["joules"] >= then["energy"]["joules"]
            assert now["xids"]["list"] == then["xids"]["list"]
            assert now["health"]["incidents"] == then["health"]["incidents"]
            assert now["processes"]["list"][0]["name"] == "train"
        assert troubles(host.engine) == []
        host.stop()
    assert query(host.file, "PRAGMA user_version") == [(2,)]
    assert [path.name for path in host.file.parent.glob("jobs*")] == ["jobs.db"]
    host.start().stats("-g", 2, "-s", "next")
    assert host.report("next")["interval_ms"] == 500
    assert host.ask("group_create", name="next")["id"] == 4


def flip(path, after, text, offset, bit):
    """Flips a bit in the first `text` that follows each `after`."""
    content = bytearray(path.read_bytes())
    start = content.index(after)
    while start >= 0:
        content[content.index(text, start) + offset] ^= bit
        start = content.find(after, start + 1)
    path.write_bytes(content)


def record_three_jobs(host):
    host.start().ask("group_create", name="kept", gpus=[1])
    for job in ("first", "second", "third"):
        host.stats("-s", job)
    reports = {job: host.finish(job) for job in ("first", "second")}
    host.stop()
    return reports


@pytest.mark.parametrize("job, record, after, text", [
    ("first", "report/first", b'"id":"first"', b'"mean":250'),
    ("third", "running_job/third", b"running_jobthird{", b'"max":250')])
def test_a_flipped_bit_costs_one_record_which_is_named(node, job, record, after, text):
    host = node(STEADY)
    reports = record_three_jobs(host)
    flip(host.file, after, text, len(text) - 3, 0x04)  # 250 W becomes 650 W
    for is_first in (True, False):
        host.start()
        assert f"job {job} is damaged" in host.stats("-j", job, status=253).stdout
        assert host.report("second") == reports["second"]
        assert host.ask("group_list")["groups"][2]["name"] == "kept"
        assert troubles(host.engine) == ["job_records"]
        if is_first:
            assert record in host.engine.log() and record in host.engine.command("doctor").stdout
            host.stop()
    host.file.with_name("jobs.db.damaged").unlink()
    wait_for(lambda: not troubles(host.engine))
    host.stats("-r", job)
    assert host.stats("-s", job).stderr == ""


def test_an_impossible_mean_in_the_last_releases_file_is_refused(node):
    host = node(STEADY)
    copy_released(host)
    flip(host.file, b'"id":"done"', b'"mean":250', 7, 0x04)
    assert "job done is damaged" in host.start().stats("-j", "done", status=253).stdout
    assert host.report("hit")["gpus"][0]["power_watts"]["mean"] == 250


def reports_on(page):
    """The jobs whose reports begin on a leaf page. That depends on the lengths of their numbers."""
    starts = struct.unpack_from(f">{int.from_bytes(page[3:5], 'big')}H", page, 8)
    return {job.decode() for at in starts
            for job in re.findall(rb"report(\d)\{", page[at:at + 24])}


@pytest.mark.parametrize("part", ["index", "table"])
def test_a_damaged_page_costs_only_the_records_on_it(node, part):
    host = node(STEADY)
    host.start()
    reports = {}
    for job in map(str, range(6)):
        host.stats("-s", job)
        reports[job] = host.finish(job)
    host.stop()
    content = bytearray(host.file.read_bytes())
    place = 2 * 4096 if part == "index" else content.index(b"report2{") // 4096 * 4096
    on_page = set() if part == "index" else reports_on(content[place:place + 4096])
    assert part == "index" or ("2" in on_page and len(on_page) <= 3)
    content[place] ^= 0x40  # the page's type
    host.file.write_bytes(content)
    host.start()
    answers = {job: host.ask("job_report", id=job) for job in reports}
    lost = {job for job, answer in answers.items() if answer.get("report") != reports[job]}
    assert lost == on_page
    for job in lost:
        assert "damaged" in answers[job]["error"] and f"report/{job} " in host.engine.log()
    assert "warning" not in host.ask("job_configure", group=0)
    host.stop()
    assert query(host.file, "PRAGMA integrity_check") == [("ok",)]


DAYS_AHEAD = """
#define _GNU_SOURCE
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
int clock_gettime(clockid_t clock, struct timespec *out)
{
    int result = (int)syscall(SYS_clock_gettime, clock, out);
    out->tv_sec += clock == CLOCK_REALTIME ? 40 * 86400 : 0;
    return result;
}
"""


def test_a_wrong_date_deletes_nothing(node, tmp_path, plain_build):
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "ahead.so"],
                   input=DAYS_AHEAD, text=True, check=True)
    host = node(STEADY).start()
    host.stats("-s", "before")
    before = host.finish("before")
    host.stop()
    host.options["env"] = {"LD_PRELOAD": str(tmp_path / "ahead.so")}
    host.start().stats("-s", "ahead")
    assert host.finish("ahead")["started"] > before["started"] + 39 * 86400
    host.stop()
    del host.options["env"]
    assert host.start().report("before") == before and host.report("ahead")


@contextlib.contextmanager
def locked(path):
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.execute("BEGIN EXCLUSIVE")
        yield


def test_a_file_that_is_locked_at_the_start_is_taken_up_later(node):
    host = node(STEADY)
    reports = record_three_jobs(host)
    with locked(host.file):
        host.start().engine.settled()
        was_shown = troubles(host.engine), host.engine.command("doctor")
    assert host.report("first") == reports["first"] and host.finish("third")["engine_restarts"] == 1
    assert was_shown[0] == ["job_records"] and troubles(host.engine) == []
    assert was_shown[1].returncode != 0
    assert "another process is using it" in " ".join(was_shown[1].stdout.split())


def test_what_is_done_while_the_file_is_unreadable_is_added_to_it(node):
    host = node(STEADY)
    reports = record_three_jobs(host)
    host.file.chmod(0)  # which binds root too, once it has no capabilities
    group = host.start().ask("group_create", name="meanwhile", gpus=[0])["id"]
    assert "will not survive" in host.stats("-g", group, "-s", "first").stderr
    host.stats("-s", "fourth")
    fourth = host.finish("fourth")
    assert "cannot be read" in host.stats("-x", "third", status=253).stdout
    host.file.chmod(0o600)
    wait_for(lambda: not troubles(host.engine))
    for _ in range(2):
        assert {each["id"]: each["name"] for each in host.ask("group_list")["groups"][2:]} == {
            2: "kept", group: "meanwhile"}
        assert [host.report(job)["stopped"] for job in ("first", "third")] == [None, None]
        assert (host.report("second"), host.report("fourth")) == (reports["second"], fourth)
        assert host.stats("-e").stderr == ""
        host.kill()
        host.start()


def test_a_disk_that_is_full_at_the_first_job_is_tried_again(node):
    host = node(STEADY, preexec_fn=lambda: signal.signal(signal.SIGXFSZ, signal.SIG_IGN)).start()
    host.engine.settled()
    pid = host.engine.process.pid
    limits = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (2048, limits[1]))
    assert "will not survive" in host.stats("-s", "j").stderr
    was_shown = troubles(host.engine), host.engine.command("doctor").returncode
    resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)
    wait_for(lambda: "job_records" not in troubles(host.engine))
    host.kill()
    assert host.start().report("j")["engine_restarts"] == 1
    assert "job_records" in was_shown[0] and was_shown[1] != 0


def test_a_state_folder_that_is_deleted_is_written_again(node):
    host = node(STEADY)
    reports = record_three_jobs(host)
    host.start().finish("third")
    host.file.parent.rename(host.folder / "gone")
    assert host.stats("-s", "fourth").stderr == ""
    host.kill()
    assert host.start().report("first") == reports["first"] and host.report("fourth")
