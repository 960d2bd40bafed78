/* What `doctor --bundle` writes. */
#pragma once

#include "model/documents/status.h"

enum {
    BUNDLE_FORMAT = 1
};

/* Some of a file's lines. */
struct doc_excerpt {
    bool readable;
    text_array lines;
};

struct doc_capabilities {
    const char *process; /* "doctor", or a kind of worker */
    struct doc_excerpt excerpt;
};
typedef ARRAY_OF(struct doc_capabilities) doc_capability_list;

struct doc_kernel {
    const char *release, *version, *machine;
};

struct doc_bundle {
    unsigned version;
    const char *warpgauge, *glibc;
    struct doc_kernel kernel;
    unsigned uid;
    doc_capability_list capabilities;
    struct doc_excerpt driver_version, driver_params, kernel_log;
    const struct doc_status *status;
};
