"""A node has one engine, whatever freezes or restarts, and in whatever order."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import time
import urllib.error
from concurrent.futures import ThreadPoolExecutor

import pytest
from pytest import approx

from harness import BUILD, DRAM, SM, TENSOR, Engine, run, wait_for
from job_node import troubles
from rpc.test_limits_sockets import endless_socket
from daemon.test_sharing import page_if_served
from daemon.test_takeover import dcgmi, restarts_of

ENGINE_PATHS = ["/metrics", "/ready", "/api/v1/status", "/api/v1/live"]
# An exporter gives an engine that has gone 10 s to return, after up to 5 s for an answer.
LONGER_THAN_ANY_PATIENCE = 17
VALUES = {SM: approx(0.943, abs=0.002), TENSOR: approx(0.916, abs=0.002)}


class Node:
    """One socket, state folder and kernel log. The simulator stands for a real driver."""

    def __init__(self, folder, world, serve):
        self.world, self.serve = world, serve
        self.socket, self.kernel_log = folder / "s", folder / "kernel.log"
        self.state = folder / "state"
        self.kernel_log.touch()
        self.env = {"LD_LIBRARY_PATH": str(world.libraries), "WARPGAUGE_SIM_WORLD": str(world.path),
                    "WARPGAUGE_STATE_DIR": str(self.state), "WARPGAUGE_KMSG": str(self.kernel_log)}
        self.hosts, self.exporters = [], []

    def try_host_engine(self, **env):
        """The process, and the first line that it prints."""
        self.hosts.append(subprocess.Popen(
            [BUILD / "nv-hostengine", "-n", "-d", self.socket, "-f", "-"], text=True,
            stdout=subprocess.PIPE, env={**os.environ, **self.env, **env}))
        return self.hosts[-1], self.hosts[-1].stdout.readline()

    def host_engine(self):
        process, said = self.try_host_engine()
        assert said.startswith("Started host engine"), said
        return process

    def exporter(self, field, remote=True):
        place = ["-r", f"unix://{self.socket}"] if remote else ["--socket", self.socket]
        exporter = self.serve(None, *place, "--state-dir", self.state, "--kmsg", self.kernel_log,
                              "-c", 500, env=self.env, fields=[field])
        exporter.field = field
        self.exporters.append(exporter)
        return exporter

    def running(self):
        return [each for each in self.exporters if each.process.poll() is None]

    def collectors(self):
        """The exporters that have workers."""
        return [each for each in self.running()
                if {"wg-nvml", "wg-pm"} & set(each.processes().values())]

    def await_readings(self):
        def has_reading(exporter):
            page = page_if_served(exporter)
            return page and page.value(exporter.field) == VALUES[exporter.field]

        for exporter in self.running():
            wait_for(lambda: has_reading(exporter), 60, exporter.log)

    def assert_pause_frees_the_gpu(self):
        assert self.world.gpus()[0]["owner"] is not None
        assert run("pause", "--socket", self.socket).returncode == 0
        assert self.world.gpus()[0]["owner"] is None
        assert run("resume", "--socket", self.socket).returncode == 0
        self.await_readings()

    def open_xids(self):
        gpu, = self.running()[0].status()["gpus"]
        return {each.get("xid") for each in gpu["health"]["incidents"]}

    def suffer_xid(self, code):
        """The log is emptied afterwards, so only the state folder can tell the next engine."""
        self.kernel_log.write_text(
            f"[{time.monotonic():.6f}] NVRM: Xid (PCI:0000:10:00): {code}, Ch 00000008\n")
        wait_for(lambda: code in self.open_xids())
        wait_for(lambda: all(page.value("warpgauge_xid_total", xid=code) == 1
                             for page in map(Engine.scrape, self.running())))
        self.kernel_log.write_text("")


@pytest.fixture
def node(tmp_path, make_world, serve):
    made = Node(tmp_path, make_world([{"profile": "a100", "load": "tensor"}]), serve)
    yield made
    for host in made.hosts:
        host.terminate()
        host.communicate(timeout=30)


@contextlib.contextmanager
def frozen(process):
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def refusal(exporter, path):
    with pytest.raises(urllib.error.HTTPError) as caught:
        exporter.get(path)
    with caught.value as response:
        assert response.code == 503
        return response.read().decode()


def test_a_frozen_engine_holds_up_no_request(node):
    host, exporter = node.host_engine(), node.exporter(SM)
    node.await_readings()
    with frozen(host), ThreadPoolExecutor(8) as pool:
        with socket.create_connection(exporter.address.split(":")) as impatient:
            impatient.sendall(b"GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n")
        said = pool.map(lambda path: refusal(exporter, path), ENGINE_PATHS * 2)
        assert exporter.get("/health").status == 200 and exporter.get("/").status == 200
        assert all("is not answering" in text for text in said)
        exporter.counters.write_text(f"{SM}\n{DRAM}\n")
        wait_for(lambda: "reloaded the counters file" in exporter.log())
        assert all("is not answering" in refusal(exporter, path) for path in ENGINE_PATHS)
    node.await_readings()
    exporter.until(lambda page: page.value(DRAM) is not None)


def test_an_exporter_stops_while_its_engine_is_frozen(node):
    host, exporter = node.host_engine(), node.exporter(SM)
    with frozen(host):
        assert "is not answering" in refusal(exporter, "/metrics")
        assert exporter.stop() == 0


@pytest.mark.parametrize("backlog_is_full", [False, True])
def test_no_exporter_takes_over_from_a_frozen_engine(node, backlog_is_full):
    host = node.host_engine()
    node.exporter(SM)
    node.await_readings()
    with frozen(host), contextlib.ExitStack() as clients:
        with contextlib.suppress(BlockingIOError):
            while backlog_is_full:
                client = clients.enter_context(socket.socket(socket.AF_UNIX))
                client.setblocking(False)
                client.connect(str(node.socket))
        node.exporter(TENSOR, remote=False)
        until = time.monotonic() + LONGER_THAN_ANY_PATIENCE
        while time.monotonic() < until:
            assert node.collectors() == []
            assert all("is not answering" in refusal(each, "/metrics") for each in node.exporters)
            time.sleep(0.25)
    node.await_readings()
    assert node.collectors() == []
    node.assert_pause_frees_the_gpu()


@pytest.mark.parametrize("remote, ending", [(True, signal.SIGTERM), (False, signal.SIGKILL)])
def test_one_exporter_stands_in_until_the_host_engine_returns(node, remote, ending):
    host = node.host_engine()
    for field in (SM, TENSOR, SM):
        node.exporter(field, remote)
    node.await_readings()
    assert dcgmi(node.socket, "-s", "early").returncode == 0
    node.suffer_xid(48)
    assert dcgmi(node.socket, "-j", "early").returncode == 0
    host.send_signal(ending)
    host.wait(30)

    node.await_readings()
    stand_in, = node.collectors()
    assert troubles(stand_in) == []
    node.assert_pause_frees_the_gpu()
    assert dcgmi(node.socket, "-s", "late").returncode == 0
    node.suffer_xid(62)

    node.host_engine()
    node.await_readings()
    wait_for(lambda: node.collectors() == [])
    assert (restarts_of(node.socket, "early"), restarts_of(node.socket, "late")) == (2, 1)
    assert node.open_xids() >= {48, 62} and troubles(stand_in) == []
    node.assert_pause_frees_the_gpu()


def test_exporters_may_start_before_the_host_engine_and_stand_in_twice(node):
    first, _ = node.exporter(SM), node.exporter(TENSOR)
    node.await_readings()
    assert node.collectors() == [first]
    assert dcgmi(first.socket, "-s", "j").returncode == 0
    host = node.host_engine()
    node.await_readings()
    wait_for(lambda: node.collectors() == [])
    assert restarts_of(node.socket, "j") == 1 and node.world.gpus()[0]["unclean_exits"] == 0

    node.exporters[1].stop()
    host.terminate()
    host.wait(30)
    node.await_readings()
    assert node.collectors() == [first] and restarts_of(node.socket, "j") == 2
    node.assert_pause_frees_the_gpu()


def test_a_stand_in_ends_a_frozen_worker_as_it_hands_over(node):
    exporter = node.exporter(SM)
    node.await_readings()
    os.kill(node.world.gpus()[0]["owner"], signal.SIGSTOP)
    node.host_engine()
    wait_for(lambda: node.collectors() == [], what=exporter.log)
    node.await_readings()


def test_exporters_that_start_together_make_one_engine(node, tmp_path):
    def start(number):
        exporter = Engine(tmp_path / f"together{number}", "--socket", node.socket, "--state-dir",
                          node.state, "-c", 500, env=node.env, fields=[SM])
        exporter.field = SM
        return stack.enter_context(exporter)

    with contextlib.ExitStack() as stack, ThreadPoolExecutor(6) as pool:
        node.exporters += pool.map(start, range(6))
        node.await_readings()
        wait_for(lambda: len(node.collectors()) == 1)
        node.assert_pause_frees_the_gpu()


def test_an_exporter_that_has_lost_its_socket_to_another_attaches_to_it(node):
    old = node.exporter(SM, remote=False)
    node.await_readings()
    assert dcgmi(node.socket, "-s", "j").returncode == 0
    with frozen(old.process):
        node.socket.unlink()
        new = node.exporter(TENSOR, remote=False)
    wait_for(lambda: node.collectors() == [new], 60, old.log)
    node.await_readings()
    wait_for(lambda: troubles(new) == [], 60)
    assert restarts_of(node.socket, "j") == 1


@pytest.mark.parametrize("remote", [False, True])
def test_a_host_engine_gets_its_deleted_socket_back_from_an_exporter(node, remote):
    host = node.host_engine()
    assert dcgmi(node.socket, "-s", "j").returncode == 0
    with frozen(host):
        node.socket.unlink()
        exporter = node.exporter(SM, remote)
        node.await_readings()
        assert node.collectors() == [exporter]
    wait_for(lambda: node.collectors() == [], 60, exporter.log)
    node.await_readings()
    assert host.poll() is None and restarts_of(node.socket, "j") == 0
    wait_for(lambda: troubles(exporter) == [], 60)
    node.assert_pause_frees_the_gpu()


def test_a_host_engine_that_has_lost_its_socket_to_another_leaves(node):
    old = node.host_engine()
    with frozen(old):
        node.socket.unlink()
        new = node.host_engine()
    assert old.wait(60) == 255
    node.exporter(SM)
    node.await_readings()
    assert new.poll() is None and node.collectors() == []


def test_a_real_host_engine_outlasts_a_simulation_in_its_place(node):
    real = node.host_engine()
    with frozen(real):
        node.socket.unlink()
        simulated, _ = node.try_host_engine(WARPGAUGE_SIMULATE=str(node.world.path))
        with socket.socket(socket.AF_UNIX) as client:
            client.connect(str(node.socket))
            client.sendall(b'{"command": "hand_over", "displaced": true}\n')
            assert json.loads(client.makefile().readline())["code"] == "unavailable"
    simulated.terminate()
    simulated.wait(30)
    wait_for(lambda: node.socket.exists(), 60)
    assert real.poll() is None


def test_only_a_stand_in_gives_way_and_not_to_a_simulation(node):
    def assert_turned_away(exporter, **env):
        host, said = node.try_host_engine(**env)
        assert said == f"Host engine already running with pid {exporter.process.pid}\n"
        assert host.wait(30) == 1 and "hands over" not in exporter.log()
        assert exporter.stop() == 0

    assert_turned_away(node.exporter(SM, remote=False))
    assert_turned_away(node.exporter(SM), WARPGAUGE_SIMULATE=str(node.world.path))


def test_a_host_engine_that_cannot_start_displaces_nobody(node, tmp_path):
    exporter = node.exporter(SM)
    failed = subprocess.run(
        [BUILD / "nv-hostengine", "-d", node.socket, "--pid", tmp_path / "absent" / "pid", "-f",
         tmp_path / "log"], env={**os.environ, **node.env}, capture_output=True, timeout=30)
    assert failed.returncode == 255
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(str(node.socket))
        client.sendall(b'{"command": "hand_over", "dry_run": "yes"}\n')
        assert "true or false" in json.loads(client.makefile().readline())["error"]
    assert "hands over" not in exporter.log()


@pytest.mark.parametrize("piece, cause", [
    (b" " * 65536, "over 64 MiB"), (b"0," * 32768, "2000000 values"),
    (b"]\n", "not a warpgauge engine")], ids=["bytes", "values", "other"])
def test_what_is_no_engine_is_not_waited_for(node, piece, cause):
    with endless_socket(node.socket, b"[", piece):
        exporter = node.exporter(SM)
        wait_for(lambda: cause in exporter.log())
        node.await_readings()
