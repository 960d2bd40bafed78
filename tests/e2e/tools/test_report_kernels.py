"""The table of kernels, ranges, several GPUs, the exports of launches, and comparisons."""

import csv
import json
import sqlite3

import pytest

from capture_file import KERNEL, RANGE, Event, Writer
from harness import run
from report_runs import (ADD, H200, HOSTILE, MATMUL, METRICS, MS, NORM, SM_HZ, UPLOAD, US, Run,
                         Work, export, summary)

ADD_NAME = "vectorized_elementwise<CUDAFunctor_add>"


def by_symbol(report):
    return {kernel["mangled"]: kernel for kernel in report["kernels"]}


def training(matmul_us=700, last=NORM, steps=30):
    program = Run().wait(MS).launch(UPLOAD, MS, amount=50_000_000)
    for _ in range(steps):
        start = program.now
        for _ in range(3):
            program.launch(MATMUL, matmul_us * US, range="step/forward", graph=5)
        middle = program.now
        program.launch(ADD, 330 * US, range="step").launch(last, 170 * US, range="step")
        program.events += [
            Event(RANGE, start, program.now, "step"),
            Event(RANGE, start, middle, "step/forward")]
    return program


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return training().save(tmp_path_factory.mktemp("run") / "run.wgc")


def test_kernels_shorter_than_a_sample_get_their_own_activity(tmp_path):
    program, works = Run(), [(MATMUL, 63), (ADD, 21), (NORM, 47), (Work("few", .2, .1, .05), 36)]
    for _ in range(1500):
        for work, length_us in works * 2 + [(MATMUL, 230)]:
            program.launch(work, length_us * US)
    kernels = by_symbol(summary(program.save(tmp_path / "run.wgc")))
    for (work, _), limit in zip(works, ["tensor", "memory", "none", "parallelism"]):
        assert kernels[work.name]["limit"] == limit
        for name in ("sm", "tensor", "dram"):
            value, uncertainty, _ = kernels[work.name][name].values()
            assert value == pytest.approx(getattr(work, name), abs=min(uncertainty, 0.01) + 1e-9)
            assert uncertainty < 0.05
    assert kernels[ADD.name]["calls"] == 3000
    assert kernels[ADD.name]["fp32"]["reason"] == "not_recorded"


def test_what_the_samples_cannot_determine_is_absent_with_its_reason(tmp_path):
    program = Run()
    for _ in range(300):
        program.launch(MATMUL, 370 * US).launch(Work("blink", .9, 0, .9), 300, 0)
        program.launch(NORM, 410 * US)
    program.wait(10 * MS)
    for _ in range(2000):  # in exactly equal parts of every sample
        for work in (Work("left", .9, 0, .8), Work("right", .9, 0, .2)):
            program.ran.append((program.now, program.now + 25 * US, work))
            program.events.append(Event(KERNEL, program.now, program.now + 25 * US, work.name))
            program.wait(25 * US)
    program.events.append(Event(KERNEL, program.now + MS, program.now + 2 * MS, "late"))
    kernels = by_symbol(summary(program.save(tmp_path / "run.wgc")))
    assert {name: kernel["dram"]["reason"] for name, kernel in kernels.items()} == {
        MATMUL.name: None, NORM.name: None, "blink": "too_short", "left": "inseparable",
        "right": "inseparable", "late": "no_samples"}
    assert kernels["left"]["dram"]["value"] is None and kernels["left"]["limit"] == "unknown"
    assert kernels["left"]["tensor"]["value"] == 0, "no tensor work in the sum means none in a part"
    assert "always shares its samples" in " ".join(
        run("report", tmp_path / "run.wgc").stdout.split())


def test_kernels_out_of_step_with_the_samples_are_said_to_fit_poorly(trained, tmp_path):
    program = training()
    program.events = [event._replace(start=event.start + MS, end=event.end + MS)
                      for event in program.events]
    notes = summary(program.save(tmp_path / "run.wgc"))["notes"]
    assert [note["topic"] for note in notes] == ["fit"] and summary(trained)["notes"] == []


