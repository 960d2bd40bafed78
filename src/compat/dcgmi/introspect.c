/* dcgmi introspect. */
#include "compat/dcgmi/layout.h"
#include "compat/dcgmi/remote.h"

#define CPU_WINDOW_NS SECOND

static const struct fixed layout = {19, 56};

static void print_title(const char *title)
{
    fixed_border(layout, '-');
    fixed_title(layout, title);
    fixed_border(layout, '=');
}

static void print_usage(const struct rpc_reply *before, const struct rpc_reply *after,
                        int64_t elapsed_ns)
{
    struct optional_integer memory = after->usage.memory_bytes;
    struct optional_real first = before->usage.cpu_seconds, last = after->usage.cpu_seconds;
    double used = last.value - first.value;

    print_title("Introspection Information");
    putchar('\n');
    print_title("Hostengine Process");
    if (memory.known)
        fixed_row(layout, "Memory", "%.1f KB", (double)memory.value / 1024);
    else
        fixed_row(layout, "Memory", "Error");
    /* A worker that ends takes its time with it. */
    if (first.known && last.known && used >= 0)
        fixed_row(layout, "CPU Utilization", "%.2f %%", 100 * used / to_seconds(elapsed_ns));
    else
        fixed_row(layout, "CPU Utilization", "Error");
    fixed_rule(layout, '-');
}

static int ask_usage(struct invocation *run, struct rpc_reply *usage)
{
    return ask(run, &(struct rpc_request){.command = RPC_USAGE}, "read the engine's usage", usage);
}

static int run_introspect(struct invocation *run)
{
    struct rpc_reply before, after;

    if (!option_given(run, "hostengine"))
        return fail_usage("--show needs --hostengine");
    int outcome = reach_engine(run, FALLBACK_NONE);
    if (outcome == OUTCOME_OK)
        outcome = ask_usage(run, &before);
    if (outcome != OUTCOME_OK)
        return outcome;
    int64_t start_ns = clock_now_ns();
    clock_sleep_ns(CPU_WINDOW_NS);
    outcome = ask_usage(run, &after);
    if (outcome == OUTCOME_OK)
        print_usage(&before, &after, clock_now_ns() - start_ns);
    return outcome;
}

const struct verb introspect_verb = {
    "introspect",
    "Show the engine's memory and CPU use",
    "dcgmi introspect -s -H",
    run_introspect,
    {{'s', "show", NULL, true, "Show them."},
     {'H', "hostengine", NULL, false, "For the engine and its workers. Required."}},
};
