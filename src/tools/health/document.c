#include "tools/health/document.h"

#include "codec/json_text.h"
#include "outputs/status/health.h"
#include "sources/nvidia/xid/pci_address.h"

#include <strings.h>

static bool is_named(const json_t *gpu, const char *name)
{
    const json_t *id = json_object_get(gpu, "gpu");
    struct pci_address wanted, actual;
    int64_t number;

    if (parse_integer(name, 0, INT64_MAX, &number))
        return id != NULL && json_integer_value(id) == number;
    if (pci_address_parse(name, &wanted))
        return pci_address_parse(member_text(gpu, "bus_id"), &actual) &&
               pci_address_equal(&wanted, &actual);
    return name[0] != '\0' && strcasecmp(name, member_text(gpu, "uuid")) == 0;
}

/* Adds the names that it finds to the object `found`. */
static enum health_level keep_named(json_t *gpus, const json_t *names, json_t *found)
{
    enum health_level level = HEALTH_WELL;

    for (size_t i = json_array_size(gpus); i-- > 0;) {
        const json_t *gpu = json_array_get(gpus, i);
        bool is_kept = false;
        for (size_t n = 0; n < json_array_size(names); n++) {
            const char *name = json_string_value(json_array_get(names, n));
            if (is_named(gpu, name))
                is_kept = json_object_set_new(found, name, json_true()) == 0;
        }
        if (is_kept)
            level = health_worse(
                level, health_level_of(member_text(json_object_get(gpu, "health"), "level")));
        else
            json_array_remove(gpus, i);
    }
    return level;
}

void document_select(json_t *document, const json_t *names, struct buffer *error)
{
    json_t *gpus = json_object_get(document, "gpus"),
           *unlisted = json_object_get(document, "unlisted");
    json_t *found = json_object();
    enum health_level level = keep_named(gpus, names, found);

    level = health_worse(level, keep_named(unlisted, names, found));
    for (size_t i = 0; i < json_array_size(names) && error->length == 0; i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (json_object_get(found, name) == NULL)
            buffer_printf(error, "there is no GPU \"%.100s\"; give a number, a UUID or a bus id",
                          name);
    }
    json_object_set_new(document, "level", json_string(health_level_name(level)));
    json_object_set_new(
        document, "gpus_expected",
        json_integer((json_int_t)json_array_size(gpus) + (json_int_t)json_array_size(unlisted)));
    json_decref(found);
}

void document_add_limits(json_t *document, bool has_engine)
{
    bool reads_log = json_is_true(json_object_get(document, "reads_kernel_log"));
    bool remembers = json_is_true(json_object_get(document, "has_state_folder"));
    const struct {
        bool applies;
        const char *text;
    } limits[] = {
        {!has_engine,
         "No engine is running, so error counts and slowdowns were watched only for a moment."},
        {!has_engine && !reads_log,
         "The kernel log was not read, so Xids that came while no engine ran are not known."},
        {has_engine && !reads_log,
         "The kernel log is not read, so Xids are known only while NVML is listened to."},
        {!remembers, "No state folder is in use, so incidents and GPUs from before are not known."},
    };
    json_t *list = json_array();

    for (size_t i = 0; i < ARRAY_LEN(limits); i++) {
        if (limits[i].applies)
            json_array_append_new(list, json_string(limits[i].text));
    }
    json_object_set_new(document, "engine", json_boolean(has_engine));
    json_object_set_new(document, "not_seen", list);
}

json_t *document_of_failure(const char *why)
{
    return json_pack("{si ss s{ss so} s[] s[]}", "version", HEALTH_FORMAT, "level",
                     health_level_name(HEALTH_UNKNOWN), "reason", "status",
                     status_name(STATUS_ERROR), "text", json_text(why), "gpus", "unlisted");
}
