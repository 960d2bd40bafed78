"""Reading and writing captures by docs/reference/capture.md, with none of the product's code."""

import collections
import contextlib
import sqlite3
import struct
from pathlib import Path

Gap = collections.namedtuple("Gap", "start end reason")
KERNEL, COPY, MEMSET, RANGE = range(4)
# `name` and `range` are texts, and `gpu` is a position. A range's name is "outer/inner".
Event = collections.namedtuple("Event", "kind start end name gpu amount process range stream graph",
                               defaults=(0, 1, 0, "", 7, 0))
GPU_FACTS = {"gpu_index": 0, "gpu_name": "NVIDIA H200", "gpu_uuid": "", "chip": "GH100",
             "source": "pm", "period_ns": 100_000, "omitted": "", "sm_count": 0, "max_sm_hz": 0,
             "dram_bytes_per_s": 0, "compute_capability": 0}


def numbers_of(block):
    value = shift = 0
    for byte in block:
        value, shift = value | (byte & 127) << shift, shift + 7
        if byte < 128:
            yield value
            value = shift = 0


def bytes_of(numbers):
    out = bytearray()
    for number in numbers:
        while number > 127:
            out.append(number & 127 | 128)
            number >>= 7
        out.append(number)
    return bytes(out)


def rows_of(db, table):
    rows = db.execute(f"SELECT * FROM {table} ORDER BY rowid")
    return [dict(zip((column[0] for column in rows.description), row)) for row in rows]


class Capture:
    """Each sample is (start_ns, end_ns, value, value, ...), of the GPU at position `gpu`."""

    def __init__(self, path, gpu=0):
        self.samples, self.gaps = [], []
        uri = Path(path).resolve().as_uri() + "?mode=ro"
        with contextlib.closing(sqlite3.connect(uri, uri=True)) as db:
            self.pragmas = {name: db.execute(f"PRAGMA {name}").fetchone()[0]
                            for name in ("application_id", "user_version", "integrity_check")}
            self.facts = dict(db.execute("SELECT key, value FROM facts"))
            which = ""
            if self.pragmas["user_version"] > 1:
                which = f"WHERE gpu = {gpu}"
                self.read_trace(db)
                self.facts.update(self.gpus[gpu] if self.gpus else {})
            self.metrics = db.execute(f"SELECT name, unit, role FROM metrics {which} ORDER BY rowid"
                                      ).fetchall()
            rows = db.execute(f"SELECT start_ns, end_ns, gap, samples FROM timeline {which} "
                              "ORDER BY id").fetchall()
        self.names = [name for name, _, _ in self.metrics]
        for now, end, gap, block in rows:
            if gap:
                self.gaps.append(Gap(now, end, gap))
                continue
            for wait, length, *values in struct.iter_unpack(f"<II{len(self.names)}f", block):
                self.samples.append((now + wait, now + wait + length, *values))
                now += wait + length
            assert now == end

    def read_trace(self, db):
        self.gpus, self.processes, self.notes, self.exact = (
            rows_of(db, table) for table in ("gpus", "processes", "notes", "exact"))
        names = [""]
        for text, parent in db.execute("SELECT CAST(text AS BLOB), parent FROM names ORDER BY id"):
            names.append((names[parent] + "/" if parent else "") + text.decode(errors="replace"))
        for row in self.exact:
            row.update({key: names[row[key]] for key in ("name", "metric", "unit")})
        self.events = []
        for gpu, now, block in db.execute("SELECT gpu, start_ns, events FROM events"):
            for kind, wait, length, amount, process, name, within, stream, graph in zip(
                    *[numbers_of(block)] * 9):
                now += wait
                self.events.append(Event(kind, now, now + length, names[name], gpu, amount, process,
                                         names[within], stream, graph))
        self.events.sort(key=lambda event: event.start)
        self.kernels = [event for event in self.events if event.kind == KERNEL]

    def column(self, name):
        at = 2 + self.names.index(name)
        return [sample[at] for sample in self.samples]

    def mean(self, name):
        return sum(self.column(name)) / len(self.samples)

    def unaccounted_ns(self):
        """The time from the first entry to the last that is in neither a sample nor a gap."""
        spans = [entry[:2] for entry in self.samples + self.gaps]
        return max(end for _, end in spans) - min(spans)[0] - sum(b - a for a, b in spans)

    def run_lengths_ms(self, name, threshold=0.5):
        """The lengths of the whole stretches above the threshold, and of those below it."""
        above = [value > threshold for value in self.column(name)]
        edges = [i for i in range(1, len(above)) if above[i] != above[i - 1]]
        lengths = {True: [], False: []}
        for first, after in zip(edges, edges[1:]):
            lengths[above[first]].append((self.samples[after][0] - self.samples[first][0]) / 1e6)
        return lengths[True], lengths[False]


