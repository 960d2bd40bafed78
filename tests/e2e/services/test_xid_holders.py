"""An Xid shows on the device that it hit, under the job or pod that held it then."""

import json
import shutil

import pytest

from harness import World, wait_for
from kubelet import devices, pod
from services.test_kubernetes import kubelet_fixture  # noqa: F401
from services.test_workloads import proc_fixture  # noqa: F401
from services.test_workloads import TEMPERATURE, checked, jobs_become, values_of

LATEST, COUNT = "DCGM_FI_DEV_XID_ERRORS", "DCGM_EXP_XID_ERRORS_COUNT"
FIELDS = [TEMPERATURE, LATEST, COUNT]
SUCCESS = "warpgauge_source_last_success_timestamp_seconds"
ONE_GPU = [{"profile": "h100"}]
TWO_INSTANCES = [{"profile": "h100", "mig": [{"id": n, "profile": "1g.10gb"} for n in (7, 8)]}]


class Node:
    """A kernel log, job files and a state folder, which outlast the engines that use them."""

    def __init__(self, folder, serve, make_world):
        self.folder, self.serve, self.make_world = folder, serve, make_world
        self.world, self.kernel_log, self.jobs = None, folder / "kernel.log", folder / "jobs"
        self.job_flags = ["--hpc-job-mapping-dir", self.jobs]
        self.kernel_log.touch()
        self.jobs.mkdir()

    def start(self, gpus, *flags, fields=FIELDS):
        self.world = self.world or self.make_world(gpus)
        engine = self.serve(self.world, "--kmsg", self.kernel_log, "--state-dir",
                            self.folder / "state", "-c", 100, *flags, fields=fields)
        engine.settled()
        wait_for(lambda: engine.status()["driver"]["kernel_log"])
        return engine

    def log(self, code, instance=None):
        place = "PCI:0000:10:00" + ("" if instance is None else f" GPU-I:{instance:02d}")
        with open(self.kernel_log, "a") as log:
            log.write(f"[  100.000000] NVRM: Xid ({place}): {code}, Ch 00000008\n")

    def hit(self, engine, code, instance=None):
        def total(page):
            return page.value("warpgauge_xid_total", xid=code) or 0

        before = total(engine.scrape())
        self.log(code, instance)
        return engine.until(lambda page: total(page) > before)

    def run(self, engine, *jobs):
        (self.jobs / "new").write_text("\n".join(jobs))
        (self.jobs / "new").rename(self.jobs / "0")
        return jobs_become(engine, list(jobs) or [None])


@pytest.fixture
def node(tmp_path, serve, make_world):
    return Node(tmp_path, serve, make_world)


def latest(page, label="hpc_job"):
    return {labels.get(label): value for labels, value in checked(page).rows(LATEST)}


def counts(page, label="hpc_job"):
    return {(labels.get(label), int(labels.get("xid", 0))): value
            for labels, value in checked(page).rows(COUNT)}


def test_an_xid_shows_only_on_the_instance_that_it_names(node):
    engine = node.start(TWO_INSTANCES)
    page = node.hit(engine, 31, instance=7)
    assert latest(page, "GPU_I_ID") == {"7": 31}
    assert counts(page, "GPU_I_ID") == {("7", 31): 1, ("8", 0): 0}
    page = node.hit(engine, 13)
    assert latest(page, "GPU_I_ID") == {"7": 13, "8": 13}
    assert counts(page, "GPU_I_ID") == {("7", 31): 1, ("7", 13): 1, ("8", 13): 1}


def test_an_event_shows_only_on_the_instance_that_it_names(serve):
    engine = serve(TWO_INSTANCES, "-c", 100, "--allow-injection", fields=FIELDS)
    engine.settled()
    engine.inject("xid", "--code", "31", "--gpu", "0", "--instance", "8")
    page = engine.until(lambda page: page.rows(LATEST))
    assert latest(page, "GPU_I_ID") == {"8": 31}
    assert counts(page, "GPU_I_ID") == {("7", 0): 0, ("8", 31): 1}
    engine.inject("xid", "--code", "13", "--gpu", "0")
    page = engine.until(lambda page: page.rows(COUNT, xid=13))
    assert latest(page, "GPU_I_ID") == {"7": 13, "8": 13}


def test_an_event_and_its_log_line_are_one_xid_of_one_instance(node):
    engine = node.start(TWO_INSTANCES, "--allow-injection")
    engine.inject("xid", "--code", "31", "--gpu", "0", "--instance", "8")
    engine.until(lambda page: page.rows(LATEST))
    node.log(31)
    page = node.hit(engine, 43, instance=8)
    assert counts(page, "GPU_I_ID") == {("7", 0): 0, ("8", 31): 1, ("8", 43): 1}


def test_a_whole_gpus_row_has_the_xids_of_its_instances(node):
    page = node.hit(node.start(TWO_INSTANCES, "-d", "g"), 31, instance=8)
    assert latest(page) == {None: 31} and counts(page) == {(None, 31): 1}


