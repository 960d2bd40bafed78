"""Reading a capture as docs/guides/recording.md describes it, with none of the product's code."""

import collections
import contextlib
import sqlite3
import struct
from pathlib import Path

Gap = collections.namedtuple("Gap", "start end reason")


class Capture:
    """Each sample is (start_ns, end_ns, value, value, ...)."""

    def __init__(self, path):
        self.samples, self.gaps = [], []
        uri = Path(path).resolve().as_uri() + "?mode=ro"
        with contextlib.closing(sqlite3.connect(uri, uri=True)) as db:
            self.pragmas = {name: db.execute(f"PRAGMA {name}").fetchone()[0]
                            for name in ("application_id", "user_version", "integrity_check")}
            self.facts = dict(db.execute("SELECT key, value FROM facts"))
            self.metrics = db.execute("SELECT name, unit, role FROM metrics ORDER BY position"
                                      ).fetchall()
            rows = db.execute("SELECT start_ns, end_ns, gap, samples FROM timeline ORDER BY id"
                              ).fetchall()
        self.names = [name for name, _, _ in self.metrics]
        for now, end, gap, block in rows:
            if gap:
                self.gaps.append(Gap(now, end, gap))
                continue
            for wait, length, *values in struct.iter_unpack(f"<II{len(self.names)}f", block):
                self.samples.append((now + wait, now + wait + length, *values))
                now += wait + length
            assert now == end

    def column(self, name):
        at = 2 + self.names.index(name)
        return [sample[at] for sample in self.samples]

    def mean(self, name):
        return sum(self.column(name)) / len(self.samples)

    def unaccounted_ns(self):
        """The time up to the last entry that is in neither a sample nor a gap."""
        spans = [entry[:2] for entry in self.samples + self.gaps]
        return max(end for _, end in spans) - sum(end - start for start, end in spans)

    def run_lengths_ms(self, name, threshold=0.5):
        """The lengths of the whole stretches above the threshold, and of those below it."""
        above = [value > threshold for value in self.column(name)]
        edges = [i for i in range(1, len(above)) if above[i] != above[i - 1]]
        lengths = {True: [], False: []}
        for first, after in zip(edges, edges[1:]):
            lengths[above[first]].append((self.samples[after][0] - self.samples[first][0]) / 1e6)
        return lengths[True], lengths[False]
