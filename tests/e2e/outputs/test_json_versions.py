"""Every JSON document that warpgauge prints or serves says which version of its format it has."""

import json
import os
import re
import socket
import subprocess

import pytest

from harness import BUILD, ROOT, SIM, Engine, World, run

# For each command that has --json, the lines that print a document.
COMMANDS = {
    "doctor": ["--socket {socket} --json", "--socket {socket} --bundle {file}"],
    "check": ["--simulate h100 --level 1 --json", "--simulate no-such-scenario --json"],
    "health": ["--socket {socket} --json"],
    "history": ["--socket {socket} --json"],
    "incidents": ["--socket {socket} --json"],
    "top": ["--socket {socket} --json"],
    "pause": ["--socket {socket} --json --for 1ms"],
    "release": ["--socket {socket} --json --for 1ms --gpu 1"],
    "resume": ["--socket {socket} --json"],
    "restart": ["--socket {socket} --json --gpu 1"],
    "inject": ["list --socket {socket} --json", "clear --socket {socket} --json",
               "xid --after 1h --socket {socket} --json"],
    "counters": [f"{words} --simulate h100 --json" for words in (
        "chips", "list", "describe sm__cycles_active", "plan sm__cycles_active",
        "plan --fields 1002", "plan --record memory")],
    "report": ["{capture} --json", "{capture} --trace {file}"],
    "selftest": ["--simulate k80 --force --source gpm --json"],
}


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("node")
    world = World(folder / "w", [{"profile": "h100", "count": 2}])
    with Engine(folder / "e", "--allow-injection", world=world) as engine:
        engine.settled()
        yield engine


def assert_versioned(text):
    version = json.loads(text).get("version")
    assert isinstance(version, int) and version >= 1, text[:200]


def dcgmi(engine, line):
    return subprocess.check_output([BUILD / "dcgmi", *line.split()], text=True, timeout=60,
                                   env={**os.environ, "WARPGAUGE_SOCKET": str(engine.socket)})


def test_no_command_with_json_is_missing_from_the_table():
    names = re.findall(r"(?m)^  (\w+)  +[A-Z]", run("--help").stdout)
    assert {name for name in names if "--json" in run(name, "--help").stdout} | {"counters"} == \
        set(COMMANDS)


@pytest.mark.parametrize("line", [f"{name} {line}" for name in COMMANDS for line in COMMANDS[name]])
def test_a_commands_document_has_a_version(engine, tmp_path, line):
    places = {"socket": engine.socket, "file": tmp_path / "out",
              "capture": ROOT / "tests/e2e/data/capture-v1.wgc"}
    done = run(*(word.format(**places) for word in line.split()))
    assert done.stdout, done.stderr
    assert_versioned(places["file"].read_text() if "{file}" in line else done.stdout)


@pytest.mark.parametrize("route", ["/api/v1/status", "/api/v1/live", "/api/v1/history",
                                   "/api/v1/incidents"])
def test_a_routes_document_has_a_version(engine, route):
    with engine.get(route) as response:
        assert_versioned(response.read())


@pytest.mark.parametrize("line", [b'{"command": "usage"}', b'{"command": "group_list"}', b"{"])
def test_an_answer_of_the_control_socket_has_a_version(engine, line):
    with socket.socket(socket.AF_UNIX) as client:
        client.settimeout(15)
        client.connect(str(engine.socket))
        client.sendall(line + b"\n")
        assert_versioned(client.makefile().readline())


def test_a_jobs_report_has_a_version(engine):
    dcgmi(engine, "stats -s 4711")
    assert_versioned(dcgmi(engine, "stats -j 4711 --json"))


def test_the_simulators_state_has_a_version(engine):
    assert_versioned(subprocess.check_output([SIM, "state", engine.world.path]))


def test_dcgms_own_layout_gets_no_key_of_ours(engine):
    assert set(json.loads(dcgmi(engine, "group -l -j"))) == {"body", "header"}
