// A child of fork() has its parent's pools, devices and bridges, but not their threads, and their
// locks may be held for ever. This tells such a handle from one that the process made itself.
//
// The record is kept beside the objects, because their layout is part of the ABI.
#pragma once

#include "runtime/include/kgen/status.h"

#include <atomic>
#include <mutex>
#include <new>

#include <pthread.h>

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {

class Handles {
public:
  /// False if there is no memory.
  static bool add(const void *handle) {
    std::lock_guard lock(mutex);
    // The address is still here if another copy of the runtime destroyed its last owner.
    Record *record = find(handle);
    if (!record)
      record = find(nullptr);
    if (!record) {
      record = new (std::nothrow) Record{{nullptr}, {false}, records};
      if (!record)
        return false;
      records = record;
    }
    record->inherited = false;
    record->handle = handle;
    return true;
  }

  static void remove(const void *handle) {
    std::lock_guard lock(mutex);
    if (Record *record = find(handle))
      record->handle = nullptr;
  }

  /// Takes no lock.
  static bool isInherited(const void *handle) {
    const Record *record = forked && handle ? find(handle) : nullptr;
    return record && record->inherited;
  }

  /// Makes an inherited handle this process's own. Only the thread that gets true has run `repair`,
  /// and the others have waited for it.
  template <class Repair>
  static bool adopt(const void *handle, Repair repair) {
    if (!isInherited(handle))
      return false;
    std::lock_guard lock(mutex);
    if (!isInherited(handle))
      return false;
    repair();
    find(handle)->inherited = false;
    return true;
  }

private:
  /// Never freed, so that readers need no lock. One with no handle is used again.
  struct Record {
    std::atomic<const void *> handle;
    std::atomic<bool> inherited;
    Record *next;
  };

  static Record *find(const void *handle) {
    Record *record = records;
    while (record && record->handle != handle)
      record = record->next;
    return record;
  }

  static void startChild() {
    forked = true;
    for (Record *record = records; record; record = record->next)
      record->inherited = true;
    mutex.unlock();
  }

  static inline std::mutex mutex;
  static inline std::atomic<Record *> records{nullptr};
  static inline bool forked = false;
  static inline const int watching =
      pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, startChild);
};

} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::runtime
