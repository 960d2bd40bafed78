"""Replays the seeds and past findings in tests/fuzz/corpus through their fuzz targets."""

import subprocess

import pytest
from harness import BUILD, ROOT

FUZZ = ROOT / "tests" / "fuzz"


@pytest.mark.parametrize("target", sorted(path.stem for path in FUZZ.glob("targets/*.c")))
def test_corpus(target, tmp_path):
    inputs = sorted((FUZZ / "corpus" / target).iterdir())
    assert inputs
    result = subprocess.run([BUILD / "fuzz" / target, *inputs], cwd=tmp_path, capture_output=True,
                            errors="replace", timeout=120)
    assert result.returncode == 0, result.stderr[-4000:]
    assert result.stdout.endswith(f"replayed {len(inputs)}\n")
