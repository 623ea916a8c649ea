// Compiles only if the runtime's own declarations of Level Zero match Intel's headers.
#include "runtime/level_zero/Session.h"

#if !defined(KGEN_HAS_LEVEL_ZERO) || defined(ZE_MAKE_VERSION)
#error "the runtime must have Level Zero, and without its headers"
#endif

#include <level_zero/loader/ze_loader.h>
#include <level_zero/ze_api.h>

#include <type_traits>

namespace ours = kgen::runtime::level_zero;

#define KGEN_SAME_CONSTANT(name, ...) static_assert(ours::name == uint32_t{::name});
#define KGEN_SAME_ERROR(name, ...) KGEN_SAME_CONSTANT(ZE_RESULT_ERROR_##name, )
KGEN_LEVEL_ZERO_CONSTANTS(KGEN_SAME_CONSTANT)
KGEN_LEVEL_ZERO_ERRORS(KGEN_SAME_ERROR)

/// Whether a value that we pass as `Ours` arrives as `Theirs`.
template <class Ours, class Theirs>
constexpr bool same =
    std::is_same_v<Ours, Theirs> ||
    (std::is_same_v<Ours, uint32_t> && std::is_enum_v<Theirs>); // Each has a FORCE_UINT32.
template <class Ours, class Theirs>
constexpr bool same<Ours *, Theirs *> =
    std::is_const_v<Ours> == std::is_const_v<Theirs> &&
    same<std::remove_const_t<Ours>, std::remove_const_t<Theirs>>;
template <class... Ours, class... Theirs>
constexpr bool same<ours::ze_result_t(Ours...), ze_result_t(Theirs...)> =
    (same<Ours, Theirs> && ...);
template <>
constexpr bool same<void, ze_module_constants_t> = true;

#define KGEN_SAME_HANDLE(name)                                                                     \
  template <>                                                                                      \
  constexpr bool same<ours::ze_##name##_handle_t, ze_##name##_handle_t> = true;
KGEN_LEVEL_ZERO_HANDLES(KGEN_SAME_HANDLE)

// NOLINTBEGIN(bugprone-macro-parentheses): types and members
#define FIELD(name)                                                                                \
  (offsetof(Ours, name) == offsetof(Theirs, name) &&                                               \
   same<decltype(Ours::name), decltype(Theirs::name)>)
#define HEADER (FIELD(stype) && FIELD(pNext))
#define STRUCTURE(name, fields)                                                                    \
  template <>                                                                                      \
  constexpr bool same<ours::name, name> = true;                                                    \
  static_assert([] {                                                                               \
    using Ours = ours::name;                                                                       \
    using Theirs = name;                                                                           \
    return sizeof(Ours) == sizeof(Theirs) && alignof(Ours) == alignof(Theirs) && (fields);         \
  }())
// NOLINTEND(bugprone-macro-parentheses)

STRUCTURE(ze_device_properties_t,
          HEADER &&FIELD(type) && FIELD(vendorId) && FIELD(deviceId) && FIELD(flags) &&
              FIELD(coreClockRate) && FIELD(maxMemAllocSize) && FIELD(numThreadsPerEU) &&
              FIELD(physicalEUSimdWidth) && FIELD(numEUsPerSubslice) &&
              FIELD(numSubslicesPerSlice) && FIELD(numSlices) && FIELD(name));
STRUCTURE(ze_device_module_properties_t, HEADER);
STRUCTURE(ze_command_queue_group_properties_t, HEADER &&FIELD(flags));
STRUCTURE(ze_memory_allocation_properties_t, HEADER &&FIELD(type));
STRUCTURE(ze_kernel_properties_t, HEADER &&FIELD(spillMemSize));
STRUCTURE(ze_context_desc_t, HEADER &&FIELD(flags));
STRUCTURE(ze_host_mem_alloc_desc_t, HEADER &&FIELD(flags));
STRUCTURE(ze_relaxed_allocation_limits_exp_desc_t, HEADER &&FIELD(flags));
STRUCTURE(ze_device_mem_alloc_desc_t, HEADER &&FIELD(flags) && FIELD(ordinal));
STRUCTURE(ze_command_queue_desc_t, HEADER &&FIELD(ordinal) && FIELD(index) && FIELD(flags) &&
                                       FIELD(mode) && FIELD(priority));
STRUCTURE(ze_command_list_desc_t, HEADER &&FIELD(commandQueueGroupOrdinal) && FIELD(flags));
STRUCTURE(ze_event_pool_desc_t, HEADER &&FIELD(flags) && FIELD(count));
STRUCTURE(ze_event_desc_t, HEADER &&FIELD(index) && FIELD(signal) && FIELD(wait));
STRUCTURE(ze_module_desc_t, HEADER &&FIELD(format) && FIELD(inputSize) && FIELD(pInputModule) &&
                                FIELD(pBuildFlags) && FIELD(pConstants));
STRUCTURE(ze_kernel_desc_t, HEADER &&FIELD(flags) && FIELD(pKernelName));
STRUCTURE(ze_group_count_t, FIELD(groupCountX) && FIELD(groupCountY) && FIELD(groupCountZ));

#define KGEN_SAME_FUNCTION(name, ...)                                                              \
  static_assert(same<decltype(ours::LevelZero::name), decltype(&(name))>);
KGEN_LEVEL_ZERO_FUNCTIONS(KGEN_SAME_FUNCTION)

#ifdef ZE_RECORD_REPLAY_GRAPH_EXT_NAME
KGEN_LEVEL_ZERO_NEWER_CONSTANTS(KGEN_SAME_CONSTANT)
KGEN_LEVEL_ZERO_NEWER_FUNCTIONS(KGEN_SAME_FUNCTION)
#endif
