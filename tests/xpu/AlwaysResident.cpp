// In simulation, Intel's driver cannot make memory resident, and SYCL's version 2 adapter needs
// that to succeed. Its allocator takes this library for the loader, and finds the rest behind it.
#include <level_zero/ze_api.h>

ze_result_t zeContextMakeMemoryResident(ze_context_handle_t, ze_device_handle_t, void *, size_t) {
  return ZE_RESULT_SUCCESS;
}
