#include "compat/dcgmi/dmon_stream.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum {
    SECOND_MS = 1000
};

static void ask_for_rounds(struct client *client)
{
    client_send(client, &(struct rpc_request){.command = RPC_STREAM});
}

struct dmon_stream dmon_stream_open(struct client *client, int64_t delay_ms)
{
    sigset_t interrupt;

    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    int interrupts = signalfd(-1, &interrupt, SFD_CLOEXEC | SFD_NONBLOCK);
    if (interrupts >= 0)
        sigprocmask(SIG_BLOCK, &interrupt, NULL);
    ask_for_rounds(client);
    return (struct dmon_stream){.client = client, .delay_ms = delay_ms, .interrupts = interrupts};
}

void dmon_stream_close(struct dmon_stream *stream)
{
    if (stream->interrupts >= 0)
        close(stream->interrupts);
}

void dmon_stream_resume(struct dmon_stream *stream)
{
    ask_for_rounds(stream->client);
    stream->skips_next = true; /* a stream starts with the round in hand */
}

/* Rounds pile up while dmon is suspended or its reader is slow, and a row does not show its age. */
static bool is_outdated(const struct dmon_stream *stream, const struct doc_readings *readings)
{
    return to_seconds(clock_wall_ns()) - readings->time >
           to_seconds(max_i64(stream->delay_ms * MS, SECOND));
}

/* Frees a reply that is not to be printed. */
static bool keep_round(struct dmon_stream *stream, struct rpc_reply *reply)
{
    bool keeps =
        reply->readings != NULL && !stream->skips_next && !is_outdated(stream, reply->readings);

    stream->skips_next = false;
    if (!keeps)
        rpc_reply_free(reply);
    return keeps;
}

enum dmon_event dmon_stream_next(struct dmon_stream *stream, struct rpc_reply *reply)
{
    struct client *client = stream->client;
    int wait_ms = 0; /* the next round may have been received with the last */

    /* Patience is counted in short waits, so that time in which dmon is frozen costs only one. */
    for (int64_t waits = 0; waits <= CLIENT_TIMEOUT_NS / SECOND;) {
        struct pollfd wanted[] = {{.fd = stream->interrupts, .events = POLLIN},
                                  {.fd = STDOUT_FILENO},
                                  {.fd = client->fd, .events = client_events(client)}};
        if (poll(wanted, ARRAY_LEN(wanted), wait_ms) == 0 && wait_ms > 0)
            waits++;
        if (wanted[0].revents != 0)
            return DMON_INTERRUPTED;
        if (wanted[1].revents != 0)
            return DMON_NO_READER;
        enum client_step step = client_receive(client, reply);
        if (step == CLIENT_REPLIED && keep_round(stream, reply))
            return DMON_ROUND;
        if (step == CLIENT_REFUSED || step == CLIENT_BROKEN)
            return DMON_FAILED;
        waits = step == CLIENT_REPLIED ? 0 : waits;
        wait_ms = step == CLIENT_REPLIED ? 0 : waits == 0 ? (int)stream->delay_ms : SECOND_MS;
    }
    client_fail(client, "the engine did not answer in time");
    return DMON_FAILED;
}
