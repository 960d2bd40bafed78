#include "tracer/link.h"

#include "base/socket.h"
#include "base/text_map.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_WAITING_MIB = 64,
    PATIENCE_MS = 20000, /* starting to sample eight GPUs in turn can take seconds */
    PARENT_DIGITS = 8,
    LONGEST_RANGE_NAME = 1024,
};

enum link_state {
    LINK_UNTRIED,
    LINK_OPEN,
    LINK_CLOSED
};

struct name_table {
    struct text_map numbers;
    size_t bytes;
};

/* `socket_lock` is taken first. */
static pthread_mutex_t socket_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic enum link_state state;
static int fd = -1;
static ino_t inode;
static struct trace_plan plan;

static pthread_mutex_t outbox_lock = PTHREAD_MUTEX_INITIALIZER;
static struct buffer outbox;
static struct name_table work_names, range_names;
static size_t events_lost;

static void append(enum trace_message kind, const void *body, size_t bytes)
{
    buffer_append(&outbox, &(struct trace_frame){kind, (uint32_t)bytes},
                  sizeof(struct trace_frame));
    if (bytes > 0)
        buffer_append(&outbox, body, bytes);
}

void link_send(enum trace_message kind, const void *body, size_t bytes)
{
    if (state == LINK_CLOSED)
        return;
    pthread_mutex_lock(&outbox_lock);
    if (kind == TRACE_EVENT && outbox.length > MOST_WAITING_MIB * MIB)
        events_lost++;
    else
        append(kind, body, bytes);
    pthread_mutex_unlock(&outbox_lock);
}

void link_note(const char *topic, const char *format, ...)
{
    struct trace_note note = {0};
    va_list arguments;

    TEXT_COPY(note.topic, topic);
    va_start(arguments, format);
    vsnprintf(note.text, sizeof(note.text), format, arguments);
    va_end(arguments);
    link_send(TRACE_NOTE, &note, sizeof(note));
}

static uint32_t add_name(struct name_table *table, const char *key, const char *text,
                         uint32_t parent)
{
    uint32_t *number = text_map_put(&table->numbers, key, sizeof(*number));
    uint32_t length = (uint32_t)strnlen(text, CAPTURE_NAME_BYTES - 1);

    if (*number != 0)
        return *number;
    *number = (uint32_t)(work_names.numbers.count + range_names.numbers.count);
    table->bytes += strlen(key) + 1;
    buffer_append(&outbox, &(struct trace_frame){TRACE_NAME, length + 1 + (uint32_t)sizeof(parent)},
                  sizeof(struct trace_frame));
    buffer_append(&outbox, &parent, sizeof(parent));
    buffer_append(&outbox, text, length);
    buffer_append(&outbox, "", 1);
    return *number;
}

/* Ranges have their own share of the limits, since a program may number each one. */
static uint32_t find_name(struct name_table *table, const char *key, const char *text,
                          uint32_t parent, const char *others)
{
    pthread_mutex_lock(&outbox_lock);
    const uint32_t *known = text_map_get(&table->numbers, key);
    bool is_full =
        table->numbers.count >= CAPTURE_MAX_NAMES / 4 || table->bytes >= CAPTURE_ALL_NAME_BYTES / 4;
    uint32_t number = known != NULL ? *known
                      : is_full     ? add_name(table, others, others, 0)
                                    : add_name(table, key, text, parent);
    pthread_mutex_unlock(&outbox_lock);
    return number;
}

uint32_t link_work_name(const char *text)
{
    return find_name(&work_names, text, text, 0, "(kernels past the limit)");
}

uint32_t link_range_name(const char *text, uint32_t parent)
{
    char key[PARENT_DIGITS + LONGEST_RANGE_NAME];

    snprintf(key, sizeof(key), "%0*x%s", PARENT_DIGITS, parent, text);
    return find_name(&range_names, key, key + PARENT_DIGITS, parent, "(ranges past the limit)");
}

/* A program may close descriptors that it does not know, and the number is then used again. */
static bool is_ours(void)
{
    struct stat file;

    return fstat(fd, &file) == 0 && S_ISSOCK(file.st_mode) && file.st_ino == inode;
}

static bool hang_up(void)
{
    if (is_ours())
        close(fd);
    fd = -1;
    state = LINK_CLOSED;
    return false;
}

