"""Our headers and libdcgm.so.4 have the layouts, numbers and symbols of DCGM 4.6.0."""

import re
import subprocess

import dcgm_abi
from harness import ROOT

C_TYPES = {"f64": "double", "char*": "const char *",
           **{f"{sign[:1] or 'i'}{bits}": f"{sign}int{bits}_t"
              for sign in ("", "u") for bits in (8, 16, 32, 64)}}


def facts_of_struct(name, size, version, *members):
    yield f"sizeof({name}) == {size}"
    if version != "-":
        yield f"{re.sub(r'_v[0-9]+$', '', name)}_version{int(version, 16) >> 24} == {version}"
    for member in members:
        path, offset, kind, bounds = re.fullmatch(r"(.+)@(\d+):([^[]+)(.*)", member).groups()
        yield f"offsetof({name}, {path}) == {offset}"
        yield (f"__builtin_types_compatible_p(__typeof__((({name} *)0)->{path}), "
               f"{C_TYPES.get(kind, kind)}{bounds})")


def test_every_size_offset_type_and_constant():
    facts = [fact for record in dcgm_abi.records("struct") for fact in facts_of_struct(*record)]
    facts += [f"__builtin_types_compatible_p({name}, {other})"
              for name, *others in dcgm_abi.records("alias") for other in others]
    facts += [f"__builtin_strcmp({name}, {value}) == 0" if value[0] == '"' else f"{name} == {value}"
              for name, value in dcgm_abi.pairs("constants").items()]
    facts += [f"sizeof(&{name})" for name in dcgm_abi.words("functions")]
    assert len(facts) > 2000
    source = "#include <dcgm/dcgm.h>\n#include <stddef.h>\n" + "".join(
        f'_Static_assert({fact}, "");\n' for fact in facts)
    done = subprocess.run(["cc", "-fsyntax-only", "-I", ROOT / "include", "-xc", "-"],
                          input=source, capture_output=True, text=True)
    wrong = [facts[int(line) - 3] for line in re.findall(r"<stdin>:(\d+):\d+: error", done.stderr)]
    assert (done.returncode, wrong) == (0, []), done.stderr[:2000]
