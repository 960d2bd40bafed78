"""Policies: dcgmi policy, its notices and the DCGM_EXP_FIELD_POLICY_* rows."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import time

import pytest

from harness import PROGRAM, wait_for
from health_node import UNCORRECTED, h100, node_fixture, xid_line  # noqa: F401

PREFIX = "DCGM_EXP_FIELD_POLICY_"
NAMES = ["ENABLED", "CURRENT_VALUE", "THRESHOLD", "VIOLATION_COUNT",
         "LAST_TRIGGER_TIMESTAMP_SECONDS"]
FIELDS = [PREFIX + name for name in NAMES]
VIOLATED = "has violated policy manager values.\n"
RETIRED_SBE, RETIRED_DBE, DATA_ERRORS, PCIE_REPLAYS = 29, 30, 45, 94  # NVML's ids


def policy(host, line, status=0):
    return host.run("dcgmi", "policy", *line.split(), status=status)


def conditions(host, flags=""):
    node = json.loads(policy(host, f"--get -j {flags}").stdout)["body"]["Violation conditions"]
    return [node["value"], *node.get("overflow", [])]


def rows(page, policy_id):
    return [page.value(field, None, policy_id=policy_id) for field in FIELDS]


@contextlib.contextmanager
def listener(host, name, *flags):
    """Gives a function that waits for texts on either stream, and returns all that was printed."""
    path = host.folder / name
    with open(path, "w") as file, subprocess.Popen(
            ["dcgmi", "policy", "--reg", *flags], stdout=file, stderr=file,
            env=host.environment) as process:
        def heard(*texts):
            wait_for(lambda: all(text in path.read_text() for text in texts), 30, path.read_text)
            return path.read_text()

        try:
            heard("Listening for violations.\n")
            yield heard
        finally:
            process.kill()


def begin(host, line):
    policy(host, line)
    wait_for(lambda: "pending" not in policy(host, "--get").stderr)


def test_each_condition_gives_its_notice_to_those_who_listen_to_that_gpu(node):
    old_errors = {"fields": {str(UNCORRECTED): 2, str(PCIE_REPLAYS): 40}}
    host = node([{"profile": "h100", "load": "idle", **old_errors}, {"profile": "t4"}],
                fields=FIELDS).start()
    host.kernel(xid_line(0, 13))
    wait_for(lambda: host.engine.scrape().rows("warpgauge_xid_total"))
    assert not host.engine.scrape().rows(FIELDS[0])
    begin(host, "--set 0,0 -e -p -n -x -M 10 -T 80 -P 500")
    host.run("dcgmi", "group", "-c", "second", "-a", "1")
    with listener(host, "all") as heard, listener(host, "second", "-g", "2") as second:
        host.engine.until(lambda page: (rows(page, 1), rows(page, 3)) == (
            [1, 2, None, 0, None], [1, None, 10, None, None]))
        heard("GPU 0: the policy on pages is not being watched: unsupported")
        began = int(time.time())
        for gpu, field, value in ((0, UNCORRECTED, 3), (0, PCIE_REPLAYS, 41), (0, DATA_ERRORS, 6),
                                  (1, RETIRED_SBE, 8), (1, RETIRED_DBE, 3)):
            host.sim("field", gpu, field, value)
        host.world.load(0, {"power_w": 650, "temperature_c": 84})
        host.kernel(xid_line(0, 31))
        text = heard(
            f"A double-bit ECC error {VIOLATED}DBE error count: 3\ndcgmi: that notice is of GPU 0",
            f"A PCIe replay event {VIOLATED}PCIe replay count: 41\n",
            f"NVLink Counter 419 {VIOLATED}NVLink Counter value: 6\n",
            f"The maximum thermal limit {VIOLATED}Temperature: 84\n",
            f"The maximum power limit {VIOLATED}Power: 650\n", "XID error 31 detected.\n")
        assert re.search(r"^Timestamp: \w{3} \w{3} [ \d]\d [\d:]{8} \d{4}\nXID", text, re.M)
        assert "XID error 13" not in text and text.count("DBE error count") == 1
        assert "GPU 0" not in second(f"The maximum number of retired pages {VIOLATED}"
                                     "SBE page retirement count: 8\nDBE page retirement count: 3\n")
    page = host.engine.until(lambda page: all(rows(page, each)[1] for each in (2, 4, 14)))
    assert rows(page, 2)[:4] == [1, 41, None, 1] and began <= rows(page, 2)[4] <= time.time() + 1
    assert rows(page, 4)[:3] == [1, 84, 80] and rows(page, 14)[3:] == [0, None]
    labels, _ = page.rows(FIELDS[0], policy_id=14)[0]
    assert labels.keys() == {"hostname", "field_id", "policy_id"} and labels["field_id"] == "150"


def test_a_gap_is_announced_and_what_grew_in_it_is_told_afterwards(node):
    host = node(h100(), fields=FIELDS).start()
    with listener(host, "all") as heard:
        heard("GPU 0 has no policy")
        begin(host, "--set 0,0 -p")
        assert host.engine.command("release").returncode == 0
        heard("GPU 0: the policy on pcie is not being watched: released")
        assert rows(host.engine.scrape(), 2) == [1, None, None, None, None]
        host.sim("field", 0, PCIE_REPLAYS, 5)
        assert host.engine.command("resume").returncode == 0
        heard("is being watched now", "PCIe replay count: 5\n")
    assert "the policy on pcie is not being watched" in host.engine.log()


def test_a_policy_stays_with_its_card_until_it_is_cleared(node):
    host = node(h100(2)).start()
    assert conditions(host) == ["None"]
    host.run("dcgmi", "group", "-c", "second", "-a", "1")
    done = policy(host, "-g 2 --set 1,2 -T 90 -x")
    assert done.stdout == "Policy successfully set.\n" and "no GPU is ever reset" in done.stderr
    assert conditions(host) == ["****"]
    host.kill()
    host.restart(h100(slot=1))
    assert policy(host, "--get -v").stdout == """\
Policy information
+-----------------------------+------------------------------------------------+
| Policy Information                                                           |
| GPU ID: 0                                                                    |
+=============================+================================================+
| Violation conditions        | Max temperature threshold - 90                 |
|                             | XID error detected.                            |
| Isolation mode              | Manual                                         |
| Action on violation         | Reset GPU                                      |
| Validation after action     | System Validation (Medium)                     |
| Validation failure action   | None                                           |
+-----------------------------+------------------------------------------------+
"""
    host.restart(h100())
    wait_for(lambda: "the driver does not list the GPU" in policy(host, "--get -g 2").stderr)
    policy(host, "--clear")
    host.restart(h100(2))
    assert conditions(host) == ["None"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_a_guest_reads_policies_but_cannot_change_them_even_through_their_own_group(node):
    host = node(h100()).start()
    policy(host, "--set 0,0 -x")
    shutil.copy(PROGRAM, host.folder / "dcgmi")
    host.folder.chmod(0o755)

    def guest(line):
        return subprocess.run(["./dcgmi", *line.split()], cwd=host.folder, user=61001, group=61001,
                              extra_groups=[], capture_output=True, text=True,
                              env={**os.environ, "WARPGAUGE_SOCKET": "control"})

    assert guest("group -c mine -a 0").returncode == 0
    assert [guest(f"policy -g 2 {action}").returncode
            for action in ("--clear", "--set 0,0 -T 1")] == [239, 239]
    assert "XID error detected." in guest("policy --get").stdout
