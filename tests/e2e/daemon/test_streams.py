"""Standard streams that are closed, full or unread, and counters that come from a stream."""

import contextlib
import os
import signal
import subprocess

import pytest

from harness import PROGRAM, UTIL, run, wait_for


@contextlib.contextmanager
def quiet_engine(socket, redirection="", **options):
    process = subprocess.Popen(
        ["sh", "-c", f'exec "$@" {redirection}', "sh", PROGRAM, "serve", "-a", "none", "--socket",
         socket, "--state-dir", "none", "--kmsg", "none", "--simulate", "h100"], **options)
    try:
        wait_for(lambda: run("doctor", "--socket", socket).returncode == 0)
        yield
        process.terminate()
        assert process.wait(10) == 0
    finally:
        process.kill()
        process.wait()


@pytest.mark.parametrize("redirection", ["2>&-", "<&- >&- 2>&-"])
def test_closed_streams_do_no_harm(tmp_path, redirection):
    with quiet_engine(tmp_path / "s", redirection):
        assert run("restart", "--socket", tmp_path / "s").returncode == 0


def test_an_unread_log_costs_only_its_lines(tmp_path):
    reader, writer = os.pipe2(os.O_NONBLOCK)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(writer, b"\n" * 4096)
    os.set_blocking(writer, True)
    with quiet_engine(tmp_path / "s", stderr=writer):
        os.read(reader, 1 << 20)
        assert run("pause", "--socket", tmp_path / "s").returncode == 0
        lines = os.read(reader, 1 << 20).decode().splitlines()
        assert "log lines dropped" in lines[0] and "paused by" in lines[1]
    os.close(reader)
    os.close(writer)


@pytest.mark.parametrize("redirection", [">&-", ">/dev/full"])
def test_a_report_that_goes_nowhere_is_a_failure(serve, redirection):
    engine = serve("h100", fields=[UTIL])
    engine.settled()
    for verb, status in ("doctor", 2), ("resume", 1):
        done = subprocess.run(["sh", "-c", f'"$@" {redirection}', "sh", PROGRAM, verb, "--json",
                               "--socket", engine.socket], stderr=subprocess.PIPE, text=True)
        assert done.returncode == status and "cannot write" in done.stderr


@pytest.mark.parametrize("kind", ["pipe", "terminal"])
def test_counters_from_a_stream_outlast_a_reload(serve, kind):
    reader, writer = os.pipe() if kind == "pipe" else reversed(os.openpty())
    os.write(writer, f"{UTIL}, gauge, help\n".encode() + (b"" if kind == "pipe" else b"\4\4"))
    if kind == "pipe":
        os.close(writer)
    engine = serve("h100", "-f", "/dev/stdin", stdin=reader)
    engine.process.send_signal(signal.SIGHUP)
    wait_for(lambda: "stay as they are" in engine.log())
    engine.until(lambda page: page.value(UTIL) == 98)
    os.close(reader)
    if kind == "terminal":
        os.close(writer)
