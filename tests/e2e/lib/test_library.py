"""What `cmake --install` gives: the program, its simulator, and libwarpgauge."""

import functools
import json
import os
import re
import subprocess
import time

import pytest

from harness import BUILD, PLAIN_BUILD, ROOT, SANITIZED, SM, UTIL, run
from real_cupti import ask, report, require, usable, version_of

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]


def output(*command, **environment):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=300,
                          env={**os.environ, **environment})
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def install(tmp_path_factory):
    """install(build folder): its prefix, moved afterwards so that no path in it can be absolute."""
    @functools.cache
    def install_once(build_folder):
        folder = tmp_path_factory.mktemp("install")
        output("cmake", "--install", build_folder, "--prefix", folder / "first")
        return (folder / "first").rename(folder / "moved")

    return install_once


@pytest.fixture
def sanitized(request):
    return SANITIZED and "plain_build" not in request.fixturenames


@pytest.fixture
def prefix(install, sanitized):
    return install(BUILD if sanitized else PLAIN_BUILD)


@pytest.fixture
def library(prefix):
    return next(prefix.glob("**/libwarpgauge.so.0"))


@pytest.fixture
def build(prefix, library, sanitized):
    """build(source): a program, compiled once with pkg-config's flags."""
    flags = output("pkg-config", "--cflags", "--libs", "warpgauge",
                   PKG_CONFIG_PATH=str(library.parent / "pkgconfig")).split()
    if sanitized:
        flags.append("-fsanitize=address,undefined")

    def compile_once(source):
        source = ROOT / source
        program = prefix.parent / source.stem
        compiler = ["c++", "-std=c++11"] if source.suffix == ".cpp" else ["cc", "-std=c99"]
        if not program.exists():
            output(*compiler, *STRICT, "-pthread", source, *flags, f"-Wl,-rpath,{library.parent}",
                   "-o", program)
        return program

    return compile_once


@pytest.fixture(params=usable() or [None], ids=version_of)
def cupti(request, plain_build):
    return require(request.param)


def test_the_library_exports_its_header_and_nothing_else(plain_build, prefix, library):
    declared = set(re.findall(r"(warpgauge_\w+)\(", (prefix / "include/warpgauge.h").read_text()))
    exported = output("nm", "-D", "--defined-only", "--format=just-symbols", library).split()
    assert set(exported) == {f"{name}@@WARPGAUGE_0" for name in declared} | {"WARPGAUGE_0"}
    assert "soname: [libwarpgauge.so.0]" in output("readelf", "-d", library)
    imported = re.findall(r"\b(\w+)@", output("nm", "-D", "--undefined-only", library))
    assert not {"abort", "exit", "stdout", "stderr", "puts", "printf"} & set(imported)


@pytest.mark.parametrize("scenario, gpus", [("h100", 1), ("k80", 2)])
def test_the_installed_program_finds_its_simulator(prefix, scenario, gpus):
    done = subprocess.run([prefix / "bin/warpgauge", "doctor", "--json", "--simulate", scenario,
                           "-f", prefix / "share/warpgauge/default-counters.csv"],
                          capture_output=True, text=True, timeout=60)
    status = json.loads(done.stdout)
    assert status["simulated"] and len(status["gpus"]) == gpus
    assert any(field["status"] == "ok" for field in status["gpus"][0]["fields"])


def test_the_installed_program_finds_what_it_injects(prefix, tmp_path):
    summary = output(prefix / "bin/warpgauge", "profile", "--simulate", "idle", "--rate", 1000,
                     "-o", tmp_path / "out.wgc")
    assert re.search(r"^gemm_bf16_256x128 +120 ", summary, re.M), summary


def test_the_example_enumerates_tu106_by_pkg_config(build, cupti):
    listed = output(build("examples/list_metrics.c"), WARPGAUGE_CUPTI_DIR=str(cupti)).split()
    assert listed == sorted(ask(cupti, "base_metrics", "TU106")) and len(listed) > 1000


