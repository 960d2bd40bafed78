"""dcgmi on MIG instances, compute instances and links."""

import json
import signal

import pytest

from compat.test_dcgmi import attempt, dcgmi, shared_engine
from compat.test_dmon_stream import dmon, next_row
from harness import UTIL, wait_for

GPU_0 = "GPU-513a0000-0000-4000-8000-000000000000"
SMALL = [{"id": 9, "profile": "1g.10gb", "load": {"memory_used_mib": 900}},
         {"id": 10, "profile": "1g.10gb", "load": {"memory_used_mib": 1000}}]


@pytest.fixture(scope="module")
def mig(tmp_path_factory):
    yield from shared_engine(tmp_path_factory, "mig")


def table(text):
    return [line.split() for line in text.splitlines()[2:]]


def names(text):
    return ", ".join(" ".join(row[:2]) for row in table(text))


def change(engine, layout):
    engine.world.tool("mig", engine.world.path, 0, json.dumps(layout))


def test_instances_have_rows_with_their_own_values_from_the_second_round(mig):
    text = dcgmi(mig, "dmon -e 1002,155 -i 0,i:0,i:1 -c 2 -d 100")
    assert text.splitlines()[-1] == "GPU-I 1         0.000        300.000           "
    assert [row[:2] + row[3:] for row in table(text)] == 2 * [
        ["GPU", "0", "300.000"], ["GPU-I", "0", "300.000"], ["GPU-I", "1", "300.000"]]
    assert float(table(text)[4][2]) == pytest.approx(0.995, abs=0.02)


def test_dmon_says_once_which_values_an_instance_only_repeats(mig):
    done = attempt(mig.socket, *"dmon -e 155,252,150 -c 2 -d 100 -i 2,i:0,i:1,c:0".split())
    assert sorted(line for line in done.stderr.splitlines() if " rows, " in line) == [
        "dcgmi: GPU-CI rows, field 155, 150: the value is that of the whole GPU.",
        "dcgmi: GPU-CI rows, field 252: the value is that of the whole GPU instance.",
        "dcgmi: GPU-I rows, field 155, 150: the value is that of the whole GPU."]


def test_a_link_does_not_show_the_sum_of_all_links_or_another_links_value(mig):
    done = attempt(mig.socket, *"dmon -e 409,400,1525,1508 -c 1 -i 2,gpu_link:2:1".split())
    assert table(done.stdout) == [["GPU", "2", "0", "0", "0", str(2 ** 18 - 1)],
                                  ["LINK", "33554689", "N/A", "N/A", "0", "1"]]
    assert "LINK rows, field 409, 400: only the GPU has a value." in done.stderr


def test_a_list_may_have_a_space_after_each_comma():
    done = attempt("none", *"dmon -e 150 -c 1 -i".split(), "0, c:7, 2", WARPGAUGE_SIMULATE="mig")
    assert (done.returncode, names(done.stdout)) == (0, "GPU 0, GPU-CI 7, GPU 2")


def test_an_engine_of_its_own_finds_instances_and_links_first():
    done = attempt("none", *"dmon -e 150 -c 1 -i c:7,gpu_link:2:1".split(),
                   WARPGAUGE_SIMULATE="mig")
    assert (done.returncode, names(done.stdout)) == (0, "GPU-CI 7, LINK 33554689")


@pytest.mark.parametrize("choice, expected", [
    ("", "GPU 0, GPU 1, GPU 2"),
    ("-i *", "GPU 0, GPU 1, GPU 2"),
    ("-i 2,c:0,i:0,instance:0,0", "GPU 0, GPU-I 0, GPU-CI 0, GPU 2"),
    ("-i i:{0-1,7},{1,2}", "GPU-I 0, GPU-I 1, GPU 1, GPU-I 7, GPU 2"),
    ("-i 0/{9-10},1/1/0", "GPU-I 0, GPU-I 1, GPU-CI 8"),
    (f"-i {GPU_0}/*", "GPU-I 3, GPU-I 2, GPU-I 0, GPU-I 1"),
    ("-i */2/*", "GPU-CI 3, GPU-CI 7"),
    ("-i link:33554433,gpu_link:2:{1-2},2", "GPU 2, LINK 33554433, LINK 33554689, LINK 33554945"),
    ("-g i", "GPU-I 3, GPU-I 2, GPU-I 0, GPU-I 1, GPU-I 8, GPU-I 7"),
    ("-g c", "GPU-CI 3, GPU-CI 2, GPU-CI 0, GPU-CI 1, GPU-CI 8, GPU-CI 7")])
