"""The flight recorder's incidents: what starts one, what it holds, and what it survives."""

import gzip
import json
import os
import resource
import shutil
import subprocess
import time

import pytest

from browser import Browser
from faults import DEFAULTS
from harness import UTIL, run, wait_for
from health_node import node_fixture, xid_line  # noqa: F401
from job_node import DATA, troubles
from kubelet import Kubelet, devices, pod
from recorded import column, fetch, values

TRAINER = {"pid": 4100, "name": "trainer hunter2", "memory_mib": 900}
H100 = {"profile": "h100", "load": "tensor", "processes": [TRAINER]}
HOT = {"like": "tensor", "temperature_c": 89, "power_w": 380}


def listed(host):
    return fetch(host.engine, "/api/v1/incidents")["incidents"]


def until_listed(host, condition):
    return wait_for(lambda: condition(found := listed(host)) and found, 30, lambda: listed(host))


def whole(host, incident):
    return fetch(host.engine, f"/api/v1/incidents?id={incident['id']}")["incident"]


def on_disk(host, *arguments):
    done = run("incidents", "--state-dir", host.state, "--json", *arguments)
    return json.loads(done.stdout) if done.returncode == 0 else done.stderr


def saved(host, count):
    return wait_for(lambda: len(found := on_disk(host)["incidents"]) == count and found, 30,
                    lambda: on_disk(host))


def until_read(host, key, condition, gpu=0):
    def attempt():
        series = fetch(host.engine, f"/api/v1/history?columns={key}")["series"]
        return len(series) > gpu and condition(values(series[gpu], key))
    wait_for(attempt, 30)


def started(node, scenario, *flags, **options):
    host = node(scenario, *DEFAULTS, *flags, fields=[UTIL], **options).start()
    host.engine.settled()
    until_read(host, "power", len, len(host.world.gpus()) - 1)
    return host


def test_an_xid_is_whole_after_a_sigkill_and_is_the_incident_that_health_remembers(node, tmp_path):
    (tmp_path / "jobs").mkdir()
    (tmp_path / "jobs/0").write_text("secret-job\n")
    with Kubelet(tmp_path / "kubelet") as kubelet:
        kubelet.pods = [pod("secret-pod", devices("nvidia0"))]
        host = started(node, [{**H100, "count": 2}], "-c", 30000, *kubelet.flags,
                       "--hpc-job-mapping-dir", tmp_path / "jobs")
        host.engine.until(lambda page: page.rows(UTIL, pod="secret-pod", hpc_job="secret-job"))
        host.world.load(0, HOT)
        until_read(host, "temperature", lambda read: read.count(89) >= 2)
        host.kernel(xid_line(0, 79, "pid=4100, name=trainer, GPU has fallen off the bus."))
        [incident] = saved(host, 1)
        wait_for(lambda: on_disk(host, "show", incident["id"])["incident"]["power_samples"]["time"])
        host.kill()
        [after_kill] = on_disk(host)["incidents"]
        host.start()
        assert [each["id"] for each in host.becomes("failed")["gpus"][0]["health"]["incidents"]] \
            == [incident["id"]]
        [again] = listed(host)
        story = whole(host, again)
    assert again["open"] and again["uuid"] == after_kill["uuid"] == host.world.gpus()[0]["uuid"]
    assert [each["name"] for each in after_kill["processes"]] == ["trainer hunter2"]
    assert [holder.get("pod") or holder["job"] for holder in story["holders"]] == \
        ["secret-pod", "secret-job"]
    [xid] = [event for event in story["events"] if event["kind"] == "xid"]
    assert (xid["xid"], xid["pid"], xid["process"], xid["kernel_line"], xid["count"]) == \
        (79, 4100, "trainer", "GPU has fallen off the bus.", 1)
    own, neighbour = story["history"]["series"]
    before = column(own, "temperature")[:301]
    assert [value for value in before if value][0] == 63 and before.count(89) >= 2
    assert set(values(neighbour, "temperature")) == {63}
    assert set(story["power_samples"]["watts"]) == {380}
    assert story["summary"][0].startswith("Just before the Xid the GPU read 89 °C, 380 W")
    until_read(host, "temperature", lambda read: read[0] == 63)

    host.stop()
    text = run("incidents", "show", incident["id"], "--state-dir", host.state).stdout
    assert all(words in text for words in (
        "63 to 89 °C", "█", "kernel: GPU has fallen off the bus.", "/secret-pod", "job secret-job",
        "process 4100 trainer", "Remedy:"))
    page = tmp_path / "vendor.html"
    assert run("incidents", "show", incident["id"], "--state-dir", host.state, "--html",
               page).returncode == 0
    assert not any(word in page.read_text() for word in ("hunter2", "secret-", str(tmp_path)))
    with Browser() as browser:
        browser.open(page.as_uri())
        browser.until_text("main", "Xid 79", "read 89 °C", "in process 4100 trainer", again["uuid"])
        wait_for(lambda: browser.evaluate("document.querySelectorAll('.plot canvas').length") >= 9)
        assert browser.errors() == []


