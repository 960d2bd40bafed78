/*
 * The threads that wait take turns to read the socket, and whoever reads hands each reply to the
 * thread that it is for. So a lone caller reads its own reply, and wakes nobody.
 */
#include "compat/wire/client/channel.h"

#include "base/socket.h"
#include "base/tcp.h"
#include "base/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    MOST_REQUESTS = 32, /* that an engine takes from one channel at a time */
    MOST_NOTICES = 1024,
};

struct incoming_message {
    struct wire_frame frame;
    char *body;
};

struct awaited_reply {
    uint32_t request_id;
    bool has_come;
    struct incoming_message reply;
    struct awaited_reply *next;
};

struct wire_channel {
    int fd;
    pthread_mutex_t lock; /* guards all but `fd` and the last two */
    pthread_cond_t changed;
    bool has_ended, is_being_read, is_being_written;
    uint32_t last_request_id;
    struct awaited_reply *awaited;
    size_t awaited_count;
    struct wire_notice notices[MOST_NOTICES];
    size_t first_notice, notice_count;

    /* The reader's. One whose time runs out leaves a message half read, for the next. */
    struct incoming_message incoming;
    size_t received;
};

struct wire_channel *wire_channel_new(int fd)
{
    struct wire_channel *channel = calloc(1, sizeof(*channel));
    /* In a program that has closed a standard stream, what it prints would go to the engine. */
    int own_fd = channel != NULL ? fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;

    close(fd);
    if (own_fd < 0) {
        free(channel);
        return NULL;
    }
    channel->fd = own_fd;
    pthread_mutex_init(&channel->lock, NULL);
    condition_init(&channel->changed);
    return channel;
}

static void end_locked(struct wire_channel *channel)
{
    channel->has_ended = true;
    shutdown(channel->fd, SHUT_RDWR);
    pthread_cond_broadcast(&channel->changed);
}

void wire_channel_end(struct wire_channel *channel)
{
    pthread_mutex_lock(&channel->lock);
    end_locked(channel);
    pthread_mutex_unlock(&channel->lock);
}

void wire_channel_free(struct wire_channel *channel)
{
    if (channel == NULL)
        return;
    close(channel->fd);
    pthread_cond_destroy(&channel->changed);
    pthread_mutex_destroy(&channel->lock);
    free(channel->incoming.body);
    free(channel);
}

void wire_channel_abandon(struct wire_channel *channel)
{
    close(channel->fd);
}

/* False if the deadline came. */
static bool wait_for_change(struct wire_channel *channel, int64_t deadline_ns)
{
    return condition_wait_until(&channel->changed, &channel->lock, deadline_ns);
}

/* Goes on with the incoming message until it is whole. */
static dcgmReturn_t receive(struct wire_channel *channel, int64_t deadline_ns)
{
    struct incoming_message *message = &channel->incoming;
    const size_t frame_size = sizeof(message->frame);
    bool may_be_there = false;

    for (;;) {
        size_t done = channel->received, wanted = frame_size - done;
        char *to = (char *)&message->frame + (done < frame_size ? done : 0);
        if (done >= frame_size) {
            if (message->frame.magic != WIRE_MAGIC || message->frame.length < 0 ||
                message->frame.length > WIRE_MAX_BODY_BYTES)
                return DCGM_ST_CONNECTION_NOT_VALID;
            wanted = frame_size + (size_t)message->frame.length - done;
            if (wanted == 0)
                return DCGM_ST_OK;
            if (message->body == NULL && (message->body = malloc(wanted)) == NULL)
                return DCGM_ST_MEMORY;
            to = message->body + (done - frame_size);
        }
        if (!may_be_there && !wait_for_descriptor(channel->fd, POLLIN, deadline_ns))
            return DCGM_ST_TIMEOUT;
        ssize_t got = recv(channel->fd, to, wanted, MSG_DONTWAIT);
        if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
            return DCGM_ST_CONNECTION_NOT_VALID;
        may_be_there = got > 0;
        channel->received += got > 0 ? (size_t)got : 0;
    }
}

