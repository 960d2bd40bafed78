/* dcgmi stats. */
#include "codec/documents.h"
#include "compat/dcgmi/layout.h"
#include "compat/dcgmi/remote.h"
#include "compat/dcgmi/selection.h"
#include "compat/dcgmi/stats_tables.h"
#include "compat/dcgmi/stats_values.h"

enum {
    MIN_INTERVAL_MS = 100,
    MAX_INTERVAL_MS = 3600000,
    OWNER_OPERATORS = -1,
};
#define NOTABLE_GAP_SECONDS 1.0

/*
 * Without an owner, the engine takes the likeliest. An id that is not UTF-8 goes as a null, which
 * is refused; mending it could name another job.
 */
static struct rpc_request job_request(enum rpc_command command, const char *id,
                                      struct optional_integer owner)
{
    return (struct rpc_request){.command = command, .job = {.id = id, .owner = owner}};
}

/* Prints the sentence, with the job's id if there is one, once the engine has agreed. */
static int change(struct invocation *run, struct rpc_request request, const char *what,
                  const char *sentence)
{
    bool names_group = request.command == RPC_JOB_CONFIGURE || request.command == RPC_JOB_START;
    int outcome =
        ask_for(run, &request, what, names_group ? OUTCOME_NOT_CONFIGURED : OUTCOME_NO_DATA, NULL);

    if (outcome == OUTCOME_OK)
        printf("Successfully %s%s.\n", sentence, request.job.id != NULL ? request.job.id : "");
    return outcome;
}

static int enable(struct invocation *run, int64_t group, int64_t interval_ms)
{
    int64_t granted_ms =
        interval_ms > 0 ? min_i64(max_i64(interval_ms, MIN_INTERVAL_MS), MAX_INTERVAL_MS) : 0;
    const struct rpc_request request = {.command = RPC_JOB_CONFIGURE,
                                        .group = {.id = group, .interval_ms = granted_ms}};

    if (granted_ms != interval_ms)
        remark("jobs will be read every %d ms, the nearest that is allowed", (int)granted_ms);
    return change(run, request, "start process watches", "started process watches");
}

static int fetch_report(struct invocation *run, const char *id, struct optional_integer owner,
                        struct rpc_reply *reply)
{
    const struct rpc_request request = job_request(RPC_JOB_REPORT, id, owner);

    return ask_for(run, &request, "retrieve job statistics", OUTCOME_NO_DATA, reply);
}

static void remark_on_usage(const struct doc_usage *usage)
{
    const struct doc_measure *energy = usage->measures[ROW_ENERGY];
    const char *why = usage->missing[ROW_ENERGY] != NULL ? usage->missing[ROW_ENERGY]->text : NULL;

    if (usage->uuid[0] == '\0')
        remark("GPU %d: %s", (int)usage->gpu.value, why != NULL ? why : "");
    else if (why != NULL)
        remark("%s: no energy: %s", usage->uuid, why);
    else if (energy != NULL && energy->energy.unaccounted_seconds >= NOTABLE_GAP_SECONDS)
        remark("%s: the energy leaves out %.1f s that were not measured", usage->uuid,
               energy->energy.unaccounted_seconds);
    if (!job_processes(usage)->complete)
        remark("%s: there were more processes than are listed", usage->uuid);
}

/* The table has no place for these. */
static void remark_on(const struct doc_job *report, struct arena *arena)
{
    const doc_usages usages = job_distinct_usages(report, arena);

    if (report->simulated)
        remark("this job was recorded from SIMULATED GPUs, or with injected faults");
    if (report->gpus_complete == GPUS_INCOMPLETE)
        remark("the driver has not listed this job's GPUs");
    FOR_EACH(usage, usages)
        remark_on_usage(usage);
}

static int show_job(struct invocation *run, const char *id, struct optional_integer owner)
{
    struct rpc_reply reply;
    int outcome = fetch_report(run, id, owner, &reply);

    if (outcome == OUTCOME_OK && option_given(run, "json")) {
        codec_print(&job_schema, reply.report, stdout);
    } else if (outcome == OUTCOME_OK) {
        printf("Successfully retrieved statistics for job: %s. \n", id);
        stats_print_job(reply.report, option_given(run, "verbose"));
        remark_on(reply.report, &run->arena);
    }
    return outcome;
}

