"""A simulated node whose engine can be restarted on the same world and state directory."""

import json
import os
import socket
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, UTIL, Engine, World, wait_for

DATA = Path(__file__).parents[1] / "data"


class Node:
    def __init__(self, folder, scenario, *flags, fields=(UTIL,), **options):
        self.folder, self.flags, self.options = folder, flags, {"fields": fields, **options}
        self.world = World(folder, scenario)
        self.file = folder / "state" / "jobs.db"
        self.engine = None
        self.environment = {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}", "TZ": "UTC",
                            "WARPGAUGE_SOCKET": str(folder / "control")}
        self.environment.pop("CUDA_VISIBLE_DEVICES", None)

    def start(self):
        self.engine = Engine(self.folder, *self.flags, world=self.world, **self.options)
        return self

    def stop(self):
        assert self.engine.stop() == 0, self.engine.log()

    def kill(self):
        self.engine.process.kill()
        self.engine.process.wait()

    def run(self, *command, status=0, **variables):
        done = subprocess.run(command, capture_output=True, text=True, cwd=self.folder, timeout=60,
                              env={**self.environment, **variables})
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def stats(self, *arguments, status=0):
        return self.run("dcgmi", "stats", *map(str, arguments), status=status)

    def ask(self, command, **keys):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(20)
            connection.connect(str(self.engine.socket))
            connection.sendall(json.dumps({"command": command, **keys}).encode() + b"\n")
            return json.loads(connection.makefile().readline())

    def report(self, job):
        return json.loads(self.stats("-j", job, "--json").stdout)

    def until(self, job, condition):
        """The first report of a running job of whose first GPU the condition holds."""
        def attempt():
            report = self.ask("job_report", id=job)["report"]
            return report if condition(report["gpus"][0]) else None
        return wait_for(attempt, what=lambda: self.report(job))

    def finish(self, job):
        self.stats("-x", job)
        return self.report(job)

    def joules(self):
        return [gpu["energy_mj"] / 1000 for gpu in self.world.gpus()]


def node_maker(kind, tmp_path):
    """The body of a fixture that makes nodes of that class, and stops their engines."""
    nodes = []

    def make(*arguments, **options):
        nodes.append(kind(tmp_path / f"n{len(nodes)}", *arguments, **options))
        return nodes[-1]

    yield make
    running = [node.engine for node in nodes
               if node.engine and node.engine.process.returncode is None]
    assert not any([engine.stop() for engine in running]), [engine.log() for engine in running]


@pytest.fixture(name="node")
def node_fixture(tmp_path):
    """node(scenario, flags...): a node whose engine has yet to be started."""
    yield from node_maker(Node, tmp_path)


def cells(table, key):
    """The value of each row of a dcgmi table that has this key."""
    rows = [line.split("|") for line in table.split("\n")]
    return [row[2].strip() for row in rows if len(row) == 4 and row[1].strip() == key]


def troubles(engine):
    """What the metrics say is wrong with the engine's own files and socket."""
    return [labels["part"] for labels, value in engine.scrape().rows("warpgauge_trouble") if value]
