/* Watching fields, and saying why a value is missing. `gpus` and `ids` are arrays of numbers. */
#pragma once

#include "compat/dcgmi/verb.h"

/* Replaces this client's watch. The engine may lengthen *interval_ms. Returns an outcome. */
int readings_watch(struct invocation *run, json_t *gpus, json_t *ids, int64_t *interval_ms);

/* The status document with the watch's next readings, which the caller owns. */
int readings_next(struct invocation *run, json_t **status);

/* Both, for a single look. */
int readings_once(struct invocation *run, json_t *gpus, json_t *ids, json_t **status);

/* A GPU of the status document, or a field of a GPU; NULL if it is not there. */
json_t *status_gpu(const json_t *status, json_int_t id);
json_t *gpu_field(const json_t *gpu, json_int_t id);

/* Why each field of the GPU is missing, unless the object `told` shows that it has been said. */
void explain_missing(const json_t *gpu, json_t *told);

/* `owner` is whatever has a "reason". Nothing is said if it has none. */
void explain(const char *subject, const json_t *owner);

/* Says why, if the GPU is not being read at all. */
void explain_gpu(const json_t *gpu);

/* For a verb that needs a GPU and has none. Returns the outcome. */
int fail_without_gpus(const json_t *status, enum outcome outcome);