def test_only_so_many_kernels_are_fitted_or_named(tmp_path):
    program = Run()
    for number in range(16_390):
        program.launch(NORM._replace(name=f"k{number}"), (300 if number < 400 else 3) * US)
    table = export(program.save(tmp_path / "run.wgc"), "kernel-csv")
    kernels = {row["name"]: row for row in csv.DictReader(table.splitlines())}
    assert float(kernels["k399"]["dram"]) == pytest.approx(NORM.dram, abs=.03)
    assert kernels["k400"]["dram"] == "" and kernels["(further kernels)"]["calls"] == "6"


@pytest.mark.parametrize("name, facts, flops_a_cycle, assumed",
                         [(MATMUL.name, {}, 4096, False), ("my_matmul", {}, 4096, True),
                          ("gemm_tf32f32", {}, 2048, False), ("gemm_e4m3bf16", {}, 8192, False),
                          ("gemm_i8i8", {}, None, False),
                          (MATMUL.name, {"chip": "AD102"}, None, False),
                          (MATMUL.name, {"sm_count": 0}, None, False)])
def test_rates_come_from_counted_cycles(tmp_path, name, facts, flops_a_cycle, assumed):
    program = Run().launch(MATMUL._replace(name=name), 50 * MS)
    report = summary(program.save(tmp_path / "run.wgc", **facts))
    peak = flops_a_cycle and flops_a_cycle * 132 * SM_HZ
    for rates in (report["throughput"], report["kernels"][0]):
        assert rates["peak_flops_per_second"] == pytest.approx(peak)
        assert rates["flops_per_second"] == pytest.approx(peak and peak * MATMUL.tensor, rel=.005)
        assert (rates["why_no_flops"] is None) == bool(peak)
        assert rates["bytes_per_second"] == pytest.approx(H200["dram_bytes_per_s"] * MATMUL.dram,
                                                          rel=.005)
    assert bool(report["throughput"]["assumes"]) == assumed
    assert ("assuming 16-bit" in run("report", tmp_path / "run.wgc").stdout) == assumed


def test_tensor_activity_within_its_uncertainty_gives_no_rate(tmp_path):
    program, faint = Run(), NORM._replace(tensor=.002)
    for _ in range(100):
        program.launch(MATMUL, 130 * US).launch(faint, 70 * US)
    kernel = by_symbol(summary(program.save(tmp_path / "run.wgc")))[faint.name]
    assert 0 < kernel["tensor"]["value"] < kernel["tensor"]["uncertainty"]
    assert kernel["flops_per_second"] is None and "told from none" in kernel["why_no_flops"]


@pytest.mark.parametrize("norm_us, partly", [(600, True), (300, False)])
def test_the_verdict_says_if_more_time_had_no_limit(tmp_path, norm_us, partly):
    program = Run()
    for _ in range(50):
        program.launch(MATMUL, 400 * US).launch(NORM._replace(name="n" * 120), norm_us * US)
    verdict = summary(program.save(tmp_path / "run.wgc"))["verdict"]
    assert verdict["kind"] == "tensor" and ("only partly" in verdict["text"]) == partly
    assert verdict["text"].endswith("For 60%, no unit neared its peak.") == partly
    lines = run("report", tmp_path / "run.wgc").stdout.splitlines()
    assert [line.strip() for line in lines if len(line) > 110] == ["n" * 120 + "."]


def test_names_are_demangled_within_a_limit(tmp_path):
    # Each argument is a pair of the one before, so the name would take gigabytes.
    endless = "_Z1f1AIiiE" + "".join(f"S_IS{digit}_S{digit}_E"
                                     for digit in "0123456789ABCDEFGHIJKLMNOPQRST")
    names = {
        ADD.name: ADD_NAME, "_Z5saxpyifPfS_": "saxpy", "_ZN12_GLOBAL__N_14scanILi4EEEvPi": "scan",
        "_Znonsense": "_Znonsense", "triton_poi_fused_0": "triton_poi_fused_0", endless: endless,
        "_Z11elementwiseIZN2at5clampEiEUlfE_EvT_": "elementwise<clamp>",
        "_ZN11cutlass__5x6KernelINS_6kernel12ReduceSplitKIiEEEEvT_": "Kernel<ReduceSplitK>",
        # These are too long for the demangler.
        f"_ZN7cutlass6KernelINS_4conv11ConvolutionI{'Li64E' * 300}EEEEvT_": "Kernel<Convolution>",
        f"_Z4scanI{'Li64E' * 300}Evv": "scan", "_Z9999" + "x" * 1100: "_Z9999" + "x" * 1100}
    program = Run()
    for name in names:
        program.launch(NORM._replace(name=name), MS)
    kernels = by_symbol(summary(program.save(tmp_path / "run.wgc")))
    assert {symbol: kernel["name"] for symbol, kernel in kernels.items()} == names
    assert kernels["_Z5saxpyifPfS_"]["full_name"] == "saxpy(int, float, float*, float*)"


