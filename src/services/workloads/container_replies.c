#include "services/workloads/container_replies.h"

#include "base/json_size.h"
#include "base/text.h"
#include "codec/schema.h"
#include "services/workloads/device_id.h"

#include <ctype.h>
#include <stdlib.h>

#define VISIBLE_DEVICES "NVIDIA_VISIBLE_DEVICES="
#define CDI_KIND "nvidia.com/gpu="

enum {
    MAX_VALUES = 250000
};

struct listed_container {
    const char *id;
    text_array names;
};

struct device_request {
    const char *driver;
    double count;
    text_array ids;
    bool wants_gpu;
};

struct device_file {
    const char *path;
};

struct host_settings {
    ARRAY_OF(struct device_request) requests;
    ARRAY_OF(struct device_file) files;
};

struct process_settings {
    const char *visible_devices; /* NULL if the variable is not set */
};

struct inspection {
    const char *name;
    const struct host_settings *host;
    const struct process_settings *process;
};

static const char *after(const char *text, const char *prefix)
{
    return text != NULL && strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix)
                                                                      : NULL;
}

/* No other variable is copied out of the reply. */
static bool decode_environment(const struct member *member, const json_t *json, void *value,
                               struct decoder *decoder)
{
    (void)member;
    for (size_t i = 0; i < json_array_size(json); i++) {
        const char *devices = after(json_string_value(json_array_get(json, i)), VISIBLE_DEVICES);
        if (devices != NULL)
            *(const char **)value = arena_text(decoder->arena, devices);
    }
    return json_is_array(json);
}

static bool decode_capabilities(const struct member *member, const json_t *json, void *value,
                                struct decoder *decoder)
{
    (void)member;
    (void)decoder;
    for (size_t i = 0; i < json_array_size(json); i++) {
        const json_t *set = json_array_get(json, i);
        for (size_t j = 0; j < json_array_size(set); j++) {
            const char *name = json_string_value(json_array_get(set, j));
            *(bool *)value |= name != NULL && strcmp(name, "gpu") == 0;
        }
    }
    return json_is_array(json);
}

/* clang-format off */
static const struct value_type
    type_environment = {.decode = decode_environment, .one = "an array"},
    type_capabilities = {.decode = decode_capabilities, .one = "an array"};

static const struct schema listed_schema = SCHEMA(
    {VALUE(struct listed_container, id), .key = "Id", .required = true},
    {VALUES(struct listed_container, names), .key = "Names"});
static const struct schema request_schema = SCHEMA(
    {VALUE(struct device_request, driver), .key = "Driver"},
    {VALUE(struct device_request, count), .key = "Count", .omit = true},
    {VALUES(struct device_request, ids), .key = "DeviceIDs"},
    {CUSTOM(struct device_request, wants_gpu, &type_capabilities), .key = "Capabilities", .omit = true});
static const struct schema file_schema = SCHEMA(
    {VALUE(struct device_file, path), .key = "PathOnHost"});
static const struct schema host_schema = SCHEMA(
    {OBJECTS(struct host_settings, requests, request_schema), .key = "DeviceRequests"},
    {OBJECTS(struct host_settings, files, file_schema), .key = "Devices"});
static const struct schema process_schema = SCHEMA(
    {CUSTOM(struct process_settings, visible_devices, &type_environment), .key = "Env", .omit = true});
static const struct schema inspection_schema = SCHEMA(
    {VALUE(struct inspection, name), .key = "Name"},
    {POINTER(struct inspection, host, host_schema), .key = "HostConfig"},
    {POINTER(struct inspection, process, process_schema), .key = "Config"});
/* clang-format on */

