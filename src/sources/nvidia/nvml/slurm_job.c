#include "sources/nvidia/nvml/slurm_job.h"

#include "base/buffer.h"
#include "base/clock.h"

#include <ctype.h>
#include <dirent.h>
#include <pthread.h>
#include <string.h>

#define DIGITS "0123456789"
#define SLUID_CHARACTERS DIGITS "ABCDEFGHJKMNPQRSTVWXYZ"
#define TITLE "slurmstepd: ["
#define RETRY_NS (60 * SECOND)

enum {
    SLUID_LENGTH = 14,
    MAX_ID_DIGITS = 10, /* a federation's ids use all 32 bits */
    MAX_FILE_BYTES = 64 * 1024,
    MAX_SEARCHED_PROCESSES = 65536,
    REMEMBERED_JOBS = 256,
};

struct known_job {
    char sluid[JOB_ID_SIZE];
    char id[JOB_ID_SIZE]; /* empty if it was not found */
    int64_t search_again_ns;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct known_job known_jobs[REMEMBERED_JOBS];
static size_t next_place;

static bool take_id(const char *text, const char *endings, char id[JOB_ID_SIZE])
{
    size_t digits = strspn(text, DIGITS);

    if (digits == 0 || digits > MAX_ID_DIGITS || text[0] == '0' ||
        strchr(endings, text[digits]) == NULL)
        return false;
    text_copy(id, digits + 1, text);
    return true;
}

static bool is_sluid(const char *name)
{
    return name[0] == 's' && strspn(name + 1, SLUID_CHARACTERS) == SLUID_LENGTH - 1 &&
           strcspn(name, "/\n") == SLUID_LENGTH;
}

/* The outermost one, since a job may make cgroups of any name inside its own. */
static const char *job_folder(const char *cgroup)
{
    const char *at = strstr(cgroup, "slurm");

    while (at != NULL && (at = strchr(at, '/')) != NULL) {
        at++;
        if (strncmp(at, "job_", strlen("job_")) == 0 || is_sluid(at))
            break;
    }
    return at;
}

/* Slurm puts only its step daemons in SLUID/step_N/slurm, so a job cannot pose as one. */
static bool is_step_daemon(const char *cgroups, const struct known_job *job)
{
    const char *folder = job_folder(cgroups);

    if (folder == NULL || strncmp(folder, job->sluid, SLUID_LENGTH) != 0 ||
        strncmp(folder + SLUID_LENGTH, "/step_", strlen("/step_")) != 0)
        return false;
    const char *leaf = strchr(folder + SLUID_LENGTH + 1, '/');
    return leaf != NULL && strncmp(leaf, "/slurm\n", strlen("/slurm\n")) == 0;
}

static bool read_of_process(const char *proc_root, const char *pid, const char *name,
                            struct buffer *text)
{
    struct buffer path = {0};

    buffer_clear(text);
    buffer_printf(&path, "%s/%s/%s", proc_root, pid, name);
    int failure = buffer_read_file(text, path.data, MAX_FILE_BYTES);
    buffer_free(&path);
    return failure == 0 && text->length > 0;
}

/* A step daemon's title is "slurmstepd: [JOB.STEP]". SLURM_JOB_ID is the job's to forge. */
static void search_for_id(const char *proc_root, struct known_job *job)
{
    DIR *folder = opendir(proc_root);
    struct buffer text = {0};
    const struct dirent *entry;

    if (folder == NULL)
        return;
    for (unsigned seen = 0; seen < MAX_SEARCHED_PROCESSES && (entry = readdir(folder)); seen++) {
        if (isdigit((unsigned char)entry->d_name[0]) &&
            read_of_process(proc_root, entry->d_name, "cgroup", &text) &&
            is_step_daemon(text.data, job) &&
            read_of_process(proc_root, entry->d_name, "cmdline", &text) &&
            strncmp(text.data, TITLE, strlen(TITLE)) == 0 &&
            take_id(text.data + strlen(TITLE), ".", job->id))
            break;
    }
    buffer_free(&text);
    closedir(folder);
}

static struct known_job *place_of(const char *sluid)
{
    for (size_t i = 0; i < REMEMBERED_JOBS; i++) {
        if (strncmp(known_jobs[i].sluid, sluid, SLUID_LENGTH) == 0)
            return &known_jobs[i];
    }
    struct known_job *job = &known_jobs[next_place++ % REMEMBERED_JOBS];
    *job = (struct known_job){0};
    text_copy(job->sluid, SLUID_LENGTH + 1, sluid);
    return job;
}

/* The search is outside the lock: reading a title can block, and other GPUs must not wait. */
static struct known_job look_up(const char *sluid, const char *proc_root)
{
    pthread_mutex_lock(&lock);
    struct known_job job = *place_of(sluid);
    pthread_mutex_unlock(&lock);

    if (job.id[0] != '\0' || clock_now_ns() < job.search_again_ns)
        return job;
    search_for_id(proc_root, &job);
    job.search_again_ns = clock_now_ns() + RETRY_NS;
    pthread_mutex_lock(&lock);
    *place_of(sluid) = job;
    pthread_mutex_unlock(&lock);
    return job;
}

/*
 * "/slurm/uid_N/job_ID/..." in cgroup v1, and ".../slurmstepd.scope/job_ID/..." in v2. Since Slurm
 * 26.05 the SLUID stands in place of job_ID, and the id cannot be worked out from it.
 */
void slurm_job_find(const char *line, const char *proc_root, char job[JOB_ID_SIZE])
{
    const char *folder = job_folder(line);

    if (folder != NULL && is_sluid(folder)) {
        struct known_job found = look_up(folder, proc_root);
        text_copy(job, JOB_ID_SIZE, found.id[0] != '\0' ? found.id : found.sluid);
    } else if (folder != NULL) {
        take_id(folder + strlen("job_"), "/", job);
    }
}
