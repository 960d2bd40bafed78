"""The simulator's tool and stand-in libraries, called as the engine calls them."""
import _ctypes
import ctypes as C
import faulthandler
import json
import multiprocessing
import os
import re
import shutil
import signal
import subprocess
import time
import uuid

import pytest
from pytest import approx

import harness
from harness import BUILD, ROOT

SIZE, POINTER, INT, U64 = C.c_size_t, C.c_void_p, C.c_int, C.c_uint64
MIB = 1 << 20
PCT = ".avg.pct_of_peak_sustained_elapsed"
TRIAGE = "TPC.TriageCompute."
GRAPHICS, SM = "gr__cycles_active" + PCT, "sm__cycles_active" + PCT
OCCUPANCY = "tpc__warps_active_shader_cs_realtime" + PCT
DMMA = "SM_C.TriageCompute.smsp__pipe_tensor_op_dmma_cycles_active" + PCT
SYSCLK, TIME = 0, 1


class FieldValue(C.Structure):
    _fields_ = [("id", INT), ("scope", INT), ("times", U64 * 2), ("type", INT), ("result", INT),
                ("value", U64)]


class GpmMetric(C.Structure):
    _fields_ = [("id", INT), ("result", INT), ("value", C.c_double), ("names", POINTER * 3)]


class GpmQuery(C.Structure):
    _fields_ = [("version", INT), ("count", INT), ("earlier", POINTER), ("later", POINTER),
                ("metrics", GpmMetric * 333)]


def tool(*arguments, **options):
    return subprocess.run([harness.SIM, *map(str, arguments)], capture_output=True,
                          text=True, stdin=subprocess.DEVNULL, timeout=30, **options)


def scenario_of(*gpus, **keys):
    return {"version": 1, "gpus": list(gpus), **keys}


def prepare(folder, scenario):
    if isinstance(scenario, dict):
        (folder / "scenario.json").write_text(json.dumps(scenario))
        scenario = folder / "scenario.json"
    return tool("prepare", scenario, folder / "world")


class Machine:
    """A world and private copies of the libraries, which each attach to one world for life."""

    def __init__(self, folder, scenario):
        done = prepare(folder, scenario)
        assert done.returncode == 0, done.stderr
        self.world = folder / "world"
        copies = shutil.copytree(done.stdout.strip(), folder / "lib")
        self.libraries = {path.name: C.CDLL(str(path)) for path in copies.iterdir()}
        self.nvml = self.libraries["libnvidia-ml.so.1"]
        self.cuda = self.libraries["libcuda.so.1"]
        assert self.nvml.nvmlInit_v2() == 0

    def state(self, gpu=0):
        return json.loads(tool("state", self.world).stdout)["gpus"][gpu]

    def device(self, gpu=0):
        handle = POINTER()
        assert self.nvml.nvmlDeviceGetHandleByIndex_v2(gpu, C.byref(handle)) == 0
        return handle

    def field(self, field_id, gpu=0):
        entry = FieldValue(id=field_id, scope=-1)
        assert self.nvml.nvmlDeviceGetFieldValues(self.device(gpu), 1, C.byref(entry)) == 0
        return entry

    def utilization(self):
        rates = (C.c_uint * 2)()
        assert self.nvml.nvmlDeviceGetUtilizationRates(self.device(), rates) == 0
        return rates[0]

    def gpm_samples(self, seconds_apart):
        samples = POINTER(), POINTER()
        for sample, pause in zip(samples, (seconds_apart, 0)):
            assert self.nvml.nvmlGpmSampleAlloc(C.byref(sample)) == 0
            assert self.nvml.nvmlGpmSampleGet(self.device(), sample) == 0
            time.sleep(pause)
        return samples

    def gpm(self, earlier, later, *ids):
        query = GpmQuery(1, len(ids), earlier, later)
        for metric, metric_id in zip(query.metrics, ids):
            metric.id = metric_id
        return self.nvml.nvmlGpmMetricsGet(C.byref(query)), query.metrics[:len(ids)]

    def cuda_uuids(self):
        count, raw = INT(), C.create_string_buffer(16)
        assert self.cuda.cuInit(0) == 0 and self.cuda.cuDeviceGetCount(C.byref(count)) == 0
        for ordinal in range(count.value):
            assert self.cuda.cuDeviceGetUuid(raw, ordinal) == 0
            yield f"GPU-{uuid.UUID(bytes=raw.raw)}"

    def cupti(self, function, *members, size_error=0):
        """Returns the result, then each member of the parameter block as the call left it."""
        members = [SIZE(), POINTER(), *members]
        fields = [(f"m{i}", type(member)) for i, member in enumerate(members)]
        block = type("Block", (C.Structure,), {"_fields_": fields})(*members)
        last = getattr(type(block), fields[-1][0])
        block.m0 = last.offset + last.size + size_error
        result = getattr(self.libraries["libcupti.so.13"], "cupti" + function)(C.byref(block))
        return result, *(getattr(block, name) for name, _ in fields[2:])

    def ok(self, function, *members):
        result, *values = self.cupti(function, *members)
        assert result == 0, function
        return values

    def host(self, chip, availability=None):
        return self.cupti("ProfilerHostInitialize", INT(1), C.c_char_p(chip),
                          address(availability), POINTER())


