/* What clients write to the control socket. A line that starts with ? comes from a guest. */
#include "engine_rig.h"
#include "inject/fault_table.h"
#include "rpc/server/connections.h"

#include <errno.h>
#include <jansson.h>
#include <sys/mman.h>

enum {
    MOST_LINES = 12,
    MOST_TURNS = 40, /* of half a second: longer than any request may take */
};

static const char *member_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text != NULL ? text : "";
}

static bool member_is(const json_t *object, const char *key, const char *text)
{
    return strcmp(member_text(object, key), text) == 0;
}

static int connect_as(struct connections *connections, enum rank rank)
{
    int pair[2];

    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    connections_add(connections, pair[0], (struct peer){1000 + rank, 1, rank}, false);
    return pair[1];
}

/* NULL if the engine has hung up, as it does on a client that was silent for too long. */
static json_t *await_answer(struct rig *rig, int fd)
{
    struct buffer line = {0};
    char bytes[16384];
    ssize_t got = -1;

    for (int turn = 0; got != 0 && (line.length == 0 || line.data[line.length - 1] != '\n');) {
        rig_turn(rig, turn < 3 || line.length > 0 ? 20 * MS : 500 * MS);
        while ((got = recv(fd, bytes, sizeof(bytes), MSG_DONTWAIT)) > 0)
            buffer_append(&line, bytes, (size_t)got);
        got = got < 0 && errno == ECONNRESET ? 0 : got;
        REQUIRE(line.length > 0 || turn++ < MOST_TURNS);
    }
    json_t *answer = line.length > 0 ? json_loadb(line.data, line.length, 0, NULL) : NULL;
    REQUIRE(answer != NULL || got == 0);
    buffer_free(&line);
    return answer;
}

static bool is_for_guests(const json_t *request)
{
    static const char *const names[] = {"status",    "watch",       "round",     "stream",
                                        "usage",     "list_faults", "health",    "history",
                                        "incidents", "incident",    "health_set"};
    static const char *const families[] = {"group_", "fieldgroup_", "job_"};

    for (size_t i = 0; i < ARRAY_LEN(families); i++) {
        if (strncmp(member_text(request, "command"), families[i], strlen(families[i])) == 0)
            return true;
    }
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        if (member_is(request, "command", names[i]))
            return true;
    }
    return false;
}

static void check_answer(const json_t *request, const json_t *answer, bool guest)
{
    REQUIRE(json_is_boolean(json_object_get(answer, "ok")));
    if (json_is_false(json_object_get(answer, "ok"))) {
        REQUIRE(member_text(answer, "error")[0] != '\0');
        return;
    }
    REQUIRE(json_is_object(request) && (!guest || is_for_guests(request)));
    if (member_is(request, "command", "fetch") && member_is(request, "path", "/metrics"))
        require_sound_page(json_string_value(json_object_get(answer, "body")));
}

static void ask(struct rig *rig, int fd, const uint8_t *line, size_t length, bool guest)
{
    json_t *request = json_loadb((const char *)line, length, 0, NULL);

    send(fd, line, length, MSG_DONTWAIT | MSG_NOSIGNAL);
    send(fd, "\n", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
    json_t *answer = await_answer(rig, fd);
    if (answer != NULL)
        check_answer(request, answer, guest);
    json_decref(answer);
    json_decref(request);
}

static void converse(struct rig *rig, const uint8_t *data, size_t size)
{
    struct connections *connections = connections_new(control_server_shared(rig->server));
    const int fds[] = {connect_as(connections, RANK_OPERATOR), connect_as(connections, RANK_GUEST)};
    bool only_guests = true;

    for (size_t at = 0, lines = 0; at < size && lines < MOST_LINES; lines++) {
        bool guest = data[at] == '?';
        at += guest;
        const uint8_t *end = memchr(data + at, '\n', size - at);
        size_t length = end != NULL ? (size_t)(end - data) - at : size - at;
        ask(rig, fds[guest], data + at, length, guest);
        at += length + 1;
        only_guests &= guest;
        FOR_EACH_GPU(gpu, rig->engine)
            REQUIRE(!only_guests ||
                    (gpu->monitor.hold == HOLD_NONE && gpu->supervised.workers[WORKER_PM] == NULL));
    }
    connections_free(connections);
    close(fds[0]);
    close(fds[1]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct rig rig = {0};
    struct buffer error = {0};
    int file = memfd_create("faults", 0);
    struct fault_table *faults = fault_table_map(file, &error);

    REQUIRE(faults != NULL);
    rig_start(&rig, faults);
    for (int turn = 0; turn < 3; turn++)
        rig_turn(&rig, MS);
    REQUIRE(monitor_is_identified(&engine_gpu(rig.engine, RIG_GPUS - 1)->monitor));
    converse(&rig, data, size);
    rig_stop(&rig);
    fault_table_unmap(faults);
    close(file);
    return 0;
}
