/* The launcher and the worker processes. These functions take the place of worker_link.c's. */
#pragma once

#include "base/socket.h"
#include "model_driver.h"

#include <errno.h>

enum {
    LAUNCHER_FD = 1000, /* no such descriptor is ever used */
    MOST_PROCESSES = 64,
};

struct model_link {
    uint32_t token;
    reply_handler *on_reply;
};

/* On its way to the engine. */
struct message {
    struct event arrival;
    uint32_t token;
    enum reply_kind kind;
    struct errand errand;
    struct notice notice;
    LIST_ENTRY(message) siblings;
};

static struct {
    LIST_HEAD(, message) under_way;
    struct notice notice; /* the one that the engine is reading */
    uint32_t last_token;
    uint32_t latest_serial[MOST_LANES];
    unsigned gpu_in_slot[MOST_LANES / SOURCE_COUNT]; /* which GPU it last tried to open */
    struct call_trace *spare_traces[MOST_PROCESSES];
    size_t spare_count;
} links;

static struct message *message_post(event_callback_fn on_arrival)
{
    struct message *message = xrealloc(NULL, 1, sizeof(*message));

    message->arrival = (struct event){on_arrival, message, -1, &loop.engine_stopped_until_ns};
    message->errand.xid_count = 0;
    LIST_INSERT_HEAD(&links.under_way, message, siblings);
    loop_plan(&message->arrival, loop.now_ns);
    return message;
}

static void message_free(struct message *message)
{
    for (unsigned i = 0; i < message->errand.xid_count; i++) {
        if (message->errand.xids[i].fault != NULL)
            message->errand.xids[i].fault->events_under_way--;
    }
    loop_cancel(&message->arrival);
    LIST_REMOVE(message, siblings);
    free(message);
}

static struct process *process_with(uint32_t token)
{
    struct process *process;

    LIST_FOREACH(process, &processes, siblings) {
        if (process->token == token)
            return process;
    }
    return NULL;
}

static void on_notice_arrival(evutil_socket_t fd, short what, void *context)
{
    struct event *reader = loop_reader_of(LAUNCHER_FD);

    links.notice = ((struct message *)context)->notice;
    message_free(context);
    reader->callback(LAUNCHER_FD, EV_READ, reader->context);
}

ssize_t message_receive(int socket, void *message, size_t size, int fds[MESSAGE_MAX_FDS])
{
    fds[0] = links.notice.kind == NOTICE_LOG ? kernel_log_open() : -1;
    if (links.notice.kind == NOTICE_LOG && fds[0] < 0)
        links.notice.number = EACCES;
    memcpy(message, &links.notice, size);
    return (ssize_t)size;
}

static void process_end(struct process *process, int wait_status)
{
    /* Those that wait go first, or the lock would pass to one of them. */
    for (int holders = 0; holders < 2; holders++) {
        FOR_EACH_THREAD(thread, process)
        {
            if (!holders && thread->state != THREAD_QUEUED)
                continue;
            drop_lock(thread);
            drop_pending_xids(thread);
            loop_cancel(&thread->wake);
            free(thread);
            *slot = NULL;
        }
    }
    loop_cancel(&process->started);
    loop_cancel(&process->pinged);
    loop_cancel(&process->leaving);
    message_post(on_notice_arrival)->notice =
        (struct notice){NOTICE_EXITED, process->token, wait_status};
    LIST_REMOVE(process, siblings);
    free(process);
}

bool message_send(int socket, const void *message, size_t size, const int *fds, size_t fd_count)
{
    const struct order *order = message;

    if (order->kind == ORDER_OPEN_LOG)
        message_post(on_notice_arrival)->notice = (struct notice){NOTICE_LOG};
    else if (process_with(order->token) != NULL)
        process_end(process_with(order->token), SIGKILL);
    return true;
}

static void note_delivery(const struct errand *errand)
{
    for (unsigned i = 0; i < errand->xid_count; i++) {
        if (errand->xids[i].fault != NULL)
            errand->xids[i].fault->is_delivered = true;
    }
    /* The engine has given up any request but its latest, and owes the answer no heed. */
    if (errand->serial != links.latest_serial[errand->lane])
        return;
    FOR_EACH_FAULT(fault)
    fault->is_delivered |= errand->faults_shown >> (fault - node.faults) & 1;
    if (errand->kind == REQUEST_OPEN && errand->status == STATUS_OK)
        node.is_introduced[errand->gpu] = true;
}

