#include "services/jobs/observations.h"

#include "codec/json_text.h"

enum {
    MAX_PROCESSES = 64,
    MAX_XID_EVENTS = 10,
    MAX_INCIDENTS = 16,
};

static json_t *saved_or(const json_t *saved, const char *key, const char *fresh)
{
    const json_t *part = json_object_get(saved, key);

    return json_is_object(part) ? json_deep_copy(part) : json_loads(fresh, 0, NULL);
}

void observations_init(struct observations *observations, const json_t *saved)
{
    *observations = (struct observations){
        .processes = saved_or(saved, "processes", "{\"complete\": true, \"list\": []}"),
        .xids = saved_or(saved, "xids", "{\"count\": 0, \"list\": []}"),
        .health = saved_or(saved, "health", "{\"level\": \"well\", \"incidents\": []}")};
}

void observations_clear(struct observations *observations)
{
    json_decref(observations->processes);
    json_decref(observations->xids);
    json_decref(observations->health);
}

/* NULL if it is new and there is no room. */
static json_t *process_entry(json_t *list, uint32_t pid, double at)
{
    json_t *entry;
    size_t i;

    json_array_foreach(list, i, entry) {
        if (json_integer_value(json_object_get(entry, "pid")) == pid)
            return entry;
    }
    if (json_array_size(list) >= MAX_PROCESSES)
        return NULL;
    json_array_append_new(list, json_pack("{sI sn sn sf}", "pid", (json_int_t)pid, "name",
                                          "peak_memory_bytes", "first_seen", at));
    return json_array_get(list, i);
}

void observations_note_processes(struct observations *observations, const struct process_list *list,
                                 double at)
{
    bool complete = list->count == list->total;

    for (unsigned i = 0; i < list->count; i++) {
        const struct gpu_process *process = &list->items[i];
        json_t *entry =
            process_entry(json_object_get(observations->processes, "list"), process->pid, at);
        complete = complete && entry != NULL;
        if (entry == NULL)
            continue;
        json_object_set_new(entry, "last_seen", json_real(at));
        if (process->name[0] != '\0')
            json_object_set_new(entry, "name", json_text(process->name));
        if (process->memory_bytes >=
            json_integer_value(json_object_get(entry, "peak_memory_bytes")))
            json_object_set_new(entry, "peak_memory_bytes", json_integer(process->memory_bytes));
    }
    if (!complete)
        json_object_set_new(observations->processes, "complete", json_false());
}

static bool is_listed(const json_t *incidents, const struct incident *incident, const char *level)
{
    for (size_t i = 0; i < json_array_size(incidents); i++) {
        const json_t *entry = json_array_get(incidents, i);
        if (member_is(entry, "code", incident->code) && member_is(entry, "level", level) &&
            member_is(entry, "system", health_system_name(incident->system)))
            return true;
    }
    return false;
}

void observations_note_health(struct observations *observations, const struct health_report *report,
                              double at)
{
    json_t *incidents = json_object_get(observations->health, "incidents");

    for (size_t i = 0; i < report->count; i++) {
        const struct incident *incident = &report->incidents[i];
        const char *level = incident->level == HEALTH_FAILED ? "failed" : "warning";
        if (incident->level == HEALTH_WELL)
            continue;
        if (!member_is(observations->health, "level", "failed"))
            json_object_set_new(observations->health, "level", json_string(level));
        if (json_array_size(incidents) < MAX_INCIDENTS && !is_listed(incidents, incident, level))
            json_array_append_new(incidents, json_pack("{ss ss ss so sf}", "level", level, "system",
                                                       health_system_name(incident->system), "code",
                                                       incident->code, "text",
                                                       json_text(incident->text), "at", at));
    }
}

void observations_note_xids(struct observations *observations, unsigned code, uint64_t count,
                            double at)
{
    json_t *xids = observations->xids;
    json_t *list = json_object_get(xids, "list");
    json_int_t total = json_integer_value(json_object_get(xids, "count")) + (json_int_t)count;

    json_object_set_new(xids, "count", json_integer(total));
    for (; count > 0 && list != NULL && json_array_size(list) < MAX_XID_EVENTS; count--)
        json_array_append_new(list, json_pack("{si sf}", "code", (int)code, "at", at));
}
