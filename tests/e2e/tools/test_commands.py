"""What every command owes its caller, however it was started."""

import signal
import subprocess

import pytest

from harness import PROGRAM, run


@pytest.mark.parametrize("command, status", [("top", 1), ("fields", 1), ("selftest", 2)])
def test_output_that_cannot_be_written_is_named_as_the_cause(make_world, command, status):
    world = make_world([{"profile": "t4"}])
    flags = {"top": ["--simulate", world.path, "--profiling-source", "none"], "fields": [],
             "selftest": ["--simulate", world.path, "--source", "gpm"]}[command]
    with open("/dev/full", "w") as full:
        done = subprocess.run([PROGRAM, command, *flags], stdout=full, stderr=subprocess.PIPE,
                              text=True, timeout=60)
    assert done.returncode == status and "cannot write to standard output" in done.stderr


def test_a_simulation_starts_under_a_parent_that_ignores_its_children():
    done = run("counters", "list", "--simulate", "h100",
               preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN))
    assert done.returncode == 0 and "sm__cycles_active" in done.stdout.split(), done.stderr
