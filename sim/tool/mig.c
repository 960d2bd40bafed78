#include "tool/mig.h"

#include "tool/loads.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_INSTANCE_ID = 255,
    OVERHEAD_MIB = 512,
};

struct wish {
    int64_t id, compute_instances;
    const char *profile;
    unsigned slices, memory_mib;
    bool fresh;
    struct load load;
};

static bool read_shape(const struct place *place, const struct gpu *gpu, struct wish *out)
{
    char *rest;

    out->profile = "";
    if (!read_text(place, sizeof(gpu->instances->profile) - 1, &out->profile))
        return false;
    unsigned long slices = strtoul(out->profile, &rest, 10);
    unsigned long gb = strncmp(rest, "g.", 2) == 0 ? strtoul(rest + 2, &rest, 10) : 0;
    if (slices < 1 || slices > MIG_SLICES || gb < 1 || strncmp(rest, "gb", 2) != 0 ||
        gb > gpu_profile(gpu)->memory_mib / 1024 + 1)
        return place_fail(place, "expected a profile that fits this GPU, such as 3g.40gb");
    out->slices = (unsigned)slices;
    out->memory_mib = (unsigned)gb * 1024 - OVERHEAD_MIB;
    return true;
}

static bool read_wish(const struct place *entry, const struct gpu *gpu, struct wish *out)
{
    static const char *const keys[] = {"id", "profile", "load", "compute_instances", "fresh", NULL};
    struct place id = place_member(entry, "id");
    struct place profile = place_member(entry, "profile");
    struct place load = place_member(entry, "load");
    struct place parts = place_member(entry, "compute_instances");
    struct place fresh = place_member(entry, "fresh");
    struct profile share = *gpu_profile(gpu);

    out->compute_instances = 1;
    if (!expect_object(entry, keys) || !read_integer(&id, 0, MAX_INSTANCE_ID, &out->id) ||
        !read_shape(&profile, gpu, out) || !read_flag(&fresh, &out->fresh) ||
        !read_integer(&parts, 1, out->slices, &out->compute_instances))
        return false;
    if (id.value == NULL)
        return place_fail(&id, "missing; an instance needs one");
    share.memory_mib = out->memory_mib;
    share.reserved_mib = 0;
    share.sm_count = share.sm_count * out->slices / MIG_SLICES;
    return read_load(&load, &share, &out->load);
}

static bool read_wishes(const struct place *layout, const struct gpu *gpu, struct wish *wishes)
{
    unsigned slices = 0;

    if (!gpu_has(gpu, HAS_REMAPPED_ROWS))
        return place_fail(layout, "%s has no MIG", gpu_profile(gpu)->key);
    if (!expect_array(layout, MIG_SLICES))
        return false;
    for (size_t i = 0; i < json_array_size(layout->value); i++) {
        struct place entry = place_element(layout, i);
        if (!read_wish(&entry, gpu, &wishes[i]))
            return false;
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (wishes[earlier].id == wishes[i].id)
                return place_fail(&entry, "the id %d is taken", (int)wishes[i].id);
        }
        slices += wishes[i].slices;
    }
    return slices <= MIG_SLICES ||
           place_fail(layout, "%u slices; a GPU has %d", slices, MIG_SLICES);
}

static bool keeps(const struct wish *wish, const struct instance *instance)
{
    return instance->birth != 0 && wish->profile != NULL && !wish->fresh &&
           wish->id == instance->id && wish->compute_instances == instance->compute_instances &&
           strcmp(wish->profile, instance->profile) == 0;
}

static void create(struct gpu *gpu, const struct wish *wish, int64_t at_ns)
{
    struct instance *instance = gpu->instances;

    while (instance->birth != 0)
        instance++;
    instance->id = (unsigned)wish->id;
    instance->slices = wish->slices;
    instance->memory_mib = wish->memory_mib;
    instance->compute_instances = (unsigned)wish->compute_instances;
    TEXT_COPY(instance->profile, wish->profile);
    timeline_switch(&instance->timeline, &wish->load, at_ns);
    /* Its compute instances' handles follow one another. */
    instance->birth = gpu->births + 1;
    gpu->births += instance->compute_instances;
}

bool apply_layout(const struct place *layout, struct gpu *gpu, int64_t at_ns)
{
    struct wish wishes[MIG_SLICES] = {0};
    bool exists[MIG_SLICES] = {0};
    bool on = layout->value != NULL && !json_is_null(layout->value);
    size_t count = on ? json_array_size(layout->value) : 0;

    if (!on && !gpu->mig_on)
        return true;
    if (on && !read_wishes(layout, gpu, wishes))
        return false;
    for (struct instance *instance = gpu->instances; instance < gpu->instances + MIG_SLICES;
         instance++) {
        size_t at = 0;
        while (at < count && !keeps(&wishes[at], instance))
            at++;
        if (at == count) {
            instance->birth = 0;
            continue;
        }
        timeline_switch(&instance->timeline, &wishes[at].load, at_ns);
        exists[at] = true;
    }
    for (size_t i = 0; i < count; i++) {
        if (!exists[i])
            create(gpu, &wishes[i], at_ns);
    }
    gpu->mig_on = on;
    return true;
}
