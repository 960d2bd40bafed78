/* Which struct each command takes, and the numbers that name it. */
#pragma once

#include "compat/wire/protocol/messages.h"

#include <stddef.h>

enum wire_command {
    WIRE_LOGIN,
    WIRE_VERSION,
    WIRE_ENGINE_HEALTH,
    WIRE_MODULE_STATUS,
    WIRE_DEVICES,
    WIRE_GPU_STATUS,
    WIRE_ARCHITECTURE,
    WIRE_ENTITIES,
    WIRE_HIERARCHY,
    WIRE_METRIC_GROUPS,
    WIRE_GROUP_CREATE,
    WIRE_GROUP_DESTROY,
    WIRE_GROUP_ADD,
    WIRE_GROUP_REMOVE,
    WIRE_GROUP_INFO,
    WIRE_GROUP_IDS,
    WIRE_FIELD_GROUP_CREATE,
    WIRE_FIELD_GROUP_DESTROY,
    WIRE_FIELD_GROUP_INFO,
    WIRE_FIELD_GROUPS,
    WIRE_WATCH,
    WIRE_UNWATCH,
    WIRE_UPDATE,
    WIRE_LATEST_V2,
    WIRE_LATEST_V3,
    WIRE_LATEST,
    WIRE_HISTORY,
    WIRE_INJECT,
    WIRE_PAUSE,
    WIRE_TOPOLOGY_V1,
    WIRE_TOPOLOGY,
    WIRE_AFFINITY,
    WIRE_LINKS_V3,
    WIRE_LINKS,
    WIRE_PEER_LINKS,
    WIRE_WATCH_PREDEFINED,
    WIRE_JOB_START,
    WIRE_JOB_STOP,
    WIRE_JOB_REMOVE,
    WIRE_JOB_REMOVE_ALL,
    WIRE_JOB_STATS,
    WIRE_PID_INFO,
    WIRE_HEALTH_GET,
    WIRE_HEALTH_SET,
    WIRE_HEALTH_CHECK,
    WIRE_POLICY_GET,
    WIRE_POLICY_SET,
    WIRE_POLICY_REGISTER,
    WIRE_POLICY_UNREGISTER,
    WIRE_DIAG_RUN_V11,
    WIRE_DIAG_RUN,
    WIRE_DIAG_STOP,
    WIRE_DIAG_HEARTBEAT,
    WIRE_USAGE,
    WIRE_LOG_LEVEL,
    WIRE_VARIABLE,
    WIRE_DETACH,
    WIRE_MODE,
    WIRE_FAKE_ENTITIES,
    WIRE_LISTEN, /* with a listening socket, which is served until the connection ends */
    WIRE_WATCH_ONE,
    WIRE_UNWATCH_ONE,
    WIRE_SWITCH, /* to the control protocol, for the rest of a TCP connection */
    WIRE_HARDWARE,
    WIRE_COMMAND_COUNT
};

struct wire_layout {
    uint32_t module, sub_command;
    uint32_t version;   /* the header's version word */
    uint32_t size;      /* of the struct */
    uint32_t result_at; /* the offset of its `result`, or 0 if that is the frame's status */
};

extern const struct wire_layout wire_layouts[WIRE_COMMAND_COUNT];

/* The header of a request. */
struct wire_header wire_header_of(enum wire_command command);

/* DCGM_ST_OK, or the status with which an engine refuses that header. */
int wire_command_of(const struct wire_header *header, enum wire_command *out);
