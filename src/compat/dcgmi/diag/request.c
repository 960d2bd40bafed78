#include "compat/dcgmi/diag/request.h"

#include "compat/dcgmi/selection.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PLACE(member) offsetof(dcgmRunDiag_v10, member), sizeof((dcgmRunDiag_v10){0}.member)

/* Each is `size` bytes of items, which the flag joins. */
static const struct text_flag {
    const char *name;
    size_t offset, size, item_size;
    const char *separator;
} text_flags[] = {
    {"run", PLACE(testNames), DCGM_MAX_TEST_NAMES_LEN, ","},
    {"parameters", PLACE(testParms), DCGM_MAX_TEST_PARMS_LEN_V2, ";"},
    {"entity-id", PLACE(entityIds), DCGM_ENTITY_ID_LIST_LEN, ""},
    {"gpuList", PLACE(entityIds), DCGM_ENTITY_ID_LIST_LEN, ""},
    {"expectedNumEntities", PLACE(expectedNumEntities), DCGM_EXPECTED_ENTITIES_LEN, ""},
    {"clocksevent-mask", PLACE(clocksEventMask), DCGM_CLOCKS_EVENT_MASK_LEN, ""},
    {"throttle-mask", PLACE(clocksEventMask), DCGM_CLOCKS_EVENT_MASK_LEN, ""},
    {"ignoreErrorCodes", PLACE(ignoreErrorCodes), DCGM_IGNORE_ERROR_MAX_LEN, ""},
};

static void add_flag(struct arena *arena, text_array *flags, const char *name, const char *value)
{
    *ARRAY_ADD(arena, flags) = arena_printf(arena, "--%s", name);
    if (value != NULL)
        *ARRAY_ADD(arena, flags) = value;
}

static const char *joined(const dcgmRunDiag_v10 *request, const struct text_flag *flag,
                          struct arena *arena)
{
    const char *items = (const char *)request + flag->offset;
    struct buffer text = {0};

    for (const char *item = items; item < items + flag->size; item += flag->item_size) {
        if (item[0] != '\0')
            buffer_printf(&text, "%s%.*s", text.length > 0 ? flag->separator : "",
                          (int)flag->item_size, item);
    }
    if (strcmp(flag->name, "run") == 0 &&
        (request->validate != DCGM_POLICY_VALID_NONE || text.length == 0))
        buffer_printf(&text, "%s%u", text.length > 0 ? "," : "", (unsigned)request->validate);
    const char *result = arena_text(arena, text.data);
    buffer_free(&text);
    return result;
}

/* It lasts as long as the process. */
static const char *file_of(const char *text, size_t length, struct arena *arena)
{
    int fd = memfd_create("configuration", MFD_CLOEXEC);

    return arena_printf(arena, "/proc/self/fd/%d",
                        write(fd, text, length) == (ssize_t)length ? fd : -1);
}

text_array diag_request_read(const dcgmRunDiag_v10 *request, struct arena *arena)
{
    size_t file_length = strnlen(request->configFileContents, sizeof(request->configFileContents));
    text_array flags = {0};

    for (const struct text_flag *flag = text_flags; flag < text_flags + ARRAY_LEN(text_flags);
         flag++) {
        const char *text = joined(request, flag, arena);
        bool is_older_name = flag > text_flags && flag[-1].offset == flag->offset;
        /* What DCGM's clients send when nothing was chosen. */
        bool is_everything = flag->offset == offsetof(dcgmRunDiag_v10, entityIds) &&
                             (strcmp(text, "*,cpu:*") == 0 || request->groupId != 0);
        if (text[0] != '\0' && !is_older_name && !is_everything)
            add_flag(arena, &flags, flag->name, text);
    }
    if (request->groupId != 0)
        add_flag(arena, &flags, "group",
                 arena_printf(arena, "%" PRIu64, (uint64_t)request->groupId));
    if (file_length > 0)
        add_flag(arena, &flags, "configfile",
                 file_of(request->configFileContents, file_length, arena));
    if ((request->flags & DCGM_RUN_FLAGS_FAIL_EARLY) != 0)
        add_flag(arena, &flags, "fail-early", NULL);
    add_flag(arena, &flags, "timeout", arena_printf(arena, "%" PRIu32, request->timeoutSeconds));
    return flags;
}

static bool split_into(dcgmRunDiag_v10 *request, const struct text_flag *flag, const char *text)
{
    char *items = (char *)request + flag->offset;

    for (char *item = items; *text != '\0'; item += flag->item_size) {
        size_t length = strcspn(text, flag->separator);
        if (item == items + flag->size || length >= flag->item_size)
            return false;
        text_copy(item, length + 1, text);
        text += length + (text[length] != '\0');
    }
    return true;
}

const char *diag_request_write(const struct invocation *run, dcgmRunDiag_v10 *out)
{
    const char *path = option_text(run, "configfile");
    struct group_choice group = {0};
    struct buffer file = {0};
    int64_t seconds = 0;

    for (const struct text_flag *flag = text_flags; flag < text_flags + ARRAY_LEN(text_flags);
         flag++) {
        if (option_given(run, flag->name) && !split_into(out, flag, option_text(run, flag->name)))
            return "a list of tests, parameters or GPUs is too long to be sent to another host";
    }
    if (option_given(run, "clocksevent-mask") && option_given(run, "throttle-mask"))
        return "another host takes only one mask of clock events";
    int problem =
        path != NULL ? buffer_read_file(&file, path, sizeof(out->configFileContents) - 1) : 0;
    if (problem == 0 && file.length > 0)
        memcpy(out->configFileContents, file.data, file.length);
    buffer_free(&file);
    if (problem != 0 || (path != NULL && out->configFileContents[0] == '\0'))
        return "for another host, the configuration file must be a regular one of under 10,000 "
               "bytes";
    option_group_choice(run, "group", &group);
    option_number(run, "timeout", 0, UINT32_MAX, &seconds);
    out->version = dcgmRunDiag_version10;
    out->groupId = (dcgmGpuGrp_t)group.id;
    out->timeoutSeconds = (uint32_t)seconds;
    out->validate = option_given(run, "run") ? DCGM_POLICY_VALID_NONE : DCGM_POLICY_VALID_SV_SHORT;
    out->flags =
        RUN_FLAG_REPORT | (option_given(run, "fail-early") ? DCGM_RUN_FLAGS_FAIL_EARLY : 0);
    if (group.kind != ENTITY_GPU)
        return "for another host, name the GPUs with -i or a group's id";
    return NULL;
}
