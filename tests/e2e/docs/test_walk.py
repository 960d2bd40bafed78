"""The manual's walk of one reading names real files, in the order of the layers."""

import re

import pytest

from harness import ROOT

SOURCES = ROOT / "src"
USES = {name: rest.split() for name, rest in re.findall(
    r"^layer\((\S+)([^)]*)\)", (SOURCES / "CMakeLists.txt").read_text(), re.MULTILINE)}


def layer_of(path):
    return max((name for name in USES if path.startswith(name + "/")), key=len)


def built_on(layer):
    direct = {name for name in USES[layer] if name in USES}
    return direct.union(*map(built_on, direct))


def faults_of(steps):
    faults, beneath = [], set()
    for files in steps:
        faults += [f"{path} does not exist" for path in files if not (SOURCES / path).is_file()]
        own = layer_of(files[0])
        if own in beneath:
            faults.append(f"{files[0]} goes back")
        faults += [f"{path} is out of reach" for path in files[1:]
                   if layer_of(path) not in built_on(own) | {own}]
        beneath |= built_on(own)
    return faults


def test_the_walk_never_goes_back():
    manual = (ROOT / "docs/internals/architecture.md").read_text()
    section = manual.split("\n## One reading")[1].split("\n## ")[0]
    steps = [re.findall(r"`([^`]+\.(?:c|h|inc))`", step)
             for step in re.split(r"^\d+\. ", section, flags=re.MULTILINE)[1:]]
    assert [layer_of(files[0]) for files in (steps[0], steps[-1])] == ["model", "daemon"]
    assert faults_of(steps) == []


@pytest.mark.parametrize("steps, fault", [
    ([["engine/gone.c"]], "engine/gone.c does not exist"),
    ([["engine/gpu.c"], ["store/store.c"]], "store/store.c goes back"),
    ([["store/store.c", "engine/gpu.c"]], "engine/gpu.c is out of reach")])
def test_each_fault_of_a_walk_is_named(steps, fault):
    assert faults_of(steps) == [fault]
