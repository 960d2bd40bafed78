#!/usr/bin/env python3
"""prepare.py ARCH KIT: makes the libraries in KIT/conda and KIT/debian fit to be bundled.

It writes KIT/bundled and KIT/licences, which are shipped, and KIT/link, which the build links with.
Every edit to a library keeps its length, so that no offset in the file moves.
"""

import json
import re
import struct
import sys
from pathlib import Path

NEWEST_GLIBC = (2, 28)
# Each pkg-config module that the build asks for: its package, and its libraries.
MODULES = {
    "libevent_core": ("libevent", ["event_core"]),
    "libevent_extra": ("libevent", ["event_extra"]),
    "libevent_openssl": ("libevent", ["event_openssl"]),
    "openssl": ("openssl", ["ssl", "crypto"]),
    "jansson": ("jansson", ["jansson"]),
    "zlib": ("libzlib", ["z"]),
    "libnghttp2": ("libnghttp2", ["nghttp2"]),
    "sqlite3": ("libsqlite", ["sqlite3"]),
    "ncursesw": ("ncurses", ["ncursesw", "tinfow"]),
    "yaml-0.1": ("yaml", ["yaml"]),
    "libpcre2-8": ("pcre2", ["pcre2-8"]),
    "libxcrypt": ("libxcrypt", ["crypt"]),
}
# Where the host keeps what a library would look for under conda's prefix.
HOST_PATHS = {
    b"/share/terminfo": b"/etc/terminfo:/lib/terminfo:/usr/share/terminfo",
    b"/ssl/certs": b"/etc/ssl/certs",
    b"/ssl/cert.pem": b"/etc/ssl/cert.pem",
}
# For every other path. The host's openssl.cnf is for its own OpenSSL, and may have settings that
# ours refuses. The builder's folder must not stay, since anyone may own it on another machine.
OTHER_PATHS = b"/etc/warpgauge"


def private(soname):
    """The loader reuses a loaded library of the same name, so ours must not have the system's."""
    return "wg-" + soname[len("lib"):]


def find_library(folder, name):
    """The file whose name is the soname."""
    [path] = [path for path in folder.glob(f"lib{name}*.so.*")
              if re.fullmatch(rf"lib{name}(-[\d.]+)?\.so\.\d+", path.name)]
    return path


def with_host_paths(data, prefix):
    def replace(found):
        text = found[0].rstrip(b"\0")
        text = HOST_PATHS.get(text[len(prefix):], text.replace(prefix, OTHER_PATHS))
        if len(text) >= len(found[0]):
            sys.exit(f"prepare.py: there is no room for the path {text.decode()}")
        return text.ljust(len(found[0]), b"\0")
    # conda pads each path with NULs, to the length that it was built with.
    return re.sub(re.escape(prefix) + rb"[^\0]*\0+", replace, data)


def with_host_terminfo(data):
    """conda's ncurses looks for xterm in the folder 78, and every distribution keeps it in x."""
    theirs, hosts = b"%s/./%02x/%s\0", b"%s/%c/%s\0"
    if theirs not in data and hosts not in data:
        sys.exit("prepare.py: cannot tell where this ncurses looks for a terminal's entry")
    return data.replace(theirs, hosts.ljust(len(theirs), b"\0"))


def version_record(name):
    """The middle of an Elf64_Verdef: the ELF hash of the version's name, and the record's size."""
    value = 0
    for byte in name.encode():
        value = (value << 4) + byte
        value = (value ^ (value >> 24 & 0xf0)) & 0x0fffffff
    return struct.pack("<II", value, 20)


def with_private_names(data, sonames):
    for soname in sonames:
        data = data.replace(soname.encode() + b"\0", private(soname).encode() + b"\0")
        # A soname also names a version of symbols, and Jansson's symbols have that one.
        data = data.replace(version_record(soname), version_record(private(soname)))
    return data


def check_glibc(path, data):
    needed = max(tuple(map(int, found)) for found in re.findall(rb"\0GLIBC_(\d+)\.(\d+)", data))
    if needed > NEWEST_GLIBC:
        sys.exit(f"prepare.py: {path} needs glibc {needed[0]}.{needed[1]}")


def write(path, data):
    """Leaves an unchanged file alone, so that nothing is linked again."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists() or path.read_bytes() != data:
        path.write_bytes(data)


class Package:
    def __init__(self, arch, kit, name):
        records = [json.loads(path.read_text()) for path in kit.glob("conda/conda-meta/*.json")]
        record = next((record for record in records if record["name"] == name), None)
        if record:
            self.version = record["version"]
            self.origin = f"conda-forge's build {record['build']}, licence: {record['license']}"
            self.libraries, self.headers = kit / "conda/lib", kit / "conda/include"
            folder = Path(record["extracted_package_dir"], "info/licenses")
            self.licences = [path for path in folder.rglob("*") if path.is_file()]
            # PCRE2's COPYING only refers to the file that it installs.
            self.licences += kit.glob(f"conda/share/doc/{name}/LICEN[CS]E*")
        else:
            [deb] = kit.glob(f"debian/lib{name}-dev_*.deb")
            self.version, self.origin = deb.name.split("_")[1], "Debian's build"
            self.libraries = kit / f"debian/usr/lib/{arch}-linux-gnu"
            self.headers = kit / "debian/usr/include"
            self.licences = list(kit.glob(f"debian/usr/share/doc/lib{name}-dev/copyright"))
        # SQLite is in the public domain.
        if not self.licences and name != "libsqlite" and not (kit / "licences" / name).is_dir():
            sys.exit(f"prepare.py: found no licence for {name}; remove {kit} to fetch it again")


def main(arch, kit):
    packages = {name: Package(arch, kit, name) for name, _ in MODULES.values()}
    libraries = {library: find_library(packages[name].libraries, library)
                 for name, names in MODULES.values() for library in names}
    sonames = [path.name for path in libraries.values()]

    for stale in kit.glob("bundled/*"):
        if stale.name not in map(private, sonames):
            stale.unlink()
    for module, (name, names) in MODULES.items():
        headers = packages[name].headers
        write(kit / f"link/{module}.pc", (
            f"Name: {module}\nDescription: bundled\nVersion: {packages[name].version}\n"
            f"Cflags: -I{headers}{f' -I{headers}/ncursesw' * (name == 'ncurses')}\n"
            f"Libs: -L{kit}/link {' '.join('-l' + library for library in names)}\n").encode())
    for library, path in libraries.items():
        data = path.read_bytes()
        check_glibc(path, data)
        data = with_private_names(with_host_paths(data, bytes(kit / "conda")), sonames)
        if library == "tinfow":
            data = with_host_terminfo(data)
        write(kit / "bundled" / private(path.name), data)
        for link in (kit / f"link/lib{library}.so", kit / "link" / private(path.name)):
            link.unlink(missing_ok=True)
            link.symlink_to(f"../bundled/{private(path.name)}")

    index = ["The libraries in lib/warpgauge/bundled. Only their names, and the paths in which",
             "they look for files, were changed. Each one's packager publishes its source.", ""]
    for name, package in packages.items():
        index.append(f"{name} {package.version}, {package.origin}")
        for licence in package.licences:
            write(kit / "licences" / name / licence.name, licence.read_bytes())
    write(kit / "licences/README", "\n".join([*index, ""]).encode())


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
