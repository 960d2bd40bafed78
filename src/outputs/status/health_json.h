/* Health as JSON. It is public: see docs/reference/api.md. The caller owns what is returned. */
#pragma once

#include "services/health/service.h"

#include <jansson.h>

enum {
    HEALTH_FORMAT = 1
};

/* `gpu` is NULL for one that the driver does not list. */
json_t *health_json(const struct health_report *report, const struct gpu *gpu);
json_t *xids_json(const struct xid_ledger *ledger, const struct health_report *report);
json_t *node_health_json(const struct engine *engine);
json_t *troubles_json(void);

/* What `warpgauge health --json` prints. */
json_t *health_document_json(const struct engine *engine, int64_t since_ns);
