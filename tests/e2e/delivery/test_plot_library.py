"""How a build gets uPlot, and what it says when it cannot."""

import shutil
import subprocess

import pytest

from harness import BUILD, ROOT


def configure(folder, *options, npm=None):
    """The error on one line, or "". `npm` is the script of the only npm that there is."""
    if npm:
        (folder / "npm").write_text(f"#!/bin/sh\n{npm}\n")
        (folder / "npm").chmod(0o755)
    done = subprocess.run([shutil.which("cmake"), *options, "-P", ROOT / "cmake/uplot.cmake"],
                          cwd=folder, env={"PATH": str(folder)}, capture_output=True, text=True)
    assert (done.returncode != 0) == bool(done.stderr), done.stderr
    return " ".join(done.stderr.split())


def test_an_archive_at_hand_needs_no_npm(tmp_path):
    [archive] = BUILD.glob("uplot/*.tgz")
    assert configure(tmp_path, f"-DWARPGAUGE_UPLOT={archive}") == ""
    assert "var uPlot=" in (tmp_path / "uplot/package/dist/uPlot.iife.min.js").read_text()


@pytest.mark.parametrize("options, npm, words", [
    ([], None, ["Install npm", "-DWARPGAUGE_UPLOT="]),
    ([], "echo no network >&2; exit 1", ["could not fetch", "no network", "-DWARPGAUGE_UPLOT="]),
    ([], "echo other >uplot-1.6.32.tgz", ["is not uPlot 1.6.32", "SHA-256"]),
    (["-DWARPGAUGE_UPLOT=gone.tgz"], None, ["gone.tgz, which does not exist"]),
])
def test_without_the_right_library_the_build_stops(tmp_path, options, npm, words):
    error = configure(tmp_path, *options, npm=npm)
    assert all(word in error for word in words), error
    assert not list((tmp_path / "uplot").iterdir())