def test_ranges_graphs_and_copies_add_up(trained):
    report = summary(trained)
    step, forward = report["ranges"]
    assert [(each["name"], each["calls"], each["kernels"]) for each in (step, forward)] == [
        ("step", 30, 150), ("step/forward", 30, 90)]
    assert step["gpu_seconds"] == pytest.approx(
        sum(kernel["seconds"] for kernel in report["kernels"]))
    assert report["graphs"] == [{
        "graph": 5, "pid": 1000, "kernels": 90, "gpu_seconds": forward["gpu_seconds"]}]
    assert [(each["name"], each["bytes"]) for each in report["copies"]] == [(UPLOAD.name, 50e6)]


def test_the_brief_summary_fits_a_screen(tmp_path):
    program = training()
    for number in range(40):
        program.launch(NORM._replace(name="n\u00e4me" * 30 + str(number)), 2 * MS)
    lines = run("report", program.save(tmp_path / "run.wgc"), "--brief").stdout.splitlines()
    assert len(lines) <= 40 and max(map(len, lines)) <= 100
    [matmul] = [line.split() for line in lines if line.startswith(MATMUL.name)]
    figures = [cell.split("\u00b1")[0] for cell in matmul[5:]]
    assert [matmul[1], *figures] == ["90", "96", "92", "23", "tensor"]
    assert any(line.startswith("33 more") for line in lines)


def test_exact_results_are_listed(tmp_path):
    with Writer(tmp_path / "run.wgc") as writer:
        writer.add_gpu([], source="none")
        for call in range(7):
            writer.insert("exact", 0, call, 0, 0,
                          *map(writer.name, (ADD.name, "sm__inst.sum", "inst")), 2,
                          123456789012 + call)
    first = summary(tmp_path / "run.wgc")["exact"][0]
    assert (first["name"], first["metric"], first["value"]) == (ADD_NAME, "sm__inst.sum",
                                                                123456789012)
    assert "123456789018 inst" in run("report", tmp_path / "run.wgc").stdout
    assert "2 more were measured" in run("report", tmp_path / "run.wgc", "--brief").stdout


def test_the_exports_have_every_launch(trained):
    rows = list(csv.DictReader(export(trained, "csv").splitlines()))
    starts = [float(row["start_seconds"]) for row in rows]
    assert starts == sorted(starts) and all(None not in (*row, *row.values()) for row in rows)
    kernels = [row for row in rows if row["kind"] == "kernel"]
    assert len(kernels) == 150
    assert sum(row["kind"] == "sample" for row in rows) == summary(trained)["samples"]
    assert [kernels[3][key]
            for key in ("name", "range", "stream", "sm (ratio)")] == [ADD_NAME, "step", "7", ""]
    slices = [
        each for each in json.loads(export(trained, "trace"))["traceEvents"] if each["ph"] == "X"]
    assert [each["ts"] for each in slices if each["cat"] == "kernel"] == pytest.approx(
        [1e6 * float(row["start_seconds"]) for row in kernels])
    assert sum(each["cat"] == "range" for each in slices) == 60
    table = list(csv.DictReader(export(trained, "kernel-csv").splitlines()))
    assert [(row["name"], row["calls"], row["limit"]) for row in table] == [
        (MATMUL.name, "90", "tensor"), (ADD_NAME, "30", "memory"), (NORM.name, "30", "none")]


def test_kernels_that_overlap_in_a_stream_get_rows_of_their_own(tmp_path):
    program = Run().launch(MATMUL, MS, -200 * US).launch(ADD, MS).launch(NORM, MS)
    events = json.loads(export(program.save(tmp_path / "run.wgc"), "trace"))["traceEvents"]
    first, second, third = [each["tid"] for each in events if each.get("cat") == "kernel"]
    assert first == third != second


