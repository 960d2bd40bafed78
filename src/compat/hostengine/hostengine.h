/* The engine under the name and flags of nv-hostengine. */
#pragma once

int hostengine_main(int count, char **arguments);

/* The hidden command that libdcgm.so.4 runs; compat/wire/protocol/embedded.h has its terms. */
int embedded_engine_main(int count, char **arguments);
