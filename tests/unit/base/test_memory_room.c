#include "base/memory_room.h"
#include "unit.h"

#include <ftw.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static char root[64];

static int make_root(void **state)
{
    snprintf(root, sizeof(root), "/tmp/warpgauge-room-XXXXXX");
    return mkdtemp(root) == NULL;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    return remove(path);
}

static int remove_root(void **state)
{
    return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void put(const char *name, const char *text)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')) != NULL;) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static void expect(size_t limit_bytes, size_t available_bytes)
{
    struct memory_room room = memory_room_read(root);

    assert_int_equal(room.limit_bytes, limit_bytes);
    assert_int_equal(room.available_bytes, available_bytes);
}

static void without_a_limit_the_machine_decides(void **state)
{
    expect(SIZE_MAX, SIZE_MAX);
    put("proc/meminfo", "MemTotal:  900 kB\nMemAvailable:   100 kB\n");
    put("proc/self/cgroup", "0::/job\n");
    put("sys/fs/cgroup/job/memory.max", "max\n");
    expect(SIZE_MAX, 102400);
}

static void a_parent_may_have_less_left_under_a_higher_limit(void **state)
{
    put("proc/self/cgroup", "0::/jobs/7\n");
    put("sys/fs/cgroup/jobs/7/memory.max", "5000\n");
    put("sys/fs/cgroup/jobs/7/memory.stat", "inactive_anon 9\nanon 100\nfile 4000\nshmem 20\n");
    expect(5000, 4880);
    put("sys/fs/cgroup/jobs/memory.max", "8000\n");
    put("sys/fs/cgroup/jobs/memory.stat", "anon 7000\nshmem 0\nactive_anon 9\n");
    expect(5000, 1000);
    put("sys/fs/cgroup/jobs/memory.stat", "anon 8001\n");
    expect(5000, 0);
}

static void version_1_limits_a_job_on_a_host(void **state)
{
    put("proc/self/cgroup", "5:cpuset:/other\n4:hugetlb,memory:/slurm/job:7/step\n0::/\n");
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
    put("sys/fs/cgroup/memory/other/memory.limit_in_bytes", "1\n");
    put("sys/fs/cgroup/memory/slurm/job:7/memory.limit_in_bytes", "5000\n");
    put("sys/fs/cgroup/memory/slurm/job:7/memory.stat",
        "rss 1\ntotal_cache 900\ntotal_rss 300\ntotal_rss_huge 0\ntotal_shmem 50\n");
    expect(5000, 4650);
}

static void a_container_has_its_group_as_the_mount(void **state)
{
    put("proc/self/cgroup", "4:memory:/docker/abc\n");
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n");
    expect(5000, 5000);
    put("proc/self/cgroup", "0::/\n");
    put("sys/fs/cgroup/memory.max", "3000\n");
    expect(3000, 3000);
}

#define IN_A_ROOT(test) cmocka_unit_test_setup_teardown(test, make_root, remove_root)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_A_ROOT(without_a_limit_the_machine_decides),
        IN_A_ROOT(a_parent_may_have_less_left_under_a_higher_limit),
        IN_A_ROOT(version_1_limits_a_job_on_a_host),
        IN_A_ROOT(a_container_has_its_group_as_the_mount),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
