/* dcgmi -v. */
#pragma once

/* The engine's block is left out if none is running. Returns an outcome. */
int print_versions(void);
