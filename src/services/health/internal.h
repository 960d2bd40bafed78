/* The state that the health service's files share. */
#pragma once

#include "services/health/judge.h"
#include "services/health/pci_bus.h"
#include "services/health/saved.h"
#include "services/health/service.h"
#include "sources/nvidia/xid/kernel_log.h"

enum {
    MAX_CARDS = 2 * MAX_GPUS,
    ERRING_ROUNDS = 2, /* in a row make an incident */
};

struct test_failure {
    bool is_open;
    enum check_cause cause;
    int64_t since_wall_ns;
    char evidence[sizeof((struct incident){0}.evidence)];
};

/* A GPU that the node has, or should have. It outlives the engine's `struct gpu`. */
struct card {
    char uuid[VALUE_TEXT_SIZE], name[VALUE_TEXT_SIZE]; /* empty if it has never answered */
    struct pci_address address;
    bool has_address;
    struct gpu *gpu; /* the engine's, or NULL */
    bool is_new;     /* it has just turned up, at an address that no other card had */

    /* While the driver does not list it. */
    bool on_bus, in_log;
    bool is_of_earlier_boot;
    bool is_withheld;  /* from this container or cgroup, or given to another driver */
    bool is_forgotten; /* by an operator */
    bool is_logged_as_missing;
    int64_t missing_since_ns;

    struct health health;
    struct xid_ledger *xids;
    struct test_failure failures[CHECK_TEST_COUNT];
    int64_t lost_since_ns; /* 0 unless it was lost when last heard of; likewise the next */
    int64_t driverless_since_ns;
    int64_t out_until_ns; /* when it was last seen to be either */
    int64_t erring_since_ns;
    uint64_t fed_fields;  /* those that have given a value; see health_field_bit */
    int64_t mig_since_ns; /* 0 while MIG is off */
    int64_t links_whole_ns, links_excused_ns; /* when they last were */
    unsigned erring_rounds, fields_in_error, fields_answered;

    /* The energy counter starts again at a reset, which is how one is told afterwards. */
    double energy_mj;
    int64_t energy_ns;
    int64_t open_until_ns; /* the driver's handle was held from that reading until then */
    bool has_stayed_open;

    int64_t blind_since_ns; /* 0 while Xids can be seen, and before they first could */
    bool has_seen_xids, is_blind_from_restart;
    int64_t last_xid_ns;
    int64_t unwatched_ns;
};

struct health_service {
    struct event_base *loop;
    struct engine *engine;
    struct watch *watches[PACE_COUNT];
    struct {
        const struct watch *watch; /* NULL unless it is the first rule on its field */
        size_t index;              /* of the field in it */
    } feeds[RULE_COUNT];
    const struct health_recorder *recorder; /* or NULL */
    struct event *second_look;
    int64_t refreshed_ns;

    struct card *cards[MAX_CARDS];
    size_t card_count;
    struct card *card_of[MAX_GPUS]; /* by the GPU's id; NULL if it is not known which it is */
    int64_t listed_ns; /* when the driver first listed its GPUs or failed to; 0 until then */
    uint64_t listing;  /* a digest of what the cards were last matched with */
    size_t
        unnamed; /* GPUs that an earlier engine saw listed, and that never said which they were */
    char *host_root;
    bool reads_pci_bus;

    struct kernel_log *kernel_log;
    bool awaits_log, reads_log;
    bool log_was_read; /* by the engine that saved the state */
    int log_error;

    char boot_id[48], driver_version[VALUE_TEXT_SIZE];
    struct backlog_start backlog_start;
    struct memory *memory; /* NULL with no state folder */
    bool has_lost_state;   /* to damage in this boot, and no operator has cleared health since */
    bool has_changed;      /* since it was last saved */
};

static inline bool is_drivers_error(const struct reason *why)
{
    return why != NULL && why->layer == LAYER_DRIVER &&
           (why->status == STATUS_ERROR || why->status == STATUS_IMPLAUSIBLE);
}

struct health_service *service_of(const struct engine *engine);
struct card *card_of(const struct gpu *gpu); /* or NULL */

/* Whether the log is being opened, or its backlog read. */
bool service_is_catching_up(const struct health_service *service);

/* Saves and shows what has changed. */
void service_commit(struct health_service *service);

/* inventory.c: which card is which. Those that add return NULL if there is no room. */
struct card *card_add(struct health_service *service);
void card_remove(struct health_service *service, struct card *card);
struct card *card_with_uuid(const struct health_service *service, const char *uuid);
struct card *card_at(const struct health_service *service, const struct pci_address *address);
struct card *card_at_or_new(struct health_service *service, const struct pci_address *address);
void inventory_identify(struct health_service *service, struct gpu *gpu);
void inventory_look_at_bus(struct health_service *service);
void inventory_update(struct health_service *service);
void inventory_drop_gpu(struct health_service *service, const struct gpu *gpu);
void card_tell(const struct card *card, const char *text); /* in its journal, or the log */
bool card_is_unlisted(const struct card *card);            /* and should be here */

/* readings.c: what the engine's replies and lanes say of a card. */
void readings_take(struct health_service *service, struct card *card, const struct reply *reply);
void readings_follow_lanes(struct health_service *service, struct card *card);
void card_note_reset(struct card *card, int64_t at_ns, const char *evidence);
void card_note_return(struct card *card, int64_t out_until_ns);

/* verdict.c: the fields that rest on Xids or on the verdict. */
bool verdict_derive(const struct gpu *gpu, const struct field *field, struct reading *out);

/* test_failures.c */
void test_failures_report(const struct card *card, struct health_report *report);

/* xids.c */
void xids_start(struct health_service *service);
void xids_take_log(void *context, int fd, int error);
void xids_take_event(void *context, struct gpu *gpu, const struct xid *xid);
void xids_take_layout(struct health_service *service, struct card *card);
void xids_follow_watch(struct health_service *service, struct card *card);

/* memory.c: when the state is read and written. */
void memory_open(struct health_service *service, const struct health_settings *settings);
bool memory_is_unread(const struct health_service *service); /* a saved state may hold incidents */
void memory_save(struct health_service *service);
void memory_close(struct health_service *service);

/* saved.c: the caller frees a saved state's arena. */
struct saved_state state_save(const struct health_service *service, const struct log_place *place);
bool state_restore(struct health_service *service, const struct saved_state *saved);
