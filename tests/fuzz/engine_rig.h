/* A real engine in this process, on a made-up clock. The rig plays its launcher and its workers. */
#pragma once

#include "base/clock.h"
#include "base/log.h"
#include "base/socket.h"
#include "base/text.h"
#include "engine/launcher.h"
#include "fuzz.h"
#include "rpc/server/recorder.h"
#include "rpc/server/server.h"
#include "services/health/service.h"
#include "services/jobs/records.h"
#include "sources/nvidia/abi/nvml_abi.h"

#include <event2/event.h>
#include <math.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    RIG_GPUS = 3, /* one with GPM, one that samples, and one in MIG mode */
    RIG_WORKERS = 8,
};

struct rig {
    struct event_base *loop;
    struct launcher launcher;
    int orders;
    struct rig_worker {
        int fd; /* 0 if the slot is free */
        uint32_t token;
    } workers[RIG_WORKERS];
    struct engine *engine;
    struct health_service *health;
    struct control_server *server;
    struct records *records;
    /* May change a reply before it is sent, and returns how many bytes to send; or NULL. */
    size_t (*tamper)(struct reply *reply);
};

/* Ten years. Threads wait for their deadlines by the kernel's clock, so ours must be ahead of it.
 */
#define RIG_START_NS (SECOND * 86400 * 3650)

static int64_t rig_now_ns = RIG_START_NS;

/* In place of the C library's, so that libevent's timers follow it too. */
__attribute__((visibility("default"))) int clock_gettime(clockid_t clock, struct timespec *time)
{
    if (clock != CLOCK_MONOTONIC && clock != CLOCK_MONOTONIC_COARSE)
        return (int)syscall(SYS_clock_gettime, clock, time);
    rig_now_ns += 1000;
    *time = (struct timespec){rig_now_ns / SECOND, rig_now_ns % SECOND};
    return 0;
}

