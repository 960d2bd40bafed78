#include "outputs/status/advice.h"

#include "outputs/status/status.h"
#include "sources/nvidia/sampler/recipes.h"

#define ANY_LAYER LAYER_COUNT
#define ANY_SOURCE SOURCE_COUNT

#define REPORT_IT "If it lasts, report it with the file from `warpgauge doctor --bundle FILE`."

static const char unprofilable[] =
    "No setting or library adds profiling to this chip. Use DCGM_FI_DEV_GPU_UTIL, "
    "DCGM_FI_DEV_MEM_COPY_UTIL, DCGM_FI_DEV_POWER_USAGE and DCGM_FI_DEV_SM_CLOCK instead.";

static const char *const by_cause[CAUSE_COUNT] = {
    [CAUSE_DRIVER_STARTING] =
        "Wait for it. The driver starts much faster with persistence mode (nvidia-persistenced).",
    [CAUSE_DRIVER_LATE] =
        "Wait for the next reading. If the driver stays slow, collect fewer fields or less often.",
    [CAUSE_NO_NVML] =
        "Install the NVIDIA driver. In a container, use the NVIDIA runtime (docker run --gpus all) "
        "with `utility` in NVIDIA_DRIVER_CAPABILITIES. To try warpgauge with no GPU, add "
        "--simulate demo.",
    [CAUSE_VERSION_MISMATCH] =
        "The driver's libraries and its kernel module differ in version, as after an upgrade. "
        "Reboot, or stop the GPU's users and reload the nvidia modules. A container must be "
        "restarted to get the new libraries.",
    [CAUSE_NO_CUDA] = "Install the driver's libcuda.so.1. In a container, add `compute` to "
                      "NVIDIA_DRIVER_CAPABILITIES.",
    [CAUSE_NO_SHIM] =
        "Install libwarpgauge-inject.so, or start the engine without --allow-injection.",
    [CAUSE_NO_GPM] =
        "Start the engine with --profiling-source auto, which samples the counters instead.",
    [CAUSE_SOURCE_OFF] = "Start the engine with --profiling-source auto.",
    [CAUSE_WHOLE_ONLY] = "Read the field on the GPU or GPU instance that this is a part of.",
    [CAUSE_RESOURCE_LIMIT] =
        "Raise that limit for the engine (ulimit, its systemd unit or its container). No GPU is at "
        "fault.",
    [CAUSE_STATE_UNREADABLE] = "Run as root or as the folder's owner, and with a warpgauge no "
                               "older than the one that wrote it.",
    [CAUSE_STATE_DAMAGED] =
        "Look for Xids in the kernel log and count the GPUs. Then run `warpgauge health clear`.",
};

