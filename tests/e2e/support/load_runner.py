"""Running the GPU tests one at a time, with tests/programs/run_load.c."""

import json
import os
import subprocess

from harness import BUILD

PIPES = ["fp64", "fp32", "integer", "tensor-fp16", "tensor-bf16", "tensor-tf32", "tensor-int8",
         "tensor-fp8", "tensor-fp64"]


def start_load(test, world=None, gpus=(0,), **numbers):
    env = dict(os.environ)
    if world:
        uuids = [gpu["uuid"] for gpu in world.gpus()]
        env.update(WARPGAUGE_SIM_WORLD=world.path, LD_LIBRARY_PATH=world.libraries,
                   CUDA_VISIBLE_DEVICES=",".join(uuids[gpu] for gpu in gpus))
    words = [f"{key}={value}" for key, value in numbers.items()]
    return subprocess.Popen([BUILD / "programs/run_load", test, *words], env=env,
                            stdout=subprocess.PIPE)


def run_load(*arguments, **numbers):
    with start_load(*arguments, **numbers) as process:
        try:
            output = process.communicate(timeout=120)[0]
        finally:
            process.kill()
    assert process.returncode == 0
    return json.loads(output)
