#include "engine/capabilities.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#ifndef CAP_PERFMON
#define CAP_PERFMON 38 /* from Linux 5.8 on */
#endif

#define BIT(capability) (UINT64_C(1) << (capability))

/* After a boot, NVIDIA's libraries load the driver's modules and make its device files. */
#define DRIVER_SETUP (BIT(CAP_SYS_MODULE) | BIT(CAP_MKNOD) | BIT(CAP_CHOWN) | BIT(CAP_FOWNER))
/* The driver's test for an administrator; and libraries or device files of another user. */
#define ANY_WORKER (DRIVER_SETUP | BIT(CAP_SYS_ADMIN) | BIT(CAP_DAC_OVERRIDE))
/* Where /proc is mounted with hidepid, the names and cgroups of other users' processes. */
#define NVML_ONLY BIT(CAP_SYS_PTRACE)
#define PM_ONLY BIT(CAP_PERFMON)
#define KERNEL_LOG (BIT(CAP_SYSLOG) | BIT(CAP_DAC_READ_SEARCH))

static const uint64_t kept_by[] = {
    [ROLE_ENGINE] = 0,
    [ROLE_LAUNCHER] = ANY_WORKER | NVML_ONLY | PM_ONLY | KERNEL_LOG | BIT(CAP_SETPCAP),
    [ROLE_NVML_WORKER] = ANY_WORKER | NVML_ONLY,
    [ROLE_PM_WORKER] = ANY_WORKER | PM_ONLY,
};

/* The kernel refuses to run a file whose own capabilities lie outside the bounding set. */
static bool must_leave_bounding_set(enum process_role role)
{
    return role != ROLE_ENGINE && getxattr("/proc/self/exe", "security.capability", NULL, 0) > 0;
}

static bool limit_bounding_set(uint64_t kept)
{
    for (unsigned long number = 0; number < 64; number++) {
        if ((kept & BIT(number)) == 0 && prctl(PR_CAPBSET_READ, number, 0, 0, 0) == 1 &&
            prctl(PR_CAPBSET_DROP, number, 0, 0, 0) != 0)
            return false;
    }
    return true;
}

/*
 * Without no_new_privs, root gets its whole bounding set back by running any program. Another
 * user's workers go without, since after a boot they need nvidia-modprobe, which is setuid.
 */
static bool forbid_gains(enum process_role role)
{
    return (role != ROLE_ENGINE && geteuid() != 0) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
}

bool capabilities_limit_to(enum process_role role)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

    if (syscall(SYS_capget, &header, sets) != 0)
        return false;
    bool may_bound = (sets[0].effective & BIT(CAP_SETPCAP)) != 0;
    if (may_bound && !must_leave_bounding_set(role) && !limit_bounding_set(kept_by[role]))
        return false;
    /* The ambient set follows the permitted and inheritable ones. */
    for (size_t word = 0; word < ARRAY_LEN(sets); word++) {
        uint32_t kept = (uint32_t)(kept_by[role] >> (32 * word));
        sets[word].effective &= kept;
        sets[word].permitted &= kept;
        sets[word].inheritable &= kept;
    }
    return syscall(SYS_capset, &header, sets) == 0 && forbid_gains(role);
}
