"""Checks `warpgauge profile` on a real GPU. It needs PyTorch, and some parts need Nsight Compute.

Usage: python3 tests/hardware/profiling.py [--simulate] PART...
Each part takes about a minute at most:
  basics       one training run, torch.profiler beside us, a kill, a CUDA graph and --exact
  transformer  each kernel against torch.profiler and Nsight Compute
  convnet      the same
  slowdown     a training step with and without us, in turns
  verdicts     five programs with known limits, and the FLOP/s of the first
  exact        --exact against Nsight Compute, for kernels and for a range
  ranks        torchrun with two ranks
  earlier      a tracer that began before CUDA did; it fails, as the guide says
Captures are kept in $OUT, if that is set. With --simulate it is a dry run of the script itself:
every program is the simulator's own, and no figure is judged.
"""

import collections
import csv
import json
import math
import os
import shutil
import signal
import statistics
import subprocess
import sys
import time
import traceback
from bisect import bisect_left
from pathlib import Path

import rig
from capture_file import KERNEL, RANGE, Capture
from harness import BUILD, PROGRAM

DRY = "--simulate" in sys.argv
PROGRAMS = Path(__file__).with_name("torch_programs.py")
CAPTURE = Path(rig.SCRATCH.name) / "out.wgc"
FLOPS = "sm__ops_path_tensor_src_bf16_dst_fp32.sum"
COUNTS = ["sm__inst_executed.sum"] + ([] if DRY else [
    FLOPS, "smsp__sass_thread_inst_executed_op_fadd_pred_on.sum",
    "smsp__sass_thread_inst_executed_op_ffma_pred_on.sum"])
FIGURES = {"duration_ns": "gpu__time_duration.sum",
           "tensor_pct": "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed",
           "dram_pct": "dram__throughput.avg.pct_of_peak_sustained_elapsed",
           "sm_pct": "sm__cycles_active.avg.pct_of_peak_sustained_elapsed"}
MATMUL_FLOPS, WHOLE_TILES_FLOPS = 2 * 8192**3, 2 * 7680**3


def judge(passed, what):
    print(f"{'dry ' if DRY else 'ok  ' if passed else 'FAIL'} {what}", flush=True)
    rig.RESULTS.append(DRY or bool(passed))


def program(*words):
    return [BUILD / "sim/train"] if DRY else [sys.executable, PROGRAMS, *words]


def profile_line(command, *flags):
    CAPTURE.unlink(missing_ok=True)
    flags += ("--simulate", "idle") * DRY
    return [PROGRAM, "profile", "-o", CAPTURE, "--socket", "none", *flags, "--", *command]


def start(line, **variables):
    return subprocess.Popen(list(map(str, line)), text=True, stdin=subprocess.PIPE,
                            stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                            env={**os.environ, **variables})


def execute(line):
    return finish(start(line))


def finish(done):
    """Its `result` is the program's JSON."""
    began = time.monotonic()
    try:
        done.out, done.said = done.communicate(timeout=45 if done.args[0] == "ncu" else 30)
    except subprocess.TimeoutExpired:
        done.terminate()
        done.out, done.said = done.communicate(timeout=10)
    done.seconds = time.monotonic() - began
    assert done.returncode == 0, f"exit {done.returncode}: {done.out[-600:]}{done.said[-2500:]}"
    lines = [line for line in done.out.splitlines() if line.startswith('{"')]
    done.result = json.loads(lines[-1]) if lines else dict(median_step=1, seconds=1, kernels={})
    return done


def profile(command, *flags, keep=None):
    done = execute(profile_line(command, *flags))
    done.capture = Capture(CAPTURE)
    for note in done.capture.notes:
        print(f"     note at {note['at_ns'] / 1e9:.2f} s: {note['text']}")
    if keep and "OUT" in os.environ:
        shutil.copy(CAPTURE, Path(os.environ["OUT"]) / f"{keep}.wgc")
    return done