def address(memory):
    return C.cast(memory, POINTER)


class Session:
    """PM sampling on CUDA's device 0, one step at a time."""

    def __init__(self, machine, *metrics):
        self.machine, self.ok = machine, machine.ok
        self.names = (C.c_char_p * len(metrics))(*(name.encode() for name in metrics))
        self.ok("ProfilerInitialize")
        self.chip = self.ok("DeviceGetChipName", SIZE(0), C.c_char_p())[1]

    def availability(self):
        result, _, size, _ = self.machine.cupti("PmSamplingGetCounterAvailability", SIZE(0),
                                                SIZE(), POINTER())
        self.available = C.create_string_buffer(size)
        return result or self.machine.cupti("PmSamplingGetCounterAvailability", SIZE(0),
                                            SIZE(size), address(self.available))[0]

    def add_metrics(self, available=None):
        self.host = POINTER(self.machine.host(self.chip, available)[-1])
        return self.machine.cupti("ProfilerHostConfigAddMetrics", self.host, address(self.names),
                                  SIZE(len(self.names)))[0]

    def enable(self):
        assert self.add_metrics() == 0
        size = SIZE(self.ok("ProfilerHostGetConfigImageSize", self.host, SIZE())[1])
        self.config = size, address(C.create_string_buffer(size.value))
        self.ok("ProfilerHostGetConfigImage", self.host, *self.config)
        self.passes = self.ok("ProfilerHostGetNumOfPasses", *self.config, SIZE())[2]
        self.sampler = POINTER(self.ok("PmSamplingEnable", SIZE(0), POINTER())[1])
        return self

    def configure(self, interval=10**7, trigger=TIME, buffer_bytes=8 * MIB):
        return self.machine.cupti("PmSamplingSetConfig", self.sampler, *self.config,
                                  SIZE(buffer_bytes), U64(interval), INT(trigger), INT(0))[0]

    def start(self, room=500, **options):
        assert self.enable().configure(**options) == 0
        size = self.ok("PmSamplingGetCounterDataSize", self.sampler, address(self.names),
                       SIZE(len(self.names)), C.c_uint32(room), SIZE())[-1]
        self.image = address(C.create_string_buffer(size)), SIZE(size)
        self.ok("PmSamplingStart", self.sampler)
        return self

    def decode(self, after):
        """Returns the result, the stop reason and the overflow flag."""
        time.sleep(after)
        self.ok("PmSamplingCounterDataImageInitialize", self.sampler, *reversed(self.image))
        result, *_, reason, overflow = self.machine.cupti(
            "PmSamplingDecodeData", self.sampler, *self.image, INT(), C.c_uint8())
        return result, reason, overflow

    def samples(self):
        """Each is its start, its end and then the values."""
        count = self.ok("PmSamplingGetCounterDataInfo", *self.image, SIZE(), SIZE(), SIZE())[-1]
        values, samples = (C.c_double * len(self.names))(), []
        for index in map(SIZE, range(count)):
            times = self.ok("PmSamplingCounterDataGetSampleInfo", self.sampler, *self.image, index,
                            U64(), U64())[-2:]
            self.ok("ProfilerHostEvaluateToGpuValues", self.host, *self.image, index,
                    address(self.names), SIZE(len(self.names)), address(values))
            samples.append([*times, *values])
        return samples


