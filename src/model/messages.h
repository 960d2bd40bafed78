/* What the engine and its workers say to each other. Both ends are always the same build. */
#pragma once

#include "model/fields/field.h"
#include "model/fields/measurement.h"
#include "model/fields/processes.h"
#include "model/source.h"

enum {
    MAX_GPUS = 128,
    MAX_INSTANCES = 8, /* on one GPU */
    MAX_ENTITIES = MAX_GPUS * (1 + MAX_INSTANCES),
    REQUEST_MAX_FIELDS = 768,
    REPLY_MAX_MEASUREMENTS = 48,
    REPLY_MAX_XIDS = 256,
    MAX_POWER_SAMPLES = 128,
    XID_WAIT_MS = 10000,
    SLOW_XID_WAIT_MS = 120000, /* under a slow driver, where every call costs a reading */
};

/* A worker's traces: one for each lane, then one for its initialisation. */
enum {
    LANE_COUNT = MAX_ENTITIES * SOURCE_COUNT,
    START_TRACE = LANE_COUNT,
    TRACE_COUNT,
};

/* The launcher runs `warpgauge worker nvml|pm`. */
#define WORKER_COMMAND "worker"

/* The descriptors that a worker inherits. */
enum {
    WORKER_SOCKET_FD = 3,
    WORKER_TRACES_FD = 4,
};

static inline unsigned lane_number(unsigned slot, enum source source)
{
    return slot * SOURCE_COUNT + source;
}

/* A MIG GPU instance. */
struct instance {
    unsigned id;
    char uuid[64]; /* of its first MIG device */
    char profile[28];
};

/* Each has a UUID of its own, by which a pod or a job may hold a part of a GPU instance. */
struct compute_instances {
    unsigned count;
    struct compute_instance {
        unsigned instance_id; /* of the GPU instance that it is in */
        unsigned id;          /* within that */
        char uuid[44];
        char profile[28];
    } items[MAX_INSTANCES];
};

struct layout {
    bool known, mig_on;
    unsigned capacity, count;
    struct instance instances[MAX_INSTANCES]; /* in the order in which DCGM numbers them */
    struct compute_instances compute_instances;
};

struct identity {
    char uuid[VALUE_TEXT_SIZE], name[VALUE_TEXT_SIZE], bus_id[32];
    unsigned index;           /* NVML's, which can change when the driver is reloaded */
    unsigned architecture;    /* NVML's; UINT_MAX if it does not say */
    struct instance instance; /* zeroed for the GPU as a whole */
};

static inline bool is_instance(const struct identity *identity)
{
    return identity->instance.uuid[0] != '\0';
}

struct pm_options {
    int64_t decode_every_ns;
    size_t buffer_bytes;
    bool force_sysclk;
    bool apart; /* use small sets */
};

enum request_kind {
    REQUEST_OPEN, /* closes what was open first */
    REQUEST_COLLECT,
    REQUEST_CLOSE,
    REQUEST_DEFINE, /* names the catalog field fields[0]; it gets no reply */
    REQUEST_PING,   /* the worker answers with REPLY_ALIVE, whatever the lanes are doing */
};

enum {
    PEER_UNFIT = -1,
    PEER_OPENING = -2,
};

struct request {
    enum request_kind kind;
    unsigned lane;
    uint32_t serial;
    struct identity gpu; /* until the UUID is known, only the index counts */
    struct pm_options pm;
    bool rotate;       /* pm: move on to the next set afterwards */
    bool closer_look;  /* gpm: spend what it takes to see whether the graphics engine is working */
    bool after_stall;  /* gpm: nothing from before the last look for signs of life may count */
    bool read_layout;  /* nvml: however recently it was read */
    bool for_recorder; /* nvml, gpm: nobody else waits for it, so it is to cost the least */
    bool list_processes;     /* nvml: without what costs much to find out about them */
    bool renew_processes;    /* nvml: the kept list no longer holds */
    bool read_power_samples; /* nvml */
    bool driver_is_slow;     /* nvml, events: leave out the calls that can wait */
    int16_t peers[MAX_GPUS]; /* NVML's index of each GPU that may be asked about, or a PEER_ */
    char catalog_name[FIELD_NAME_SIZE];
    size_t guest_count;        /* nvml: the last so many fields are due only to guests */
    int64_t guest_patience_ns; /* what one of those may take */
    size_t field_count;
    uint16_t fields[REQUEST_MAX_FIELDS]; /* nvml: the most urgent first */
};

/* Signs of life from just after a profiling window: they show whether it can be trusted. */
struct evidence {
    bool present;
    bool flat;       /* every counter stood exactly still, PCIe and DRAM included */
    double activity; /* of the graphics engine or the SMs; negative if it was not measured */
    double link_bytes_per_s;
};

/* The driver's own record of the last few seconds, oldest first. */
struct power_samples {
    unsigned count;
    struct power_sample {
        uint32_t age_us, milliwatts;
    } items[MAX_POWER_SAMPLES];
};

enum reply_kind {
    REPLY_STARTED, /* once, unasked: the libraries are loaded, or why not */
    REPLY_PART,    /* measurements; more follow */
    REPLY_DONE,
    REPLY_ALIVE,
};

struct reply {
    enum reply_kind kind;
    unsigned lane;
    uint32_t serial;
    struct reason why; /* after a failure the lane is closed */

    unsigned gpu_count;            /* started */
    char library[VALUE_TEXT_SIZE]; /* started: the driver's version, or CUPTI's path */
    struct identity gpu;           /* nvml: opened, or when more of it is known */
    struct layout layout;          /* nvml, for a whole GPU */
    bool cut_short;                /* nvml: the fields that it leaves out were put off */
    uint16_t given_up;             /* nvml: except this one, or 0 */
    char chip[16];                 /* pm, opened */
    unsigned set_count;            /* pm */
    bool overflow;                 /* pm */
    unsigned dropped;              /* impossible values that were left out of the means */
    struct evidence evidence;
    unsigned xid_count;
    struct reported_xid {
        uint16_t code;
        uint16_t instance; /* the MIG instance's id, or UINT16_MAX */
    } xids[REPLY_MAX_XIDS];
    struct process_list processes; /* nvml, with a valid measurement of FIELD_PROCESSES */
    bool lists_processes;          /* or, without their utilisation, with this */
    struct power_samples power;

    unsigned count;
    struct measurement measurements[REPLY_MAX_MEASUREMENTS]; /* only `count` are sent */
};

size_t reply_size(const struct reply *reply);

/* Checks a received reply's size, counts, enums and flags, and makes its text and numbers safe. */
bool reply_sanitize(struct reply *reply, size_t size);