static void rig_send(const struct rig *rig, const struct rig_worker *worker, struct reply *reply)
{
    size_t size = rig->tamper != NULL ? rig->tamper(reply) : reply_size(reply);

    if (size > 0)
        send(worker->fd, reply, size, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void rig_notify(const struct rig *rig, enum notice_kind kind, uint32_t token)
{
    message_send(rig->orders, &(struct notice){kind, token, 0}, sizeof(struct notice), NULL, 0);
}

static void rig_spawn(struct rig *rig, uint32_t token, int fd)
{
    struct rig_worker *worker = rig->workers;

    while (worker < rig->workers + RIG_WORKERS && worker->fd != 0)
        worker++;
    if (worker == rig->workers + RIG_WORKERS) {
        close(fd);
        rig_notify(rig, NOTICE_EXITED, token);
        return;
    }
    *worker = (struct rig_worker){fd, token};
    rig_send(rig, worker,
             &(struct reply){.why.status = STATUS_OK, .gpu_count = RIG_GPUS, .library = "580.1"});
}

static void rig_identify(const struct request *request, struct reply *reply)
{
    unsigned index = request->gpu.index;

    reply->gpu = request->gpu;
    reply->gpu.architecture = index == 1 ? NVML_ARCH_AMPERE : NVML_ARCH_HOPPER;
    snprintf(reply->gpu.uuid, sizeof(reply->gpu.uuid), "GPU-%u", index);
    snprintf(reply->gpu.bus_id, sizeof(reply->gpu.bus_id), "00000000:%02X:00.0", index);
    TEXT_COPY(reply->gpu.name, "Rig");
    if (index == 2)
        reply->layout = (struct layout){true, true, 7, 2, {{1, "MIG-1", "1g"}, {2, "MIG-2", "2g"}}};
}

static void rig_measure(const struct rig *rig, const struct rig_worker *worker,
                        const struct request *request, struct reply *reply)
{
    reply->evidence = (struct evidence){true, false, 0.5, 1e6};
    reply->processes = (struct process_list){1, 1, {{MIB, 42, -1, "train", 50, "7", "abc"}}};
    for (size_t i = 0; i < request->field_count; i++) {
        if (reply->count == REPLY_MAX_MEASUREMENTS) {
            struct reply part = *reply;
            part.kind = REPLY_PART;
            rig_send(rig, worker, &part);
            reply->count = 0;
        }
        reply->measurements[reply->count++] =
            (struct measurement){request->fields[i],
                                 {.status = STATUS_OK},
                                 {1, 0.5, "text"},
                                 0.1,
                                 .totals = {{rig_now_ns / MS, 0}, MS}};
    }
}

static void rig_answer(const struct rig *rig, const struct rig_worker *worker,
                       const struct request *request)
{
    enum source source = request->lane % SOURCE_COUNT;
    struct reply reply = {.kind = REPLY_DONE,
                          .lane = request->lane,
                          .serial = request->serial,
                          .why.status = STATUS_OK,
                          .set_count = 1};

    REQUIRE(request->lane < LANE_COUNT && request->field_count <= REQUEST_MAX_FIELDS);
    if (request->kind == REQUEST_DEFINE)
        return;
    if (request->kind == REQUEST_PING)
        reply.kind = REPLY_ALIVE;
    else if (request->kind == REQUEST_COLLECT)
        rig_measure(rig, worker, request, &reply);
    else if (request->kind == REQUEST_OPEN && source == SOURCE_NVML)
        rig_identify(request, &reply);
    else if (request->kind == REQUEST_OPEN && source == SOURCE_GPM && request->gpu.index == 1)
        reason_set(&reply.why, STATUS_UNSUPPORTED, "no GPM");
    rig_send(rig, worker, &reply);
}

static void rig_serve(const struct rig *rig, struct rig_worker *worker)
{
    struct request request;
    ssize_t size;

    while ((size = recv(worker->fd, &request, sizeof(request), MSG_DONTWAIT)) > 0)
        rig_answer(rig, worker, &request);
    if (size == 0) {
        close(worker->fd);
        worker->fd = 0;
        rig_notify(rig, NOTICE_EXITED, worker->token);
    }
}

/* Time passes, the engine takes a turn, and what it asked for is answered. */
static void rig_turn(struct rig *rig, int64_t duration_ns)
{
    struct order order;
    int fds[MESSAGE_MAX_FDS];

    rig_now_ns += duration_ns;
    for (int i = 0; i < 2; i++)
        event_base_loop(rig->loop, EVLOOP_ONCE | EVLOOP_NONBLOCK);
    while (message_receive(rig->orders, &order, sizeof(order), fds) > 0) {
        if (order.kind != ORDER_SPAWN)
            continue;
        close(fds[1]);
        rig_spawn(rig, order.token, fds[0]);
    }
    for (size_t i = 0; i < RIG_WORKERS; i++) {
        if (rig->workers[i].fd != 0)
            rig_serve(rig, &rig->workers[i]);
    }
}

static void rig_start(struct rig *rig, struct fault_table *faults)
{
    const struct engine_settings settings = {
        .monitor = {.use_gpm = true, .use_pm = true, .buffer_cap_bytes = 64 * MIB},
        .driver_timeout_ns = 5 * SECOND};
    struct buffer error = {0};
    int pair[2];

    log_configure(LEVEL_ERROR, false);
    REQUIRE(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, pair) == 0);
    rig->launcher.fd = pair[0];
    rig->orders = pair[1];
    rig->loop = event_base_new();
    rig->engine = engine_new(rig->loop, &rig->launcher, &settings);
    rig->health = health_service_new(rig->loop, rig->engine, &(struct health_settings){0});
    rig->server =
        control_server_new(rig->loop, rig->engine,
                           &(struct control_settings){.path = "none", .faults = faults}, &error);
    rig->records = records_open(rig->loop, rig->engine, STATE_DIR_NONE);
    control_server_keep(rig->server, rig->records);
    recorder_start(control_server_shared(rig->server), NULL);
}

static void rig_stop(struct rig *rig)
{
    recorder_stop(control_server_shared(rig->server));
    control_server_free(rig->server);
    records_close(rig->records);
    health_service_free(rig->health);
    engine_free(rig->engine);
    event_base_free(rig->loop);
    for (size_t i = 0; i < RIG_WORKERS; i++) {
        if (rig->workers[i].fd != 0)
            close(rig->workers[i].fd);
    }
    close(rig->launcher.fd);
    close(rig->orders);
}

/* Each line of a metrics page is UTF-8, and a comment or a sample with a finite value. */
static void require_sound_page(const char *page)
{
    for (const char *at = page; *at != '\0'; at += text_utf8_length(at))
        REQUIRE(text_utf8_length(at) > 0);
    for (const char *line = page, *end; *line != '\0'; line = end + 1) {
        REQUIRE((end = strchr(line, '\n')) != NULL);
        if (line[0] == '#')
            continue;
        const char *value = memrchr(line, ' ', (size_t)(end - line));
        char *rest;
        REQUIRE(value != NULL && isfinite(strtod(value, &rest)) && rest == end);
    }
}
