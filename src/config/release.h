/* What differs between the releases of dcgm-exporter, and which of them an exporter follows. */
#pragma once

#include "config/counters_file.h"
#include "config/release_signs.h"

enum release {
    RELEASE_UNTOLD, /* none was named, and nothing shows one */
    RELEASE_4_8_2,  /* and all before it */
    RELEASE_4_8_3,
    RELEASE_4_8_4,
    RELEASE_4_8_3_OR_LATER, /* the settings show no more than that */
    RELEASE_4_9_0,
    RELEASE_COUNT
};

struct release_form {
    const char *name;
    const char *host_label;
    const char *default_list;     /* the built-in file that stands for the default one; or NULL */
    const char *nvlink_rate_type; /* of field 449 in the default list */
    bool has_health_classes;      /* health rows have a severity and a category */
    bool util_ratio_is_percent;   /* DCGM_FI_DEV_GPU_UTIL_RATIO runs from 0 to 100 */
    bool has_mig_rows_by_level;   /* a value is only on the row of the part that it belongs to */
    bool zero_is_no_job;          /* a job file's line "0" is skipped */
};

const struct release_form *release_form(enum release release);
enum release release_by_name(const char *name); /* of a form; RELEASE_COUNT if none has it */

/* For --compat: "auto", or any release's version up to the newest known. False for other text. */
bool release_parse(const char *text, enum release *out);

/*
 * The release that the settings were written for. The counters may be NULL. Unless nothing shows
 * one, *sign is set to what does, which lasts as long as the arguments.
 */
enum release release_shown(const struct release_signs *signs, const struct counters *counters,
                           const char **sign);
