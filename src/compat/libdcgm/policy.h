/* Calling back those who have registered for policy violations. */
#pragma once

#include "compat/libdcgm/session.h"

/* Makes the calls for the notices that have come, on this thread. */
void policy_deliver(struct dcgm_session *session);

/* Once the connection has ended. After it no callback runs, except one that is calling this. */
void policy_stop_listening(struct dcgm_session *session);