def test_each_xid_renews_the_processes_though_the_memory_in_use_stands_still(node):
    host = started(node, [H100])

    def newest_list():
        [series] = fetch(host.engine, "/api/v1/history?columns=power")["series"]
        return max(((each["to"], each["pid"]) for each in series["processes"]), default=(0, 0))

    for count, pid in enumerate((4200, 4300, 4400), 1):
        host.world.tool("processes", host.world.path, 0, json.dumps([{**TRAINER, "pid": pid}]))
        host.kernel(xid_line(0, 13, f"pid={pid}, name=trainer, warp 1"))
        until_listed(host, lambda found: found and found[0]["xids"][0]["count"] == count)
        for _ in range(2):  # the first may have been asked for before the Xid
            seen, _ = newest_list()
            wait_for(lambda: newest_list()[0] > seen + 0.5, 30)
        assert newest_list()[1] == pid


def test_a_storm_is_one_incident_and_ends_with_healths(node):
    host = started(node, [{**H100, "count": 2}], "--web-process-names", "hide")
    host.kernel(*(xid_line(0, 13, f"pid={4000 + n}, name=trainer, warp {n}") for n in range(500)))
    [routine] = until_listed(host, lambda found: found and found[0]["xids"][0]["count"] == 500)
    assert (routine["grade"], routine["open"]) == ("routine", False)
    host.kernel(xid_line(0, 48), xid_line(1, 31))
    other, storm = until_listed(host, lambda found: len(found) == 2 and found[1]["open"])
    assert (storm["id"], storm["grade"], other["gpu"]) == (routine["id"], "failed", 1)
    assert storm["title"].startswith("Xid 48") and len(whole(host, storm)["events"]) < 30
    assert storm["time"] == pytest.approx(
        [event["time"] for event in whole(host, storm)["events"] if event.get("xid") == 48][0],
        abs=0.002)
    assert "trainer" not in json.dumps([listed(host), whole(host, storm)])
    assert "trainer" in host.engine.command("incidents", "show", storm["id"]).stdout
    assert host.health("clear").returncode == 0
    until_listed(host, lambda found: len(found) == 2 and not found[1]["open"])
    assert {"control", "health"} <= {event["kind"] for event in whole(host, storm)["events"]}


def test_a_new_failure_does_not_join_an_incident_whose_readings_have_ended(node, tmp_path):
    (tmp_path / "jobs").mkdir()
    (tmp_path / "jobs/1").write_text("innocent\n")
    host = started(node, [{**H100, "count": 2}], "--hpc-job-mapping-dir", tmp_path / "jobs")
    host.kernel(xid_line(0, 48))
    [first] = until_listed(host, lambda found: found and found[0]["open"])
    wait_for(lambda: time.time() > first["time"] + 1)
    host.stop()
    host.kernel(xid_line(1, 95))
    host.start().judged(2, 2)
    host.engine.until(lambda page: page.rows(UTIL, hpc_job="innocent"))
    host.world.load(0, HOT)
    until_read(host, "temperature", lambda read: read[-2:] == [89, 89])
    until_listed(host, lambda found: found[0]["gpu"] == 1)
    host.kernel(xid_line(0, 48), xid_line(0, 13), xid_line(0, 79))
    new, unwatched, old = until_listed(host, lambda found: len(found) == 3)
    assert old["id"] == first["id"]
    assert [(each["xid"], each["count"]) for each in old["xids"]] == [(48, 2), (13, 1)]
    assert new["title"].startswith("Xid 79")
    assert 89 in values(whole(host, new)["history"]["series"][0], "temperature")
    # What was read after the restart is no evidence on an Xid from before it.
    assert unwatched["driver_version"] and whole(host, unwatched)["power_samples"]["time"] == []
    assert unwatched["holders"] == []


