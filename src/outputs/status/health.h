/* The health document, and the parts of it that the status document has too. See status.h. */
#pragma once

#include "model/documents/health.h"
#include "services/health/service.h"

/* With `since_ns` above 0, older readings do not show a GPU to be well. */
struct doc_health *describe_health(struct arena *arena, const struct engine *engine,
                                   int64_t since_ns);

struct doc_verdict describe_verdict(struct arena *arena, const struct health_report *report,
                                    const struct gpu *gpu);
struct doc_card describe_card(struct arena *arena, const struct gpu *gpu,
                              const struct health_report *report);
struct doc_node_health describe_node_health(struct arena *arena, const struct engine *engine);
doc_troubles describe_troubles(struct arena *arena);
