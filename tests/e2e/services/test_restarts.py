"""Restarts of every kind, at any moment, lose no job, incident or Xid, and count none twice.

Three threads run side by side. One restarts the engine. One starts and stops jobs on GPU 0 and logs
its Xids in between, so it knows exactly which belong to each job. One logs Xids of GPU 1 without
ever waiting for an engine, under a job that lasts throughout.
"""

import json
import os
import random
import re
import signal
import socket
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import OPENER, PROGRAM, UTIL, Page, wait_for

SEED = int(os.environ.get("WARPGAUGE_RESTART_SEED", 1))
ROUNDS, RESTARTS_IN_A_ROUND = 10, 20
ADDRESSES = ["0000:10:00", "0000:11:00"]
ROUTINE = [13, 31, 43]
# Each opens an incident that only a reset clears. It is logged once, so nothing can hide its loss.
GRAVE = [46, 48, 62, 64, 79, 95, 110, 119, 120, 140]


class Node:
    """Engines on one socket, state folder and kernel log. They take the simulator for a real
    driver, because only then does a new one attach to the one that it is to replace."""

    def __init__(self, folder, world):
        self.folder, self.kernel_log = folder, folder / "kernel.log"
        self.environment = {**os.environ, "LD_LIBRARY_PATH": str(world.libraries),
                            "WARPGAUGE_SIM_WORLD": str(world.path)}
        self.engines = []
        self.kernel_log.touch()
        (folder / "counters.csv").write_text(f"{UTIL}, gauge, help\n")

    def start(self):
        with open(self.folder / f"engine-{len(self.engines)}.log", "w") as log:
            self.engines.append(subprocess.Popen(
                [PROGRAM, "serve", "-a", "127.0.0.1:0", "--socket", self.folder / "control",
                 "--state-dir", self.folder / "state", "--kmsg", self.kernel_log,
                 "-f", self.folder / "counters.csv"], stderr=log, env=self.environment))

    def log(self):
        assert self.engines[-1].poll() is None
        return (self.folder / f"engine-{len(self.engines) - 1}.log").read_text()

    def wait_until_it_serves(self):
        wait_for(lambda: all(line in self.log() for line in (
            "serving metrics", "the control socket is")), what=self.log)

    def scrape(self):
        address = re.search(r"serving metrics.*?(127\.0\.0\.1:\d+)", self.log())[1]
        with OPENER.open(f"http://{address}/metrics", timeout=10) as response:
            return Page(response.read().decode())

    def ask(self, command, **keys):
        """Raises if no engine is listening. None if the engine ended before it answered."""
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(30)
            connection.connect(str(self.folder / "control"))
            try:
                connection.sendall(json.dumps({"command": command, **keys}).encode() + b"\n")
                line = connection.makefile().readline()
            except (BrokenPipeError, ConnectionResetError):
                return None
        return json.loads(line) if line.endswith("\n") else None


