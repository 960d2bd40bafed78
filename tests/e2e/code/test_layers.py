"""scripts/check-layers, on trees of its own; and the layers that must be pure."""

import re
import subprocess

import pytest

from harness import BUILD, ROOT

# They do I/O only to say that memory has run out.
ALLOCATORS = ["xcalloc", "xrealloc", "xstrdup"]
# The C library's functions on memory, text and numbers, and what compilers put in.
ONLY_COMPUTES = re.compile(r"""
    (__|__isoc\d+_)?(mem[a-z]+|bcmp|str[a-z]+|stpcpy|v?snprintf|sscanf|free|qsort|bsearch|to(low|upp)er|
                    abs|fabs|fmin|fmax|floor|ceil|l?l?round|pow|sqrt|c?exp|log)(_chk)?|
    abort|t(find|search|destroy)|_setjmp|(__)?longjmp(_chk)?|__muldc3|__gcclibcxx_demangle_callback|
    __wrap_\w+|__errno_location|__ctype_\w+|__stack_chk_\w+|_GLOBAL_OFFSET_TABLE_|
    __(aarch64|asan|ubsan|tsan|sanitizer|sancov|gcov|llvm|start_|stop_)\w*""", re.VERBOSE)

SOUND = {"CMakeLists.txt": "layer(low m)\nlayer(mid low)\nlayer(top/inner low)\nlayer(top mid)\n",
         "low/a.h": "struct a {\n};\n", "mid/b.h": '#include "low/a.h"\n',
         "top/c.c": '#include "low/a.h"\n#include "mid/b.h"\n'}


@pytest.mark.parametrize("change, complaint", [
    ({}, ""),
    ({"low/up.c": '#include "mid/b.h"\n'}, "low/up.c:1: low may not include mid/b.h\n"),
    ({"top/inner/d.c": '#include "mid/b.h"\n'},
     "top/inner/d.c:1: top/inner may not include mid/b.h\n"),
    ({"mid/e.c": "enum a {\n};\n"}, "mid/e.c:1: a is also a tag in low/a.h\n"),
    ({"mid/g.c": "\njson_t *g;\n"},
     "mid/g.c:2: JSON is for the codec, the outputs and readers of outside formats\n"),
    ({"mid/g.c": "json_t *g;\n", "json-files": "# why\nmid/g.\n"}, ""),
    ({"stray/f.c": "int f;\n"}, "stray/f.c: it is in no layer\n"),
    ({"CMakeLists.txt": SOUND["CMakeLists.txt"] + "layer(ring ring)\n"},
     "CMakeLists.txt: ring depends on itself\n")])
def test_each_breach_of_the_layers_is_named(tmp_path, change, complaint):
    for name, text in {**SOUND, **change}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    done = subprocess.run([ROOT / "scripts/check-layers", tmp_path], capture_output=True, text=True)
    assert (done.stdout, done.returncode) == (complaint, int(complaint != ""))


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def impure_calls(layer, folder):
    """Links the layer with just the functions that it reaches, and lists what that still needs."""
    own, linked = BUILD / f"src/libwg_{layer.replace('/', '_')}.a", folder / "linked.o"
    roots = re.findall(r"^(\w+) T ", output_of("nm", "-Pg", own), re.MULTILINE)
    output_of("ld", "-r", "--gc-sections", "-o", linked, *(f"-u{name}" for name in roots),
              *(f"--wrap={name}" for name in ALLOCATORS), "--start-group", own,
              *sorted((BUILD / "src").glob("libwg_*.a")), "--end-group")
    undefined = re.findall(r"^(\w+) U", output_of("nm", "-Pu", linked), re.MULTILINE)
    used = set(re.findall(r"\w+", output_of("objdump", "-r", linked)))
    return {name for name in undefined if name in used and not ONLY_COMPUTES.fullmatch(name)}


@pytest.mark.parametrize("layer", ["store", "engine/policy", "engine/supervision", "analysis",
                                   "services/findings/judge"])
def test_decisions_use_no_clock_and_no_system_call(layer, tmp_path):
    assert impure_calls(layer, tmp_path) == set()


def test_the_engine_would_not_pass_for_pure(tmp_path):
    assert {"clock_gettime", "event_add", "send"} <= impure_calls("engine", tmp_path)
