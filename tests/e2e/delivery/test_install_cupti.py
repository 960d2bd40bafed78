"""warpgauge-install-cupti, with no network. tests/delivery/run has it fetch for real."""

import os
import shutil
import subprocess
import zipfile

import pytest

from harness import BUILD, PLAIN_BUILD
from real_cupti import library_in, require, usable

INSTALLER = BUILD / "warpgauge-install-cupti"
TOOLS = "bash cat realpath dirname timeout mkdir mktemp rm mv find sort grep install".split()
SAMPLES = "cuptiPmSamplingEnable"

# Leaves what conda-forge's packages would, with the request as its contents.
CONDA = f"""#!/bin/sh
while [ "$1" != -p ]; do shift; done
mkdir -p "$2/lib"
for major in 12 13; do echo {SAMPLES} "$*" >"$2/lib/libcupti.so.$major"; done
: >"$2/lib/libnvperf_host.so"
"""


def install(*arguments, program=INSTALLER, **options):
    return subprocess.run([program, *map(str, arguments)], capture_output=True, text=True,
                          timeout=120, **options)


def path_with(folder, **scripts):
    """An environment whose PATH has the basic tools, these scripts, and no real client."""
    folder.mkdir()
    for tool in TOOLS:
        (folder / tool).symlink_to(shutil.which(tool))
    for name, text in scripts.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    return {"PATH": str(folder)}


def driver(cuda):
    return {"nvidia-smi": f"#!/bin/sh\necho '| Driver Version: 1.2   CUDA Version: {cuda} |'\n"}


@pytest.mark.parametrize("cuda, arguments, releases", [
    ("12.7", [], ["12.6"]), ("12.9", [], ["12.9"]), ("13.0", [], ["13.0"]), ("13.2", [], ["13.1"]),
    ("14.0", [], ["13.1"]), ("N/A", [], ["12.9", "13.1"]), ("13.0", ["12"], ["12.9"]),
    ("12.8", ["all"], ["12.8", "13.1"])])
def test_the_release_suits_the_driver(tmp_path, cuda, arguments, releases):
    done = install(*arguments, "--to", tmp_path / "to",
                   env=path_with(tmp_path / "bin", conda=CONDA, **driver(cuda)))
    assert done.returncode == 0, done.stderr
    assert [library_in(folder).read_text().split()[-2:]
            for folder in sorted((tmp_path / "to").iterdir())] == [
        [f"cuda-cupti={release}", f"cuda-cupti-dev={release}"] for release in releases]


@pytest.mark.parametrize("arguments, scripts, cause", [
    (["11"], {}, "11 is not 12, 13, all"),
    (["12", "13"], {}, "one version"),
    (["--from"], {}, "--from needs a value"),
    (["--from", "absent"], {}, "there is no"),
    (["--from=old"], {}, "takes CUPTI 12.6"),
    (["--from", "old", "13"], {}, "has no libcupti.so.13"),
    (["--from", "bin"], {}, "has no libcupti.so.12 or .13"),
    (["12"], {}, "none of micromamba"),
    (["12"], {"mamba": "#!/bin/sh\nexit 1\n"}, "could not fetch CUPTI 12.9"),
    ([], driver("12.4"), "the driver runs CUDA 12.4"),
    ([], driver("11.8"), "the driver runs CUDA 11.8")])
def test_a_failure_names_its_cause_and_keeps_what_was_there(tmp_path, arguments, scripts, cause):
    for folder in ("to/12", "old"):
        (tmp_path / folder).mkdir(parents=True)
        for name in ("libcupti.so.12", "libnvperf_host.so"):
            (tmp_path / folder / name).write_text(folder)
    done = install("--to", "to", *arguments, cwd=tmp_path,
                   env=path_with(tmp_path / "bin", **scripts))
    assert done.returncode == 1 and cause in done.stderr
    assert os.listdir(tmp_path / "to") == ["12"]
    assert library_in(tmp_path / "to/12").read_text() == "to/12"


def test_the_program_finds_a_real_cupti_installed_from_a_wheel(tmp_path, plain_build):
    source = require(next(iter(usable()), None))
    with zipfile.ZipFile(tmp_path / "cupti.whl", "w") as wheel:
        for library in (library_in(source), source / "libnvperf_host.so"):
            wheel.write(library, f"nvidia/cuda_cupti/lib/{library.name}")
    (tmp_path / "first/bin").mkdir(parents=True)
    shutil.copy(PLAIN_BUILD / "warpgauge", tmp_path / "first/bin")
    done = install("--from", tmp_path / "cupti.whl", umask=0o077,
                   program=shutil.copy(INSTALLER, tmp_path / "first/bin"))
    assert done.returncode == 0, done.stderr

    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    [folder] = (prefix / "lib/warpgauge/cupti").iterdir()
    assert all(path.stat().st_mode & 0o004 for path in (prefix / "lib").rglob("*"))
    # A CUPTI 13 elsewhere on this machine would come before an installed 12.
    (folder.parent / "13").mkdir(exist_ok=True)
    if folder.name == "12":
        (folder.parent / "13/libcupti.so.13").symlink_to(library_in(folder))
    listed = install("counters", "list", "--chip", "tu106", program=prefix / "bin/warpgauge",
                     env={"LD_DEBUG": "files"})
    assert "sm__cycles_active" in listed.stdout.split()
    assert f"calling init: {library_in(folder)}" in listed.stderr
