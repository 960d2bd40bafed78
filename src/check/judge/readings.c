#include "check/judge/readings.h"

#include "base/clock.h"
#include "check/judge/request.h"

#include <stdio.h>
#include <string.h>

/* The time of one reading varies by less than this from one look to the next. */
#define SAME_READING_NS (100 * MS)

unsigned reading_field_id(enum check_reading reading)
{
    static const uint16_t ids[READ_COUNT] = {[READ_DEVICE_ID] = 58,
                                             [READ_MINOR] = FIELD_MINOR_NUMBER,
                                             [READ_COMPUTE_MODE] = 65,
                                             [READ_PERSISTENCE] = 66,
                                             [READ_MIG] = FIELD_MIG_MODE,
                                             [READ_CONFIDENTIAL] = 74,
                                             [READ_SM_MHZ] = FIELD_SM_CLOCK,
                                             [READ_SET_SM_MHZ] = 110,
                                             [READ_CLOCK_EVENTS] = FIELD_CLOCK_EVENTS,
                                             [READ_MAX_SM_MHZ] = 113,
                                             [READ_MEMORY_CELSIUS] = 140,
                                             [READ_CELSIUS] = FIELD_TEMPERATURE,
                                             [READ_MAX_MEMORY_CELSIUS] = 151,
                                             [READ_MAX_CELSIUS] = 152,
                                             [READ_WATTS] = FIELD_POWER,
                                             [READ_DEFAULT_WATTS] = 163,
                                             [READ_MAX_WATTS] = FIELD_POWER_LIMIT,
                                             [READ_FABRIC] = 170,
                                             [READ_REPLAYS] = 202,
                                             [READ_UTILIZATION] = FIELD_GPU_UTIL,
                                             [READ_MAX_GENERATION] = 235,
                                             [READ_MAX_LANES] = 236,
                                             [READ_GENERATION] = FIELD_PCIE_GENERATION,
                                             [READ_LANES] = FIELD_PCIE_LANES,
                                             [READ_USED_MIB] = FIELD_MEMORY_USED,
                                             [READ_C2C_LINKS] = 285,
                                             [READ_ECC_MODE] = 300,
                                             [READ_CORRECTED] = 310,
                                             [READ_UNCORRECTED] = 311,
                                             [READ_SOFTWARE_THERMAL_NS] = 1422,
                                             [READ_HARDWARE_THERMAL_NS] = 1423,
                                             [READ_POWER_BRAKE_NS] = 1424,
                                             [READ_LINKS_UP] = FIELD_LINKS_UP};

    return ids[reading];
}

static void raise_to(struct optional_real *highest, double value)
{
    if (!highest->known || value > highest->value)
        *highest = real_if(true, value);
}

static void take_value(struct gpu_readings *readings, enum check_reading id, double value,
                       int64_t at_ns, const struct load_window *load, struct observation *seen)
{
    if (readings->of[id].known && value > readings->of[id].value)
        seen->growth[id] += value - readings->of[id].value;
    readings->of[id] = real_if(true, value);
    readings->at_ns[id] = at_ns;
    raise_to(&seen->highest[id], value);
    if (id == READ_CLOCK_EVENTS) {
        seen->clock_events |= (uint32_t)value;
        seen->event_samples++;
        seen->slowdown_samples += ((uint32_t)value & SLOWDOWN_HARDWARE) != 0;
    }
    if (load->from_ns == 0 || at_ns < load->from_ns)
        return;
    raise_to(&seen->highest_loaded[id], value);
    if (at_ns >= load->settled_ns) {
        seen->sum[id] += value;
        seen->samples[id]++;
    }
}

static void take_processes(struct gpu_readings *readings, const struct doc_processes *processes)
{
    if (processes == NULL || processes->status != STATUS_OK)
        return;
    readings->knows_processes = true;
    readings->drawing = 0;
    FOR_EACH(process, processes->list) {
        if (process->graphics_only)
            readings->drawing++;
        else
            snprintf(readings->process, sizeof(readings->process), "%s%spid %u", process->name,
                     process->name[0] != '\0' ? ", " : "", process->pid);
    }
    readings->computing = (unsigned)max_i64(processes->count.value - readings->drawing, 0);
}

static void take_xid(struct gpu_readings *readings, const struct doc_xid *xid,
                     struct observation *seen, struct arena *arena)
{
    struct doc_xid *known = NULL;

    FOR_EACH(other, readings->xids)
        known = other->xid == xid->xid ? other : known;
    if (known == NULL)
        (known = ARRAY_ADD(arena, &readings->xids))->xid = xid->xid;
    if (xid->count <= known->count)
        return;
    struct doc_xid *counted = NULL;
    FOR_EACH(other, seen->xids)
        counted = other->xid == xid->xid ? other : counted;
    if (counted == NULL)
        *(counted = ARRAY_ADD(arena, &seen->xids)) =
            (struct doc_xid){xid->xid, 0, arena_text(arena, xid->name),
                             arena_text(arena, xid->culprit), arena_text(arena, xid->remedy)};
    counted->count += xid->count - known->count;
    known->count = xid->count;
}

