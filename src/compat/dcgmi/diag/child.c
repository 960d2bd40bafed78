/* The process that runs a diagnostic for a client of the engine. */
#include "codec/documents.h"
#include "compat/dcgmi/diag/request.h"
#include "compat/dcgmi/diag/response.h"
#include "compat/dcgmi/diag/run.h"
#include "compat/dcgmi/remote.h"
#include "compat/wire/commands/diag.h"
#include "compat/wire/protocol/messages.h"
#include "daemon/simulation.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

static dcgmDiagResponse_v12 *response;

static void add_mistake(const char *text)
{
    diag_response_add_error(response, DCGM_FR_BAD_PARAMETER, text);
}

/* The timelines are left out: dcgmi does not show them, and they may be long. */
static void add_report(struct check_report *report)
{
    struct buffer text = {0};

    FOR_EACH(gpu, report->gpus) {
        FOR_EACH(test, gpu->tests)
            test->timeline.count = 0;
    }
    codec_write(&check_schema, report, &text);
    if (text.length < sizeof(response->_unused))
        memcpy(response->_unused, text.data, text.length);
    buffer_free(&text);
}

static int diagnose(const dcgmRunDiag_v10 *request, const int connections[DIAG_CHILD_CONNECTIONS])
{
    struct invocation run = {.verb = &diag_verb,
                             .link = {.program = "dcgmi", .client.fd = connections[0]}};
    struct diag_plan plan = {.arena = &run.arena};
    text_array flags = diag_request_read(request, &run.arena);
    int outcome;

    failures_divert(add_mistake);
    if (options_parse(&run, (int)flags.count, (char **)flags.items, &outcome))
        outcome = diag_make_plan(&run, &plan);
    if (outcome == OUTCOME_OK) {
        struct diag_run result = diag_run_here(&run, &plan, connections + 1);
        /* Clients read the results only if the call succeeds, and a failed test is a result. */
        bool has_failures = result.outcome == OUTCOME_ISOLATE ||
                            (result.outcome == OUTCOME_DIAG_FAILED && result.tests.count > 0);
        outcome = has_failures ? OUTCOME_OK : result.outcome;
        diag_response_write(&result, response);
        if ((request->flags & RUN_FLAG_REPORT) != 0)
            add_report(result.report);
        diag_run_free(&result);
    }
    leave_engine(&run);
    arena_free(&run.arena);
    /* The other outcomes are the low bytes of DCGM's statuses already. */
    return outcome == OUTCOME_USAGE || outcome == OUTCOME_PARSE_ERROR ? OUTCOME_BAD_PARAMETER
           : outcome == OUTCOME_NO_ENGINE                             ? OUTCOME_GENERIC
                                                                      : outcome;
}

int diag_child_main(int count, char **arguments)
{
    int fds[1 + DIAG_CHILD_CONNECTIONS];
    const char *world = getenv(WORLD_VARIABLE);
    int64_t number;

    for (int i = 0; i < (int)ARRAY_LEN(fds); i++) {
        if (i + 1 >= count || !parse_integer(arguments[i + 1], 0, INT32_MAX, &number) ||
            fcntl(fds[i] = (int)number, F_SETFD, FD_CLOEXEC) != 0)
            return fail_usage("only the engine runs this command");
    }
    struct wire_diag_run *message =
        mmap(NULL, sizeof(*message), PROT_READ | PROT_WRITE, MAP_SHARED, fds[0], 0);
    if (message == MAP_FAILED)
        return OUTCOME_GENERIC;
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    setenv(SIMULATE_VARIABLE, world != NULL ? world : "", 1);

    bool is_v11 = message->response.v12.version == dcgmDiagResponse_version11;
    response = is_v11 ? xcalloc(1, sizeof(*response)) : &message->response.v12;
    int outcome = diagnose(&message->run, fds + 1);
    if (is_v11) {
        diag_response_to_v11(response, &message->response.v11);
        free(response);
    }
    return outcome;
}
