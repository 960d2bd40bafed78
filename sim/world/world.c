#include "world/world.h"

#include "base/clock.h"
#include "base/util.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    WORLD_VERSION = 1,
    /* More than any GPU draws. A lower count in a later world would look like a reset. */
    WATTS_SINCE_BOOT = 2000,
};
static const char magic[16] = "warpgauge world";

static struct world *current;
static int current_fd = -1;
static pthread_mutex_t current_lock = PTHREAD_MUTEX_INITIALIZER;

static size_t world_size(unsigned gpu_count)
{
    return sizeof(struct world) + gpu_count * sizeof(struct gpu);
}

static struct world *map(int fd, size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, WORLD_OFFSET);

    return memory == MAP_FAILED ? NULL : memory;
}

struct world *world_create(int fd, unsigned gpu_count)
{
    if (ftruncate(fd, WORLD_OFFSET + (off_t)world_size(gpu_count)) != 0)
        return NULL;
    struct world *world = map(fd, world_size(gpu_count));
    if (world == NULL)
        return NULL;
    memcpy(world->magic, magic, sizeof(magic));
    world->version = WORLD_VERSION;
    world->gpu_size = sizeof(struct gpu);
    world->start_ns = clock_now_ns();
    world->gpu_count = gpu_count;
    int64_t uptime_ms = world->start_ns / MS;
    for (unsigned i = 0; i < gpu_count; i++)
        world->gpus[i].joules_before = (double)uptime_ms / 1e3 * WATTS_SINCE_BOOT;
    return world;
}

static bool read_header(int fd, struct world *header)
{
    return pread(fd, header, sizeof(*header), WORLD_OFFSET) == sizeof(*header) &&
           memcmp(header->magic, magic, sizeof(magic)) == 0;
}

bool world_recognize(int fd)
{
    struct world header;

    return read_header(fd, &header);
}

struct world *world_map(int fd)
{
    struct world header;
    struct stat file;

    if (!read_header(fd, &header) || header.version != WORLD_VERSION ||
        header.gpu_size != sizeof(struct gpu) || header.gpu_count > MAX_GPUS ||
        fstat(fd, &file) != 0 || file.st_size < WORLD_OFFSET + (off_t)world_size(header.gpu_count))
        return NULL;
    return map(fd, world_size(header.gpu_count));
}

void world_unmap(struct world *world)
{
    if (world != NULL)
        munmap(world, world_size(world->gpu_count));
}

static void attach(const char *path)
{
    int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;

    if (fd < 0)
        return;
    current = world_map(fd);
    if (current != NULL)
        current_fd = fd;
    else
        close(fd);
}

struct world *world_current(void)
{
    pthread_mutex_lock(&current_lock);
    if (current == NULL)
        attach(getenv(WORLD_VARIABLE));
    struct world *world = current;
    pthread_mutex_unlock(&current_lock);
    return world;
}

int world_current_fd(void)
{
    return world_current() ? current_fd : -1;
}

/* A reading that the scheduler interrupts is too small, so the largest of a few is taken. */
int64_t world_wall_offset_ns(void)
{
    int64_t offset_ns = INT64_MIN;

    for (int i = 0; i < 4; i++) {
        int64_t wall_ns = clock_wall_ns();
        offset_ns = max_i64(offset_ns, wall_ns - clock_now_ns());
    }
    return offset_ns;
}
