"""`warpgauge profile` on the simulator."""

import collections
import contextlib
import functools
import os
import shutil
import signal
import stat
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from capture_file import COPY, RANGE, Capture, read_if_there
from harness import BUILD, PROGRAM, ROOT, SANITIZED, SM, children_of, run, wait_for

H100 = {"profile": "h100"}
STEP = "launch('gemm', 20000, tensor=0.8, dram=0.2); wait()"


@functools.cache
def python_environment():
    """Python must load the sanitizer's runtime before it can load our libraries."""
    words = ["env", f"PYTHONPATH={ROOT / 'tests/e2e/support'}"]
    if not SANITIZED:
        return words
    needed = subprocess.run(["ldd", PROGRAM], capture_output=True, text=True).stdout.split()
    runtime = next(word for word in needed if word.startswith("/") and "libasan" in word)
    return [*words, f"LD_PRELOAD={runtime}",
            f"ASAN_OPTIONS={os.environ.get('ASAN_OPTIONS', '')}:detect_leaks=0"]


def python(code):
    return [*python_environment(), sys.executable, "-S", "-c",
            "from cuda_program import *\n" + textwrap.dedent(code)]


class Profiler:
    def __init__(self, world, folder):
        self.world, self.folder, self.out = world, folder, folder / "out.wgc"

    def line(self, command, flags):
        return ["profile", "--simulate", self.world.path, "--rate", 1000, "-o", self.out, *flags,
                "--", *(python(command) if isinstance(command, str) else command)]

    def run(self, command, *flags, status=0, **options):
        self.done = run(*self.line(command, flags), **options)
        assert self.done.returncode == status, self.done.stderr
        assert not any(gpu["owner"] or gpu["unclean_exits"] for gpu in self.world.gpus())
        return read_if_there(self.out)

    @contextlib.contextmanager
    def started(self, command, *flags):
        """The command ends when its input does."""
        with subprocess.Popen([PROGRAM, *map(str, self.line(command, flags))], text=True,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              stderr=subprocess.PIPE) as process:
            yield process

    def until(self, condition):
        return wait_for(lambda: (now := read_if_there(self.out)) and condition(now) and now, 60)


@pytest.fixture
def on(make_world, tmp_path):
    return lambda scenario: Profiler(make_world(scenario), tmp_path)


@pytest.fixture
def profiler(on):
    return on([H100])


def names(events):
    return [event.name for event in events]


def notes(capture):
    return " ".join(f"[{note['topic']}] {note['text']}" for note in capture.notes)


def mean_inside(capture, kernel, metric):
    at = 2 + capture.names.index(metric)
    inside = [sample[at] for sample in capture.samples
              if kernel.start <= sample[0] and sample[1] <= kernel.end]
    return sum(inside) / len(inside)


def test_with_no_gpu_and_no_command_it_profiles_a_training_job(tmp_path):
    (tmp_path / "profile-1.wgc").write_text("precious")
    done = run("profile", "--simulate", "idle", "--rate", 1000, cwd=tmp_path,
               env={**os.environ, "TMPDIR": str(tmp_path)})
    assert (done.returncode, done.stdout) == (0, "trained for 40 steps\n"), done.stderr
    assert "SIMULATED" in done.stderr and "saved as profile-2.wgc" in done.stderr
    assert sorted(os.listdir(tmp_path)) == ["profile-1.wgc", "profile-2.wgc"]
    capture = Capture(tmp_path / "profile-2.wgc")
    assert collections.Counter(kernel.range for kernel in capture.kernels) == {
        "forward": 480, "loss": 40, "backward": 240, "optimizer": 40}
    assert not capture.notes and capture.mean("sm_clock") == pytest.approx(1.98e9)


def test_kernels_copies_ranges_and_graphs_lie_on_the_samples_clock(profiler):
    capture = profiler.run(r"""
        with nvtx("step"):
            use()
            copy_to_gpu(32 << 20)
            with nvtx("<b>'\x1b"):
                launch("gemm", 20000, tensor=0.8, dram=0.2, blocks=7)
            launch(b"'; DROP TABLE names; \xff", 9000, dram=0.9, graph=3)
        launch("x" * 20000)
        wait()""")
    copy, gemm, node, long = (event for event in capture.events if event.kind != RANGE)
    assert (copy.kind, copy.name, copy.amount) == (COPY, "copy host to GPU", 32 << 20)
    assert (gemm.end - gemm.start, gemm.amount, gemm.range) == (20e6, 7, "step/<b>'\x1b")
    assert (node.name, node.graph, node.range) == ("'; DROP TABLE names; \ufffd", 3, "step")
    assert (len(long.name), long.range) == (16383, "")
    assert mean_inside(capture, gemm, "tensor") == pytest.approx(0.8, abs=0.001)
    assert mean_inside(capture, node, "tensor") == pytest.approx(0, abs=0.001)
    outer, inner = (event for event in capture.events if event.kind == RANGE)
    assert outer.start < inner.start < inner.end < outer.end < gemm.start
    assert not capture.notes and "\x1b" not in profiler.done.stderr


