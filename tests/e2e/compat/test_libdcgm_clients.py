"""Each of DCGM's clients gets the scenario's values, embedded and over TCP."""

import concurrent.futures
import functools
import json
import os
import subprocess
import sys

import pytest

import dcgm_clients
from harness import BUILD, ROOT, SANITIZED
from wire import tcp_address

# The figures that differ between the two GPUs show that no value went to the wrong one.
GPUS = [{"profile": "h100", "load": {"like": "tensor", "power_w": 431, "temperature_c": 61}},
        {"profile": "h100", "load": {"like": "memory", "power_w": 287, "temperature_c": 48}}]
NAME = "NVIDIA H100 80GB HBM3"
BUS_IDS = ["00000000:10:00.0", "00000000:11:00.0"]
TRUTH = [{"50": NAME, "deviceName": NAME, "150": 61, "155": 431, "160": 700, "203": 98,
          "1001": 0.978, "1002": 0.943, "1004": 0.916, "1005": 0.233, "health": [0], "235": 5},
         {"50": NAME, "deviceName": NAME, "150": 48, "155": 287, "160": 700, "203": 99,
          "1001": 0.987, "1002": 0.981, "1004": 0, "1005": 0.887, "health": [0], "235": 5}]
NEEDS = {"go_dcgm": "uuid pciBusId peers 150 155 203 235",
         "dcgm_exporter": "uuid deviceName peers 150 155 203 1001 1004 1005",
         "opentelemetry": "uuid 150 155 203 1002 1004 1005",
         "dcgm_reader": "uuid 150 155 203 1004",
         "nvsentinel": "uuid health",
         "slurm_job_exporter": "uuid 50 54 155 1002 1004 1005",
         "triton": "pciBusId 155 160 203",
         "dynolog": "50 155 1001 1002 1004 1005",
         "ldms": "54 150 155 203"}


def output(*command, **variables):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, timeout=120,
                          env={**os.environ, **{k: str(v) for k, v in variables.items()}})
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@functools.cache
def sanitizer_for_python():
    return {"LD_PRELOAD": output("cc", "-print-file-name=libasan.so").strip(),
            "LSAN_OPTIONS": "detect_leaks=0"} if SANITIZED else {}


def truth_of(world):
    return [{**TRUTH[i], "uuid": gpu["uuid"], "54": gpu["uuid"], "pciBusId": BUS_IDS[i],
             "peers": [BUS_IDS[1 - i]]} for i, gpu in enumerate(world.gpus())]


def assert_true(found, world, keys):
    assert sorted(found) == ["0", "1"]
    for gpu, truth in enumerate(truth_of(world)):
        assert {key: found[str(gpu)].get(key) for key in keys} == {
            key: pytest.approx(truth[key], abs=0.005) if isinstance(truth[key], (int, float))
            else truth[key] for key in keys}


@pytest.mark.parametrize("client", dcgm_clients.CLIENTS)
def test_a_clients_calls_embedded_and_over_tcp(client, make_world, serve):
    def replay(world, *address):
        found = output(sys.executable, dcgm_clients.__file__, BUILD / "libdcgm.so.4", client,
                       *address, WARPGAUGE_SIMULATE=world.path, WARPGAUGE_SOCKET="none",
                       **sanitizer_for_python())
        assert_true(json.loads(found), world, NEEDS[client].split())

    with concurrent.futures.ThreadPoolExecutor() as pool:
        embedded = pool.submit(replay, make_world(GPUS))
        engine = serve(GPUS, "--dcgm-address", "127.0.0.1:0")
        replay(engine.world, "%s:%d" % tcp_address(engine))
        embedded.result()


def test_a_c_program_links_against_the_installed_library(tmp_path, make_world, serve):
    for component in ("main", "dcgm-names"):
        output("cmake", "--install", BUILD, "--prefix", tmp_path / "first",
               "--component", component)
    prefix = (tmp_path / "first").rename(tmp_path / "some other place")
    libraries = next(prefix.glob("**/libdcgm.so")).parent
    assert os.readlink(libraries / "libdcgm.so") == "libdcgm.so.4"  # dynolog reads the digit
    output("cc", "-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror",
           *["-fsanitize=address,undefined"] * SANITIZED, ROOT / "tests/libdcgm/like_triton.c",
           "-I", prefix / "include", "-L", libraries, "-ldcgm", "-o", tmp_path / "client")
    world = make_world(GPUS)
    address = "%s:%d" % tcp_address(serve(world, "--dcgm-address", "127.0.0.1:0"))
    for arguments in ([], [address]):
        found = output(tmp_path / "client", *arguments, LD_LIBRARY_PATH=libraries, PATH="",
                       WARPGAUGE_SIMULATE=world.path, WARPGAUGE_SOCKET="none")
        assert_true(json.loads(found), world, NEEDS["triton"].split())
