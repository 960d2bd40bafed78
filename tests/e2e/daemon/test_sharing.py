"""nv-hostengine, and several exporters on one engine and one hardware session."""

import os
import subprocess
import time
import urllib.error
from pathlib import Path

import pytest
from pytest import approx

from harness import BUILD, DRAM, GRAPHICS, SM, TENSOR, UTIL, run, wait_for

A100 = [{"profile": "a100", "load": "tensor"}]

RELOADED = "warpgauge_config_last_reload_successful"


class HostEngine:
    def __init__(self, folder, world):
        self.socket, self.pid_file, self.log = (folder / name for name in ("he", "pid", "he.log"))
        self.env = {**os.environ, "WARPGAUGE_SIMULATE": str(world.path)}
        self.line = [BUILD / "nv-hostengine", "-d", self.socket, "--pid", self.pid_file,
                     "-f", self.log]

    def __call__(self, *flags):
        return subprocess.run([*self.line, *flags], env=self.env, capture_output=True, text=True,
                              timeout=30)


@pytest.fixture
def world(make_world, request):
    return make_world(getattr(request, "param", A100))


@pytest.fixture
def hostengine(tmp_path, world):
    command = HostEngine(tmp_path, world)
    yield command
    command("-t")


def page_if_served(exporter):
    try:
        return exporter.scrape()
    except urllib.error.HTTPError as error:
        assert error.code == 503
        return None


def test_the_daemon_starts_once_and_stops(hostengine, world):
    started = hostengine("--log-level", "INFO", "--service-account", "x", "-c", "3")
    assert started.returncode == 0 and "vsock" in started.stderr
    assert started.stdout.startswith("Started host engine version ")
    assert started.stdout.endswith(f" using socket path: {hostengine.socket}\n")
    pid = int(hostengine.pid_file.read_text())
    wait_for(lambda: "lists 1 GPU" in hostengine.log.read_text())
    assert world.gpus()[0]["sessions"] == 0
    assert run("doctor", "--socket", hostengine.socket).returncode == 0

    again = hostengine()
    assert (again.returncode, again.stdout) == (1, f"Host engine already running with pid {pid}\n")
    stopped = hostengine("-t")
    assert (stopped.returncode, stopped.stdout) == (0, "Host engine successfully terminated.\n")
    assert not hostengine.socket.exists() and not hostengine.pid_file.exists()


def dmon_rows(socket, *flags):
    done = subprocess.run([BUILD / "dcgmi", "dmon", *flags], capture_output=True, text=True,
                          env={**os.environ, "WARPGAUGE_SOCKET": str(socket)}, timeout=60)
    assert done.returncode == 0, done.stdout + done.stderr
    return [line.split()[2:] for line in done.stdout.splitlines() if line.startswith("GPU ")]


@pytest.mark.parametrize("world", [[{"profile": "h100", "load": "fp32"}]], indirect=True)
def test_dmon_has_gpm_values_in_its_second_row_under_the_daemon(hostengine):
    assert hostengine().returncode == 0
    for _ in range(2):  # the source is opened for the first time, and then again
        second = dmon_rows(hostengine.socket, "-c", "2", "-d", "100", "-e", "1001,1002")[1]
        assert "N/A" not in second
        assert list(map(float, second)) == approx([0.978, 0.947], abs=0.02)


def test_dmon_shows_nothing_of_the_time_since_a_slow_exporters_last_reading(serve):
    engine = serve([{"profile": "h100", "load": "fp32"}], "-c", 600000, fields=[SM])
    engine.until(lambda page: page.rows(SM))
    time.sleep(2)  # the open window fills with work
    engine.world.load(0, "idle")
    shown = [value for value, in dmon_rows(engine.socket, "-c", "3", "-d", "100", "-e", "1002")]
    assert shown[0] in ("N/A", "0.000") and shown[1:] == ["0.000", "0.000"]


def test_a_stale_pid_file_gets_nobody_killed(hostengine):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        hostengine.pid_file.write_text(f"{bystander.pid}\n")
        stopped = hostengine("-t")
        assert stopped.returncode == 1 and stopped.stdout.startswith("Unable to terminate")
        assert hostengine().returncode == 0 and bystander.poll() is None


@pytest.mark.parametrize("flags", [[], ["-n"]])
def test_a_failed_start_says_where_to_look(hostengine, flags):
    hostengine.socket.write_text("not a socket")
    failed = hostengine(*flags)
    assert failed.returncode == 255 and str(hostengine.log) in failed.stdout
    assert "control socket" in hostengine.log.read_text()


