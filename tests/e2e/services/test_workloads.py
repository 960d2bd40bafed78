"""Pods, Slurm jobs and processes on the page. Pods' claims come as an attached exporter's do."""

import json
import os
import shutil
import subprocess
import urllib.error

import pytest

from harness import UTIL, Page, wait_for
from rpc.test_control import Client

MEMORY, TEMPERATURE = "DCGM_FI_DEV_FB_USED", "DCGM_FI_DEV_GPU_TEMP"
POD_INFO, JOB_INFO = "warpgauge_pod_info", "warpgauge_job_info"
PLACE = ["gpu", "UUID", "pci_bus_id", "device", "modelName", "Hostname"]
SWAPPED = [{"profile": "a100", "minor": 1}, {"profile": "a100", "minor": 0}, {"profile": "a100"}]
UIDS = {pod: f"{pod * 8}-1111-2222-3333-444444444444" for pod in "abc"}


def checked(page):
    """The page, which Prometheus's parser must accept and which must repeat no series."""
    series = [(name, *sorted(labels.items())) for name, labels, _ in page.samples]
    assert len(set(series)) == len(series)
    lint = subprocess.run(["promtool", "check", "metrics"], input=page.text, text=True,
                          capture_output=True)
    assert lint.returncode in (0, 3), lint.stderr  # 3 is for DCGM's style of names
    return page


def values_of(label, page, name, **labels):
    return [have.get(label) for have, _ in page.rows(name, **labels)]


def claim(device, pod, **more):
    return {"device": device, "pod": pod, "namespace": "ns", "container": "main", **more}


class Site:
    """An attached exporter's end of the control protocol."""

    def __init__(self, engine, counters=(UTIL, MEMORY, TEMPERATURE), old=False, **workloads):
        self.client = Client(engine)
        self.call("export", counters="".join(
            name + ("\n" if "," in name else ", gauge, help\n") for name in counters),
            options={"interval_ms": 100, "xid_window_ms": 60000, "clock_events_window_ms": 1000,
                     "old_namespace": old, "no_hostname": False, "replace_blanks": False,
                     "process_names": False, "devices": "f", "hostname": "node",
                     "hostname_label": "Hostname"},
            workloads={"has_claims": True, "virtual_gpus": False, "jobs_from_cgroups": False,
                       "join_only": False, "process_metrics": 0, **workloads})
        wait_for(lambda: self.page().rows(TEMPERATURE))

    def call(self, command, **keys):
        reply = self.client.ask(command, **keys)
        assert reply["ok"], reply
        return reply

    def page(self):
        """With nothing pending: the readings expire if a large request takes the engine 1 s."""
        def attempt():
            text = self.call("fetch", path="/metrics")["body"]
            return "pending" not in text and Page(text)
        return wait_for(attempt)

    def show(self, claims, kind="pods"):
        text = json.dumps(claims)
        for start in range(0, len(text), 30000):
            self.call("claim", kind=kind, piece=text[start:start + 30000],
                      last=start + 30000 >= len(text))
        return checked(self.page())


def uuids(engine):
    return [gpu["uuid"] for gpu in engine.world.gpus()]


@pytest.fixture
def node(serve):
    engine = serve(SWAPPED, fields=[TEMPERATURE])
    engine.settled()
    return engine


@pytest.fixture(name="proc")
def proc_fixture(tmp_path):
    """proc({pid: cgroup file}): a folder that stands for /proc."""
    def make(cgroups):
        for pid, text in cgroups.items():
            (tmp_path / "proc" / str(pid)).mkdir(parents=True, exist_ok=True)
            (tmp_path / "proc" / str(pid) / "cgroup").write_text(text + "\n")
        return tmp_path / "proc"
    return make


def test_every_id_finds_its_gpu_and_free_gpus_stay(node):
    site, uuid = Site(node), uuids(node)[1]
    for device in [uuid, f"{uuid}::3", f"{uuid}/vgpu3", "nvidia0", "nvidia0/vgpu1"]:
        page = site.show([claim(device, "a"), claim("nvidia7", "b"), claim("fpga", "c"), 5])
        assert values_of("pod", page, TEMPERATURE) == [None, "a", None], device
        assert "vgpu" not in page.text
    assert page.rows(POD_INFO) == [
        ({"gpu": "1", "UUID": uuid, "container": "main", "namespace": "ns", "pod": "a"}, 1)]
    assert "pod=" not in site.show([]).text


