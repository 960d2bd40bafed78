/* Ties each Xid to the pods and jobs that hold its device as it comes, so that it stays theirs. */
#pragma once

#include "services/workloads/xid_runs.h"

struct page_input;
struct page_gpu;
struct xid_holders;

struct xid_holders *xid_holders_new(void);
void xid_holders_free(struct xid_holders *all); /* accepts NULL */

/* Gives new Xids to the present holders. Call it after Xids come and before claims change. */
void xid_holders_follow(const struct page_input *input);

/* Those of a device on the page. Never NULL. */
const struct xid_runs *xid_holders_runs(const struct page_input *input, const struct page_gpu *gpu);

/* Who held the device at its latest Xid, as holders_describe gave them; or NULL. */
const struct holder_list *xid_holders_of_latest(const struct page_input *input,
                                                const struct page_gpu *gpu);

/* How many Xids of the code the device has had: the number of the last. */
uint64_t xid_holders_total(const struct page_gpu *gpu, unsigned code);
