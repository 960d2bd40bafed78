"""A new engine that starts while the old one is still there, and getting the socket late."""

import json
import os
import signal
import subprocess
import threading

import pytest

from harness import BUILD, UTIL, run, wait_for
from job_node import troubles


def dcgmi(socket, *arguments):
    return subprocess.run([BUILD / "dcgmi", "stats", *arguments], capture_output=True, text=True,
                          env={**os.environ, "WARPGAUGE_SOCKET": str(socket)}, timeout=60)


def restarts_of(socket, job):
    done = dcgmi(socket, "-j", job, "--json")
    assert done.returncode == 0, done.stdout
    return json.loads(done.stdout)["engine_restarts"]


def await_socket(engine):
    wait_for(lambda: f"the control socket is {engine.socket}" in engine.log(), what=engine.log)


def end_slowly(pid, ending):
    """It has been told to end, and takes half a second to notice, as on a busy node."""
    os.kill(pid, signal.SIGSTOP)
    if ending == signal.SIGTERM:
        os.kill(pid, ending)
    timer = threading.Timer(0.5, os.kill,
                            (pid, signal.SIGCONT if ending == signal.SIGTERM else ending))
    timer.start()
    return timer


@pytest.fixture
def start(serve, make_world, tmp_path):
    """Engines of one node. One that is not simulated would attach to another."""
    world = make_world("h100")
    as_if_real = {"LD_LIBRARY_PATH": str(world.libraries), "WARPGAUGE_SIM_WORLD": str(world.path)}

    def start_one(*flags, simulated=False):
        engine = serve(world if simulated else None, "--socket", tmp_path / "s", "--state-dir",
                       tmp_path / "state", *flags, fields=[UTIL],
                       env={} if simulated else as_if_real)
        engine.socket = tmp_path / "s"
        return engine

    return start_one


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL], ids=lambda ending: ending.name)
@pytest.mark.parametrize("simulated, same_port", [(True, False), (False, False), (False, True)])
def test_an_overlapping_start_loses_no_job(start, ending, simulated, same_port):
    old = start(simulated=simulated)
    assert dcgmi(old.socket, "-s", "j").returncode == 0
    timer = end_slowly(old.process.pid, ending)
    new = start(*(["-a", old.address] if same_port else []), simulated=simulated)
    timer.join()
    old.process.wait(10)
    await_socket(new)  # it may have attached to the old engine in its last moment
    assert restarts_of(new.socket, "j") == 1
    wait_for(lambda: "wg-nvml" in new.processes().values())
    assert troubles(new) == []


def test_an_exporter_that_attached_just_before_the_end_takes_over_at_once(start):
    old = start()
    assert dcgmi(old.socket, "-s", "j").returncode == 0
    new = start()
    assert "attached to the running engine" in new.log()
    assert old.stop() == 0
    await_socket(new)
    assert "has not returned" not in new.log()
    assert restarts_of(new.socket, "j") == 1 and new.settled().value(UTIL) == 98


def test_an_engine_that_outlives_another_gets_its_socket_and_jobs(start):
    old, new = start(simulated=True), start(simulated=True)
    was_shown = troubles(new)
    assert dcgmi(old.socket, "-s", "j").returncode == 0
    assert old.stop() == 0
    await_socket(new)
    assert restarts_of(new.socket, "j") == 1
    assert "control_socket" in was_shown and "control_socket" not in troubles(new)


def test_a_socket_that_is_blocked_or_removed_is_made_again(serve, tmp_path):
    path = tmp_path / "s"
    path.write_text("in the way")
    engine = serve("h100", "--socket", path, fields=[UTIL])
    was_shown = troubles(engine)
    for _ in range(2):
        path.unlink()
        wait_for(lambda: run("resume", "--socket", path).returncode == 0)
        assert troubles(engine) == []
    assert was_shown == ["control_socket"]


def test_a_host_engine_waits_for_one_that_is_stopping(make_world, tmp_path):
    socket, pid_file = tmp_path / "s", tmp_path / "pid"
    line = [BUILD / "nv-hostengine", "-d", socket, "--pid", pid_file, "-f", tmp_path / "log"]
    env = {**os.environ, "WARPGAUGE_SIMULATE": str(make_world("h100").path),
           "WARPGAUGE_STATE_DIR": str(tmp_path / "state")}
    subprocess.run(line, env=env, check=True)
    try:
        assert dcgmi(socket, "-s", "j").returncode == 0
        timer = end_slowly(int(pid_file.read_text()), signal.SIGTERM)
        again = subprocess.run(line, env=env, capture_output=True, text=True)
        timer.join()
        assert again.returncode == 0, again.stdout
        assert restarts_of(socket, "j") == 1
    finally:
        subprocess.run([*line, "-t"], env=env)


def test_doctor_tells_of_an_engine_that_has_no_socket(start, make_world, tmp_path):
    path, world = tmp_path / "s", make_world("h100")

    def doctor():
        return run("doctor", env={
            **os.environ, "WARPGAUGE_SOCKET": str(path), "LD_LIBRARY_PATH": str(world.libraries),
            "WARPGAUGE_SIM_WORLD": str(world.path), "WARPGAUGE_KMSG": "none",
            "WARPGAUGE_STATE_DIR": str(tmp_path / "state")})

    def tells():
        done = doctor()
        return done.returncode == 1 and "without a control socket" in " ".join(done.stdout.split())

    path.write_text("in the way")
    engine = start()
    wait_for(tells, what=doctor)
    engine.process.kill()
    engine.process.wait()
    assert doctor().returncode == 0
    engine = start()
    wait_for(tells, what=doctor)
    path.unlink()
    wait_for(lambda: not troubles(engine))
    assert doctor().returncode == 0 and not list((tmp_path / "state").glob("socket*"))
