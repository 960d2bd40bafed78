#include "tools/doctor/report.h"

#include "base/text.h"
#include "outputs/status/health_text.h"

#include <stdarg.h>
#include <string.h>
#include <time.h>

enum {
    WIDTH = 100,
    MAX_PARAGRAPH = 64 * 1024,
};

/* Prints a paragraph, made safe and wrapped at spaces; later lines hang by two columns. */
PRINTF_LIKE(2, 3)
static void say(int indent, const char *format, ...)
{
    static char text[MAX_PARAGRAPH];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    text_make_printable(text);

    const char *rest = text;
    for (int margin = indent; *rest != '\0'; margin = indent + 2) {
        size_t room = (size_t)(WIDTH - margin), length = strlen(rest);
        if (length > room) {
            const char *space = memrchr(rest, ' ', room + 1);
            length = space != NULL ? (size_t)(space - rest) : strcspn(rest, " ");
        }
        printf("%*s%.*s\n", margin, "", (int)length, rest);
        rest += length + strspn(rest + length, " ");
    }
}

static long long member_integer(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static const char *member_or(const json_t *object, const char *key, const char *fallback)
{
    return member_is(object, key, "") ? fallback : member_text(object, key);
}

static void print_reason(int indent, const json_t *reason)
{
    char code[32] = "";

    if (member_integer(reason, "code") != 0)
        snprintf(code, sizeof(code), ", code %lld", member_integer(reason, "code"));
    say(indent, "Why (%s%s): %s", member_text(reason, "layer"), code, member_text(reason, "text"));
    say(indent, "Remedy: %s", member_text(reason, "remedy"));
}

static void add_once(json_t *names, json_t *name)
{
    for (size_t i = 0; i < json_array_size(names); i++) {
        if (json_equal(json_array_get(names, i), name))
            return;
    }
    json_array_append(names, name);
}

/* [{"reason", "names"}], one for each distinct reason. */
static json_t *group_missing(const json_t *fields)
{
    json_t *groups = json_array();

    for (size_t i = 0; i < json_array_size(fields); i++) {
        const json_t *field = json_array_get(fields, i);
        json_t *reason = json_object_get(field, "reason");
        size_t at = 0;
        if (reason == NULL)
            continue;
        while (at < json_array_size(groups) &&
               !json_equal(reason, json_object_get(json_array_get(groups, at), "reason")))
            at++;
        if (at == json_array_size(groups))
            json_array_append_new(groups, json_pack("{sO s[]}", "reason", reason, "names"));
        add_once(json_object_get(json_array_get(groups, at), "names"),
                 json_object_get(field, "name"));
    }
    return groups;
}

static void print_group(const json_t *group)
{
    const json_t *names = json_object_get(group, "names");
    const json_t *reason = json_object_get(group, "reason");
    struct buffer line = {0};

    buffer_printf(&line, "%s:", member_text(reason, "status"));
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        buffer_printf(&line, "%s %s", i == 0 ? "" : ",", name != NULL ? name : "?");
    }
    say(2, "%s", line.data);
    print_reason(4, reason);
    buffer_free(&line);
}

/* `told` is [{"gpu", "groups"}] for the GPUs whose missing fields have been printed. */
static void print_missing(const json_t *gpu, json_t *told)
{
    json_t *fields = fields_to_judge(gpu);
    json_t *groups = group_missing(fields);

    json_decref(fields);
    for (size_t i = 0; json_array_size(groups) > 0 && i < json_array_size(told); i++) {
        const json_t *earlier = json_array_get(told, i);
        if (json_equal(groups, json_object_get(earlier, "groups"))) {
            say(2, "The rest are missing as on GPU %lld.", member_integer(earlier, "gpu"));
            json_decref(groups);
            return;
        }
    }
    for (size_t i = 0; i < json_array_size(groups); i++)
        print_group(json_array_get(groups, i));
    json_array_append_new(
        told, json_pack("{sI so}", "gpu", member_integer(gpu, "gpu"), "groups", groups));
}

static void print_summary(int indent, const json_t *gpu)
{
    const json_t *fields = json_object_get(gpu, "fields");
    struct buffer line = {0};
    size_t working = 0;
    const char *name, *separator = "";
    json_t *source;

    for (size_t i = 0; i < json_array_size(fields); i++)
        working += member_is(json_array_get(fields, i), "status", "ok");
    buffer_printf(&line, "%zu of %zu fields work. Sources:", working, json_array_size(fields));
    json_object_foreach(json_object_get(gpu, "sources"), name, source) {
        bool up = json_is_true(json_object_get(source, "up"));
        buffer_printf(&line, "%s %s %s", separator, name,
                      up ? "up"
                         : member_or(json_object_get(source, "reason"), "status", "pending"));
        if (member_integer(source, "restarts") > 0)
            buffer_printf(&line, " (restarts: %lld)", member_integer(source, "restarts"));
        separator = ",";
    }
    say(indent, "%s.", line.data);
    buffer_free(&line);
}

static bool has_incident(const json_t *incidents, long long xid)
{
    for (size_t i = 0; i < json_array_size(incidents); i++) {
        if (member_integer(json_array_get(incidents, i), "xid") == xid)
            return true;
    }
    return false;
}

