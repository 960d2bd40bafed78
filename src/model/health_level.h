/* How well a GPU or a node is. */
#pragma once

/* The numbers are public: they are the exit status of `warpgauge health`. */
enum health_level {
    HEALTH_WELL,
    HEALTH_WARNING,
    HEALTH_FAILED,
    HEALTH_UNKNOWN, /* no incident, but some evidence is missing; never an incident's level */
};

/* Failed is worse than a warning, a warning than unknown, and unknown than well. */
enum health_level health_worse(enum health_level a, enum health_level b);

const char *health_level_name(enum health_level level);
