// What test_abi.py's generated checks are made of. Ours come first, before NVIDIA's macros exist.
#include <stddef.h>
#include <stdint.h>
#include <type_traits>

namespace ours {
#include "cuda_abi.h"
#include "cupti_abi.h"
#include "cupti_trace_abi.h"
#include "nvml_abi.h"
} // namespace ours

#include <cuda.h>
#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#define NVML_NO_UNVERSIONED_FUNC_DEFS // declares the older versions too
#include <nvml.h>

using namespace ours;

#define MEMBER_SIZE(type, member) sizeof(((type *)nullptr)->member)
#define MEMBER_END(type, member) (offsetof(type, member) + MEMBER_SIZE(type, member))
#define IS_FLOATING(type, member) std::is_floating_point_v<decltype(((type *)nullptr)->member)>

// 0 for an opaque handle, and for what is no pointer.
template <class T, class = void> constexpr size_t target_size = 0;
template <class T> constexpr size_t target_size<T *, std::void_t<decltype(sizeof(T))>> = sizeof(T);

template <class T> constexpr bool fits_register = std::is_pointer_v<T> || std::is_integral_v<T>;

template <class Ours, class Theirs> constexpr bool same_parameter()
{
    bool may_be_larger = std::is_same_v<Ours, nvml_gpm_query *> || std::is_same_v<Ours, nvml_fabric *>;
    bool has_room = may_be_larger ? target_size<Ours> >= target_size<Theirs>
                                  : target_size<Ours> == target_size<Theirs>;
    return sizeof(Ours) == sizeof(Theirs) && std::is_pointer_v<Ours> == std::is_pointer_v<Theirs> &&
           has_room;
}

template <class... Ours, class Result, class... Theirs>
constexpr bool same_signature(int (*)(Ours...), Result (*)(Theirs...))
{
    if constexpr (sizeof...(Ours) != sizeof...(Theirs))
        return false;
    else
        return sizeof(Result) == sizeof(int) &&
               ((fits_register<Ours> && same_parameter<Ours, Theirs>()) && ...);
}
