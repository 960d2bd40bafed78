"""Our headers and libdcgm.so.4 have the layouts, numbers and symbols of DCGM 4.6.0."""

import ctypes
import re
import subprocess

import dcgm_abi
from dcgm_binding import C, Library, View
from harness import PLAIN_BUILD, ROOT

LIBRARY = PLAIN_BUILD / "libdcgm.so.4"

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


def test_the_library_exports_dcgms_symbols_and_needs_only_the_c_library(plain_build):
    exported = subprocess.check_output(["nm", "-D", "--defined-only", "--format=just-symbols",
                                        LIBRARY], text=True).split()
    assert sorted(exported) == sorted(dcgm_abi.words("functions") + dcgm_abi.words("refused"))
    dynamic = subprocess.check_output(["readelf", "-d", LIBRARY], text=True)
    assert re.findall(r"\((NEEDED|SONAME)\).*\[(.*)\]", dynamic) == [
        ("NEEDED", "libc.so.6"), ("SONAME", "libdcgm.so.4")]
    symbols = Library(LIBRARY).symbols
    assert {symbols[name](None, None) for name in dcgm_abi.words("refused")} == {C.ST_NOT_SUPPORTED}


def test_every_fields_metadata(plain_build):
    dcgm, found = Library(LIBRARY), {}
    for field in [*range(2000), 9000, 65535]:
        if meta := dcgm.meta(field):
            shown = View("dcgm_field_output_format_t", meta["valueFormat"])
            assert meta["fieldId"] == field
            assert View(meta.kind, dcgm.pointer("DcgmFieldGetByTag", meta["tag"].encode()))[
                "tag"] == meta["tag"]
            found[str(field)] = ",".join(map(str, [
                meta["fieldType"].decode(), meta["size"], meta["tag"], meta["scope"],
                meta["entityLevel"], shown["shortName"], shown["unit"], shown["width"],
                meta["nvmlFieldId"]])).replace(" ", "~")
    assert found == dcgm_abi.pairs("fields")
    assert dcgm.pointer("DcgmFieldGetByTag", b"no such tag") is None


def test_every_error_code_and_status(plain_build):
    dcgm = Library(LIBRARY)
    for code, expected in dcgm_abi.pairs("error").items():
        meta = View("dcgm_error_meta_t", dcgm.pointer("dcgmGetErrorMeta", int(code)))
        assert (meta["errorId"], f"{meta['severity']},{meta['category']}") == (int(code), expected)
        assert [dcgm.status(f"ErrorGet{what}ByCode", int(code))
                for what in ("Priority", "Category")] == [meta["severity"], meta["category"]]
        assert dcgm.pointer("dcgmErrorGetFormatMsgByCode", int(code)) == meta["msgFormat"] != 0
    assert dcgm.pointer("dcgmGetErrorMeta", C.FR_ERROR_SENTINEL) is None

    statuses = [value for name, value in vars(C).items() if name.startswith("ST_")]
    texts = {status: ctypes.string_at(dcgm.pointer("errorString", status)).decode()
             for status in [*statuses, -2]}
    assert len(set(texts.values())) == len(statuses) + 1
    assert "Setting not configured" in texts[-5] and "Field is not being watched" in texts[-16]
    assert "NVML doesn't exist" in texts[-56]
