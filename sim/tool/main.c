/* warpgauge-sim: makes, inspects and changes simulated machines. */
#include "base/clock.h"
#include "tool/faults.h"
#include "tool/loads.h"
#include "tool/mig.h"
#include "tool/processes.h"
#include "tool/scenario.h"
#include "tool/shipped.h"
#include "world/ownership.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

/* A new load starts this far ahead, so that no reader has yet seen the old one at that time. */
#define SWITCH_DELAY_NS (2 * MS)

enum {
    EXIT_USAGE = 2
};

static struct world *open_world(const char *path, int *fd)
{
    *fd = open(path, O_RDWR | O_CLOEXEC);
    if (*fd < 0)
        err(1, "%s", path);
    struct world *world = world_map(*fd);
    if (world == NULL)
        errx(1, "%s: not a world of this build; make one with `warpgauge-sim prepare`", path);
    return world;
}

static struct gpu *find_gpu(struct world *world, const char *text)
{
    int64_t index;

    if (!parse_integer(text, 0, (int64_t)world->gpu_count - 1, &index))
        errx(1, "no GPU \"%s\": this world has %u, numbered from 0", text, world->gpu_count);
    return &world->gpus[index];
}

static int run_prepare(char **arguments)
{
    char path[PATH_MAX];

    if (!find_scenario(arguments[0], path))
        return 1;
    const struct world *world = scenario_prepare(path, arguments[1]);
    if (world == NULL)
        return 1;
    print_library_folder(world);
    return 0;
}

static int run_libraries(char **arguments)
{
    struct stat file;

    /* It may be a scenario in a FIFO, which opening would drain. */
    if (stat(arguments[0], &file) != 0 || !S_ISREG(file.st_mode))
        return 1;
    const struct world *world = world_map(open(arguments[0], O_RDWR | O_CLOEXEC));
    if (world == NULL)
        return 1;
    print_library_folder(world);
    return 0;
}

static struct place parse_argument(const char *name, const char *text)
{
    struct place place = place_parse(name, text, strlen(text));

    if (place.value == NULL)
        exit(1);
    return place;
}

static struct place parse_load(const char *text)
{
    if (strpbrk(text, "{[\"") != NULL)
        return parse_argument("load", text);
    return (struct place){.key = "load", .value = json_string_nocheck(text)};
}

static int run_load(char **arguments)
{
    int fd;
    struct gpu *gpu = find_gpu(open_world(arguments[0], &fd), arguments[1]);
    struct place place = parse_load(arguments[2]);
    struct load load;
    bool valid = read_load(&place, gpu_profile(gpu), &load);

    json_decref(place.value);
    if (!valid)
        return 1;
    if (flock(fd, LOCK_EX) != 0)
        err(1, "cannot lock %s", arguments[0]);
    timeline_switch(&gpu->timeline, &load, clock_now_ns() + SWITCH_DELAY_NS);
    clock_sleep_ns(SWITCH_DELAY_NS);
    return 0;
}

static int run_mig(char **arguments)
{
    int fd;
    struct gpu *gpu = find_gpu(open_world(arguments[0], &fd), arguments[1]);
    struct place place = parse_argument("mig", arguments[2]);

    if (flock(fd, LOCK_EX) != 0)
        err(1, "cannot lock %s", arguments[0]);
    bool valid = apply_layout(&place, gpu, clock_now_ns() + SWITCH_DELAY_NS);
    json_decref(place.value);
    clock_sleep_ns(SWITCH_DELAY_NS);
    return valid ? 0 : 1;
}

static int64_t parse_number(const char *name, const char *text, int64_t min, int64_t max)
{
    int64_t number;

    if (!parse_integer(text, min, max, &number))
        errx(1, "%s must be a whole number from %lld to %lld", name, (long long)min,
             (long long)max);
    return number;
}

static struct gpu *lock_gpu(char **arguments)
{
    int fd;
    struct gpu *gpu = find_gpu(open_world(arguments[0], &fd), arguments[1]);

    if (flock(fd, LOCK_EX) != 0)
        err(1, "cannot lock %s", arguments[0]);
    return gpu;
}

static int run_field(char **arguments)
{
    unsigned id = (unsigned)parse_number("ID", arguments[2], 1, UINT16_MAX);

    if (!gpu_set_field(lock_gpu(arguments), id, parse_number("VALUE", arguments[3], 0, INT64_MAX)))
        errx(1, "a GPU can have %d fixed fields at most", MAX_FIELD_SETTINGS);
    return 0;
}

static int run_links(char **arguments)
{
    lock_gpu(arguments)->links_down = (uint32_t)parse_number("MASK", arguments[2], 0, UINT32_MAX);
    return 0;
}

static int run_processes(char **arguments)
{
    struct gpu *gpu = lock_gpu(arguments);
    struct place place = parse_argument("processes", arguments[2]);

    gpu->process_count = 0;
    bool valid = read_processes(&place, gpu);
    json_decref(place.value);
    return valid ? 0 : 1;
}

