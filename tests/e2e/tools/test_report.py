"""`warpgauge report`, on recorded captures and on ones written here with known values."""

import csv
import json
import math
import random
import resource
import sqlite3
import statistics
import struct
import subprocess

import pytest
from selenium.webdriver import ActionChains

from browser import Browser
from harness import PROGRAM, run

MS = 1_000_000
HOSTILE = "</script><img src=x onerror=alert(1)><!--\"'&"
REFERENCE = ["graphics", "sm", "occupancy", "tensor", "dram", "pcie_tx", "pcie_rx"]


def record(path, load, *flags, seconds=0.3):
    scenario = path.with_suffix(".scenario")
    scenario.write_text(json.dumps({"version": 1, "gpus": [{"profile": "h100", "load": load}]}))
    done = run("record", "--simulate", scenario, "--socket", "none", "--duration", seconds,
               "-o", path, *flags)
    assert done.returncode == 0, done.stderr
    return path


def write(path, names, stretches, period_ns=MS, **facts):
    """A stretch is a list of samples, or (reason, periods) for a gap; no reason leaves a hole."""
    database = sqlite3.connect(path)
    database.executescript("""
        PRAGMA application_id = 0x57475543; PRAGMA user_version = 1;
        CREATE TABLE facts (key, value); CREATE TABLE metrics (name, unit, role);
        CREATE TABLE timeline (id INTEGER PRIMARY KEY, start_ns, end_ns, gap, samples);""")
    facts = {"period_ns": period_ns, "clean": 1, "end_cause": "duration", **facts}
    database.executemany("INSERT INTO facts VALUES (?, ?)", facts.items())
    database.executemany("INSERT INTO metrics VALUES (?1, ?2, ?1)",
                         [(name, "bytes/s" if "pcie" in name else "ratio") for name in names])
    now = 0
    for stretch in stretches:
        gap, periods = stretch if isinstance(stretch, tuple) else (None, len(stretch))
        samples = isinstance(stretch, list) and b"".join(
            struct.pack(f"<II{len(names)}f", 0, period_ns, *values) for values in stretch)
        if gap or samples:
            database.execute("INSERT INTO timeline VALUES (NULL, ?, ?, ?, ?)",
                             (now, now + periods * period_ns, gap, samples or None))
        now += periods * period_ns
    database.commit()
    database.close()
    return path


def summary(path, *flags):
    done = run("report", path, "--json", *flags)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def export(path, kind):
    done = run("report", path, f"--{kind}", "-")
    assert done.returncode == 0, done.stderr
    return done.stdout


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
    ("half-duty", [], "host"), ("dfma", ["--metrics", "graphics,fp64"], "arithmetic"),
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


@pytest.fixture(scope="module")
def browser():
    with Browser() as window:
        yield window


def open_page(browser, capture, **options):
    page = capture.with_suffix(".html")
    report = summary(capture, "--html", page)
    browser.open(page.as_uri(), **options)
    assert browser.errors() == [] and browser.texts("#verdict") == [report["verdict"]["text"]]
    assert browser.evaluate("performance.getEntriesByType('resource')") == []
    return page


def paint(browser, seconds, value):
    """Whether the first plot shows data, a gap or nothing at that point."""
    red, _, blue, _ = browser.evaluate(
        "[...plots[0].canvas.getContext('2d').getImageData("
        "plots[0].x(arguments[0]), plots[0].y(arguments[1]), 1, 1).data]", seconds, value)
    return "data" if blue > red + 50 else "gap" if red > blue + 50 else "nothing"


def test_a_millisecond_pattern_survives_a_minute_long_page(browser, capture):
    pattern, steady = ([(1,)] * 10 + [(0,)] * 10) * 500, [(0.5,)] * 10_000
    spike = [(0.5,)] * 5000 + [(0.95,)] + [(0.5,)] * 4999
    write(capture, ["sm"], [steady] * 15 + [spike] + [steady] * 14 + [pattern] * 30, MS // 10)
    assert open_page(browser, capture).stat().st_size < 1_000_000
    assert [paint(browser, 45, 0.1), paint(browser, 45, 0.9), paint(browser, 5, 0.9)] == [
        "data", "data", "nothing"]
    assert paint(browser, 15.5, 0.9) == "data"
    browser.until_text("#resolution", "joins up to 74 samples")
    browser.driver.find_element("id", "close-up").click()
    browser.until_text("#resolution", "25.6 ms", "Every sample")
    means = "".join(str(mean) for mean in browser.evaluate("view.columns.map(c => c[4][1])"))
    assert ("1" * 10 + "0" * 10) * 11 in means


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_page_draws_a_gap_as_a_gap_and_zooms(browser, gappy, scheme):
    open_page(browser, gappy, scheme=scheme)
    red = browser.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
    assert (int(red) > 128) == (scheme == "light")
    assert paint(browser, 0.23, 0.75) == "data"
    assert [paint(browser, 0.33, value) for value in (0.05, 0.75)] == ["gap", "gap"]
    canvas = browser.driver.find_element("tag name", "canvas")
    ActionChains(browser.driver).drag_and_drop_by_offset(canvas, 200, 0).perform()
    assert 0.05 < browser.evaluate("view.to - view.from") < 0.1 and browser.errors() == []


def test_very_many_gaps_keep_the_page_small_and_still_show(browser, capture):
    write(capture, ["sm"], [[(0.5,)], ("silence", 1)] * 50_000)
    assert open_page(browser, capture).stat().st_size < 1_000_000
    assert (paint(browser, 33, 0.9), paint(browser, 33, 0.5)) == ("gap", "data")


def test_outside_text_stays_text(browser, capture):
    write(capture, [HOSTILE], [[(1,)], ("<b>gap", 1)], gpu_name=HOSTILE, host=HOSTILE,
          command=HOSTILE + "\x1b[2J", command_is_short=1,
          end_cause=HOSTILE, omitted=HOSTILE)
    open_page(browser, capture)
    for selector in ("h1", "dd", "figcaption", "td"):
        browser.until_text(selector, HOSTILE)
    assert browser.evaluate("document.querySelectorAll('img, b').length") == 0
    assert "\x1b" not in run("report", capture).stdout
    assert HOSTILE in [each["name"] for each in json.loads(export(capture, "trace"))["traceEvents"]]


def test_the_page_of_a_recorded_and_of_an_empty_capture(browser, capture, tmp_path):
    open_page(browser, record(capture, "tensor"))
    assert browser.texts("mark") == ["Simulated"]
    assert len(browser.texts("figure")) == len(summary(capture)["metrics"])
    open_page(browser, write(tmp_path / "empty.wgc", ["sm"], []))
    assert browser.texts("figure, mark") == []
