"""What NVIDIA's headers say in their comments, and what warpgauge makes of it."""

import re

import pytest

from faults import all_at_once, gpus, node
from harness import ROOT, SM, ask, wait_for
from sources.test_abi import SDKS

needs_headers = pytest.mark.skipif(not SDKS, reason="WARPGAUGE_NVIDIA_SDKS names no headers")


def documented_results(sdk, library):
    """By each function that we call, the failures that its comment lists."""
    text = "".join(path.read_text() for path in (sdk / "include").glob(
        "cupti_*.h" if library == "cupti" else f"{library}.h"))
    comments = {}
    for comment, rest in re.findall(r"/\*\*(.*?)\*/([^/;]*)", text, re.S):
        if declared := re.search(r"(?:DECLDIR|CUDAAPI|CUPTIAPI) +(\w+) *\(", rest):
            comments.setdefault(declared[1], comment)
    header = ROOT / f"src/sources/nvidia/abi/{library}_abi.h"
    ours = re.findall(r"^ +X\((\w+),", header.read_text(), re.M)
    return {name: set(re.findall(rf"{library.upper()}_ERROR_([A-Z_]+)",
                                 comments.get(name) or comments.get(name.removesuffix("_v2"), "")))
            for name in ours}


@needs_headers
@pytest.mark.parametrize("library", ["nvml", "cuda", "cupti"])
def test_every_documented_failure_has_a_meaning(library):
    source = (ROOT / f"src/sources/nvidia/abi/{library}.c").read_text()
    known = set(re.findall(r"(?:MEANING|HINTED)\(([A-Z_]+),", source))
    for sdk in SDKS:
        results = documented_results(sdk, library)
        assert sum(map(bool, results.values())) > 0.8 * len(results)
        assert {name: codes - known for name, codes in results.items() if codes - known} == {}


def refuse(folder, call, code, status, words, remedy):
    scenario = {"gpus": gpus("pm"), "faults": [{"kind": "error", "call": call, "code": code}]}
    with node(folder, scenario, "-c", 300, fields=[SM]) as engine:
        def refused():
            return [field for gpu in ask(engine, "status")["status"]["gpus"]
                    for field in gpu["fields"] if call in field.get("reason", {}).get("text", "")]

        field = wait_for(refused)[0]
        assert field["status"] == status and words in field["reason"]["text"], field
        assert remedy in field["reason"]["remedy"], field


def test_a_refusal_names_its_cause_and_gets_a_fitting_remedy(tmp_path):
    all_at_once(tmp_path, refuse, [
        ("cuInit", 34, "no_library", "stub", "the driver's libcuda.so.1"),
        ("cuInit", 802, "error", "nvidia-fabricmanager", "retried"),
        ("cuInit", 804, "no_library", "cuda-compat", "the driver's libcuda.so.1"),
        ("cuptiPmSamplingEnable", 41, "unsupported", "CONFIDENTIAL", "does not offer it"),
    ])


def test_temperature_outlives_its_deprecated_call(serve):
    fields = ["DCGM_FI_DEV_GPU_TEMP"]
    fault = {"kind": "error", "gpu": 1, "call": "nvmlDeviceGetTemperature", "code": 26}
    engine = serve({"gpus": gpus("gpm", 2), "faults": [fault]}, "--allow-injection", fields=fields)
    page = engine.settled()
    assert page.value(fields[0], 1) == page.value(fields[0], 0) > 0
    assert ask(engine, "list_faults")["faults"][0]["fired"] > 0
