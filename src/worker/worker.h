/* A worker process: the only kind that loads a vendor library on the engine's behalf. */
#pragma once

/* The launcher runs `warpgauge worker nvml|pm [lazy]`. */
#define WORKER_COMMAND "worker"
#define WORKER_LAZY "lazy"

int worker_main(int count, char **arguments);
