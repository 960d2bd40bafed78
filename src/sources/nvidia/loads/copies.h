/* The link tests: timed copies, whose data is checked where it arrives. */
#pragma once

#include "sources/nvidia/loads/memory.h"

struct copy_request {
    int64_t duration_ns;  /* for both directions together; 0: the least that is worth running */
    struct bit_flip flip; /* in the data that is sent to the GPU; the offset is under 16 MiB */
};

struct copy_direction {
    uint64_t bytes;     /* that were checked; more were copied */
    double bytes_per_s; /* of the fastest batch of copies */
    struct wrong_words wrong;
};

/* `in` is towards the device, from the host or the peer. */
struct copy_result {
    struct copy_direction in, out;
};

/* Copies to and from pinned host memory. It reports progress first when the link is under load. */
enum status load_test_pcie(struct load_device *device, const struct copy_request *request,
                           struct copy_result *result, struct reason *why);

/*
 * Copies to and from another GPU, which CUDA_VISIBLE_DEVICES must name too. It opens a context
 * there. STATUS_UNSUPPORTED if the two cannot reach each other's memory.
 */
enum status load_test_peer(struct load_device *device, const char *peer_uuid,
                           const struct copy_request *request, struct copy_result *result,
                           struct reason *why);
