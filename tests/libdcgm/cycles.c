/*
 * dcgm_cycles LIBRARY COUNT SOCKET: loads the library, uses it embedded, shuts it down and unloads
 * it, as go-dcgm does. Every fifth cycle has a private engine, and the others join that socket's.
 * After each it prints the bytes of its heap, and how many mappings, threads and descriptors it
 * has.
 */
#include "must.h"

#include <dirent.h>
#include <dlfcn.h>
#include <malloc.h>
#include <unistd.h>

#define CALL(name, ...) MUST(((__typeof__(&name))dlsym(library, #name))(__VA_ARGS__))

static int count_entries(const char *path)
{
    DIR *folder = opendir(path);
    int count = 0;

    MUST(folder == NULL);
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;)
        count += entry->d_name[0] != '.';
    closedir(folder);
    return count;
}

static int count_mappings(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    int count = 0;

    MUST(maps == NULL);
    for (int letter; (letter = getc(maps)) != EOF;)
        count += letter == '\n';
    fclose(maps);
    return count;
}

static int32_t ignore(dcgmPolicyCallbackResponse_v2 *response, uint64_t data)
{
    (void)response;
    (void)data;
    return 0;
}

/* It leaves a watch, a registration and the registration's thread for dcgmShutdown to end. */
static void use(void *library)
{
    static const uint16_t temperature = 150;
    dcgmFieldValue_v1 value;
    dcgmHandle_t handle;

    CALL(dcgmInit);
    CALL(dcgmStartEmbedded, DCGM_OPERATION_MODE_AUTO, &handle);
    CALL(dcgmWatchFieldValue, handle, 0, temperature, 1000000, 0, 1);
    CALL(dcgmGetLatestValuesForFields, handle, 0, &temperature, 1, &value);
    MUST(value.status != DCGM_ST_OK || value.value.i64 >= DCGM_INT64_BLANK);
    CALL(dcgmPolicyRegister_v2, handle, DCGM_GROUP_ALL_GPUS, DCGM_POLICY_COND_XID, ignore, 0);
    CALL(dcgmShutdown);
}

int main(int count, char **arguments)
{
    MUST(count != 4);
    for (long left = strtol(arguments[2], NULL, 10); left > 0; left--) {
        MUST(setenv("WARPGAUGE_SOCKET", left % 5 == 0 ? "none" : arguments[3], 1));
        void *library = dlopen(arguments[1], RTLD_LAZY | RTLD_GLOBAL);
        MUST(library == NULL);
        use(library);
        MUST(dlclose(library));
        MUST(dlopen(arguments[1], RTLD_LAZY | RTLD_NOLOAD) != NULL);
        /* The kernel lists a thread for a moment after it has been joined. */
        for (int waits = 0; waits < 5000 && count_entries("/proc/self/task") > 1; waits++)
            usleep(1000);
        printf("%zu %d %d %d\n", mallinfo2().uordblks, count_mappings(),
               count_entries("/proc/self/task"), count_entries("/proc/self/fd"));
    }
    return 0;
}
