/* The simulated machine: a file that every process maps, and that outlasts them all. */
#pragma once

#include "world/defects.h"
#include "world/load.h"
#include "world/profile.h"

#include <sys/types.h>

#define WORLD_VARIABLE "WARPGAUGE_SIM_WORLD"
#define WORLD_OFFSET ((off_t)1 << 20) /* the fault table comes first */

/* Marks the functions that a stand-in library offers. */
#define EXPORTED __attribute__((visibility("default")))

enum {
    MAX_GPUS = 128,
    MAX_UNSUPPORTED = 32,
    MAX_FIELD_SETTINGS = 64,
    MAX_PROCESSES = 40,
    UUID_BYTES = 16,
    MIG_SLICES = 7,
    PCIE_LANES = 16,
};

struct field_setting {
    unsigned id;
    bool supported;
    int64_t value;
};

enum process_kind {
    DOES_COMPUTE = 1 << 0,
    DOES_GRAPHICS = 1 << 1,
};

struct process {
    unsigned pid, kinds;
    unsigned instance; /* its id, which counts while MIG is on */
    unsigned utilization, sampled_pid;
    int64_t memory_mib; /* negative if the driver does not say */
    char name[96];      /* empty likewise */
};

struct instance {
    atomic_uint birth; /* unique on its GPU; 0 for an empty place */
    unsigned id, slices, memory_mib, compute_instances;
    char profile[24];
    struct timeline timeline;
};

struct gpu {
    unsigned index, slot;
    unsigned profile;
    unsigned features;
    char name[64];
    char uuid[48];
    unsigned char uuid_bytes[UUID_BYTES];
    double flood_bytes_per_s;
    unsigned minor;
    double power_limit_w;
    unsigned compute_mode;
    bool persistence, sparse_sm_ids;
    struct defects defects;

    unsigned unsupported_count, field_count;
    char unsupported[MAX_UNSUPPORTED][64];
    struct field_setting fields[MAX_FIELD_SETTINGS];
    unsigned process_count;
    struct process processes[MAX_PROCESSES];

    atomic_int last_owner; /* a pid, cleared by a clean release */
    atomic_uint sessions, unclean_exits;

    struct timeline timeline;
    int64_t cooled_ns;    /* when the power and heat of CUDA's last work will be gone */
    double joules_before; /* added to the timeline's energy; negative after a reset */
    uint32_t links_down;

    atomic_bool mig_on;
    unsigned births;
    struct instance instances[MIG_SLICES];
};

struct world {
    char magic[16];
    uint32_t version, gpu_size;
    int64_t start_ns; /* monotonic, like every time in the world */
    unsigned driver;
    bool profiling_admin_only;
    bool long_process_records;
    unsigned gpu_count;
    struct gpu gpus[];
};

/* Grows the file to hold a world with these GPUs, all zeroed. NULL and errno on failure. */
struct world *world_create(int fd, unsigned gpu_count);

/* NULL if the file is not a world of this version. */
struct world *world_map(int fd);
void world_unmap(struct world *world);

/* Whether the file is a world of any version. */
bool world_recognize(int fd);

/* The world that WORLD_VARIABLE names, or NULL; and its descriptor. */
struct world *world_current(void);
int world_current_fd(void);

/* From monotonic time to the time of day. Every process gets the same, to a microsecond or so. */
int64_t world_wall_offset_ns(void);

static inline const struct profile *gpu_profile(const struct gpu *gpu)
{
    return &profiles[gpu->profile];
}

static inline double gpu_joules(const struct gpu *gpu, int64_t at_ns)
{
    return gpu->joules_before + timeline_total(&gpu->timeline, at_ns).of[Q_POWER_W];
}

static inline bool gpu_has(const struct gpu *gpu, unsigned features)
{
    return (gpu->features & features) == features;
}

static inline unsigned gpu_sm_id(const struct gpu *gpu, unsigned sm)
{
    return gpu->sparse_sm_ids ? sm + sm / 2 : sm;
}

static inline unsigned gpu_pcie_slot_width(const struct gpu *gpu)
{
    return gpu->defects.pcie_slot_width != 0 ? gpu->defects.pcie_slot_width : PCIE_LANES;
}

static inline unsigned gpu_pcie_width(const struct gpu *gpu)
{
    return gpu->defects.pcie_width != 0 ? gpu->defects.pcie_width : gpu_pcie_slot_width(gpu);
}

static inline unsigned gpu_pcie_generation(const struct gpu *gpu)
{
    unsigned lowered = gpu->defects.pcie_generation;

    return lowered != 0 ? lowered : gpu_profile(gpu)->pcie_generation;
}
