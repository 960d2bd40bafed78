/* The versions of a diagnostic's request and response that the wire protocol does not carry. */
#pragma once

#include <dcgm/dcgm.h>
#include <stdbool.h>

/* `out` starts zeroed. False for an unknown version. */
bool diag_request_upgrade(const void *given, dcgmRunDiag_v10 *out);

bool diag_response_is_old(uint32_t version); /* 7 to 10 */

/* Into the old version that `out` names. False if there is no memory. */
bool diag_response_downgrade(const dcgmDiagResponse_v12 *response, void *out);
