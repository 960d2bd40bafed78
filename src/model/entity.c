#include "model/entity.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

static const struct entity_kind_row rows[] = {
    [ENTITY_GPU] = {"gpu", "GPU", {"gpu", "g"}, "GPU", "GPU", 1, ENTITY_GPU},
    [ENTITY_GPU_INSTANCE] =
        {"gpu_instance", "GPU instance", {"instance", "i"}, "GPU_I", "GPU-I", 4, ENTITY_GPU},
    [ENTITY_COMPUTE_INSTANCE] = {"compute_instance",
                                 "compute instance",
                                 {"compute_instance", "c", "ci"},
                                 "GPU_CI",
                                 "GPU-CI",
                                 5,
                                 ENTITY_GPU_INSTANCE},
    [ENTITY_LINK] = {"link", "link", {"link", "l"}, "LINK", "LINK", 6, ENTITY_GPU},
};
_Static_assert(ARRAY_LEN(rows) == ENTITY_KIND_COUNT, "a kind of entity has no row");

#define GPU_LINK_PREFIX "gpu_link:"

const struct entity_kind_row *entity_kind_row(enum entity_kind kind)
{
    return &rows[kind];
}

bool entity_kind_by_name(const char *name, enum entity_kind *kind)
{
    for (enum entity_kind each = 0; each < ENTITY_KIND_COUNT; each++) {
        if (strcmp(rows[each].name, name) == 0) {
            *kind = each;
            return true;
        }
    }
    return false;
}

bool entity_kind_by_dcgm_group(unsigned group, enum entity_kind *kind)
{
    for (enum entity_kind each = 0; each < ENTITY_KIND_COUNT; each++) {
        if (rows[each].dcgm_group == group) {
            *kind = each;
            return true;
        }
    }
    return false;
}

const char *entity_kind_by_prefix(const char *text, enum entity_kind *kind)
{
    size_t length = strcspn(text, ":");

    for (enum entity_kind each = 0; text[length] == ':' && each < ENTITY_KIND_COUNT; each++) {
        for (size_t i = 0; i < ARRAY_LEN(rows[each].prefixes); i++) {
            const char *prefix = rows[each].prefixes[i];
            if (prefix != NULL && strlen(prefix) == length &&
                strncasecmp(prefix, text, length) == 0) {
                *kind = each;
                return text + length + 1;
            }
        }
    }
    return NULL;
}

bool entity_kind_is_within(enum entity_kind kind, enum entity_kind outer)
{
    while (kind != outer && rows[kind].parent != kind)
        kind = rows[kind].parent;
    return kind == outer;
}

struct entity_ref entity_ref_of_link(unsigned gpu, unsigned number)
{
    return (struct entity_ref){ENTITY_LINK, gpu << 24 | number << 8 | rows[ENTITY_GPU].dcgm_group};
}

unsigned entity_link_gpu(struct entity_ref link)
{
    return link.id >> 24;
}

unsigned entity_link_number(struct entity_ref link)
{
    return link.id >> 8 & UINT16_MAX;
}

static bool parse_gpu_link(const char *text, struct entity_ref *ref)
{
    char gpu_text[4];
    int64_t gpu, number;
    int length = 0;

    if (sscanf(text, "%3[0-9]:%n", gpu_text, &length) != 1 || length == 0 ||
        !parse_integer(gpu_text, 0, INT8_MAX, &gpu) ||
        !parse_integer(text + length, 0, UINT16_MAX, &number))
        return false;
    *ref = entity_ref_of_link((unsigned)gpu, (unsigned)number);
    return true;
}

bool entity_ref_parse(const char *text, struct entity_ref *ref)
{
    enum entity_kind kind = ENTITY_GPU;
    const char *after_prefix = entity_kind_by_prefix(text, &kind);
    int64_t id;

    if (strncasecmp(text, GPU_LINK_PREFIX, strlen(GPU_LINK_PREFIX)) == 0)
        return parse_gpu_link(text + strlen(GPU_LINK_PREFIX), ref);
    if (!parse_integer(after_prefix != NULL ? after_prefix : text, 0, INT32_MAX, &id))
        return false;
    *ref = (struct entity_ref){kind, (unsigned)id};
    return true;
}

const char *entity_ref_format(struct entity_ref ref, char text[ENTITY_TEXT_SIZE])
{
    unsigned gpu = entity_link_gpu(ref), number = entity_link_number(ref);

    if (entity_ref_equal(ref, entity_ref_of_link(gpu, number)))
        snprintf(text, ENTITY_TEXT_SIZE, GPU_LINK_PREFIX "%u:%u", gpu, number);
    else
        snprintf(text, ENTITY_TEXT_SIZE, "%s:%u", rows[ref.kind].prefixes[0], ref.id);
    return text;
}
