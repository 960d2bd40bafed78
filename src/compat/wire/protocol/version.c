#include "compat/wire/protocol/version.h"

#include <stdio.h>
#include <sys/utsname.h>

void wire_describe_build(dcgmVersionInfo_v2 *info)
{
    struct utsname system = {0};

    uname(&system);
    *info = (dcgmVersionInfo_v2){.version = dcgmVersionInfo_version2};
    snprintf(info->rawBuildInfoString, sizeof(info->rawBuildInfoString),
             "version:" DCGM_INTERFACE_VERSION ";arch:%s;buildtype:Release;"
             "buildid:warpgauge-" WARPGAUGE_VERSION
             ";builddate:;commit:;branch:;buildplatform:Linux;crc:",
             system.machine);
}