static void hand_in(struct worker *worker, const struct reply *reply)
{
    ((struct model_link *)worker->link)->on_reply(worker, reply, clock_now_ns());
}

static void deliver(struct worker *worker, const struct errand *errand, struct reply *reply)
{
    reply->lane = errand->lane;
    reply->serial = errand->serial;
    reply->cut_short = errand->cut_short;
    if (errand->status != STATUS_OK)
        reason_set(&reply->why, errand->status, "the driver gave error %d", errand->code);
    reply->why.code = errand->code;
    if (errand->kind == REQUEST_OPEN && errand->status == STATUS_OK &&
        errand->lane % SOURCE_COUNT == SOURCE_NVML) {
        reply->gpu = (struct identity){.index = errand->index, .name = "Model"};
        TEXT_COPY(reply->gpu.uuid, gpu_uuids[errand->gpu]);
        TEXT_COPY(reply->gpu.bus_id, gpu_bus_ids[errand->gpu]);
    }
    for (reply->xid_count = 0; reply->xid_count < errand->xid_count; reply->xid_count++)
        reply->xids[reply->xid_count] =
            (struct reported_xid){errand->xids[reply->xid_count].code, UINT16_MAX};
    for (unsigned i = 0; i < errand->read_count; i++) {
        if (reply->count == REPLY_MAX_MEASUREMENTS) {
            reply->kind = REPLY_PART;
            hand_in(worker, reply);
            reply->kind = REPLY_DONE;
            reply->count = 0;
        }
        struct measurement *measurement = &reply->measurements[reply->count++];
        measurement->field_id = errand->fields[i].id;
        measurement->why.status = STATUS_OK;
        measurement->value.integer = errand->fields[i].value;
        measurement->value.real = (double)errand->fields[i].value;
        measurement->at_ns = errand->fields[i].at_ns;
    }
    TRACE("  lane %u answers request %u: %s, %u fields, %u Xids", errand->lane, errand->serial,
          status_name(errand->status), errand->read_count, errand->xid_count);
    note_delivery(errand);
    hand_in(worker, reply);
}

static void on_reply_arrival(evutil_socket_t fd, short what, void *context)
{
    static struct reply reply = {.library = "580.1"};
    struct message *message = context;
    struct process *process = process_with(message->token);
    struct worker *worker = process != NULL ? process->link : NULL;

    if (worker != NULL) {
        reply.kind = message->kind;
        reply.why.status = STATUS_OK;
        reply.gpu.uuid[0] = '\0';
        reply.gpu_count = process->listed_count;
        reply.count = 0;
        if (message->kind == REPLY_DONE)
            deliver(worker, &message->errand, &reply);
        else
            hand_in(worker, &reply);
    }
    message_free(message);
}

static void process_answer(struct process *process, enum reply_kind kind,
                           const struct errand *errand)
{
    struct message *message = message_post(on_reply_arrival);

    message->token = process->token;
    message->kind = kind;
    if (errand != NULL)
        message->errand = *errand;
}

static void on_started(evutil_socket_t fd, short what, void *context)
{
    struct process *process = context;

    for (unsigned gpu = 0; gpu < node.schedule.gpu_count; gpu++) {
        if (fault_of(gpu, STEP_VANISHED) == NULL)
            process->listed[process->listed_count++] = gpu;
    }
    process_answer(process, REPLY_STARTED, NULL);
}

static void on_pinged(evutil_socket_t fd, short what, void *process)
{
    process_answer(process, REPLY_ALIVE, NULL);
}

static void on_leaving(evutil_socket_t fd, short what, void *process)
{
    process_end(process, 0);
}

/* A thread that was idle starts when its process next runs. */
static void on_thread_wake(evutil_socket_t fd, short what, void *context)
{
    struct thread *thread = context;

    if (thread->state != THREAD_IDLE) {
        on_call_return(fd, what, thread);
        return;
    }
    begin_errand(thread);
    if (thread->errand.kind == REQUEST_OPEN && thread->errand.lane % SOURCE_COUNT == SOURCE_NVML &&
        thread->gpu != NO_GPU)
        links.gpu_in_slot[thread->errand.lane / SOURCE_COUNT] = thread->gpu;
}

