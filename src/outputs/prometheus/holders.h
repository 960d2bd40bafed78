/* The containers and jobs that hold a device on the page, with their labels written out. */
#pragma once

#include "model/fields/processes.h"
#include "outputs/prometheus/claim_index.h"
#include "outputs/prometheus/exposition.h"
#include "services/workloads/holder_list.h"

struct holders {
    const struct device_pods *pods;
    struct labels *jobs; /* each is one hpc_job label */
    size_t job_count;
    size_t left_out;         /* to stay within MAX_ROWS_PER_DEVICE */
    struct label_lists rows; /* of a field with no further labels; none if the row is plain */
};

struct page;
struct page_gpu;
struct page_input;

/* Fills in the holders of every device on the page. */
void holders_find(struct page *page);
void holders_free(struct holders *holders);

/*
 * Who holds the device at this moment; NULL for nobody. The caller frees it before the claims or
 * the processes change. A listed process that has ended counts only if it is `pid`.
 */
struct holder_list *holders_describe(const struct page_input *input, const struct page_gpu *gpu,
                                     int pid);

/* The reverse, also for NULL. The result points into the list and into *pods. */
struct holders holders_recall(const struct holder_list *described,
                              const struct serve_options *options, struct device_pods *pods);

/* NULL unless the GPU's processes are watched, and known now. They include other instances'. */
const struct process_list *page_processes(const struct page_gpu *gpu);
bool page_has_process(const struct page_gpu *gpu, const struct gpu_process *process);
