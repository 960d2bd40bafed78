#include "tool/gpus.h"

#include "base/buffer.h"
#include "sources/nvidia/abi/nvml_abi.h"
#include "tool/defects.h"
#include "tool/loads.h"
#include "tool/mig.h"
#include "tool/processes.h"

#include <stdio.h>
#include <string.h>

enum {
    MAX_FIELD_ID = 65535
};

static const char *const gpu_keys[] = {
    "profile",      "count",         "load",          "name",
    "nvlink",       "unsupported",   "fields",        "flood_mb_per_s",
    "processes",    "minor",         "slot",          "card",
    "mig",          "defects",       "power_limit_w", "persistence",
    "compute_mode", "sparse_sm_ids", "links_down",    NULL};

/* The functions that "unsupported" can name are those that take a GPU first. */
static const struct {
    const char *name, *parameters;
} nvml_functions[] = {
#define X(symbol, ...) {#symbol, #__VA_ARGS__},
    NVML_FUNCTIONS(X)
#undef X
};

static bool is_device_function(const char *name)
{
    static const char handle[] = "struct nvml_device *,";

    for (size_t i = 0; i < ARRAY_LEN(nvml_functions); i++)
        if (strcmp(nvml_functions[i].name, name) == 0)
            return strncmp(nvml_functions[i].parameters, handle, strlen(handle)) == 0;
    return false;
}

static bool read_count(const struct place *entry, int64_t *out)
{
    struct place count = place_member(entry, "count");

    *out = 1;
    return expect_object(entry, gpu_keys) && read_integer(&count, 1, MAX_GPUS, out);
}

bool count_gpus(const struct place *gpus, unsigned *out)
{
    *out = 0;
    if (gpus->value == NULL)
        return place_fail(gpus, "missing; list the GPUs");
    if (!expect_array(gpus, MAX_GPUS))
        return false;
    for (size_t i = 0; i < json_array_size(gpus->value); i++) {
        struct place entry = place_element(gpus, i);
        int64_t count;
        if (!read_count(&entry, &count))
            return false;
        *out += (unsigned)count;
    }
    return *out <= MAX_GPUS || place_fail(gpus, "%u GPUs; the limit is %d", *out, MAX_GPUS);
}

static bool read_profile(const struct place *place, unsigned *out)
{
    struct buffer keys = {0};
    const char *key = "";

    if (!read_text(place, 64, &key))
        return false;
    for (*out = 0; *out < profile_count; (*out)++)
        if (strcmp(profiles[*out].key, key) == 0)
            return true;
    for (size_t i = 0; i < profile_count; i++)
        buffer_printf(&keys, "%s%s", i ? ", " : "", profiles[i].key);
    place_fail(place, "expected one of %s", keys.data);
    buffer_free(&keys);
    return false;
}

static bool choose_driver(const struct place *place, const struct profile *profile,
                          struct world *world)
{
    if (profile->only_driver == 0)
        return true;
    if (world->driver != 0 && world->driver != profile->only_driver)
        return place_fail(place, "%s needs driver %u, but an earlier GPU needs %u", profile->key,
                          profile->only_driver, world->driver);
    world->driver = profile->only_driver;
    return true;
}

static bool read_unsupported(const struct place *place, struct gpu *gpu)
{
    if (!expect_array(place, MAX_UNSUPPORTED))
        return false;
    for (size_t i = 0; i < json_array_size(place->value); i++) {
        struct place element = place_element(place, i);
        const char *name = "";
        if (!read_text(&element, sizeof(gpu->unsupported[i]) - 1, &name))
            return false;
        if (!is_device_function(name))
            return place_fail(&element, "\"%s\" is not a simulated NVML function of a GPU", name);
        TEXT_COPY(gpu->unsupported[i], name);
        gpu->unsupported_count++;
    }
    return true;
}

static bool read_fields(const struct place *place, struct gpu *gpu)
{
    const char *key;
    json_t *value;

    if (place->value == NULL)
        return true;
    if (!json_is_object(place->value) || json_object_size(place->value) > MAX_FIELD_SETTINGS)
        return place_fail(place, "expected an object of at most %d fields", MAX_FIELD_SETTINGS);
    json_object_foreach(place->value, key, value) {
        struct field_setting *setting = &gpu->fields[gpu->field_count++];
        struct place member = place_member(place, key);
        int64_t id;
        if (!parse_integer(key, 1, MAX_FIELD_ID, &id))
            return place_fail(&member, "the key must be an NVML field id, 1 to %d", MAX_FIELD_ID);
        setting->id = (unsigned)id;
        setting->supported = !json_is_null(value);
        if (setting->supported && !read_integer(&member, 0, INT64_MAX, &setting->value))
            return false;
    }
    return true;
}

static bool read_nvlink(const struct place *place, struct gpu *gpu)
{
    bool wanted = gpu_has(gpu, HAS_NVLINK);

    if (!read_flag(place, &wanted))
        return false;
    if (wanted && !gpu_has(gpu, HAS_NVLINK))
        return place_fail(place, "%s has no NVLink", gpu_profile(gpu)->key);
    if (!wanted)
        gpu->features &= ~(unsigned)HAS_NVLINK;
    return true;
}

