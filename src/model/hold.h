/* What an operator has asked the engine to leave alone on a GPU. */
#pragma once

enum hold {
    HOLD_NONE,
    HOLD_PAUSED,   /* no profiling */
    HOLD_RELEASED, /* no handle at all */
};

static inline const char *hold_name(enum hold hold)
{
    return hold == HOLD_NONE ? "none" : hold == HOLD_PAUSED ? "paused" : "released";
}