/* For a cause with no remedy of its own. The first row that matches wins. */
static const struct advice {
    enum status status;
    enum layer layer;
    enum source source;
    const char *remedy;
} by_status[] = {
    {STATUS_PENDING, ANY_LAYER, ANY_SOURCE, "Wait for the next reading."},

    {STATUS_UNSUPPORTED, LAYER_ENGINE, ANY_SOURCE, "Remove the field from the counters file."},
    {STATUS_UNSUPPORTED, LAYER_DRIVER, SOURCE_PM,
     "Counter sampling needs NVIDIA driver 560 or later, with a CUPTI that is no newer than the "
     "driver's CUDA version. Upgrade the driver."},
    {STATUS_UNSUPPORTED, LAYER_DRIVER, ANY_SOURCE,
     "Upgrade the NVIDIA driver if a later one supports this GPU, or remove the field from the "
     "counters file."},
    {STATUS_UNSUPPORTED, LAYER_LIBRARY, ANY_SOURCE,
     "Upgrade the NVIDIA driver and its libraries, or remove the field from the counters file."},
    {STATUS_UNSUPPORTED, ANY_LAYER, ANY_SOURCE, "Nothing to fix: this GPU does not offer it."},

    {STATUS_NO_DRIVER, ANY_LAYER, ANY_SOURCE,
     "Load the driver (modprobe nvidia) and check that nvidia-smi lists the GPU. A container also "
     "needs the /dev/nvidia* devices. Collection then starts by itself."},

    {STATUS_NO_LIBRARY, ANY_LAYER, SOURCE_PM,
     "Run `warpgauge-install-cupti`, as root if warpgauge was installed by root. To use a CUPTI "
     "that you have (12.6 or later, no newer than the CUDA version that nvidia-smi shows), set "
     "$WARPGAUGE_CUPTI_DIR to the folder that holds libcupti.so."},
    {STATUS_NO_LIBRARY, ANY_LAYER, ANY_SOURCE, "Reinstall the NVIDIA driver's libraries."},

    {STATUS_NO_PERMISSION, LAYER_ENGINE, ANY_SOURCE,
     "Add the field to the engine's counters file, or ask as root, the engine's user or a member "
     "of its --control-group."},
    {STATUS_NO_PERMISSION, ANY_LAYER, SOURCE_PM,
     "Give the engine CAP_SYS_ADMIN (docker run --cap-add SYS_ADMIN; recent drivers also accept "
     "CAP_PERFMON). Or let every user profile: put `options nvidia "
     "NVreg_RestrictProfilingToAdminUsers=0` in /etc/modprobe.d/nvidia-profiling.conf, rebuild the "
     "initramfs and reboot."},
    {STATUS_NO_PERMISSION, ANY_LAYER, ANY_SOURCE,
     "Let the engine's user read and write /dev/nvidia*, in its device cgroup too. A few fields "
     "need root."},

    {STATUS_BUSY, ANY_LAYER, SOURCE_PM,
     "A GPU's counters have one owner at a time. Look for Nsight Compute (ncu), Nsight Systems "
     "with GPU metrics, DCGM (`dcgmi profile --pause` frees them) or a second warpgauge. Sampling "
     "resumes by itself when they are free."},
    {STATUS_BUSY, ANY_LAYER, ANY_SOURCE,
     "Another program is using this part of the driver. Collection resumes by itself afterwards."},

    {STATUS_PAUSED, ANY_LAYER, ANY_SOURCE,
     "Run `warpgauge resume`, or wait for the command that paused it to end."},
    {STATUS_RELEASED, ANY_LAYER, ANY_SOURCE,
     "Run `warpgauge resume` when the maintenance is over."},
    {STATUS_STALLED, ANY_LAYER, ANY_SOURCE,
     "The session is being rebuilt. If that keeps failing, end the GPU's jobs and run "
     "`warpgauge release`, `nvidia-smi --gpu-reset` and `warpgauge resume`."},
    {STATUS_IMPLAUSIBLE, ANY_LAYER, ANY_SOURCE,
     "The value was dropped and will be read again. " REPORT_IT},
    {STATUS_HUNG, LAYER_CHIP, ANY_SOURCE,
     "The call is being retried in a new worker. If nvidia-smi hangs too, look for Xids in dmesg "
     "and reboot the node."},
    {STATUS_HUNG, ANY_LAYER, ANY_SOURCE,
     "No GPU is known to be at fault, and the call is being retried. If nvidia-smi is slow too, "
     "look in dmesg, and for a program that keeps the driver busy."},
    {STATUS_CRASHED, LAYER_ENGINE, ANY_SOURCE,
     "The worker is being replaced. If that recurs, check the engine's resource limits and what "
     "ends its processes. No GPU is at fault."},
    {STATUS_CRASHED, ANY_LAYER, ANY_SOURCE, "The worker is being replaced. " REPORT_IT},
    {STATUS_GPU_LOST, ANY_LAYER, ANY_SOURCE,
     "The GPU has fallen off the bus or needs a reset. Drain the node and reboot it. If that "
     "recurs, check the GPU's power, cooling and seating."},
};

static bool matches(const struct advice *advice, const struct reason *why, enum source source)
{
    return advice->status == why->status &&
           (advice->layer == ANY_LAYER || advice->layer == why->layer) &&
           (advice->source == ANY_SOURCE || advice->source == source);
}

static bool cannot_be_profiled(const struct gpu *gpu)
{
    const struct monitor *monitor = &gpu->monitor;

    return monitor_is_identified(monitor) && !monitor->lanes[SOURCE_GPM].has_opened &&
           families_of_architecture(monitor->identity.architecture) == 0;
}

const char *advice_remedy(const struct reason *why, enum source source, const struct gpu *gpu,
                          const struct field *field)
{
    bool profiling =
        source_rows[source].is_profiling || (field != NULL && field_is_profiling(field));

    if (why->status == STATUS_UNSUPPORTED && profiling && gpu != NULL && cannot_be_profiled(gpu))
        return unprofilable;
    if (by_cause[why->cause] != NULL)
        return by_cause[why->cause];
    for (size_t i = 0; i < ARRAY_LEN(by_status); i++) {
        if (matches(&by_status[i], why, source))
            return by_status[i].remedy;
    }
    return "It is being retried. " REPORT_IT;
}
