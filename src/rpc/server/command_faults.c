/* inject, clear_faults and list_faults. */
#include "rpc/server/command.h"

#include "base/clock.h"
#include "base/log.h"
#include "inject/fault_slots.h"

/* NULL, with the call refused, unless it can go ahead. */
static struct fault_table *table_for(struct call *call)
{
    struct fault_table *table = call->session->control->faults;

    if (table == NULL) {
        buffer_add(&call->error, "injection is off: start the engine with --allow-injection");
        return NULL;
    }
    FOR_EACH_GPU(gpu, call->engine) {
        if (!call->gpus.all && call->gpus.has[gpu->id] && !monitor_is_identified(&gpu->monitor)) {
            buffer_printf(&call->error, "GPU %u has not given its UUID yet", gpu->id);
            return NULL;
        }
    }
    return table;
}

static void add_fault(struct call *call, struct fault_table *table, const char *uuid)
{
    struct fault fault;

    if (fault_parse(call->request.fault, clock_now_ns(), &fault, &call->error) &&
        fault_table_add(table, &fault, uuid, &call->error))
        log_warn("uid %u injected the fault \"%s\" into %s", call->session->peer.uid,
                 fault_kind_name(fault.kind), uuid != NULL ? uuid : "every GPU");
}

static void clear_faults(struct call *call, struct fault_table *table, const char *uuid)
{
    fault_table_clear(table, uuid);
    log_info("uid %u cleared the injected faults of %s", call->session->peer.uid,
             uuid != NULL ? uuid : "every GPU");
}

static void for_named_gpus(struct call *call,
                           void (*act)(struct call *, struct fault_table *, const char *uuid))
{
    struct fault_table *table = table_for(call);

    if (table == NULL)
        return;
    if (call->gpus.all) {
        act(call, table, NULL);
        return;
    }
    FOR_EACH_GPU(gpu, call->engine) {
        if (call->gpus.has[gpu->id] && call->error.length == 0)
            act(call, table, gpu->monitor.identity.uuid);
    }
}

void command_inject(struct call *call)
{
    for_named_gpus(call, add_fault);
}

void command_clear_faults(struct call *call)
{
    for_named_gpus(call, clear_faults);
}

void command_list_faults(struct call *call)
{
    struct fault_table *table = table_for(call);
    struct arena *arena = &call->reply.arena;
    int64_t now_ns = clock_now_ns();
    struct fault_entry entry;

    for (size_t cursor = 0; table != NULL && fault_table_next(table, &cursor, &entry);)
        *ARRAY_ADD(arena, &call->reply.faults) =
            (struct rpc_fault){.kind = fault_kind_name(entry.fault.kind),
                               .uuid = arena_text(arena, entry.fault.uuid),
                               .call = arena_text(arena, entry.fault.call),
                               .active = fault_entry_is_active(&entry, now_ns),
                               .fired = entry.fired};
}