static bool transfer(void *bytes, size_t size, short direction)
{
    for (size_t done = 0; done < size;) {
        struct pollfd socket = {.fd = fd, .events = direction};
        if (!is_ours())
            return hang_up();
        ssize_t moved = direction == POLLOUT
                            ? send(fd, (char *)bytes + done, size - done, MSG_NOSIGNAL)
                            : recv(fd, (char *)bytes + done, size - done, 0);
        if (moved > 0)
            done += (size_t)moved;
        else if (moved == 0 || (errno != EAGAIN && errno != EINTR) ||
                 poll(&socket, 1, PATIENCE_MS) == 0)
            return hang_up();
    }
    return true;
}

static bool send_outbox(void)
{
    pthread_mutex_lock(&outbox_lock);
    struct buffer taken = outbox;
    size_t lost = events_lost;
    outbox = (struct buffer){0};
    events_lost = 0;
    pthread_mutex_unlock(&outbox_lock);

    bool sent = transfer(taken.data, taken.length, POLLOUT);
    buffer_free(&taken);
    if (lost > 0)
        link_note(NOTE_KERNELS, "lost %zu records, which came faster than they could be stored",
                  lost);
    return sent;
}

void link_flush(void)
{
    pthread_mutex_lock(&socket_lock);
    send_outbox();
    pthread_mutex_unlock(&socket_lock);
}

static bool ask(enum trace_message kind, const void *body, size_t bytes, struct buffer *answer)
{
    struct trace_frame frame = {0};

    link_send(kind, body, bytes);
    if (!send_outbox() || !transfer(&frame, sizeof(frame), POLLIN))
        return false;
    if (frame.kind != TRACE_ANSWER || frame.body_bytes > TRACER_LONGEST_BODY)
        return hang_up();
    char *received = xcalloc(frame.body_bytes + 1, 1);
    bool ok = transfer(received, frame.body_bytes, POLLIN);
    if (ok && answer != NULL)
        buffer_append(answer, received, frame.body_bytes);
    free(received);
    return ok;
}

bool link_ask(enum trace_message kind, const void *body, size_t bytes, struct buffer *answer)
{
    pthread_mutex_lock(&socket_lock);
    bool ok = ask(kind, body, bytes, answer);
    pthread_mutex_unlock(&socket_lock);
    return ok;
}

static int32_t find_rank(void)
{
    static const char *const variables[] = {"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK",
                                            "SLURM_PROCID"};
    int64_t rank;

    for (size_t i = 0; i < ARRAY_LEN(variables); i++) {
        const char *text = getenv(variables[i]);
        if (text != NULL && parse_integer(text, 0, INT32_MAX, &rank))
            return (int32_t)rank;
    }
    return -1;
}

static bool greet(void)
{
    const char *path = secure_getenv(TRACER_SOCKET_VARIABLE);
    struct trace_hello hello = {.version = TRACER_VERSION, .rank = find_rank()};
    struct buffer answer = {0};
    struct stat file;

    fd = path != NULL ? unix_connect(path) : -1;
    if (fd < 0 || fstat(fd, &file) != 0)
        return false;
    inode = file.st_ino;
    TEXT_COPY(hello.name, program_invocation_short_name);

    bool ok = ask(TRACE_HELLO, &hello, sizeof(hello), &answer) && answer.length == sizeof(plan);
    if (ok)
        memcpy(&plan, answer.data, sizeof(plan));
    buffer_free(&answer);
    return ok;
}

bool link_connect(void)
{
    if (state == LINK_UNTRIED) {
        pthread_mutex_lock(&socket_lock);
        if (state == LINK_UNTRIED)
            state = greet() ? LINK_OPEN : LINK_CLOSED;
        pthread_mutex_unlock(&socket_lock);
    }
    return state == LINK_OPEN;
}

const struct trace_plan *link_plan(void)
{
    return &plan;
}

void link_before_fork(void)
{
    pthread_mutex_lock(&outbox_lock);
}

void link_after_fork(bool is_child)
{
    if (is_child) {
        hang_up();
        state = LINK_UNTRIED;
        pthread_mutex_init(&socket_lock, NULL); /* a thread that is gone may have had it */
        buffer_free(&outbox);
        text_map_free(&work_names.numbers);
        text_map_free(&range_names.numbers);
        work_names.bytes = range_names.bytes = events_lost = 0;
    }
    pthread_mutex_unlock(&outbox_lock);
}
