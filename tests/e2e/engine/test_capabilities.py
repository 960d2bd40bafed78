"""What each thread holds. A user namespace gives the capabilities, whoever runs the tests."""

import os
import shutil
import signal
import struct
import subprocess
import sys

import pytest

from capability_check import ALLOWED, mask, parse, problems, threads
from faults import DEFAULTS, gpus
from harness import BUILD, PROGRAM, SM, UTIL, wait_for

ROOT = ["unshare", "--user", "--map-root-user"]
USER = ["unshare", "--user", "--map-user=1000", "--map-group=1000", "--keep-caps"]
ONLY_ADMIN = ["setpriv", "--no-new-privs", "--bounding-set=-all,+sys_admin"]
STARTS = {
    "as the tests are run": [],
    "root": ROOT,
    "root that cannot narrow its bounding set": [*ROOT, "setpriv", "--bounding-set=-setpcap"],
    "the chart": [*ROOT, *ONLY_ADMIN],
    "a user with all of them ambient": USER,
    "the unit with pm.conf": [*USER, *ONLY_ADMIN, "--inh-caps=-all,+sys_admin"],
}


def status_under(start):
    return parse(subprocess.check_output([*start, "cat", "/proc/self/status"], text=True))


def measuring(serve, start, program=PROGRAM):
    engine = serve(gpus("pm"), *DEFAULTS, "-c", 100, fields=[UTIL, SM],
                   command=[*start, program, "serve"])
    engine.until(lambda page: page.value(SM) and page.value(UTIL))
    return engine


@pytest.mark.parametrize("name", STARTS)
def test_each_thread_holds_what_its_role_needs_and_no_more(serve, name):
    given = status_under(STARTS[name])
    assert given["CapEff"] & mask("SYS_ADMIN") or not STARTS[name]
    given["root"] = STARTS[name][:len(ROOT)] == ROOT or (not STARTS[name] and os.geteuid() == 0)
    found = threads(measuring(serve, STARTS[name]).process.pid)
    assert {role for role, _ in found} == set(ALLOWED)
    assert not set(problems(found, given, bool(given["CapEff"] & mask("SETPCAP"))))
    # Otherwise nvidia-modprobe could not make the device files for them.
    assert given["root"] or all(status["NoNewPrivs"] == given["NoNewPrivs"]
                                for role, status in found if role != "engine")


def test_workers_and_threads_that_start_later_hold_the_same(serve):
    def workers():
        return {pid for pid, name in engine.processes().items() if name in ("wg-nvml", "wg-pm")}

    engine = measuring(serve, ROOT)
    first = workers()
    for pid in first:
        os.kill(pid, signal.SIGKILL)
    # Saving a group starts the thread that writes to the disk.
    subprocess.run([BUILD / "dcgmi", "group", "-c", "a", "--host", f"unix://{engine.socket}"],
                   check=True, capture_output=True)
    wait_for(lambda: len(workers() - first) == 2)
    found = threads(engine.process.pid)
    assert [role for role, _ in found].count("engine") > 1
    assert not set(problems(found, status_under(ROOT), True))


def test_a_program_with_file_capabilities_can_still_run_its_workers(serve, tmp_path):
    program = shutil.copy(PROGRAM, tmp_path)
    (tmp_path / "sim").symlink_to(BUILD / "sim")
    for other in BUILD.glob("warpgauge-*"):
        (tmp_path / other.name).symlink_to(other)
    effective_v2, wanted = 0x02000001, mask("SYS_ADMIN", "SYSLOG")
    value = struct.pack("<5I", effective_v2, wanted & 0xffffffff, 0, wanted >> 32, 0)
    subprocess.run([*ROOT, sys.executable, "-c",
                    f"import os; os.setxattr({program!r}, 'security.capability', {value!r})"],
                   check=True)
    found = threads(measuring(serve, ROOT, program).process.pid)
    assert not set(problems(found, status_under(ROOT)))
