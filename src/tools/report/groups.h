/* One GPU's work, added up by NVTX range, by CUDA graph and by process. */
#pragma once

#include "base/buffer.h"
#include "tools/report/run_source.h"

enum {
    MOST_GROUPS = 1000 /* of ranges, and of graphs */
};

struct work_group {
    const char *name;        /* a range's, after those around it: "step/forward" */
    uint32_t process, graph; /* where they apply */
    int64_t calls, kernels;  /* `calls` and `host_ns` are a range's own */
    double host_ns, gpu_ns;  /* a range's GPU time includes that of the ranges within it */
};

typedef ARRAY_OF(struct work_group) work_group_array;

/* Each list has the most GPU time first. */
struct work_groups {
    struct arena arena;
    work_group_array ranges, graphs, processes;
    int64_t launch_count, range_count;
};

/* It also gives every operation to the source. `damage` is set only if there is some. */
void groups_read(struct work_groups *groups, struct run_source *source, struct reason *damage);

/* "outer/inner", of the innermost ranges only if they are very many. */
void range_path(struct buffer *to, const struct capture_trace *trace, uint32_t name);
