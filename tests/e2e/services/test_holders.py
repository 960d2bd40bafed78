"""Every job and pod that holds a device is named on its rows, and nobody else is."""

import os

import pytest

from cluster import NODE
from harness import wait_for
from kubelet import devices, dra_claim, pod
from services.test_kubernetes import api_fixture, kubelet_fixture  # noqa: F401
from services.test_workloads import proc_fixture  # noqa: F401
from services.test_workloads import (CGROUPS, MEMORY, POD_INFO, TEMPERATURE, UIDS, checked,
                                     jobs_become, uuids, values_of)

SCOPE = "0::/system.slice/slurmstepd.scope"
SLUID, HIDDEN = "s7M2PQRB4H6E00", "sEKNKTV3WPV500"


def test_a_sluid_gives_the_job_id_or_stands_for_it(serve, proc):
    root = proc({1: f"{SCOPE}/{SLUID}/step_0/user/task_0",
                 2: f"{SCOPE}/{SLUID}/step_batch/user/task_0/job_666",
                 3: f"{SCOPE}/{HIDDEN}/step_0/user/task_0",
                 4: f"{SCOPE}/job_4026531841/step_0/user/task_0",
                 5: f"0::/user.slice/{SLUID}/step_0/user/task_0",
                 10: f"{SCOPE}/{SLUID}/step_extern/slurm",
                 11: f"{SCOPE}/{HIDDEN}/step_0/user/task_0/slurm"})
    for pid, title in {10: "4711.extern", 3: "666.0", 11: "666.0"}.items():
        (root / str(pid) / "cmdline").write_text(f"slurmstepd: [{title}]\0\0")
    gpus = [{"profile": "a100", "processes": [{"pid": pid} for pid in pids]}
            for pids in ([1, 2], [3], [4], [5])]
    engine = serve(gpus, "--hpc-job-cgroups", "--proc-root", root, "-c", 100, fields=[TEMPERATURE])
    jobs_become(engine, ["4711", HIDDEN, "4026531841", None])


def test_local_gpus_carry_this_hosts_name_whatever_engine_is_asked_for(serve):
    for node, host in [("", os.uname().nodename), ("n1", "n1")]:
        engine = serve("quadro-x4", "-r", "node7:no-port", fields=[TEMPERATURE],
                       env={"NODE_NAME": node})
        wait_for(lambda: "not attaching" in engine.log())
        assert values_of("Hostname", engine.settled(), TEMPERATURE) == [host] * 4


def pods_become(engine, expected):
    return checked(engine.until(lambda page: values_of("pod", page, TEMPERATURE) == expected))


def test_any_resource_counts_whose_id_names_a_gpu_beyond_doubt(serve, kubelet):
    engine = serve("quadro-x4", "-c", 250, *kubelet.flags, fields=[TEMPERATURE])
    gpus = uuids(engine)
    kubelet.pods = [
        pod("shared", devices(f"{gpus[0]}::3", resource="nvidia.com/gpu.shared")),
        pod("renamed", devices(gpus[1], resource="example.com/rtx")),
        pod("by-mib", devices(*(f"{gpus[2]}::{n}" for n in range(9000)), resource="a.io/gpu-mib")),
        pod("network", devices("3", "nvidia3", b"\xff\0", "x" * 600, resource="example.com/nic"))]
    pods_become(engine, ["shared", "renamed", "by-mib", None])
    assert "ml/network" not in engine.log()


@pytest.mark.parametrize("ids", [1, 9000])
def test_an_id_that_need_not_be_the_gpu_in_use_gives_no_label_and_one_warning(serve, kubelet, ids):
    engine = serve("quadro-x4", "-c", 250, *kubelet.flags, fields=[TEMPERATURE])
    gpus = uuids(engine)
    hami = pod("hami", devices(*(f"{gpus[0]}-{n}" for n in range(7, 7 + ids))))
    for name in "first", "second":
        kubelet.pods = [hami, pod(name, devices(gpus[1]))]
        pods_become(engine, [None, name, None, None])
    [line] = [line for line in engine.log().splitlines() if "ml/hami" in line]
    assert f"{gpus[0]}-7" in line and "--kubernetes-virtual-gpus" in line


