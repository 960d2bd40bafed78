/* nv-hostengine: the engine without an HTTP listener, under DCGM's flags. */
#include "compat/hostengine/hostengine.h"
#include "compat/hostengine/daemon.h"
#include "daemon/hand_over.h"
#include "daemon/serve.h"
#include "rpc/client/client.h"

#include <dcgm/dcgm.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define DEFAULT_SOCKET "/tmp/nv-hostengine"
#define STOPPING_NS (4 * SECOND)
enum {
    FAILED_TO_START = 255
};

static struct {
    bool foreground, terminate, rotate, version, allow_injection;
    const char *socket, *pid_file, *log_file, *interface, *vsock, *denylist, *trust;
    int64_t port;
    int64_t log_level; /* a position in LOG_LEVELS */
} given = {.pid_file = "/var/run/nvhostengine.pid",
           .log_file = "/var/log/nv-hostengine.log",
           .port = -1,
           .log_level = 2};
#define LOG_LEVELS "NONE|FATAL|ERROR|WARN|INFO|DEBUG|VERB"

/* -d and -c may come without a value. */
static void supply_optional_values(int count, char **arguments)
{
    for (int i = 1; i < count; i++) {
        if (i + 1 < count && arguments[i + 1][0] != '-')
            continue;
        if (strcmp(arguments[i], "-d") == 0 || strcmp(arguments[i], "--domain-socket") == 0)
            arguments[i] = "-d=" DEFAULT_SOCKET;
        else if (strcmp(arguments[i], "-c") == 0 || strcmp(arguments[i], "--vsock-cid") == 0)
            arguments[i] = "-c=any";
    }
}

static enum parse_outcome read_flags(int count, char **arguments)
{
    const struct flag flags[] = {
        {"no-daemon", "n", NULL, FLAG_BOOL, &given.foreground, NULL, "Stay in the foreground.", 0,
         0},
        {"term", "t", NULL, FLAG_BOOL, &given.terminate, NULL, "Stop the daemon of the pid file.",
         0, 0},
        {"pid", NULL, NULL, FLAG_TEXT, &given.pid_file, "FILE",
         "The daemon's pid file (default /var/run/nvhostengine.pid).", 0, 0},
        {"domain-socket", "d", SOCKET_VARIABLE, FLAG_TEXT, &given.socket, "[PATH]",
         "The control socket; alone, " DEFAULT_SOCKET " (default: the usual place).", 0, 0},
        {"port", "p", NULL, FLAG_INTEGER, &given.port, "PORT",
         "The TCP port for DCGM's clients (default 5555, or none with -d; 0 takes a free one).", 0,
         UINT16_MAX},
        {"bind-interface", "b", NULL, FLAG_TEXT, &given.interface, "ADDRESS|ALL",
         "The address of that port (default 127.0.0.1).", 0, 0},
        {"dcgm-trust", NULL, NULL, FLAG_TEXT, &given.trust, "ADDRESSES",
         "IP addresses and ranges whose clients have an operator's rights.", 0, 0},
        {"allow-injection", NULL, NULL, FLAG_BOOL, &given.allow_injection, NULL,
         "Let operators inject values and faults, for tests.", 0, 0},
        {"log-filename", "f", "__DCGM_DBG_FILE", FLAG_TEXT, &given.log_file, "FILE|-",
         "Where to log (default /var/log/nv-hostengine.log).", 0, 0},
        {"log-level", NULL, "__DCGM_DBG_LVL", FLAG_CHOICE, &given.log_level, LOG_LEVELS,
         "How much to log (default ERROR; WARN shows faults, INFO their recovery).", 0, 0},
        {"log-rotate", NULL, NULL, FLAG_BOOL, &given.rotate, NULL, "Move an old log to FILE.1.", 0,
         0},
        {"denylist-modules", NULL, NULL, FLAG_TEXT, &given.denylist, "IDS",
         "8 turns profiling off; the other modules are not separate here.", 0, 0},
        {"version", NULL, NULL, FLAG_BOOL, &given.version, NULL, "Show the version.", 0, 0},
        {"vsock-cid", "c", NULL, FLAG_TEXT, &given.vsock, NULL, NULL, 0, 0},
        {"service-account", NULL, NULL, FLAG_TEXT, NULL, NULL, NULL, 0, 0},
        {"home-dir", NULL, NULL, FLAG_TEXT, NULL, NULL, NULL, 0, 0},
    };
    struct command_line line = {
        .usage = "nv-hostengine [flags]",
        .summary =
            "Run warpgauge's engine for exporters, dcgmi and DCGM's clients to share. It listens\n"
            "on its control socket and on TCP. The WARPGAUGE_* variables of 'warpgauge serve' "
            "apply.",
        .example = "nv-hostengine -n -f - --log-level INFO",
        .flags = flags,
        .flag_count = ARRAY_LEN(flags)};

    arguments[0] = "nv-hostengine";
    supply_optional_values(count, arguments);
    return flags_parse(&line, count, arguments);
}

static int terminate(void)
{
    pid_t pid = daemon_find(given.pid_file);

    if (pid != 0 && daemon_terminate(given.pid_file, pid)) {
        puts("Host engine successfully terminated.");
        return 0;
    }
    printf("Unable to terminate host engine: %s\n",
           pid != 0 ? strerror(errno) : "no daemon holds the pid file");
    return 1;
}

