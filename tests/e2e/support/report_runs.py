"""Captures with known contents, for the tests of `warpgauge report`."""

import collections
import json
import math
import random
import sqlite3
import struct

from capture_file import COPY, KERNEL, Event, Writer
from harness import run

US, MS, SECOND = 10**3, 10**6, 10**9
HOSTILE = "</script><img src=x onerror=alert(1)><!--\"'&"
PERIOD = 100 * US
H200 = {"sm_count": 132, "dram_bytes_per_s": 4_800_000_000_000}
SM_HZ = 1.5e9
METRICS = [(role, "ratio", role) for role in ("graphics", "sm", "tensor", "dram")] + [
    ("pcie_rx", "bytes/s", "pcie_rx"), ("pcie_tx", "bytes/s", "pcie_tx"),
    ("sm_clock", "Hz", "sm_clock")]

# The true activity while it runs.
Work = collections.namedtuple("Work", "name sm tensor dram pcie", defaults=(0,))
MATMUL = Work("sm90_xmma_gemm_bf16bf16_f32", .96, .92, .23)
ADD = Work("_ZN2at6native29vectorized_elementwise_kernelILi4ENS0_15CUDAFunctor_addIfEEEEviT0_", .98,
           0, .89)
NORM = Work("layer_norm", .95, 0, .42)
TINY = Work("tiny", .01, 0, .001)
UPLOAD = Work("copy host to GPU", 0, 0, .012, 50e9)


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


class Run:
    """A program on a model of a GPU, whose samples are the sums of what ran in them."""

    def __init__(self, seed=1):
        self.now, self.ran, self.events, self.random = 0, [], [], random.Random(seed)

    def wait(self, ns):
        self.now += int(ns)
        return self

    def launch(self, work, ns, gap_ns=US, traced=True, **more):
        end = self.now + int(ns * self.random.uniform(.98, 1.02))
        self.ran.append((self.now, end, work))
        if traced:
            self.events.append(
                Event(COPY if work.pcie else KERNEL, self.now, end, work.name, **more))
        self.now = end + gap_ns
        return self

    def start_python(self):
        """Bursts and pauses like those of PyTorch's start, with the long waits shortened."""
        self.wait(600 * MS)
        for _ in range(20):
            self.launch(UPLOAD, 800 * US, 900 * US, amount=40_000_000)
        self.wait(700 * MS)
        for work, ns, pause_ms in [(TINY, 30 * US, 70), (MATMUL, 150 * US, 110), (ADD, 9 * MS, 85),
                                   (NORM, 4 * MS, 45), (ADD, 6 * MS, 60)]:
            self.launch(work._replace(name="first " + work.name), ns).wait(pause_ms * MS)
        return self

    def exit_python(self):
        return self.wait(300 * MS).launch(Work("clear", .5, 0, .9), MS).wait(50 * MS)

    def samples(self, period=PERIOD, noise=0.01):
        sums = [[0] * 5 for _ in range(self.now // period)]
        for start, end, work in self.ran:
            levels = (not work.pcie, *work[1:])
            for at in range(start // period, min(math.ceil(end / period), len(sums))):
                share = (min(end, (at + 1) * period) - max(start, at * period)) / period
                sums[at] = [old + share * level for old, level in zip(sums[at], levels)]
        # An idle GPU shows some graphics activity and PCIe traffic, which sampling itself causes.
        return [(at * period, (at + 1) * period, min(1, graphics + (.1 if at % 16 == 0 else .003)),
                 *(value and min(1, value * self.random.gauss(1, noise))
                   for value in ratios), pcie, 1.1e8, SM_HZ)
                for at, (graphics, *ratios, pcie) in enumerate(sums)]

    def add_to(self, writer, period=PERIOD, traced=True, **facts):
        gpu = writer.add_gpu(METRICS, period_ns=period, **{**H200, **facts})
        writer.add_samples(self.samples(period), gpu)
        if traced:
            writer.add_events([event._replace(gpu=gpu) for event in self.events])

    def save(self, path, traced=True, **options):
        with Writer(path, command="python3 train.py", traced=int(traced)) as writer:
            self.add_to(writer, traced=traced, **options)
        return path
