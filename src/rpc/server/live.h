/* The readings that the web page polls. */
#pragma once

#include "rpc/server/command.h"

struct live;

struct live *live_new(const struct control *control, const struct selector *gpus, bool shows_names);
void live_free(struct live *live);

/* The caller releases the body. */
struct http_body *live_readings(struct live *live);

struct schema;
struct http_body *document_body(const struct schema *schema, const void *document);
