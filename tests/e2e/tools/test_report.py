"""`warpgauge report`, on recorded captures and on ones written here with known values."""

import csv
import json
import math
import random
import resource
import sqlite3
import statistics
import subprocess

import pytest

from harness import PROGRAM, run
from report_runs import export, record, summary, write

REFERENCE = ["graphics", "sm", "occupancy", "tensor", "dram", "pcie_tx", "pcie_rx"]


@pytest.fixture
def capture(tmp_path):
    return tmp_path / "run.wgc"


@pytest.fixture
def gappy(capture):
    return write(capture, ["sm", "dram"], [
        [(0.5, 0.25)] * 100, ("overflow", 100), [(0.75, math.nan)] * 100, (None, 50),
        [(0.75, 0.25)] * 50])


@pytest.mark.parametrize("load, flags, kind", [
    ("idle", [], "idle"), ("tensor", [], "tensor"), ("memory", [], "memory"),
    ("copy", [], "copies"), ("one-thread", [], "parallelism"), ("fp32", [], "none"),
    ("half-duty", [], "launches"), ("dfma", ["--metrics", "graphics,fp64"], "arithmetic"),
    ("copy", ["--metrics", "graphics,sm"], "unknown"),
    ("one-thread", ["--metrics", "sm"], "unknown"),
])
def test_the_verdict_on_a_recorded_load(capture, load, flags, kind):
    report = summary(record(capture, load, *flags))
    assert report["verdict"]["kind"] == kind, report["verdict"]
    assert report["simulated"] and report["ending"]["clean"] and report["verdict"]["rests_on"]
    text = " ".join(run("report", capture).stdout.split())
    assert report["verdict"]["text"] in text and "SIMULATED" in text


@pytest.mark.parametrize("values, kind, figure", [
    ((.996, .96, .14, .93, .24, 1e6, 1e6), "tensor", "tensor"),
    ((.996, .96, .12, 0, .04, 1e6, 1e6), "none", "dram"),
    ((.997, .99, .84, 0, .89, 1e6, 1e6), "memory", "dram"),
    ((.998, .0076, 0, 0, 0, 1e6, 1e6), "parallelism", "sm"),
    ((0, 0, 0, 0, .012, 0, 45e9), "copies", "pcie"),
    ((0, 0, 0, 0, .8, 1e6, 1e6), "copies", "dram"),
    ((0, 0, 0, 0, 0, 0, 1e6), "idle", "graphics"),
])
def test_the_verdict_on_an_h100s_readings_cites_them(capture, values, kind, figure):
    verdict = summary(write(capture, REFERENCE, [[values] * 10]))["verdict"]
    known = dict(zip(REFERENCE, values), pcie=sum(values[-2:]))
    cited = {each["name"]: each["mean"] for each in verdict["rests_on"]}
    assert (verdict["kind"], cited[figure]) == (kind, pytest.approx(known[figure]))


def test_a_gpu_that_waits_is_also_judged_by_its_kernels(capture):
    load = [{"seconds": 0.001, "like": "tensor"}, {"seconds": 0.001}]
    report = summary(record(capture, load))
    sm = next(metric for metric in report["metrics"] if metric["role"] == "sm")
    assert report["verdict"]["kind"] == "host" and "tensor work" in report["verdict"]["text"]
    assert sm["p5"] < 0.01 and 0.4 < sm["mean"] < 0.55 and sm["p95"] > 0.9


def test_the_memory_traffic_of_copies_is_not_laid_on_the_kernels(capture):
    copying, computing = (0, 0, 0, 0, .8, 0, 0), (.996, .96, .12, 0, .04, 0, 0)
    verdict = summary(write(capture, REFERENCE, [[copying] * 9 + [computing]]))["verdict"]
    assert verdict["kind"] == "copies" and "memory" not in verdict["text"]


def test_statistics_match_an_exact_calculation(capture):
    generator = random.Random(1)
    values = sorted(generator.gauss(0.5, 1) * 1e6 for _ in range(2000))
    samples = [(value,) for value in generator.sample(values, len(values))]
    metric = summary(write(capture, ["x"], [samples]))["metrics"][0]
    assert [metric["min"], metric["mean"], metric["max"]] == pytest.approx(
        [values[0], statistics.mean(values), values[-1]])
    for percent in (5, 50, 95, 99):
        assert metric[f"p{percent}"] == pytest.approx(values[20 * percent - 1], rel=1e-3)


def test_gaps_are_counted_and_dilute_nothing(gappy):
    report = summary(gappy)
    sm, dram = report["metrics"]
    assert (report["seconds"], report["covered_seconds"], report["samples"]) == (0.4, 0.25, 250)
    assert [tuple(gap.values()) for gap in report["gaps"]] == [
        ("overflow", 1, 0.1, 0.1), ("unrecorded", 1, 0.05, 0.3)]
    assert (sm["mean"], sm["min"], dram["mean"], dram["measured_seconds"]) == (.65, .5, .25, .15)
    assert "only for the 62%" in report["verdict"]["text"]