def test_a_new_exporter_shows_no_row_before_it_can_tell_the_gpus_pod(serve):
    engine = serve(SWAPPED, "--allow-injection", fields=[TEMPERATURE])
    engine.settled()
    engine.inject("slow", "--call", "nvmlDeviceGetMinorNumber", "--delay", "1s")
    page = Site(engine, [TEMPERATURE]).show([claim("nvidia0", "a")])
    assert values_of("pod", page, TEMPERATURE) == [None, "a", None]


def test_the_last_container_owns_a_gpu_but_each_dra_claim_has_a_row(node):
    first, second, _ = uuids(node)
    dra = {"dra_pool_name": "pool", "dra_claim_name": "mine"}
    page = Site(node).show([claim(f"{first}::0", "a"), claim(f"{first}::1", "b"),
                            *(claim(second, pod, dra=dra) for pod in "cdd")])
    assert values_of("pod", page, TEMPERATURE) == ["b", "c", "d", None]
    assert list(page.rows(TEMPERATURE, pod="c")[0][0]) == [
        *PLACE, "container", "dra_claim_name", "dra_pool_name", "namespace", "pod"]
    assert values_of("pod", page, POD_INFO) == ["a", "b", "c", "d"]


def test_labels_come_in_two_sorted_runs(serve):
    engine = serve(SWAPPED, "--allow-injection", fields=[TEMPERATURE])
    counters = [TEMPERATURE, "DCGM_FI_DRIVER_VERSION, label, help", "DCGM_FI_DEV_XID_ERRORS",
                "DCGM_EXP_XID_ERRORS_COUNT"]
    site = Site(engine, counters, virtual_gpus=True)
    site.show([{"device": "0", "job": "7"}], "jobs")
    pod = claim("nvidia1::2", "a", uid="u", show_uid=True, labels={"zone": "", "A": "1", "x": "2"})
    site.show([pod])
    engine.inject("xid", "--code", "31", "--gpu", "0")
    wait_for(lambda: site.page().rows(counters[2]))
    page = checked(site.page())
    assert list(page.rows(counters[2])[0][0]) == [
        *PLACE, "A", "DCGM_FI_DRIVER_VERSION", "x", "zone", "container", "err_code", "err_msg",
        "hpc_job", "namespace", "pod", "pod_uid", "vgpu"]
    assert list(page.rows(counters[3], gpu=0)[0][0])[len(PLACE):][:7] == [
        "A", "DCGM_FI_DRIVER_VERSION", "window_size_in_ms", "x", "xid", "zone", "container"]
    assert list(Site(engine, old=True).show([pod]).rows(TEMPERATURE, gpu=0)[0][0])[-4:] == [
        "container_name", "pod_name", "pod_namespace", "pod_uid"]


def test_no_pod_label_can_spoil_the_page(node):
    labels = {"app.kubernetes.io/name": 'a"b,c="\\\n', "gpu": "9", "Hostname": "h", "1st": "1",
              "__name__": "n", "pod": "other", "hpc_job": "j", "a_b": "second", "a.b": "first",
              "": "empty", "number": 5}
    page = Site(node).show([claim("nvidia1", "a", labels=labels)])
    row = page.rows(TEMPERATURE, gpu=0)[0][0]
    assert {key: row[key] for key in row if key not in PLACE} == {
        "app_kubernetes_io_name": r'a\"b,c=\"\\\n', "label_gpu": "9", "label_Hostname": "h",
        "label_1st": "1", "label___name__": "n", "a_b": "first", "container": "main",
        "namespace": "ns", "pod": "a"}


