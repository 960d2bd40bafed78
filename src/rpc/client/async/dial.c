#include "rpc/client/async/dial.h"

#include "base/socket.h"
#include "rpc/client/remote.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

struct dial {
    int fd;
    char address[512];
};

struct dial_result {
    enum client_outcome outcome;
    char error[sizeof((struct client){0}.error)];
};

static void *run(void *argument)
{
    struct dial *attempt = argument;
    struct client client;
    struct dial_result result = {client_connect_remote(&client, attempt->address), ""};

    TEXT_COPY(result.error, client.error);
    message_send(attempt->fd, &result, sizeof(result), &client.fd, client.fd >= 0);
    client_close(&client);
    close(attempt->fd);
    free(attempt);
    return NULL;
}

int dial_start(const char *address)
{
    sigset_t all, before;
    pthread_t thread;
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) != 0)
        return -1;
    struct dial *attempt = xcalloc(1, sizeof(*attempt));
    attempt->fd = pair[1];
    TEXT_COPY(attempt->address, address);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&thread, NULL, run, attempt);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure == 0) {
        pthread_detach(thread);
        return pair[0];
    }
    close(pair[0]);
    close(pair[1]);
    free(attempt);
    errno = failure;
    return -1;
}

enum client_outcome dial_finish(int dial, struct client *client)
{
    struct dial_result result = {CLIENT_NO_ENGINE, "the attempt to connect was cut short"};
    int fds[MESSAGE_MAX_FDS];

    message_receive(dial, &result, sizeof(result), fds);
    close(dial);
    *client = (struct client){.fd = fds[0]};
    client_fail(client, "%s", result.error);
    return result.outcome == CLIENT_CONNECTED && fds[0] < 0 ? CLIENT_NO_ENGINE : result.outcome;
}