static int show_process(struct invocation *run, int64_t pid)
{
    struct rpc_reply found, reply;
    int outcome = ask_for(run, &(struct rpc_request){.command = RPC_JOB_FIND, .job.pid = pid},
                          "retrieve process info", OUTCOME_NO_DATA, &found);
    int64_t owner = found.job.owner.known ? found.job.owner.value : OWNER_OPERATORS;

    if (outcome == OUTCOME_OK)
        outcome = fetch_report(run, found.job.id, integer_if(true, owner), &reply);
    if (outcome == OUTCOME_OK) {
        stats_print_process(reply.report, pid);
        remark("the times are those at which job %s saw the process; its own energy and "
               "utilisation are not measured",
               found.job.id);
    }
    return outcome;
}

static int act(struct invocation *run, int64_t group, int64_t interval_ms, int64_t pid,
               struct optional_integer owner)
{
    const char *id;

    if (option_given(run, "enable"))
        return enable(run, group, interval_ms);
    if (option_given(run, "pid"))
        return show_process(run, pid);
    if ((id = option_text(run, "jstart")) != NULL)
        return change(
            run, (struct rpc_request){.command = RPC_JOB_START, .group.id = group, .job.id = id},
            "start the job", "started recording stats for ");
    if ((id = option_text(run, "job")) != NULL)
        return show_job(run, id, owner);
    if ((id = option_text(run, "jstop")) != NULL)
        return change(run, job_request(RPC_JOB_STOP, id, owner), "stop the job",
                      "stopped recording stats for ");
    if ((id = option_text(run, "jremove")) != NULL)
        return change(run, job_request(RPC_JOB_REMOVE, id, owner), "remove the job",
                      "removed job ");
    if (option_given(run, "jremoveall"))
        return change(run, (struct rpc_request){.command = RPC_JOB_REMOVE_ALL}, "remove the jobs",
                      "removed all jobs");
    puts("There is nothing to disable: GPUs are watched only while a job runs.");
    return OUTCOME_OK;
}

static int run_stats(struct invocation *run)
{
    int64_t group, interval_ms = 0, keep_seconds, pid = 0, owner = 0;
    int outcome = option_group(run, "group", &group);

    if (outcome == OUTCOME_OK && option_given(run, "json") && !option_given(run, "job"))
        outcome = fail_usage("--json goes with --job");
    if (outcome == OUTCOME_OK)
        outcome = option_number(run, "update-interval", 1, INT32_MAX, &interval_ms);
    if (outcome == OUTCOME_OK)
        outcome = option_number(run, "max-keep-age", 0, INT32_MAX, &keep_seconds);
    if (outcome == OUTCOME_OK)
        outcome = option_number(run, "pid", 1, UINT32_MAX, &pid);
    if (outcome == OUTCOME_OK && option_given(run, "owner") && !option_given(run, "job") &&
        !option_given(run, "jstop") && !option_given(run, "jremove"))
        outcome = fail_usage("--owner goes with --job, --jstop or --jremove");
    if (outcome == OUTCOME_OK)
        outcome = option_number(run, "owner", 0, UINT32_MAX, &owner);
    if (outcome == OUTCOME_OK)
        outcome = reach_engine(run, FALLBACK_NONE);
    return outcome == OUTCOME_OK
               ? act(run, group, interval_ms, pid, integer_if(option_given(run, "owner"), owner))
               : outcome;
}

const struct verb stats_verb = {
    "stats",
    "Record and report what jobs use",
    "dcgmi stats -s 1234; ./train; dcgmi stats -x 1234; dcgmi stats -v -j 1234",
    run_stats,
    {{'s', "jstart", "ID", true, "Start recording a job."},
     {'x', "jstop", "ID", true, "Stop recording a job."},
     {'j', "job", "ID", true, "Report a job, running or stopped."},
     {'r', "jremove", "ID", true, "Remove a job."},
     {'a', "jremoveall", NULL, true, "Remove every job that you may."},
     {'p', "pid", "PID", true, "Report what the latest job to see a process saw of it."},
     {'e', "enable", NULL, true, "Set the interval of the group's later jobs. It is optional."},
     {'d', "disable", NULL, true, "Does nothing."},
     {'g', "group", "ID", false, "With -s or -e: the group (default all GPUs)."},
     {'u', "update-interval", "MS", false, "With -e: the time between readings (default 5000)."},
     {'m', "max-keep-age", "SECONDS", false, "Ignored: a job of any length is whole."},
     {'v', "verbose", NULL, false, "With -j: a table for each GPU and instance."},
     {0, "owner", "UID", false, "With -j, -x or -r: that user's job, if several have the id."},
     {0, "json", NULL, false, "With -j: print the whole report as JSON."}},
};
