"""The counters file is UTF-8, and any other text is told how to become so."""

import re
import subprocess

import pytest

from harness import UTIL, run

ROW = f"{UTIL},\u00a0gauge,\u00a0Busy at 20 \u00b0C\r\n"


def check(path):
    return run("serve", "--check", "-f", path)


def help_of(serve, path):
    engine = serve("h100", "-f", path)
    page = engine.until(lambda page: page.value(UTIL) == 98)
    return re.search(f"# HELP {UTIL} (.*)", page.text)[1], engine.log()


def test_a_byte_order_mark_and_non_breaking_spaces_load(serve, tmp_path):
    (tmp_path / "f").write_bytes(ROW.encode("utf-8-sig"))
    text, log = help_of(serve, tmp_path / "f")
    assert text == "Busy at 20 \u00b0C" and "UTF-8" not in log


def test_a_stray_byte_in_help_text_loads_and_is_not_guessed_at(serve, tmp_path):
    (tmp_path / "f").write_bytes(ROW.replace("\u00a0", " ").encode("cp1252"))
    text, log = help_of(serve, tmp_path / "f")
    assert text == "Busy at 20 \ufffdC" and "f:1: a byte is not UTF-8 text" in log


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_other_text_is_refused_with_a_command_that_converts_it(serve, tmp_path, encoding):
    (tmp_path / "FILE").write_bytes(ROW.encode(encoding))
    done = check(tmp_path / "FILE")
    assert done.returncode == 1 and "not UTF-8 text" in done.stderr
    command = re.search(r"(iconv -f [\w-]+ -t UTF-8 FILE) > NEW", done.stderr)[1]
    (tmp_path / "NEW").write_bytes(subprocess.check_output(command.split(), cwd=tmp_path))
    assert help_of(serve, tmp_path / "NEW")[0] == "Busy at 20 \u00b0C"
