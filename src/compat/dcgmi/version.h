/* dcgmi -v and dcgmi --version. Both return the exit status. */
#pragma once

#include "compat/wire/protocol/messages.h" /* for DCGM_INTERFACE_VERSION */

/* warpgauge's version, and the engine's if one is running. */
int print_versions(void);

/* DCGM's one line, by which scripts choose their flags and parsers. */
int print_interface_version(void);
