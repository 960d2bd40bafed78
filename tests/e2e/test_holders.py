"""Every job and pod that holds a device is named on its rows, and nobody else is."""

import os

from test_workloads import TEMPERATURE, jobs_become, proc_fixture, values_of  # noqa: F401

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
        engine = serve("quadro-x4", "-r", "node7.invalid:5555", fields=[TEMPERATURE],
                       env={"NODE_NAME": node})
        assert values_of("Hostname", engine.settled(), TEMPERATURE) == [host] * 4
