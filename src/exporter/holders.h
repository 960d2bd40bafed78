/* The containers and jobs that hold a device on the page, with their labels written out. */
#pragma once

#include "base/buffer.h"
#include "fields/processes.h"

#include <jansson.h>

enum {
    MAX_ROWS_PER_DEVICE = 1024
};

struct pod_holder {
    const json_t *claim;
    int64_t share;
    bool labels_rows;       /* if not, only the join series names it */
    struct buffer copied;   /* the pod's own labels */
    struct buffer identity; /* no two holders that label rows have the same */
};

struct holders {
    struct pod_holder *pods;
    struct buffer *jobs; /* each is one hpc_job label */
    size_t pod_count, job_count;
    size_t pod_rows; /* how many of the pods label rows */
    size_t left_out; /* to stay within MAX_ROWS_PER_DEVICE */
};

struct page;
struct page_gpu;

/* Fills in the holders of every device on the page. */
void holders_find(struct page *page);
void holders_free(struct holders *holders);

/* Whether a list of labels is new to `seen`, a JSON object that then remembers it. */
bool is_first_sight(json_t *seen, const struct buffer *labels);

/* NULL unless the GPU's processes are watched, and known now. They include other instances'. */
const struct process_list *page_processes(const struct page_gpu *gpu);
bool page_has_process(const struct page_gpu *gpu, const struct gpu_process *process);