static int run_reset(char **arguments)
{
    gpu_reset(lock_gpu(arguments), clock_now_ns());
    return 0;
}

static json_t *gpu_state(int fd, const struct gpu *gpu)
{
    double joules = gpu_joules(gpu, clock_now_ns());
    int owner = gpu->last_owner;
    unsigned unclean_exits = gpu->unclean_exits;
    bool owned = owner != 0 && counters_are_owned(fd, gpu);

    /* A death is only recorded by the next claim. */
    if (owner != 0 && !owned && owner == gpu->last_owner)
        unclean_exits++;
    return json_pack("{s:i, s:s, s:o, s:i, s:i, s:I}", "index", (int)gpu->index, "uuid", gpu->uuid,
                     "owner", owned ? json_integer(owner) : json_null(), "sessions",
                     (int)gpu->sessions, "unclean_exits", (int)unclean_exits, "energy_mj",
                     (json_int_t)(joules * 1000));
}

static int run_state(char **arguments)
{
    int fd;
    const struct world *world = open_world(arguments[0], &fd);
    json_t *gpus = json_array();

    for (unsigned i = 0; i < world->gpu_count; i++)
        json_array_append_new(gpus, gpu_state(fd, &world->gpus[i]));
    json_t *state = json_pack("{s:i, s:I, s:o}", "version", 1, "start_ns",
                              (json_int_t)world->start_ns, "gpus", gpus);
    json_dumpf(state, stdout, JSON_INDENT(2));
    putchar('\n');
    json_decref(state);
    return 0;
}

static int catch_stop_signals(void)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    int fd = signalfd(-1, &signals, SFD_CLOEXEC);
    if (fd < 0)
        err(1, "signalfd");
    return fd;
}

static int run_hold(char **arguments)
{
    int fd;
    struct gpu *gpu = find_gpu(open_world(arguments[0], &fd), arguments[1]);
    struct pollfd waits[] = {{STDIN_FILENO, POLLIN, 0}, {catch_stop_signals(), POLLIN, 0}};
    char ignored[256];
    int claim = counters_claim(fd, gpu);

    if (claim < 0 && errno == EAGAIN)
        errx(1, "GPU %u is busy: process %d has its counters", gpu->index, gpu->last_owner);
    if (claim < 0)
        err(1, "cannot take the counters of GPU %u", gpu->index);
    puts("held");
    fflush(stdout);
    while (poll(waits, ARRAY_LEN(waits), -1) > 0 && waits[1].revents == 0)
        if (read(STDIN_FILENO, ignored, sizeof(ignored)) <= 0)
            break;
    counters_release(gpu, claim);
    return 0;
}

static const struct {
    const char *name, *parameters;
    int parameter_count;
    int (*run)(char **arguments);
    const char *help;
} commands[] = {
    {"prepare", "SCENARIO WORLD", 2, run_prepare, "write a world and print its library folder"},
    {"libraries", "WORLD", 1, run_libraries, "print a world's library folder"},
    {"load", "WORLD GPU LOAD", 3, run_load, "switch a GPU's load, given by name or as JSON"},
    {"mig", "WORLD GPU JSON", 3, run_mig, "change a GPU's MIG instances; null turns MIG off"},
    {"processes", "WORLD GPU JSON", 3, run_processes, "replace the list of a GPU's processes"},
    {"field", "WORLD GPU ID VALUE", 4, run_field, "fix the value of one of NVML's fields"},
    {"links-down", "WORLD GPU MASK", 3, run_links, "take those NVLinks down, and the others up"},
    {"reset", "WORLD GPU", 2, run_reset, "reset a GPU: its energy and volatile errors start again"},
    {"state", "WORLD", 1, run_state, "print counter owners, sessions and energy as JSON"},
    {"hold", "WORLD GPU", 2, run_hold, "own a GPU's counters until standard input closes"},
};

static void print_usage(FILE *out)
{
    fputs("Usage: warpgauge-sim COMMAND ARGUMENT...\n\n", out);
    for (size_t i = 0; i < ARRAY_LEN(commands); i++)
        fprintf(out, "  %-10s %-18s %s\n", commands[i].name, commands[i].parameters,
                commands[i].help);
}

int main(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "";

    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0) {
        print_usage(stdout);
        return 0;
    }
    for (size_t i = 0; i < ARRAY_LEN(commands); i++) {
        if (strcmp(name, commands[i].name) != 0)
            continue;
        if (argc - 2 != commands[i].parameter_count)
            errx(EXIT_USAGE, "%s takes %s", name, commands[i].parameters);
        return commands[i].run(argv + 2);
    }
    if (argc > 1)
        warnx("unknown command \"%s\"", name);
    print_usage(stderr);
    return EXIT_USAGE;
}
