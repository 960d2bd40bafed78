/* dcgmi -v and dcgmi --version. Both return the exit status. */
#pragma once

/* The release of DCGM whose flags and output these verbs have. */
#define DCGM_INTERFACE_VERSION "4.6.0"

/* warpgauge's version, and the engine's if one is running. */
int print_versions(void);

/* DCGM's one line, by which scripts choose their flags and parsers. */
int print_interface_version(void);