@pytest.fixture
def boot(tmp_path, monkeypatch, plain_build):
    """Python cannot load a sanitized library."""
    machines = []

    def boot_machine(scenario=None, **gpu):
        machines.append(Machine(tmp_path, scenario or scenario_of({"profile": "h100", **gpu})))
        return machines[-1]

    monkeypatch.setenv("WARPGAUGE_SIM_WORLD", str(tmp_path / "world"))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    yield boot_machine
    for machine in machines:
        for library in machine.libraries.values():
            _ctypes.dlclose(library._handle)


def exit_code_of(action):
    child = multiprocessing.get_context("fork").Process(
        target=lambda: (faulthandler.disable(), action()))
    child.start()
    child.join()
    return child.exitcode


@pytest.mark.parametrize("path", sorted((ROOT / "sim/scenarios").rglob("*.json")),
                         ids=lambda path: path.stem)
def test_shipped_scenarios_are_found_by_name(tmp_path, path):
    done = prepare(tmp_path, path.stem)
    folder = "lib-470" if path.stem == "k80" else "lib"
    assert done.stdout == f"{BUILD}/sim/{folder}\n", done.stderr
    assert tool("libraries", tmp_path / "world").stdout == done.stdout


def test_an_unknown_scenario_lists_the_shipped_ones(tmp_path):
    done = prepare(tmp_path, "h101")
    assert done.returncode == 1 and "  a100-x8\n" in done.stderr and "  faults/" in done.stderr


def h100(**keys):
    return scenario_of({"profile": "h100", **keys})


@pytest.mark.parametrize("scenario, message", [
    ({"version": 2, "gpus": []}, "version: expected 1"),
    ({"version": 1}, "gpus: missing"),
    (scenario_of(gpu=[]), 'gpu: unknown key; the nearest is "gpus"'),
    (scenario_of({"profile": "h900"}), "gpus[0].profile: expected one of k80, t4"),
    (scenario_of({"profile": "k80"}, {"profile": "h100"}), "gpus[1].profile: h100 needs driver"),
    (scenario_of(*[{"profile": "t4", "count": 65}] * 2), "gpus: 130 GPUs; the limit is 128"),
    (scenario_of({"profile": "t4", "nvlink": True}), "gpus[0].nvlink: t4 has no NVLink"),
    (h100(load="busy"), 'gpus[0].load: unknown load "busy"; the loads are idle'),
    (h100(load={"sm": 50}), "gpus[0].load.sm: expected a number from 0 to 1"),
    (h100(load={"seconds": 1}), "gpus[0].load.seconds: unknown key"),
    (h100(load=[{"seconds": 1}, {"sm": 1}]), "gpus[0].load[1].seconds: missing"),
    (h100(load=[{"seconds": 0}]), "gpus[0].load[0].seconds: expected a number from 0.001"),
    (h100(load=[]), "gpus[0].load: expected 1 to 32 phases"),
    (h100(name="x" * 64), "gpus[0].name: expected a string of at most 63 bytes"),
    (h100(unsupported=["nvmlInit_v2"]), 'gpus[0].unsupported[0]: "nvmlInit_v2" is not'),
    (h100(fields={"ecc": 1}), "gpus[0].fields.ecc: the key must be an NVML field id"),
    ({**h100(), "faults": [{"gpu": 1}]}, "faults[0].gpu: expected a whole number from 0 to 0"),
    ({**h100(), "faults": [{"gpu": 0}]}, "faults[0]: "),
])
def test_a_bad_scenario_is_explained_and_spares_the_world(tmp_path, scenario, message):
    prepare(tmp_path, "k80")
    done = prepare(tmp_path, scenario)
    assert done.returncode == 1 and f"scenario.json: {message}" in done.stderr
    assert tool("libraries", tmp_path / "world").stdout.endswith("lib-470\n")