def test_open_incidents_keep_to_the_stated_count(node):
    host = node([{"profile": "t4", "count": 37}], *DEFAULTS, fields=[UTIL]).start()
    host.engine.settled(60)
    host.kernel(*(xid_line(gpu, 63) for gpu in range(36)))
    host.judged(*[1] * 36, 0)
    kept = [each["id"] for each in until_listed(host, lambda found: len(found) == 32)]
    host.kernel(xid_line(36, 79))  # which has every GPU's incidents looked at again
    found = until_listed(host, lambda found: found[0]["gpu"] == 36 and found[0]["open"])
    assert [each["id"] for each in found[1:]] == kept and all(each["open"] for each in found)


def test_a_lost_gpu_dead_sampling_and_a_slowdown_are_each_recorded(node):
    host = started(node, [{**H100, "count": 4}], "-c", 3600000)
    until_read(host, "sm_active", len, 1)
    assert listed(host) == []
    host.engine.inject("lost", "--gpu", 0)
    host.engine.inject("frozen", "--gpu", 1, "--until", "session")
    host.world.load(2, {**HOT, "clock_events": 0x8})
    found = {each["gpu"]: each for each in until_listed(host, lambda found: len(found) == 3)}
    assert (found[0]["grade"], found[0]["health"][0]["code"]) == \
        ("failed", "DCGM_FR_FALLEN_OFF_BUS")
    assert found[1]["title"].startswith("Sampling by gpm stopped: every counter stands still")
    assert found[2]["title"] == "The hardware slows the GPU."
    wait_for(lambda: [event["kind"] for event in whole(host, found[1])["events"]] ==
             ["fault", "rebuild", "recovery"], 30, lambda: whole(host, found[1])["events"])
    assert min(values(whole(host, found[1])["history"]["series"][0], "sm_active")) > 93


def test_a_missing_gpu_is_listed_by_its_bus_id(node):
    host = started(node, [{**H100, "count": 2}])
    host.restart([H100], reboot=True)
    [missing] = until_listed(host, len)
    assert (missing["gpu"], missing["bus_id"]) == (None, "00000000:11:00.0")
    assert "00000000:11:00.0: The GPU is missing" in host.engine.command("incidents").stdout


