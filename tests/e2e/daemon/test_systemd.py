"""Socket activation, notifications and the probe, with the test standing in for systemd."""

import os
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from harness import BUILD, PROGRAM, run, wait_for

# Moves the descriptors in argv[1] to 3, 4... and becomes the rest of the line.
ACTIVATE = """
import fcntl, os, sys
given = [int(fd) for fd in sys.argv[1].split(",")]
high = [fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 100) for fd in given]
for fd in given:
    os.close(fd)
for number, fd in enumerate(high, 3):
    os.dup2(fd, number)
os.environ.update(LISTEN_PID=str(os.getpid()), LISTEN_FDS=str(len(given)))
os.execv(sys.argv[2], sys.argv[2:])
"""


def activated(*sockets):
    fds = [each.fileno() for each in sockets]
    return {"command": [sys.executable, "-c", ACTIVATE, ",".join(map(str, fds)), PROGRAM, "serve",
                        "--web-systemd-socket"], "pass_fds": fds}


def ask(listener):
    with socket.socket(listener.family) as client:
        client.settimeout(15)
        client.connect(listener.getsockname())
        client.sendall(b"GET /health HTTP/1.0\r\n\r\n")
        return client.makefile("rb").read()


@pytest.fixture(params=["path", "abstract"])
def manager(request, tmp_path):
    """The socket that notifications come to, and the environment that names it."""
    name = ("@" if request.param == "abstract" else "") + str(tmp_path / "notify")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as inbox:
        inbox.bind(re.sub("^@", "\0", name))
        inbox.settimeout(15)
        yield inbox, {"NOTIFY_SOCKET": name}


def test_every_passed_socket_is_served_and_no_worker_has_one(serve, tmp_path):
    listeners = [socket.create_server(("127.0.0.1", 0)), socket.create_server(("127.0.0.1", 0)),
                 socket.create_server(str(tmp_path / "http"), family=socket.AF_UNIX)]
    engine = serve("h100", **activated(*listeners))
    assert engine.address == f"127.0.0.1:{listeners[0].getsockname()[1]}"
    assert all(ask(listener).endswith(b"\r\n\r\nOK") for listener in listeners)
    engine.settled()

    def held_by(pid):
        return {os.readlink(fd) for fd in Path(f"/proc/{pid}/fd").iterdir()} & passed
    passed = {os.readlink(f"/proc/self/fd/{listener.fileno()}") for listener in listeners}
    workers = [pid for pid, name in engine.processes().items()
               if pid != engine.process.pid and name != "wg-launcher"]
    assert workers and not any(map(held_by, workers))


def test_no_usable_socket_stops_the_start(tmp_path):
    flags = ["--simulate=h100", "--socket=none", "--state-dir", tmp_path]
    done = run("serve", "--web-systemd-socket", *flags,
               env={**os.environ, "LISTEN_PID": "1", "LISTEN_FDS": "1"})
    assert done.returncode == 1 and "passed 0 sockets" in done.stderr
    with socket.socket(type=socket.SOCK_DGRAM) as datagrams:
        how = activated(datagrams)
        done = subprocess.run(how["command"] + flags, pass_fds=how["pass_fds"], timeout=30,
                              capture_output=True, text=True)
    assert done.returncode == 1 and "not a listening socket" in done.stderr


def test_ready_reloading_and_stopping(serve, manager):
    inbox, env = manager
    engine = serve("h100", env=env)
    assert inbox.recv(99) == b"READY=1"
    engine.process.send_signal(signal.SIGHUP)
    assert re.fullmatch(rb"RELOADING=1\nMONOTONIC_USEC=\d+", inbox.recv(99))
    assert inbox.recv(99) == b"READY=1"
    engine.stop()
    assert inbox.recv(99) == b"STOPPING=1"


def test_the_host_engine_feeds_the_watchdog(manager, tmp_path):
    inbox, env = manager
    env.update(WATCHDOG_USEC="300000", WARPGAUGE_SIMULATE="h100", WARPGAUGE_STATE_DIR=str(tmp_path))
    with subprocess.Popen([BUILD / "nv-hostengine", "-n", "-f", "-", "-d", tmp_path / "control"],
                          env={**os.environ, **env}) as engine:
        try:
            assert [inbox.recv(99) for _ in range(3)] == [b"READY=1"] + [b"WATCHDOG=1"] * 2
        finally:
            engine.terminate()
    assert engine.returncode == 0


def test_the_probe_tells_liveness_from_readiness(serve):
    engine = serve("h100", "--allow-injection", "-c", 100)

    def probe(*flags):
        port = engine.address.split(":")[1]
        return run("probe", *flags, env={"DCGM_EXPORTER_LISTEN": f":{port}"})
    wait_for(lambda: probe("--ready").returncode == 0)
    engine.inject("lost", "--gpu", 0)
    wait_for(lambda: "answered 503" in probe("--ready").stderr)
    assert [probe("--ready").returncode, probe().returncode] == [1, 0]
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        done = run("probe", "-a", f"127.0.0.1:{deaf.getsockname()[1]}")
    assert done.returncode == 1 and "no answer" in done.stderr
