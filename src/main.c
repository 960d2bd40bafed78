/*
 * Picks the command, by the first argument or by the name that the program was started under.
 * To follow the long-running program, read daemon/serve.c next, and then engine/engine.c.
 */
#include "base/loader_pages.h"
#include "base/text.h"
#include "check/check.h"
#include "compat/dcgmi/dcgmi.h"
#include "compat/dcgmi/diag/run.h"
#include "compat/hostengine/hostengine.h"
#include "compat/wire/protocol/embedded.h"
#include "daemon/serve.h"
#include "tools/common/commands.h"
#include "tools/health/health.h"
#include "tools/selftest/runner.h"
#include "worker/worker.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const struct command {
    const char *name;
    int (*run)(int count, char **arguments);
    const char *summary; /* NULL keeps it out of the help */
} commands[] = {
    {"serve", serve_main, "Run the engine and serve metrics, as dcgm-exporter does"},
    {"config", config_main, "Check the settings of serve, and say where each comes from"},
    {"doctor", doctor_main, "Say what works on each GPU, why the rest does not, and what to do"},
    {"health", health_main, "Say whether the GPUs are well, with evidence; exit as a Nagios check"},
    {"incidents", incidents_main, "List recorded faults, and show what came before each"},
    {"history", history_main, "Print or export the GPUs' readings of the last day"},
    {"check", check_main, "Test the GPUs' software, memory, arithmetic and links"},
    {"probe", probe_main, "Exit 0 if the exporter is alive, or ready"},
    {"top", top_main, "Show each GPU's activity, power, clocks and processes, live"},
    {"pause", pause_main, "Free the hardware counters for another tool"},
    {"resume", resume_main, "Undo pause or release"},
    {"restart", restart_main, "Rebuild a GPU's collection"},
    {"release", release_main, "Drop every handle on a GPU, for maintenance"},
    {"inject", inject_main, "Add or clear a fault in an engine started for it"},
    {"counters", counters_main, "List, describe and plan the hardware counters of a chip"},
    {"profile", profile_main, "Run a command, and say where its GPU time goes, kernel by kernel"},
    {"record", record_main, "Record hardware counters at a high rate, into a capture"},
    {"report", report_main, "Summarise a capture, and export it as CSV, a trace or a page"},
    {"selftest", selftest_main, "Run known loads and check the readings against them"},
    /* The program starts itself with all of these but the one that lists fields. */
    {RUNNER_COMMAND, runner_main, NULL},
    {CHECK_CHILD_COMMAND, check_child_main, NULL},
    {DIAG_CHILD_COMMAND, diag_child_main, NULL},
    {EMBEDDED_ENGINE_COMMAND, embedded_engine_main, NULL},
    {"fields", fields_main, NULL},
    {WORKER_COMMAND, worker_main, NULL},
};

static void print_usage(FILE *to)
{
    fputs("Usage: warpgauge COMMAND [flags]\n\nGPU telemetry and profiling.\n\nCommands:\n", to);
    for (size_t i = 0; i < ARRAY_LEN(commands); i++) {
        if (commands[i].summary != NULL)
            fprintf(to, "  %-11s%s\n", commands[i].name, commands[i].summary);
    }
    fputs("\nEach command has --help.\n\nExample:\n  warpgauge serve -a 127.0.0.1:9400\n", to);
}

/* A command whose output was lost, as on a full disk, has failed. */
static int check_output(const char *program, int status)
{
    if (status != 0 || (fflush(stdout) == 0 && !ferror(stdout)))
        return status;
    fprintf(stderr, "%s: cannot write to standard output\n", program);
    return 1;
}

static int run_command(int count, char **arguments)
{
    const struct command *nearest = &commands[0];
    char display_name[64];

    for (size_t i = 0; i < ARRAY_LEN(commands); i++) {
        if (strcmp(arguments[0], commands[i].name) == 0) {
            snprintf(display_name, sizeof(display_name), "warpgauge %s", commands[i].name);
            arguments[0] = display_name;
            return check_output(display_name, commands[i].run(count, arguments));
        }
        if (commands[i].summary != NULL && text_distance(arguments[0], commands[i].name) <
                                               text_distance(arguments[0], nearest->name))
            nearest = &commands[i];
    }
    text_make_printable(arguments[0]);
    fprintf(stderr, "warpgauge: there is no command \"%s\". Did you mean \"%s\"? See --help.\n",
            arguments[0], nearest->name);
    return 1;
}

static bool is_one_of(const char *word, const char *a, const char *b, const char *c)
{
    return strcmp(word, a) == 0 || strcmp(word, b) == 0 || strcmp(word, c) == 0;
}

/* Otherwise a socket or a capture would take the number, and get what is printed. */
static bool fill_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        /* Read-only, so that a report which goes nowhere is still a failure. */
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) != fd)
            return false;
    }
    return true;
}

int main(int count, char **arguments)
{
    release_loader_pages();
    if (!fill_closed_streams())
        return 1;
    /* These three are links to this program, and take the flags of their DCGM namesakes. */
    if (count > 0 && strcmp(basename(arguments[0]), "dcgm-exporter") == 0) {
        arguments[0] = basename(arguments[0]);
        if (count > 1 && strcmp(arguments[1], "config") == 0) {
            arguments[1] = "dcgm-exporter config";
            return check_output("dcgm-exporter config", config_main(count - 1, arguments + 1));
        }
        return serve_main(count, arguments);
    }
    if (count > 0 && strcmp(basename(arguments[0]), "dcgmi") == 0)
        return dcgmi_main(count, arguments);
    if (count > 0 && strcmp(basename(arguments[0]), "nv-hostengine") == 0)
        return hostengine_main(count, arguments);
    if (count < 2) {
        print_usage(stderr);
        return 1;
    }
    if (is_one_of(arguments[1], "help", "--help", "-h")) {
        print_usage(stdout);
        return 0;
    }
    if (is_one_of(arguments[1], "version", "--version", "-v")) {
        puts("warpgauge " WARPGAUGE_VERSION);
        return 0;
    }
    return run_command(count - 1, arguments + 1);
}
