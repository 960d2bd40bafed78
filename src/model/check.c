#include "model/check.h"

const char *check_test_name(enum check_test test)
{
    static const char *const names[CHECK_TEST_COUNT] = {[CHECK_SOFTWARE] = "software",
                                                        [CHECK_MEMORY] = "memory",
                                                        [CHECK_ARITHMETIC] = "arithmetic",
                                                        [CHECK_PCIE] = "pcie",
                                                        [CHECK_SUSTAINED] = "sustained",
                                                        [CHECK_PATTERNS] = "patterns",
                                                        [CHECK_PEER] = "peer",
                                                        [CHECK_NVLINK] = "nvlink"};

    return names[test];
}

#define CAUSE(id, name, code, remedy) [FOUND_##id] = {name, "DCGM_FR_" #code, remedy}
#define SERVICE "Take the GPU out of use and have it serviced."
#define RESET "Reset the GPU and check it again; if it recurs, have it serviced."
#define RESEAT "Power-cycle the machine; if it recurs, reseat the GPU and its riser."
#define COOL "Check the fans, the airflow and the inlet temperature."
#define COMPARE \
    "Compare its clocks, power and cooling with a sound GPU's; if they match, have it serviced."

/* clang-format off */
static const struct check_cause_row causes[CHECK_CAUSE_COUNT] = {
    CAUSE(INCIDENT, "incident", UNKNOWN, "Check the GPU again, and follow the remedy that it gives."),
    CAUSE(EARLIER_FAILURE, "earlier_failure", UNKNOWN, "Mend the GPU, and run that test again."),
    CAUSE(GPU_COUNT, "gpu_count", DEVICE_COUNT_MISMATCH, "Read the kernel log for a GPU that did not start, and power-cycle the machine."),
    CAUSE(NOUVEAU, "nouveau", DENYLISTED_DRIVER, "Keep the nouveau module from loading, and reboot."),
    CAUSE(NO_CUDA, "no_cuda", CANNOT_OPEN_LIB, "Install the driver's libcuda.so.1. In a container, add `compute` to NVIDIA_DRIVER_CAPABILITIES."),
    CAUSE(NO_ACCESS, "no_access", NO_ACCESS_TO_FILE, "Check the device file's permissions and this cgroup's devices, or choose GPUs with --gpu."),
    CAUSE(NO_PERSISTENCE, "no_persistence", PERSISTENCE_MODE, "Start nvidia-persistenced."),
    CAUSE(CUDA_VARIABLE, "cuda_variable", BAD_CUDA_ENV, "Unset the variable."),
    CAUSE(DISPLAY, "display", GRAPHICS_PROCESSES, "To have speeds judged in full, end the graphics processes."),
    CAUSE(SETTING, "setting", OK, ""),
    CAUSE(BUSY, "busy", TEST_SKIPPED, "Wait until the GPU is idle, or give --force."),
    CAUSE(OTHER_CHECK, "other_check", TEST_SKIPPED, "Wait for the other check to end."),
    CAUSE(MIG, "mig", TEST_SKIPPED, "Turn MIG off to test the GPU, or run only level 1."),
    CAUSE(UNFIT, "unfit", TEST_SKIPPED, "Mend the other failure first."),
    CAUSE(NO_EVIDENCE, "no_evidence", FIELD_QUERY, "Run `warpgauge doctor`."),
    CAUSE(CANNOT_RUN, "cannot_run", INTERNAL, "Remove what stands in its way, and check again."),
    CAUSE(STOPPED, "stopped", ABORTED, "Check again, and let it finish."),
    CAUSE(NO_HARDWARE, "no_hardware", OK, ""),
    CAUSE(HANG, "hang", INTERNAL, RESET),
    CAUSE(CRASH, "crash", INTERNAL, RESET),
    CAUSE(CUDA_ERROR, "cuda_error", CUDA_API, RESET),
    CAUSE(ALLOCATION, "allocation", MEMORY_ALLOC, RESET),
    CAUSE(WRONG_BITS, "wrong_bits", MEMORY_MISMATCH, SERVICE),
    CAUSE(WRONG_ADDRESS, "wrong_address", MEMORY_MISMATCH, SERVICE),
    CAUSE(SLOW_MEMORY, "slow_memory", MEMORY_BANDWIDTH, COMPARE),
    CAUSE(WRONG_RESULT, "wrong_result", FAULTY_MEMORY, "Take the GPU out of use and have it serviced. Distrust the results of its recent jobs."),
    CAUSE(SM_UNSEEN, "sm_unseen", INTERNAL, "End whatever shares the GPU, such as MPS, and check again."),
    CAUSE(LOW_RATE, "low_rate", STRESS_LEVEL, COMPARE),
    CAUSE(SLOWER_THAN_OTHERS, "slower_than_others", GFLOPS_THRESHOLD_VIOLATION, COMPARE),
    CAUSE(LOW_POWER, "low_power", TARGET_POWER, "Look for locked clocks, and check the GPU's power cables."),
    CAUSE(NARROW_LINK, "narrow_link", PCIE_WIDTH, RESEAT),
    CAUSE(LOW_GENERATION, "low_generation", PCIE_GENERATION, "Check the slot's speed in the firmware's settings; if that is right, reseat the GPU."),
    CAUSE(SLOW_COPIES, "slow_copies", LOW_BANDWIDTH, "Check the links between the GPU and the CPU with lspci -vv, and the IOMMU's settings."),
    CAUSE(WRONG_COPY, "wrong_copy", MEMORY_MISMATCH, "Reseat the GPU and test the host's memory; if it recurs, have the GPU serviced."),
    CAUSE(REPLAYS, "replays", PCIE_REPLAY_THRESHOLD_VIOLATION, RESEAT),
    CAUSE(NVLINK_DOWN, "nvlink_down", GPU_EXPECTED_NVLINKS_UP, "Reset the GPUs; if the link stays down, have its bridge or baseboard serviced."),
    CAUSE(WRONG_PEER_COPY, "wrong_peer_copy", BROKEN_P2P_MEMORY_DEVICE, "Over PCIe, check the ACS and IOMMU settings. Over NVLink, have the machine serviced."),
    CAUSE(XID, "xid", XID_ERROR, RESET),
    CAUSE(UNCORRECTED_ECC, "uncorrected_ecc", DBE_VIOLATION, RESET),
    CAUSE(CORRECTED_ECC, "corrected_ecc", SBE_THRESHOLD_VIOLATION, "Nothing, unless it keeps happening; then have the GPU serviced."),
    CAUSE(TOO_HOT, "too_hot", TEMP_VIOLATION, COOL),
    CAUSE(THERMAL_SLOWDOWN, "thermal_slowdown", THERMAL_VIOLATIONS, COOL),
    CAUSE(HARDWARE_SLOWDOWN, "hardware_slowdown", CLOCKS_EVENT_VIOLATION, "Check the machine's power supplies and their cables."),
};
/* clang-format on */

const struct check_cause_row *check_cause(enum check_cause cause)
{
    return &causes[cause];
}

const char *check_cause_name(enum check_cause cause)
{
    return causes[cause].name;
}
