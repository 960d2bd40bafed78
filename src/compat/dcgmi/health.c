/* dcgmi health. */
#include "codec/json_text.h"
#include "compat/dcgmi/entities.h"
#include "compat/dcgmi/health_report.h"
#include "compat/dcgmi/readings.h"
#include "compat/dcgmi/remote.h"

#include <string.h>

struct health_request {
    int64_t group, interval_s;
    uint32_t mask;
};

static int parse_letters(const char *letters, uint32_t *mask)
{
    if (strcmp(letters, "a") != 0 && !letters_are_among(letters, "pmitndx"))
        return fail_usage("--set takes a alone, or the letters p, m, i, t, n, d and x, each at "
                          "most once");
    for (const char *letter = letters; *letter != '\0'; letter++)
        *mask |= health_mask_of(*letter);
    if (*mask == 0)
        return fail_with(OUTCOME_NOT_SUPPORTED, "ConnectX devices are not watched");
    if (strchr(letters, 'x') != NULL)
        remark("ConnectX devices are not watched");
    return OUTCOME_OK;
}

static int parse_wanted(const struct invocation *run, struct health_request *wanted)
{
    int64_t unused;
    int outcome = option_group(run, "group", &wanted->group);

    if (outcome == OUTCOME_OK)
        outcome = option_number(run, "update-interval", 1, 86400, &wanted->interval_s);
    if (outcome == OUTCOME_OK)
        outcome = option_number(run, "max-keep-age", 0, INT32_MAX, &unused);
    if (outcome == OUTCOME_OK && option_given(run, "set"))
        outcome = parse_letters(option_text(run, "set"), &wanted->mask);
    return outcome;
}

static int set_watches(struct invocation *run, const struct health_request *wanted)
{
    int outcome = ask_engine(run,
                             json_pack("{ss sI sI sI}", "command", "health_set", "group",
                                       (json_int_t)wanted->group, "mask", (json_int_t)wanted->mask,
                                       "interval_ms", (json_int_t)wanted->interval_s * 1000),
                             "set the health watches", NULL);

    if (outcome == OUTCOME_OK)
        puts("Health monitor systems set successfully.");
    return outcome;
}

/* The rules' fields are read first, so that a check is not passed on old readings, or on none. */
static int read_afresh(struct invocation *run, json_t **status)
{
    json_t *reply = NULL, *judged, *gpu;
    int outcome = ask_engine(run, json_pack("{ss}", "command", "health"), "check health", &reply);
    size_t i, j;

    json_decref(*status);
    *status = NULL;
    if (outcome == OUTCOME_OK)
        outcome = ask_status(run, status);
    /* Only that reply tells of a GPU whose readings did not come. */
    json_array_foreach(json_object_get(json_object_get(reply, "health"), "gpus"), i, judged) {
        json_array_foreach(json_object_get(*status, "gpus"), j, gpu) {
            if (json_equal(json_object_get(gpu, "gpu"), json_object_get(judged, "gpu")))
                json_object_set(gpu, "health", json_object_get(judged, "health"));
        }
    }
    json_decref(reply);
    return outcome;
}

static json_t *with_uuid(const json_t *gpus, const char *uuid)
{
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        if (member_is(json_array_get(gpus, i), "uuid", uuid))
            return json_array_get(gpus, i);
    }
    return NULL;
}

/* For a member that the node no longer expects, or that may be a GPU which has yet to answer. */
static json_t *describe_stranger(const json_t *status, const char *uuid)
{
    const json_t *listed = json_object_get(status, "gpus");
    bool is_certain = true;

    for (size_t i = 0; i < json_array_size(listed); i++)
        is_certain &= member_text(json_array_get(listed, i), "uuid")[0] != '\0';
    json_t *health =
        is_certain ? json_pack("{s[{ss ss}]}", "incidents", "level", "failed", "text",
                               "The GPU is in the group, but the driver does not list it.")
                   : json_pack("{s{ss}}", "reason", "text", "not every GPU has said which it is");
    return json_pack("{ss ss so}", "uuid", uuid, "bus_id", "", "health", health);
}

