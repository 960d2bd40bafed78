"""CI cannot run the hardware scripts and benchmarks, so it checks what would stop their start."""

import pytest

from harness import ROOT


def modules(folder):
    return {path.stem for path in (ROOT / folder).glob("*.py")}


@pytest.mark.parametrize("folder", ["tests/hardware", "bench", "bench/gpu"])
def test_no_support_module_hides_one_of_the_scripts(folder):
    assert modules(folder)
    assert not modules(folder) & modules("tests/e2e/support")
