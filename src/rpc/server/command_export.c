/* export, claim, fetch: how an attached exporter configures its publisher and gets its pages. */
#include "base/clock.h"
#include "base/json_size.h"
#include "codec/json_text.h"
#include "http/server.h"
#include "rpc/server/publisher.h"

#include <string.h>

#define LONGEST_MS (INT64_C(366) * 86400000)

enum {
    MAX_CLAIMS_VALUES = 750000 /* more than an exporter's own limits let through */
};

static bool is_duration(json_int_t ms, json_int_t shortest_ms)
{
    return ms >= shortest_ms && ms <= LONGEST_MS;
}

static bool parse_options(struct call *call, struct serve_options *out)
{
    json_int_t interval_ms, xid_ms, clock_ms;
    int old_namespace, no_hostname, replace_blanks, names;
    const char *devices, *hostname;
    json_error_t mistake;

    if (json_unpack_ex(json_object_get(call->request, "options"), &mistake, JSON_STRICT,
                       "{sI sI sI sb sb sb sb ss ss ss}", "interval_ms", &interval_ms,
                       "xid_window_ms", &xid_ms, "clock_events_window_ms", &clock_ms,
                       "old_namespace", &old_namespace, "no_hostname", &no_hostname,
                       "replace_blanks", &replace_blanks, "process_names", &names, "devices",
                       &devices, "hostname", &hostname, "hostname_label",
                       &out->hostname_label) != 0)
        buffer_printf(&call->error, "\"options\": %s", mistake.text);
    else if (!is_duration(interval_ms, 10) || !is_duration(xid_ms, 1) || !is_duration(clock_ms, 1))
        buffer_add(&call->error, "\"options\": a time is out of range");
    else if (hostname_label_problem(out->hostname_label) != NULL)
        buffer_add(&call->error, hostname_label_problem(out->hostname_label));
    else
        selector_parse(devices, &out->devices, &call->error);
    if (call->error.length > 0)
        return false;
    out->interval_ns = interval_ms * MS;
    out->xid_window_ns = xid_ms * MS;
    out->clock_events_window_ns = clock_ms * MS;
    out->old_namespace = old_namespace;
    out->no_hostname = no_hostname;
    out->replace_blanks = replace_blanks;
    out->process_names = names ? NAMES_SHOW : NAMES_HIDE;
    TEXT_COPY(out->hostname, hostname);
    return true;
}

static bool parse_workloads(struct call *call, struct serve_options *out)
{
    json_t *workloads = json_object_get(call->request, "workloads");
    int has_claims, virtual_gpus, cgroups, join_only, processes;
    json_error_t mistake;

    if (workloads == NULL)
        return true;
    if (json_unpack_ex(workloads, &mistake, JSON_STRICT, "{sb sb sb sb si}", "has_claims",
                       &has_claims, "virtual_gpus", &virtual_gpus, "jobs_from_cgroups", &cgroups,
                       "join_only", &join_only, "process_metrics", &processes) != 0) {
        buffer_printf(&call->error, "\"workloads\": %s", mistake.text);
        return false;
    }
    if (processes < 0 || processes > MAX_PROCESS_METRICS) {
        buffer_printf(&call->error, "\"process_metrics\" is from 0 to %d", MAX_PROCESS_METRICS);
        return false;
    }
    out->has_claims = has_claims;
    out->virtual_gpus = virtual_gpus;
    out->jobs_from_cgroups = cgroups;
    out->join_only = join_only;
    out->process_metrics = processes;
    return true;
}

/* The first call sets the options. Later ones reload; with no counters, a reload has failed. */
void command_export(struct call *call)
{
    struct session *session = call->session;
    const char *text = member_text(call->request, "counters");
    struct serve_options options = {.is_attached = true};
    struct counters *counters = NULL;

    if (session->publisher == NULL &&
        !(parse_options(call, &options) && parse_workloads(call, &options)))
        return;
    if (session->publisher == NULL || text[0] != '\0')
        counters = counters_parse(text, strlen(text), "counters", &call->error);
    if (call->error.length > 0)
        return;
    if (session->publisher == NULL)
        session->publisher = publisher_new(session->control, &options, counters);
    else
        publisher_reload(session->publisher, counters);
    json_object_set_new(
        call->reply, "host_engine",
        json_boolean(session->control->is_host_engine || session->control->hand_over != NULL));
}

static void take_claims(struct call *call, enum claim_kind kind, const struct buffer *text)
{
    if (json_count_values(text->data, text->length) > MAX_CLAIMS_VALUES) {
        buffer_printf(&call->error, "claims may hold %d values", MAX_CLAIMS_VALUES);
        return;
    }
    json_t *claims = json_loadb(text->data, text->length, 0, NULL);
    if (json_is_array(claims))
        publisher_set_claims(call->session->publisher, kind, claims);
    else
        buffer_add(&call->error, "the pieces do not make a JSON array");
    json_decref(claims);
}

/* Claims outgrow a request, so their text comes in pieces and takes effect with the last. */
void command_claim(struct call *call)
{
    struct buffer *text = &call->session->claims;
    const char *piece = member_text(call->request, "piece");
    enum claim_kind kind = 0;

    while (kind < CLAIM_KINDS && !member_is(call->request, "kind", claim_kind_name(kind)))
        kind++;
    if (call->session->publisher == NULL || kind == CLAIM_KINDS) {
        buffer_add(&call->error, "claim comes after export, and its \"kind\" is pods or jobs");
    } else if (text->length + strlen(piece) > MAX_CLAIMS_BYTES) {
        buffer_printf(&call->error, "claims may take %zu MiB", MAX_CLAIMS_BYTES / MIB);
    } else {
        buffer_add(text, piece);
        if (!json_is_true(json_object_get(call->request, "last")))
            return;
        take_claims(call, kind, text);
    }
    buffer_free(text);
}

void command_fetch(struct call *call)
{
    struct http_response response = {.status = 200};
    enum publisher_part part = 0;

    while (part < PART_COUNT && !member_is(call->request, "path", publisher_part_path(part)))
        part++;
    if (call->session->publisher == NULL || part == PART_COUNT) {
        buffer_add(&call->error, "fetch comes after export, and takes an exporter's \"path\"");
        return;
    }
    publisher_answer(call->session->publisher, part, &response);
    json_object_set_new(call->reply, "status", json_integer(response.status));
    json_object_set_new(call->reply, "body", json_string(http_body_text(response.body)));
    http_body_release(response.body);
}
