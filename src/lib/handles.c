#include "lib/handles.h"

enum {
    SLOT_COUNT = 4096
};

/* A handle is a serial number times SLOT_COUNT, plus the position of its slot. */
static struct handle_slot {
    warpgauge_handle handle; /* 0 while the slot is free */
    const struct handle_kind *kind;
    void *object;
} slots[SLOT_COUNT];

warpgauge_result handle_issue(const struct handle_kind *kind, void *object,
                              const struct library_call *call)
{
    static uint64_t serial;

    for (size_t at = 0; at < SLOT_COUNT; at++) {
        if (slots[at].handle == 0) {
            slots[at] = (struct handle_slot){++serial * SLOT_COUNT + at, kind, object};
            *(warpgauge_handle *)call->out = slots[at].handle;
            return WARPGAUGE_OK;
        }
    }
    kind->release(object);
    return guard_fail(WARPGAUGE_NO_ROOM, "%d handles are open, which is the limit", SLOT_COUNT);
}

static struct handle_slot *find_slot(warpgauge_handle handle)
{
    struct handle_slot *slot = &slots[handle % SLOT_COUNT];

    if (handle != 0 && slot->handle == handle)
        return slot;
    guard_fail(WARPGAUGE_BAD_HANDLE, "the handle is not open");
    return NULL;
}

void *handle_object(const struct handle_kind *kind, const struct library_call *call)
{
    const struct handle_slot *slot = find_slot(call->handle);

    if (slot == NULL)
        return NULL;
    if (slot->kind == kind)
        return slot->object;
    guard_fail(WARPGAUGE_BAD_HANDLE, "the handle is %s, not %s", slot->kind->name, kind->name);
    return NULL;
}

static warpgauge_result close_handle(const struct library_call *call)
{
    struct handle_slot *slot = find_slot(call->handle);

    if (slot == NULL)
        return WARPGAUGE_BAD_HANDLE;
    slot->handle = 0;
    slot->kind->release(slot->object);
    return WARPGAUGE_OK;
}

warpgauge_result warpgauge_close(warpgauge_handle handle)
{
    return guard_run(close_handle, &(struct library_call){.handle = handle});
}
