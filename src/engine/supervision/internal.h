/* What the supervisor's own files share. */
#pragma once

#include "engine/supervision/supervisor.h"

void placement_isolate(struct supervised *gpu, enum worker_kind kind);
/* The worker is lost to these lanes, which fail with `why` unless that is NULL. */
void placement_release(struct supervised *entity, enum worker_kind kind, const struct reason *why,
                       int64_t now_ns);

int64_t blame_check_start(struct worker *worker, int64_t now_ns); /* returns when to call it next */
void blame_exit(struct worker *worker, int wait_status, int64_t now_ns);

#define FOR_EACH_SUPERVISED(variable, supervisor)                                               \
    for (struct supervised *variable = LIST_FIRST(&(supervisor)->entities); (variable) != NULL; \
         (variable) = LIST_NEXT(variable, siblings))

#define FOR_EACH_WHOLE(variable, supervisor)  \
    FOR_EACH_SUPERVISED(variable, supervisor) \
        if ((variable)->whole == (variable))

/* The entity, and then its instances if it is a GPU. */
#define FOR_EACH_MEMBER(variable, entity)                                                 \
    for (struct supervised *variable = (entity);                                          \
         (variable) != NULL && ((variable) == (entity) || (variable)->whole == (entity)); \
         (variable) = LIST_NEXT(variable, siblings))

#define FOR_EACH_SOURCE_OF(variable, kind)                                  \
    for (enum source variable = 0; (variable) < SOURCE_COUNT; (variable)++) \
        if (worker_kind_of(variable) == (kind))