@pytest.mark.parametrize("while_stopped", [False, True])
def test_an_instance_made_anew_does_not_inherit_the_latest_xid(node, while_stopped):
    fields = [*FIELDS, "DCGM_FI_DEV_FB_USED"]
    engine = node.start(TWO_INSTANCES, fields=fields)
    node.hit(engine, 31, instance=7)
    node.hit(engine, 43, instance=8)
    wait_for(lambda: (node.folder / "state/health.json").read_text().count('uuid":"MIG-') == 2)
    engine.until(lambda page: page.value(SUCCESS, GPU_I_ID=7, source="nvml") >
                 page.value("warpgauge_xid_last_timestamp_seconds"))
    if while_stopped:
        engine.stop()
    # The same profile gives the same UUID, which only a running engine can tell from the old.
    profile = "2g.20gb" if while_stopped else "1g.10gb"
    World.tool("mig", node.world.path, 0, json.dumps(
        [{"id": 7, "profile": profile, "fresh": True}, {"id": 8, "profile": "1g.10gb"}]))
    if while_stopped:
        engine = node.start(TWO_INSTANCES, fields=fields)
    engine.until(lambda page: len(page.rows(TEMPERATURE)) == 2 and
                 latest(page, "GPU_I_ID") == {"8": 43})
    assert latest(node.hit(engine, 13, instance=7), "GPU_I_ID") == {"7": 13, "8": 43}


def test_top_names_the_instance_of_an_incident(node):
    engine = node.start(TWO_INSTANCES)
    node.hit(engine, 32, instance=8)
    assert "GPU 0: MIG instance 8: Xid 32" in engine.command("top").stderr


def test_an_xid_stays_with_its_job(node):
    engine = node.start(ONE_GPU, *node.job_flags)
    node.run(engine, "4711")
    node.hit(engine, 31)
    page = node.run(engine)
    assert latest(page) == {"4711": 31} and counts(page) == {("4711", 31): 1}
    page = node.run(engine, "4712")
    assert latest(page) == {"4711": 31} and counts(page) == {("4711", 31): 1, ("4712", 0): 0}

    node.hit(engine, 31)
    node.run(engine, "4712", "4713")
    page = node.hit(engine, 31)
    assert latest(page) == {"4712": 31, "4713": 31}
    assert counts(page) == {("4711", 31): 1, ("4712", 31): 2, ("4713", 31): 1}

    node.run(engine)
    node.hit(engine, 43)
    page = node.run(engine, "4714")
    assert latest(page) == {None: 43}
    assert counts(page)[None, 43] == 1 and counts(page)["4714", 0] == 0


def test_an_xid_stays_with_its_job_when_nobody_scrapes_and_its_count_lapses(node):
    (node.jobs / "0").write_text("4711")
    engine = node.start(ONE_GPU, *node.job_flags, "-x", 1000)
    node.log(31)
    wait_for(lambda: "Xid 31" in engine.log())
    node.run(engine, "4712")
    page = engine.until(lambda page: values_of("xid", page, COUNT) == [None])
    assert latest(page) == {"4711": 31} and counts(page) == {("4712", 0): 0}


def test_each_instances_pod_keeps_its_xids_across_a_restart(node, kubelet):
    def run(*names):
        kubelet.pods = [pod(name, devices(f"nvidia0/gi{n}")) for n, name in zip((7, 8), names)]
        return engine.until(lambda page: values_of("pod", page, TEMPERATURE) == list(names))

    engine = node.start(TWO_INSTANCES, *kubelet.flags)
    run("a", "b")
    node.hit(engine, 13)
    run("c", "b")
    node.hit(engine, 31, instance=7)
    for restarts in range(2):
        page = run("d", "e")
        assert latest(page, "pod") == {"c": 31, "b": 13}, restarts
        assert counts(page, "pod") == {
            ("a", 13): 1, ("b", 13): 1, ("c", 31): 1, ("d", 0): 0, ("e", 0): 0}
        engine.stop()
        engine = node.start(TWO_INSTANCES, *kubelet.flags)


def test_an_xid_from_while_no_engine_ran_is_no_jobs(node):
    engine = node.start(ONE_GPU, *node.job_flags)
    node.run(engine, "4711")
    node.hit(engine, 31)
    engine.stop()
    node.log(31)
    (node.jobs / "0").write_text("4712")
    engine = node.start(ONE_GPU, *node.job_flags)
    page = engine.until(lambda page: page.value("warpgauge_xid_total") == 2)
    assert latest(page) == {None: 31}
    assert counts(page) == {("4711", 31): 1, (None, 31): 1, ("4712", 0): 0}


def test_an_attached_exporters_xid_outlasts_both_programs(node, serve):
    def start():
        engine = node.start(ONE_GPU)
        return engine, serve(None, "-r", f"unix://{engine.socket}", *node.job_flags, "-c", 100,
                             fields=FIELDS)

    engine, attached = start()
    node.run(attached, "4711")
    assert latest(node.hit(attached, 31)) == {"4711": 31}
    assert latest(engine.scrape()) == {None: 31}
    attached.stop()
    engine.stop()
    assert latest(node.run(start()[1], "4712")) == {"4711": 31}


def test_a_job_that_has_ended_since_the_last_collection_gets_no_xid(node, proc):
    root = proc({pid: f"0::/system.slice/slurmstepd.scope/job_{pid}/step_0" for pid in (41, 42)})
    engine = node.start([{"profile": "h100", "processes": [{"pid": 41}, {"pid": 42}]}],
                        "--hpc-job-cgroups", "--proc-root", root, "-c", 600000)
    jobs_become(engine, ["41", "42"])
    shutil.rmtree(root / "41")
    assert latest(node.hit(engine, 31)) == {"42": 31}


def test_as_a_label_an_xid_reaches_no_other_instance_or_job(node):
    (node.jobs / "0.7").write_text("4711")
    engine = node.start(TWO_INSTANCES, *node.job_flags, fields=[TEMPERATURE, f"{LATEST}, label, x"])
    assert values_of(LATEST, node.hit(engine, 31, instance=7), TEMPERATURE) == ["31", None]
    (node.jobs / "0.7").write_text("4712")
    assert values_of(LATEST, jobs_become(engine, ["4712", None]), TEMPERATURE) == [None, None]
