/*
 * Everything that is decided about one GPU or MIG instance: what to ask which source and when, what
 * to believe, and how to recover. It takes replies and a clock and returns actions; it does no I/O.
 */
#pragma once

#include "engine/policy/recovery.h"
#include "model/hold.h"
#include "sources/nvidia/sampler/liveness.h"
#include "store/store.h"

enum lane_phase {
    LANE_CLOSED,
    LANE_OPENING,
    LANE_READY,
    LANE_COLLECTING,
    LANE_CLOSING,
};

struct lane {
    enum lane_phase phase;
    uint32_t serial;
    int64_t sent_ns;
    int64_t took_ns;             /* to answer the latest request */
    bool sent_as_slow;           /* the latest request said that the driver is slow */
    bool sent_for_recorder;      /* and for nobody else */
    int64_t answered_request_ns; /* when the latest collection that was answered was sent */
    bool in_use;                 /* some field that a client watches comes from it */
    bool wanted;                 /* and nothing stands in its way */
    bool has_opened;             /* ever */
    bool must_close, needs_new_worker;
    int64_t open_at_ns, collect_at_ns, not_before_ns;

    const struct reason *failure;        /* NULL once it has given a believed reading again */
    const struct reason *stuck;          /* shown like a failure, but quiet and with no back-off */
    const struct reason *logged_refusal; /* so that asking again, as after a resume, is quiet */
    bool checking; /* a fresh session is to confirm or refute suspicious zeros */
    int64_t failed_ns, success_ns;
    int64_t failed_request_ns; /* when the latest that failed was sent */
    int64_t rebuild_at_ns;     /* for trouble that does not stop the other fields */
    unsigned failed_rounds;    /* rounds in a row in which some field failed */
    struct backoff recovery, field_recovery;
    struct liveness liveness;
    struct evidence unjudged; /* present while its verdict waits for a fresh utilisation */
    uint64_t restarts, dropped;
};

struct pm_state {
    int64_t opened_ns;
    char chip[16];
    unsigned set_count, turns;
    int64_t turn_ends_ns;
    unsigned overflows;
    int64_t overflow_ns;
    struct pm_options options; /* as they should be now */
    uint64_t signature, open_signature;
    int64_t interval_ns; /* the shortest that anyone watches at */
};

enum happening {
    HAPPENED_FAULT,
    HAPPENED_CHECK,
    HAPPENED_REBUILD,
    HAPPENED_NEW_WORKER,
    HAPPENED_RECOVERY,
    HAPPENED_MISSING, /* one field, while its source works */
    HAPPENED_XID,
    HAPPENED_CONTROL,
};

struct note {
    enum happening what;
    enum source source;        /* SOURCE_COUNT if it is about the whole GPU */
    const struct reason *why;  /* or NULL */
    const struct field *field; /* or NULL */
    int64_t outage_ns;         /* for a recovery */
};

struct monitor_settings {
    bool use_gpm, use_pm;
    bool force_sysclk;
    size_t buffer_cap_bytes;
};

struct mig_state {
    bool on;             /* the GPU is in MIG mode, so it has no utilisation */
    bool link_has_moved; /* its PCIe counters, the one sign of life, work in this mode */
    bool layout_is_due;  /* a GPU's is to be read at once */
    const struct reason *gpu_failure; /* for an instance, that of its GPU's device lane */
};

struct monitor {
    struct monitor_settings settings;
    struct identity identity; /* the UUID is empty until the GPU has answered */
    struct store *store;
    struct lane lanes[SOURCE_COUNT];
    struct pm_state pm;
    struct mig_state mig;
    uint32_t links_seen; /* the NVLinks that have been up on this card */
    enum hold hold;
    bool node_released;        /* some GPU is, and NVML cannot run without opening it */
    int64_t list_processes_ns; /* when the recorder next wants them */
    bool wants_power_samples;
    bool doubts_processes; /* the list that the worker keeps */
    int64_t alert_until_ns;
    bool alert_is_put_off;
    int64_t refusals_expire_ns, refusals_wake_ns; /* the first, and the first worth waking for */
    /* Told of each change of state, never of a repeat. */
    void (*on_note)(void *context, const struct note *note);
    void *context;
};

void monitor_init(struct monitor *monitor, const struct monitor_settings *settings,
                  unsigned nvml_index, int64_t epoch_ns);
void monitor_clear(struct monitor *monitor);

/* Call after changing the settings, the hold or the MIG state, or adding or freeing a view of the
 * store. */
void monitor_refresh(struct monitor *monitor);

enum action {
    ACTION_NONE,
    ACTION_SEND,
    ACTION_NEW_WORKER,
};

/* Ends intervals and expires old readings. Then ask each lane for actions until it has none. */
void monitor_tick(struct monitor *monitor, int64_t now_ns);
enum action monitor_next(struct monitor *monitor, enum source source, int64_t now_ns,
                         struct request *request);
int64_t monitor_wake_ns(const struct monitor *monitor);

/* False if the reply answers a request that has been given up. */
bool monitor_take_reply(struct monitor *monitor, enum source source, const struct reply *reply,
                        int64_t now_ns);

/* The lane's worker is gone: through this lane's fault, or with NULL through none of its own. */
void monitor_lose_worker(struct monitor *monitor, enum source source, const struct reason *why,
                         int64_t now_ns);

/* The lane's call had not returned when its worker was given up. That shows until it next works. */
void monitor_note_stuck(struct monitor *monitor, enum source source, const struct reason *why);

/* Checks everything at once, and keeps a close watch for a while. */
void monitor_alert(struct monitor *monitor, int64_t now_ns);

/* Has the source make its calls again, to show whether the driver answers for this GPU. */
void monitor_collect_now(struct monitor *monitor, enum source source, int64_t now_ns);

/* Asks for the utilisation, which is evidence whether it is watched or not. */
void monitor_want_utilisation(struct monitor *monitor, int64_t now_ns);

/* Forgets failures and refusals, so that everything is tried again now. */
void monitor_forgive(struct monitor *monitor);

static inline bool monitor_is_identified(const struct monitor *monitor)
{
    return monitor->identity.uuid[0] != '\0';
}

static inline bool lane_is_waiting(const struct lane *lane)
{
    return lane->phase != LANE_CLOSED && lane->phase != LANE_READY;
}

static inline bool lane_lost_its_worker(const struct lane *lane)
{
    return lane->failure != NULL &&
           (lane->failure->status == STATUS_HUNG || lane->failure->status == STATUS_CRASHED);
}

/* Whether it hangs or crashes through its GPU's own fault, and not the driver's or ours. */
static inline bool lane_is_blamed(const struct lane *lane)
{
    return lane_lost_its_worker(lane) && lane->failure->layer == LAYER_CHIP;
}

/* What keeps the lane from giving readings, or NULL. */
const struct reason *monitor_obstacle(const struct monitor *monitor, enum source source);
