/*
 * What DCGM's clients send, and the list of trusted addresses. Requests are mostly zeros and up to
 * 1.5 MB long, so an input is a series of steps, each of three bytes and what follows them:
 *
 *     who, command, N    a request of zeros, with N times: a 16-bit offset and four bytes for there
 *     who, 254, N        N bytes, sent as they are
 *     who, 255, N        N tenths of a second pass; with 0, the client leaves and comes back
 */
#include "compat/wire/internal.h"
#include "compat/wire/server.h"
#include "engine_rig.h"

#include <errno.h>

enum {
    MOST_STEPS = 24,
    MOST_TURNS = 150, /* of half a second: longer than any request may take */
    RAW_BYTES = 254,
    PASS_TIME = 255,
    PATCH_BYTES = 6,
};

static const struct wire_peer peers[] = {
    {WIRE_FROM_OPERATOR, OPERATORS, .name = "operator"},
    {WIRE_FROM_GUEST, 1000, .name = "guest"},
    {WIRE_FROM_NETWORK, FIRST_REMOTE_OWNER, .name = "remote"},
    {WIRE_FROM_NETWORK, FIRST_REMOTE_OWNER, .name = "its neighbour"},
};

struct talker {
    const struct wire_peer *peer;
    int fd;
    bool is_in_step; /* it has sent only whole requests */
    struct buffer heard;
};

struct conversation {
    struct rig rig;
    struct wire_server *server;
    struct talker talkers[ARRAY_LEN(peers)];
    uint32_t request_id;
};

static void hang_up(struct talker *talker)
{
    if (talker->fd > 0)
        close(talker->fd);
    buffer_free(&talker->heard);
    talker->fd = 0;
}

static void connect_talker(struct conversation *all, struct talker *talker)
{
    int pair[2];

    if (talker->fd > 0)
        return;
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair) == 0);
    wire_connection_add(all->server, pair[0], talker->peer, NULL);
    LIST_FIRST(&all->server->clients)->may_inject = talker->peer->asker == OPERATORS;
    talker->fd = pair[1];
    talker->is_in_step = true;
}

/* False once the engine has hung up. */
static bool listen_to(struct talker *talker)
{
    static char bytes[256 * 1024];
    ssize_t got;

    while ((got = recv(talker->fd, bytes, sizeof(bytes), 0)) > 0)
        buffer_append(&talker->heard, bytes, (size_t)got);
    return got < 0 && errno == EAGAIN;
}

static void send_all(struct conversation *all, struct talker *talker, const void *bytes,
                     size_t size)
{
    for (size_t sent = 0; sent < size && listen_to(talker); rig_turn(&all->rig, MS)) {
        ssize_t more = send(talker->fd, (const char *)bytes + sent, size - sent, MSG_NOSIGNAL);
        sent += more > 0 ? (size_t)more : 0;
    }
}

static void check_records(const struct talker *talker, const char *at, const char *end)
{
    struct wire_record record;

    for (; at < end; at += record.length) {
        REQUIRE(end - at > (ptrdiff_t)sizeof(record));
        memcpy(&record, at, sizeof(record));
        REQUIRE(record.length > sizeof(record) && record.length <= end - at);
        REQUIRE(record.type == DCGM_FT_STRING ? at[record.length - 1] == '\0'
                                              : record.length == sizeof(record) + 8);
        REQUIRE(record.marks == 0 || talker->peer->asker == OPERATORS);
    }
}

/* Takes the whole messages that have come. True if the reply to the latest request is among them.
 */
static bool take_replies(const struct conversation *all, struct talker *talker)
{
    struct buffer *heard = &talker->heard;
    bool is_answered = false;
    struct wire_frame frame;

    while (heard->length >= sizeof(frame)) {
        memcpy(&frame, heard->data, sizeof(frame));
        REQUIRE(frame.magic == WIRE_MAGIC && frame.length > 0 &&
                frame.length <= WIRE_MAX_BODY_BYTES);
        size_t whole = sizeof(frame) + (size_t)frame.length;
        if (heard->length < whole)
            break;
        if (frame.type == WIRE_COMMAND) {
            const char *body = heard->data + sizeof(frame);
            struct wire_header header;
            enum wire_command command;
            memcpy(&header, body, sizeof(header));
            REQUIRE(header.length == (uint32_t)frame.length &&
                    header.request_id == frame.request_id);
            if (frame.status == DCGM_ST_OK) {
                REQUIRE(wire_command_of(&header, &command) == DCGM_ST_OK);
                REQUIRE(header.length >= wire_layouts[command].size);
                check_records(talker, body + wire_layouts[command].size, body + frame.length);
            }
            is_answered |= frame.request_id == all->request_id;
        }
        heard->length -= whole;
        memmove(heard->data, heard->data + whole, heard->length);
    }
    return is_answered;
}

