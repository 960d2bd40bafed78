/* dcgmi health. */
#include "compat/dcgmi/groups.h"
#include "compat/dcgmi/health_members.h"
#include "compat/dcgmi/readings.h"
#include "compat/dcgmi/remote.h"

#include <string.h>

struct health_request {
    struct group_choice group;
    int64_t interval_s;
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
    int outcome = option_group_choice(run, "group", &wanted->group);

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
    const struct rpc_request request = {.command = RPC_HEALTH_SET,
                                        .group = {.id = wanted->group.id,
                                                  .mask = wanted->mask,
                                                  .interval_ms = wanted->interval_s * 1000}};
    int outcome = ask(run, &request, "set the health watches", NULL);

    if (outcome == OUTCOME_OK)
        puts("Health monitor systems set successfully.");
    return outcome;
}

/* The engine reads the rules' fields first, so a check is not passed on old readings, or on none.
 */
static int check(struct invocation *run, const struct doc_group *group, enum entity_kind kind)
{
    health_members members = {0};
    struct rpc_reply reply;

    if (group->health_mask == 0)
        return fail_with(OUTCOME_GENERIC, "Health watches not enabled. Please enable watches");
    int outcome = ask(run, &(struct rpc_request){.command = RPC_HEALTH}, "check health", &reply);
    if (outcome == OUTCOME_OK)
        outcome = health_find_members(run, reply.health, group, kind, &members);
    if (outcome != OUTCOME_OK)
        return outcome;
    if (members.count == 0 && kind != ENTITY_GPU && reply.health->gpus.count > 0)
        return fail_with(OUTCOME_GENERIC, "There is no %s to read", entity_kind_row(kind)->noun);
    if (members.count == 0)
        return fail_without_gpus(reply.health->node.reason, OUTCOME_GENERIC);
    health_print_check(&members, (uint32_t)group->health_mask, option_given(run, "json"));
    return OUTCOME_OK;
}

static int act(struct invocation *run, const struct health_request *wanted)
{
    const struct doc_group *group;

    if (option_given(run, "set") || option_given(run, "clear"))
        return set_watches(run, wanted);
    int outcome = group_find(run, wanted->group.id, &group);
    if (outcome != OUTCOME_OK)
        return outcome;
    if (option_given(run, "check"))
        return check(run, group, wanted->group.kind);
    health_print_watches((uint32_t)group->health_mask, option_given(run, "json"));
    return OUTCOME_OK;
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
     {'g', "group", "ID", false,
      "The group, or i or c for all GPU or compute instances (default: all GPUs)."},
     {'u', "update-interval", "SECONDS", false, "With -s: how often to read (default: 30)."},
     {'m', "max-keep-age", "SECONDS", false, "Ignored."},
     {'j', "json", NULL, false, "Print JSON."}},
};