def test_a_pod_with_such_an_id_labels_the_gpu_of_its_processes(serve, kubelet, api, proc):
    server = api(lambda *_: {"items": [
        {"metadata": {"name": name, "namespace": "ml", "uid": uid}} for name, uid in UIDS.items()]})
    gpus = [{"profile": "a100"}, {"profile": "a100", "processes": [{"pid": 11, "memory_mib": 900}]}]
    engine = serve(gpus, "-c", 250, *kubelet.flags, "--kubernetes-virtual-gpus", "--proc-root",
                   proc(CGROUPS), fields=[TEMPERATURE, MEMORY], env=server.account.env)
    kubelet.pods = [pod(name, devices(f"{uuids(engine)[0]}-{n}")) for n, name in enumerate("ab")]
    assert pods_become(engine, [None, "a"]).value(MEMORY, 1, pod="a") == 900
    proc({11: CGROUPS[21]})
    pods_become(engine, [None, "b"])


def test_each_compute_instance_has_its_own_pod_and_job(serve, kubelet, tmp_path):
    layout = [{"id": 2, "profile": "3g.40gb", "compute_instances": 3},
              {"id": 1, "profile": "4g.40gb", "compute_instances": 2}]
    engine = serve([{"profile": "h100", "mig": layout}], "-c", 250, *kubelet.flags,
                   "--hpc-job-mapping-dir", tmp_path, fields=[TEMPERATURE])
    pods_become(engine, [None, None])
    gpu = engine.status()["gpus"][0]
    parts = [gpu["instances"][0]["uuid"].replace("-8000-", f"-800{n}-") for n in range(3)]
    for ids in parts, [f"MIG-{gpu['uuid']}/2/{n}" for n in range(3)]:
        names = [f"{letter}{len(ids[0])}" for letter in "abc"]
        kubelet.pods = [pod(name, devices(one, resource="nvidia.com/mig-1c.3g.40gb"))
                        for name, one in zip(names, ids)]
        page = pods_become(engine, [*names, None])
        assert values_of("GPU_I_ID", page, POD_INFO) == ["2"] * 3
    kubelet.pods = [pod("early", devices(f"{parts[1]}::0")), pod("late", devices(f"{parts[1]}::1"))]
    pods_become(engine, ["late", None])
    (tmp_path / parts[2]).write_text("4711\n")
    jobs_become(engine, ["4711", None])


@pytest.fixture
def dra_node(serve, kubelet, api):
    """dra_node({claim: {device: admin access}}): our pod is ml/exporter; others' claims are 404."""
    def start(claims):
        def answer(path, _):
            name = path.rsplit("/", 1)[1]
            if name == "resourceslices":
                return {"items": [{"spec": {"pool": {"name": NODE}, "devices": [
                    {"name": f"gpu-{n}", "attributes": {"uuid": {"string": uuid}}}
                    for n, uuid in enumerate(uuids(engine))]}}]}
            if path == f"/apis/resource.k8s.io/v1beta2/namespaces/ml/resourceclaims/{name}":
                return claims.get(name) and {"status": {"allocation": {"devices": {"results": [
                    {"driver": "gpu.nvidia.com", "pool": NODE, "device": device,
                     **({"adminAccess": True} if admin else {})}
                    for device, admin in claims[name].items()]}}}}

        server = api(answer)
        server.account.put("namespace", "ml")
        engine = serve("quadro-x4", "-c", 250, *kubelet.flags, "--kubernetes-enable-dra",
                       fields=[TEMPERATURE], env={**server.account.env, "HOSTNAME": "exporter"})
        engine.requests = server.requests
        return engine
    return start


EVERY_GPU = [f"gpu-{n}" for n in range(4)]


def watcher(name):
    return pod(name, *(dra_claim("all", device) for device in EVERY_GPU))


def test_an_admin_claim_holds_nothing(dra_node, kubelet):
    engine = dra_node({"all": dict.fromkeys(EVERY_GPU, True), "work": {"gpu-1": False},
                       "mixed": {"gpu-2": True, "gpu-3": False}})
    kubelet.pods = [watcher("exporter"), watcher("monitor"), pod("job", dra_claim("work", "gpu-1")),
                    pod("both", dra_claim("mixed", "gpu-2"), dra_claim("mixed", "gpu-3"))]
    page = pods_become(engine, [None, "job", None, "both"])
    assert values_of("pod", page, POD_INFO) == ["job", "both"]
    kubelet.pods = kubelet.pods[:3]
    pods_become(engine, [None, "job", None, None])
    assert sum("v1beta2/namespaces" in path for path, *_ in engine.requests) == 3


def test_our_own_claim_holds_nothing_where_claims_cannot_be_read(dra_node, kubelet):
    engine = dra_node({})
    kubelet.pods = [watcher("exporter"), pod("job", dra_claim("work", "gpu-1"))]
    pods_become(engine, [None, "job", None, None])
    wait_for(lambda: sum(path.endswith("/work") for path, *_ in engine.requests) > 6)
    assert engine.log().count("cannot read which DRA claims have admin access") == 1
