"""The flight recorder's history: what it reads, what that costs, and how it is asked for."""

import csv
import json
import os
import time
import urllib.error

import pytest

from faults import DEFAULTS
from harness import GRAPHICS, SM, UTIL, Engine, World, ask, run, wait_for
from job_node import node_fixture, troubles  # noqa: F401
from recorded import FILE_BYTES_PER_SERIES, column, fetch, load_of, values, write_day

TRAINER = {"pid": 4100, "name": "/usr/bin/trainer", "memory_mib": 900}
H100 = {"profile": "h100", "load": "tensor", "processes": [TRAINER]}


def until(engine, condition, query=""):
    """The first list of series of which the condition holds."""
    def attempt():
        series = fetch(engine, f"/api/v1/history?{query}")["series"]
        return series if series and condition(series) else None
    return wait_for(attempt, 40, lambda: fetch(engine, "/api/v1/history?last=20"))


def refusal(engine, path):
    with pytest.raises(urllib.error.HTTPError) as caught:
        fetch(engine, path)
    return caught.value.code, caught.value.read().decode()


def test_every_gpu_is_read_each_second_and_the_counters_stay_free(serve):
    divided = {"profile": "h100", "mig": [{"id": 3, "profile": "3g.40gb", "load": "tensor"}]}
    engine = serve([H100, {"profile": "a100", "load": "tensor"}, divided], *DEFAULTS,
                   fields=[UTIL])
    until(engine, lambda series: len(series) == 4 and values(series[0], "sm_active") and
          values(series[3], "sm_active"))
    engine.world.load(0, "idle")
    hopper, ampere, _, instance = until(
        engine, lambda series: values(series[0], "sm_active")[-1] == 0 and
        values(series[0], "gpu_utilization")[-1] == 0)
    assert values(hopper, "tensor_active")[0] == pytest.approx(91.6, abs=1)
    assert values(hopper, "power")[0] > 600 > 200 > values(hopper, "power")[-1]
    assert set(values(hopper, "power_limit")) == {700} and len(hopper["columns"]) == 21
    assert [(each["pid"], each["name"]) for each in hopper["processes"]] == [(4100, "trainer")]
    assert values(ampere, "temperature") and not column(ampere, "sm_active")
    assert (instance["gpu"], instance["instance"], instance["profile"]) == (2, 3, "3g.40gb")
    assert not column(instance, "power")
    assert [each["uuid"] for each in until(engine, len, f"gpus={instance['uuid']}")] == \
        [instance["uuid"]]
    assert [gpu["sessions"] for gpu in engine.world.gpus()] == [0, 0, 0]
    assert "wg-pm" not in engine.processes().values()


def test_a_second_of_the_recorder_makes_only_cheap_calls(serve):
    engine = serve([H100], "--allow-injection", "-c", 3600000, *DEFAULTS)
    engine.settled()
    until(engine, lambda series: len(values(series[0], "sm_active")) >= 3)
    calls = ["nvmlDeviceGetPowerUsage", "nvmlGpmSampleGet", "nvmlDeviceGetProcessUtilization",
             "nvmlSystemGetProcessName", "nvmlDeviceGetSamples"]
    for call in calls:
        ask(engine, "inject", fault={"kind": "slow", "call": call, "delay": 0.0001})

    def counts():
        fired = [fault["fired"] for fault in ask(engine, "list_faults")["faults"]]
        return fired if fired[0] >= 5 else None
    seconds, samples, *costly = wait_for(counts, 40)
    assert 0 < samples <= seconds + 2 and costly == [0, 0, 0]


def test_other_clients_see_what_they_would_without_it(serve, make_world):
    """Each interval is one period of the load, so a mean of only a part of it would be far off."""
    world = make_world([{"profile": "h100", "load": [{"seconds": 1.5, "like": "tensor"},
                                                     {"seconds": 1.5, "like": "one-thread"}]},
                        {"profile": "h100", "load": {"like": "tensor"}}])
    without, recording = (serve(world, "-c", 3000, *DEFAULTS, *flags, fields=[GRAPHICS, SM])
                          for flags in (["--no-recorder"], []))
    plain = serve(world, *DEFAULTS, fields=[UTIL])
    until(recording, lambda series: len(values(series[0], "sm_active")) >= 7)
    recording.until(lambda page: page.value(SM) == pytest.approx(0.475, abs=0.02) and
                    page.value(GRAPHICS) == pytest.approx(0.985, abs=0.004), 40)
    first, second = ({(name, *labels.items()) for name, labels, _ in engine.settled().samples}
                     for engine in (without, recording))
    assert first == second
    assert not plain.settled().rows("warpgauge_source_up", source="gpm")
    assert refusal(without, "/api/v1/history") == (404, "this engine runs without its recorder\n")
    assert "without its recorder" in without.command("incidents").stderr


def test_the_history_outlives_a_restart_and_a_damaged_file_costs_a_part(node):
    host = node([{**H100, "count": 2}], *DEFAULTS)
    file = write_day(host.folder / "state", host.world.gpus())
    damaged = bytearray(file.read_bytes())
    damaged[40000] ^= 1
    file.write_bytes(damaged)
    host.start()
    until(host.engine, lambda series: series[0]["processes"])
    host.stop()
    assert "history.bin is damaged in part" in host.engine.log()
    assert file.stat().st_size <= 2 * FILE_BYTES_PER_SERIES

    def stopped():
        done = run("history", "--state-dir", file.parent, "--json")
        assert done.stderr == ""
        return json.loads(done.stdout)
    seen = stopped()["series"][0]["processes"][0]
    wait_for(lambda: stopped()["time"] > seen["to"] + 4)
    host.start()
    gpu = until(host.engine, lambda series: series[0]["processes"][0]["to"] > seen["to"] + 2)[0]
    assert gpu["processes"][0]["from"] == pytest.approx(seen["from"], abs=1)
    assert any(gap["from"] >= seen["to"] - 1 for gap in gpu["gaps"])
    assert "damaged" not in host.engine.log() and troubles(host.engine) == []

    day = fetch(host.engine, "/api/v1/history?last=86400&step=60&columns=gpu_utilization")
    for number, (series, lost) in enumerate(zip(day["series"], (120, 0))):
        means = column(series, "gpu_utilization")[1:1400]
        assert means.count(None) == lost
        assert all(mean in (None, load_of(number, round(day["start"] / 60) + 1 + at))
                   for at, mean in enumerate(means))


