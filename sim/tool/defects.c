#include "tool/defects.h"

#include "base/buffer.h"
#include "sources/nvidia/loads/arithmetic.h"

#include <string.h>

/* Reads a member that may be absent. */
static bool read_member(const struct place *object, const char *key, int64_t min, int64_t max,
                        int64_t *out)
{
    struct place member = place_member(object, key);

    return read_integer(&member, min, max, out);
}

static bool read_required(const struct place *object, const char *key, int64_t max, int64_t *out)
{
    struct place member = place_member(object, key);

    return member.value != NULL ? read_integer(&member, 0, max, out)
                                : place_fail(&member, "missing");
}

static bool read_small(const struct place *object, const char *key, unsigned max, unsigned *out)
{
    int64_t number = 0;
    bool ok = read_member(object, key, 1, max, &number);

    *out = (unsigned)number;
    return ok;
}

/* *out stays as it is if the member is absent. */
static bool read_choice(const struct place *object, const char *key, const char *const *names,
                        size_t count, size_t *out)
{
    struct place member = place_member(object, key);
    struct buffer list = {0};
    const char *text = NULL;

    if (member.value == NULL)
        return true;
    if (!read_text(&member, 64, &text))
        return false;
    for (*out = 0; *out < count; (*out)++)
        if (strcmp(names[*out], text) == 0)
            return true;
    for (size_t i = 0; i < count; i++)
        buffer_printf(&list, "%s%s", i ? ", " : "", names[i]);
    place_fail(&member, "expected one of %s", list.data);
    buffer_free(&list);
    return false;
}

static bool read_offset(const struct place *object, const char *key, const struct gpu *gpu,
                        uint64_t *out)
{
    struct place member = place_member(object, key);
    int64_t offset = 0;

    if (!read_required(object, key, (int64_t)(gpu_profile(gpu)->memory_mib * MIB) - 8, &offset))
        return false;
    *out = (uint64_t)offset;
    return offset % 8 == 0 || place_fail(&member, "expected a multiple of 8");
}

static bool read_bad_bit(const struct place *defects, const char *key, struct gpu *gpu,
                         struct bad_bit *out)
{
    bool is_coupled = out == &gpu->defects.coupled;
    const char *const keys[] = {"offset", "bit", "value", is_coupled ? "aggressor" : NULL,
                                "falls",  NULL};
    struct place place = place_member(defects, key);
    int64_t bit = 0, value = 1;

    if (place.value == NULL)
        return true;
    if (!expect_object(&place, keys) || !read_offset(&place, "offset", gpu, &out->offset) ||
        !read_required(&place, "bit", 63, &bit) || !read_member(&place, "value", 0, 1, &value))
        return false;
    out->mask = UINT64_C(1) << bit;
    out->value = value;
    struct place falls = place_member(&place, "falls");
    return !is_coupled || (read_offset(&place, "aggressor", gpu, &gpu->defects.aggressor_offset) &&
                           read_flag(&falls, &gpu->defects.aggressor_falls));
}

static bool read_wrong_sm(const struct place *defects, const struct gpu *gpu, struct bad_sm *out)
{
    static const char *const keys[] = {"sm", "pipe", "one_in", NULL};
    struct place place = place_member(defects, "wrong_sm");
    const char *names[PIPE_COUNT];
    size_t pipe = PIPE_COUNT;
    int64_t id = 0, one_in = 0;

    if (place.value == NULL)
        return true;
    for (enum pipe i = 0; i < PIPE_COUNT; i++)
        names[i] = pipe_name(i);
    if (!expect_object(&place, keys) ||
        !read_required(&place, "sm", gpu_sm_id(gpu, gpu_profile(gpu)->sm_count - 1), &id) ||
        !read_choice(&place, "pipe", names, PIPE_COUNT, &pipe) ||
        !read_member(&place, "one_in", 10000, INT64_C(1000000000000000), &one_in))
        return false;
    *out = (struct bad_sm){(unsigned)id, pipe < PIPE_COUNT ? 1U << pipe : ~0U, (uint64_t)one_in};
    return true;
}

bool read_defects(const struct place *place, struct gpu *gpu)
{
    static const char *const keys[] = {
        "stuck_bit", "coupled_bit", "address_line",    "wrong_sm",        "idle_sms",
        "speed",     "pcie_width",  "pcie_slot_width", "pcie_generation", "corrupt_copies",
        "hang",      "hot",         "allocatable_mib", "xid_under_load",  NULL};
    static const char *const paths[] = {"none", "to_gpu", "from_gpu", "peer"};
    const struct profile *profile = gpu_profile(gpu);
    struct defects *out = &gpu->defects;
    struct place speed_place = place_member(place, "speed");
    struct place hang = place_member(place, "hang"), hot = place_member(place, "hot");
    int64_t line = 0, allocatable_mib = -1;
    size_t path = PATH_NONE;
    double speed = 1;

    if (place->value == NULL)
        return true;
    if (!expect_object(place, keys) || !read_bad_bit(place, "stuck_bit", gpu, &out->stuck) ||
        !read_bad_bit(place, "coupled_bit", gpu, &out->coupled) ||
        !read_member(place, "address_line", 3, 36, &line) ||
        !read_wrong_sm(place, gpu, &out->wrong_sm) ||
        !read_small(place, "idle_sms", profile->sm_count - 1, &out->idle_sms) ||
        !read_number(&speed_place, 0.01, 1, &speed) ||
        !read_small(place, "pcie_width", PCIE_LANES, &out->pcie_width) ||
        !read_small(place, "pcie_slot_width", PCIE_LANES, &out->pcie_slot_width) ||
        !read_small(place, "pcie_generation", profile->pcie_generation, &out->pcie_generation) ||
        !read_choice(place, "corrupt_copies", paths, ARRAY_LEN(paths), &path) ||
        !read_flag(&hang, &out->hangs) || !read_flag(&hot, &out->runs_hot) ||
        !read_member(place, "allocatable_mib", 0, profile->memory_mib, &allocatable_mib) ||
        !read_small(place, "xid_under_load", 999, &out->xid_under_load))
        return false;
    out->ignored_address_mask = line > 0 ? UINT64_C(1) << line : 0;
    out->speed_lost = 1 - speed;
    out->corrupt_copies = (enum copy_path)path;
    out->limits_allocation = allocatable_mib >= 0;
    out->allocatable_bytes = (uint64_t)allocatable_mib * MIB;
    return true;
}