def test_every_form_of_range_in_nvidias_header_is_followed(profiler):
    if not (BUILD / "programs/nvtx_ranges").exists():
        pytest.skip("no CUDA toolkit with NVTX's header was found")
    capture = profiler.run([BUILD / "programs/nvtx_ranges"])
    assert names(capture.events) == [
        "a", "a/é€😀", "a/net: send", "ex", "ex/net: library", "own", "first", "second", "third",
        "wide: fourth", *("/".join(["deep"] * depth) for depth in range(1, 65))]
    assert capture.events[0].end <= capture.events[2].end


def test_input_output_and_status_pass_through_and_no_descriptor_does(profiler):
    script = "cat; echo err >&2; ls -l /proc/$$/fd | grep -c 'socket\\|wgc'; exit 7"
    capture = profiler.run(["sh", "-c", script], status=7, input="in\n")
    assert profiler.done.stdout == "in\n0\n" and profiler.done.stderr.startswith("err\n")
    assert capture.facts["exit_status"] == 7 and "started CUDA" in notes(capture)


def test_a_command_that_cannot_run_leaves_an_old_capture_alone(profiler):
    profiler.out.write_text("precious")
    done = run(*profiler.line(["no-such-command"], ["--force"]))
    assert done.returncode == 127 and profiler.out.read_text() == "precious"


def test_a_signal_reaches_the_command_and_its_death_is_ours(profiler):
    with profiler.started(f"use(); {STEP}; input()") as process:
        profiler.until(lambda capture: capture.kernels)
        process.terminate()
        assert process.wait(60) == -signal.SIGTERM
    capture = Capture(profiler.out)
    assert names(capture.kernels) == ["gemm"] and capture.facts["exit_status"] == 143
    assert "its last moments may be missing" in notes(capture)


def test_killing_profile_spares_the_command_and_the_capture(profiler):
    with profiler.started(f"use(); {STEP}; input(); {STEP}; print('on')") as process:
        profiler.until(lambda capture: capture.kernels)
        process.kill()
        capture = profiler.until(lambda capture: "clean" in capture.facts)
        assert process.communicate("\n")[0] == "on\n"
    assert names(capture.kernels) == ["gemm"] and "outlived" in notes(capture)
    assert not profiler.world.gpus()[0]["unclean_exits"]


def test_the_death_of_the_process_that_measures_spares_the_command(profiler):
    with profiler.started(f"use(); {STEP}; input(); {STEP}; raise SystemExit(5)") as process:
        profiler.until(lambda capture: capture.kernels)
        collector, = (pid for pid in children_of(process.pid) if os.getsid(pid) == pid)
        variables = dict(entry.split("=", 1) for pid in children_of(process.pid) for entry in
                         Path(f"/proc/{pid}/environ").read_text().split("\0") if "=" in entry)
        folder = Path(variables["WARPGAUGE_TRACE_SOCKET"]).parent
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        os.kill(collector, signal.SIGKILL)
        assert "has died" in process.communicate("\n")[1] and process.returncode == 5
    assert names(Capture(profiler.out).kernels) == ["gemm"] and not folder.exists()


def test_ranks_and_forks_are_traced_on_just_the_gpus_that_they_use(on):
    stranger = {"pid": 4194401, "name": "serve", "memory_mib": 100}
    profiler = on([H100, {**H100, "processes": [stranger]}, H100])
    capture = profiler.run("""
        with nvtx("launcher"):
            for rank, device in enumerate([0, 1]):  # CUDA counts backwards here
                if os.fork() == 0:
                    os.environ["RANK"] = str(rank)
                    use(device)
                    with nvtx("step"):
                        launch(f"kernel{rank}", 20000, tensor=0.5 + rank / 4)
                    wait()
                    if os.fork() != 0:
                        os.wait()
                    raise SystemExit
                os.wait()""")
    assert [gpu["gpu_index"] for gpu in capture.gpus] == [2, 1] and not capture.notes
    assert [(kernel.name, kernel.gpu, kernel.range, capture.processes[kernel.process]["rank"])
            for kernel in capture.kernels] == [("kernel0", 0, "step", 0), ("kernel1", 1, "step", 1)]
    assert [mean_inside(Capture(profiler.out, kernel.gpu), kernel, "tensor")
            for kernel in capture.kernels] == pytest.approx([0.5, 0.75], abs=0.001)
    assert [(process["pid"], process["gpu"]) for process in capture.processes
            if process["gpu"] >= 0] == [(4194401, 1)]


