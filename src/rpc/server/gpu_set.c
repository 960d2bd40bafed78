#include "rpc/server/gpu_set.h"

#include "base/text.h"
#include "sources/nvidia/xid/pci_address.h"

#include <string.h>
#include <strings.h>

static bool is_named(const struct gpu *gpu, struct scalar name)
{
    const struct identity *identity = &gpu->monitor.identity;
    const char *text = name.kind == SCALAR_TEXT ? name.text : "";
    struct pci_address wanted, actual;
    int64_t number;

    if (text[0] == '\0')
        return name.kind == SCALAR_INTEGER && name.integer == gpu->id;
    if (parse_integer(text, 0, MAX_GPUS, &number))
        return number == gpu->id;
    return strcasecmp(text, identity->uuid) == 0 ||
           (pci_address_parse(text, &wanted) && pci_address_parse(identity->bus_id, &actual) &&
            pci_address_equal(&wanted, &actual));
}

static bool add_named(const struct engine *engine, struct scalar name, struct gpu_set *set,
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
    struct buffer shown = {0};
    if (name.kind == SCALAR_TEXT)
        text_append_quoted(&shown, name.text);
    else if (name.kind == SCALAR_NONE)
        buffer_add(&shown, "null");
    else
        buffer_printf(&shown, "%.17g", scalar_number(name).value);
    buffer_printf(error,
                  "there is no GPU %.100s among the engine's %u; give a number, a UUID or a "
                  "bus id",
                  shown.data, count);
    buffer_free(&shown);
    return false;
}

bool gpu_set_parse(const struct engine *engine, const scalar_array *names, struct gpu_set *out,
                   struct buffer *error)
{
    out->all = names->count == 0;
    for (size_t id = 0; id < MAX_GPUS; id++)
        out->has[id] = out->all;
    FOR_EACH(name, *names) {
        if (!add_named(engine, *name, out, error))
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