@pytest.mark.parametrize("text, line, advice", [
    (b'{\n"version": 1,\n}', 3, "no comma before"), (b"// mine\n{}", 1, "no comments"),
    (b"", 1, "empty"), (b'"20 \xb0C"', 1, "save it as UTF-8")])
def test_broken_json_gives_the_line_and_the_likely_cause(tmp_path, text, line, advice):
    (tmp_path / "bad.json").write_bytes(text)
    message = prepare(tmp_path, tmp_path / "bad.json").stderr
    assert f"bad.json:{line}:" in message and advice in message


def test_another_file_is_not_a_world_and_is_kept(tmp_path):
    (tmp_path / "world").write_text("notes")
    done = tool("libraries", tmp_path / "world")
    assert (done.returncode, done.stdout, done.stderr) == (1, "", "")
    assert "is not a world" in prepare(tmp_path, "h100").stderr
    assert (tmp_path / "world").read_text() == "notes"


def test_128_gpus_in_an_inherited_memfd(tmp_path):
    (tmp_path / "big.json").write_text(json.dumps(h100(count=128)))
    with open(os.memfd_create("world")) as world:
        path, inherit = f"/proc/self/fd/{world.fileno()}", {"pass_fds": [world.fileno()]}
        assert tool("prepare", tmp_path / "big.json", path, **inherit).returncode == 0
        state = json.loads(tool("state", path, **inherit).stdout)
    assert len({gpu["uuid"] for gpu in state["gpus"]}) == 128


@pytest.mark.parametrize("header, library", [
    ("nvml", "libnvidia-ml.so.1"), ("cuda", "libcuda.so.1"), ("cupti", "libcupti.so.13")])
def test_every_function_of_the_engine_is_offered(boot, header, library):
    declarations = (ROOT / f"src/sources/nvidia/abi/{header}_abi.h").read_text()
    symbols = re.findall(r"^ +X\((\w+),", declarations, re.M)
    loaded = boot().libraries[library]
    assert symbols and [name for name in symbols if not hasattr(loaded, name)] == []


def test_driver_470_lacks_what_came_later(boot):
    machine, version = boot("k80"), INT()
    assert "libcupti.so.13" not in machine.libraries
    assert not hasattr(machine.nvml, "nvmlGpmSampleGet")
    assert not hasattr(machine.nvml, "nvmlDeviceGetMemoryInfo_v2")
    assert hasattr(machine.nvml, "nvmlDeviceGetCurrentClocksThrottleReasons")
    assert machine.cuda.cuDriverGetVersion(C.byref(version)) == 0 and version.value == 11040
    assert machine.field(230).result == 3


def test_cuda_counts_backwards(boot):
    machine = boot(count=3)
    assert list(machine.cuda_uuids()) == [machine.state(gpu)["uuid"] for gpu in (2, 1, 0)]


def test_cuda_sees_only_visible_devices(boot, monkeypatch):
    machine = boot(count=3)
    visible = [machine.state(gpu)["uuid"] for gpu in (0, 2)]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", ",".join(visible))
    assert list(machine.cuda_uuids()) == visible


def test_a_scenario_sets_fields_and_removes_functions(boot):
    machine = boot(fields={"4": 7, "83": None}, unsupported=["nvmlDeviceGetPowerUsage"],
                   nvlink=False)
    assert (machine.field(4).result, machine.field(4).value) == (0, 7)
    for missing in map(machine.field, (83, 138, 30)):
        assert missing.result == 3 and missing.value > 1 << 62
    assert machine.nvml.nvmlDeviceGetPowerUsage(machine.device(), C.byref(INT())) == 3


def test_totals_run_on_across_a_switch_of_load(boot):
    machine = boot(load={"like": "tensor", "power_w": 500})
    assert machine.utilization() == 98
    time.sleep(0.1)
    before = machine.field(83).value
    assert tool("load", machine.world, 0, '{"power_w": 0}').returncode == 0
    after = machine.field(83).value
    time.sleep(0.5)
    assert 50_000 <= before < after == machine.field(83).value == machine.state()["energy_mj"]
    assert machine.utilization() == 0