def test_rows_go_by_gpu_and_nvmls_ids(mig, choice, expected):
    assert names(dcgmi(mig, f"dmon -e 150 -c 1 {choice}")) == expected


def test_an_instance_can_be_named_by_its_uuid(mig):
    uuid = mig.status()["gpus"][1]["instances"][1]["uuid"]
    assert names(dcgmi(mig, f"dmon -e 150 -c 1 -i {uuid}")) == "GPU-I 8"


@pytest.mark.parametrize("entities, text", [
    ("i:4", "There is no GPU instance 4"), ("c:{0-2000000000}", "There is no compute instance 4"),
    ("0/4", "There is no GPU instance 0/4"), ("0/9/1", "There is no compute instance 0/9/1"),
    ("2/*", "There is no GPU instance that matches 2/*"),
    ("gpu_link:2:99", "There is no link 2:99"),
    ("MIG-x", "There is no instance MIG-x"), ("GPU-x/9", "There is no GPU GPU-x"),
    *((item, f'"{item}" is not an entity') for item in (
        "i:", "0/", "0/9/0/0", "i:0/9", "{1-0}", "{0,}", "{0", "gpu_link:2", "0*"))])
def test_what_does_not_exist_is_a_bad_parameter(mig, entities, text):
    done = attempt(mig.socket, "dmon", "-e", 150, "-c", 1, "-i", entities)
    assert done.returncode == 255 and done.stdout.startswith(f"Error: {text}")
    assert done.stdout.endswith("Return: Bad parameter passed to function.\n")


def test_profiling_fails_only_if_no_chosen_instance_can_have_it(mig):
    assert attempt(mig.socket, *"dmon -e 1002 -c 1 -i i:7".split()).returncode == 223
    done = attempt(mig.socket, *"dmon -e 1002 -c 2 -d 100 -i i:1,i:7".split())
    assert table(done.stdout)[2:] == [["GPU-I", "1", "0.000"], ["GPU-I", "7", "N/A"]]
    assert done.stderr.count("GPU-I 7, field 1002: unsupported") == 1


def test_the_hierarchy_has_compute_instances(serve):
    engine = serve([{"profile": "h100", "mig": [SMALL[0]]}, {"profile": "h100"},
                    {"profile": "h100", "mig": [{"id": 2, "profile": "2g.20gb",
                                                 "compute_instances": 2}]}], fields=[UTIL])
    assert dcgmi(engine, "discovery -c") == """\
+-------------------+--------------------------------------------------------------------+
| Instance Hierarchy                                                                     |
+===================+====================================================================+
| GPU 0             | GPU GPU-513a0000-0000-4000-8000-000000000000 (EntityID: 0)         |
| -> I 0/9          | GPU Instance (EntityID: 0)                                         |
|    -> CI 0/9/0    | Compute Instance (EntityID: 0)                                     |
+-------------------+--------------------------------------------------------------------+
| GPU 2             | GPU GPU-513a0002-0000-4000-8000-000000000002 (EntityID: 2)         |
| -> I 2/2          | GPU Instance (EntityID: 14)                                        |
|    -> CI 2/2/0    | Compute Instance (EntityID: 14)                                    |
|    -> CI 2/2/1    | Compute Instance (EntityID: 15)                                    |
+-------------------+--------------------------------------------------------------------+
"""


def test_dmon_says_when_an_instance_goes_and_when_its_id_passes_on(serve):
    engine = serve([{"profile": "h100", "mig": SMALL}], fields=[UTIL])
    second = wait_for(lambda: engine.settled() and engine.status()["gpus"][0]["instances"])[1]
    with dmon(engine.socket, "-e 252 -d 100 -i i:0,i:1") as process:
        def until(*values):
            while [next_row(process)[2], next_row(process)[2]] != list(values):
                pass

        until("900", "1000")
        change(engine, SMALL[1:])
        until("1000", "N/A")
        until("1000", "N/A")
        process.send_signal(signal.SIGINT)
        notes = process.communicate()[1]
    assert notes.count("GPU-I 1: the driver no longer lists this GPU instance.") == 1
    assert notes.count("GPU-I 0: the MIG layout has changed, and this id now belongs to " +
                       second["uuid"]) == 1