/* These would start programs, or leave the protocol. */
static bool is_left_out(const struct wire_header *header)
{
    enum wire_command command;

    return wire_command_of(header, &command) == DCGM_ST_OK &&
           (command == WIRE_DIAG_RUN || command == WIRE_DIAG_RUN_V11 || command == WIRE_SWITCH);
}

static void ask(struct conversation *all, struct talker *talker, enum wire_command command,
                const uint8_t *patches, size_t patch_count)
{
    struct wire_header header = wire_header_of(command);
    struct wire_frame frame = {WIRE_MAGIC, ++all->request_id, (int32_t)header.length, WIRE_COMMAND,
                               0};
    char *body = xcalloc(header.length, 1);
    bool is_open = true;

    memcpy(body, &header, sizeof(header));
    for (const uint8_t *patch = patches; patch_count-- > 0; patch += PATCH_BYTES)
        memcpy(body + (uint32_t)(patch[0] | patch[1] << 8) % (header.length - 3), patch + 2, 4);
    memcpy(&header, body, sizeof(header));
    if (!is_left_out(&header)) {
        connect_talker(all, talker);
        send_all(all, talker, &frame, sizeof(frame));
        send_all(all, talker, body, (size_t)frame.length);
        for (int turn = 0; talker->is_in_step && is_open && !take_replies(all, talker); turn++) {
            REQUIRE(turn < MOST_TURNS);
            rig_turn(&all->rig, turn < 30 ? 5 * MS : 500 * MS);
            is_open = listen_to(talker);
        }
        REQUIRE(is_open);
    }
    free(body);
}

/* Returns how many bytes it has used. */
static size_t take_step(struct conversation *all, const uint8_t *step, size_t size)
{
    struct talker *talker = &all->talkers[step[0] % ARRAY_LEN(peers)];
    size_t count = step[2], left = size - 3;

    if (step[1] == PASS_TIME) {
        for (int turn = 0; turn < 4; turn++)
            rig_turn(&all->rig, (int64_t)count * 25 * MS);
        if (count == 0)
            hang_up(talker);
        return 3;
    }
    if (step[1] == RAW_BYTES) {
        connect_talker(all, talker);
        count = count < left ? count : left;
        talker->is_in_step = false;
        send_all(all, talker, step + 3, count);
        return 3 + count;
    }
    count = count % 16 < left / PATCH_BYTES ? count % 16 : left / PATCH_BYTES;
    ask(all, talker, step[1] % WIRE_COMMAND_COUNT, step + 3, count);
    return 3 + count * PATCH_BYTES;
}

static void check_trust(const uint8_t *data, size_t size)
{
    char *text = memcpy(xcalloc(size + 1, 1), data, size);
    struct buffer error = {0};
    struct trust trust;
    bool is_valid = trust_parse(text, &trust, &error);

    REQUIRE(is_valid == (error.length == 0));
    for (size_t i = 0; is_valid && i < trust.count; i++)
        REQUIRE(trust_includes(&trust, &trust.ranges[i].address));
    buffer_free(&error);
    free(text);
}

/* dcgmi lists them as JSON, which must be UTF-8. */
static void check_names(const struct records *records)
{
    struct arena arena = {0};
    doc_groups groups = groups_list(records->groups, &arena);

    FOR_EACH(group, groups) {
        for (const char *at = group->name; *at != '\0'; at += text_utf8_length(at))
            REQUIRE(text_utf8_length(at) > 0);
    }
    arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct conversation all = {0};
    bool operator_has_spoken = false;

    check_trust(data, size);
    rig_start(&all.rig, NULL);
    all.server = wire_server_new(control_server_shared(all.rig.server), NULL, NULL);
    for (size_t i = 0; i < ARRAY_LEN(peers); i++)
        all.talkers[i].peer = &peers[i];
    for (size_t at = 0, steps = 0; size - at >= 3 && steps < MOST_STEPS; steps++) {
        operator_has_spoken |= peers[data[at] % ARRAY_LEN(peers)].asker == OPERATORS;
        at += take_step(&all, data + at, size - at);
        FOR_EACH_GPU(gpu, all.rig.engine)
            REQUIRE(operator_has_spoken || gpu->monitor.hold == HOLD_NONE);
    }
    check_names(all.rig.records);
    for (size_t i = 0; i < ARRAY_LEN(peers); i++)
        hang_up(&all.talkers[i]);
    wire_server_free(all.server);
    rig_stop(&all.rig);
    return 0;
}
