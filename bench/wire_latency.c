/*
 * Usage: wire_latency SOCKET
 *
 * Times requests for the latest values of 26 fields of GPU 0, and between them bare round trips of
 * the same bytes to a process that only reads and writes. Prints the medians in microseconds.
 */
#include "base/clock.h"
#include "base/socket.h"
#include "base/util.h"
#include "compat/wire/protocol/layouts.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    BATCHES = 50,
    BATCH = 200,
    ROUNDS = BATCHES * BATCH,
};

static const uint16_t fields[] = {1,   50,  54,  100, 101,  112,  140,  150, 155,
                                  156, 160, 202, 203, 204,  206,  207,  250, 251,
                                  252, 393, 394, 395, 1001, 1002, 1004, 1005};

static char request[16384], reply[65536];

static void require(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "wire_latency: %s\n", what);
        exit(1);
    }
}

static size_t compose(enum wire_command command, const void *body)
{
    struct wire_header header = wire_header_of(command);
    struct wire_frame frame = {WIRE_MAGIC, 1, (int32_t)header.length, WIRE_COMMAND, 0};

    memcpy(request, &frame, sizeof(frame));
    memcpy(request + sizeof(frame), body, header.length);
    memcpy(request + sizeof(frame), &header, sizeof(header));
    return sizeof(frame) + header.length;
}

/* Returns the size of the message, or 0 at the end. */
static size_t read_message(int fd, char *to, size_t capacity)
{
    struct wire_frame frame = {0};
    size_t size = 0;

    while (size < sizeof(frame) + (size_t)frame.length) {
        ssize_t more = read(fd, to + size, capacity - size);
        if (more <= 0)
            return 0;
        size += (size_t)more;
        if (size >= sizeof(frame))
            memcpy(&frame, to, sizeof(frame));
    }
    return size;
}

static size_t round_trip(int fd, size_t size)
{
    require(write(fd, request, size) == (ssize_t)size, "cannot send");
    size = read_message(fd, reply, sizeof(reply));
    require(size > 0, "no reply");
    return size;
}

static size_t ask(int fd, enum wire_command command, void *body)
{
    const struct wire_layout *layout = &wire_layouts[command];
    size_t size = round_trip(fd, compose(command, body));
    struct wire_frame frame;
    int32_t result;

    memcpy(&frame, reply, sizeof(frame));
    memcpy(body, reply + sizeof(frame), layout->size);
    memcpy(&result, (char *)body + layout->result_at, sizeof(result));
    require(frame.status == 0 && result == 0, "the engine refused a request");
    return size;
}

static void watch(int fd)
{
    struct wire_field_group group = {
        .info = {dcgmFieldGroupInfo_version1, ARRAY_LEN(fields), .fieldGroupName = "wire_latency"}};

    memcpy(group.info.fieldIds, fields, sizeof(fields));
    ask(fd, WIRE_FIELD_GROUP_CREATE, &group);
    ask(fd, WIRE_WATCH,
        &(struct wire_watch){.group = DCGM_GROUP_ALL_GPUS,
                             .field_group = (uint32_t)group.info.fieldGroupId,
                             .interval_us = 1000000,
                             .keep_seconds = 60});
}

static size_t count_samples(size_t reply_size)
{
    struct wire_record record;
    size_t count = 0;

    for (size_t at = sizeof(struct wire_frame) + sizeof(struct wire_latest); at < reply_size;
         at += record.length) {
        memcpy(&record, reply + at, sizeof(record));
        count += record.status == DCGM_ST_OK;
    }
    return count;
}

/* It answers every request with the reply that is in memory now. */
static int start_mirror(size_t reply_size)
{
    int pair[2];

    require(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0, "no socket");
    if (fork() == 0) {
        close(pair[0]);
        while (read_message(pair[1], request, sizeof(request)) > 0 &&
               write(pair[1], reply, reply_size) > 0)
            continue;
        _exit(0);
    }
    close(pair[1]);
    return pair[0];
}

static int compare_times(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

int main(int count, char **arguments)
{
    static struct wire_latest latest = {
        .entities = {{DCGM_FE_GPU, 0}},
        .terms = {.entity_count = 1, .field_count = ARRAY_LEN(fields)}};
    static int64_t times_ns[2][ROUNDS];
    int fds[2] = {count == 2 ? unix_connect(arguments[1]) : -1};

    require(fds[0] >= 0 && fcntl(fds[0], F_SETFL, 0) == 0, "give the path of an engine's socket");
    watch(fds[0]);
    memcpy(latest.terms.fields, fields, sizeof(fields));
    size_t reply_size = ask(fds[0], WIRE_LATEST, &latest), size = compose(WIRE_LATEST, &latest);
    require(count_samples(reply_size) == ARRAY_LEN(fields), "some fields have no sample");
    fds[1] = start_mirror(reply_size);
    for (int round = 0; round < 2 * ROUNDS; round++) {
        int side = round / BATCH % 2;
        int64_t began_ns = clock_now_ns();
        round_trip(fds[side], size);
        times_ns[side][round / (2 * BATCH) * BATCH + round % BATCH] = clock_now_ns() - began_ns;
    }
    close(fds[1]);
    wait(NULL);
    for (int side = 0; side < 2; side++) {
        qsort(times_ns[side], ROUNDS, sizeof(int64_t), compare_times);
        int64_t median_ns = times_ns[side][ROUNDS / 2], tail_ns = times_ns[side][ROUNDS * 99 / 100];
        printf("%s: median %.1f us, 99%% %.1f us\n", side == 0 ? "engine" : "bare",
               (double)median_ns / 1e3, (double)tail_ns / 1e3);
    }
    printf("%d round trips each, of %zu bytes out and %zu back\n", ROUNDS, size, reply_size);
    return 0;
}
