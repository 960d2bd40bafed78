"""dcgmi's tables, JSON and exit statuses, as scripts read them."""

import json
import os
import re
import signal
import subprocess

import pytest

from harness import BUILD, GRAPHICS, SIM, SM, UTIL, Engine, World, wait_for

DCGMI = BUILD / "dcgmi"
NO_SAMPLING = "this chip has no counter sampling"

MODULES = """\
+-----------+--------------------+--------------------------------------------------+
| List Modules                                                                      |
| Status: Success                                                                   |
+===========+====================+==================================================+
| Module ID | Name               | State                                            |
+-----------+--------------------+--------------------------------------------------+
| 0         | Core               | Loaded                                           |
| 1         | NvSwitch           | Not loaded                                       |
| 2         | VGPU               | Not loaded                                       |
| 3         | Introspection      | Loaded                                           |
| 4         | Health             | Loaded                                           |
| 5         | Policy             | Loaded                                           |
| 6         | Config             | Loaded                                           |
| 7         | Diag               | Loaded                                           |
| 8         | Profiling          | {:49}|
| 9         | SysMon             | Not loaded                                       |
| 10        | MnDiag             | Not loaded                                       |
+-----------+--------------------+--------------------------------------------------+
"""
DISCOVERY_HEAD = """\
{} GPUs found (Active).
+--------+----------------------------------------------------------------------+
| GPU ID | Device Information                                                   |
+--------+----------------------------------------------------------------------+
"""
DISCOVERY_GPU = """\
| {0}      | Name: {1:63}|
|        | PCI Bus ID: 00000000:1{0}:00.0                                         |
|        | Device UUID: GPU-513a000{0}-0000-4000-8000-00000000000{0}                |
+--------+----------------------------------------------------------------------+
"""
DISCOVERY_TAIL = """\
0 NvSwitches found.
+-----------+
| Switch ID |
+-----------+
+-----------+
0 ConnectX found.
+----------+
| ConnectX |
+----------+
+----------+
0 CPUs found.
+--------+----------------------------------------------------------------------+
| CPU ID | Device Information                                                   |
+--------+----------------------------------------------------------------------+
+--------+----------------------------------------------------------------------+
"""


def environment(socket, **more):
    inherited = {name: value for name, value in os.environ.items()
                 if name != "CUDA_VISIBLE_DEVICES"}
    return {**inherited, "WARPGAUGE_SOCKET": str(socket), **more}


def attempt(socket, *arguments, **variables):
    return subprocess.run([DCGMI, *map(str, arguments)], capture_output=True, text=True,
                          env=environment(socket, **variables), timeout=60)


def dcgmi(engine, line):
    done = attempt(engine.socket, *line.split())
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def rows(dmon):
    return [line.split()[1:] for line in dmon.splitlines() if line.startswith("GPU ")]


def shared_engine(tmp_path_factory, scenario):
    folder = tmp_path_factory.mktemp("node")
    with Engine(folder / "e", world=World(folder / "w", scenario), fields=[UTIL]) as engine:
        engine.settled()
        yield engine


@pytest.fixture(scope="module")
def k80(tmp_path_factory):
    yield from shared_engine(tmp_path_factory, "k80")


@pytest.fixture(scope="module")
def quadro(tmp_path_factory):
    yield from shared_engine(tmp_path_factory, "quadro-x4")


@pytest.fixture(params=["k80", "quadro"])
def node(request):
    return request.getfixturevalue(request.param)


def test_discovery_lists_every_gpu(k80, quadro):
    for engine, count, name in (k80, 2, "Tesla K80"), (quadro, 4, "Quadro RTX 5000"):
        gpus = "".join(DISCOVERY_GPU.format(gpu, name) for gpu in range(count))
        assert dcgmi(engine, "discovery -l") == DISCOVERY_HEAD.format(count) + gpus + DISCOVERY_TAIL


def test_discovery_describes_a_gpu_or_what_a_group_shares(quadro):
    assert dcgmi(quadro, "discovery -i tp --gpuid 2") == """\
+--------------------------+-------------------------------------------------+
| GPU ID: 2                | Device Information                              |
+==========================+=================================================+
| Shutdown Temperature (C) | 95                                              |
| Slowdown Temperature (C) | 89                                              |
+--------------------------+-------------------------------------------------+
| Current Power Limit (W)  | 230                                             |
| Default Power Limit (W)  | 230                                             |
| Max Power Limit (W)      | 230                                             |
| Min Power Limit (W)      | 125                                             |
| Enforced Power Limit (W) | 230                                             |
+--------------------------+-------------------------------------------------+
"""
    shared = dcgmi(quadro, "discovery -i a")
    assert re.search(r"Group of 4 GPUs.*Name +\| Quadro RTX 5000 .*UUID +\| \*{4} ", shared, re.S)
    assert shared.splitlines()[-1].startswith("****")
    assert re.findall(r"GPU ID: (\d)", dcgmi(quadro, "discovery -i a -v")) == list("0123")


