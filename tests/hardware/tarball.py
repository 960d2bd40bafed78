#!/usr/bin/python3
"""tarball.py TARBALL: serves the real GPUs from the portable tarball, and checks its memory.

It needs no build. The GPUs must be idle, and Hopper or later, so that CUPTI is not loaded.
"""

import re
import subprocess
import sys
import time
from pathlib import Path

import rig
from rig import check, harness

MOST_PSS_MIB = 26
# glibc itself loads libgcc_s when a thread, such as one of the driver's, exits or is cancelled.
GLIBC = r"ld-|lib(c|m|dl|rt|pthread|gcc_s|nss_\w+)[.-]"
DRIVER = r"libnvidia-|libcuda\."


def libraries_of(pid):
    return set(re.findall(r"/\S+\.so\b\S*", Path(f"/proc/{pid}/maps").read_text()))


def main(tarball):
    tree = Path(rig.SCRATCH.name).resolve() / "tree"
    tree.mkdir()
    subprocess.run(["tar", "xf", tarball, "-C", tree, "--strip-components=1"], check=True)
    command = [tree / "bin/warpgauge", "serve"]
    with harness.Engine(tree.parent / "engine", "--no-recorder", command=command) as server:
        server.until(lambda page: page.value(harness.GRAPHICS) is not None, 60)
        page = server.settled()
        time.sleep(1)
        pss = server.pss_mib()
        loaded = set().union(*map(libraries_of, server.processes()))
        check(server.stop() == 0, "it ends with status 0")
    outside = sorted(Path(path).name for path in loaded if not path.startswith(str(tree)))
    print(f"{pss:.1f} MiB PSS; from outside the tarball: {' '.join(outside)}")
    check(page.value("DCGM_FI_DEV_GPU_TEMP") is not None, "it serves device fields")
    check(any(name.startswith("libnvidia-ml.") for name in outside), "it uses the real driver")
    check(all(re.match(f"{GLIBC}|{DRIVER}", name) for name in outside),
          "it loads nothing of the system's but glibc and the driver")
    check(pss <= MOST_PSS_MIB, f"at most {MOST_PSS_MIB} MiB PSS")
    rig.finish()


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