class Gpu:
    """What has been done to one GPU, and so what the engine must say of it."""

    def __init__(self, node, index):
        self.node, self.index, self.random = node, index, random.Random(f"{SEED} {index}")
        self.group = node.ask("group_create", name=f"gpu{index}", gpus=[index])["id"]
        self.xids, self.xids_of_job, self.running = Counter(), {}, []
        self.unanswered = 0

    def log_xid(self, code):
        with open(self.node.kernel_log, "a") as file:
            file.write(f"[{time.monotonic():.6f}] NVRM: Xid (PCI:{ADDRESSES[self.index]}): "
                       f"{code}, Ch 00000008\n")
        self.xids[code] += 1
        for job in self.running:
            self.xids_of_job[job] += 1

    def change(self, command, **keys):
        """False if no engine was there. A change that may have been made is repeated until it is
        acknowledged."""
        may_be_made = False
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            try:
                answer = self.node.ask(command, **keys)
            except (FileNotFoundError, ConnectionRefusedError):
                if not may_be_made:
                    return False
                time.sleep(0.002)
                continue
            if answer is not None:
                assert answer["ok"] or may_be_made and answer["code"] == "duplicate", (keys, answer)
                assert "warning" not in answer
                return True
            may_be_made = True
            self.unanswered += 1
        pytest.fail(f"no engine answered {command}")

    def start_job(self):
        job = f"{self.index}-{len(self.xids_of_job)}"
        if self.change("job_start", id=job, group=self.group):
            self.xids_of_job[job] = 0
            self.running.append(job)

    def stop_job(self):
        job = self.random.choice(self.running)
        if self.change("job_stop", id=job):
            self.running.remove(job)

    def work(self, done, grave_code, changes_jobs):
        steps_to_grave = self.random.randrange(40)
        while steps_to_grave >= 0 or not done.is_set():
            time.sleep(self.random.uniform(0, 0.05))
            if steps_to_grave == 0:
                self.log_xid(grave_code)
            elif not changes_jobs or self.random.random() < 0.7:
                self.log_xid(self.random.choice(ROUTINE))
            elif len(self.running) <= self.random.randrange(6):
                self.start_job()
            else:
                self.stop_job()
            steps_to_grave -= 1

    def check(self):
        def counted():
            rows = self.node.scrape().rows("warpgauge_xid_total", gpu=self.index)
            return Counter({int(labels["xid"]): int(value) for labels, value in rows})

        wait_for(lambda: counted() >= self.xids, what=lambda: f"lost {self.xids - counted()}")
        assert counted() == self.xids
        incidents = self.node.ask("status")["status"]["gpus"][self.index]["health"]["incidents"]
        assert sorted(each["xid"] for each in incidents if each.get("xid") in GRAVE) == sorted(
            set(self.xids) & set(GRAVE))
        for job, count in self.xids_of_job.items():
            report = self.node.ask("job_report", id=job)["report"]
            gpu, = report["gpus"]
            assert (report["stopped"] is None, gpu["xids"]["count"]) == (
                job in self.running, count), report


def restart(node, chance):
    old, ending = node.engines[-1], chance.choice([signal.SIGTERM, signal.SIGKILL])
    order = chance.choice(["in turn", "in turn", "signal first", "start first"])
    if chance.random() < 0.7:  # the others end while they start
        node.wait_until_it_serves()
        time.sleep(chance.uniform(0, 0.2))
    time.sleep(chance.uniform(0, 0.05))
    if order == "start first":
        node.start()
        time.sleep(chance.uniform(0, 0.15))
    old.send_signal(ending)
    if order == "signal first":
        node.start()
    assert old.wait(30) in (0, -ending)
    if order == "in turn":
        time.sleep(chance.uniform(0, 0.1))
        node.start()


@pytest.fixture
def node(tmp_path, make_world):
    made = Node(tmp_path, make_world([{"profile": "h100", "count": 2}]))
    yield made
    for engine in made.engines:
        engine.terminate()
        engine.wait(30)


def test_restarts_lose_nothing_and_count_nothing_twice(node):
    node.start()
    node.wait_until_it_serves()
    chance, busy, steady = random.Random(SEED), Gpu(node, 0), Gpu(node, 1)
    steady.start_job()
    for code in GRAVE[:ROUNDS]:
        done = threading.Event()
        with ThreadPoolExecutor() as threads:
            work = [threads.submit(gpu.work, done, code, gpu is busy) for gpu in (busy, steady)]
            try:
                for _ in range(RESTARTS_IN_A_ROUND):
                    restart(node, chance)
            finally:
                done.set()
        for each in work:
            each.result()
        node.wait_until_it_serves()
        busy.check()
        steady.check()
    print(f"{len(node.engines) - 1} restarts, {len(busy.xids_of_job) + 1} jobs, "
          f"{(busy.xids + steady.xids).total()} Xids, {busy.unanswered} commands cut short")
    assert len(node.engines) == 201 and len(busy.xids_of_job) > ROUNDS
