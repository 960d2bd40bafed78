/*
 * What names a device's job. The first line is a device id and the name of a job file; the rest is
 * that file, and also a process's list of cgroups and its title.
 */
#include "services/workloads/claims.h"
#include "services/workloads/device_id.h"
#include "services/workloads/job_folder.h"
#include "sources/nvidia/nvml/process_owner.h"
#include "surroundings.h"

#include <sys/stat.h>

static void check_claims(const struct claim_set *claims, const char *name)
{
    REQUIRE(claim_set_fits(claims));
    FOR_EACH(claim, *claims) {
        const char *job = claim->job;
        REQUIRE(strcmp(claim->device, name) == 0);
        REQUIRE(job[0] != '\0' && job[0] != ' ' && strlen(job) <= 256 && is_printable(job, ""));
    }
}

static void read_as_job_file(const char *name, const uint8_t *data, size_t size)
{
    struct buffer path = {0}, problems = {0};

    buffer_printf(&path, "%s/%s", scratch_folder(), name);
    write_file(path.data, data, size);
    struct claim_set *claims = job_folder_read(scratch_folder(), (struct job_limits){0}, &problems);
    unlink(path.data);
    check_claims(claims, name);
    REQUIRE(problems.length > 0 || memchr(data, 0, size) == NULL);
    REQUIRE(problems.length > 0 || memchr(data, '7', size) == NULL || claims->count > 0);
    claim_set_release(claims);
    buffer_free(&problems);
    buffer_free(&path);
}

static void read_as_cgroups(const uint8_t *data, size_t size)
{
    struct gpu_process process = {.pid = 1};
    char folder[64], path[80], title[80];

    snprintf(folder, sizeof(folder), "%s/1", scratch_folder());
    snprintf(path, sizeof(path), "%s/cgroup", folder);
    snprintf(title, sizeof(title), "%s/cmdline", folder);
    REQUIRE(mkdir(folder, 0700) == 0 && setenv(PROC_ROOT_VARIABLE, scratch_folder(), 1) == 0);
    write_file(path, data, size);
    write_file(title, data, size);
    process_owner_find(&process);
    REQUIRE(unlink(path) == 0 && unlink(title) == 0 && rmdir(folder) == 0);
    REQUIRE(process.pod_uid[strspn(process.pod_uid, "0123456789abcdef-")] == '\0');
    REQUIRE(process.job[0] == '\0' || memmem(data, size, "slurm", 5) != NULL);
    size_t id_length = strspn(process.container_id, "0123456789abcdef");
    REQUIRE(process.container_id[id_length] == '\0' && id_length % CONTAINER_ID_LENGTH == 0);
    REQUIRE(is_printable(process.job, ""));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *name = text_of(data, size);
    size_t length = strcspn(name, "\n"), skipped = length + (length < size);
    struct device_id id;

    name[length] = '\0';
    if (device_id_parse(name, &id)) {
        REQUIRE(device_id_names(&id, &id));
        REQUIRE((id.uuid[0] != 0) + (id.instance_uuid[0] != 0) + (id.gpu >= 0) + (id.minor >= 0) ==
                1);
        if (strchr(name, '/') == NULL)
            read_as_job_file(name, data + skipped, size - skipped);
    }
    read_as_cgroups(data + skipped, size - skipped);
    free(name);
    return 0;
}
