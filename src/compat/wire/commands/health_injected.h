/* The health rules, on the values that one client has injected. The node's verdict never sees them.
 */
#pragma once

#include "compat/wire/call.h"
#include "services/health/report.h"

/* False, with no report, if the client has injected nothing. */
bool health_of_injected(const struct wire_client *client, struct entity_ref entity,
                        struct health_report *out);