def test_a_lost_gpu_is_listed_only_on_request_and_fails_its_check(serve):
    engine = serve([{"profile": "h100", "count": 2}], "--allow-injection", fields=[UTIL])
    dcgmi(engine, "health -s p")
    engine.inject("lost", "--gpu", 0)
    assert re.search(r"Overall Health +\| Failure.*Whole GPU", dcgmi(engine, "health -c"), re.S)
    assert dcgmi(engine, "discovery -l").startswith("1 GPU found (Active).\n")
    everything = dcgmi(engine, "discovery -l -a")
    assert everything.startswith("2 GPUs found (All).\n") and "| Status: gpu_lost" in everything


def test_modules_tell_whether_profiling_works(k80, quadro):
    assert dcgmi(quadro, "modules -l") == MODULES.format("Loaded")
    assert dcgmi(k80, "modules -l") == MODULES.format("Failed to load")
    report = json.loads(dcgmi(k80, "modules -lj"))
    assert report["header"] == ["List Modules", "Status: Success"]
    assert list(report["body"]) == sorted(report["body"])
    assert report["body"]["Profiling"]["children"]["Module ID"] == {"value": "8"}


@pytest.mark.parametrize("line, status", [
    ("modules -l", 0), ("profile -l", 223),
    ("dmon -e 1010", 223), ("dmon -e 150,1010 -c 2 -d 50", 0)])
def test_the_real_reason_is_given_once_on_standard_error(k80, line, status):
    done = attempt(k80.socket, *line.split())
    assert done.returncode == status
    assert len(re.findall(f"GPU 0.*{NO_SAMPLING}", done.stderr)) == 1
    assert NO_SAMPLING not in done.stdout


def test_a_missing_permission_is_not_blamed_on_the_chip(serve):
    engine = serve({"gpus": [{"profile": "t4"}], "profiling_admin_only": True}, fields=[UTIL])
    done = attempt(engine.socket, "modules", "-l")
    assert done.stdout == MODULES.format("Failed to load")
    assert "GPU 0, profiling: no_permission" in done.stderr


@pytest.mark.parametrize("profile", ["h100", "quadro-rtx-5000"])
def test_dmon_has_profiling_values_in_its_second_row(serve, profile):
    engine = serve([{"profile": profile, "load": "fp32"}], fields=[UTIL])
    engine.settled()
    for _ in range(2):  # the source is opened for the first time, and then again
        second = rows(dcgmi(engine, "dmon -c 2 -d 100 -e 1001,1002"))[1]
        assert "N/A" not in second
        assert list(map(float, second)) == pytest.approx([0, 0.978, 0.947], abs=0.02)


def test_dmon_profiles_a_quadro(quadro):
    text = dcgmi(quadro, "dmon -e 1010,1002 -d 500 -c 4")
    assert text.splitlines()[:2] + text.splitlines()[-4:] == [
        "#Entity         PCIRX                       SMACT        ", "ID".ljust(57),
        *(f"GPU {gpu}           524288                      0.943        " for gpu in range(4))]
    listed = re.findall(r"\| A\.0 +\| (\d+) +\| (\w+)", dcgmi(quadro, "profile -l"))
    assert ("1010", "pcie_rx_bytes") in listed and "1017" not in dict(listed)


def test_each_round_is_read_afresh_and_the_header_returns(k80):
    text = dcgmi(k80, "dmon -e 150,155 -i 1 -d 20 -c 30")
    lines = text.splitlines()
    assert [at for at, line in enumerate(lines) if line.startswith("#")] == [0, 17, 33]
    assert lines[1] == "ID               C            W                "
    assert {row[0] for row in rows(text)} == {"1"}
    assert re.fullmatch(r"\d+\.\d{3}", rows(text)[0][2])