def test_a_gpu_that_is_not_named_has_kernels_but_no_samples(on):
    capture = on([H100, H100]).run(f"use(1); {STEP}", "--gpu", 1)  # CUDA counts backwards here
    assert [(gpu["gpu_index"], gpu["source"]) for gpu in capture.gpus] == [(1, "pm"), (0, "none")]
    assert capture.kernels[0].gpu == 1 and "--gpu does not name it" in notes(capture)


@pytest.mark.parametrize("start, ours", [
    (f"use(); {STEP}; own = OwnProfiler()", 1), ("own = OwnProfiler(); use()", 0)])
def test_it_gives_way_to_the_programs_own_profiler(profiler, start, ours):
    capture = profiler.run(f"{start}; {STEP}; {STEP}; print(own.kernels())")
    assert profiler.done.stdout == "2\n" and len(capture.kernels) == ours
    assert "uses CUPTI itself" in notes(capture) and max(capture.column("tensor")) > 0.79


def test_it_gives_way_to_a_program_that_is_linked_to_cupti(profiler):
    assert "gave way" in notes(profiler.run([BUILD / "programs/linked_cupti"]))


def test_it_gives_way_to_a_second_copy_of_cupti(profiler):
    copy = shutil.copy(profiler.world.libraries / "libcupti.so.13", profiler.folder)
    with profiler.started(f"use(); ctypes.CDLL('{copy}'); input()") as process:
        profiler.until(lambda capture: "second copy" in notes(capture))
        process.communicate("\n")
    assert process.returncode == 0


def test_it_frees_the_counters_for_a_program_that_wants_them(profiler):
    capture = profiler.run("""
        use()
        cupti, image = ctypes.CDLL("libcupti.so.13"), ctypes.create_string_buffer(64)
        call(cupti.cuptiProfilerInitialize, (c_size_t * 2)(16))
        query = (c_size_t * 5)(40, 0, 0, 64, ctypes.addressof(image))
        call(cupti.cuptiPmSamplingGetCounterAvailability, query)  # which fails while we sample
        """)
    assert "sampling gave way" in notes(capture)


def test_another_injected_tool_stays(profiler):
    capture = profiler.run(["printenv", "CUDA_INJECTION64_PATH"],
                           env={**os.environ, "CUDA_INJECTION64_PATH": "/their/tool.so"})
    assert profiler.done.stdout == "/their/tool.so\n" and "another tool" in notes(capture)


def test_without_the_right_to_the_counters_there_are_kernels_and_means(on):
    profiler = on({"profiling_admin_only": True, "gpus": [{**H100, "load": "tensor"}]})
    with profiler.started(f"use(); {STEP}; input()") as process:
        profiler.until(lambda capture: capture.kernels and len(capture.samples) > 2)
        process.communicate("\n")
    capture = Capture(profiler.out)
    assert capture.facts["source"] == "gpm" and "INSUFFICIENT_PRIVILEGES" in notes(capture)
    assert min(capture.column("tensor")) == pytest.approx(0.916, abs=0.02)


def test_without_counters_or_gpm_there_are_kernel_times(on):
    profiler = on({"profiling_admin_only": True, "gpus": [{"profile": "a100"}]})
    capture = profiler.run(f"use(); {STEP}")
    assert (capture.facts["source"], capture.names, len(capture.kernels)) == ("none", [], 1)
    assert "no GPM" in notes(capture) and "damaged" not in profiler.done.stderr


def test_the_command_runs_with_no_driver_and_no_place_for_the_capture(tmp_path):
    (tmp_path / "libnvidia-ml.so.1").write_text("")
    (tmp_path / "libcuda.so.1").write_text("")
    done = run("profile", "-o", tmp_path / "none/out.wgc", "--socket", "none", "--", "sh", "-c",
               "echo ran; exit 3", env={**os.environ, "LD_LIBRARY_PATH": str(tmp_path)})
    assert (done.returncode, done.stdout) == (3, "ran\n") and "only be a summary" in done.stderr


@pytest.mark.parametrize("flags, message", [
    (["--gpu", "3"], "no such GPU"), (["--gpu", "x"], "--gpu takes"),
    (["--metrics", "sm,tensro"], "Did you mean tensor?"),
    (["--kernel", "x"], "need --exact"), (["--exact", "--kernel", "("], "no regular expression"),
    (["--exact", "--kernel", "a", "--range", "b"], "not both"),
    (["--exact", "--metrics", "sm__inst_execute"], "Did you mean sm__inst_executed?"),
    (["--exact", "--metrics", "sm__inst_executed,"], "1 to 64 names")])
