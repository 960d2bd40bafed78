"""dcgmi nvlink, topo and config."""

import json

import pytest

from compat.test_dcgmi import attempt, dcgmi, shared_engine
from harness import UTIL, wait_for

NO_LINK_COUNTERS = {"unsupported": ["nvmlDeviceGetNvLinkErrorCounter"]}
# Five GPUs on switches, a pair that is joined directly, and a card without NVLink.
NODE = [{"profile": "h100", "count": 2},
        {"profile": "h100", "links_down": [1, 17], "fields": {"33": 4, "46": 9}},
        {"profile": "h100", "links_down": list(range(18)), "mig": []},
        {"profile": "h100", "fields": {"206": 3, "222": 0x20c}, **NO_LINK_COUNTERS},
        {"profile": "a100", "links_down": list(range(2, 12))},
        {"profile": "a100", "links_down": list(range(1, 12))},
        {"profile": "t4", "unsupported": ["nvmlDeviceGetTopologyCommonAncestor"], "slot": 9}]


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    yield from shared_engine(tmp_path_factory, NODE)


def states(text):
    """As Meta's GCM reads them: the line after each gpuId."""
    lines = text.splitlines()
    return ["".join(lines[at + 1].split()) for at, line in enumerate(lines) if "gpuId" in line]


def gcm_finds_links_critical(text):
    return [gpu for gpu, letters in enumerate(states(text)) if "D" in letters or "X" in letters]


def gcm_errors(engine, gpu):
    body = json.loads(dcgmi(engine, f"nvlink --host localhost -j -e -g {gpu}"))["body"]
    return {(link, name): int(node["children"][name]["value"]) for link, node in body.items()
            for name in ("CRC FLIT Error", "CRC Data Error", "Replay Error", "Recovery Error")}


def body(engine, line):
    return {key: [node["value"], *node.get("overflow", [])]
            for key, node in json.loads(dcgmi(engine, f"{line} -j"))["body"].items()}


def test_with_no_engine_a_sound_node_has_every_link_up():
    done = attempt("none", "nvlink", "-s", WARPGAUGE_SIMULATE="h100")
    assert (done.returncode, done.stdout) == (0, f"""\
+----------------------+
|  NvLink Link Status  |
+----------------------+
GPUs:
    gpuId 0:
       {" U" * 18}{" _" * 18}
NvSwitches:
    No NvSwitches found.

Key: Up=U, Down=D, Disabled=X, Not Supported=_
""")
    assert not gcm_finds_links_critical(done.stdout) and "lead to NVSwitches" in done.stderr


def test_a_link_that_was_never_up_is_down_and_not_absent(node):
    text = dcgmi(node, "nvlink --host localhost -s --show-entity-ids")
    assert [letters.rstrip("_") for letters in states(text)] == [
        "U" * 18, "U" * 18, "UD" + "U" * 15 + "D", "X" * 18, "U" * 18, "UU" + "D" * 10,
        "U" + "D" * 11, ""]
    assert gcm_finds_links_critical(text) == [2, 3, 5, 6]
    assert f"Link Entities: {5 * 2 ** 24 + 1} {5 * 2 ** 24 + 257}\n" in text


def test_errors_are_given_for_each_link_or_as_on_blackwell(node):
    assert list(gcm_errors(node, 0).values()) == [0] * 72
    assert {key: count for key, count in gcm_errors(node, 2).items() if count} == {
        ("Link 1", "CRC FLIT Error"): 4, ("Link 0", "Replay Error"): 9}
    assert len(gcm_errors(node, 5)) == 48 and gcm_errors(node, 7) == {}
    assert dcgmi(node, "nvlink -e -g 4") == """\
+-----------------------------+------------------------------------------------+
| NVLINK Error Counts                                                          |
| GPU 4                                                                        |
+=============================+================================================+
| Error Detail                |                                                |
| -> Malformed Packet Error   | 3                                              |
| -> Symbol BER               | 2e-12                                          |
+-----------------------------+------------------------------------------------+
"""


def test_a_gpu_has_a_path_and_its_working_links_to_each_peer(node):
    switch = [f"Connected via sixteen NVLINKs (Links: 0, {', '.join(map(str, range(2, 17)))})"]
    bridge, far = ["Connected via a PCIe host bridge"], ["Connected via a CPU-level link"]
    assert body(node, "topo --gpuid 2") == {
        "CPU Core Affinity": ["0 - 15"], "To GPU 0": bridge + switch, "To GPU 1": bridge + switch,
        "To GPU 3": ["Connected via a single PCIe switch"], "To GPU 4": far + switch,
        "To GPU 5": far, "To GPU 6": far, "To GPU 7": ["Unknown"]}
    assert body(node, "topo --gpuid 6")["To GPU 5"] == bridge + [
        "Connected via one NVLINK (Link: 0)"]


def test_a_group_has_its_worst_path(node):
    def summary(members):
        group = dcgmi(node, f"group -c some -a {members}").split()[9]
        return [lines[0] for lines in body(node, f"topo -g {group}").values()]

    assert summary("0,1") == ["0 - 15", "True", "Connected via a single PCIe switch"]
    assert summary("0,1,4") == ["0 - 31", "False", "Connected via a CPU-level link"]
    done = attempt(node.socket, "topo")
    assert done.returncode == 250 and done.stdout.startswith("Getting topology is not supported")


def test_config_shows_what_differs(node):
    assert dcgmi(node, "config --get").splitlines()[:-1] == """\
+------------------------------+------------------------------+------------------------------+
| DCGM_ALL_SUPPORTED_GPUS                                                                    |
| Group of 8 GPUs                                                                            |
+==============================+==============================+==============================+
| Field                        | Target                       | Current                      |
+------------------------------+------------------------------+------------------------------+
| Compute Mode                 | Not Specified                | Unrestricted                 |
| ECC Mode                     | Not Specified                | Enabled                      |
| Sync Boost                   | Not Specified                | Not Supported                |
| Memory Application Clock     | Not Specified                | ****                         |
| SM Application Clock         | Not Specified                | ****                         |
| Power Limit                  | Not Specified                | ****                         |
| Power Profile                | Not Configured               | Not Supported                |
+------------------------------+------------------------------+------------------------------+
""".splitlines()
    done = attempt("none", "config", "--get", "-v", "-j", WARPGAUGE_SIMULATE="h100")
    document = json.loads(done.stdout + done.stderr)
    assert document["header"] == ["GPU ID: 0", "NVIDIA H100 80GB HBM3"]
    assert document["body"]["Power Limit"]["children"]["Current"] == {"value": "700"}


def test_a_gpu_that_is_not_read_never_looks_sound(serve):
    engine = serve([{"profile": "h100", "count": 2}], "--allow-injection", fields=[UTIL])
    engine.settled()
    engine.inject("lost", "--gpu", 1)
    wait_for(lambda: states(attempt(engine.socket, "nvlink", "-s").stdout) == [
        "U" * 18 + "_" * 18, "?" * 36], 30)
    for line, text in (("nvlink -s", " ?" * 36), ("nvlink -e -g 1 -j", "Error: Unable to read"),
                       ("topo", "Error: Unable to read the topology of GPU 1"),
                       ("config --get", "\nUnable to get some of the configuration")):
        done = attempt(engine.socket, *line.split())
        assert done.returncode == 253 and text in done.stdout
        assert "GPU 1: gpu_lost" in done.stderr
