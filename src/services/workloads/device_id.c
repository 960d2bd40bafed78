#include "services/workloads/device_id.h"

#include <stdlib.h>
#include <string.h>

#define UUID_CHARACTERS "0123456789abcdefABCDEF-"

enum {
    MAX_DIGITS = 9,
    UUID_LENGTH = 36,
};

/* Each of these moves *at past what it takes, and otherwise changes nothing. */
static bool take_number(const char **at, const char *prefix, int64_t *out)
{
    if (strncmp(*at, prefix, strlen(prefix)) != 0)
        return false;
    const char *digits = *at + strlen(prefix);
    size_t length = strspn(digits, "0123456789");
    if (length == 0 || length > MAX_DIGITS)
        return false;
    *out = strtol(digits, NULL, 10);
    *at = digits + length;
    return true;
}

static bool take_uuid(const char **at, const char *prefix, char *out, size_t size)
{
    if (strncmp(*at, prefix, strlen(prefix)) != 0)
        return false;
    size_t length = strlen(prefix) + strspn(*at + strlen(prefix), UUID_CHARACTERS);
    if (length == strlen(prefix) || length > strlen(prefix) + UUID_LENGTH || length >= size)
        return false;
    text_copy(out, length + 1, *at);
    *at += length;
    return true;
}

static bool take_device(const char **at, struct device_id *out)
{
    if (strncmp(*at, "MIG-GPU-", strlen("MIG-GPU-")) == 0) {
        *at += strlen("MIG-");
        return take_uuid(at, "GPU-", out->uuid, sizeof(out->uuid)) &&
               take_number(at, "/", &out->instance) && take_number(at, "/", &out->compute_instance);
    }
    if (take_uuid(at, "MIG-", out->instance_uuid, sizeof(out->instance_uuid)))
        return true;
    if (!take_uuid(at, "GPU-", out->uuid, sizeof(out->uuid)) &&
        !take_number(at, "nvidia", &out->minor) && !take_number(at, "", &out->gpu))
        return false;
    if (!take_number(at, "/gi", &out->instance))
        take_number(at, ".", &out->instance);
    return true;
}

bool device_id_parse(const char *text, struct device_id *out)
{
    *out = (struct device_id){
        .gpu = -1, .minor = -1, .instance = -1, .compute_instance = -1, .share = -1};
    if (!take_device(&text, out))
        return false;
    if (!take_number(&text, "::", &out->share))
        take_number(&text, "/vgpu", &out->share);
    return *text == '\0';
}

size_t device_id_uuid_length(const char *text)
{
    const char *at =
        text + (strncmp(text, "MIG-GPU-", strlen("MIG-GPU-")) == 0 ? strlen("MIG-") : 0);

    if (strncmp(at, "GPU-", strlen("GPU-")) != 0 && strncmp(at, "MIG-", strlen("MIG-")) != 0)
        return 0;
    at += strlen("GPU-");
    return strspn(at, UUID_CHARACTERS) >= UUID_LENGTH ? (size_t)(at - text) + UUID_LENGTH : 0;
}

bool device_id_names(const struct device_id *id, const struct device_id *device)
{
    if (id->instance_uuid[0] != '\0')
        return strcasecmp(id->instance_uuid, device->instance_uuid) == 0;
    if (id->instance != device->instance)
        return false;
    if (id->uuid[0] != '\0')
        return strcasecmp(id->uuid, device->uuid) == 0;
    return id->minor >= 0 ? id->minor == device->minor : id->gpu == device->gpu;
}