static json_t *parse(const struct buffer *reply, struct buffer *error)
{
    const char *text = reply->length > 0 ? reply->data : "";

    if (json_count_values(text, reply->length) > MAX_VALUES) {
        buffer_printf(error, "the reply has more than %d JSON values", MAX_VALUES);
        return NULL;
    }
    /* A resource limit may be 2^64 - 1, which is no integer of jansson's. */
    json_t *json = json_loadb(text, reply->length, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
    if (json == NULL)
        buffer_add(error, "the reply is not JSON");
    return json;
}

static bool decode(const struct schema *schema, const json_t *json, struct arena *arena, void *out,
                   struct buffer *error)
{
    struct decoder decoder = {.arena = arena};
    bool fits = schema_decode(schema, json, out, &decoder);

    if (!json_is_object(json))
        buffer_add(error, "a container is not a JSON object");
    decoder_end(&decoder, error);
    return fits;
}

static void take_name(struct container *container, const char *name)
{
    TEXT_COPY(container->name, name + (name[0] == '/'));
    text_make_printable(container->name);
}

static bool is_id(const char *text)
{
    size_t length = 0;

    while (isalnum((unsigned char)text[length]) || text[length] == '-' || text[length] == '_')
        length++;
    return length > 0 && length < CONTAINER_TEXT_SIZE && text[length] == '\0';
}

static bool take_listed(const json_t *json, struct arena *arena, struct container *out,
                        struct buffer *error)
{
    struct listed_container listed = {0};

    if (!decode(&listed_schema, json, arena, &listed, error))
        return false;
    if (!is_id(listed.id)) {
        buffer_printf(error, "a container's id is not 1 to %d letters, digits, '-' and '_'",
                      CONTAINER_TEXT_SIZE - 1);
        return false;
    }
    TEXT_COPY(out->id, listed.id);
    /* "/other/alias" is what another container calls it. */
    FOR_EACH(name, listed.names) {
        if (out->name[0] == '\0' && strchr(*name + (**name == '/'), '/') == NULL)
            take_name(out, *name);
    }
    return true;
}

bool container_list_read(const struct buffer *reply, struct arena *arena, container_array *out,
                         struct buffer *error)
{
    json_t *json = parse(reply, error);
    bool fits = json_is_array(json) && json_array_size(json) <= MAX_CONTAINERS;

    if (json != NULL && !fits)
        buffer_printf(error, "the reply is not an array of up to %d containers", MAX_CONTAINERS);
    for (size_t i = 0; fits && i < json_array_size(json); i++)
        fits = take_listed(json_array_get(json, i), arena, ARRAY_ADD(arena, out), error);
    json_decref(json);
    return fits;
}

static void add_device(struct arena *arena, text_array *devices, const char *id)
{
    if (devices->count <= MAX_CONTAINER_DEVICES) {
        const char *copy = arena_text(arena, id);
        *ARRAY_ADD(arena, devices) = copy;
    }
}

static bool is_number(const char *text)
{
    return text != NULL && text[0] != '\0' && text[strspn(text, "0123456789")] == '\0';
}

/* A place such as "0:1" is left to the processes: it is no id, and changes with the MIG layout. */
static void add_named(struct arena *arena, text_array *devices, const char *name)
{
    struct device_id id;

    if (after(name, CDI_KIND) != NULL)
        name = after(name, CDI_KIND);
    if (is_number(after(name, "gpu")))
        name = after(name, "gpu");
    bool has_form = is_number(name) || after(name, "GPU-") != NULL || after(name, "MIG-") != NULL;
    if (strcmp(name, EVERY_GPU) == 0 || (has_form && device_id_parse(name, &id)))
        add_device(arena, devices, name);
}

/* Returns whether the runtime was asked for GPUs, even if it was not told which. */
static bool add_requested(struct arena *arena, text_array *devices,
                          const struct host_settings *host)
{
    bool asked = false;

    FOR_EACH(request, host->requests) {
        /* Another vendor's driver has the capability "gpu" too. */
        bool is_for_gpus = request->driver[0] == '\0' ? request->wants_gpu
                                                      : after(request->driver, "nvidia") != NULL;
        asked |= is_for_gpus;
        if (is_for_gpus && request->ids.count == 0 && request->count < 0)
            add_device(arena, devices, EVERY_GPU);
        FOR_EACH(id, request->ids) {
            if (!is_for_gpus && after(*id, CDI_KIND) == NULL)
                continue;
            asked = true;
            add_named(arena, devices, *id);
        }
    }
    /* Podman shows a CDI device here, by its name or as the files that it stands for. */
    FOR_EACH(file, host->files) {
        struct device_id id;
        if (after(file->path, CDI_KIND) != NULL)
            add_named(arena, devices, file->path);
        else if (is_number(after(file->path, "/dev/nvidia")) &&
                 device_id_parse(after(file->path, "/dev/"), &id))
            add_device(arena, devices, after(file->path, "/dev/"));
        else
            continue;
        asked = true;
    }
    return asked;
}

static void add_visible(struct arena *arena, text_array *devices, const char *list)
{
    char *copy = xstrdup(list), *rest = copy;

    for (const char *name = strsep(&rest, ", "); name != NULL; name = strsep(&rest, ", "))
        add_named(arena, devices, name);
    free(copy);
}

bool container_settings_read(const struct buffer *reply, struct arena *arena, struct container *out,
                             struct buffer *error)
{
    json_t *json = parse(reply, error);
    struct inspection read = {0};
    struct arena scratch = {0};
    bool fits = json != NULL && decode(&inspection_schema, json, &scratch, &read, error);

    json_decref(json);
    if (fits) {
        take_name(out, read.name);
        /* CUDA's images set the variable to "all", and a request overrides it. */
        bool asked = read.host != NULL && add_requested(arena, &out->devices, read.host);
        if (!asked && read.process != NULL && read.process->visible_devices != NULL)
            add_visible(arena, &out->devices, read.process->visible_devices);
    }
    arena_free(&scratch);
    if (out->devices.count <= MAX_CONTAINER_DEVICES)
        return fits;
    buffer_printf(error, "it names more than %d devices", MAX_CONTAINER_DEVICES);
    return false;
}
