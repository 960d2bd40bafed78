"""Runs each cmocka program: tests/unit/LAYER/test_NAME.c is built as unit/LAYER_NAME."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("WARPGAUGE_BUILD", ROOT / "build")).resolve()
PROGRAMS = sorted(
    f"{source.parent.name}_{source.stem.removeprefix('test_')}"
    for source in ROOT.glob("tests/unit/**/test_*.c")
)


@pytest.mark.parametrize("program", PROGRAMS)
def test_unit(program, tmp_path):
    result = subprocess.run(
        [BUILD / "unit" / program],
        cwd=tmp_path,
        env={**os.environ, "CMOCKA_MESSAGE_OUTPUT": "stdout"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        timeout=900,  # only against a hang; the random schedules take minutes on a busy machine
    )
    assert result.returncode == 0, result.stdout
    lines = result.stdout.splitlines()
    skipped = [line for line in lines if line.startswith("[  SKIPPED ]")]
    if skipped:
        pytest.skip("\n".join(skipped))
    assert any(line.startswith("[       OK ]") for line in lines), result.stdout