def test_five_hundred_pods_get_a_row_each_and_a_device_has_a_limit(node):
    site = Site(node, virtual_gpus=True)
    labels = {f"example.com/key{n}": "v" * 40 for n in range(8)}
    pods = [claim(f"nvidia{n % 2}::{n}", f"p{n}", labels=labels) for n in range(500)]
    page = site.show(pods + pods[:9])
    assert len(page.rows(TEMPERATURE, example_com_key7="v" * 40)) == len(page.rows(POD_INFO)) == 500
    assert values_of("vgpu", page, TEMPERATURE, pod="p499") == ["499"]
    page = site.show([claim(f"nvidia1::{n}", "a") for n in range(1030)])
    assert len(page.rows(TEMPERATURE, gpu=0)) == 1024 and len(page.rows(POD_INFO)) == 1
    assert page.value("warpgauge_workloads_omitted") == 6


def test_bad_claims_are_refused_and_change_nothing(node):
    site = Site(node)
    site.show([claim("nvidia1", "a")])
    assert "pods or jobs" in site.client.ask("claim", kind="cats", piece="[]", last=True)["error"]
    assert "JSON array" in site.client.ask("claim", kind="pods", piece="[", last=True)["error"]
    replies = [site.client.ask("claim", kind="pods", piece=" " * 60000) for _ in range(140)]
    assert replies[-2]["ok"] and "8 MiB" in replies[-1]["error"]
    assert site.page().rows(TEMPERATURE, pod="a")


def shares(serve, root, processes, load="tensor", **gpu):
    """The GPU_UTIL and FB_USED of pods a, b and c, which share one GPU."""
    engine = serve([{"profile": "a100", "load": load, "processes": processes, **gpu}],
                   "--proc-root", root, fields=[TEMPERATURE])
    page = Site(engine, virtual_gpus=True).show(
        [claim(f"nvidia0::{n}", pod, uid=UIDS[pod]) for n, pod in enumerate(UIDS)])
    assert values_of("vgpu", page, TEMPERATURE) == ["0", "1", "2"]
    for name in UTIL, MEMORY:
        assert values_of("pod", page, name).count(None) == 1, "the device's own row"
    return [[page.value(name, pod=pod, pod_uid=UIDS[pod]) for pod in UIDS]
            for name in (UTIL, MEMORY)]


CGROUPS = {
    11: f"0::/kubepods.slice/kubepods-pod{UIDS['a'].replace('-', '_')}.slice/crio-1.scope",
    12: f"0::/../../kubepods-burstable-pod{UIDS['a'].replace('-', '_')}.slice/crio-2.scope",
    21: f"5:rdma:/\n4:memory:/kubepods/besteffort/pod{UIDS['b']}/3",
    31: "0::/system.slice/mps.service",
}
BUSY = [{"pid": 11, "memory_mib": 1000, "utilization": 40},
        {"pid": 12, "memory_mib": 500, "utilization": 20},
        {"pid": 21, "memory_mib": 300, "utilization": 30}]
SILENT = [{**process, "utilization": 0} for process in BUSY]
UNKNOWN, HELD = [None] * 3, [1500, 300, 0]
ONLY_C = [None, None, 0]  # c has no process, so it needs no sample


@pytest.mark.parametrize("processes, more, expected", [
    pytest.param(BUSY, {}, [[60, 30, 0], HELD], id="attributed"),
    pytest.param([{**p, "pid": p["pid"] + 500} for p in BUSY], {}, [UNKNOWN] * 2, id="other-pids"),
    pytest.param([], {}, [UNKNOWN] * 2, id="hidden"),
    pytest.param([{**p, "sampled_pid": 900} for p in BUSY], {}, [ONLY_C, HELD], id="sample-pids"),
    pytest.param(SILENT, {}, [ONLY_C, HELD], id="not-found"),
    pytest.param(SILENT, {"load": "idle"}, [[0, 0, 0], HELD], id="idle"),
    pytest.param(BUSY, {"unsupported": ["nvmlDeviceGetProcessUtilization"]}, [ONLY_C, HELD],
                 id="unsupported"),
    pytest.param([*SILENT, {"pid": 31, "memory_mib": 30, "utilization": 90}], {},
                 [UNKNOWN, [1500, 300, None]], id="mps"),
    pytest.param([*BUSY, *({"pid": 100 + n} for n in range(30))], {}, [UNKNOWN] * 2, id="too-many"),
])
def test_a_share_shows_its_own_use_or_nothing(serve, proc, processes, more, expected):
    assert shares(serve, proc(CGROUPS), processes, **more) == expected


