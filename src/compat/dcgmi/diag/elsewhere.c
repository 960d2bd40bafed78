#include "compat/dcgmi/diag/elsewhere.h"

#include "codec/documents.h"
#include "compat/dcgmi/diag/request.h"
#include "compat/wire/client/channel.h"
#include "rpc/client/remote.h"

#include <string.h>

static struct diag_run failure(struct check_report *report, int outcome, const char *text)
{
    return (struct diag_run){report, arena_text(&report->arena, text), .outcome = outcome};
}

static const char *why_no_report(int status, const dcgmDiagResponse_v12 *response,
                                 struct arena *arena)
{
    if (response->numErrors > 0)
        return arena_printf(arena, "%.*s", DCGM_ERR_MSG_LENGTH, response->errors[0].msg);
    return status == DCGM_ST_NO_PERMISSION
               ? "only the addresses in the engine's --dcgm-trust may run one"
           : status == DCGM_ST_DIAG_ALREADY_RUNNING ? "another is running"
           : status == DCGM_ST_CONNECTION_NOT_VALID
               ? "the engine closed the connection"
               : arena_printf(arena, "the engine gave no report, but the status %d", status);
}

static struct diag_run exchange(int fd, struct wire_diag_run *message, const struct diag_plan *plan,
                                struct check_report *report)
{
    const dcgmDiagResponse_v12 *response = &message->response.v12;
    struct wire_channel *channel = wire_channel_new(fd);
    int status = channel != NULL ? wire_channel_call(channel, WIRE_DIAG_RUN, message, NULL, NEVER)
                                 : DCGM_ST_MEMORY;
    struct check_report sent = {0};
    struct buffer error = {0};

    if (channel != NULL)
        wire_channel_free(channel);
    bool has_report = codec_read(&check_schema, response->_unused,
                                 strnlen(response->_unused, sizeof(response->_unused)),
                                 &report->arena, &sent, &error);
    buffer_free(&error);
    if (!has_report)
        return failure(report, status < 0 && status > -0x100 ? status + 0x100 : OUTCOME_GENERIC,
                       why_no_report(status, response, &report->arena));
    sent.arena = report->arena;
    *report = sent;
    return diag_results(plan, report);
}

struct diag_run diag_run_elsewhere(const struct invocation *run, const struct diag_plan *plan)
{
    struct check_report *report = xcalloc(1, sizeof(*report));
    struct wire_diag_run *message = xcalloc(1, sizeof(*message));
    const char *mistake = diag_request_write(run, &message->run);
    struct diag_run result;
    struct client client;

    fflush(stdout);
    if (mistake != NULL)
        result = failure(report, OUTCOME_BAD_PARAMETER, mistake);
    else if (client_dial(&client, run->host) != CLIENT_CONNECTED)
        result = failure(report, OUTCOME_NO_ENGINE, client.error);
    else
        result = exchange(client.fd, message, plan, report);
    free(message);
    return result;
}