def test_readings_are_integrals_of_the_phases(boot):
    machine = boot(load=[{"seconds": 0.001, "util": 100, "sm": 1}, {"seconds": 0.003}])
    session = Session(machine, SM).start(interval=8 * 10**6)
    session.decode(after=0.05)
    assert machine.utilization() == 25
    assert [sample[2] for sample in session.samples()[1:4]] == approx([25] * 3)


def test_gpm_values_and_traps(boot):
    machine = boot(load={"like": "tensor", "pcie_rx": 1_024_000_000})
    earlier, later = machine.gpm_samples(0.11)
    result, metrics = machine.gpm(earlier, later, 1, 2, 3, 5, 10, 21, 20, 100, 164)
    assert result == 0 and [metric.result for metric in metrics] == [0] * 7 + [3, 2]
    assert [m.value for m in metrics[:7]] == approx([97.8, 94.3, 13.9, 91.6, 23.3, 1000, 0.512])
    assert machine.gpm(later, later, 1)[0] == 2
    for pair in (later, earlier), machine.gpm_samples(0):
        result, metrics = machine.gpm(*pair, 21)
        assert (result, metrics[0].result, metrics[0].value) == (0, 0, 0)


def test_pm_samples_follow_the_load_after_a_junk_one(boot):
    session = Session(boot(load="tensor"), GRAPHICS, SM, "pcie__write_bytes.sum",
                      "sys__cycles_elapsed.max").start()
    assert session.decode(after=0.05) == (0, 2, 0)
    first, second, *_ = session.samples()
    assert first[1] - first[0] > 3e8 and first[2] < 10
    assert second[0] == first[1] == second[1] - 10**7 and abs(second[0] / 1e9 - time.time()) < 60
    assert second[2:] == approx([97.8, 94.3, 5242.88, 1.66e7])


def test_the_fma_pipe_counts_fp16_work(boot):
    fma = TRIAGE + "sm__inst_executed_pipe_fma_realtime.avg.per_cycle_elapsed"
    session = Session(boot(load={"fp32": 0.25, "fp16": 0.5}), fma).start()
    session.decode(after=0.03)
    assert session.samples()[1][2] == approx(3)


@pytest.mark.parametrize("interval_ms, percent", [(20, 82.3), (100, 100 * 2**32 / (64 * 1.98e8))])
def test_the_warp_counter_saturates(boot, interval_ms, percent):
    session = Session(boot(load="memory"), OCCUPANCY).start(interval=interval_ms * 10**6)
    session.decode(after=0.21)
    assert session.samples()[1][2] == approx(percent)


def test_a_full_image_loses_records(boot):
    session = Session(boot(), GRAPHICS).start(room=2)
    assert session.decode(after=0.06) == (0, 1, 0)
    last_end = session.samples()[-1][1]
    session.decode(after=0.02)
    assert session.samples()[0][0] >= last_end + 4 * 10**7


def test_overflow_lasts_until_the_session_is_rebuilt(boot):
    machine = boot()
    session = Session(machine, GRAPHICS).start(interval=10**5, buffer_bytes=MIB)
    assert session.decode(after=0.1) == session.decode(after=0) == (8, 0, 1)
    assert session.samples() == []
    machine.ok("PmSamplingDisable", session.sampler)
    assert Session(machine, GRAPHICS).start().decode(after=0.02) == (0, 2, 0)


FMA_FP16 = "sm__inst_executed_pipe_fma_type_fp16" + PCT
PIPES = [TRIAGE + name + PCT for name in (
    "sm__inst_executed_pipe_fma_realtime", "sm__inst_executed_pipe_alu_realtime",
    "sm__pipe_fp64_cycles_active_realtime", "sm__pipe_tensor_cycles_active_realtime")]


