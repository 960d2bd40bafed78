"""scripts/check-layers, on trees of its own."""

import subprocess

import pytest

from harness import ROOT

SOUND = {"CMakeLists.txt": "layer(low m)\nlayer(mid low)\nlayer(top/inner low)\nlayer(top mid)\n",
         "low/a.h": "struct a {\n};\n", "mid/b.h": '#include "low/a.h"\n',
         "top/c.c": '#include "low/a.h"\n#include "mid/b.h"\n'}


@pytest.mark.parametrize("change, complaint", [
    ({}, ""),
    ({"low/up.c": '#include "mid/b.h"\n'}, "low/up.c:1: low may not include mid/b.h\n"),
    ({"top/inner/d.c": '#include "mid/b.h"\n'},
     "top/inner/d.c:1: top/inner may not include mid/b.h\n"),
    ({"mid/e.c": "enum a {\n};\n"}, "mid/e.c:1: a is also a tag in low/a.h\n"),
    ({"stray/f.c": "int f;\n"}, "stray/f.c: it is in no layer\n"),
    ({"CMakeLists.txt": SOUND["CMakeLists.txt"] + "layer(ring ring)\n"},
     "CMakeLists.txt: ring depends on itself\n")])
def test_each_breach_of_the_layers_is_named(tmp_path, change, complaint):
    for name, text in {**SOUND, **change}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    done = subprocess.run([ROOT / "scripts/check-layers", tmp_path], capture_output=True, text=True)
    assert (done.stdout, done.returncode) == (complaint, int(complaint != ""))
