/* Logging in, and what a client asks about the engine itself. */
#include "compat/wire/handlers.h"

#include "compat/wire/internal.h"
#include "compat/wire/protocol/version.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

int wire_handle_login(struct wire_call *call)
{
    const struct wire_login *login = call->body;

    call->client->persists = login->persists != 0;
    return DCGM_ST_OK;
}

int wire_handle_version(struct wire_call *call)
{
    wire_describe_build(&((struct wire_version *)call->body)->info);
    return DCGM_ST_OK;
}

/* This is about the engine and not its GPUs: one that answers is well. */
int wire_handle_engine_health(struct wire_call *call)
{
    ((struct wire_engine_health *)call->body)->health = 0;
    return DCGM_ST_OK;
}

static dcgmModuleStatus_t status_of_module(const struct engine *engine, dcgmModuleId_t module)
{
    const struct monitor_settings *settings = &engine_settings(engine)->monitor;
    const struct gpu *gpu = engine_next_gpu(engine, NULL);

    switch (module) {
    case DcgmModuleIdNvSwitch:
    case DcgmModuleIdVGPU:
    case DcgmModuleIdSysmon:
    case DcgmModuleIdMnDiag:
        return DcgmModuleStatusNotLoaded;
    case DcgmModuleIdProfiling:
        if (!settings->use_gpm && !settings->use_pm)
            return DcgmModuleStatusDenylisted;
        return gpu != NULL && gpu->monitor.hold != HOLD_NONE ? DcgmModuleStatusPaused
                                                             : DcgmModuleStatusLoaded;
    default:
        return DcgmModuleStatusLoaded;
    }
}

int wire_handle_module_status(struct wire_call *call)
{
    dcgmModuleGetStatuses_v1 *out = &((struct wire_module_status *)call->body)->statuses;

    *out = (dcgmModuleGetStatuses_v1){dcgmModuleGetStatuses_version1,
                                      .numStatuses = DcgmModuleIdCount};
    for (dcgmModuleId_t module = 0; module < DcgmModuleIdCount; module++)
        out->statuses[module] =
            (dcgmModuleGetStatusesModule_t){module, status_of_module(call->engine, module)};
    return DCGM_ST_OK;
}

int wire_handle_mode(struct wire_call *call)
{
    uint32_t mode = ((struct wire_mode *)call->body)->mode;

    if (mode != DCGM_OPERATION_MODE_AUTO && mode != DCGM_OPERATION_MODE_MANUAL)
        return DCGM_ST_BADPARAM;
    call->client->is_embedded = true;
    call->client->is_manual = mode == DCGM_OPERATION_MODE_MANUAL;
    return DCGM_ST_OK;
}

/* The client binds the socket, with its own rights and in its own network namespace. */
int wire_handle_listen(struct wire_call *call)
{
    struct wire_client *client = call->client;
    int fd = wire_take_descriptor(client), listens = 0, family = 0;

    if (fd < 0)
        return DCGM_ST_BADPARAM;
    getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){sizeof(listens)});
    getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &family, &(socklen_t){sizeof(family)});
    if (client->listener != NULL || !listens || fcntl(fd, F_SETFL, O_NONBLOCK) != 0 ||
        (family != AF_UNIX && family != AF_INET && family != AF_INET6)) {
        close(fd);
        return client->listener != NULL ? DCGM_ST_IN_USE : DCGM_ST_BADPARAM;
    }
    client->listener = wire_listener_new(client->server, fd);
    return DCGM_ST_OK;
}
