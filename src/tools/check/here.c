#include "tools/check/here.h"

#include "base/text.h"
#include "daemon/private_engine.h"
#include "daemon/serve_setup.h"
#include "daemon/simulation.h"
#include "tools/common/connect.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

/* The children and every engine of this process must share one world. */
static struct {
    const char *path;
    char name[48];
} world;

static bool enter_world(const char *scenario, struct buffer *error)
{
    struct stat file;

    if (scenario == NULL || world.path != NULL)
        return true;
    int fd = simulation_enter(scenario, error);
    if (fd < 0 || fstat(fd, &file) != 0)
        return false;
    world.path = xstrdup(getenv(WORLD_VARIABLE));
    snprintf(world.name, sizeof(world.name), "%llx-%llx", (unsigned long long)file.st_dev,
             (unsigned long long)file.st_ino);
    return true;
}

/*
 * A private engine logs to this file. Its lines would spoil JSON that a script merges with them,
 * and a worker that is stuck in the driver would keep that script's pipe open.
 */
static int engine_log = -1;

static void add_engine_log(struct check_report *report)
{
    struct buffer said = {0};

    buffer_read_file(&said, arena_printf(&report->arena, "/proc/self/fd/%d", engine_log), MIB);
    if (said.length > 0) {
        said.data[said.length - 1] = '\0'; /* its last newline */
        text_make_printable(said.data);
        report->error =
            arena_printf(&report->arena, "%s; it logged: %.1000s", report->error, said.data);
    }
    buffer_free(&said);
}

static bool names_a_socket(const char *socket)
{
    return socket != NULL && socket[0] != '\0' && strcmp(socket, SOCKET_NONE) != 0;
}

/* A private engine takes no counters. Unless it has to write the state, it does not lock it. */
static bool open_link(struct engine_link *link, const struct check_place *place, bool writes_state)
{
    const char *const pairs[][2] = {{"--profiling-source", "none"},
                                    {"--simulate", world.path},
                                    {"--state-dir", place->state_dir},
                                    {"--kmsg", place->kmsg}};
    bool is_named =
        names_a_socket(place->socket != NULL ? place->socket : secure_getenv(SOCKET_VARIABLE));

    *link = (struct engine_link){.program = place->program, .client.fd = -1};
    if (place->connections != NULL) {
        link->client.fd = place->connections[writes_state];
        return true;
    }
    /* An engine that is not named reads real GPUs, which a simulation must leave alone. */
    enum client_outcome outcome = world.path != NULL && !is_named
                                      ? CLIENT_NO_ENGINE
                                      : client_connect(&link->client, place->socket);
    /* An engine on a socket of its own has a state folder of its own, which we must not guess. */
    if (outcome != CLIENT_NO_ENGINE || (names_a_socket(place->socket) && place->state_dir == NULL))
        return outcome == CLIENT_CONNECTED;
    if (engine_log < 0)
        engine_log = memfd_create("log", MFD_CLOEXEC);
    private_engine_log_to(engine_log);
    private_engine_keep_state(writes_state);
    if (!link_start_private(link, pairs, ARRAY_LEN(pairs)))
        TEXT_COPY(link->client.error, "no engine is running, and none could be started");
    return link->is_private;
}

static int run_until_signal(struct engine_link *link, const struct check_place *place,
                            const struct check_request *request, struct check_report *report)
{
    static const int stopping[] = {SIGINT, SIGTERM, SIGHUP};
    const char *root = getenv(HOST_ROOT_VARIABLE);
    struct signalfd_siginfo caught = {0};
    struct sigaction action;
    sigset_t signals, before;

    sigemptyset(&signals);
    for (size_t i = 0; i < ARRAY_LEN(stopping); i++) {
        if (sigaction(stopping[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&signals, stopping[i]);
    }
    const struct check_setting setting = {
        .engine = &link->client,
        .is_own_engine = link->is_private,
        .program = "/proc/self/exe",
        .host_root = root != NULL || world.path != NULL ? root : "",
        .world = world.path != NULL ? world.name : NULL,
        .cancel_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK),
        .on_progress = place->on_progress,
        .context = place->context};
    if (setting.cancel_fd < 0)
        sigemptyset(&signals);
    sigprocmask(SIG_BLOCK, &signals, &before);
    check_run(request, &setting, report);
    while (read(setting.cancel_fd, &caught, sizeof(caught)) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (setting.cancel_fd >= 0)
        close(setting.cancel_fd);
    return (int)caught.ssi_signo;
}

/* It looks for an engine anew, since one may have started or stopped during a long check. */
static void record(const struct check_place *place, bool had_engine, struct check_report *report)
{
    struct engine_link link;

    if (!had_engine && !report->has_state_folder) {
        check_note_unrecorded(report, "no engine is running, and no state folder is in use");
    } else if (open_link(&link, place, true)) {
        check_record(&link.client, report);
        link_close(&link);
    } else {
        check_note_unrecorded(report, link.client.error);
    }
}

int check_here(const struct check_place *place, const struct check_request *request,
               struct check_report *report)
{
    struct engine_link link;
    struct buffer error = {0};

    signal(SIGCHLD, SIG_DFL);
    bool has_world = enter_world(place->simulate, &error);
    if (!has_world || !open_link(&link, place, false)) {
        check_report_start(report);
        report->ending = has_world ? ENDED_NO_ENGINE : ENDED_BAD_REQUEST;
        report->error = arena_text(&report->arena, has_world ? link.client.error : error.data);
        buffer_free(&error);
        return 0;
    }
    int signal_number = run_until_signal(&link, place, request, report);
    link_close(&link);
    if (link.is_private && report->ending == ENDED_NO_ENGINE)
        add_engine_log(report);
    if (report->outcomes.count > 0)
        record(place, !link.is_private, report);
    return signal_number;
}
