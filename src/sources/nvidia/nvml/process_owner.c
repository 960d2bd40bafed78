#include "sources/nvidia/nvml/process_owner.h"

#include "base/buffer.h"
#include "sources/nvidia/nvml/slurm_job.h"

#include <string.h>

enum {
    MAX_CGROUP_BYTES = 64 * 1024,
    SHORTEST_UID = 32,
};

/* ".../podUID/..." or, with systemd's cgroup driver, ".../kubepods-podUID.slice/...". */
static void find_pod(const char *line, struct gpu_process *process)
{
    for (const char *at = strstr(line, "pod"); at != NULL; at = strstr(at + 1, "pod")) {
        const char *uid = at + strlen("pod");
        size_t length = strspn(uid, "0123456789abcdef-_");
        if (length < SHORTEST_UID || length >= sizeof(process->pod_uid))
            continue;
        text_copy(process->pod_uid, length + 1, uid);
        for (char *c = strchr(process->pod_uid, '_'); c != NULL; c = strchr(c, '_'))
            *c = '-';
        return;
    }
}

/* ".../docker/ID", ".../docker-ID.scope" or ".../libpod-ID.scope/...". The outermost is the host's.
 */
static void find_container(const char *line, struct gpu_process *process)
{
    for (const char *at = strpbrk(line, "/-"); at != NULL; at = strpbrk(at + 1, "/-")) {
        if (strspn(at + 1, "0123456789abcdef") == CONTAINER_ID_LENGTH) {
            text_copy(process->container_id, CONTAINER_ID_LENGTH + 1, at + 1);
            return;
        }
    }
}

void process_owner_find(struct gpu_process *process)
{
    const char *root = processes_root();
    struct buffer path = {0}, text = {0};

    buffer_printf(&path, "%s/%u/cgroup", root, process->pid);
    char *rest = buffer_read_file(&text, path.data, MAX_CGROUP_BYTES) == 0 ? text.data : NULL;
    for (const char *line = strsep(&rest, "\n"); line != NULL; line = strsep(&rest, "\n")) {
        if (process->pod_uid[0] == '\0')
            find_pod(line, process);
        if (process->container_id[0] == '\0')
            find_container(line, process);
        if (process->job[0] == '\0')
            slurm_job_find(line, root, process->job);
    }
    buffer_free(&path);
    buffer_free(&text);
}