static void print_faults(const json_t *gpu)
{
    const json_t *health = json_object_get(gpu, "health");
    const json_t *incidents = json_object_get(health, "incidents");
    const json_t *xids = json_object_get(gpu, "xids");

    for (size_t i = 0; i < json_array_size(incidents); i++) {
        const json_t *incident = json_array_get(incidents, i);
        say(2, "Health %s (%s): %s", member_text(incident, "level"), member_text(incident, "code"),
            member_text(incident, "text"));
        say(4, "Evidence: %s, %s ago", member_text(incident, "evidence"),
            duration_text(json_number_value(json_object_get(incident, "age_seconds"))).text);
        say(4, "Remedy: %s", member_text(incident, "remedy"));
    }
    if (member_is(health, "level", "unknown"))
        say(2, "Health unknown: %s", member_text(json_object_get(health, "reason"), "text"));
    say(2, "%s", unwatched_text(health).text);
    for (size_t i = 0; i < json_array_size(xids); i++) {
        const json_t *xid = json_array_get(xids, i);
        say(2, "Xid %lld (%s): %lld so far; culprit: %s", member_integer(xid, "xid"),
            member_text(xid, "name"), member_integer(xid, "count"), member_text(xid, "culprit"));
        if (!has_incident(incidents, member_integer(xid, "xid")))
            say(4, "Remedy: %s", member_text(xid, "remedy"));
    }
}

static void print_events(const json_t *events)
{
    if (json_array_size(events) > 0)
        say(2, "Recent events:");
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        time_t seconds = (time_t)json_number_value(json_object_get(event, "time"));
        char when[32] = "", repeats[32] = "";
        struct tm local;
        if (localtime_r(&seconds, &local) != NULL)
            strftime(when, sizeof(when), "%F %T", &local);
        if (member_integer(event, "count") > 1)
            snprintf(repeats, sizeof(repeats), " (%lld times)", member_integer(event, "count"));
        say(4, "%s %-10s %-4s %s%s", when, member_text(event, "kind"), member_text(event, "source"),
            member_text(event, "text"), repeats);
    }
}

static void print_gpu(const json_t *gpu, json_t *told)
{
    putchar('\n');
    say(0, "GPU %lld, %s: %s", member_integer(gpu, "gpu"), member_or(gpu, "name", "unidentified"),
        diagnosis_name(diagnose_gpu(gpu)));
    if (!member_is(gpu, "uuid", ""))
        say(2, "%s at %s", member_text(gpu, "uuid"), member_text(gpu, "bus_id"));
    print_summary(2, gpu);
    for (size_t i = 0; i < json_array_size(json_object_get(gpu, "instances")); i++) {
        const json_t *instance = json_array_get(json_object_get(gpu, "instances"), i);
        say(2, "MIG instance %lld, %s: %s", member_integer(instance, "instance"),
            member_text(instance, "profile"), member_text(instance, "uuid"));
        print_summary(4, instance);
    }
    print_missing(gpu, told);
    print_faults(gpu);
    print_events(json_object_get(gpu, "events"));
}

static void print_unlisted(const json_t *gpu)
{
    putchar('\n');
    say(0, "%s, %s: not listed by the driver", gpu_title(gpu).text,
        member_or(gpu, "name", "unidentified"));
    say(2, "%s", member_text(gpu, "uuid"));
    print_faults(gpu);
}

static void print_troubles(const json_t *troubles)
{
    for (size_t i = 0; i < json_array_size(troubles); i++) {
        say(0, "Trouble: %s.", member_text(json_array_get(troubles, i), "text"));
        say(2, "Remedy: Mend that cause. The engine keeps trying, and needs no restart.");
    }
}

static void print_driver(const json_t *driver)
{
    const json_t *reason = json_object_get(driver, "reason");

    say(0, "Driver: %s. CUPTI: %s. Kernel log: %s.", member_or(driver, "version", "not found"),
        member_or(driver, "cupti_path", "not loaded"), member_or(driver, "kernel_log", "not read"));
    if (reason != NULL) {
        say(2, "%s: NVML lists no GPU.", member_text(reason, "status"));
        print_reason(4, reason);
    }
}

void doctor_print_report(const json_t *status, bool collected_here)
{
    const json_t *gpus = json_object_get(status, "gpus");
    const json_t *unlisted = json_object_get(json_object_get(status, "health"), "unlisted");
    enum diagnosis diagnosis = diagnose_node(status);
    json_t *told = json_array();

    say(0, "warpgauge %s, %s.", member_text(status, "warpgauge"),
        collected_here ? "collecting for this report alone" : "as the running engine sees it");
    if (json_is_true(json_object_get(status, "simulated")))
        say(0, "SIMULATED: this data comes from the simulator, or may hold injected faults.");
    print_driver(json_object_get(status, "driver"));
    print_troubles(json_object_get(status, "troubles"));
    for (size_t i = 0; i < json_array_size(gpus); i++)
        print_gpu(json_array_get(gpus, i), told);
    for (size_t i = 0; i < json_array_size(unlisted); i++)
        print_unlisted(json_array_get(unlisted, i));
    printf("\nVerdict: %s.\n",
           diagnosis == DIAGNOSIS_UNUSABLE ? "no usable GPU" : diagnosis_name(diagnosis));
    json_decref(told);
}