static void take_incident(struct gpu_readings *readings, const struct doc_incident *incident,
                          struct observation *seen, struct arena *arena)
{
    FOR_EACH(known, readings->incidents) {
        if (strcmp(known->text, incident->text) == 0 && known->level == incident->level)
            return;
    }
    struct doc_incident copy = *incident;
    const char **texts[] = {&copy.system, &copy.code, &copy.text, &copy.evidence,
                            &copy.remedy, &copy.test, &copy.cause};
    for (size_t i = 0; i < ARRAY_LEN(texts); i++)
        *texts[i] = arena_text(arena, *texts[i]);
    *ARRAY_ADD(arena, &readings->incidents) = copy;
    *ARRAY_ADD(arena, &seen->incidents) = copy;
}

static void take_card(struct gpu_readings *readings, const struct doc_card *card,
                      struct observation *seen, struct arena *arena)
{
    FOR_EACH(xid, card->xids)
        take_xid(readings, xid, seen, arena);
    FOR_EACH(incident, card->health.incidents)
        take_incident(readings, incident, seen, arena);
}

static void add_moment(const struct gpu_readings *readings, const struct load_window *load,
                       struct observation *seen, struct arena *arena)
{
    const struct optional_real *of = readings->of;
    int64_t at_ns = readings->at_ns[READ_CELSIUS] - load->from_ns;
    bool is_recent[READ_COUNT];

    if (load->moment_every_ns == 0 || !of[READ_CELSIUS].known ||
        at_ns < (int64_t)seen->timeline.count * load->moment_every_ns)
        return;
    for (enum check_reading id = 0; id < READ_COUNT; id++)
        is_recent[id] =
            of[id].known && readings->at_ns[id] >=
                                max_i64(load->from_ns, readings->at_ns[READ_CELSIUS] - 2 * SECOND);
    *ARRAY_ADD(arena, &seen->timeline) = (struct check_moment){
        to_seconds(at_ns / MS * MS), real_if(is_recent[READ_WATTS], of[READ_WATTS].value),
        of[READ_CELSIUS], real_if(is_recent[READ_SM_MHZ], of[READ_SM_MHZ].value * 1e6),
        integer_if(is_recent[READ_CLOCK_EVENTS], (int64_t)of[READ_CLOCK_EVENTS].value)};
}

void readings_start(struct gpu_readings *readings, const struct doc_card *card, struct arena *arena)
{
    struct observation before = {0};

    take_card(readings, card, &before, arena);
}

void readings_observe(struct gpu_readings *readings, const struct doc_gpu *status, int64_t asked_ns,
                      const struct load_window *load, struct observation *seen, struct arena *arena)
{
    int64_t last_round_ns = readings->at_ns[READ_USED_MIB];
    int64_t last_celsius_ns = readings->at_ns[READ_CELSIUS];

    for (enum check_reading id = 0; id < READ_COUNT; id++) {
        const struct doc_field *field = doc_find_field(&status->fields, reading_field_id(id));
        struct optional_real number = doc_field_number(&status->fields, reading_field_id(id));
        if (field == NULL)
            continue;
        readings->is_unsupported[id] = field->status == STATUS_UNSUPPORTED;
        if (!number.known)
            continue;
        int64_t at_ns = asked_ns - (int64_t)(field->age_seconds.value * 1e9);
        if (!readings->of[id].known || number.value != readings->of[id].value ||
            at_ns > readings->at_ns[id] + SAME_READING_NS)
            take_value(readings, id, number.value, at_ns, load, seen);
    }
    if (readings->at_ns[READ_CELSIUS] != last_celsius_ns)
        add_moment(readings, load, seen, arena);
    take_processes(readings, status->processes);
    seen->had_company |= readings->computing > 1;
    /* The list of processes has no time of its own, so rounds are told apart by another reading. */
    if (load->from_ns == 0 || readings->computing <= load->processes)
        seen->crowded_samples = 0;
    else
        seen->crowded_samples += readings->at_ns[READ_USED_MIB] != last_round_ns;
    take_card(readings, &status->card, seen, arena);
}

bool readings_are_newer(const struct gpu_readings *readings, int64_t since_ns)
{
    static const enum check_reading needed[] = {
        READ_CLOCK_EVENTS, READ_CELSIUS,        READ_REPLAYS, READ_CORRECTED,
        READ_UNCORRECTED,  READ_POWER_BRAKE_NS, READ_LINKS_UP};

    for (size_t i = 0; i < ARRAY_LEN(needed); i++) {
        if (readings->of[needed[i]].known && readings->at_ns[needed[i]] < since_ns)
            return false;
    }
    return true;
}
