#include "daemon/simulation.h"

#include "inject/fault_table.h"
#include "sources/nvidia/abi/cupti.h"
#include "sources/nvidia/abi/library.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define ENTERED_VARIABLE "WARPGAUGE_SIM_ENTERED"
enum {
    FIRST_INHERITED_FD = 20,
    MOST_OUTPUT = 65536
};

bool program_find_part(const char *name, char path[PATH_MAX])
{
    static const char *const folders[] = {"", "../lib/warpgauge/"};
    char program[PATH_MAX] = "";

    if (realpath("/proc/self/exe", program) != NULL)
        *strrchr(program, '/') = '\0';
    for (size_t i = 0; i < ARRAY_LEN(folders); i++) {
        snprintf(path, PATH_MAX, "%s/%s%s", program, folders[i], name);
        if (access(path, R_OK) == 0)
            return true;
    }
    snprintf(path, PATH_MAX, "%s/%s", program, name);
    return false;
}

static bool find_part(const char *name, char path[PATH_MAX], struct buffer *error)
{
    if (program_find_part(name, path))
        return true;
    buffer_printf(error, "the simulator is not installed: there is no %s", path);
    return false;
}

/* A file in memory that children inherit, on a number that no worker uses. */
static int inheritable_file(char path[PATH_MAX])
{
    int first = memfd_create("warpgauge-world", MFD_CLOEXEC);
    int fd = fcntl(first, F_DUPFD, FIRST_INHERITED_FD);

    close(first);
    snprintf(path, PATH_MAX, "/proc/self/fd/%d", fd);
    return fd;
}

/* Runs the simulator's tool; `output` gets all that it says. */
static bool run_tool(char *const *arguments, struct buffer *output)
{
    posix_spawn_file_actions_t actions;
    char path[PATH_MAX];
    int said = inheritable_file(path);
    int status = 1;
    pid_t pid;

    signal(SIGCHLD, SIG_DFL); /* if our parent left it ignored, the exit status would be lost */
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, said, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, said, STDERR_FILENO);
    int error = posix_spawn(&pid, arguments[0], &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    buffer_clear(output);
    if (error == 0 && waitpid(pid, &status, 0) == pid)
        buffer_read_file(output, path, MOST_OUTPUT);
    else
        buffer_printf(output, "cannot run %s: %s", arguments[0], strerror(error ? error : errno));
    close(said);
    return status == 0;
}

static bool use_shim(const char *table, struct buffer *error)
{
    char shim[PATH_MAX];

    if (!find_part("sim/libwarpgauge-inject.so", shim, error))
        return false;
    setenv(SHIM_VARIABLE, shim, 1);
    setenv(FAULT_TABLE_VARIABLE, table, 1);
    return true;
}

static void use_libraries(char *folder, const char *world)
{
    const char *others = getenv("LD_LIBRARY_PATH");
    struct buffer path = {0};

    folder[strcspn(folder, "\n")] = '\0';
    buffer_printf(&path, "%s%s%s", folder, others && *others ? ":" : "", others ? others : "");
    setenv("LD_LIBRARY_PATH", path.data, 1);
    /* A real CUPTI must never meet the simulated driver. */
    setenv(CUPTI_DIRECTORY_VARIABLE, folder, 0);
    setenv(WORLD_VARIABLE, world, 1);
    buffer_free(&path);
}

int simulation_enter(const char *scenario, struct buffer *error)
{
    char tool[PATH_MAX], world[PATH_MAX];
    struct buffer said = {0};
    int fd = -1;

    if (!find_part("sim/warpgauge-sim", tool, error))
        return -1;
    /* A world in memory, which this process has entered already, has no real path. */
    TEXT_COPY(world, scenario);
    const char *entered = getenv(WORLD_VARIABLE);
    if (((entered != NULL && strcmp(entered, scenario) == 0) ||
         realpath(scenario, world) != NULL) &&
        run_tool((char *[]){tool, "libraries", world, NULL}, &said)) {
        fd = open(world, O_RDWR | O_CLOEXEC);
        if (fd < 0)
            buffer_printf(error, "cannot open %s: %s", world, strerror(errno));
    } else {
        fd = inheritable_file(world);
        if (!run_tool((char *[]){tool, "prepare", (char *)scenario, world, NULL}, &said)) {
            buffer_add(error, said.data);
            close(fd);
            fd = -1;
        }
    }
    if (fd >= 0)
        use_libraries(said.data, world);
    buffer_free(&said);
    return fd >= 0 && use_shim(world, error) ? fd : -1;
}

int simulation_wrap_driver(struct buffer *error)
{
    char table[PATH_MAX];
    int fd = inheritable_file(table);

    if (fd < 0)
        buffer_printf(error, "cannot make the table of faults: %s", strerror(errno));
    return fd >= 0 && use_shim(table, error) ? fd : -1;
}

static void run_again(struct buffer *error)
{
    struct buffer line = {0};
    size_t count = 0;

    if (buffer_read_file(&line, "/proc/self/cmdline", 16 * MIB) == 0) {
        char **arguments = xcalloc(line.length + 1, sizeof(char *));
        for (char *at = line.data; at < line.data + line.length; at += strlen(at) + 1)
            arguments[count++] = at;
        execv("/proc/self/exe", arguments);
        free(arguments);
    }
    buffer_printf(error, "cannot run again: %s", strerror(errno));
    buffer_free(&line);
}

bool simulation_enter_self(const char *scenario)
{
    struct buffer error = {0};

    if (getenv(ENTERED_VARIABLE) != NULL) {
        unsetenv(ENTERED_VARIABLE);
        return true;
    }
    if (simulation_enter(scenario, &error) >= 0) {
        setenv(ENTERED_VARIABLE, "1", 1);
        run_again(&error);
    }
    fprintf(stderr, "warpgauge: %s\n", error.data);
    buffer_free(&error);
    return false;
}
