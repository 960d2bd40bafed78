/* Where `history` and `incidents` get their answers: a running engine, or else its state folder. */
#pragma once

#include "services/history/past.h"
#include "services/incidents/stories.h"
#include "tools/common/connect.h"

/* Starts zeroed, apart from the first three. */
struct recorded {
    const char *program, *socket, *state_dir;
    struct engine_link link;
    struct buffer folder; /* empty while an engine is asked */
    bool is_open, has_read_past;
    struct past past;
    int64_t now; /* the second from which that past is looked back on */
    struct stories stories;
};

/* clang-format off */
#define RECORDED_FLAGS(recorded) \
    SOCKET_FLAG(&(recorded)->socket), \
    {"state-dir", NULL, NULL, FLAG_TEXT, &(recorded)->state_dir, "DIR", \
     "Read this state folder (default: ask the engine, and with none read the usual one).", 0, 0}
/* clang-format on */

/* Takes RPC_HISTORY, RPC_INCIDENTS and RPC_INCIDENT. A failure is printed. */
bool recorded_ask(struct recorded *recorded, const struct rpc_request *request,
                  struct rpc_reply *reply);
void recorded_close(struct recorded *recorded); /* after the replies have been used */

struct time_text {
    char text[40];
};

enum time_style {
    TIME_ALONE,     /* 03:15:20 */
    TIME_AND_DAY,   /* 05-01 03:15:20 */
    TIME_WITH_ZONE, /* 2026-05-01 03:15:20 CEST */
};

/* In the local time zone. */
struct time_text time_text(double time, enum time_style style);