/* A reply whose caller has given up is dropped, and so is a notice for which there is no room. */
static void hand_over(struct wire_channel *channel, struct incoming_message message)
{
    struct awaited_reply *awaited = channel->awaited;

    while (awaited != NULL && awaited->request_id != message.frame.request_id)
        awaited = awaited->next;
    if (message.frame.type == WIRE_COMMAND && awaited != NULL && !awaited->has_come) {
        awaited->reply = message;
        awaited->has_come = true;
        return;
    }
    if (message.frame.type == WIRE_POLICY_NOTICE && channel->notice_count < MOST_NOTICES &&
        message.frame.length == sizeof(dcgmPolicyCallbackResponse_v2)) {
        size_t at = (channel->first_notice + channel->notice_count++) % MOST_NOTICES;
        struct wire_notice *notice = &channel->notices[at];
        notice->request_id = message.frame.request_id;
        memcpy(&notice->response, message.body, sizeof(notice->response));
    }
    free(message.body);
}

/* With the lock held: reads one message, or waits while another thread does. */
static dcgmReturn_t advance(struct wire_channel *channel, int64_t deadline_ns)
{
    if (channel->has_ended)
        return DCGM_ST_CONNECTION_NOT_VALID;
    if (channel->is_being_read)
        return wait_for_change(channel, deadline_ns) ? DCGM_ST_OK : DCGM_ST_TIMEOUT;
    channel->is_being_read = true;
    pthread_mutex_unlock(&channel->lock);
    dcgmReturn_t result = receive(channel, deadline_ns);
    pthread_mutex_lock(&channel->lock);
    channel->is_being_read = false;
    if (result == DCGM_ST_OK) {
        hand_over(channel, channel->incoming);
        channel->incoming.body = NULL;
        channel->received = 0;
    } else if (result != DCGM_ST_TIMEOUT) {
        end_locked(channel);
    }
    pthread_cond_broadcast(&channel->changed);
    return result;
}

static dcgmReturn_t transmit(int fd, struct wire_frame frame, void *body, int passed_fd,
                             int64_t deadline_ns)
{
    struct iovec parts[] = {{&frame, sizeof(frame)}, {body, (size_t)frame.length}};

    /* A frame is so short that a Unix socket with room takes all of it. */
    if (passed_fd >= 0) {
        if (!wait_for_descriptor(fd, POLLOUT, deadline_ns) ||
            !message_send(fd, &frame, sizeof(frame), &passed_fd, 1))
            return DCGM_ST_CONNECTION_NOT_VALID;
        parts[0].iov_len = 0;
    }
    while (parts[1].iov_len > 0) {
        ssize_t sent = sendmsg(fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2},
                               MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent < 0 && errno != EAGAIN && errno != EINTR)
            return DCGM_ST_CONNECTION_NOT_VALID;
        if (sent < 0 && !wait_for_descriptor(fd, POLLOUT, deadline_ns))
            return DCGM_ST_TIMEOUT;
        for (size_t i = 0; i < ARRAY_LEN(parts) && sent > 0; i++) {
            size_t step = (size_t)min_i64(sent, (int64_t)parts[i].iov_len);
            parts[i] = (struct iovec){(char *)parts[i].iov_base + step, parts[i].iov_len - step};
            sent -= (ssize_t)step;
        }
    }
    return DCGM_ST_OK;
}

