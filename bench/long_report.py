"""What `warpgauge report` costs on a capture of 10 minutes and 5 million kernels, and its page.

    WARPGAUGE_BUILD=build /usr/bin/python3 bench/long_report.py

It makes up the capture, which takes 360 MB in the temporary folder. Exits 1 if a figure reaches its
limit, or if the report is wrong. Run it on a machine that is otherwise idle.
"""

import json
import os
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/e2e/support"))
from browser import Browser  # noqa: E402
from capture_file import RANGE, Event, Writer  # noqa: E402
from harness import PROGRAM, wait_for  # noqa: E402
from report_runs import H200, METRICS, MS, PERIOD, SECOND, US, Run, Work  # noqa: E402

STEP_NS, KERNELS_A_STEP, NAMES = 48 * MS, 400, 100
STEPS = 600 * SECOND // STEP_NS
# As many metrics as `profile` records.
MORE_METRICS = [("occupancy", "ratio", "occupancy"), ("clock", "Hz", "clock"), ("l2", "ratio", "")]
STEPS_A_BLOCK = 5  # the recorder writes a few times a second
VARIANTS = 16  # of the samples' noise, so that the page compresses no better than a real one


def make_capture(path):
    step = Run()
    works = [Work(f"kernel_{i}", .95, (i % 3 == 0) * .9, step.random.uniform(.1, .5))
             for i in range(NAMES)]
    for i in range(KERNELS_A_STEP):
        work = works[i * 37 % NAMES] if i > 0 else Work("once_a_step", .9, 0, .7)
        step.launch(work, (30 + i * 53 % 170 if i > 0 else 400) * US, range="step")
    assert step.now < STEP_NS
    step.now = STEP_NS
    metrics, block_ns = METRICS + MORE_METRICS, STEPS_A_BLOCK * STEP_NS
    layout = struct.Struct(f"<II{len(metrics)}f")
    blocks = [b"".join(layout.pack(0, PERIOD, *values, values[1] / 2, 1.66e9, values[3])
                       for _ in range(STEPS_A_BLOCK) for _, _, *values in step.samples())
              for _ in range(VARIANTS)]
    events = [event._replace(start=event.start + start, end=event.end + start)
              for start in range(0, block_ns, STEP_NS)
              for event in step.events + [Event(RANGE, 0, STEP_NS, "step")]]
    with Writer(path, command="python3 train.py") as writer:
        writer.add_gpu(metrics, **H200)
        for i in range(STEPS // STEPS_A_BLOCK):
            writer.insert("timeline", None, 0, i * block_ns, (i + 1) * block_ns, None,
                          blocks[i % VARIANTS])
        writer.add_events(events, STEPS // STEPS_A_BLOCK, block_ns)


def measure(*arguments):
    """The report, and its wall seconds, CPU seconds and MiB."""
    start = time.monotonic()
    child = subprocess.Popen([PROGRAM, "report", "--json", *arguments], stdout=subprocess.PIPE)
    report = json.load(child.stdout)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return report, time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def open_page(page):
    """The seconds until it is drawn, the renderer's CPU seconds, and its words on its samples."""
    with Browser() as browser:
        browser.open("about:blank")
        start = time.monotonic()
        browser.driver.get(page.as_uri())
        wait_for(lambda: browser.evaluate("document.body.ariaBusy") == "false", 120, browser.errors)
        browser.driver.execute_async_script("requestAnimationFrame(arguments[0])")
        seconds = time.monotonic() - start
        browser.driver.execute_cdp_cmd("Performance.enable", {})
        metrics = browser.driver.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
        [cpu] = [metric["value"] for metric in metrics if metric["name"] == "ProcessTime"]
        return seconds, cpu, browser.texts("#resolution")[0]


def main():
    with tempfile.TemporaryDirectory() as folder:
        capture, page = Path(folder) / "long.wgc", Path(folder) / "long.html"
        make_capture(capture)
        report, wall, cpu, memory = measure(capture)
        _, page_wall, page_cpu, page_memory = measure(capture, "--html", page)
        opening, opening_cpu, said = open_page(page)
        print(f"{capture.stat().st_size / 1e6:.0f} MB, {report['samples']} samples; "
              f"load average {os.getloadavg()[0]:.1f}")
        print(f"summary: {wall:.1f} s (limit 10), {cpu:.1f} s of CPU, {memory:.0f} MiB (limit 500)")
        print(f"with the page: {page_wall:.1f} s, {page_cpu:.1f} s of CPU, {page_memory:.0f} MiB")
        print(f"the page: {page.stat().st_size / 1e6:.1f} MB, drawn in {opening:.1f} s (limit 3), "
              f"{opening_cpu:.1f} s of CPU")
        print(said)
    assert sum(kernel["calls"] for kernel in report["kernels"]) == 5_000_000
    assert report["step"]["count"] == STEPS - 1 and "less than every sample" in said
    return wall >= 10 or memory >= 500 or opening >= 3


if __name__ == "__main__":
    sys.exit(main())
