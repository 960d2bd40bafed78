#include "compat/dcgmi/remote.h"

#include "base/text.h"
#include "config/flags.h"
#include "rpc/client/engine_address.h"
#include "rpc/client/remote.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define DISCOVERY_PATIENCE_NS (10 * SECOND)
#define DISCOVERY_POLL_NS (20 * MS)
#define NO_SUCH_GROUP "The Group is not found"

static int fail_to_connect(const struct invocation *run, const char *why)
{
    char host[256];

    TEXT_COPY(host, run->host != NULL ? run->host : "localhost");
    text_make_printable(host);
    if (failures_are_diverted())
        return fail_with(OUTCOME_NO_ENGINE, "Unable to connect to host engine at %s: %s", host,
                         why);
    printf("Error: unable to establish a connection to the specified host: %s\n", host);
    fail_with(OUTCOME_NO_ENGINE, "Unable to connect to host engine");
    remark("%s", why);
    return OUTCOME_NO_ENGINE;
}

bool names_an_engine(const struct invocation *run)
{
    const char *socket = secure_getenv(SOCKET_VARIABLE);

    return run->host != NULL ||
           (socket != NULL && socket[0] != '\0' && strcmp(socket, SOCKET_NONE) != 0);
}

/* Its counters file is next to empty, so that it takes no counters that the verb does not need. */
static int start_own_engine(struct invocation *run)
{
    static const char least[] = "DCGM_FI_DEV_XID_ERRORS\n";
    const char *scenario = secure_getenv(SIMULATE_VARIABLE);
    int file = memfd_create("counters", MFD_CLOEXEC);
    char path[32];
    const struct connect_options options = {.socket = SOCKET_NONE, .collectors = path};

    remark("no engine is running, so this command collects for itself%s",
           scenario != NULL && scenario[0] != '\0' ? ", from SIMULATED GPUs" : "");
    snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
    bool started = file >= 0 && write(file, least, strlen(least)) > 0 &&
                   link_open(&run->link, "dcgmi", &options);
    if (file >= 0)
        close(file);
    return started ? OUTCOME_OK : fail_to_connect(run, "its own engine did not start");
}

int reach_engine(struct invocation *run, enum fallback fallback)
{
    const char *path = NULL;

    if (run->link.client.fd >= 0)
        return OUTCOME_OK;
    enum client_outcome outcome = run->host != NULL && !engine_address_parse(run->host, &path)
                                      ? client_connect_remote(&run->link.client, run->host)
                                      : client_connect(&run->link.client, path);
    if (outcome == CLIENT_CONNECTED)
        return OUTCOME_OK;
    if (outcome == CLIENT_NO_ENGINE && fallback != FALLBACK_NONE && !names_an_engine(run))
        return start_own_engine(run);
    return fail_to_connect(run, run->link.client.error);
}

static enum outcome outcome_of_failure(const struct client *client, enum outcome if_not_found)
{
    const struct {
        enum refusal_code code;
        enum outcome outcome;
    } codes[] = {{CODE_NOT_FOUND, if_not_found},
                 {CODE_DUPLICATE, OUTCOME_DUPLICATE},
                 {CODE_LIMIT, OUTCOME_LIMIT},
                 {CODE_DENIED, OUTCOME_DENIED},
                 {CODE_INVALID, OUTCOME_BAD_PARAMETER}};

    for (size_t i = 0; i < ARRAY_LEN(codes); i++) {
        if (client->code == codes[i].code)
            return codes[i].outcome;
    }
    return client->refused ? OUTCOME_GENERIC : OUTCOME_NO_ENGINE;
}

int fail_without_group(const struct invocation *run, const char *what)
{
    /* This one verb of DCGM's has the cause in the place of the status. */
    if (run->verb != &group_verb)
        return fail_with(OUTCOME_NOT_CONFIGURED, "Unable to %s: " NO_SUCH_GROUP, what);
    printf("Error: Unable to %s. Return: " NO_SUCH_GROUP ".\n", what);
    return OUTCOME_NOT_CONFIGURED;
}

void leave_engine(struct invocation *run)
{
    link_close(&run->link);
    rpc_reply_free(&run->status);
    FOR_EACH(reply, run->replies)
        arena_free(reply);
}

int fail_to_ask(const struct invocation *run, const char *what, enum outcome if_not_found)
{
    enum outcome outcome = outcome_of_failure(&run->link.client, if_not_found);

    if (outcome == OUTCOME_NOT_CONFIGURED)
        return fail_without_group(run, what);
    return fail_with(outcome, "Unable to %s: %s", what, run->link.client.error);
}

int ask_for(struct invocation *run, const struct rpc_request *request, const char *what,
            enum outcome if_not_found, struct rpc_reply *reply)
{
    struct rpc_reply answer;
    bool answered = client_call(&run->link.client, request, &answer, CLIENT_TIMEOUT_NS);

    *ARRAY_ADD(&run->arena, &run->replies) = answer.arena;
    answer.arena = (struct arena){0};
    if (reply != NULL)
        *reply = answer;
    if (!answered)
        return fail_to_ask(run, what, if_not_found);
    if (answer.warning[0] != '\0')
        remark("%s", answer.warning);
    return OUTCOME_OK;
}

int ask(struct invocation *run, const struct rpc_request *request, const char *what,
        struct rpc_reply *reply)
{
    return ask_for(run, request, what, OUTCOME_NOT_CONFIGURED, reply);
}

static bool is_looking_for_gpus(const struct doc_status *status)
{
    FOR_EACH(gpu, status->gpus) {
        const struct doc_source *nvml = gpu->sources.of[SOURCE_NVML];
        if (gpu->card.uuid[0] == '\0' &&
            (nvml == NULL || nvml->reason == NULL || nvml->reason->status == STATUS_PENDING))
            return true;
    }
    /* The GPUs appear one turn of the engine's loop after the driver has listed them. */
    return status->driver.reason == NULL ? status->gpus.count == 0
                                         : status->driver.reason->status == STATUS_PENDING;
}

int read_status(struct invocation *run, const struct doc_status **status)
{
    const struct rpc_request request = {.command = RPC_STATUS};
    int64_t deadline_ns = clock_now_ns() + DISCOVERY_PATIENCE_NS;

    for (;; clock_sleep_ns(DISCOVERY_POLL_NS)) {
        rpc_reply_free(&run->status);
        bool answered = client_call(&run->link.client, &request, &run->status, CLIENT_TIMEOUT_NS);
        *status = run->status.status;
        if (!answered)
            return fail_to_ask(run, "read the GPUs", OUTCOME_GENERIC);
        if (!is_looking_for_gpus(*status) || clock_now_ns() >= deadline_ns)
            return OUTCOME_OK;
    }
}