@pytest.mark.parametrize("gpu, metrics, floods", [
    ({"load": "ffma"}, [SM, OCCUPANCY, *PIPES[:3]], False),
    ({"load": "ffma"}, PIPES, True),
    ({"load": "idle"}, PIPES, False),
    ({"load": "ffma"}, [FMA_FP16, *PIPES[:3]], False),
    ({"load": "ffma"}, [FMA_FP16, SM], True),
    ({"load": "ffma", "flood_mb_per_s": 100}, [SM], True),
    ({"load": "ffma", "flood_mb_per_s": 100}, [GRAPHICS], False),
])
def test_an_overfull_bank_floods_the_buffer(boot, gpu, metrics, floods):
    assert Session(boot(**gpu), *metrics).start().decode(after=0.1)[2] == floods


@pytest.mark.parametrize("profile, metrics, trigger, passes, result", [
    ("t4", [GRAPHICS], TIME, 1, 27),
    ("a100", [GRAPHICS], TIME, 1, 27),
    ("a100", [GRAPHICS], SYSCLK, 1, 0),
    ("rtx-4080", [GRAPHICS], TIME, 1, 0),
    ("t4", ["dram__read_throughput" + PCT], SYSCLK, 2, 27),
    ("t4", ["dramc__read_throughput" + PCT], SYSCLK, 1, 0),
    ("h100", ["sm__pipe_fma_cycles_active" + PCT], TIME, 1, 27),
    ("h100", [DMMA, SM], TIME, 2, 27),
    ("h100", [DMMA, *PIPES[:3]], TIME, 1, 0),
])
def test_what_the_hardware_refuses(boot, profile, metrics, trigger, passes, result):
    session = Session(boot(profile=profile), *metrics).enable()
    assert (session.passes, session.configure(trigger=trigger)) == (passes, result)


def test_names_are_checked(boot):
    machine = boot(nvlink=False)
    assert machine.host(b"gh100")[0] == 46
    for name in "sm__nothing.sum", "sm__cycles_active", "sm__inst_executed_pipe_fp16.sum":
        assert Session(machine, name).add_metrics() == 999
    link = Session(machine, "nvltx__bytes.sum")
    assert link.availability() == 0
    assert (link.add_metrics(), link.add_metrics(link.available)) == (0, 999)
    assert machine.cupti("ProfilerInitialize", size_error=-8)[0] == 1


def test_every_listed_metric_can_be_added(boot):
    machine, names = boot(), C.POINTER(C.c_char_p)
    host = POINTER(machine.host(b"GH100")[-1])
    for kind in map(INT, range(3)):
        *_, bases, count = machine.ok("ProfilerHostGetBaseMetrics", host, kind, names(), SIZE())
        assert count > 0
        for base in bases[:count]:
            *_, length, suffixes = machine.ok("ProfilerHostGetSubMetrics", host, kind,
                                              C.c_char_p(base), SIZE(), names())
            full = [(base + suffix).decode() for suffix in suffixes[:length]]
            assert Session(machine, *full).add_metrics() == 0


def test_admin_only_profiling(boot):
    machine = boot({**h100(), "profiling_admin_only": True})
    assert Session(machine, GRAPHICS).availability() == 35


def test_misuse_crashes(boot):
    machine = boot()
    session = Session(machine, GRAPHICS).start()
    assert exit_code_of(session.configure) == -signal.SIGSEGV
    machine.ok("ProfilerHostDeinitialize", session.host)
    assert exit_code_of(
        lambda: machine.cupti("ProfilerHostDeinitialize", session.host)) == -signal.SIGSEGV


def test_one_owner_whose_claim_dies_with_it(boot):
    machine = boot()
    session = Session(machine, GRAPHICS).enable()

    def ownership():
        return tuple(map(machine.state().get, ("owner", "sessions", "unclean_exits")))

    with subprocess.Popen([harness.SIM, "hold", machine.world, "0"], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == "held\n"
        assert ownership() == (holder.pid, 1, 0)
        assert (session.availability(), session.configure()) == (26, 26)
        holder.kill()
    assert ownership() == (None, 1, 1)
    assert session.configure() == 0
    assert ownership() == (os.getpid(), 2, 1)
    assert tool("hold", machine.world, 0).returncode == 1
    machine.ok("PmSamplingDisable", session.sampler)
    assert tool("hold", machine.world, 0).stdout == "held\n"
    assert ownership() == (None, 3, 1)
