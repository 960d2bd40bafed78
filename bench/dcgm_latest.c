/*
 * dcgm_latest SOCKET: how long libdcgm.so.4 takes to give the latest values of 26 fields of GPU 0,
 * beside a bare round trip of as many bytes to another process. It prints JSON, in microseconds.
 */
#include "base/clock.h"
#include "base/util.h"
#include "compat/wire/protocol/messages.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    FIELDS = 26,
    TURNS = 40, /* the two take turns, so that both meet the same machine */
    CALLS_IN_TURN = 100,
    CALLS = TURNS * CALLS_IN_TURN,
    REQUEST_BYTES = sizeof(struct wire_frame) + sizeof(struct wire_latest),
    REPLY_BYTES = REQUEST_BYTES + FIELDS * (sizeof(struct wire_record) + sizeof(int64_t)),
};

/* Numbers only, so that the reply's length is known. */
static const uint16_t fields[FIELDS] = {100, 101, 112, 140,  150,  155,  156,  160, 202,
                                        203, 204, 206, 207,  250,  251,  252,  253, 310,
                                        311, 393, 394, 1001, 1002, 1003, 1004, 1005};
static char bytes[REPLY_BYTES];

static void must(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "dcgm_latest: cannot %s\n", what);
    exit(1);
}

static int start_echo(void)
{
    int pair[2];

    must(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0, "make a socket");
    pid_t child = fork();
    must(child >= 0, "fork");
    close(pair[child == 0 ? 0 : 1]);
    if (child != 0)
        return pair[0];
    while (recv(pair[1], bytes, REQUEST_BYTES, MSG_WAITALL) == REQUEST_BYTES)
        send(pair[1], bytes, REPLY_BYTES, 0);
    _exit(0);
}

static int compare(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static void print_times(const char *name, int64_t *times_ns)
{
    const size_t middle = CALLS / 2, high = CALLS * 99 / 100;

    qsort(times_ns, CALLS, sizeof(*times_ns), compare);
    printf("\"%s\": {\"median\": %.1f, \"p99\": %.1f}, ", name, (double)times_ns[middle] / 1e3,
           (double)times_ns[high] / 1e3);
}

int main(int count, char **arguments)
{
    static dcgmFieldValue_v1 values[FIELDS];
    static int64_t library_ns[CALLS], bare_ns[CALLS];
    const dcgmConnectV2Params_v2 params = {dcgmConnectV2Params_version2, .addressIsUnixSocket = 1};
    dcgmHandle_t handle;
    dcgmFieldGrp_t group;
    int echo = start_echo(), known = 0;

    must(count == 2 && dcgmInit() == 0 && dcgmConnect_v2(arguments[1], &params, &handle) == 0,
         "connect: name an engine's socket");
    must(dcgmFieldGroupCreate(handle, FIELDS, fields, "dcgm_latest", &group) == 0 &&
             dcgmWatchFields(handle, DCGM_GROUP_ALL_GPUS, group, 1000000, 10, 0) == 0,
         "watch");
    clock_sleep_ns(2 * SECOND); /* for the profiling fields */
    for (size_t first = 0; first < CALLS; first += CALLS_IN_TURN) {
        for (size_t i = first; i < first + CALLS_IN_TURN; i++) {
            int64_t start_ns = clock_now_ns();
            must(dcgmGetLatestValuesForFields(handle, 0, fields, FIELDS, values) == 0, "read");
            library_ns[i] = clock_now_ns() - start_ns;
        }
        for (size_t i = first; i < first + CALLS_IN_TURN; i++) {
            int64_t start_ns = clock_now_ns();
            must(send(echo, bytes, REQUEST_BYTES, 0) == REQUEST_BYTES &&
                     recv(echo, bytes, REPLY_BYTES, MSG_WAITALL) == REPLY_BYTES,
                 "get the echo");
            bare_ns[i] = clock_now_ns() - start_ns;
        }
    }
    for (size_t i = 0; i < FIELDS; i++)
        known += values[i].fieldType == DCGM_FT_DOUBLE ? values[i].value.dbl < DCGM_FP64_BLANK
                                                       : values[i].value.i64 < DCGM_INT64_BLANK;
    putchar('{');
    print_times("library", library_ns);
    print_times("bare", bare_ns);
    printf("\"fields_with_values\": %d}\n", known);
    dcgmShutdown();
    close(echo);
    wait(NULL);
    return 0;
}