def test_a_wrong_flag_is_named_before_the_command_runs(profiler, flags, message):
    assert profiler.run(["echo", "ran"], *flags, status=1) is None
    assert message in profiler.done.stderr and profiler.done.stdout == ""


def exact(capture):
    return [(row["name"], row["call"], row["passes"], row["metric"], pytest.approx(row["value"]))
            for row in capture.exact]


def test_exact_counts_the_chosen_launches_with_an_engines_counters(serve, tmp_path):
    engine = serve([{"profile": "a100"}], "-c", 200, fields=[SM])
    engine.until(lambda page: page.value(SM) is not None)
    done = run(*Profiler(engine.world, tmp_path).line("""
        use()
        for us in 100, 200, 300, 400:
            launch("_ZN2at4gemmEv", us, sm=0.5)
            launch("gemm")
        wait()""", ["--socket", engine.socket, "--exact", "--kernel", "^at::gemm", "--skip", 1,
                    "--count", 2, "--metrics", "gpu__time_duration.sum,SM__inst_executed.sum"]))
    assert done.returncode == 0 and "slows the program" in done.stderr
    capture = Capture(tmp_path / "out.wgc")
    per_us = 0.5 * 4 * capture.facts["sm_count"] * capture.facts["max_sm_hz"] / 1e6
    assert exact(capture) == [
        ("_ZN2at4gemmEv", call, 2, *cell) for call, us in enumerate([200, 300]) for cell in
        [("gpu__time_duration.sum", us * 1000), ("sm__inst_executed.sum", us * per_us)]]
    engine.until(lambda page: page.value(SM) is not None)


def test_exact_gives_a_share_of_the_peak_in_percent(profiler):
    metric = "sm__cycles_active.avg.pct_of_peak_sustained_elapsed"
    profiler.run('use(); launch("gemm", 100, sm=0.5); wait()', "--exact", "--metrics", metric)
    assert f"{metric} 50 percent" in " ".join(profiler.done.stderr.split())


def test_exact_takes_one_repeat_of_a_range_for_each_pass(profiler):
    capture = profiler.run("""
        use()
        for _ in range(3):
            with nvtx("step"):
                launch("a", 100)
                launch("b", 50)
            launch("outside")
        wait()""", "--exact", "--range", "step")
    assert exact(capture)[0] == ("step", 0, 2, "gpu__time_duration.sum", 150000)
    assert len(capture.exact) == 4
    assert "only 1 more times, and these metrics take 2" in notes(capture)


@pytest.mark.parametrize("admin_only, kernel, note", [
    (True, "gemm", "INSUFFICIENT_PRIVILEGES"), (False, "other", "0 launches that match")])
def test_exact_says_why_it_has_nothing(on, admin_only, kernel, note):
    profiler = on({"profiling_admin_only": admin_only, "gpus": [H100]})
    capture = profiler.run(f"use(); {STEP}", "--exact", "--kernel", kernel)
    assert not capture.exact and note in notes(capture)


def test_the_library_lists_plans_and_counts_a_range(profiler):
    code = f"""
        lib, handle = ctypes.CDLL("{BUILD / 'libwarpgauge.so'}"), c_uint64()
        lib.warpgauge_error.restype = ctypes.c_char_p
        wanted = (ctypes.c_char_p * 2)(b"sm__inst_executed.sum", b"GPU__time_duration.sum")
        table, number, done, two = c_uint64(), ctypes.c_double(), c_int(), c_size_t(2)

        def show(row, column):
            call(lib.warpgauge_number, table, c_size_t(row), column, byref(number))
            print(number.value)

        call(lib.warpgauge_open_range_catalog, b"h100", byref(handle))
        call(lib.warpgauge_plan, handle, wanted, two, byref(table))
        show(0, b"passes_together")
        print(lib.warpgauge_open_range(wanted, two, byref(handle)), lib.warpgauge_error().decode())
        use()
        call(lib.warpgauge_open_range, wanted, two, byref(handle))
        print(lib.warpgauge_counts(handle, byref(table)), lib.warpgauge_end_round(handle, None),
              lib.warpgauge_end_round(handle, byref(done)))
        while not done:
            call(lib.warpgauge_begin_round, handle)
            launch("a", 120)
            call(lib.warpgauge_end_round, handle, byref(done))
        call(lib.warpgauge_counts, handle, byref(table))
        show(1, b"value")
        show(1, b"passes")
        print(lib.warpgauge_begin_round(handle), lib.warpgauge_close(handle))"""
    done = subprocess.run(python(code), capture_output=True, text=True,
                          env=profiler.world.environment())
    assert done.stdout.splitlines() == ["2.0", "4 this thread has no CUDA context", "3 1 3",
                                        "120000.0", "2.0", "3 0"], done.stderr