def start_alone(command):
    """It imports PyTorch meanwhile, and leaves the GPU alone until `finish`."""
    return start(["true"] if DRY else command, WAIT_FOR_INPUT="1")


def report():
    return json.loads(execute([PROGRAM, "report", CAPTURE, "--json"]).out)


def ncu(metrics, command):
    """A row for each launch, and the time that it took."""
    if DRY:
        return [], 0
    done = execute(["ncu", "--csv", "--page", "raw", "--print-units", "base", "--print-kernel-base",
                    "mangled", "--clock-control", "none", "--cache-control", "none",
                    "--profile-from-start", "off", "--metrics", ",".join(metrics), *command])
    _units, *rows = csv.DictReader(line for line in done.out.splitlines() if line.startswith('"'))
    return [{"kernel": row["Kernel Name"], **{name: float(row[name].replace(",", ""))
                                              for name in metrics}} for row in rows], done.seconds


def measured(capture):
    return [kernel for kernel in capture.kernels if DRY or kernel.range.startswith("measured")]


def best_lag_us(capture):
    """The shift of the samples at which the GPU is idlest in the gaps between kernels."""
    work = [event for event in capture.events if event.kind != RANGE]
    gaps = [(a.end, b.start) for a, b in zip(work, work[1:]) if b.start - a.end > 300_000]
    at, starts = 2 + capture.names.index("sm"), [sample[0] for sample in capture.samples]

    def activity(lag_ns):
        return sum(sample[at] for start, end in gaps for sample in capture.samples[
            bisect_left(starts, start + lag_ns):bisect_left(starts, end + lag_ns - 100_000)])

    lags = sorted(range(-2000, 2001, 10), key=abs)
    return min(lags, key=lambda us: round(activity(us * 1000), 1))


def one_run():
    done = profile(program("transformer", 40), keep="transformer")
    capture, kernels = done.capture, measured(done.capture)
    print(done.said, capture.gpus, sep="")
    ranges = collections.Counter(kernel.range for kernel in capture.kernels)
    judge(kernels and len(kernels) % 40 == 0 and not capture.notes,
          f"{len(capture.kernels)} kernels, by range {dict(ranges.most_common(9))}")
    judge(capture.samples and not capture.gaps and "sm_clock" in capture.names,
          f"{len(capture.samples)} samples, gaps {capture.gaps[:3]}; took {done.seconds:.1f} s, "
          f"step {done.result['median_step'] * 1e3:.2f} ms")
    judge(abs(lag := best_lag_us(capture)) <= 50, f"samples lag the kernels by {lag} us")
    print(collections.Counter(e.name for e in capture.events if e.kind not in (KERNEL, RANGE)))


def beside_torch_profiler():
    done = profile(program("tensor", 20, "torch_profiler"))
    theirs = [(count, ns / count / 1e6) for count, ns in done.result["kernels"].values()]
    judge(any(count == 20 and 0.5 < ms < 5 for count, ms in theirs) and done.capture.kernels,
          f"torch.profiler saw (calls, ms each) {theirs}; we saw {len(done.capture.kernels)} "
          f"before it; it said {done.said[:done.said.find('GPU ')][:600]!r}")


def earlier_tracer():
    """A program that takes CUPTI's buffers before it starts CUDA, and does not subscribe."""
    code = """if True:
        import ctypes as c, json, os
        cupti, cuda = c.CDLL(os.environ["WARPGAUGE_TRACE_CUPTI"]), c.CDLL("libcuda.so.1")
        asked = []
        give = c.CFUNCTYPE(None, c.POINTER(c.c_void_p))(
            lambda buffer: (asked.append(1), buffer.__setitem__(0, None)) and None)
        take = c.CFUNCTYPE(None)(lambda: None)
        results = [cupti.cuptiActivityFlushAll(0),
                   cupti.cuptiActivityRegisterCallbacks(give, take),
                   cupti.cuptiActivityFlushAll(0), cupti.cuptiActivityEnable(9), cuda.cuInit(0),
                   cuda.cuDevicePrimaryCtxRetain(c.byref(c.c_void_p()), 0)]
        print(json.dumps({"results": results, "asked": len(asked)}))"""
    result = profile([sys.executable, "-c", code]).result
    judge(result["asked"], f"an earlier tracer keeps its buffers: {result}")