def test_a_round_shows_what_happened_since_the_last(serve):
    engine = serve([{"profile": "h100", "load": {"temperature_c": 40}}], fields=[UTIL])
    with subprocess.Popen([DCGMI, "dmon", "-e", "150", "-d", "2000"], stdout=subprocess.PIPE,
                          text=True, env=environment(engine.socket)) as dmon:
        first = "".join(dmon.stdout.readline() for _ in range(3))
        engine.world.load(0, {"temperature_c": 77})
        second = dmon.stdout.readline()
        dmon.send_signal(signal.SIGINT)
        assert dmon.stdout.read().endswith("\n\ndmon was stopped due to receiving a signal\n")
    assert dmon.returncode == 0 and rows(first + second) == [["0", "40"], ["0", "77"]]


@pytest.mark.parametrize("private", [False, True])
def test_dmon_takes_the_counters_of_its_own_gpus_alone(serve, private):
    engine = serve("quadro-x4", fields=[UTIL])
    attempt("none" if private else engine.socket, *"dmon -e 1002 -i 2 -d 200 -c 2".split(),
            WARPGAUGE_SIMULATE=str(engine.world.path))
    wait_for(lambda: not any(gpu["owner"] for gpu in engine.world.gpus()))
    assert [gpu["sessions"] > 0 for gpu in engine.world.gpus()] == [False, False, True, False]


@pytest.mark.parametrize("entities, gpus", [
    ("3,0", "03"), ("gpu:{1-2},g:2", "12"), ("GPU-513a0003-0000-4000-8000-000000000003", "3")])
def test_entity_lists(quadro, entities, gpus):
    assert [row[0] for row in rows(dcgmi(quadro, f"dmon -e 150 -c 1 -i {entities}"))] == list(gpus)


def test_pause_frees_the_counters_and_resume_takes_them_back(serve):
    engine = serve([{"profile": "quadro-rtx-5000", "load": "fp32"}], fields=[SM])
    engine.until(lambda page: page.value(SM))

    def profiler_gets_them():
        return subprocess.run([SIM, "hold", engine.world.path, "0"], input=b"",
                              capture_output=True).stdout == b"held\n"

    assert not profiler_gets_them()
    assert dcgmi(engine, "profile --pause") == "Successfully paused profiling.\n"
    assert profiler_gets_them()
    assert dcgmi(engine, "modules -l") == MODULES.format("Paused")
    assert dcgmi(engine, "profile --resume") == "Successfully resumed profiling.\n"
    engine.until(lambda page: page.value(SM))
    assert not profiler_gets_them()


def test_built_in_field_groups(node):
    lines = dcgmi(node, "fieldgroup -l").splitlines()
    assert lines[0] == "3 field groups found."
    assert [line.split()[3] for line in lines if line.startswith("| Name")] == [
        "DCGM_INTERNAL_30SEC", "DCGM_INTERNAL_HOURLY", "DCGM_INTERNAL_JOB"]


def test_groups_and_field_groups_from_creation_to_removal(serve):
    engine = serve("quadro-x4", fields=[UTIL])
    created = dcgmi(engine, "group -c pair -a 0,1").splitlines()
    assert created == ['Successfully created group "pair" with a group ID of 2',
                       "Add to group operation successful."]
    assert dcgmi(engine, "group -g 2 -a 3") == "Add to group operation successful.\n"
    assert dcgmi(engine, "group -g 2 -r 0") == "Remove from group operation successful.\n"
    assert dcgmi(engine, "group -g 2 -i") == """\
+-------------------+----------------------------------------------------------+
| GROUP INFO                                                                   |
+===================+==========================================================+
| 2                 |                                                          |
| -> Group ID       | 2                                                        |
| -> Group Name     | pair                                                     |
| -> Entities       | GPU 1, GPU 3                                             |
+-------------------+----------------------------------------------------------+
"""
    ids = "150,155,100,101,102,110,111,112,113,114,140,156,158"
    assert dcgmi(engine, f"fieldgroup -c many -f {ids}").split()[-1] == "4"
    assert dcgmi(engine, "fieldgroup -i -g 4") == """\
+-------------------+----------------------------------------------------------+
| FIELD GROUPS                                                                 |
+===================+==========================================================+
| ID                | 4                                                        |
| Name              | many                                                     |
| Field IDs         | 150, 155, 100, 101, 102, 110, 111, 112, 113, 114, 140,   |
|                   | 156, 158                                                 |
+-------------------+----------------------------------------------------------+
"""
    assert [(row[0], len(row)) for row in rows(dcgmi(engine, "dmon -f 4 -g 2 -c 1"))] == [
        ("1", 14), ("3", 14)]
    assert attempt(engine.socket, "fieldgroup", "-c", "many", "-f", 150).returncode == 230
    assert dcgmi(engine, "fieldgroup -d -g 4") == "Successfully removed field group 4\n"
    assert dcgmi(engine, "group -d 2") == "Successfully removed group 2\n"
    assert "| 2 groups found." in dcgmi(engine, "group -l")


