/* How NVTX lets a tool in. The header is not part of the toolkit's that test_abi.py reads. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    NVTX_TABLE_OF_CALLBACKS = 1,
    NVTX_MODULE_PLAIN = 1,
    NVTX_MODULE_DOMAINS = 5,
};

enum nvtx_plain_call {
    NVTX_START_EX = 4,
    NVTX_START = 5,
    NVTX_START_WIDE = 6,
    NVTX_END = 7,
    NVTX_PUSH_EX = 8,
    NVTX_PUSH = 9,
    NVTX_PUSH_WIDE = 10,
    NVTX_POP = 11,
};

enum nvtx_domain_call {
    NVTX_DOMAIN_START = 2,
    NVTX_DOMAIN_END = 3,
    NVTX_DOMAIN_PUSH = 4,
    NVTX_DOMAIN_POP = 5,
    NVTX_REGISTER = 10,
    NVTX_REGISTER_WIDE = 11,
    NVTX_DOMAIN_CREATE = 12,
    NVTX_DOMAIN_CREATE_WIDE = 13,
};

enum nvtx_message {
    NVTX_TEXT = 1,
    NVTX_WIDE_TEXT = 2,
    NVTX_REGISTERED_TEXT = 3,
};

struct nvtx_attributes {
    uint16_t version, size;
    uint8_t unused[28];
    int32_t message_type;
    const void *message;
};

typedef void nvtx_function(void);

/* Entry N of a module's table is the address of the program's pointer to call N. */
struct nvtx_callbacks {
    size_t size;
    int (*get_table)(int module, nvtx_function ****table, unsigned *count);
};

typedef const void *nvtx_get_exports(uint32_t table);
