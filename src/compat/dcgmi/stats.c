/* dcgmi stats. */
#include "codec/json_text.h"
#include "compat/dcgmi/entities.h"
#include "compat/dcgmi/layout.h"
#include "compat/dcgmi/remote.h"
#include "compat/dcgmi/stats_tables.h"
#include "compat/dcgmi/stats_values.h"

enum {
    MIN_INTERVAL_MS = 100,
    MAX_INTERVAL_MS = 3600000,
    OWNER_OPERATORS = -1,
};
#define NOTABLE_GAP_SECONDS 1.0

/* An id that is not UTF-8 goes as a null, which is refused; mending it could name another job. */
static json_t *job_request(const char *command, const char *id)
{
    return json_pack("{ss so?}", "command", command, "id", json_string(id));
}

/* For a job that exists. Without an owner, the engine takes the likeliest. */
static json_t *request_of_owner(const char *command, const char *id, const int64_t *owner)
{
    json_t *request = job_request(command, id);

    if (owner != NULL)
        json_object_set_new(request, "owner", json_integer(*owner));
    return request;
}

/* Prints the sentence, with the job's id if there is one, once the engine has agreed. */
static int change(struct invocation *run, json_t *request, const char *what, const char *sentence,
                  const char *id)
{
    bool names_group = json_object_get(request, "group") != NULL;
    int outcome = ask_engine_for(run, request, what,
                                 names_group ? OUTCOME_NOT_CONFIGURED : OUTCOME_NO_DATA, NULL);

    if (outcome == OUTCOME_OK)
        printf("Successfully %s%s.\n", sentence, id != NULL ? id : "");
    return outcome;
}

static int enable(struct invocation *run, int64_t group, int64_t interval_ms)
{
    json_t *request = json_pack("{ss sI}", "command", "job_configure", "group", (json_int_t)group);
    int64_t granted_ms = min_i64(max_i64(interval_ms, MIN_INTERVAL_MS), MAX_INTERVAL_MS);

    if (interval_ms > 0)
        json_object_set_new(request, "interval_ms", json_integer(granted_ms));
    if (interval_ms > 0 && granted_ms != interval_ms)
        remark("jobs will be read every %d ms, the nearest that is allowed", (int)granted_ms);
    return change(run, request, "start process watches", "started process watches", NULL);
}

static int start(struct invocation *run, int64_t group, const char *id)
{
    json_t *request = job_request("job_start", id);

    json_object_set_new(request, "group", json_integer(group));
    return change(run, request, "start the job", "started recording stats for ", id);
}

static int fetch_report(struct invocation *run, const char *id, const int64_t *owner,
                        json_t **report)
{
    json_t *reply;
    int outcome = ask_engine_for(run, request_of_owner("job_report", id, owner),
                                 "retrieve job statistics", OUTCOME_NO_DATA, &reply);

    *report = json_incref(json_object_get(reply, "report"));
    json_decref(reply);
    return outcome;
}

/* The table has no place for these. */
static void remark_on(const json_t *report)
{
    const json_t *gpus = json_object_get(report, "gpus"), *gpu;
    size_t i;

    if (json_is_true(json_object_get(report, "simulated")))
        remark("this job was recorded from SIMULATED GPUs, or with injected faults");
    if (json_is_false(json_object_get(report, "gpus_complete")))
        remark("the driver has not listed this job's GPUs");
    json_array_foreach(gpus, i, gpu) {
        const json_t *why = json_object_get(json_object_get(gpu, "missing"), "energy");
        double gap = member_real(json_object_get(gpu, "energy"), "unaccounted_seconds");
        if (member_text(gpu, "uuid")[0] == '\0')
            remark("GPU %d: %s", (int)member_number(gpu, "gpu"), member_text(why, "text"));
        else if (why != NULL)
            remark("%s: no energy: %s", member_text(gpu, "uuid"), member_text(why, "text"));
        else if (gap >= NOTABLE_GAP_SECONDS)
            remark("%s: the energy leaves out %.1f s that were not measured",
                   member_text(gpu, "uuid"), gap);
        if (json_is_false(json_object_get(json_object_get(gpu, "processes"), "complete")))
            remark("%s: there were more processes than are listed", member_text(gpu, "uuid"));
    }
}

static int show_job(struct invocation *run, const char *id, const int64_t *owner)
{
    json_t *report;
    int outcome = fetch_report(run, id, owner, &report);

    if (outcome == OUTCOME_OK && option_given(run, "json")) {
        json_dumpf(report, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
        putchar('\n');
    } else if (outcome == OUTCOME_OK) {
        printf("Successfully retrieved statistics for job: %s. \n", id);
        stats_print_job(report, option_given(run, "verbose"));
        remark_on(report);
    }
    json_decref(report);
    return outcome;
}

static int show_process(struct invocation *run, int64_t pid)
{
    json_t *found, *report = NULL;
    int outcome =
        ask_engine_for(run, json_pack("{ss sI}", "command", "job_find", "pid", (json_int_t)pid),
                       "retrieve process info", OUTCOME_NO_DATA, &found);
    const int64_t owner =
        json_object_get(found, "owner") != NULL ? member_number(found, "owner") : OWNER_OPERATORS;

    if (outcome == OUTCOME_OK)
        outcome = fetch_report(run, member_text(found, "id"), &owner, &report);
    if (outcome == OUTCOME_OK) {
        stats_print_process(report, pid);
        remark("the times are those at which job %s saw the process; its own energy and "
               "utilisation are not measured",
               member_text(found, "id"));
    }
    json_decref(found);
    json_decref(report);
    return outcome;
}

static int act(struct invocation *run, int64_t group, int64_t interval_ms, int64_t pid,
               const int64_t *owner)
{
    const char *id;

    if (option_given(run, "enable"))
        return enable(run, group, interval_ms);
    if (option_given(run, "pid"))
        return show_process(run, pid);
    if ((id = option_text(run, "jstart")) != NULL)
        return start(run, group, id);
    if ((id = option_text(run, "job")) != NULL)
        return show_job(run, id, owner);
    if ((id = option_text(run, "jstop")) != NULL)
        return change(run, request_of_owner("job_stop", id, owner), "stop the job",
                      "stopped recording stats for ", id);
    if ((id = option_text(run, "jremove")) != NULL)
        return change(run, request_of_owner("job_remove", id, owner), "remove the job",
                      "removed job ", id);
    if (option_given(run, "jremoveall"))
        return change(run, request_new("job_remove_all", NULL), "remove the jobs",
                      "removed all jobs", NULL);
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
               ? act(run, group, interval_ms, pid, option_given(run, "owner") ? &owner : NULL)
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
     {'g', "group", "ID", false, "With -s or -e: the GPUs (default all)."},
     {'u', "update-interval", "MS", false, "With -e: the time between readings (default 5000)."},
     {'m', "max-keep-age", "SECONDS", false, "Ignored: a job of any length is whole."},
     {'v', "verbose", NULL, false, "With -j: a table for each GPU."},
     {0, "owner", "UID", false, "With -j, -x or -r: that user's job, if several have the id."},
     {0, "json", NULL, false, "With -j: print the whole report as JSON."}},
};
