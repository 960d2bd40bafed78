/* dcgmi policy. */
#include "compat/dcgmi/groups.h"
#include "compat/dcgmi/layout.h"
#include "compat/dcgmi/policy_text.h"
#include "compat/dcgmi/readings.h"
#include "compat/dcgmi/remote.h"
#include "compat/dcgmi/selection.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum {
    POLL_MS = 250
};

static const char *title_of(struct arena *arena, const struct doc_policy *policy, const char *lead)
{
    return policy->gpu.known ? arena_printf(arena, "%s%" PRId64, lead, policy->gpu.value)
                             : policy->uuid;
}

/* NULL if the condition was not set. */
static const char *unwatched_before(const doc_policies *before, const char *uuid,
                                    enum policy_condition condition)
{
    FOR_EACH(policy, *before) {
        FOR_EACH(each, policy->conditions) {
            if (each->condition == condition && strcmp(policy->uuid, uuid) == 0)
                return each->unwatched;
        }
    }
    return NULL;
}

/* Says which conditions cannot fire, as far as that has changed. */
static void explain_unwatched(const doc_policies *now, const doc_policies *before)
{
    struct arena arena = {0};

    FOR_EACH(policy, *now) {
        const char *gpu = title_of(&arena, policy, "GPU ");
        FOR_EACH(each, policy->conditions) {
            const char *was = unwatched_before(before, policy->uuid, each->condition);
            const char *name = policy_condition_name(each->condition);
            if (strcmp(was != NULL ? was : "", each->unwatched) == 0)
                continue;
            if (each->unwatched[0] != '\0')
                remark("%s: the policy on %s is not being watched: %s", gpu, name, each->unwatched);
            else
                remark("%s: the policy on %s is being watched now", gpu, name);
        }
    }
    arena_free(&arena);
}

static void explain_terms(const doc_policies *policies)
{
    bool has_action = false;

    FOR_EACH(policy, *policies)
        has_action |= policy->terms.action != 0 || policy->terms.validation != 0;
    if (has_action)
        remark("a policy only notifies: no GPU is ever reset, and no validation is run");
    explain_unwatched(policies, &(doc_policies){0});
}

static int parse_threshold(const struct invocation *run, const char *name,
                           struct optional_integer *out)
{
    out->known = option_given(run, name);
    return option_number(run, name, 0, POLICY_MAX_THRESHOLD, &out->value);
}

static int parse_terms(const struct invocation *run, struct policy_terms *terms)
{
    const char *pair = option_text(run, "set");

    *terms = (struct policy_terms){.ecc = option_given(run, "eccerrors"),
                                   .pcie = option_given(run, "pcierrors"),
                                   .nvlink = option_given(run, "nvlinkerrors"),
                                   .xid = option_given(run, "xiderrors")};
    int outcome = parse_threshold(run, "maxpages", &terms->max_pages);
    if (outcome == OUTCOME_OK)
        outcome = parse_threshold(run, "maxtemp", &terms->max_celsius);
    if (outcome == OUTCOME_OK)
        outcome = parse_threshold(run, "maxpower", &terms->max_watts);
    if (outcome != OUTCOME_OK)
        return outcome;
    if (pair == NULL)
        return policy_is_empty(terms) ? OUTCOME_OK : fail_usage("A condition goes only with --set");
    if (strlen(pair) != 3 || !strchr("01", pair[0]) || pair[1] != ',' || !strchr("0123", pair[2]))
        return fail_usage("--set takes an action, 0 or 1, and a validation, 0 to 3, as in 0,0");
    terms->action = (unsigned)(pair[0] - '0');
    terms->validation = (unsigned)(pair[2] - '0');
    return policy_is_empty(terms) ? fail_usage("--set needs a condition, such as -T 85")
                                  : OUTCOME_OK;
}

static int set_policy(struct invocation *run, int64_t group, const struct policy_terms *terms)
{
    const struct rpc_request request = {
        .command = RPC_POLICY_SET, .group.id = group, .policy.terms = *terms};
    struct rpc_reply reply;
    int outcome = ask(run, &request, "set the policy", &reply);

    if (outcome != OUTCOME_OK)
        return outcome;
    puts("Policy successfully set.");
    explain_terms(&reply.policies);
    return OUTCOME_OK;
}

static int show_policies(struct invocation *run, int64_t id, const doc_policies *policies)
{
    const struct doc_group *group;
    bool as_json = option_given(run, "json");
    int outcome = group_find(run, id, &group);

    if (outcome != OUTCOME_OK)
        return outcome;
    print_lead_line(as_json, "Policy information");
    if (option_given(run, "verbose")) {
        FOR_EACH(policy, *policies)
            policy_print_table(title_of(&run->arena, policy, "GPU ID: "), policy, 1, as_json);
    } else {
        policy_print_table(group->name, policies->items, policies->count, as_json);
        print_difference_footnote(as_json);
    }
    explain_terms(policies);
    return OUTCOME_OK;
}

