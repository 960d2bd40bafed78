/* The page's own files, which are built into the program. */
#pragma once

#include "http/server.h"

void web_add_file_routes(struct http_server *server);
