#include "tools/doctor/report.h"

#include "base/buffer.h"
#include "outputs/status/health_text.h"
#include "tools/doctor/missing.h"
#include "tools/doctor/paragraph.h"

#include <stdio.h>
#include <time.h>

static const char *text_or(const char *text, const char *fallback)
{
    return text[0] != '\0' ? text : fallback;
}

static void print_summary(int indent, const doc_fields *fields, const struct doc_sources *sources)
{
    struct buffer line = {0};
    size_t working = 0;
    const char *separator = "";

    FOR_EACH(field, *fields)
        working += field->status == STATUS_OK;
    buffer_printf(&line, "%zu of %zu fields work. Sources:", working, fields->count);
    for (enum source id = 0; id < SOURCE_COUNT; id++) {
        const struct doc_source *source = sources->of[id];
        if (source == NULL)
            continue;
        enum status status = source->reason != NULL ? source->reason->status : STATUS_PENDING;
        buffer_printf(&line, "%s %s %s", separator, source_name(id),
                      source->up ? "up" : status_name(status));
        if (source->restarts > 0)
            buffer_printf(&line, " (restarts: %llu)", (unsigned long long)source->restarts);
        separator = ",";
    }
    say(indent, "%s.", line.data);
    buffer_free(&line);
}

static bool has_incident(const struct doc_verdict *health, unsigned xid)
{
    FOR_EACH(incident, health->incidents) {
        if (incident->xid == xid)
            return true;
    }
    return false;
}

static void print_incident(const struct doc_incident *incident)
{
    char place[48] = "";

    if (incident->instance.known)
        snprintf(place, sizeof(place), " in MIG instance %lld",
                 (long long)incident->instance.value);
    say(2, "Health %s (%s)%s: %s", health_level_name(incident->level), incident->code, place,
        incident->text);
    say(4, "Evidence: %s, %s ago", incident->evidence, duration_text(incident->age_seconds).text);
    say(4, "Remedy: %s", incident->remedy);
}

static void print_faults(const struct doc_card *card)
{
    const struct doc_verdict *health = &card->health;

    FOR_EACH(incident, health->incidents)
        print_incident(incident);
    if (health->level == HEALTH_UNKNOWN && health->reason != NULL)
        say(2, "Health unknown: %s", health->reason->text);
    say(2, "%s", unwatched_sentence(health).text);
    FOR_EACH(xid, card->xids) {
        say(2, "Xid %u (%s): %llu so far; culprit: %s", xid->xid, xid->name,
            (unsigned long long)xid->count, xid->culprit);
        if (!has_incident(health, xid->xid))
            say(4, "Remedy: %s", xid->remedy);
    }
}

static void print_event(const struct doc_event *event)
{
    time_t seconds = (time_t)event->time;
    char when[32] = "", repeats[32] = "";
    struct tm local;

    if (localtime_r(&seconds, &local) != NULL)
        strftime(when, sizeof(when), "%F %T", &local);
    if (event->count.value > 1)
        snprintf(repeats, sizeof(repeats), " (%lld times)", (long long)event->count.value);
    say(4, "%s %-10s %-4s %s%s", when, event->kind,
        event->source != SOURCE_COUNT ? source_name(event->source) : "", event->text, repeats);
}

static void print_instance(const struct doc_gpu *gpu, const struct doc_instance *instance,
                           struct missing_record *missing)
{
    char title[48];

    snprintf(title, sizeof(title), "MIG instance %u of GPU %u", instance->instance,
             doc_gpu_id(gpu));
    say(2, "MIG instance %u, %s: %s", instance->instance, instance->profile, instance->uuid);
    print_summary(4, &instance->fields, &instance->sources);
    missing_print(missing, 4, title, &instance->fields);
}

static void print_gpu(const struct doc_gpu *gpu, struct missing_record *missing)
{
    const struct doc_card *card = &gpu->card;
    doc_fields fields = fields_of_whole_gpu(&missing->arena, gpu);

    putchar('\n');
    say(0, "%s, %s: %s", card_title(card).text, text_or(card->name, "unidentified"),
        diagnosis_name(diagnose_gpu(gpu)));
    if (card->uuid[0] != '\0')
        say(2, "%s at %s", card->uuid, card->bus_id);
    print_summary(2, &gpu->fields, &gpu->sources);
    missing_print(missing, 2, card_title(card).text, &fields);
    FOR_EACH(instance, gpu->instances)
        print_instance(gpu, instance, missing);
    print_faults(card);
    if (gpu->events.count > 0)
        say(2, "Recent events:");
    FOR_EACH(event, gpu->events)
        print_event(event);
}

static void print_unlisted(const struct doc_card *card)
{
    putchar('\n');
    say(0, "%s, %s: not listed by the driver", card_title(card).text,
        text_or(card->name, "unidentified"));
    say(2, "%s", card->uuid);
    print_faults(card);
}

static void print_driver(const struct doc_driver *driver)
{
    say(0, "Driver: %s. CUPTI: %s. Kernel log: %s.", text_or(driver->version, "not found"),
        text_or(driver->cupti_path, "not loaded"), text_or(driver->kernel_log, "not read"));
    if (driver->reason != NULL) {
        say(2, "%s: NVML lists no GPU.", status_name(driver->reason->status));
        say_reason(4, driver->reason);
    }
}

void doctor_print_report(const struct doc_status *status, bool collected_here)
{
    enum diagnosis diagnosis = diagnose_node(status);
    struct missing_record missing = {0};

    say(0, "warpgauge %s, %s.", status->warpgauge,
        collected_here ? "collecting for this report alone" : "as the running engine sees it");
    if (status->simulated)
        say(0, "SIMULATED: this data comes from the simulator, or may hold injected faults.");
    print_driver(&status->driver);
    FOR_EACH(trouble, status->troubles) {
        say(0, "Trouble: %s.", trouble->text);
        say(2, "Remedy: Mend that cause. The engine keeps trying, and needs no restart.");
    }
    FOR_EACH(gpu, status->gpus)
        print_gpu(gpu, &missing);
    FOR_EACH(card, status->health.unlisted)
        print_unlisted(card);
    printf("\nVerdict: %s.\n",
           diagnosis == DIAGNOSIS_UNUSABLE ? "no usable GPU" : diagnosis_name(diagnosis));
    arena_free(&missing.arena);
}