def failing(engine, group):
    body = json.loads(dcgmi(engine, f"health -g {group} -c -j"))["body"]
    return body.pop("Overall Health")["value"], {
        heading: list(node["children"]) for heading, node in body.items()
        if heading != "Not watched"}


@pytest.fixture
def faulty(serve, tmp_path):
    """A contained error that names instance 10, whose entity id is 1."""
    (log := tmp_path / "kernel.log").touch()
    engine = serve([{"profile": "h100", "mig": SMALL}, {"profile": "h100"}], "--kmsg", log,
                   fields=[UTIL])
    engine.settled()
    log.write_text("[  100.000000] NVRM: Xid (PCI:0000:10:00 GPU-I:10): 94, Ch 00000008\n")
    wait_for(lambda: engine.status()["gpus"][0]["health"]["level"] == "warning")
    return engine


def test_health_blames_only_the_instance_that_an_xid_names(faulty):
    dcgmi(faulty, "health -g i -s a")
    assert failing(faulty, "i") == ("Warning", {"GPU_I": ["1"]})
    assert failing(faulty, "c") == ("Warning", {"GPU_CI": ["1"]})
    assert failing(faulty, "g") == ("Warning", {"GPU": ["0"]})
    for group in "ic":
        report = dcgmi(faulty, f"health -g {group} -c")
        assert "-> GPU instance" in report and "Whole GPU" not in report


def new_group(engine, members):
    group = dcgmi(engine, f"group -c {members} -a {members}").splitlines()[0].split()[-1]
    dcgmi(engine, f"health -g {group} -s a")
    return group


def test_a_group_of_parts_is_watched_and_checked_by_its_members(faulty):
    sound, hit = new_group(faulty, "i:0,c:0,gpu_link:1:0"), new_group(faulty, "1,i:0,i:1,c:1")
    assert names(dcgmi(faulty, f"dmon -e 150 -c 1 -g {sound}")) == (
        "GPU-I 0, GPU-CI 0, LINK 16777217")
    assert names(dcgmi(faulty, f"dmon -e 150 -c 1 -g {hit}")) == "GPU-I 0, GPU-I 1, GPU-CI 1, GPU 1"
    assert failing(faulty, sound) == ("Healthy", {})
    assert failing(faulty, hit) == ("Warning", {"GPU_I": ["1"], "GPU_CI": ["1"]})


def test_a_link_fails_if_it_is_down_and_not_if_its_neighbour_is(serve):
    engine = serve([{"profile": "h100"}], fields=[UTIL])
    group = new_group(engine, "gpu_link:0:0,gpu_link:0:1")
    assert failing(engine, group) == ("Healthy", {})
    engine.world.tool("links-down", engine.world.path, 0, 0b10)
    assert failing(engine, group) == ("Failure", {"LINK": ["257"]})


def test_a_link_that_is_down_is_not_healthy_when_its_gpu_is_excused(serve):
    engine = serve([{"profile": "h100", "count": 2}], "--allow-injection", fields=[UTIL])
    group = new_group(engine, "gpu_link:0:0,gpu_link:0:1")
    engine.inject("lost", "--gpu", 1)
    wait_for(lambda: engine.status()["gpus"][1]["health"]["level"] == "failed")
    engine.world.tool("links-down", engine.world.path, 0, 0b10)
    assert failing(engine, group) == ("Warning", {"LINK": ["257"]})
    assert engine.status()["gpus"][0]["health"]["level"] == "well"


def test_a_group_fails_for_an_instance_that_has_gone(serve):
    engine = serve([{"profile": "h100", "mig": SMALL}], "-c", 200, fields=[UTIL])
    group = new_group(engine, "0/9,0/10")
    change(engine, SMALL[:1])
    wait_for(lambda: len(engine.status()["gpus"][0]["instances"]) == 1)
    level, members = failing(engine, group)
    (gone,) = members.pop("Unlisted entity")
    assert (level, members) == ("Failure", {})
    report = dcgmi(engine, f"health -g {group} -c")
    assert "Whole GPU" not in report and gone in report
    assert len({len(line) for line in report.splitlines()}) == 1, report
    done = attempt(engine.socket, "dmon", "-e", 252, "-c", 1, "-g", group)
    assert table(done.stdout) == [["GPU-I", "0", "900"]]
    assert f"{gone} is in the group, but is not there now" in done.stderr