/* The group's members that have no number. One that has answered since joins `gpus` instead. */
static json_t *unlisted_members(const json_t *status, const json_t *group, json_t *gpus)
{
    json_t *of_node = json_object_get(json_object_get(status, "health"), "unlisted");
    json_t *members = json_array(), *absent;
    size_t i;

    if (member_number(group, "id") == GROUP_ALL_GPUS)
        json_array_extend(members, of_node);
    json_array_foreach(json_object_get(group, "absent"), i, absent) {
        const char *uuid = json_string_value(absent);
        const json_t *listed = with_uuid(json_object_get(status, "gpus"), uuid);
        if (listed != NULL)
            json_array_append(gpus, json_object_get(listed, "gpu"));
        else if (with_uuid(of_node, uuid) != NULL)
            json_array_append(members, with_uuid(of_node, uuid));
        else
            json_array_append_new(members, describe_stranger(status, uuid));
    }
    return members;
}

static int report(struct invocation *run, const json_t *group, json_t **status)
{
    json_t *gpus = json_object_get(group, "gpus");
    uint32_t mask = (uint32_t)member_number(group, "health_mask");

    if (option_given(run, "fetch")) {
        health_print_watches(mask, option_given(run, "json"));
        return OUTCOME_OK;
    }
    if (mask == 0)
        return fail_with(OUTCOME_GENERIC, "Health watches not enabled. Please enable watches");
    int outcome = read_afresh(run, status);
    if (outcome != OUTCOME_OK)
        return outcome;
    json_t *unlisted = unlisted_members(*status, group, gpus);
    if (json_array_size(gpus) + json_array_size(unlisted) == 0)
        outcome = fail_without_gpus(*status, OUTCOME_GENERIC);
    else
        health_print_check(*status, gpus, unlisted, mask, option_given(run, "json"));
    json_decref(unlisted);
    return outcome;
}

static int act(struct invocation *run, const struct health_request *wanted)
{
    json_t *status = NULL, *group = NULL;

    if (option_given(run, "set") || option_given(run, "clear"))
        return set_watches(run, wanted);
    int outcome = ask_status(run, &status);
    if (outcome == OUTCOME_OK)
        outcome = group_fetch(run, wanted->group, &group);
    if (outcome == OUTCOME_OK)
        outcome = report(run, group, &status);
    json_decref(status);
    json_decref(group);
    return outcome;
}

static int run_health(struct invocation *run)
{
    struct health_request wanted = {.interval_s = 30};
    int outcome = parse_wanted(run, &wanted);

    if (outcome == OUTCOME_OK)
        outcome = reach_engine(run, FALLBACK_NONE);
    if (outcome != OUTCOME_OK)
        return outcome;
    /* Scripts expect the one status for whatever the engine refuses in this verb. */
    return act(run, &wanted) == OUTCOME_OK ? OUTCOME_OK : OUTCOME_GENERIC;
}

const struct verb health_verb = {
    "health",
    "Watch and check the health of GPUs",
    "dcgmi health -s a && dcgmi health -c",
    run_health,
    {{'s', "set", "LETTERS", true,
      "Watch p PCIe, m memory, i InfoROM, t heat and power, n NVLink, d driver; or a, all."},
     {0, "clear", NULL, true, "Stop watching."},
     {'f', "fetch", NULL, true, "Show what is watched."},
     {'c', "check", NULL, true, "Report the incidents."},
     {'g', "group", "ID", false, "The group (default: all GPUs)."},
     {'u', "update-interval", "SECONDS", false, "With -s: how often to read (default: 30)."},
     {'m', "max-keep-age", "SECONDS", false, "Ignored."},
     {'j', "json", NULL, false, "Print JSON."}},
};
