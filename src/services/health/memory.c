/* When the health state is read from the state folder, and when it is written there. */
#include "services/health/internal.h"
#include "services/health/state_file.h"

#include <event2/event.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#define PREDECESSOR_WAIT_NS (5 * SECOND)
#define REREAD_NS (2 * SECOND)
/* It bounds how far a SIGKILL can overstate the time in which Xids were not watched. */
#define HEARTBEAT_NS (60 * SECOND)
/* Once the second report of an Xid is no longer due, the next engine must not wait for it. */
#define SETTLING_NS ((XID_PAIRING_SECONDS + 2) * SECOND)
/* A change is saved before it is shown, but a storm of Xids is not a storm of writes. */
#define SAVE_COST_NS (100 * MS)
#define SAVE_CREDIT_NS (100 * SAVE_COST_NS)

struct memory {
    struct state_file *file;
    struct event *timer;
    bool only_reads;
    bool is_read;   /* until then it must not be overwritten */
    bool is_behind; /* a change has had to wait */
    bool has_settled;
    int64_t spent_until_ns;
    struct log_place place; /* as last saved */
    uint64_t inventory;     /* a digest of the GPUs in the backup */
};

static void read_boot_id(struct health_service *service)
{
    struct buffer text = {0};
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/proc/sys/kernel/random/boot_id",
             service->host_root != NULL ? service->host_root : "");
    if (buffer_read_file(&text, path, sizeof(service->boot_id) - 1) == 0 && text.data != NULL)
        text_copy(service->boot_id, strcspn(text.data, "\n") + 1, text.data);
    buffer_free(&text);
}

static bool take_state(void *context, const struct saved_state *state)
{
    struct health_service *service = context;
    const struct backlog_start *start = &service->backlog_start;

    if (!state_restore(service, state))
        return false;
    if (!service->reads_log || start->place.kind != PLACE_FILE || !start->is_of_this_boot)
        return true;
    /* The state comes late, and the log was begun without its place. Count again from there. */
    for (size_t i = 0; i < service->card_count; i++) {
        xid_ledger_free(service->cards[i]->xids);
        service->cards[i]->xids = xid_ledger_new();
    }
    kernel_log_free(service->kernel_log);
    bool is_restored = state_restore(service, state);
    xids_start(service);
    return is_restored;
}

static void wake_after(struct memory *memory, int64_t delay_ns)
{
    struct timeval delay = clock_timeval(delay_ns);

    evtimer_add(memory->timer, &delay);
}

static void read_state(struct health_service *service)
{
    struct memory *memory = service->memory;

    memory->is_read = state_file_read(memory->file, take_state, service, !memory->only_reads);
    memory->place = service->backlog_start.place;
    /* Each engine makes a backup, so one from an earlier boot shows that no incident is lost. */
    if (state_file_was_damaged(memory->file))
        service->has_lost_state =
            service->backlog_start.is_of_this_boot || service->card_count == 0;
    if (!memory->is_read)
        wake_after(memory, REREAD_NS);
}

static uint64_t digest_inventory(const struct health_service *service)
{
    uint64_t digest = 0;

    for (size_t i = 0; i < service->card_count; i++) {
        digest = digest * 31 + service->cards[i]->is_forgotten;
        for (const char *at = service->cards[i]->uuid; *at != '\0'; at++)
            digest = digest * 1000003 + (unsigned char)*at;
    }
    return digest;
}

/* False within a line of the log, where no place would agree with the counts. */
static bool find_place(const struct health_service *service, struct log_place *place)
{
    *place = (struct log_place){.kind = PLACE_NONE};
    if (service_is_catching_up(service))
        return false;
    if (service->reads_log)
        return kernel_log_place(service->kernel_log, place);
    if (service->backlog_start.is_of_this_boot)
        *place = service->memory->place;
    return true;
}

static void write_state(struct health_service *service, int64_t again_ns)
{
    struct memory *memory = service->memory;
    uint64_t inventory = digest_inventory(service);
    struct log_place place;

    memory->is_behind = !find_place(service, &place);
    wake_after(memory, memory->is_behind ? SAVE_COST_NS : again_ns);
    if (memory->is_behind)
        return;
    bool lasting = service->listed_ns != 0 && inventory != memory->inventory;
    state_file_write(memory->file, state_save(service, &place), lasting);
    memory->place = place;
    memory->inventory = lasting ? inventory : memory->inventory;
}

void memory_save(struct health_service *service)
{
    struct memory *memory = service->memory;
    int64_t now_ns = clock_now_ns();

    if (memory == NULL || memory->only_reads || !memory->is_read)
        return;
    memory->spent_until_ns = max_i64(memory->spent_until_ns, now_ns);
    if (memory->spent_until_ns - now_ns < SAVE_CREDIT_NS) {
        memory->spent_until_ns += SAVE_COST_NS;
        memory->has_settled = false;
        write_state(service, SETTLING_NS);
    } else if (!memory->is_behind) {
        memory->is_behind = true;
        wake_after(memory, SAVE_COST_NS);
    }
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    struct health_service *service = context;
    struct memory *memory = service->memory;
    struct log_place place;

    (void)fd;
    (void)what;
    if (!memory->is_read) {
        read_state(service);
        service->has_changed |= memory->is_read;
        inventory_update(service);
        service_commit(service);
    } else if (memory->is_behind) {
        write_state(service, SETTLING_NS);
    } else if (!memory->has_settled || !find_place(service, &place) || place.kind == PLACE_NONE ||
               !service->reads_log || place.position != memory->place.position) {
        memory->has_settled = true;
        write_state(service, HEARTBEAT_NS);
    } else {
        wake_after(memory, HEARTBEAT_NS);
    }
}

void memory_open(struct health_service *service, const struct health_settings *settings)
{
    if (settings->state_folder == NULL)
        return;
    struct memory *memory = service->memory = xcalloc(1, sizeof(*memory));
    memory->file = state_file_new(settings->state_folder);
    memory->timer = evtimer_new(service->loop, on_timer, service);
    memory->only_reads = settings->only_reads_state;
    read_boot_id(service);
    if (!memory->only_reads)
        state_file_lock(memory->file, PREDECESSOR_WAIT_NS);
    read_state(service);
}

void memory_close(struct health_service *service)
{
    struct memory *memory = service->memory;

    if (memory == NULL)
        return;
    if (memory->is_read && !memory->only_reads)
        write_state(service, HEARTBEAT_NS);
    state_file_free(memory->file);
    event_free(memory->timer);
    free(memory);
    service->memory = NULL;
}

bool memory_is_unread(const struct health_service *service)
{
    return service->memory != NULL && !service->memory->is_read;
}

bool health_is_saved(const struct engine *engine)
{
    const struct memory *memory = service_of(engine)->memory;

    return memory == NULL || (memory->is_read && !memory->only_reads && !memory->is_behind &&
                              state_file_is_written(memory->file));
}

bool health_has_all_xids(const struct gpu *gpu)
{
    const struct health_service *service = service_of(gpu->engine);

    return card_of(gpu) != NULL && !service_is_catching_up(service) && !memory_is_unread(service);
}
