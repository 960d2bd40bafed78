/*
 * Claims: who holds which device. They travel as a JSON array of objects.
 *
 * A container's claim:
 *   device     the kubelet's device id as it stands; for DRA, the GPU's or MIG device's UUID. With
 *              an id of no known form, the claim is on the devices where the pod has processes
 *   pod, namespace, container
 *   uid        the pod's UID, if it is known
 *   show_uid   whether every row gets pod_uid
 *   labels     {original key: value} of the pod labels to copy, if any
 *   dra        {dra_* label: value}, for a DRA claim
 * A job's claim:
 *   device     the name of the mapping file
 *   job
 *
 * A member of the wrong type counts as absent. Nobody changes an array once it is handed on.
 */
#pragma once

#include "base/util.h"

#include <jansson.h>

#define MAX_CLAIMS_BYTES (8 * MIB) /* of one kind, as compact JSON */

enum claim_kind {
    CLAIMS_PODS,
    CLAIMS_JOBS,
    CLAIM_KINDS
};

const char *claim_kind_name(enum claim_kind kind);

/* Whether they are an array of at most MAX_CLAIMS_BYTES. */
bool claims_fit(const json_t *claims);