def jobs_become(engine, expected):
    return checked(engine.until(lambda page: values_of("hpc_job", page, TEMPERATURE) == expected))


def test_job_files_are_followed(serve, tmp_path):
    folder = tmp_path / "jobs"
    engine = serve(SWAPPED, "--hpc-job-mapping-dir", folder, fields=[TEMPERATURE])
    jobs_become(engine, [None] * 3)
    assert "No such file" in engine.log()
    folder.mkdir()
    (folder / "0").write_bytes(b'7\r\n\n \n7\nb"\xff')
    (folder / "nvidia0").write_text("8\n")
    (folder / uuids(engine)[1]).write_text("8\n9\n")
    (folder / "2.1").write_text("instance\n")
    (folder / "2.tmp").write_text("unfinished\n")
    page = jobs_become(engine, ["7", r'b\"?', "8", "9", None])
    assert values_of("gpu", page, JOB_INFO) == ["0", "0", "1", "1"]
    (folder / "0").write_text("")
    (folder / "2.tmp").rename(folder / "2")
    jobs_become(engine, [None, "8", "9", "unfinished"])
    shutil.rmtree(folder)
    assert not jobs_become(engine, [None] * 3).rows(JOB_INFO)


def test_bad_job_files_are_named_once_and_cost_nothing_else(serve, tmp_path):
    folder = tmp_path / "jobs"
    (folder / "nvidia2").mkdir(parents=True)
    (tmp_path / "private").write_text("secret\n")
    (folder / "0").symlink_to(tmp_path / "private")
    os.mkfifo(folder / "nvidia1")
    (folder / "1").write_text("1\n" * 40000)
    (folder / "2").write_text("x" * 257 + "\n5\n")
    engine = serve(SWAPPED, "--hpc-job-mapping-dir", folder, fields=[TEMPERATURE])
    jobs_become(engine, [None, None, "5"])
    (folder / "nvidia0").write_text("6\n")
    jobs_become(engine, [None, "6", "5"])
    assert [engine.log().count(cause) for cause in ("symbolic link", "64 KiB", "256 b")] == [1] * 3


def test_claims_cross_the_relay_and_reach_the_next_engine(serve, make_world, tmp_path):
    def has_all_jobs():
        try:
            return values_of("hpc_job", attached.scrape(), TEMPERATURE, gpu=0) == jobs
        except urllib.error.HTTPError as error:
            assert error.code == 503
            return False

    world, folder = make_world(SWAPPED), tmp_path / "jobs"
    jobs = [f"{n}{'€' * 15}" for n in range(1000)]
    folder.mkdir()
    first = serve(world, fields=[UTIL])
    attached = serve(None, "-r", f"unix://{first.socket}", "--hpc-job-mapping-dir", folder,
                     fields=[TEMPERATURE])
    (folder / "nvidia1").write_text("\n".join(jobs), encoding="utf-8")
    wait_for(has_all_jobs)
    assert "hpc_job" not in first.scrape().text
    first.stop()
    serve(world, "--socket", first.socket, fields=[UTIL])
    wait_for(has_all_jobs)
    assert attached.log().count("attached to the running engine") == 2


