/* What libdcgm.so.4 and the private engine that it starts agree on. */
#pragma once

/* Its arguments are a DcgmLoggingSeverity_t, a log file or "-", and then any flags of serve. */
#define EMBEDDED_ENGINE_COMMAND "embedded-engine"

enum {
    EMBEDDED_ENGINE_FD = 3 /* the connection that it serves, and ends with */
};