def test_the_example_enumerates_tu106_by_find_package(prefix, tmp_path, cupti):
    output("cmake", "-S", ROOT / "examples", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    output("cmake", "--build", tmp_path)
    listed = output(tmp_path / "list_metrics", WARPGAUGE_CUPTI_DIR=str(cupti)).split()
    assert listed == sorted(ask(cupti, "base_metrics", "TU106"))


def test_a_missing_cupti_is_explained(build, tmp_path):
    done = subprocess.run([build("examples/list_metrics.c")], capture_output=True, text=True,
                          env={**os.environ, "WARPGAUGE_CUPTI_DIR": str(tmp_path)})
    assert (done.returncode, done.stdout) == (1, "") and "cupti" in done.stderr.lower()


def query(build, cupti, *arguments):
    text = output(build("tests/library/query.c"), "RTX 2070", *arguments,
                  WARPGAUGE_CUPTI_DIR=str(cupti))
    return [line.split("\t") for line in text.splitlines()]


def test_chips_and_descriptions_agree_with_the_command(build, cupti):
    assert {name for name, in query(build, cupti, "chips", "name")} == set(ask(cupti, "chips"))
    metric, = report(cupti, "describe", "--chip", "TU106", "pcie__read_bytes")["metrics"]
    rows = query(build, cupti, "describe", "name,unit,type,hardware_unit,description",
                 "PCIE__read_bytes")
    assert [rows[0][0], *rows[0][2:]] == [
        metric[key] for key in ("full_name", "type", "hardware_unit", "description")]
    assert sorted(row[:2] for row in rows) == sorted(
        [metric["name"] + each["suffix"], each["unit"]] for each in metric["sub_metrics"])


def test_a_plan_agrees_with_the_command(build, cupti):
    metrics = sorted(ask(cupti, "base_metrics", "TU106"))[::100]
    plan = report(cupti, "plan", "--chip", "TU106", *metrics)
    rows = query(build, cupti, "plan", "name,set,passes_together", *metrics, metrics[0])
    assert plan["passes"] > 1 and {row[2] for row in rows} == {str(plan["passes"])}
    assert rows[0] == rows[-1] and len(rows) == len(metrics) + 1
    assert {name: place for name, place, _ in rows} == {
        **{name: str(at) for at, each in enumerate(plan["sets"]) for name in each["metrics"]},
        **{each["metric"]: "" for each in plan["multi_pass"]}}


def test_no_misuse_crashes_it_or_makes_it_print(build, serve, cupti):
    engine = serve("h100")
    engine.settled()
    assert output(build("tests/library/misuse.cpp"), engine.socket,
                  WARPGAUGE_CUPTI_DIR=str(cupti)) == ""


def test_nor_does_misuse_on_the_simulators_cupti_which_can_be_sanitized(build, serve):
    engine = serve("h100")
    engine.settled()
    assert output(build("tests/library/misuse.cpp"), engine.socket,
                  WARPGAUGE_CUPTI_DIR=str(engine.world.libraries),
                  WARPGAUGE_SIM_WORLD=str(engine.world.path)) == ""


def test_a_lack_of_memory_is_a_result(plain_build, build, serve):
    """The program replaces calloc, as ASan does."""
    engine = serve("h100")
    engine.settled()
    assert output(build("tests/library/no_memory.c"), engine.socket) == "6 out of memory\n"


def test_live_values_come_with_status_and_reason_until_the_engine_ends(build, serve):
    engine = serve("h100")
    engine.settled()
    command = [build("examples/watch_fields.c"), UTIL, "1002", "DCGM_FI_DRIVER_VERSION"]
    with subprocess.Popen(command, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          env={**os.environ, "WARPGAUGE_SOCKET": str(engine.socket)}) as watcher:
        def until(pattern):
            deadline = time.monotonic() + 30
            while not re.match(pattern, line := watcher.stdout.readline()):
                assert line and time.monotonic() < deadline, pattern

        try:
            until(f"0 {UTIL} ok 98$")
            until(f"0 {SM} ok 0.94")
            until(r"0 \w+DRIVER_VERSION ok 580\.")
            assert run("pause", "--socket", engine.socket).returncode == 0
            until(f"0 {SM} paused .*[a-z]+ ")
        finally:
            assert engine.stop() == 0
        _, error = watcher.communicate(timeout=30)
    assert watcher.returncode == 1 and "closed the connection" in error


def test_instances_have_rows_only_for_a_program_that_names_them(build, serve):
    layout = [{"id": 9, "profile": "1g.10gb", "load": {"graphics": 1, "sm": 1}},
              {"id": 10, "profile": "1g.10gb"}]
    engine = serve([{"profile": "h100", "load": {"power_w": 300}, "mig": layout}], "-c", 200,
                   fields=["DCGM_FI_DEV_POWER_USAGE", SM])
    engine.settled()

    def rows(*entities):
        text = output(build("tests/library/entities.c"), engine.socket, *entities)
        return [row for row in text.splitlines() if not row.startswith("0 gpu:0 GPU 1002 ")]

    power = "0 gpu:0 GPU 155 300.0"
    assert rows() == [power]
    assert rows("i:*") == [power, "0 instance:0 MIG 1002 1.0", "0 instance:1 MIG 1002 0.0"]
    assert rows("compute_instance:1", "instance:5") == [
        power, "0 instance:1 MIG 1002 0.0", "0 compute_instance:1 MIG 1002 0.0"]