static void post_errand(struct process *process, const struct errand *errand)
{
    struct thread **thread = &process->threads[errand->lane];

    if (*thread == NULL) {
        *thread = xcalloc(1, sizeof(**thread));
        (*thread)->process = process;
        (*thread)->trace = &process->traces[errand->lane];
        (*thread)->wake = (struct event){on_thread_wake, *thread, -1, &process->stopped_until_ns};
    }
    (*thread)->next = *errand;
    (*thread)->has_next = true;
    if ((*thread)->state == THREAD_IDLE)
        loop_plan(&(*thread)->wake, loop.now_ns);
}

uint32_t worker_link_token(const struct worker *worker)
{
    return worker->link != NULL ? ((const struct model_link *)worker->link)->token : 0;
}

bool worker_link_spawn(struct worker *worker, struct event_base *base,
                       const struct launcher *launcher, const char *visible,
                       reply_handler *on_reply)
{
    struct model_link *link = worker->link = xcalloc(1, sizeof(*link));
    struct process *process = xcalloc(1, sizeof(*process));

    *link = (struct model_link){++links.last_token, on_reply};
    process->link = worker;
    process->token = link->token;
    process->traces = links.spare_count > 0 ? links.spare_traces[--links.spare_count]
                                            : xcalloc(TRACE_COUNT, sizeof(struct call_trace));
    memset(process->traces, 0, MOST_LANES * sizeof(struct call_trace));
    worker->traces = process->traces;
    TAILQ_INIT(&process->lock.waiters);
    process->started = (struct event){on_started, process, -1, &process->stopped_until_ns};
    process->pinged = (struct event){on_pinged, process, -1, &process->stopped_until_ns};
    process->leaving = (struct event){on_leaving, process, -1, &process->stopped_until_ns};
    LIST_INSERT_HEAD(&processes, process, siblings);
    loop_plan(&process->started, loop.now_ns + node.schedule.init_ns);
    TRACE("  worker %u starts, for %d", link->token, worker->owner);
    return true;
}

bool worker_link_send(struct worker *worker, const struct request *request)
{
    struct process *process = process_with(worker_link_token(worker));

    if (request->kind == REQUEST_PING) {
        if (process != NULL)
            loop_plan(&process->pinged, loop.now_ns);
        return true;
    }

    struct errand *errand = &(struct errand){0};
    assert_in_range(request->lane, 0, MOST_LANES - 1);
    assert_in_range(request->field_count, 0, MOST_FIELDS);
    errand->kind = request->kind;
    errand->lane = request->lane;
    errand->serial = links.latest_serial[request->lane] = request->serial;
    errand->index = request->gpu.index;
    errand->knows_gpu = request->gpu.uuid[0] != '\0';
    errand->gpu = errand->knows_gpu ? (unsigned)(request->gpu.uuid[4] - 'a') : NO_GPU;
    errand->status = STATUS_OK;
    for (; errand->field_count < request->field_count; errand->field_count++)
        errand->fields[errand->field_count].id = request->fields[errand->field_count];
    if (process != NULL)
        post_errand(process, errand);
    return true;
}

void worker_link_hang_up(struct worker *worker)
{
    struct process *process = process_with(worker_link_token(worker));

    if (process == NULL || process->link == NULL)
        return;
    TRACE("  worker %u is told to end", process->token);
    process->link = NULL;
    loop_plan(&process->leaving, loop.now_ns + QUICK_CALL_NS);
}

void worker_link_free(struct worker *worker)
{
    worker_link_hang_up(worker);
    assert_in_range(links.spare_count, 0, MOST_PROCESSES - 1);
    links.spare_traces[links.spare_count++] = (struct call_trace *)worker->traces;
    free(worker->link);
}

static void workers_kill(void)
{
    while (!LIST_EMPTY(&processes))
        process_end(LIST_FIRST(&processes), SIGKILL);
}

/* They go with their engine. */
static void workers_end_all(void)
{
    workers_kill();
    while (!LIST_EMPTY(&links.under_way))
        message_free(LIST_FIRST(&links.under_way));
    for (size_t i = 0; i < ARRAY_LEN(links.gpu_in_slot); i++)
        links.gpu_in_slot[i] = NO_GPU;
}
