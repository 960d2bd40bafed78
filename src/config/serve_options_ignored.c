#include "config/serve_options_ignored.h"

#include "config/flags_value.h"

#include <string.h>

struct ignored_flag {
    const char *name, *short_name, *variable;
    enum flag_kind kind;
    const char *effect;
    const char *neutral; /* the text that asks for nothing, if there is one */
};

static const char no_dumps[] = "no debug snapshots are written";
static const char one_log[] = "there is no DCGM log; use --debug";
static const char own_history[] = "each count keeps the history that its window needs";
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
    {"dump-compression", NULL, "DCGM_EXPORTER_DUMP_COMPRESSION", FLAG_BOOL, no_dumps, "true"},
    {"enable-pprof", NULL, "DCGM_EXPORTER_ENABLE_PPROF", FLAG_BOOL,
     "there is no Go runtime to profile", NULL},
    {"watch-max-keep-age", NULL, "DCGM_EXPORTER_WATCH_MAX_KEEP_AGE", FLAG_DURATION, own_history,
     "10m"},
    {"watch-max-keep-samples", NULL, "DCGM_EXPORTER_WATCH_MAX_KEEP_SAMPLES", FLAG_INTEGER,
     own_history, "0"},
    {"max-concurrent-scrapes", NULL, "DCGM_EXPORTER_MAX_CONCURRENT_SCRAPES", FLAG_INTEGER,
     "scrapes share one rendered page and make no driver call", "16"},
    {"enable-exporter-metrics", NULL, "DCGM_EXPORTER_ENABLE_EXPORTER_METRICS", FLAG_BOOL,
     "there is no Go runtime, and the warpgauge_* metrics are always served", NULL},
    {"dcgm-cleanup-timeout", NULL, "DCGM_EXPORTER_DCGM_CLEANUP_TIMEOUT", FLAG_DURATION,
     "a reload or a stop never waits for the driver", "5m"},
    {"dump-min-interval", NULL, "DCGM_EXPORTER_DUMP_MIN_INTERVAL", FLAG_DURATION, no_dumps, "1m"},
    {"dump-max-file-bytes", NULL, "DCGM_EXPORTER_DUMP_MAX_FILE_BYTES", FLAG_INTEGER, no_dumps,
     "16777216"},
    {"dump-max-total-bytes", NULL, "DCGM_EXPORTER_DUMP_MAX_TOTAL_BYTES", FLAG_INTEGER, no_dumps,
     "268435456"},
    {"dump-max-files", NULL, "DCGM_EXPORTER_DUMP_MAX_FILES", FLAG_INTEGER, no_dumps, "128"},
};
_Static_assert(ARRAY_LEN(table) == IGNORED_FLAG_COUNT, "the count does not match the table");

void ignored_flags_describe(struct flag *rows)
{
    for (size_t i = 0; i < ARRAY_LEN(table); i++)
        rows[i] = (struct flag){.name = table[i].name,
                                .short_name = table[i].short_name,
                                .variable = table[i].variable,
                                .kind = table[i].kind};
}

static const struct ignored_flag *find_row(const char *name)
{
    for (size_t i = 0; i < ARRAY_LEN(table); i++)
        if (strcmp(table[i].name, name) == 0)
            return &table[i];
    return NULL;
}

const char *ignored_flag_reason(const char *name)
{
    const struct ignored_flag *row = find_row(name);

    return row != NULL ? row->effect : NULL;
}

/* Of a text that the flag takes. */
static int64_t number_of(enum flag_kind kind, const char *text)
{
    struct buffer unused = {0};
    int64_t number = 0;
    bool on = false;

    flag_store(&(struct flag){.kind = kind, .value = kind == FLAG_BOOL ? (void *)&on : &number},
               text, &unused);
    buffer_free(&unused);
    return kind == FLAG_BOOL ? on : number;
}

bool ignored_flag_asks(const char *name, const char *text)
{
    const struct ignored_flag *row = find_row(name);

    if (row == NULL || text[0] == '\0')
        return false;
    if (row->kind == FLAG_TEXT)
        return strcmp(text, row->neutral) != 0;
    int64_t number = number_of(row->kind, text);
    return number != 0 && (row->neutral == NULL || number != number_of(row->kind, row->neutral));
}

void ignored_flags_warn(const struct command_line *line, struct buffer *warnings)
{
    for (const struct ignored_flag *row = table; row < table + ARRAY_LEN(table); row++) {
        const struct flag_source *source =
            &line->sources[flags_find(line, row->name) - line->flags];
        if (source->origin > FROM_FILE && ignored_flag_asks(row->name, source->text))
            buffer_printf(warnings, "--%s ($%s) is ignored: %s\n", row->name, row->variable,
                          row->effect);
    }
}
