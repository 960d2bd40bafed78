/* DCGM's ways of naming an engine, as in `dcgmi --host` and `dcgm-exporter -r`. */
#pragma once

#include <stdbool.h>

#define REMOTE_ENGINE_REFUSAL \
    "warpgauge does not speak DCGM's private protocol on port 5555, so it reaches no other host"

/* False for another host. For "unix://PATH" it sets *socket; for this machine it leaves it. */
bool engine_address_parse(const char *address, const char **socket);
