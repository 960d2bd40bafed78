/* export, claim, fetch: how an attached exporter configures its publisher and gets its pages. */
#include "base/clock.h"
#include "base/json_size.h"
#include "config/counters_source.h"
#include "http/server.h"
#include "rpc/server/live.h"

#include <string.h>

enum {
    MAX_CLAIMS_VALUES = 750000 /* more than an exporter's own limits let through */
};
#define GUEST_LEAST_INTERVAL_NS SECOND
#define GUEST_MAX_WINDOW_NS (3600 * SECOND) /* its samples come out of everyone's history */
#define GUEST_MAX_CLAIMS_BYTES (MIB / 2)

static int64_t interval_allowed_ns(const struct call *call, int64_t interval_ms)
{
    return max_i64(interval_ms * MS,
                   call->session->peer.rank == RANK_GUEST ? GUEST_LEAST_INTERVAL_NS : 0);
}

static bool take_options(struct call *call, struct serve_options *out)
{
    const struct rpc_export_options *options = call->request.export.options;

    if (options != NULL && options->compat[0] != '\0')
        out->release = release_by_name(options->compat);
    if (options == NULL)
        buffer_add(&call->error, "the first export needs \"options\"");
    else if (hostname_label_problem(options->hostname_label) != NULL)
        buffer_add(&call->error, hostname_label_problem(options->hostname_label));
    else if (out->release == RELEASE_COUNT)
        buffer_add(&call->error, "\"compat\" names a release that this engine does not know");
    else if (out->is_guest && options->clock_events_window_ms * MS > GUEST_MAX_WINDOW_NS)
        buffer_add(&call->error, "a window of clock events of over an hour is for the addresses in "
                                 "the engine's --dcgm-trust");
    else
        selector_parse(options->devices, &out->devices, &call->error);
    if (options == NULL || call->error.length > 0)
        return false;
    out->interval_ns = interval_allowed_ns(call, options->interval_ms);
    out->xid_window_ns = options->xid_window_ms * MS;
    out->clock_events_window_ns = options->clock_events_window_ms * MS;
    out->old_namespace = options->old_namespace;
    out->no_hostname = options->no_hostname;
    out->replace_blanks = options->replace_blanks;
    out->process_names = options->process_names && !out->is_guest ? NAMES_SHOW : NAMES_HIDE;
    out->hostname_label = options->hostname_label;
    TEXT_COPY(out->hostname, options->hostname);
    if (out->hostname[0] == '\0')
        serve_options_choose_hostname(out);
    return true;
}

static bool take_workloads(struct call *call, struct serve_options *out)
{
    const struct rpc_export_workloads *workloads = call->request.export.workloads;

    if (workloads == NULL)
        return true;
    if (workloads->process_metrics < 0 || workloads->process_metrics > MAX_PROCESS_METRICS) {
        buffer_printf(&call->error, "\"process_metrics\" is from 0 to %d", MAX_PROCESS_METRICS);
        return false;
    }
    if (workloads->process_metrics > 0 && out->is_guest)
        return refusal_set(&call->refusal, CODE_DENIED,
                           "permission denied: --process-metrics is for the addresses in the "
                           "engine's --dcgm-trust");
    out->has_claims = workloads->has_claims;
    out->virtual_gpus = workloads->virtual_gpus;
    out->jobs_from_cgroups = workloads->jobs_from_cgroups;
    out->container_labels = workloads->container_labels;
    out->join_only = workloads->join_only;
    out->process_metrics = workloads->process_metrics;
    return true;
}

static bool take_intervals(struct call *call, struct counters *counters)
{
    FOR_EACH(given, call->request.export.intervals) {
        size_t at = 0;
        while (at < counters->count &&
               strcmp(counter_written_name(&counters->rows[at]), given->field) != 0)
            at++;
        if (at == counters->count) {
            buffer_add(&call->error, "\"intervals\" names a field that \"counters\" does not list");
            return false;
        }
        counters->rows[at].interval_ns = interval_allowed_ns(call, given->interval_ms);
    }
    return true;
}

/* The first call sets the options. Later ones reload; with no counters, a reload has failed. */
void command_export(struct call *call)
{
    struct session *session = call->session;
    const char *text = call->request.export.counters;
    struct serve_options options = {.is_attached = true,
                                    .is_guest = session->peer.rank == RANK_GUEST};
    struct counters *counters = NULL;

    if (session->publisher == NULL &&
        !(take_options(call, &options) && take_workloads(call, &options)))
        return;
    if (session->publisher == NULL || text[0] != '\0')
        counters = counters_parse(text, strlen(text), "counters", &call->error);
    if (call->error.length > 0 || (counters != NULL && !take_intervals(call, counters))) {
        counters_free(counters);
        return;
    }
    if (session->publisher == NULL)
        session->publisher = live_publisher_new(session->control, &options, counters);
    else
        publisher_reload(session->publisher, counters);
    call->reply.export.host_engine =
        session->control->is_host_engine || session->control->hand_over != NULL;
}

static void take_claims(struct call *call, enum claim_kind kind, const struct buffer *text)
{
    if (json_count_values(text->data, text->length) > MAX_CLAIMS_VALUES) {
        buffer_printf(&call->error, "claims may hold %d values", MAX_CLAIMS_VALUES);
        return;
    }
    struct claim_set *claims = claim_set_read(text);
    if (claims != NULL)
        publisher_set_claims(call->session->publisher, kind, claims);
    else
        buffer_add(&call->error, "the pieces do not make a JSON array");
    claim_set_release(claims);
}

/* Claims outgrow a request, so their text comes in pieces and takes effect with the last. */
void command_claim(struct call *call)
{
    struct buffer *text = &call->session->claims;
    const char *piece = call->request.claim.piece;
    size_t most_bytes =
        call->session->peer.rank == RANK_GUEST ? GUEST_MAX_CLAIMS_BYTES : MAX_CLAIMS_BYTES;
    enum claim_kind kind = 0;

    while (kind < CLAIM_KINDS && strcmp(call->request.claim.kind, claim_kind_name(kind)) != 0)
        kind++;
    if (call->session->publisher == NULL || kind == CLAIM_KINDS) {
        buffer_add(&call->error,
                   "claim comes after export, and its \"kind\" is containers, pods or jobs");
    } else if (text->length + strlen(piece) > most_bytes) {
        buffer_printf(&call->error, "claims may take %g MiB", (double)most_bytes / (double)MIB);
    } else {
        buffer_add(text, piece);
        if (!call->request.claim.last)
            return;
        take_claims(call, kind, text);
    }
    buffer_free(text);
}

void command_fetch(struct call *call)
{
    struct http_response response = {.status = 200, .query = call->request.fetch.query};
    enum publisher_part part = 0;

    while (part < PART_COUNT && strcmp(call->request.fetch.path, publisher_part_path(part)) != 0)
        part++;
    if (call->session->publisher == NULL || part == PART_COUNT) {
        buffer_add(&call->error, "fetch comes after export, and takes an exporter's \"path\"");
        return;
    }
    publisher_answer(call->session->publisher, part, &response);
    call->reply.fetch.status = response.status;
    call->reply.fetch.body = arena_text(&call->reply.arena, http_body_text(response.body));
    http_body_release(response.body);
}