/* With the lock held. */
static dcgmReturn_t exchange(struct wire_channel *channel, void *message, uint32_t size,
                             int passed_fd, struct awaited_reply *awaited, int64_t deadline_ns)
{
    while (!channel->has_ended &&
           (channel->is_being_written || channel->awaited_count == MOST_REQUESTS)) {
        if (!wait_for_change(channel, deadline_ns))
            return DCGM_ST_TIMEOUT;
    }
    if (channel->has_ended)
        return DCGM_ST_CONNECTION_NOT_VALID;
    awaited->request_id = ++channel->last_request_id;
    awaited->next = channel->awaited;
    channel->awaited = awaited;
    channel->awaited_count++;
    channel->is_being_written = true;
    pthread_mutex_unlock(&channel->lock);
    const struct wire_frame frame = {WIRE_MAGIC, awaited->request_id, (int32_t)size, WIRE_COMMAND,
                                     0};
    dcgmReturn_t result = transmit(channel->fd, frame, message, passed_fd, deadline_ns);
    pthread_mutex_lock(&channel->lock);
    channel->is_being_written = false;
    pthread_cond_broadcast(&channel->changed);
    if (result != DCGM_ST_OK)
        end_locked(channel); /* nothing can follow half a message */
    while (result == DCGM_ST_OK && !awaited->has_come)
        result = advance(channel, deadline_ns);

    struct awaited_reply **place = &channel->awaited;
    while (*place != awaited)
        place = &(*place)->next;
    *place = awaited->next;
    if (channel->awaited_count-- == MOST_REQUESTS)
        pthread_cond_broadcast(&channel->changed);
    return awaited->has_come ? DCGM_ST_OK : result;
}

static dcgmReturn_t read_reply(const struct incoming_message *reply,
                               const struct wire_layout *layout, void *message,
                               struct wire_rest *rest)
{
    int32_t result = reply->frame.status;

    if (reply->body == NULL || (size_t)reply->frame.length < layout->size)
        return result != DCGM_ST_OK ? result : DCGM_ST_GENERIC_ERROR;
    memcpy(message, reply->body, layout->size);
    rest->bytes = reply->body + layout->size;
    rest->size = (size_t)reply->frame.length - layout->size;
    if (result == DCGM_ST_OK && layout->result_at != 0)
        memcpy(&result, reply->body + layout->result_at, sizeof(result));
    return result;
}

static dcgmReturn_t call(struct wire_channel *channel, enum wire_command command, void *message,
                         int passed_fd, struct wire_rest *rest, int64_t deadline_ns)
{
    const struct wire_layout *layout = &wire_layouts[command];
    struct awaited_reply awaited = {0};
    int cancellable;

    *(struct wire_header *)message = wire_header_of(command);
    /* A thread that was cancelled here would keep its turn to read for good. */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
    pthread_mutex_lock(&channel->lock);
    dcgmReturn_t result =
        exchange(channel, message, layout->size, passed_fd, &awaited, deadline_ns);
    pthread_mutex_unlock(&channel->lock);
    pthread_setcancelstate(cancellable, NULL);

    struct wire_rest found = {.request_id = awaited.request_id, .memory = awaited.reply.body};
    if (result == DCGM_ST_OK)
        result = read_reply(&awaited.reply, layout, message, &found);
    if (rest != NULL)
        *rest = found;
    else
        free(found.memory);
    return result;
}

dcgmReturn_t wire_channel_call(struct wire_channel *channel, enum wire_command command,
                               void *message, struct wire_rest *rest, int64_t deadline_ns)
{
    return call(channel, command, message, -1, rest, deadline_ns);
}

dcgmReturn_t wire_channel_pass(struct wire_channel *channel, enum wire_command command,
                               void *message, int fd, int64_t deadline_ns)
{
    return call(channel, command, message, fd, NULL, deadline_ns);
}

bool wire_channel_await_notice(struct wire_channel *channel)
{
    pthread_mutex_lock(&channel->lock);
    while (channel->notice_count == 0 && !channel->has_ended)
        advance(channel, NEVER);
    bool is_open = !channel->has_ended;
    pthread_mutex_unlock(&channel->lock);
    return is_open;
}

bool wire_channel_take_notice(struct wire_channel *channel, struct wire_notice *out)
{
    pthread_mutex_lock(&channel->lock);
    bool has_one = channel->notice_count > 0 && !channel->has_ended;
    if (has_one) {
        *out = channel->notices[channel->first_notice];
        channel->first_notice = (channel->first_notice + 1) % MOST_NOTICES;
        channel->notice_count--;
    }
    pthread_mutex_unlock(&channel->lock);
    return has_one;
}