def test_names_stay_text(tmp_path):
    names = [HOSTILE, "=cmd|x", "a\x1b[2J\nb", '%s%n"\\']
    program = Run()
    for name in names:
        program.launch(NORM._replace(name=name), MS, range=name.replace("/", ""))
    path = program.save(tmp_path / "run.wgc")
    for flags in ([], ["--brief"], ["--against", path], ["--csv", "-"], ["--kernel-csv", "-"]):
        assert "\x1b" not in run("report", path, *flags).stdout
    expected = {HOSTILE, "=cmd|x", "a?[2J?b", names[3]}
    assert {each["name"] for each in json.loads(export(path, "trace"))["traceEvents"]} >= expected
    for kind in ("csv", "kernel-csv"):
        assert {row["name"] for row in csv.DictReader(export(path, kind).splitlines())} - {""} == (
            expected - {"=cmd|x"} | {"'=cmd|x"})


def test_each_gpu_is_judged_by_itself(tmp_path):
    path = tmp_path / "run.wgc"
    with Writer(path, command="torchrun train.py") as writer:
        training(steps=10).add_to(writer, gpu_index=2)
        Run().launch(ADD, 90 * MS).add_to(writer, gpu_index=5)
        writer.add_gpu(METRICS[3:4] + [("extra", "", "")], gpu_index=6)
        writer.add_samples([(0, MS, .5, 7)], 2)
    report = summary(path)
    assert [(each["gpu"]["gpu"], each["verdict"]["kind"], len(each["kernels"]))
            for each in [report, *report["other_gpus"]]] == [(2, "tensor", 3), (5, "memory", 1),
                                                             (6, "unknown", 0)]
    assert summary(path, "--gpu", 5) == {**report["other_gpus"][0], "other_gpus": []}
    assert "it has no GPU 0" in run("report", path, "--gpu", 0).stderr
    brief = run("report", path, "--brief").stdout
    assert "\n2    tensor" in brief and "GPU       5:" in brief
    rows = list(csv.DictReader(export(path, "csv").splitlines()))
    assert [rows[-1][key]
            for key in ("gpu", "sm (ratio)", "dram (ratio)", "extra")] == ["6", "", "0.5", "7"]
    assert sum(row["kind"] == "range" for row in rows) == 20
    events = json.loads(export(path, "trace"))["traceEvents"]
    assert {each["pid"] for each in events if each["name"] == ADD_NAME} == {1, 2}


def test_two_runs_are_compared_step_for_step(trained, tmp_path):
    after = training(350, NORM._replace(name="fused"), steps=50).save(tmp_path / "after.wgc")
    [changes] = summary(after, "--against", trained)["changes"]
    kernels = {each["name"]: (each["before"], each["after"]) for each in changes["kernels"]}
    assert changes["per_step"] and list(kernels)[0] == MATMUL.name and list(kernels)[-1] == ADD_NAME
    assert [(side["calls"], side["seconds"]) for side in kernels[MATMUL.name]] == [
        (3, pytest.approx(2.1e-3, rel=.01)), (3, pytest.approx(1.05e-3, rel=.01))]
    assert kernels["fused"][0] is None and kernels[NORM.name][1] is None
    lines = run("report", after, "--against", trained).stdout.splitlines()
    [step] = [line for line in lines if line.startswith("Step, median")]
    assert float(step.split()[-1].rstrip("%")) == pytest.approx(-40.3, abs=1)
    assert any(line.startswith("fused") and " new " in line for line in lines)
    done = run("report", after, "--against", tmp_path / "absent")
    assert done.returncode == 1 and "absent" in done.stderr


def test_damaged_kernels_are_an_error_after_what_can_be_read(tmp_path):
    path = training().save(tmp_path / "run.wgc")
    with sqlite3.connect(path) as database:
        database.execute(
            "UPDATE events SET events = substr(events, 1, length(events) - 1) WHERE gpu = 0")
    done = run("report", path, "--json", "--html", tmp_path / "page", "--csv", tmp_path / "rows")
    assert done.returncode == 1 and "damaged" in done.stderr
    assert 140 < sum(kernel["calls"] for kernel in json.loads(done.stdout)["kernels"]) < 150
