/* doctor: what works on each GPU, why the rest does not, and what to do. */
#include "codec/documents.h"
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
    struct rpc_request request = {.command = RPC_WATCH, .watch.interval_ms = 1000};
    struct arena arena = {0};
    for (size_t i = 0; i < counters->count; i++) {
        const struct field *field = counters->rows[i].field;
        if (field_is_from_catalog(field))
            fprintf(stderr, "%s: %s is left out: only an exporter can ask for a catalog metric\n",
                    link->program, field->name);
        else
            *ARRAY_ADD(&arena, &request.watch.fields) = scalar_integer(field->id);
    }
    counters_free(counters);
    bool accepted = link_call(link, &request, NULL);
    arena_free(&arena);
    return accepted;
}

/* An engine with no exporter watches next to nothing, which would pass any GPU as well. */
static bool choose_fields(struct engine_link *link, const char *path)
{
    struct rpc_reply reply;

    if (link->is_private)
        return true;
    if (!link_call(link, &(struct rpc_request){.command = RPC_STATUS}, &reply))
        return false;
    bool is_bare = !reply.exporting;
    rpc_reply_free(&reply);
    return (path == NULL && !is_bare) || watch_counters(link, path);
}

static enum diagnosis add_verdicts(struct doc_status *status)
{
    enum diagnosis diagnosis = diagnose_node(status);

    FOR_EACH(gpu, status->gpus)
        gpu->verdict = diagnosis_name(diagnose_gpu(gpu));
    status->verdict = diagnosis_name(diagnosis);
    return diagnosis;
}

static bool save_bundle(const char *program, const char *path, const struct doc_status *status)
{
    int failure = doctor_write_bundle(path, status);

    if (failure != 0)
        fprintf(stderr, "%s: cannot write %s: %s\n", program, path, strerror(failure));
    else
        fprintf(stderr, "Wrote %s.\n", path);
    return failure == 0;
}

static enum diagnosis report(const struct engine_link *link, struct doc_status *status,
                             const struct doctor_options *options)
{
    if (options->gpus.data != NULL) /* the report is on those alone */
        status->health.unlisted.count = 0;
    enum diagnosis diagnosis = add_verdicts(status);
    if (options->json)
        codec_print(&status_schema, status, stdout);
    else
        doctor_print_report(status, link->is_private);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fprintf(stderr, "%s: cannot write to standard output\n", link->program);
        diagnosis = DIAGNOSIS_UNUSABLE;
    }
    if (options->bundle != NULL && !save_bundle(link->program, options->bundle, status))
        diagnosis = DIAGNOSIS_UNUSABLE;
    return diagnosis;
}

static enum diagnosis examine(struct engine_link *link, const struct doctor_options *options)
{
    enum diagnosis diagnosis = DIAGNOSIS_UNUSABLE;
    struct arena arena = {0};
    struct rpc_reply reply;

    /* This has the rules' fields read again, so that the verdict is that of `warpgauge health`. */
    if (!link->is_private)
        client_call(&link->client, &(struct rpc_request){.command = RPC_HEALTH}, NULL,
                    CLIENT_TIMEOUT_NS);
    if (engine_status_await(&link->client, gpu_names(&arena, &options->gpus), &reply,
                            CLIENT_TIMEOUT_NS, PENDING_WAIT_NS))
        diagnosis = report(link, reply.status, options);
    else
        link_report_failure(link);
    rpc_reply_free(&reply);
    arena_free(&arena);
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
