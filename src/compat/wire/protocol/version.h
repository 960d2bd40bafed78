/* What the engine and the library say of their build. */
#pragma once

#include "compat/wire/protocol/messages.h"

/* Clients choose their structs by the version, so it is DCGM's, and ours is the build's id. */
void wire_describe_build(dcgmVersionInfo_v2 *info);