class Writer:
    """Makes a capture of version 2, in a `with`. `db` is there for the other tables."""

    def __init__(self, path, **facts):
        self.db, self.names, self.gpu_count = sqlite3.connect(path), {}, 0
        self.db.executescript(f"""
            PRAGMA application_id = 0x57475543; PRAGMA user_version = 2; PRAGMA synchronous = OFF;
            CREATE TABLE facts (key, value); CREATE TABLE gpus ({", ".join(GPU_FACTS)});
            CREATE TABLE metrics (gpu, name, unit, role);
            CREATE TABLE timeline (id INTEGER PRIMARY KEY, gpu, start_ns, end_ns, gap, samples);
            CREATE TABLE names (id INTEGER PRIMARY KEY, text, parent);
            CREATE TABLE processes (gpu, seen_ns, pid, rank, name);
            CREATE TABLE events (gpu, start_ns, events);
            CREATE TABLE notes (gpu, at_ns, topic, text);
            CREATE TABLE exact (gpu, call, is_range, process, name, metric, unit, passes, value);
            INSERT INTO processes VALUES (-1, 0, 1000, -1, 'python3')""")
        facts = {"clean": 1, "end_cause": "command", "exit_status": 0, "traced": 1, **facts}
        self.db.executemany("INSERT INTO facts VALUES (?, ?)", facts.items())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.db.commit()
        self.db.close()

    def insert(self, table, *row):
        self.db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)

    def add_gpu(self, metrics, **facts):
        """Each metric is (name, unit, role). Returns the GPU's position."""
        self.insert("gpus", *{**GPU_FACTS, "gpu_index": self.gpu_count, **facts}.values())
        for metric in metrics:
            self.insert("metrics", self.gpu_count, *metric)
        self.gpu_count += 1
        return self.gpu_count - 1

    def add_samples(self, samples, gpu=0):
        for first in range(0, len(samples), 4096):
            part, block = samples[first:first + 4096], b""
            for before, (start, end, *values) in zip([part[0][0]] + [s[1] for s in part], part):
                block += struct.pack(f"<II{len(values)}f", start - before, end - start, *values)
            self.insert("timeline", None, gpu, part[0][0], part[-1][1], None, block)

    def name(self, text, is_range=False):
        outer, _, inner = text.rpartition("/") if is_range else ("", "", text)
        key = (inner, self.name(outer, True) if outer else 0)
        if text and key not in self.names:
            self.names[key] = len(self.names) + 1
            self.insert("names", self.names[key], *key)
        return self.names.get(key, 0)

    def add_events(self, events, repeats=1, every_ns=0):
        by_gpu = collections.defaultdict(list)
        for event in sorted(events, key=lambda event: event.start):
            by_gpu[-1 if event.kind == RANGE else event.gpu].append(event)
        for gpu, mine in by_gpu.items():
            for part in (mine[first:first + 8192] for first in range(0, len(mine), 8192)):
                block = b"".join(bytes_of((
                    e.kind, e.start - before.start, e.end - e.start, e.amount, e.process,
                    self.name(e.name, e.kind == RANGE), self.name(e.range, True), e.stream,
                    e.graph)) for before, e in zip(part[:1] + part, part))
                for i in range(repeats):
                    self.insert("events", gpu, part[0].start + i * every_ns, block)


def read_if_there(path, gpu=0):
    """The capture so far, or None while it has no tables."""
    with contextlib.suppress(sqlite3.OperationalError):
        return Capture(path, gpu)
