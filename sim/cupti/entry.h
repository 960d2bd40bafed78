/* The prototypes of the CUPTI stand-in, and the checks that its functions start with. */
#pragma once

#include "sources/nvidia/abi/cupti_trace_abi.h"
#include "world/world.h"

#define X(symbol, block, last)                                                           \
    EXPORTED int symbol(struct block *);                                                 \
    enum {                                                                               \
        symbol##_SIZE = offsetof(struct block, last) + sizeof(((struct block *)0)->last) \
    };
CUPTI_FUNCTIONS(X)       /* NOLINT(bugprone-sizeof-expression): the last member may be a pointer */
CUPTI_RANGE_FUNCTIONS(X) /* NOLINT(bugprone-sizeof-expression) */
#undef X

#define X(symbol, ...) EXPORTED int symbol(__VA_ARGS__);
CUPTI_TRACE_FUNCTIONS(X)
#undef X

/* Each returns from the calling function if the call must fail. */
#define REQUIRE(condition, result) \
    do {                           \
        if (!(condition))          \
            return result;         \
    } while (0)
#define ENTER(symbol, block, members_valid)                                                  \
    REQUIRE((block) && (block)->header.size == symbol##_SIZE && !(block)->header.reserved && \
                (members_valid),                                                             \
            CUPTI_INVALID_PARAMETER)

/* Dies of SIGSEGV, as the real library does after this misuse. */
_Noreturn void crash(const char *misuse);

/* The GPU of a CUDA ordinal, if this process may read its counters. */
int open_device(size_t ordinal, struct gpu **gpu);

/* With no bytes, it gives their number. */
int give_availability(size_t ordinal, uint8_t *bytes, size_t *size);

struct availability_image {
    uint64_t magic;
    bool nvlink;
};
#define AVAILABILITY_MAGIC UINT64_C(0x6c69617661677731)
