/* doctor: what works on each GPU, why the rest does not, and what to do. */
#include "config/counters_source.h"
#include "model/fields/catalog_fields.h"
#include "tools/common/commands.h"
#include "tools/common/connect.h"
#include "tools/doctor/bundle.h"
#include "tools/doctor/engine_status.h"
#include "tools/doctor/report.h"

#include <string.h>

struct doctor_options {
    struct connect_options connect;
    struct buffer gpus;
    const char *bundle;
    bool json;
};

static bool watch_counters(struct engine_link *link, const char *path)
{
    struct counters *counters = counters_read(&(struct serve_options){.collectors = path});

    if (counters == NULL)
        return false;
    json_t *ids = json_array();
    for (size_t i = 0; i < counters->count; i++) {
        const struct field *field = counters->rows[i].field;
        if (field_is_from_catalog(field))
            fprintf(stderr, "%s: %s is left out: only an exporter can ask for a catalog metric\n",
                    link->program, field->name);
        else
            json_array_append_new(ids, json_integer(field->id));
    }
    counters_free(counters);
    json_t *reply = link_call_json(
        link, json_pack("{ss so si}", "command", "watch", "fields", ids, "interval_ms", 1000));
    bool accepted = reply != NULL;
    json_decref(reply);
    return accepted;
}

/* An engine with no exporter watches next to nothing, which would pass any GPU as well. */
static bool choose_fields(struct engine_link *link, const char *path)
{
    if (link->is_private)
        return true;
    json_t *reply = link_call_json(link, request_new("status", NULL));
    if (reply == NULL)
        return false;
    bool is_bare = json_is_false(json_object_get(reply, "exporting"));
    json_decref(reply);
    return (path == NULL && !is_bare) || watch_counters(link, path);
}

static enum diagnosis add_verdicts(json_t *status)
{
    const json_t *gpus = json_object_get(status, "gpus");
    enum diagnosis diagnosis = diagnose_node(status);

    for (size_t i = 0; i < json_array_size(gpus); i++) {
        json_t *gpu = json_array_get(gpus, i);
        json_object_set_new(gpu, "verdict", json_string(diagnosis_name(diagnose_gpu(gpu))));
    }
    json_object_set_new(status, "verdict", json_string(diagnosis_name(diagnosis)));
    return diagnosis;
}

static bool save_bundle(const char *program, const char *path, json_t *status)
{
    int failure = doctor_write_bundle(path, status);

    if (failure != 0)
        fprintf(stderr, "%s: cannot write %s: %s\n", program, path, strerror(failure));
    else
        fprintf(stderr, "Wrote %s.\n", path);
    return failure == 0;
}

static enum diagnosis examine(struct engine_link *link, const struct doctor_options *options)
{
    /* This has the rules' fields read again, so that the verdict is that of `warpgauge health`. */
    if (!link->is_private)
        json_decref(
            client_call_json(&link->client, request_new("health", NULL), CLIENT_TIMEOUT_NS));
    json_t *status =
        engine_status_await(&link->client, &options->gpus, CLIENT_TIMEOUT_NS, PENDING_WAIT_NS);

    if (status == NULL) {
        link_report_failure(link);
        return DIAGNOSIS_UNUSABLE;
    }
    if (options->gpus.data != NULL) /* the report is on those alone */
        json_array_clear(json_object_get(json_object_get(status, "health"), "unlisted"));
    enum diagnosis diagnosis = add_verdicts(status);
    if (options->json)
        print_json(status, stdout);
    else
        doctor_print_report(status, link->is_private);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fprintf(stderr, "%s: cannot write to standard output\n", link->program);
        diagnosis = DIAGNOSIS_UNUSABLE;
    }
    if (options->bundle != NULL && !save_bundle(link->program, options->bundle, status))
        diagnosis = DIAGNOSIS_UNUSABLE;
    json_decref(status);
    return diagnosis;
}

int doctor_main(int count, char **arguments)
{
    struct doctor_options options = {.connect.watches_collectors = true};
    const struct flag flags[] = {
        GPU_FLAG(&options.gpus),
        JSON_FLAG(&options.json),
        {"bundle", NULL, NULL, FLAG_TEXT, &options.bundle, "FILE",
         "Also write what a bug report needs, as JSON.", 0, 0},
        CONNECT_FLAGS(&options.connect),
    };
    struct command_line line = {
        .usage = "warpgauge doctor [flags]",
        .summary = "Say what works on each GPU, why the rest does not, and what to do. With no\n"
                   "engine running, it collects for itself.\n\n"
                   "Exit status: 0 well, 1 degraded, 2 no usable GPU or no report.",
        .example = "warpgauge doctor --simulate k80",
        .flags = flags,
        .flag_count = ARRAY_LEN(flags)};
    enum parse_outcome outcome = flags_parse(&line, count, arguments);
    enum diagnosis diagnosis = outcome == PARSE_DONE ? DIAGNOSIS_WELL : DIAGNOSIS_UNUSABLE;
    struct engine_link link;

    if (outcome == PARSE_RUN && link_open(&link, arguments[0], &options.connect)) {
        if (choose_fields(&link, options.connect.collectors))
            diagnosis = examine(&link, &options);
        link_close(&link);
    }
    buffer_free(&options.gpus);
    return (int)diagnosis;
}
