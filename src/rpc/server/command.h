/* What a command is given. To add one, give it a row here in command.c and in codec/commands.c. */
#pragma once

#include "model/documents/protocol.h"
#include "outputs/publisher/publisher.h"
#include "rpc/server/holds.h"
#include "rpc/server/peer.h"
#include "services/jobs/job_name.h"

struct evbuffer;

/* Takes over a client whose first byte is that one, with what has been read from it. */
struct other_protocol {
    uint8_t first_byte;
    void (*adopt)(void *context, int fd, struct peer peer, bool owner, struct evbuffer *early);
    void *context;
};

/* What all clients share. */
struct control {
    struct event_base *loop;
    struct engine *engine;
    struct connections *connections;
    struct holds *holds;
    struct records *records;
    struct node_history *history; /* NULL with no recorder, as is the next */
    struct incidents *incidents;
    int64_t recorder_paid_ns; /* when its answers over HTTP will have been paid for */
    struct publishers publishers;
    struct fault_table *faults;           /* or NULL */
    struct other_protocol other_protocol; /* or zeroed */
    gid_t group;                          /* whose members are operators; or NO_GROUP */
    bool is_host_engine;
    struct event *hand_over; /* a timer that ends an engine that stands in for one; or NULL */
    struct event *give_back; /* the same, for any exporter that could attach instead */
};

/* What lasts as long as a client's connection. */
struct session {
    struct control *control;
    struct peer peer;
    struct subscription *subscription; /* or NULL */
    struct stream *stream;             /* of that subscription; or NULL */
    struct publisher *publisher;       /* of an attached exporter; or NULL */
    struct buffer claims;              /* the pieces that have come so far */
};

/* One request and its answer. */
struct call {
    struct session *session;
    struct engine *engine;
    struct rpc_request request; /* what it points to is in the reply's arena */
    struct gpu_set gpus;        /* from "gpus" */
    struct job_name job;        /* from "id", for a command on a job */
    struct rpc_reply reply;
    struct buffer error;    /* any text here makes the answer a refusal */
    struct refusal refusal; /* so does a code here */

    /* A command that cannot answer yet sets this. It is called until it returns true, as it must
     * once it is `late`. */
    bool (*finish)(struct call *call, bool late);

    /* Kept by record_call.c, except that a command may set `wait`, which is like `finish`. */
    struct {
        void (*run)(struct call *call);
        bool (*wait)(struct call *call, bool late);
        bool changes;
        int64_t since_ns;
        uint64_t mark;
    } steps;
};

/* Reads and runs a request. The call must start zeroed. */
void call_start(struct call *call, struct session *session, const char *line, size_t length);
/* The same for a request that has been read already, and whose texts outlast the call. */
void call_start_typed(struct call *call, struct session *session,
                      const struct rpc_request *request);
void call_start_push(struct call *call, struct session *session); /* of the session's stream */

/* Either of these ends the call, and leaves it zeroed. */
void call_answer(struct call *call, struct buffer *out);
void call_abandon(struct call *call);

void session_end(struct session *session);

void command_status(struct call *call);
void command_watch(struct call *call);
void command_round(struct call *call);
void command_stream(struct call *call);
void command_usage(struct call *call);
void command_export(struct call *call);
void command_claim(struct call *call);
void command_fetch(struct call *call);
void command_hand_over(struct call *call);
void command_pause(struct call *call);
void command_release(struct call *call);
void command_resume(struct call *call);
void command_restart(struct call *call);
void command_inject(struct call *call);
void command_clear_faults(struct call *call);
void command_list_faults(struct call *call);
void command_health(struct call *call);
void command_health_clear(struct call *call);
void command_health_forget(struct call *call);
void command_health_tested(struct call *call);
void command_history(struct call *call);
void command_incidents(struct call *call);
void command_incident(struct call *call);
void command_group_create(struct call *call);
void command_group_delete(struct call *call);
void command_group_add(struct call *call);
void command_group_remove(struct call *call);
void command_group_list(struct call *call);
void command_fieldgroup_create(struct call *call);
void command_fieldgroup_delete(struct call *call);
void command_fieldgroup_list(struct call *call);
void command_health_set(struct call *call);
void command_policy_set(struct call *call);
void command_policy_get(struct call *call);
void command_job_configure(struct call *call);
void command_job_start(struct call *call);
void command_job_stop(struct call *call);
void command_job_remove(struct call *call);
void command_job_remove_all(struct call *call);
void command_job_report(struct call *call);
void command_job_find(struct call *call);