def test_the_last_seconds_of_a_node_that_went_down_days_ago_can_be_read(tmp_path):
    end = (int(time.time()) // 86400 - 3) * 86400 + 3 * 3600 + 30
    write_day(tmp_path, [{"uuid": "GPU-1"}], end)
    day = time.strftime("%Y-%m-%d", time.gmtime(end))

    def history(*flags):
        done = run("history", "--state-dir", tmp_path, *flags, env={**os.environ, "TZ": "UTC"})
        assert done.returncode == 0 and f"ends at {day} 03:00:30 UTC" in done.stderr, done.stderr
        return done.stdout.splitlines()
    assert history() == ["The history has nothing of that time. It keeps one day."]
    rows = list(csv.DictReader(history("--to", f"{day} 03:00:30 UTC", "--csv")))
    assert [(float(row["time"]), row["uuid"], float(row["gpu_utilization"])) for row in rows] == \
        [(at, "GPU-1", load_of(0, at // 60) + at % 3 * 8 - 8) for at in range(end - 600, end)]
    table = history("--from", f"{day} 01:00", "--to", "02:00", "--columns", "clock_events")
    assert table[0] == f"From {day} 01:00:00 UTC. Each row is the mean of the 5 min from its time."
    assert [line.split()[1:] for line in table[5:]] == \
        [[f"01:{minute:02}:00", "0x0"] for minute in range(0, 60, 5)]


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    """An engine with a day of eight GPUs behind it."""
    folder = tmp_path_factory.mktemp("day")
    world = World(folder, [{**H100, "count": 8}])
    write_day(folder / "state", world.gpus())
    with Engine(folder, *DEFAULTS, world=world, fields=[UTIL]) as engine:
        until(engine, lambda series: series[0]["processes"], "last=20&columns=power")
        yield engine


@pytest.mark.xdist_group("day")
def test_an_export_has_each_minute_once_though_it_takes_many_replies(day):
    done = run("history", "--state-dir", day.socket.parent / "state", "--last", "20h", "--csv",
               "--gpu", "1,2")
    assert done.returncode == 0, done.stderr
    rows = [row for row in csv.DictReader(done.stdout.splitlines()) if row["gpu"] == "2"]
    minutes = [round(float(row["time"]) / 60) for row in rows]
    assert len(rows) in (1200, 1201) and minutes == list(range(minutes[0], minutes[-1] + 1))
    for minute, row in zip(minutes[:1100], rows):
        assert [float(row[f"gpu_utilization{end}"]) for end in ("_min", "", "_max")] == \
            [load_of(2, minute) + step for step in (-8, 0, 8)]
    table = day.command("history", "--gpu", "0", "--from", minutes[5] * 60, "--to",
                        minutes[8] * 60, "--columns", "gpu_utilization").stdout
    assert [int(line.split()[-1]) for line in table.splitlines() if line[:1].isdigit()] == \
        [load_of(0, minute) for minute in minutes[5:8]]


@pytest.mark.xdist_group("day")
@pytest.mark.parametrize("query, words", [
    ("last=0", '"last" must be a whole number from 1'), ("points=1501", "from 1 to 1500"),
    ("from=soon", "seconds since 1970"), ("from=2&to=1", "later than"), ("gpu=0", 'not "gpu"'),
    ("gpus=9", 'no GPU "9"'), ("columns=watts", 'no column "watts"; there are gpu_utilization'),
    ("last=3600&step=5", "give whole minutes"), ("last", "KEY=VALUE"),
    pytest.param("gpus=" + "0," * 600, "1024 bytes", id="long")])
def test_a_bad_query_is_told_what_is_wrong(day, query, words):
    status, text = refusal(day, f"/api/v1/history?{query}")
    assert status == 400 and words in text


@pytest.mark.xdist_group("day")
def test_an_attached_exporter_shows_its_own_gpus_and_hides_names_as_it_was_told(day, serve):
    exporter = serve(None, "-r", f"unix://{day.socket}", "-d", "g:1,2", "--web-process-names",
                     "hide", fields=[UTIL])
    document = fetch(exporter, "/api/v1/history?last=30&columns=power")
    assert [(series["gpu"], [each["key"] for each in series["columns"]])
            for series in document["series"]] == [(1, ["power"]), (2, ["power"])]
    assert not document["process_names"] and "trainer" not in json.dumps(document)
    assert document["series"][0]["processes"][0]["pid"] == 4100
    assert refusal(exporter, "/api/v1/history?gpus=0")[0] == 400


@pytest.mark.xdist_group("day")
def test_costly_queries_are_slowed_and_scrapes_are_not(day):
    def is_refused():
        try:
            day.get("/api/v1/history?last=86400&points=1500").read()
        except urllib.error.HTTPError as error:
            return error.code == 429 and error.headers["Retry-After"] == "1"
    assert any(is_refused() for _ in range(300))
    assert day.settled().value(UTIL) > 90
