#include "services/findings/judge/judge.h"

#include "services/findings/judge/slow.h"

#include <math.h>
#include <stdio.h>

#define STILL_MEMORY_MIB 64 /* a program that is loading is not idle */
#define UNSEEN_HOLDER_MIB 1024

/* How long each must hold before it is told, and be gone before it is withdrawn. */
static const struct {
    const char *name;
    int64_t confirm_seconds, clear_seconds;
} kinds[FINDING_KINDS] = {
    [FINDING_SLOW] = {"slow", 10, 15},
    [FINDING_HELD_IDLE] = {"held_idle", 100, 0},
    [FINDING_FEW_SMS] = {"few_sms", 40, 10},
};

const char *finding_kind_name(enum finding_kind kind)
{
    return kinds[kind].name;
}

/*
 * Findings are about a job, so they end with it. An allocation that only comes or goes may be the
 * doing of an exporter that starts or ends.
 */
static void follow_job(const struct subject *subject, int64_t now)
{
    struct finding_memory *memory = subject->memory;
    struct job_identity seen = subject->processes != NULL
                                   ? job_of_processes(subject->processes, subject->instance_id)
                                   : memory->of_processes;
    bool knows_processes = memory->knows_processes || subject->processes != NULL;

    if ((memory->knows_processes && !job_is_same(&seen, &memory->of_processes)) ||
        (subject->allocation.sign != SIGN_NONE &&
         subject->allocation.sign == memory->allocation.sign &&
         !job_is_same(&subject->allocation, &memory->allocation)))
        *memory = (struct finding_memory){.job_changed = now};
    memory->of_processes = seen;
    memory->knows_processes = knows_processes;
    if (subject->allocation.sign != SIGN_NONE)
        memory->allocation = subject->allocation;
}

static bool find_held_idle(const struct subject *subject, struct doc_finding *out)
{
    const struct window_column *all = subject->window.all;
    double held_mib = column_mean(&all[COLUMN_MEMORY_USED]);
    /* In a container, the driver may list no process at all. */
    bool is_held = subject->processes != NULL &&
                   (subject->memory->of_processes.sign != SIGN_NONE ||
                    (subject->processes->total == 0 && held_mib >= UNSEEN_HOLDER_MIB));
    /* A MIG instance has no utilisation. */
    bool is_idle = subject->instance_id < 0
                       ? column_max(&all[COLUMN_UTILIZATION]) < 1
                       : column_max(&all[COLUMN_SM]) < 0.1 && column_max(&all[COLUMN_DRAM]) < 0.1;

    if (!is_held || !is_idle || !(column_spread(&all[COLUMN_MEMORY_USED]) <= STILL_MEMORY_MIB))
        return false;
    TEXT_COPY(out->text, "A program holds it, but runs nothing on it.");
    snprintf(out->evidence, sizeof(out->evidence),
             "%s stays at 0%%, with %.0f MiB of memory in use.",
             subject->instance_id < 0 ? "Utilisation" : "SM activity", held_mib);
    TEXT_COPY(out->remedy, "Ask its owner whether the program hangs, or still needs the GPU.");
    return true;
}

static bool find_few_sms(const struct subject *subject, struct doc_finding *out)
{
    const struct window_column *all = subject->window.all;
    double utilization = column_mean(&all[COLUMN_UTILIZATION]), sm = column_mean(&all[COLUMN_SM]);

    if (!(utilization >= 90 && sm < 10))
        return false;
    TEXT_COPY(out->text, "Looks busy, but its SMs are not.");
    snprintf(out->evidence, sizeof(out->evidence), "Utilisation is %.0f%%, and SM activity %.1f%%.",
             utilization, sm);
    TEXT_COPY(out->remedy, "Look for small kernels, copies, or kernels that wait for a peer. "
                           "`warpgauge record` shows more.");
    return true;
}

static void update(struct finding_state *state, enum finding_kind kind, bool holds, int64_t now)
{
    if (!holds) {
        if (!state->is_found || now - state->seen >= kinds[kind].clear_seconds)
            *state = (struct finding_state){0};
        return;
    }
    if (state->since == 0)
        state->since = now;
    state->seen = now;
    state->is_found = now - state->since >= kinds[kind].confirm_seconds;
    state->finding.seconds = (double)(now - state->since);
    TEXT_COPY(state->finding.kind, kinds[kind].name);
}

void judge_findings(const struct subject *subjects, size_t count, int64_t now)
{
    for (size_t i = 0; i < count; i++)
        follow_job(&subjects[i], now);
    for (const struct subject *subject = subjects; subject < subjects + count; subject++) {
        struct finding_state *of = subject->memory->of;
        const bool holds[FINDING_KINDS] = {
            [FINDING_SLOW] = find_slow(subject, subjects, count, now, of[FINDING_SLOW].is_found,
                                       &of[FINDING_SLOW].finding),
            [FINDING_HELD_IDLE] = find_held_idle(subject, &of[FINDING_HELD_IDLE].finding),
            [FINDING_FEW_SMS] = find_few_sms(subject, &of[FINDING_FEW_SMS].finding)};
        for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++)
            update(&of[kind], kind, holds[kind], now);
    }
}