def test_a_name_stays_text(quadro):
    group = attempt(quadro.socket, "group", "-c", 'é "%s\\', "--default").stdout.split()[-1]
    members = json.loads(dcgmi(quadro, "group -l -j"))["body"]["Groups"]["children"][group]
    assert members["children"]["Group Name"]["value"] == 'é "%s\\'
    assert members["children"]["Entities"]["value"] == "GPU 0, GPU 1, GPU 2, GPU 3"
    assert {len(line) for line in dcgmi(quadro, f"group -g {group} -i").splitlines()} == {80}
    assert "\x1b" not in attempt(quadro.socket, "dmon", "-e", "\x1b[2J").stdout


def test_a_released_gpu_is_not_called_healthy_and_a_resume_repeats_no_lack(serve):
    engine = serve([{"profile": "t4", "count": 2}])
    engine.settled()
    dcgmi(engine, "health -s a")
    told = engine.log().count("has no GPM")
    assert told > 0
    assert engine.command("release", "--gpu", 1).returncode == 0
    wait_for(lambda: [gpu["health"]["level"] for gpu in engine.status()["gpus"]] ==
             ["unknown", "unknown"])
    report = dcgmi(engine, "health -c")
    assert "Not checked: the GPU is released." in report and "Healthy" not in report
    assert engine.command("resume").returncode == 0
    engine.until(lambda page: page.rows(UTIL, gpu=1) and page.rows(GRAPHICS, gpu=1))
    assert "Healthy" in dcgmi(engine, "health -c")
    assert engine.log().count("has no GPM") == told


def test_health_reports_the_watched_systems_of_the_group(serve):
    engine = serve([{"profile": "k80"}, {"profile": "k80", "fields": {"30": 70}}], fields=[UTIL])
    unset = attempt(engine.socket, "health", "-c")
    assert unset.returncode == 253 and "Health watches not enabled" in unset.stdout
    assert dcgmi(engine, "health -s pt") == "Health monitor systems set successfully.\n"
    watched = re.findall(r"\| (\w+) +\| On", dcgmi(engine, "health -f"))
    assert watched == ["PCIe", "Thermal", "Power"]
    assert dcgmi(engine, "health -c -j") == (
        '{\n\t"body" : \n\t{\n\t\t"Overall Health" : \n\t\t{\n\t\t\t"value" : "Healthy"\n\t\t}\n'
        '\t},\n\t"header" : \n\t[\n\t\t"Health Monitor Report"\n\t]\n}\n')

    dcgmi(engine, "health -s a")
    lines = dcgmi(engine, "health -c").splitlines()
    assert lines[3:8] == [
        "| Overall Health            | Failure                                                  |",
        "| GPU                       |                                                          |",
        "| -> 1                      | Failure                                                  |",
        "|    -> Errors              |                                                          |",
        "|       -> Memory system    | Failure                                                  |"]
    assert {len(line) for line in lines} == {88}
    assert " ".join(line.strip("| ") for line in lines[8:-1]) == " ".join(
        incident["text"] for incident in engine.status()["gpus"][1]["health"]["incidents"])

    dcgmi(engine, "group -c well -a 0")
    dcgmi(engine, "health -g 2 -s a")
    assert "| Healthy" in dcgmi(engine, "health -g 2 -c")
    dcgmi(engine, "health -g 2 --clear")
    assert attempt(engine.socket, "health", "-g", 2, "-c").returncode == 253


def test_introspect_and_versions(k80):
    text = dcgmi(k80, "introspect -s -H")
    assert float(re.search(r"\| Memory +\| (\d+\.\d) KB +\|", text)[1]) > 0
    assert re.search(r"\| CPU Utilization +\| \d+\.\d\d % +\|", text)
    assert re.findall(r"(\w+) build info:\nVersion : (.*)", dcgmi(k80, "-v")) == [
        (whose, k80.status()["warpgauge"]) for whose in ("Local", "Hostengine")]