static bool is_running_already(const struct serve_options *options)
{
    struct client client;
    int pid = 0;

    if (client_connect_lasting(&client, given.socket) == CLIENT_CONNECTED) {
        struct ucred peer = {0};
        getsockopt(client.fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)});
        pid = hand_over_is_possible(&client, options) ? 0 : peer.pid;
        client_close(&client);
    }
    /* One that is stopping keeps its pid file until its workers have ended. */
    if (pid == 0 && !given.foreground && (pid = daemon_find(given.pid_file)) != 0 &&
        daemon_await_end(given.pid_file, pid, STOPPING_NS))
        pid = 0;
    if (pid != 0)
        printf("Host engine already running with pid %d\n", pid);
    return pid != 0;
}

/* A daemon that kept its caller's standard error would hold up a script that reads it. */
static void open_log(void)
{
    char old[PATH_MAX];

    if (strcmp(given.log_file, "-") == 0)
        return;
    snprintf(old, sizeof(old), "%s.1", given.log_file);
    if (given.rotate && rename(given.log_file, old) != 0 && errno != ENOENT)
        fprintf(stderr, "Warning: cannot rotate %s: %s\n", given.log_file, strerror(errno));
    int fd = open(given.log_file, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0640);
    if (fd < 0) {
        fprintf(stderr, "Warning: cannot log to %s: %s. Name another file with -f.\n",
                given.log_file, strerror(errno));
        fd = given.foreground ? -1 : open("/dev/null", O_WRONLY | O_CLOEXEC);
    }
    if (fd >= 0) {
        dup2(fd, STDERR_FILENO);
        close(fd);
    }
}

static void announce(const char *socket, const char *address)
{
    char message[256], port[32] = "";

    if (address != NULL)
        snprintf(port, sizeof(port), "port number: %s and ", strrchr(address, ':') + 1);
    snprintf(message, sizeof(message),
             "Started host engine version " WARPGAUGE_VERSION " using %ssocket path: %s\n", port,
             socket);
    if (given.foreground) {
        fputs(message, stdout);
        fflush(stdout);
    } else {
        daemon_ready(message);
    }
}

static bool denies_profiling(void)
{
    char list[128];

    snprintf(list, sizeof(list), ",%s,", given.denylist != NULL ? given.denylist : "");
    return strstr(list, ",8,") != NULL;
}

/* As in DCGM, -d takes the place of the default port. Its variable does not. */
static void choose_address(struct serve_options *options)
{
    const char *host = given.interface != NULL ? given.interface : "127.0.0.1";
    bool is_asked_for = given.port >= 0 || given.interface != NULL;
    bool names_socket = given.socket != NULL && given.socket != getenv(SOCKET_VARIABLE);

    if (!is_asked_for && (names_socket || options->dcgm_address != NULL))
        return;
    if (strcasecmp(host, "ALL") == 0)
        host = "";
    bool needs_brackets = strchr(host, ':') != NULL && host[0] != '[';
    options->dcgm_address =
        arena_printf(&options->arena, needs_brackets ? "[%s]:%d" : "%s:%d", host,
                     given.port >= 0 ? (int)given.port : DCGM_HE_PORT_NUMBER);
    options->dcgm_address_is_default = !is_asked_for;
}

static int run_engine(struct serve_options *options)
{
    static const enum log_level levels[] = {LEVEL_ERROR, LEVEL_ERROR, LEVEL_ERROR, LEVEL_WARN,
                                            LEVEL_INFO,  LEVEL_DEBUG, LEVEL_DEBUG};
    int side = given.foreground ? 0 : daemon_fork(given.pid_file);
    int status = side < 0;

    if (side == 0) {
        open_log();
        status = serve_run(options, &(struct serve_role){-1, levels[given.log_level], announce});
        daemon_end();
    }
    if (status != 0)
        printf("The host engine failed. For why, see %s\n",
               strcmp(given.log_file, "-") != 0 ? given.log_file : "above");
    return status != 0 ? FAILED_TO_START : 0;
}

int hostengine_main(int count, char **arguments)
{
    struct serve_options options;
    enum parse_outcome outcome = read_flags(count, arguments);

    if (outcome != PARSE_RUN)
        return outcome == PARSE_FAILED;
    if (given.version) {
        puts("Version : " WARPGAUGE_VERSION " (warpgauge)");
        return 0;
    }
    if (given.terminate)
        return terminate();
    if (serve_options_of_engine(2, (char *[]){arguments[0], "--address=none", NULL}, &options) !=
            PARSE_RUN ||
        is_running_already(&options))
        return 1;
    if (given.vsock != NULL)
        fputs("Warning: -c is ignored: warpgauge does not listen on vsock.\n", stderr);
    choose_address(&options);
    options.dcgm_trust = given.trust != NULL ? given.trust : options.dcgm_trust;
    options.allow_injection |= given.allow_injection;
    options.host_engine = true;
    options.socket = given.socket;
    if (denies_profiling())
        options.profiling_source = PROFILING_NONE;
    int status = run_engine(&options);
    serve_options_free(&options);
    return status;
}
