#include "rpc/server/gpu_set.h"

#include "sources/nvidia/xid/pci_address.h"

#include <string.h>
#include <strings.h>

static bool is_named(const struct gpu *gpu, const json_t *name)
{
    const struct identity *identity = &gpu->monitor.identity;
    const char *text = json_string_value(name);
    struct pci_address wanted, actual;
    int64_t number;

    if (text == NULL || text[0] == '\0')
        return json_is_integer(name) && json_integer_value(name) == gpu->id;
    if (parse_integer(text, 0, MAX_GPUS, &number))
        return number == gpu->id;
    return strcasecmp(text, identity->uuid) == 0 ||
           (pci_address_parse(text, &wanted) && pci_address_parse(identity->bus_id, &actual) &&
            pci_address_equal(&wanted, &actual));
}

static bool add_named(const struct engine *engine, const json_t *name, struct gpu_set *set,
                      struct buffer *error)
{
    unsigned count = 0;

    FOR_EACH_GPU(gpu, engine) {
        count++;
        if (is_named(gpu, name)) {
            set->has[gpu->id] = true;
            return true;
        }
    }
    char *text = json_dumps(name, JSON_ENCODE_ANY | JSON_COMPACT);
    buffer_printf(error,
                  "there is no GPU %.100s among the engine's %u; give a number, a UUID or a "
                  "bus id",
                  text != NULL ? text : "", count);
    free(text);
    return false;
}

bool gpu_set_parse(const struct engine *engine, const json_t *names, struct gpu_set *out,
                   struct buffer *error)
{
    size_t count = json_array_size(names);

    out->all = names == NULL;
    for (size_t id = 0; id < MAX_GPUS; id++)
        out->has[id] = out->all;
    if (names != NULL && (count == 0 || count > MAX_GPUS)) {
        buffer_printf(error, "\"gpus\" must be an array of 1 to %d GPUs", MAX_GPUS);
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        if (!add_named(engine, json_array_get(names, i), out, error))
            return false;
    }
    return true;
}

struct selector gpu_set_selector(const struct gpu_set *set)
{
    struct selector selector = {.kind = 'g'};

    for (unsigned id = 0; !set->all && id < MAX_GPUS; id++) {
        if (set->has[id])
            selector_append(&selector, id);
    }
    return selector;
}
