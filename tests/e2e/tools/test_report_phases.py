"""Phases, steps, verdicts and findings, on modelled programs, with and without their kernels."""

import pytest

from capture_file import Writer
from harness import run
from report_runs import (ADD, MATMUL, METRICS, MS, NORM, SECOND, TINY, UPLOAD, US, Run, Work,
                         summary)

both_ways = pytest.mark.parametrize("traced", [True, False], ids=["traced", "counters"])


def train(program):
    for _ in range(4):
        program.launch(MATMUL, 1700 * US).launch(NORM, 200 * US).launch(ADD, 300 * US)
    program.launch(Work("adam", .8, 0, .7), 1200 * US)


def stream(program):
    program.launch(ADD, 8 * MS).launch(NORM, 2 * MS)


def launch_often(program):
    for _ in range(500):
        program.launch(TINY, 2 * US, 18 * US)


def copy(program):
    program.launch(UPLOAD, 9 * MS).launch(ADD, MS)


def starve(program):
    train(program)
    program.wait(program.random.uniform(30, 130) * MS)


def starve_badly(program):
    program.launch(MATMUL, 2 * MS).wait(200 * MS)


def loop(step, steps=40, between=lambda program, number: None):
    """The program, and the times in seconds at which its work begins and ends."""
    program = Run().start_python()
    start = program.now
    for number in range(1, steps + 1):
        step(program)
        between(program, number)
    end = program.ran[-1][1]
    return program.exit_python(), start / SECOND, end / SECOND


def kinds(items):
    return [item["kind"] for item in items]


@both_ways
@pytest.mark.parametrize("step, steps, kind", [(train, 40, "tensor"), (stream, 40, "memory"),
                                               (launch_often, 30, "launches"), (copy, 40, "copies"),
                                               (starve, 25, "host"), (starve_badly, 12, "host")])
def test_the_verdict_is_about_the_work(tmp_path, traced, step, steps, kind):
    program, start, end = loop(step, steps)
    report = summary(program.save(tmp_path / "run.wgc", traced))
    assert report["verdict"]["kind"] == kind, report["verdict"]
    assert kinds(report["phases"])[:2] == ["startup", "work"] and report["time_is_traced"] == traced
    assert sum(use["share"] for use in report["time"]) == pytest.approx(1)
    if kind != "host":  # there, the last pauses of the start-up are like those of the work
        _, work, leaving = report["phases"]
        assert (work["start_seconds"], leaving["start_seconds"]) == pytest.approx((start, end),
                                                                                  abs=2e-4)
    if kind != "tensor":
        assert report["findings"][0]["kind"] == kind and report["findings"][0]["gain"] > 0.7


@both_ways
def test_the_step_is_the_whole_step_and_a_stall_is_its_slowest(tmp_path, traced):
    program, _, _ = loop(train, 60, lambda program, number: program.wait((number == 30) * 400 * MS))
    report = summary(program.save(tmp_path / "run.wgc", traced))
    step, slowest = report["step"], report["step"]["slowest"]
    assert kinds(report["phases"]) == ["startup", "work", "stall", "work", "exit"]
    assert report["phases"][2]["seconds"] == pytest.approx(0.4, abs=1e-3)
    assert report["verdict"]["kind"] == "tensor"
    assert step["found_by"] == ("kernels" if traced else "counters") and 56 <= step["count"] <= 59
    assert [step[f"{name}_seconds"]
            for name in ("p5", "median", "p95")] == pytest.approx([0.01] * 3, rel=0.025)
    assert slowest[0]["seconds"] > 0.409 and 29 <= slowest[0]["number"] <= 30
    assert slowest[1]["seconds"] < (0.0103 if traced else 0.021)
    stall = report["findings"][0]
    assert (stall["kind"], stall["gain_seconds"]) == ("stall", pytest.approx(0.4, abs=1e-3))


@both_ways
def test_checkpoints_are_stalls_but_pauses_in_every_step_are_not(tmp_path, traced):
    seldom, _, _ = loop(train, 130, lambda program, number: program.wait(
        (number % 25 == 0) * 70 * MS))
    report = summary(seldom.save(tmp_path / "seldom.wgc", traced))
    assert kinds(report["phases"]).count("stall") == 5 and report["verdict"]["kind"] == "tensor"
    always, _, _ = loop(train, 20, lambda program, number: program.wait(70 * MS))
    report = summary(always.save(tmp_path / "always.wgc", traced))
    assert "stall" not in kinds(report["phases"]) and report["verdict"]["kind"] == "host"
    assert report["step"]["median_seconds"] == pytest.approx(0.08, rel=0.02)
    assert "tensor work" in report["verdict"]["text"]


