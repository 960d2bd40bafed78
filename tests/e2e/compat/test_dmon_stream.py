"""How dmon gets its rounds, and how it ends."""

import contextlib
import json
import os
import select
import signal
import socket
import subprocess
import threading
import time

import pytest

from compat.test_dcgmi import DCGMI, attempt, environment, rows
from harness import BUILD, SM, UTIL, wait_for

STOPPED = "\n\ndmon was stopped due to receiving a signal\n"


class Tap:
    """Passes one connection on to an engine, and keeps what each side sent."""

    def __init__(self, path, engine):
        self.path, self.up, self.down = path, bytearray(), bytearray()
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind(str(path))
        self.listener.listen()
        self.thread = threading.Thread(target=self.relay, args=[engine], daemon=True)
        self.thread.start()

    def relay(self, engine):
        with self.listener, self.listener.accept()[0] as client, \
                socket.socket(socket.AF_UNIX) as server, contextlib.suppress(ConnectionError):
            server.connect(str(engine.socket))
            while True:
                for side in select.select([client, server], [], [])[0]:
                    if not (data := side.recv(65536)):
                        return
                    (self.up if side is client else self.down).extend(data)
                    (server if side is client else client).sendall(data)

    def commands(self):
        return [json.loads(line)["command"] for line in self.up.splitlines()]

    def pushes(self):
        return [line for line in bytes(self.down).split(b"\n")[:-1] if json.loads(line).get("push")]


@contextlib.contextmanager
def dmon(path, line, **options):
    """Its header has been read by the time that the block begins."""
    with subprocess.Popen([DCGMI, "dmon", *line.split()], stdout=subprocess.PIPE, text=True,
                          stderr=subprocess.PIPE, env=environment(path), **options) as process:
        try:
            assert process.stdout.readline().startswith("#Entity")
            process.stdout.readline()
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def frozen(process):
    process.send_signal(signal.SIGSTOP)
    try:
        os.waitid(os.P_PID, process.pid, os.WSTOPPED)
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def next_row(process):
    return next(line.split() for line in process.stdout if line.startswith(("GPU", "LINK")))


@pytest.fixture
def engine(serve):
    engine = serve([{"profile": "h100", "load": {"temperature_c": 40}}], fields=[UTIL])
    engine.settled()
    return engine


def test_rounds_are_pushed_and_hold_only_what_was_asked_for(serve, tmp_path):
    engine = serve([{"profile": "h100", "count": 8}], fields=[UTIL])
    engine.settled()
    tap = Tap(tmp_path / "tap", engine)
    assert len(rows(attempt(tap.path, *"dmon -e 150 -d 50 -c 20".split()).stdout)) == 8 * 20
    tap.thread.join()
    assert tap.commands() == ["status", "watch", "stream"]
    assert len(tap.pushes()) >= 20
    for line in tap.pushes():
        assert len(line) < 1200
        assert [[field["id"] for field in entity["fields"]]
                for entity in json.loads(line)["readings"]["entities"]] == [[150]] * 8


def test_a_metric_that_a_working_source_lacks_is_looked_into_once(serve, tmp_path):
    engine = serve("h100", fields=[SM])
    engine.settled()
    tap = Tap(tmp_path / "tap", engine)
    done = attempt(tap.path, *"dmon -e 1024 -d 100 -c 5".split())
    tap.thread.join()
    assert (done.returncode, rows(done.stdout)) == (0, [["0", "N/A"]] * 5)
    assert done.stderr.count("GPU 0, field 1024: unsupported") == 1
    assert tap.commands() == ["status", "watch", "stream", "status", "stream"]


def test_a_health_check_reads_one_health_document(engine, tmp_path):
    attempt(engine.socket, "health", "-s", "a")
    tap = Tap(tmp_path / "tap", engine)
    assert "| Healthy" in attempt(tap.path, "health", "-c").stdout
    tap.thread.join()
    assert tap.commands() == ["group_list", "health"]


def test_a_host_engine_gives_profiling_values_in_row_two(make_world, tmp_path):
    world, path = make_world([{"profile": "h100", "load": "fp32"}]), tmp_path / "control"
    with subprocess.Popen([BUILD / "nv-hostengine", "-n", "-d", path, "-f", tmp_path / "log"],
                          env={**os.environ, "WARPGAUGE_SIMULATE": str(world.path)},
                          stdout=subprocess.PIPE, text=True) as daemon:
        try:
            assert daemon.stdout.readline().startswith("Started host engine")
            second = rows(attempt(path, *"dmon -c 2 -d 100 -e 1001,1002".split()).stdout)[1]
        finally:
            daemon.terminate()
    assert list(map(float, second)) == pytest.approx([0, 0.978, 0.947], abs=0.02)


@pytest.mark.parametrize("ignores_sigpipe, status", [(False, -signal.SIGPIPE), (True, 253)])
def test_it_ends_with_its_reader_and_not_a_round_later(engine, ignores_sigpipe, status):
    with dmon(engine.socket, "-e 150 -d 86400000", restore_signals=not ignores_sigpipe) as process:
        next_row(process)
        process.stdout.close()
        assert process.wait(60) == status


def test_rounds_that_pile_up_while_it_is_suspended_are_not_printed(engine, tmp_path):
    tap = Tap(tmp_path / "tap", engine)

    def latest():
        return json.loads(tap.pushes()[-1])["readings"]

    with dmon(tap.path, "-e 150 -d 200") as process:
        with frozen(process):
            engine.world.load(0, {"temperature_c": 55})
            wait_for(lambda: latest()["entities"][0]["fields"][0]["value"] == 55)
            engine.world.load(0, {"temperature_c": 77})
            wait_for(lambda: latest()["entities"][0]["fields"][0]["value"] == 77)
            outdated_at = latest()["time"] + 1
            wait_for(lambda: time.time() > outdated_at)
        while (temperature := next_row(process)[2]) == "40":
            pass
    assert temperature == "77"


def test_an_interrupt_does_not_wait_for_a_frozen_engine(engine):
    with dmon(engine.socket, "-e 150 -d 86400000") as process, frozen(engine.process):
        process.send_signal(signal.SIGINT)
        assert process.stdout.read().endswith(STOPPED)
        assert process.wait() == 0


def test_it_goes_on_after_a_short_freeze_of_the_engine_and_gives_up_on_a_long_one(engine):
    with dmon(engine.socket, "-e 150 -d 100") as process:
        with frozen(engine.process):
            engine.world.load(0, {"temperature_c": 77})
        while next_row(process)[2] != "77":
            pass
        with frozen(engine.process):
            assert "Unable to read the fields: the engine did not answer" in process.stdout.read()
        assert process.wait() == 235


def test_it_says_when_the_engine_has_ended(engine):
    with dmon(engine.socket, "-e 150 -d 86400000") as process:
        assert engine.stop() == 0
        assert "the engine closed the connection" in process.stdout.read()
        assert process.wait() == 235