def test_a_capture_without_samples_or_an_ending_says_so(capture):
    report = summary(write(capture, ["sm"], [], clean=0, end_cause=""))
    assert (report["verdict"]["kind"], report["metrics"][0]["mean"]) == ("unknown", None)
    assert "not cleanly" in run("report", capture).stdout and not report["ending"]["clean"]


def test_damage_is_an_error_after_what_can_be_read(gappy):
    with sqlite3.connect(gappy) as database:
        database.execute("UPDATE timeline SET samples = x'00' WHERE id = 3")
    done = run("report", gappy, "--json")
    assert done.returncode == 1 and "damaged" in done.stderr
    report = json.loads(done.stdout)
    assert report["samples"] == 100 and "damaged" in report["ending"]["damage"]


def test_csv_leaves_missing_values_empty(gappy):
    rows = list(csv.reader(export(gappy, "csv").splitlines()))
    assert rows[0] == "start_seconds,end_seconds,simulated,gap,sm (ratio),dram (ratio)".split(",")
    assert len(rows) == 253 and rows[100][3:] == ["", "0.5", "0.25"]
    assert rows[101] == ["0.100000000", "0.200000000", "0", "overflow", "", ""]
    assert rows[102][3:] == ["", "0.75", ""]


def test_csv_text_is_never_a_formula(capture):
    write(capture, ["=1+1", " @x", 'a",b', "c;-1"], [("+2", 1)])
    heading, gap = csv.reader(export(capture, "csv").splitlines())
    assert [cell.removesuffix(" (ratio)") for cell in heading[4:] + gap[3:4]] == [
        "'=1+1", "' @x", 'a",b', "c;'-1", "'+2"]


def test_a_trace_ends_its_counters_at_a_gap(gappy):
    events = json.loads(export(gappy, "trace"))["traceEvents"]
    assert [(each["name"], each["ts"], each["dur"]) for each in events if each["ph"] == "X"] == [
        ("overflow", 100e3, 100e3), ("unrecorded", 300e3, 50e3)]
    assert [(each["ts"], each["args"]["ratio"]) for each in events if each["name"] == "sm"] == [
        (0, .5), (100e3, "NaN"), (200e3, .75), (300e3, "NaN"), (350e3, .75), (400e3, "NaN")]


@pytest.mark.parametrize("kind", ["csv", "trace", "html"])
def test_no_capture_is_overwritten_under_any_name(gappy, tmp_path, kind):
    before = gappy.read_bytes()
    (tmp_path / "soft").symlink_to(gappy)
    (tmp_path / "hard").hardlink_to(gappy)
    (tmp_path / "other").write_bytes(before)
    for target in (gappy, tmp_path / "soft", tmp_path / "hard", tmp_path / "other"):
        done = run("report", gappy, f"--{kind}", target)
        assert done.returncode == 1 and "never overwrites" in done.stderr
        assert target.read_bytes() == before


def test_two_exports_to_one_file_are_refused_under_any_names(gappy, tmp_path):
    (tmp_path / "here").symlink_to(tmp_path)
    (tmp_path / "old").write_text("old")
    (tmp_path / "link").symlink_to("old")
    for first, second in (("new", "./new"), ("new", "here/new"), ("old", "link")):
        done = run("report", gappy, "--csv", tmp_path / first, "--html", f"{tmp_path}/{second}")
        assert done.returncode == 1 and "the same place" in done.stderr
    assert not (tmp_path / "new").exists() and (tmp_path / "old").read_text() == "old"


@pytest.mark.parametrize("kind", ["csv", "trace", "html"])
def test_a_failed_write_is_reported_and_keeps_the_old_file(gappy, tmp_path, kind):
    old = tmp_path / "old"
    old.write_text("old")
    done = run("report", gappy, f"--{kind}", old,
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200)))
    assert done.returncode == 1 and "File too large" in done.stderr
    assert old.read_text() == "old" and set(tmp_path.iterdir()) == {gappy, old}
    assert run("report", gappy, f"--{kind}", old).returncode == 0
    assert old.read_text() == export(gappy, kind)


def test_a_full_standard_output_is_an_error(gappy):
    with open("/dev/full", "w") as full:
        done = subprocess.run([PROGRAM, "report", gappy], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1 and b"No space left" in done.stderr


@pytest.mark.parametrize("arguments, cause", [
    ([], "name a capture"), (["absent"], "No such file"), ([__file__], "not a warpgauge capture"),
    (["run.wgc", "--csv", "a", "--html", "a"], "same place"),
    (["run.wgc", "--csv", "-", "--json"], "same place"), (["run.wgc", "--csv", ""], "name of a"),
    (["run.wgc", "--csv", "absent/a"], "No such file"), (["run.wgc", "--csv", "."], "directory"),
])
def test_a_mistake_names_its_cause(gappy, tmp_path, arguments, cause):
    done = run("report", *arguments, cwd=tmp_path)
    assert done.returncode == 1 and cause in done.stderr