def test_jobs_come_from_cgroups_and_can_stay_in_the_join_series(serve, proc):
    root = proc({1: "3:cpuset:/\n2:devices:/slurm_node1/uid_1000/job_41/step_0/task_0",
                 2: "0::/system.slice/slurmstepd.scope/job_42/step_batch/user/task_0",
                 3: "0::/system.slice/node1_slurmstepd.scope/job_42/step_1/user/task_0",
                 4: "0::/user.slice/job_43"})
    gpus = [{"profile": "a100", "processes": [{"pid": pid} for pid in pids]}
            for pids in ([1, 2, 3], [4, 5])]
    flags = ["--hpc-job-cgroups", "--proc-root", root, "-c", 100]
    engine = serve(gpus, *flags, fields=[TEMPERATURE])
    jobs_become(engine, ["41", "42", None])
    proc({4: "0::/system.slice/slurmstepd.scope/job_44"})
    jobs_become(engine, ["41", "42", "44"])

    joined = serve(gpus, *flags, "--workload-join-only", fields=[TEMPERATURE])
    page = joined.until(lambda page: values_of("hpc_job", page, JOB_INFO) == ["41", "42", "44"])
    assert values_of("hpc_job", page, TEMPERATURE) == [None, None]
    page = Site(joined, join_only=True).show([claim("nvidia0", "a", labels={"team": "red"})])
    assert page.value(POD_INFO, pod="a", team="red") == 1 and page.text.count('pod="') == 1


def test_the_largest_processes_get_series(serve):
    first = [{"pid": 1, "name": '/bin/a"b', "memory_mib": 900, "utilization": 75},
             {"pid": 2, "memory_mib": 10}]
    second = [{"pid": 100 + n, "memory_mib": 100 + n} for n in range(35)]
    gpus = [{"profile": "a100", "load": "tensor", "processes": each} for each in (first, second)]
    engine = serve(gpus, "--process-metrics", 3, fields=[TEMPERATURE])
    page = checked(engine.until(lambda page: page.value("warpgauge_processes_omitted", None) == 34))
    assert [(have["gpu"], have["pid"], have.get("name"), value / 2**20)
            for have, value in page.rows("warpgauge_process_memory_bytes")] == [
        ("0", "1", r'a\"b', 900), ("1", "134", None, 134), ("1", "133", None, 133)]
    assert [value for _, value in page.rows("warpgauge_process_utilization_ratio")] == [0.75]
    assert "warpgauge_process" not in serve(gpus, fields=[TEMPERATURE]).settled().text


def test_each_mig_instance_has_its_own_pods_jobs_and_processes(serve, proc, tmp_path):
    layout = [{"id": n, "profile": "1g.10gb", "load": {"memory_used_mib": 2000}} for n in (7, 8, 9)]
    processes = [{"pid": 11, "instance": 7, "memory_mib": 1000},
                 {"pid": 21, "instance": 7, "memory_mib": 300},
                 {"pid": 12, "instance": 8, "memory_mib": 500},
                 {"pid": 40, "instance": 9, "memory_mib": 50}]
    root = proc({**CGROUPS, 40: "0::/system.slice/slurmstepd.scope/job_90/step_0"})
    folder = tmp_path / "jobs"
    folder.mkdir()
    engine = serve([{"profile": "h100", "minor": 4, "mig": layout, "processes": processes}],
                   "--proc-root", root, "--hpc-job-mapping-dir", folder, "--hpc-job-cgroups",
                   "--process-metrics", 9, "-c", 100, fields=[TEMPERATURE])
    jobs_become(engine, [None, None, "90"])
    gpu = engine.status()["gpus"][0]
    by_uuid = gpu["instances"][1]["uuid"]
    for name, job in {"0": "whole", "0.7": "70", by_uuid: "80"}.items():
        (folder / name).write_text(job)
    page = jobs_become(engine, ["70", "80", "90"])
    assert values_of("GPU_I_ID", page, JOB_INFO, hpc_job=80) == ["8"]
    assert values_of("GPU_I_ID", page, "warpgauge_process_memory_bytes") == ["7", "8", "7", "9"]

    page = Site(engine, virtual_gpus=True).show([
        claim("nvidia4/gi7/vgpu0", "a", uid=UIDS["a"]), claim(f"{by_uuid}::0", "a", uid=UIDS["a"]),
        claim(f"MIG-{gpu['uuid']}/7/0", "b", uid=UIDS["b"])])
    assert [(have["GPU_I_ID"], have.get("pod"), value) for have, value in page.rows(MEMORY)] == [
        ("7", None, 2000), ("7", "a", 1000), ("7", "b", 300), ("8", None, 2000), ("8", "a", 500),
        ("9", None, 2000)]