def test_a_full_disk_and_a_damaged_file_lose_no_other_incident(node):
    host = node([{**H100, "count": 3}], *DEFAULTS, fields=[UTIL])
    host.options["restore_signals"] = False  # so that the log, too, may fail to grow
    host.start().engine.settled()
    host.kernel(xid_line(0, 48), xid_line(1, 79))
    second, first = saved(host, 2)
    limits = resource.prlimit(host.engine.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(host.engine.process.pid, resource.RLIMIT_FSIZE, (100, limits[1]))
    host.kernel(xid_line(2, 95), xid_line(0, 63))
    wait_for(lambda: "incidents" in troubles(host.engine))
    until_listed(host, lambda found: len(found) == 3)
    assert host.engine.settled().value(UTIL, 2) > 90
    assert [each["id"] for each in on_disk(host)["incidents"]] == [second["id"], first["id"]]
    resource.prlimit(host.engine.process.pid, resource.RLIMIT_FSIZE, limits)
    third = saved(host, 3)[0]
    host.stop()

    files = [host.state / f"incidents/{each['id']}.json.gz" for each in (first, second)]
    files[0].write_bytes(files[0].read_bytes()[:-20])
    files[1].write_bytes(files[1].read_bytes()[:200])
    later = host.state / "incidents/later.json.gz"
    later.write_bytes(gzip.compress(b'{"version": 2}\n'))
    host.start().judged(2, 2, 2)
    assert whole(host, third)["history"] and later.exists() and not files[1].exists()
    assert whole(host, first)["summary"] == ["Its readings are damaged."]
    assert [each["xid"] for each in whole(host, first)["xids"]] == [48, 63]
    assert f"{files[1]} is damaged" in host.engine.log()
    assert "later.json.gz was written by a later version" in host.engine.log()


SETTABLE_CLOCK = """
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
int clock_gettime(clockid_t clock, struct timespec *out)
{
    char seconds[32] = "";
    int result = (int)syscall(SYS_clock_gettime, clock, out);
    if (clock == CLOCK_REALTIME && readlink(LINK, seconds, sizeof(seconds) - 1) > 0)
        out->tv_sec += atol(seconds);
    return result;
}
"""


def test_setting_the_clock_loses_neither_history_nor_incidents(node, tmp_path, plain_build):
    link = tmp_path / "offset"
    subprocess.run(["cc", "-shared", "-fPIC", f'-DLINK="{link}"', "-xc", "-", "-o",
                    tmp_path / "clock.so"], input=SETTABLE_CLOCK, text=True, check=True)
    host = started(node, [{**H100, "count": 3}], LD_PRELOAD=str(tmp_path / "clock.so"))
    for gpu in range(3):
        host.world.load(gpu, HOT)
    for gpu, seconds in enumerate((0, 400 * 86400, -7200)):
        (tmp_path / "next").symlink_to(str(seconds))
        os.replace(tmp_path / "next", link)
        until_read(host, "temperature", lambda read: read[:1] == [63] and read.count(89) > gpu, gpu)
        host.kernel(xid_line(gpu, 48))
        saved(host, gpu + 1)
        assert host.engine.settled().value(UTIL) > 90
    host.stop()
    assert "the disk has not taken" not in host.engine.log()
    host.start()
    assert [each["gpu"] for each in listed(host)] == [2, 1, 0]
    for incident in listed(host):
        story = whole(host, incident)
        assert values(story["history"]["series"][0], "temperature")[0] == 63
        assert story["time"] - story["history"]["start"] == pytest.approx(300.5, abs=0.51)
    until_read(host, "temperature", lambda read: read[:1] == [63])


def test_a_file_of_the_first_format_opens(tmp_path):
    (tmp_path / "incidents").mkdir()
    shutil.copy(DATA / "incident-v1.json.gz", tmp_path / "incidents")
    text = run("incidents", "show", "20261231-081854-gpu0", "--state-dir", tmp_path).stdout
    assert "Power rose from 138 to 627 W" in text and "process 41210 python3" in text
    assert "20261231-081854-gpu0" in run("incidents", "--state-dir", tmp_path / "incidents").stdout


def test_a_vendors_page_names_no_folder_and_a_stale_copy_is_not_used(tmp_path):
    original = gzip.decompress((DATA / "incident-v1.json.gz").read_bytes())
    story, readings = original.decode().splitlines()
    document = json.loads(story)
    incident = document["incident"]
    error = "/home/ann lee/lib/libcupti.so.13: cannot open it, at 5 MB/s"
    incident["title"] = incident["events"][0]["text"] = f"pm: {error}"
    incident["health"][0]["evidence"] = error
    for name in "0", "a", "z":
        shutil.copy(DATA / "incident-v1.json.gz", tmp_path / f"{name}.json.gz")
    (tmp_path / f"{incident['id']}.json.gz").write_bytes(
        b"".join(gzip.compress(f"{line}\n".encode()) for line in (json.dumps(document), readings)))
    show = "incidents", "show", incident["id"], "--state-dir", tmp_path, "--html"
    page = run(*show, "-").stdout
    assert page.count("libcupti.so.13: cannot open it, at 5 MB/s") == 3 and "ann lee" not in page
    assert f"{tmp_path}/no/page.html: cannot write" in run(*show, tmp_path / "no/page.html").stderr


@pytest.mark.parametrize("verb", ["incidents", "history"])
def test_a_usual_folder_that_is_not_there_is_no_proof_of_calm(tmp_path, verb):
    done = run(verb, "--socket", "none",
               env={**os.environ, "WARPGAUGE_STATE_DIR": f"{tmp_path}/no"})
    assert (done.returncode, done.stdout) == (1, "")
    assert f"{tmp_path}/no: No such file" in done.stderr and "--state-dir" in done.stderr


@pytest.mark.parametrize("line, words", [
    ("incidents show", "name the incident"), ("incidents list", 'there is no "list"'),
    ("incidents show 7", "no such incident"), ("incidents --html x", "name the incident"),
    ("incidents --state-dir /no/such", "No such file"), ("history --from noon", "takes a time"),
    ("history --state-dir /dev/null", "Not a directory"),
    ("history --json --csv", "not both"), ("history --from 03:15 --last 1m", "not both")])
def test_a_mistake_in_a_command_is_named(tmp_path, line, words):
    verb, *rest = line.split()
    done = run(verb, "--state-dir", tmp_path, *rest)
    assert done.returncode == 1 and words in done.stderr
