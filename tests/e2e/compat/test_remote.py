"""dcgmi --host and dcgm-exporter -r, reaching an engine through DCGM's port."""

import signal
import socket
import struct
import threading
import urllib.error
from contextlib import contextmanager

import pytest

from compat.test_dcgmi import attempt, dcgmi
from compat.test_dcgmi_diag import STUCK, T4, errors
from harness import SM, UTIL, Page, wait_for
from health_node import h100
from wire import COMMAND, FRAME, MAGIC, NO_FUNCTION

# A loopback address that is none of this machine's names, so it is dialled.
HOST = "127.0.0.2"


@pytest.fixture
def address():
    """Of a port that stays ours, and refuses connections until an engine listens there."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((HOST, 0))
        yield f"{HOST}:{holder.getsockname()[1]}"


@contextmanager
def other_server(reply_to):
    """It answers the first request of one client."""
    with socket.create_server((HOST, 0)) as server:
        def run():
            with server.accept()[0] as client:
                client.sendall(reply_to(client.recv(44, socket.MSG_WAITALL)))
        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        yield f"{HOST}:{server.getsockname()[1]}"
        thread.join(60)


def as_nvidias_engine(request):
    assert struct.unpack_from("I", request, FRAME.size + 4) == (0,)  # the core module
    return FRAME.pack(MAGIC, 1, 24, COMMAND, NO_FUNCTION) + request[FRAME.size:]


def remotely(address, line):
    return attempt("none", *line.split(), "--host", address)


def test_a_guest_sees_what_the_node_sees_but_for_the_names_of_processes(serve, address):
    engine = serve(h100(2, processes=[{"pid": 41, "name": "secret"}]), "--dcgm-address", address,
                   fields=[UTIL])
    engine.settled()
    for line in "discovery -l", "topo --gpuid 0", "nvlink -s", "dmon -e 50,203 -c 1":
        done = remotely(f"tcp://{address}", line)
        assert (done.returncode, done.stdout) == (0, dcgmi(engine, line))
    for line in "profile --pause", "policy --set 0,0 -x", "diag -r 1":
        assert remotely(address, line).returncode == 239, line
    assert "--dcgm-trust" in remotely(address, "profile --pause").stdout

    theirs = dcgmi(engine, "group -c theirs").split()[9]
    assert remotely(address, f"group -d {theirs}").returncode == 239
    own = remotely(address, "group -c own --default").stdout.split()[9]
    for line in f"health -g {own} -s a", f"stats -g {own} -s job", "stats -x job":
        assert remotely(address, line).returncode == 0, line
    wait_for(lambda: "Healthy" in remotely(address, f"health -g {own} -c").stdout, 60)
    report = remotely(address, "stats --json -j job").stdout
    assert '"pid": 41' in report and "secret" not in report
    assert "secret" in dcgmi(engine, "stats --json -j job")


def test_a_trusted_client_has_that_node_test_its_gpus(serve, address, tmp_path):
    engine = serve([T4, STUCK], "--dcgm-address", address, "--dcgm-trust", "127.0.0.0/8",
                   fields=[UTIL])
    local = attempt(engine.socket, "diag", "-i", 0, WARPGAUGE_SIMULATE=str(engine.world.path))
    done = remotely(address, "diag -i 0")
    assert (done.returncode, done.stdout) == (0, local.stdout)
    done = remotely(address, "diag -j -r memory")
    assert (done.returncode, errors(done)) == (205, {("memory", 1): [58]})


def test_each_failure_to_connect_names_its_cause(address):
    def cause(host):
        done = remotely(host, "discovery -l")
        assert done.returncode == 235 and "unable to establish a connection" in done.stdout
        return done.stderr
    assert "Connection refused" in cause(address)
    assert "is not HOST" in cause(f"{HOST}:65536")
    assert remotely(address, "diag").returncode == 235
    with other_server(as_nvidias_engine) as nvidias:
        assert "is NVIDIA's" in cause(nvidias)
    with other_server(lambda _: b"HTTP/1.1 400 Bad Request\r\n\r\n") as web:
        assert "does not speak DCGM's protocol" in cause(web)


def answer(exporter, path):
    """A page, or the text of a 503."""
    try:
        return exporter.get(path).read().decode()
    except urllib.error.HTTPError as error:
        assert error.code == 503
        return error.read().decode()


def first_answer_with(exporter, path, part):
    return wait_for(lambda: part in (text := answer(exporter, path)) and text, 60, exporter.log)


def hosts(exporter):
    """Each row's host and utilisation; or why there is no page."""
    text = answer(exporter, "/metrics")
    if text.startswith("the engine"):
        return text
    return [(labels["Hostname"], value) for labels, value in Page(text).rows(UTIL)]


def test_an_exporter_follows_the_other_node_and_never_serves_old_or_own_values(
        serve, make_world, address):
    world, own_name = make_world(h100(2)), socket.gethostname()
    exporter = serve([T4], "-r", address, "-c", 250, fields=[UTIL, SM], env={"NODE_NAME": ""})
    wait_for(lambda: hosts(exporter) == [(own_name, 0)], 30, exporter.log)
    assert "not attaching" in exporter.log() and "Connection refused" in exporter.log()

    def start_engine():
        return serve(world, "--dcgm-address", address, fields=[UTIL], env={"NODE_NAME": "gpu7"})
    engine = start_engine()
    wait_for(lambda: hosts(exporter) == [("gpu7", 98)] * 2, 60, exporter.log)
    page = Page(first_answer_with(exporter, "/metrics", SM + '{gpu="0"'))
    assert page.value(SM) == pytest.approx(0.943, abs=0.01)
    assert not engine.scrape().rows(SM)

    engine.process.send_signal(signal.SIGSTOP)
    try:
        wait_for(lambda: "not answering" in hosts(exporter))
        assert exporter.get("/health").status == 200
    finally:
        engine.process.send_signal(signal.SIGCONT)
    assert engine.stop() == 0
    wait_for(lambda: "cannot be reached" in hosts(exporter))
    world.load(0, "idle")
    start_engine()
    seen = []
    wait_for(lambda: seen.append(hosts(exporter)) or seen[-1] == [("gpu7", 0), ("gpu7", 98)], 60)
    assert all(host == "gpu7" for rows in seen if isinstance(rows, list) for host, _ in rows)


def test_beside_nvidias_engine_an_exporter_reads_its_own_gpus(serve):
    with other_server(as_nvidias_engine) as nvidias:
        exporter = serve(h100(), "-r", nvidias, fields=[UTIL], env={"NODE_NAME": "n1"})
        wait_for(lambda: hosts(exporter) == [("n1", 98)], 30, exporter.log)
    assert "is NVIDIA's" in exporter.log()


def test_a_guest_exporter_gets_no_names_of_processes(serve, address):
    serve(h100(processes=[{"pid": 41, "name": "secret"}]), "--dcgm-address", address, fields=[UTIL])
    exporter = serve([T4], "-r", address, "--hpc-job-cgroups", fields=[UTIL])
    assert "secret" not in first_answer_with(exporter, "/api/v1/live", '"pid":41')
    assert "secret" not in first_answer_with(exporter, "/api/v1/status", "H100")
    for flags in ("--process-metrics", 5), ("--clock-events-count-window-size", 3600001):
        refused = serve([T4], "-r", address, *flags, fields=[UTIL])
        wait_for(lambda: "--dcgm-trust" in refused.log(), 60, refused.log)
