#include "sources/nvidia/abi/library.h"

#include "sources/nvidia/abi/call.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static shim_entry *wrap;

static enum status open_shim(struct reason *why)
{
    const char *path = secure_getenv(SHIM_VARIABLE);

    if (path == NULL || wrap != NULL)
        return STATUS_OK;
    void *shim = dlopen(path, RTLD_NOW);
    void *entry = shim != NULL ? dlsym(shim, SHIM_ENTRY) : NULL;
    if (entry == NULL)
        return reason_set_cause(why, CAUSE_NO_SHIM, "the fault-injection shim: %s", dlerror());
    memcpy(&wrap, &entry, sizeof(wrap));
    return STATUS_OK;
}

void *library_open(const char *name, enum cause cause, struct reason *why)
{
    if (open_shim(why) != STATUS_OK)
        return NULL;
    call_enter("dlopen");
    void *library = dlopen(name, RTLD_LAZY);
    call_leave(0);
    if (library != NULL)
        return library;
    const char *error = dlerror();
    /* The loader gives no code for a lack of memory, so its words are all that there is. */
    if (strstr(error, "failed to map segment") == NULL) {
        reason_set_cause(why, cause, "%s", error);
    } else {
        reason_set(why, STATUS_ERROR, "%s", error);
        why->layer = LAYER_ENGINE;
    }
    /* Frees the message now. Left to the thread's end, it is lost if the worker exits just then. */
    dlerror();
    return NULL;
}

void library_bind(void *library, const char *symbol, void *slot)
{
    void *address = dlsym(library, symbol);

    if (address != NULL && wrap != NULL)
        address = wrap(symbol, address);
    memcpy(slot, &address, sizeof(address));
}

enum status library_explain(const struct result_meaning *meanings, size_t count, int code,
                            struct reason *why)
{
    struct result_meaning meaning = {code, "an error", STATUS_ERROR, LAYER_DRIVER, NULL};

    for (size_t i = 0; i < count; i++) {
        if (meanings[i].code == code)
            meaning = meanings[i];
    }
    reason_set(why, meaning.status, "%s returned %s (%d)%s%s", call_last_name(), meaning.name, code,
               meaning.hint ? ": " : "", meaning.hint ? meaning.hint : "");
    why->layer = meaning.layer;
    why->code = code;
    return meaning.status;
}
