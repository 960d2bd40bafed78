#include "sources/nvidia/xid/xid.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

bool xid_has_severity(unsigned code)
{
    return code >= 144 && code <= 150;
}

enum xid_severity xid_severity(const struct xid *xid)
{
    if (!xid_has_severity(xid->code))
        return SEVERITY_UNSTATED;
    if (strcasestr(xid->detail, "nonfatal") || strcasestr(xid->detail, "non-fatal"))
        return SEVERITY_NONFATAL;
    return strcasestr(xid->detail, "fatal") ? SEVERITY_FATAL : SEVERITY_UNSTATED;
}

int xid_recovery_action(const struct xid *xid)
{
    static const char marker[] = " to 0x";
    const char *found = strstr(xid->detail, marker);

    if (xid->code != 154 || !found || !isxdigit((unsigned char)found[strlen(marker)]))
        return -1;
    unsigned long action = strtoul(found + strlen(marker), NULL, 16);
    return action <= UINT8_MAX ? (int)action : UINT8_MAX;
}