@pytest.mark.parametrize("line, status, stream, text", [
    ("", 1, "stderr", "PARSE ERROR:"),
    ("dmon", 1, "stderr", "an action is required"),
    ("dmon -e", 1, "stderr", "its value is missing"),
    ("dmon -e 150 -l", 1, "stderr", "only one action"),
    ("dmon -e 150 --count=1", 1, "stderr", "no such flag"),
    ("dmon -e 150 -c many", 1, "stderr", "a whole number"),
    ("dmon -e 150 -d 0", 254, "stderr", "Error: --delay must be from 1"),
    ("dmon -e 150 -i 0 -g 0", 254, "stderr", "exclude each other"),
    ("discovery -i aa", 254, "stderr", "at most once"),
    ("health -s ap", 254, "stderr", "a alone"),
    ("group -g 0", 254, "stderr", "exactly one of"),
    ("introspect -s", 254, "stderr", "--hostengine"),
    ("dmon -e 64000", 255, "stdout", "Return: Bad parameter passed to function"),
    ("dmon -e 150 -i {0-2000000000}", 255, "stdout", "There is no GPU 2"),
    ("frob", 255, "stdout", "no verb"),
    ("group -g 9 -i", 251, "stdout", "The Group is not found"),
    ("group -d 9", 251, "stdout", "The Group is not found"),
    ("health -g 9 -s a", 253, "stdout", "The Group is not found"),
    ("fieldgroup -d -g 9", 242, "stdout", "No data is available"),
    ("dmon -e 150 -g all_nvswitches", 221, "stdout", "no GPU"),
    ("dmon -e 150 -i nvswitch:0", 250, "stdout", "Feature not supported"),
    ("modules --denylist profiling", 250, "stdout", "Status: Failure"),
    ("mndiag -r 1", 250, "stdout", "does not have dcgmi mndiag"),
    ("config --set -P 200", 250, "stdout", "never changes a setting"),
    ("config -g 0 --enforce", 250, "stdout", "never changes a setting"),
    ("nvlink -e", 254, "stderr", "go together"),
    ("nvlink -e -g 7", 255, "stdout", "GPU ID 7 is not valid, "),
    ("topo --gpuid 0 -g 0", 254, "stderr", "exclude each other"),
    ("topo -g 9", 251, "stdout", "The Group is not found"),
    ("policy --set 0,0", 254, "stderr", "needs a condition"),
    ("policy --set 2,0 -x", 254, "stderr", "--set takes an action"),
    ("policy --get -x", 254, "stderr", "only with --set"),
    ("policy -g 9 --set 0,0 -x", 251, "stdout", "The Group is not found"),
    ("policy -g 1 --set 0,0 -x", 255, "stdout", "the group has no GPU"),
    ("discovery -l --host gpu7:port", 235, "stderr", "is not HOST, HOST:PORT"),
    ("discovery -l --host tcp://127.0.0.1:5555", 0, "stdout", "2 GPUs found"),
    ("dmon -l", 0, "stdout", "gpu_temp".ljust(51) + "TMPTR".ljust(20) + "150\n"),
    ("health --help", 0, "stdout", "Example:"),
])
def test_exit_statuses(k80, line, status, stream, text):
    done = attempt(k80.socket, *line.split())
    assert done.returncode == status and text in getattr(done, stream)


def test_a_named_engine_is_never_replaced_by_a_private_one(k80, tmp_path):
    absent = tmp_path / "absent"
    assert "2 GPUs" in attempt(absent, "discovery", "-l", "--host", f"unix://{k80.socket}").stdout
    for socket, line in ((absent, "discovery -l"), ("none", "discovery -l --host localhost"),
                         ("none", f"modules -l --host unix://{absent}"), ("none", "group -l"),
                         ("none", "profile --pause")):
        done = attempt(socket, *line.split(), WARPGAUGE_SIMULATE="k80")
        first, second = done.stdout.splitlines()
        assert done.returncode == 235 and "unable to establish a connection" in first
        assert "Unable to connect to host engine" in second


@pytest.mark.parametrize("line, text", [
    ("discovery -l", "4 GPUs found"), ("modules -l", MODULES.format("Loaded")),
    ("profile -l", "sm_active"), ("dmon -e 50 -c 1", "GPU 3           Quadro RTX 5000")])
def test_with_no_engine_it_collects_for_itself(line, text):
    done = attempt("none", *line.split(), WARPGAUGE_SIMULATE="quadro-x4")
    assert done.returncode == 0 and text in done.stdout
    assert "collects for itself, from SIMULATED GPUs" in done.stderr
