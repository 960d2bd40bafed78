/* What Docker and Podman say of containers. No error quotes a reply, since it may hold secrets. */
#pragma once

#include "base/buffer.h"
#include "base/optional.h"

#define EVERY_GPU "all"

enum {
    MAX_CONTAINERS = 1024,
    MAX_CONTAINER_DEVICES = 256,
    CONTAINER_TEXT_SIZE = 129,
};

struct container {
    char id[CONTAINER_TEXT_SIZE];   /* safe in a URL's path */
    char name[CONTAINER_TEXT_SIZE]; /* printable; empty if the reply gives none */
    text_array devices;             /* each is EVERY_GPU, or an id for device_id_parse */
};

typedef ARRAY_OF(struct container) container_array;

/* The reply to /containers/json: ids and names. *out starts zeroed. */
bool container_list_read(const struct buffer *reply, struct arena *arena, container_array *out,
                         struct buffer *error);

/* The reply to /containers/ID/json: the name and the devices. *out starts zeroed. */
bool container_settings_read(const struct buffer *reply, struct arena *arena, struct container *out,
                             struct buffer *error);
