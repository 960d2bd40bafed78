/* With DCGM an embedded engine never goes away. So when ours does, the session finds another. */
#pragma once

#include "compat/libdcgm/session.h"

/* As link_call, on whichever engine the session has or can get. */
dcgmReturn_t embedded_call(struct dcgm_session *session, enum wire_command command, void *message,
                           struct wire_rest *rest, int64_t timeout_ns);

/* For a link whose connection has ended. True if the session has another now. */
bool embedded_recover(struct dcgm_session *session, struct dcgm_link *lost);

/* Takes a listening socket, which every engine of the session then serves. */
dcgmReturn_t embedded_listen(struct dcgm_session *session, int fd);

/* These accept NULL. The first is for a session that has ended, and waits for a search to stop. */
void embedding_end(struct dcgm_embedding *embedding);
void embedding_free(struct dcgm_embedding *embedding);
void embedding_abandon(struct dcgm_embedding *embedding); /* as wire_channel_abandon */
