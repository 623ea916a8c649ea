// Like std::thread, but a thread that cannot start is a status, even with -fno-exceptions.
#pragma once

#include "runtime/include/kgen/status.h"

#include <cstring>
#include <utility>

#include <pthread.h>

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {
namespace bridge {

/// One that has started must be joined, or moved to another.
class Thread {
public:
  Thread() = default;
  Thread(Thread &&other) noexcept : id(std::exchange(other.id, {})) {}
  Thread &operator=(Thread &&other) noexcept {
    id = std::exchange(other.id, {});
    return *this;
  }

  kgen_status start(const char *name, void *(*work)(void *), void *argument) {
    pthread_t started{};
    if (int error = pthread_create(&started, nullptr, work, argument))
      return kgen_fail(KGEN_ERROR_RESOURCES, "the bridge cannot start the thread %s: %s", name,
                       std::strerror(error));
    id = started;
    pthread_setname_np(id, name);
    return KGEN_OK;
  }

  bool joinable() const { return id != pthread_t{}; }
  void join() { pthread_join(std::exchange(id, {}), nullptr); }

private:
  pthread_t id{};
};

} // namespace bridge
} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::runtime
