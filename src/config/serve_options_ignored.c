#include "config/serve_options_ignored.h"

#include <string.h>

struct ignored_flag {
    const char *name, *short_name, *variable;
    enum flag_kind kind; /* FLAG_BOOL or FLAG_TEXT */
    const char *effect;
    const char *neutral; /* the text that asks for nothing, if there is one */
};

static const char no_dumps[] = "no debug snapshots are written";
static const char one_log[] = "there is no DCGM log; use --debug";
static const char no_polling[] = "GPUs that are lost are retried without it";

static const struct ignored_flag table[] = {
    {"switch-devices", "s", "DCGM_EXPORTER_OTHER_DEVICES_STR", FLAG_TEXT,
     "NVSwitch metrics will be absent", "f"},
    {"cpu-devices", "p", "DCGM_EXPORTER_CPU_DEVICES_STR", FLAG_TEXT, "CPU metrics will be absent",
     "f"},
    {"enable-dcgm-log", NULL, "DCGM_EXPORTER_ENABLE_DCGM_LOG", FLAG_BOOL, one_log, NULL},
    {"dcgm-log-level", NULL, "DCGM_EXPORTER_DCGM_LOG_LEVEL", FLAG_TEXT, one_log, "NONE"},
    {"fake-gpus", NULL, "DCGM_EXPORTER_USE_FAKE_GPUS", FLAG_BOOL,
     "use --simulate to run without a GPU", NULL},
    {"disable-startup-validate", NULL, "DISABLE_STARTUP_VALIDATE", FLAG_BOOL,
     "a missing driver never stops the start", NULL},
    {"enable-gpu-bind-unbind-watch", NULL, "DCGM_EXPORTER_ENABLE_GPU_BIND_UNBIND_WATCH", FLAG_BOOL,
     no_polling, NULL},
    {"gpu-bind-unbind-poll-interval", NULL, "DCGM_EXPORTER_GPU_BIND_UNBIND_POLL_INTERVAL",
     FLAG_TEXT, no_polling, "1s"},
    {"dump-enabled", NULL, "DCGM_EXPORTER_DUMP_ENABLED", FLAG_BOOL, no_dumps, NULL},
    {"dump-directory", NULL, "DCGM_EXPORTER_DUMP_DIRECTORY", FLAG_TEXT, no_dumps,
     "/tmp/dcgm-exporter-debug"},
    {"dump-retention", NULL, "DCGM_EXPORTER_DUMP_RETENTION", FLAG_TEXT, no_dumps, "24"},
    {"dump-compression", NULL, "DCGM_EXPORTER_DUMP_COMPRESSION", FLAG_BOOL, no_dumps, NULL},
    {"enable-pprof", NULL, "DCGM_EXPORTER_ENABLE_PPROF", FLAG_BOOL,
     "there is no Go runtime to profile", NULL},
};
_Static_assert(ARRAY_LEN(table) == IGNORED_FLAG_COUNT, "the count does not match the table");

void ignored_flags_describe(struct ignored_flags *ignored, struct flag *rows)
{
    for (size_t i = 0; i < ARRAY_LEN(table); i++) {
        rows[i] = (struct flag){
            .name = table[i].name,
            .short_name = table[i].short_name,
            .variable = table[i].variable,
            .kind = table[i].kind,
            .value = &ignored->values[i].text,
        };
        if (table[i].kind == FLAG_BOOL)
            rows[i].value = &ignored->values[i].on;
    }
}

static bool asks_for_something(const struct ignored_flags *ignored, size_t row)
{
    const char *text = ignored->values[row].text;

    if (text == NULL || text[0] == '\0')
        return ignored->values[row].on;
    return table[row].neutral == NULL || strcmp(text, table[row].neutral) != 0;
}

void ignored_flags_warn(const struct ignored_flags *ignored, struct buffer *warnings)
{
    for (size_t i = 0; i < ARRAY_LEN(table); i++)
        if (asks_for_something(ignored, i))
            buffer_printf(warnings, "--%s ($%s) is ignored: %s\n", table[i].name, table[i].variable,
                          table[i].effect);
}