def killed():
    with subprocess.Popen(list(map(str, profile_line(program("tensor", 0, "endless")))), text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        pid = process.stdout.readline()
        time.sleep(3)
        killed_ns = time.time_ns()
        if not DRY:
            os.kill(int(pid), signal.SIGKILL)
        process.communicate()
    capture = Capture(CAPTURE)
    lost = (killed_ns - capture.facts["started_ns"] - capture.kernels[-1].end) / 1e9
    judge(lost <= 1 and process.returncode == -signal.SIGKILL,
          f"a kill lost the last {lost:.2f} s, after {len(capture.kernels)} kernels")


def graph():
    kernels = measured(profile(program("launches", 10, "graph")).capture)
    judge(len(kernels) == 2000 and all(kernel.graph for kernel in kernels),
          f"{len(kernels)} of 2000 graph nodes, in graphs {set(k.graph for k in kernels)}")


def exact_values(*flags, metrics=COUNTS, command=("whole_tiles", 2)):
    done = profile(program(*command), "--exact", "--metrics", ",".join(metrics), *flags)
    calls = collections.defaultdict(dict)
    for row in done.capture.exact:
        calls[row["call"]].update({"kernel": row["name"], "passes": row["passes"],
                                   row["metric"]: row["value"]})
    return list(calls.values()), done.seconds


def has_the_arithmetic(row):
    return abs(row.get(FLOPS, 0) / WHOLE_TILES_FLOPS - 1) < 0.01


def exact_kernel():
    rows, seconds = exact_values("--kernel", "gemm|nvjet", "--skip", 1, "--count", 2)
    judge(len(rows) == 2 and all(map(has_the_arithmetic, rows)),
          f"--exact, in {seconds:.1f} s, where the arithmetic gives {WHOLE_TILES_FLOPS}: {rows}")


def exact_range():
    rows, _ = exact_values("--range", "forward" if DRY else "^step$", "--skip", 5, "--count", 1,
                           metrics=[*COUNTS[:2], "dram__bytes.sum", "lts__t_sector_hit_rate"],
                           command=("whole_tiles", 30))
    judge(rows and has_the_arithmetic(rows[0]), f"--exact --range: {rows}")


def exact_against_ncu():
    for name, pattern in ("tensor", "gemm|nvjet"), ("memory", "CUDAFunctorOnSelf_add"):
        ours, _ = exact_values("--kernel", pattern, "--skip", 5, "--count", 1, command=(name, 1))
        theirs, _ = ncu(COUNTS, program(name, 1, "ncu"))
        for metric in COUNTS:
            a, b = ours[0][metric] if ours else math.nan, theirs[-1][metric] if theirs else math.nan
            judge(abs(a - b) <= 0.01 * b, f"{name}: {metric} is {a:.0f}; ncu has {b:.0f}")


def against_others(name):
    from against_ncu import MOST_POINTS, errors
    waiting = start_alone(program(name, 60, "torch_profiler"))
    done = profile(program(name, 60), keep=name)
    summary = report()
    full_names = {kernel["mangled"]: kernel["full_name"] for kernel in summary["kernels"]}
    ours = collections.Counter(full_names[kernel.name] for kernel in measured(done.capture))
    our_ns = sum(kernel.end - kernel.start for kernel in measured(done.capture))
    theirs = finish(waiting).result["kernels"]
    counts = collections.Counter({name: count for name, (count, _) in theirs.items()})
    their_ns = sum(ns for _, ns in theirs.values()) or math.nan
    differences = [(name[:150], ours[name], counts[name]) for name in ours | counts
                   if ours[name] != counts[name]]
    judge(sorted(ours.values()) == sorted(counts.values()),
          f"{ours.total()} launches of {len(ours)} kernels; torch.profiler has {counts.total()} of "
          f"{len(counts)}; names that differ: {differences[:4]}")
    judge(abs(our_ns / their_ns - 1) <= 0.03, f"their time is {our_ns / their_ns:.4f} of its")
    rows, ncu_seconds = ncu(list(FIGURES.values()), program(name, 1, "ncu"))
    print(f"     wall time: ours {done.seconds:.1f} s for 65 steps, Nsight Compute's "
          f"{ncu_seconds:.1f} s for {len(rows)} launches of one step")
    if "OUT" in os.environ:
        (Path(os.environ["OUT"]) / f"{name}-ncu.json").write_text(json.dumps(rows))
    if rows:
        found = errors(summary, [{**row, **{key: row[metric] for key, metric in FIGURES.items()}}
                                 for row in rows])
        for figure, most in MOST_POINTS.items():
            judge(found[figure] <= most, f"{figure} is {found[figure]:.2f} points off")


def slowdown():
    ratios, command = [], program("transformer", 50)
    for _ in range(5):
        waiting = start_alone(command)
        ours = execute(profile_line(command)).result["median_step"]
        alone = finish(waiting).result["median_step"]
        ratios.append(100 * (ours / alone - 1))
        print(f"     {ours * 1e3:.3f} ms with us, {alone * 1e3:.3f} ms alone", flush=True)
    mean, half = statistics.mean(ratios), 2.776 * statistics.stdev(ratios) / math.sqrt(5)  # Student
    judge(mean + half <= 3,
          f"a step slows by {mean:.2f}% (95%: {mean - half:.2f} to {mean + half:.2f})")


def verdicts():
    for name, steps, expected in [("tensor", 1200, "tensor"), ("memory", 2000, "memory"),
                                  ("launches", 1200, "launches"), ("copies", 300, "copies"),
                                  ("loader", 50, "host")]:
        done = profile(program(name, steps), keep=name)
        summary = report()
        judge(summary["verdict"]["kind"] == expected, f"{name}: {summary['verdict']}")
        if name == "tensor":
            top = summary["kernels"][0]
            truth = MATMUL_FLOPS * top["calls"] / top["seconds"]
            ours = top["flops_per_second"] or math.nan
            judge(abs(ours / truth - 1) <= 0.03,
                  f"{ours / 1e12:.1f} TFLOP/s; the arithmetic gives {truth / 1e12:.1f}, "
                  f"and {MATMUL_FLOPS * steps / done.result['seconds'] / 1e12:.1f} by the "
                  f"program's clock; the whole work: {summary['throughput']}")


def ranks():
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", 2,
                "--master-addr", "127.0.0.1", "--master-port", 29617, PROGRAMS, "tensor", 50]
    capture = profile(program() if DRY else launcher).capture
    counts = collections.Counter(capture.processes[kernel.process]["rank"]
                                 for kernel in measured(capture))
    judge(counts == {0: 50, 1: 50}, f"kernels by rank: {dict(counts)}; {capture.processes}")


PARTS = {"basics": [one_run, beside_torch_profiler, killed, graph, exact_kernel, exact_range],
         "transformer": [lambda: against_others("transformer")],
         "convnet": [lambda: against_others("convnet")], "slowdown": [slowdown],
         "verdicts": [verdicts], "exact": [exact_against_ncu, exact_range], "ranks": [ranks],
         "earlier": [earlier_tracer]}

if __name__ == "__main__":
    chosen = [word for word in sys.argv[1:] if word != "--simulate"]
    if not chosen or not set(chosen) <= set(PARTS):
        sys.exit(__doc__)
    for check in (check for part in chosen for check in PARTS[part]):
        try:
            check()
        except (Exception, SystemExit):  # GPU time is scarce, so the other checks still run
            rig.check(False, traceback.format_exc(limit=-2))
    rig.finish()
