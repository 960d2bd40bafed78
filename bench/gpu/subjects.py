"""The programs that are compared on a GPU: starting them, and reading what they cost."""

import contextlib
import functools
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path[:0] = [str(HERE.parents[1] / "tests" / folder) for folder in ("e2e/support", "hardware")]
from harness import BUILD, OPENER, PROGRAM, TENSOR, UTIL, run  # noqa: E402
from loads import Loads  # noqa: E402, F401

SCRATCH = tempfile.TemporaryDirectory(prefix="warpgauge-")
DEFAULT_PROFILING, RECORDED = "1001,1004,1005,1009,1010", "1001,1002,1003,1004,1005,1009,1010"
SMI_FIELDS = ("clocks.sm,clocks.mem,temperature.memory,temperature.gpu,power.draw,utilization.gpu,"
              "utilization.memory,utilization.encoder,utilization.decoder,memory.free,memory.used,"
              "memory.reserved,remapped_rows.correctable,remapped_rows.uncorrectable,"
              "remapped_rows.failure")


class Subject(contextlib.AbstractContextManager):
    """A running program and all under it. It is ready once it has printed a line."""

    def __init__(self, *command, **options):
        self.folder = Path(tempfile.mkdtemp(dir=SCRATCH.name))
        self.began = time.monotonic()
        with open(self.folder / "out", "w") as out, open(self.folder / "log", "w") as log:
            self.process = subprocess.Popen([*map(str, command)], stdout=out, stderr=log,
                                            cwd=self.folder, **options)
        try:
            self.wait_until(self.is_ready)
        except BaseException:
            self.process.terminate()
            raise
        self.start_s = time.monotonic() - self.began

    def said(self, stream="out"):
        return (self.folder / stream).read_text()

    def is_ready(self):
        return "\n" in self.said()

    def wait_until(self, condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert self.process.poll() is None and time.monotonic() < deadline, self.said("log")
            time.sleep(0.001)

    def settle(self):
        """Returns once it does all of its work."""

    def use(self):
        """What its user does once an interval."""

    def pids(self):
        found = [self.process.pid]
        for pid in found:
            found += map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
        return found

    def cpu_s(self):
        """User and system time, to the nanosecond, from each process's CPU clock."""
        assert self.process.poll() is None, self.said("log")
        return sum(time.clock_gettime(~pid << 3 | 2) for pid in self.pids())

    def pss_mib(self):
        return sum(int(re.search(r"^Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(),
                                 re.M)[1]) for pid in self.pids()) / 1024

    def __exit__(self, *_):
        self.process.terminate()  # never killed: a sampler that is can wedge the GPU
        self.process.wait(30)


class Exporter(Subject):
    """It is ready once a scrape has device metrics. PORT in the command gets a free port."""

    def __init__(self, *command):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        super().__init__(*(str(word).replace("PORT", str(self.port)) for word in command))

    def scrape(self):
        with OPENER.open(f"http://127.0.0.1:{self.port}/metrics", timeout=10) as response:
            return response.read().decode()

    def is_ready(self):
        with contextlib.suppress(OSError):
            return f"\n{UTIL}{{" in self.scrape()

    def has_profiling(self):
        return f"\n{TENSOR}{{" in self.scrape()

    def settle(self):
        self.wait_until(lambda: self.has_profiling() or time.sleep(0.05))

    def use(self):
        assert self.has_profiling(), self.said("log")


def warpgauge(interval_s, source="gpm"):
    return Exporter(PROGRAM, "serve", "-a", "127.0.0.1:PORT", "--socket", "control", "--state-dir",
                    "state", "-c", round(interval_s * 1000), "--profiling-source", source,
                    "--no-recorder")


def floor(interval_s, *only):
    return Subject(BUILD / "bench" / "nvml_floor", round(interval_s * 1000), *only)


def nvidia_smi(interval_s):
    return Subject("nvidia-smi", f"--query-gpu={SMI_FIELDS}", "--format=csv,noheader", "-i", 0,
                   "-lms", round(interval_s * 1000))


def python_exporter(interval_s):
    return Exporter(sys.executable, HERE / "pynvml_exporter.py", "PORT", interval_s)


@functools.cache
def counters_of(fields):
    """What the engine samples for these fields on GPU 0."""
    done = run("counters", "plan", "--fields", fields, "--json")
    assert done.returncode == 0, done.stderr
    (only,) = json.loads(done.stdout)["sets"]
    return only["metrics"]


def bare_sampler(work, period_us, every_ms, buffer_mib, counters):
    return Subject(BUILD / "bench" / "bare_sampler", work, period_us, every_ms, buffer_mib,
                   *counters, env={**os.environ, **cupti_environment()})


def bare_at_10_hz():
    """The counters, rate, decoding and buffer of the engine's defaults."""
    return bare_sampler("evaluate", 100_000, 3000, 8, counters_of(DEFAULT_PROFILING))


def cupti_environment():
    """The bare sampler does not search for CUPTI as the product does."""
    folders = [os.environ.get("WARPGAUGE_CUPTI_DIR"), os.environ.get("LD_LIBRARY_PATH"),
               "/usr/local/cuda/lib64", "/usr/local/cuda/extras/CUPTI/lib64"]
    return {"LD_LIBRARY_PATH": ":".join(filter(None, folders))}


class Recorder(Subject):
    """`record` at its defaults. The command starts once sampling runs, and ends with its input."""

    def __init__(self):
        super().__init__(PROGRAM, "record", "-o", "capture.wgc", "--socket", "none", "--",
                         "sh", "-c", "echo running; exec cat", stdin=subprocess.PIPE)

    def __exit__(self, *_):
        self.process.stdin.close()
        assert self.process.wait(30) == 0 and "no gaps" in self.said("log"), self.said("log")