static bool had_policy(const doc_policies *before, const char *uuid)
{
    FOR_EACH(policy, *before) {
        if (strcmp(policy->uuid, uuid) == 0)
            return policy->conditions.count > 0;
    }
    return true;
}

static void print_news(const struct rpc_reply *now, const doc_policies *before)
{
    if (now->notices.lost > 0)
        remark("%" PRId64 " notices were lost, because they were not fetched in time",
               now->notices.lost);
    FOR_EACH(notice, now->notices.list) {
        if (notice->condition == POLICY_CONDITION_COUNT)
            continue;
        policy_print_notice(notice);
        remark("that notice is of GPU %u", notice->gpu);
    }
    FOR_EACH(policy, now->policies) {
        if (policy->gpu.known && policy->conditions.count == 0 && had_policy(before, policy->uuid))
            remark("GPU %" PRId64 " has no policy, and gives no notice until one is set",
                   policy->gpu.value);
    }
    explain_unwatched(&now->policies, before);
}

/* It ends only by a signal or a failure. */
static int listen_for_notices(struct invocation *run, int64_t group, const struct rpc_reply *first)
{
    struct rpc_request request = {.command = RPC_POLICY_GET, .group.id = group};
    struct rpc_reply last = *first, next;
    struct pollfd reader = {.fd = STDOUT_FILENO};

    puts("Listening for violations.");
    print_news(first, &(doc_policies){0});
    while (fflush(stdout) == 0 && poll(&reader, 1, POLL_MS) <= 0) {
        request.policy.after = integer_if(true, last.notices.cursor);
        bool answered = client_call(&run->link.client, &request, &next, CLIENT_TIMEOUT_NS);
        if (answered)
            print_news(&next, &last.policies);
        rpc_reply_free(&last);
        last = next;
        if (!answered)
            return fail_to_ask(run, "listen for violations", OUTCOME_NOT_CONFIGURED);
    }
    rpc_reply_free(&last);
    raise(SIGPIPE); /* as the next notice would */
    return OUTCOME_GENERIC;
}

static int run_policy(struct invocation *run)
{
    struct policy_terms terms;
    struct rpc_reply reply;
    int64_t group;
    int outcome = parse_terms(run, &terms);

    if (outcome == OUTCOME_OK)
        outcome = option_group(run, "group", &group);
    if (outcome == OUTCOME_OK)
        outcome = reach_engine(run, option_given(run, "get") ? FALLBACK_PRIVATE : FALLBACK_NONE);
    if (outcome != OUTCOME_OK)
        return outcome;
    if (option_given(run, "set") || option_given(run, "clear"))
        return set_policy(run, group, &terms);
    outcome = ask(run, &(struct rpc_request){.command = RPC_POLICY_GET, .group.id = group},
                  "get the policy", &reply);
    if (outcome != OUTCOME_OK)
        return outcome;
    if (reply.policies.count == 0)
        return fail_without_gpus(NULL, OUTCOME_GROUP_IS_EMPTY);
    return option_given(run, "get") ? show_policies(run, group, &reply.policies)
                                    : listen_for_notices(run, group, &reply);
}

const struct verb policy_verb = {
    "policy",
    "Get notices of errors, and of readings over a limit",
    "dcgmi policy --set 0,0 -T 85 -x && dcgmi policy --reg",
    run_policy,
    {{0, "get", NULL, true, "Show the policy."},
     {0, "set", "ACTION,VALIDATION", true, "Set the conditions. Give 0,0: a policy only notifies."},
     {0, "clear", NULL, true, "Remove the policy."},
     {0, "reg", NULL, true, "Print notices until stopped."},
     {'g', "group", "ID", false, "The group (default: all GPUs)."},
     {'e', "eccerrors", NULL, false, "A new uncorrectable error in device memory."},
     {'p', "pcierrors", NULL, false, "A new PCIe replay."},
     {'n', "nvlinkerrors", NULL, false, "A new NVLink error."},
     {'x', "xiderrors", NULL, false, "An Xid."},
     {'M', "maxpages", "COUNT", false, "More retired pages than this."},
     {'T', "maxtemp", "CELSIUS", false, "A temperature above this."},
     {'P', "maxpower", "WATTS", false, "A power draw above this."},
     {'v', "verbose", NULL, false, "With --get: show each GPU."},
     {'j', "json", NULL, false, "With --get: print JSON."}},
};