static bool read_links_down(const struct place *entry, struct gpu *gpu)
{
    struct place links = place_member(entry, "links_down");

    if (links.value != NULL && !gpu_has(gpu, HAS_NVLINK))
        return place_fail(&links, "this GPU has no NVLink");
    if (!expect_array(&links, gpu_profile(gpu)->nvlinks))
        return false;
    for (size_t i = 0; i < json_array_size(links.value); i++) {
        struct place element = place_element(&links, i);
        int64_t link = 0;
        if (!read_integer(&element, 0, (int64_t)gpu_profile(gpu)->nvlinks - 1, &link))
            return false;
        gpu->links_down |= UINT32_C(1) << link;
    }
    return true;
}

static void give_uuid(struct gpu *gpu, unsigned char card)
{
    unsigned char *bytes = gpu->uuid_bytes;
    char *at = stpcpy(gpu->uuid, "GPU");

    bytes[0] = 0x51;
    bytes[1] = 0x3a;
    bytes[3] = bytes[UUID_BYTES - 1] = card;
    bytes[6] = 0x40;
    bytes[8] = 0x80;
    for (size_t i = 0; i < UUID_BYTES; i++) {
        bool starts_group = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);
        at += snprintf(at, 4, "%s%02x", starts_group ? "-" : "", bytes[i]);
    }
}

static bool read_identity(const struct place *entry, struct gpu *gpu)
{
    struct place slot_place = place_member(entry, "slot"), card_place = place_member(entry, "card");
    int64_t slot = gpu->index;

    if (!read_integer(&slot_place, 0, INT8_MAX, &slot))
        return false;
    int64_t card = slot;
    if (!read_integer(&card_place, 0, UINT8_MAX, &card))
        return false;
    gpu->slot = (unsigned)slot;
    give_uuid(gpu, (unsigned char)card);
    return true;
}

static bool read_settings(const struct place *entry, struct gpu *gpu)
{
    const struct profile *profile = gpu_profile(gpu);
    struct place limit = place_member(entry, "power_limit_w");
    struct place persistence = place_member(entry, "persistence");
    struct place mode = place_member(entry, "compute_mode");
    struct place sparse = place_member(entry, "sparse_sm_ids");
    struct place defects = place_member(entry, "defects");
    int64_t mode_number = NVML_COMPUTE_SHARED;

    gpu->power_limit_w = profile->limit_w;
    gpu->persistence = true;
    if (!read_number(&limit, profile->lowest_limit_w, profile->limit_w, &gpu->power_limit_w) ||
        !read_flag(&persistence, &gpu->persistence) || !read_integer(&mode, 0, 3, &mode_number) ||
        !read_flag(&sparse, &gpu->sparse_sm_ids))
        return false;
    gpu->compute_mode = (unsigned)mode_number;
    return read_defects(&defects, gpu);
}

static bool read_gpu(const struct place *entry, struct world *world, struct gpu *gpu)
{
    struct place profile = place_member(entry, "profile");
    struct place name = place_member(entry, "name");
    struct place nvlink = place_member(entry, "nvlink");
    struct place unsupported = place_member(entry, "unsupported");
    struct place fields = place_member(entry, "fields");
    struct place flood = place_member(entry, "flood_mb_per_s");
    struct place load = place_member(entry, "load");
    struct place processes = place_member(entry, "processes");
    struct place minor = place_member(entry, "minor");
    int64_t minor_number = gpu->index;
    struct place mig = place_member(entry, "mig");
    struct load first_load;

    if (!read_profile(&profile, &gpu->profile) || !choose_driver(&profile, gpu_profile(gpu), world))
        return false;
    const char *shown_name = gpu_profile(gpu)->name;
    double flood_mb_per_s = 0;
    gpu->features = gpu_profile(gpu)->features;
    if (!read_text(&name, sizeof(gpu->name) - 1, &shown_name) || !read_nvlink(&nvlink, gpu) ||
        !read_unsupported(&unsupported, gpu) || !read_fields(&fields, gpu) ||
        !read_number(&flood, 0, 1e6, &flood_mb_per_s) || !read_processes(&processes, gpu) ||
        !read_integer(&minor, 0, 254, &minor_number) || !read_identity(entry, gpu) ||
        !read_links_down(entry, gpu) || !read_settings(entry, gpu) ||
        !read_load(&load, gpu_profile(gpu), &first_load))
        return false;
    TEXT_COPY(gpu->name, shown_name);
    gpu->flood_bytes_per_s = flood_mb_per_s * 1e6;
    gpu->minor = (unsigned)minor_number;
    timeline_switch(&gpu->timeline, &first_load, world->start_ns);
    return apply_layout(&mig, gpu, world->start_ns);
}

bool read_gpus(const struct place *gpus, struct world *world)
{
    unsigned index = 0;

    for (size_t i = 0; i < json_array_size(gpus->value); i++) {
        struct place entry = place_element(gpus, i);
        int64_t count;
        if (!read_count(&entry, &count))
            return false;
        for (; count > 0; count--, index++) {
            world->gpus[index].index = index;
            if (!read_gpu(&entry, world, &world->gpus[index]))
                return false;
        }
    }
    if (world->driver == 0)
        world->driver = CURRENT_DRIVER;
    return true;
}
