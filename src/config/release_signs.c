#include "config/release_signs.h"

#include <stdio.h>
#include <string.h>

static const char *const new_in_4_8_3[] = {
    "config-file",      "web-read-timeout",         "web-write-timeout",
    "container-labels", "container-runtime-socket", NULL};
static const char *const new_in_4_8_4[] = {"watch-max-keep-age", "watch-max-keep-samples",
                                           "max-concurrent-scrapes", "enable-exporter-metrics",
                                           NULL};
static const char *const new_in_4_9_0[] = {"dcgm-cleanup-timeout",
                                           "health-require-gpus",
                                           "hpc-job-mapping-max-file-bytes",
                                           "hpc-job-mapping-max-job-id-bytes",
                                           "hpc-job-mapping-max-jobs-per-file",
                                           "dump-min-interval",
                                           "dump-max-file-bytes",
                                           "dump-max-total-bytes",
                                           "dump-max-files",
                                           NULL};
static const char *const selectors[] = {"devices", "switch-devices", "cpu-devices"};

static void note_first(const struct command_line *line, const char *const *names, char *sign,
                       size_t size)
{
    for (; *names != NULL && sign[0] == '\0'; names++) {
        const struct flag *flag = flags_find(line, *names);
        enum flag_origin origin = line->sources[flag - line->flags].origin;
        if (origin == FROM_FLAG)
            snprintf(sign, size, "--%s", flag->name);
        else if (origin == FROM_VARIABLE)
            snprintf(sign, size, "%s", flag->variable);
    }
}

void release_signs_note_flags(struct release_signs *signs, const struct command_line *line)
{
    note_first(line, new_in_4_8_3, signs->since_4_8_3, sizeof(signs->since_4_8_3));
    note_first(line, new_in_4_8_4, signs->since_4_8_4, sizeof(signs->since_4_8_4));
    note_first(line, new_in_4_9_0, signs->since_4_9_0, sizeof(signs->since_4_9_0));
    for (size_t i = 0; i < ARRAY_LEN(selectors); i++) {
        const struct flag_source *source =
            &line->sources[flags_find(line, selectors[i]) - line->flags];
        signs->joined_selector |= source->origin > FROM_FILE && strchr(source->text, '+') != NULL;
    }
}
