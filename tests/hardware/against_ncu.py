#!/usr/bin/env python3
"""Compares each kernel's activity, as `report` works it out, with Nsight Compute's.

It needs no GPU. FOLDER holds one recorded run: train.wgc, a capture of version 1;
train-kernels.tsv.gz, CUPTI's records of it (K or C, start and end in ns since 1970, stream, graph,
blocks or bytes, name); and train-ncu.tsv, with Nsight Compute's duration_ns, tensor_pct, dram_pct,
sm_pct and kernel for each launch of one step.
"""

import argparse
import collections
import csv
import gzip
import json
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e/support"))
from capture_file import COPY, KERNEL, Capture, Event, Writer  # noqa: E402
from harness import run  # noqa: E402

MOST_POINTS = {"tensor": 1.5, "dram": 3}
FIGURES = ["tensor", "dram", "sm"]


def errors(report, ncu_rows, covered=0.95):
    """Prints the kernels that make `covered` of the time, and gives each figure's mean error.

    The error is in points, weighted by time. A figure that is absent counts as 100 points off.
    """
    launches = collections.defaultdict(list)
    for row in ncu_rows:
        launches[row["kernel"]].append(row)
    sums, within, share, count = collections.Counter(), collections.Counter(), 0, 0
    print(f"{'ours, uncertainty, Nsight Compute':46} share", *(f"{name:>17}" for name in FIGURES))
    for kernel in report["kernels"]:
        if share >= covered:
            break
        rows, cells = launches[kernel["mangled"]], []
        if not rows:
            sys.exit(f"Nsight Compute has no launch of {kernel['mangled']}")
        for name in FIGURES:
            theirs = (sum(float(row[f"{name}_pct"]) * float(row["duration_ns"]) for row in rows)
                      / sum(float(row["duration_ns"]) for row in rows))
            value, uncertainty, reason = kernel[name].values()
            error = 100 if reason else abs(100 * value - theirs)
            sums[name] += error * kernel["share"]
            within[name] += not reason and error <= max(100 * uncertainty, 1)
            ours = reason or f"{100 * value:5.1f} {100 * uncertainty:5.1f}"
            cells.append(f"{ours:>11} {theirs:5.1f}")
        share, count = share + kernel["share"], count + 1
        print(f"{kernel['name'][:46]:46} {kernel['share']:5.1%}", *cells)
    for name in FIGURES:
        print(f"{name}: {sums[name] / share:.2f} points over {share:.1%} of the time; "
              f"{within[name]} of {count} kernels are within their uncertainty, or one point")
    return {name: sums[name] / share for name in FIGURES}


def join(folder, path, offset_ns):
    """Writes the samples and the kernels into one capture."""
    samples = Capture(folder / "train.wgc")
    zero_ns = samples.facts["started_ns"] + offset_ns
    with gzip.open(folder / "train-kernels.tsv.gz", "rt") as file:
        events = [
            Event(KERNEL if kind == "K" else COPY, int(start) - zero_ns, int(end) - zero_ns, name,
                  amount=int(amount), stream=int(stream), graph=int(graph))
            for kind, start, end, stream, graph, amount, name in csv.reader(file, delimiter="\t")]
    of_run = {key: samples.facts[key] for key in ("host", "command", "driver", "started_ns")}
    of_gpu = {key: samples.facts[key] for key in ("gpu_name", "chip", "period_ns")}
    with Writer(path, **of_run) as writer:
        writer.add_gpu(samples.metrics, **of_gpu)
        writer.add_samples(samples.samples)
        writer.add_events(events)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--offset-ns", type=int, default=1_133_000,
                        help="how much later the samples were taken than the capture says")
    parser.add_argument("--keep", type=Path, help="where to leave the joined capture")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        path = options.keep or Path(scratch) / "joined.wgc"
        join(options.folder, path, options.offset_ns)
        done = run("report", path, "--json")
    if done.returncode != 0:
        sys.exit(done.stderr)
    with open(options.folder / "train-ncu.tsv") as file:
        found = errors(json.loads(done.stdout), csv.DictReader(file, delimiter="\t"))
    failed = [name for name, most in MOST_POINTS.items() if found[name] > most]
    print(f"FAILED: {', '.join(failed)}" if failed else "passed")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