def test_in_the_foreground_sighup_stops_it(hostengine):
    with subprocess.Popen([*hostengine.line, "-n"], env=hostengine.env, stdout=subprocess.PIPE,
                          text=True) as process:
        assert process.stdout.readline().startswith("Started host engine")
        assert not hostengine.pid_file.exists()
        process.send_signal(1)
        assert process.wait(10) == 0


def test_exporters_share_one_session_with_fields_and_labels_of_their_own(serve, hostengine, world):
    hostengine()
    remote = ["-r", f"unix://{hostengine.socket}"]
    fast = serve(None, *remote, "-c", 500, "-o", fields=[GRAPHICS, f'{SM}, counter, "a, ""b"""'])
    slow = serve(None, *remote, env={"NODE_NAME": "n2"}, fields=[UTIL, TENSOR])
    one, two = fast.settled(), slow.settled()
    assert (one.value(SM), one.value(TENSOR)) == (approx(0.943, abs=0.002), None)
    assert (two.value(SM), two.value(TENSOR)) == (None, approx(0.916, abs=0.002))
    assert f'# HELP {SM} a, "b"\n# TYPE {SM} counter' in one.text and "uuid" in one.rows(SM)[0][0]
    assert two.rows(UTIL)[0][0]["Hostname"] == "n2" and two.value("warpgauge_simulated", None) == 1
    assert not {"wg-nvml", "wg-pm"} & {*fast.processes().values(), *slow.processes().values()}
    assert fast.get("/ready").status == 200 and fast.get("/api/v1/live").status == 200

    world.load(0, "idle")
    fast.until(lambda page: page.value(GRAPHICS) == 0)
    assert slow.scrape().value(UTIL) == 98
    slow.counters.write_text(f"{DRAM}\n")
    slow.until(lambda page: page.value(DRAM) == 0)

    fast.stop()
    slow.stop()
    wait_for(lambda: world.gpus()[0]["owner"] is None)
    assert world.gpus()[0]["unclean_exits"] == 0


def test_an_exporter_waits_for_its_engine_to_restart(serve, hostengine):
    hostengine()
    exporter = serve(None, "-r", "localhost:5555", "--socket", hostengine.socket, fields=[SM])
    exporter.settled()
    exporter.counters.write_text("a mistake\n")
    exporter.until(lambda page: page.value(RELOADED, None) == 0)
    hostengine("-t")
    assert page_if_served(exporter) is None and exporter.get("/health").status == 200
    assert hostengine().returncode == 0
    wait_for(lambda: page_if_served(exporter))
    assert exporter.settled().value(SM) == approx(0.943, abs=0.002)
    assert "wg-pm" not in exporter.processes().values()
    assert exporter.scrape().value(RELOADED, None) == 0


def test_a_second_exporter_attaches_unasked_and_takes_over(serve, world):
    as_if_real = {"LD_LIBRARY_PATH": str(world.libraries), "WARPGAUGE_SIM_WORLD": str(world.path)}
    first = serve(None, env=as_if_real, fields=[GRAPHICS])
    second = serve(None, "--socket", first.socket, env=as_if_real, fields=[SM])
    assert second.settled().value(SM) == approx(0.943, abs=0.002)
    assert world.gpus()[0]["owner"] in first.processes()
    second.counters.write_text("a mistake\n")
    second.until(lambda page: page.value(RELOADED, None) == 0)
    first.stop()
    wait_for(lambda: page_if_served(second), 30)
    assert second.scrape().value(RELOADED, None) == 0
    assert second.settled().value(SM) == approx(0.943, abs=0.002)
    assert world.gpus()[0]["owner"] in second.processes()
    assert "CapEff:\t0000000000000000" in Path(f"/proc/{second.process.pid}/status").read_text()


def test_with_no_engine_there_it_warns_and_collects(serve, world):
    exporter = serve(world, "-r", "localhost", fields=[UTIL])
    assert exporter.settled().value(UTIL) == 98
    warning, = [line for line in exporter.log().splitlines() if "not attaching" in line]
    assert "WARN" in warning and "/" in warning


def test_a_real_exporter_never_takes_simulated_data_unasked(serve, world):
    simulated = serve(world, fields=[UTIL])
    real = serve(None, "--socket", simulated.socket, "--profiling-source", "none", fields=[UTIL])
    assert real.scrape().value("warpgauge_simulated", None) == 0
    assert "a simulated one" in real.log()
