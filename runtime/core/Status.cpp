// Error messages and notices.
#include "runtime/core/Internal.h"

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <mutex>

namespace {

thread_local char lastError[1024];

struct Notices {
  static constexpr int capacity = 16;

  std::mutex mutex;
  kgen_notice_handler handler = nullptr;
  void *user = nullptr;
  int waitingCount = 0;
  char waiting[capacity][1024] = {}; ///< The first ones to arise while there was no handler.
} notices;

void lockNotices() { notices.mutex.lock(); }
void unlockNotices() { notices.mutex.unlock(); }

/// No other thread may hold the lock at a fork(), since it would hold the child's for ever.
__attribute__((constructor)) void guardNoticesAtFork() {
  pthread_atfork(lockNotices, unlockNotices, unlockNotices);
}

} // namespace

KGEN_WEAK const char *kgen_last_error(void) { return lastError; }

KGEN_WEAK const char *kgen_status_name(kgen_status status) {
  static const char *const names[] = {
      "KGEN_OK",           "KGEN_ERROR_ARGUMENT",    "KGEN_ERROR_WORKSPACE",
      "KGEN_ERROR_WEIGHT", "KGEN_ERROR_UNAVAILABLE", "KGEN_ERROR_NOT_LOADED",
      "KGEN_ERROR_DRIVER", "KGEN_ERROR_RESOURCES",   "KGEN_ERROR_DEVICE_LOST",
      "KGEN_ERROR_TASK",   "KGEN_ERROR_STATE"};
  return static_cast<size_t>(status) < sizeof names / sizeof *names ? names[status] : "unknown";
}

KGEN_WEAK kgen_status kgen_fail(kgen_status status, const char *format, ...) {
  char text[sizeof lastError]; // An argument may be the previous message.
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  std::memcpy(lastError, text, std::strlen(text) + 1);
  return status;
}

KGEN_WEAK void kgen_notify(const char *format, ...) {
  char text[sizeof *notices.waiting];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);

  std::unique_lock lock(notices.mutex);
  if (kgen_notice_handler handler = notices.handler) {
    void *user = notices.user;
    lock.unlock();
    handler(user, text);
    return;
  }
  if (notices.waitingCount < Notices::capacity)
    std::memcpy(notices.waiting[notices.waitingCount++], text, std::strlen(text) + 1);
  lock.unlock();
  if (const char *log = std::getenv("KGEN_LOG"); log && std::strcmp(log, "1") == 0)
    std::fprintf(stderr, "kgen: %s\n", text);
}

KGEN_WEAK void kgen_set_notice_handler(kgen_notice_handler handler, void *user) {
  char waiting[Notices::capacity][sizeof *notices.waiting];
  int count = 0;
  {
    std::lock_guard lock(notices.mutex);
    notices.handler = handler;
    notices.user = user;
    if (!handler)
      return;
    std::swap(count, notices.waitingCount);
    std::memcpy(waiting, notices.waiting, sizeof waiting);
  }
  for (int i = 0; i < count; ++i)
    handler(user, waiting[i]);
}