@both_ways
def test_loading_a_model_for_longer_than_the_work_is_start_up(tmp_path, traced):
    program = Run().wait(100 * MS).launch(UPLOAD, 900 * MS).wait(200 * MS)
    for _ in range(30):
        train(program)
    report = summary(
        program.wait(20 * MS).launch(UPLOAD, 500 * MS).save(tmp_path / "run.wgc", traced))
    assert report["verdict"]["kind"] == "tensor"
    assert report["phases"][1]["seconds"] == pytest.approx(0.3, rel=0.01)


def test_nothing_repeats_in_one_long_kernel(tmp_path):
    report = summary(Run().wait(MS).launch(MATMUL, 200 * MS).save(tmp_path / "run.wgc"))
    assert report["step"] is None and report["verdict"]["kind"] == "tensor"


def test_a_recording_of_no_program_has_no_start_up(tmp_path):
    with Writer(tmp_path / "run.wgc", traced=0, end_cause="duration") as writer:
        Run().wait(400 * MS).launch(MATMUL, 50 * MS).wait(400 * MS).add_to(writer, traced=False)
    report = summary(tmp_path / "run.wgc")
    assert kinds(report["phases"]) == ["work"] and report["verdict"]["kind"] == "host"


def test_the_work_of_others_is_theirs(tmp_path):
    program = Run()
    for _ in range(60):
        program.launch(ADD, 1030 * US).launch(MATMUL._replace(name="theirs"), 3 * MS, traced=False)
    with Writer(tmp_path / "run.wgc", command="a") as writer:
        program.add_to(writer)
        writer.insert("processes", 0, 0, 4242, -1, "neighbour")
    report = summary(tmp_path / "run.wgc")
    [kernel], shares = report["kernels"], {use["kind"]: use["share"] for use in report["time"]}
    assert report["verdict"]["kind"] == "others" and shares["others"] == pytest.approx(.74, abs=.02)
    assert (kernel["tensor"]["value"], kernel["dram"]["value"]) == pytest.approx((0, .89), abs=.01)
    assert "neighbour (pid 4242)" in run("report", tmp_path / "run.wgc", "--brief").stdout


def test_a_trace_that_stopped_blames_no_other_process(tmp_path):
    program, start, end = loop(train)
    program.events = [event for event in program.events if event.start < (start + 0.1) * SECOND]
    with Writer(tmp_path / "run.wgc", command="a") as writer:
        program.add_to(writer)
        writer.insert("notes", -1, 0, "kernels", "The program took over CUPTI.")
    report = summary(tmp_path / "run.wgc")
    assert report["verdict"]["kind"] == "tensor" and not report["time_is_traced"]
    assert report["phases"][2]["start_seconds"] == pytest.approx(end, abs=2e-4)
    text = run("report", tmp_path / "run.wgc", "--brief").stdout
    assert "The program took over CUPTI." in text and "counters alone" in text


@pytest.mark.parametrize("step, kind", [(train, "unknown"), (starve, "host"),
                                        (launch_often, "launches")])
def test_kernels_without_counters_give_what_their_times_can(tmp_path, step, kind):
    with Writer(tmp_path / "run.wgc", command="a") as writer:
        writer.add_gpu([], source="none")
        writer.add_events(loop(step, 20)[0].events)
    report = summary(tmp_path / "run.wgc")
    assert report["verdict"]["kind"] == kind and report["step"]["count"] > 0
    assert {kernel["sm"]["reason"] for kernel in report["kernels"]} == {"no_samples"}


def test_slow_means_still_give_a_verdict(tmp_path):
    program, _, _ = loop(stream, 100)
    with Writer(tmp_path / "run.wgc", command="a") as writer:
        writer.add_gpu(METRICS, source="gpm", period_ns=100 * MS)
        writer.add_samples(program.samples(100 * MS))
        writer.add_events(program.events)
    assert summary(tmp_path / "run.wgc")["verdict"]["kind"] == "memory"
    assert "Means     sm 9" in run("report", tmp_path / "run.wgc", "--brief").stdout
