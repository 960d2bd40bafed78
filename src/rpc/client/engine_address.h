/* DCGM's ways of naming an engine, as in `dcgmi --host` and `dcgm-exporter -r`. */
#pragma once

#include <stdbool.h>

/* False for another host. For "unix://PATH" it sets *socket; for this machine it leaves it. */
bool engine_address_parse(const char *address, const char **socket);
