// What all of a bridge's queues share: one lock, the options and the parked failure.
#pragma once

#include "runtime/bridge/Exceptions.h"
#include "runtime/bridge/Thread.h"
#include "runtime/include/kgen/bridge.h"

#include <condition_variable>
#include <cstdio>
#include <list>
#include <mutex>
#include <utility>

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {
namespace bridge {

using Lock = std::unique_lock<std::mutex>;

/// Releases a lock for a scope.
class Unlocked {
public:
  explicit Unlocked(Lock &lock) : lock(lock) { lock.unlock(); }
  ~Unlocked() { lock.lock(); }
  Unlocked(const Unlocked &) = delete;
  Unlocked &operator=(const Unlocked &) = delete;

private:
  Lock &lock;
};

/// A list that keeps the nodes it has used, so that it stops allocating once it is warm.
template <class T>
struct RecyclingList {
  using Position = typename std::list<T>::iterator;

  Position append(const T &value) {
    if (spare.empty())
      spare.emplace_back();
    Position position = spare.begin();
    *position = value;
    items.splice(items.end(), spare, position);
    return position;
  }
  void remove(Position position) { spare.splice(spare.end(), items, position); }

  std::list<T> items;
  std::list<T> spare;
};

/// Whether this thread is running a task or a drain, and so must not wait for any.
inline bool &insideCallback() {
  static thread_local bool inside = false;
  return inside;
}

/// Runs the engine's code. Whichever way it fails, the result is KGEN_ERROR_TASK with a message.
template <class Callback>
kgen_status invoke(const char *what, Callback callback) {
  bool outer = std::exchange(insideCallback(), true);
  kgen_fail(KGEN_OK, "%s", "");
  auto run = [&] {
    kgen_status returned = callback();
    if (returned == KGEN_OK)
      return KGEN_OK;
    char cause[400];
    std::snprintf(cause, sizeof cause, "%s", kgen_last_error());
    return kgen_fail(KGEN_ERROR_TASK, "a %s returned %s%s%s", what, kgen_status_name(returned),
                     *cause ? ": " : "", cause);
  };
  kgen_status status = catching(run, [&](const char *text) {
    return text
               ? kgen_fail(KGEN_ERROR_TASK, "a %s threw: %s", what, text)
               : kgen_fail(KGEN_ERROR_TASK, "a %s threw something that is no std::exception", what);
  });
  insideCallback() = outer;
  return status;
}

/// One of the two edges. A sync has no task.
struct Edge {
  kgen_bridge_task task = nullptr;
  void *user = nullptr;
  int64_t allowPending = 0;

  bool operator==(const Edge &other) const {
    return task == other.task && user == other.user && allowPending == other.allowPending;
  }
};

/// Runs an edge's own callback: its task, or the engine's drain.
inline kgen_status runCallback(const Edge &edge, const kgen_bridge_options &options) {
  if (edge.task)
    return invoke("task", [&] { return edge.task(edge.user); });
  if (options.drain)
    return invoke("drain", [&] { return options.drain(options.drain_user, edge.allowPending); });
  return KGEN_OK;
}

class Lane;

struct Shared {
  virtual ~Shared() = default;

  /// Destroys a lane that has nothing left.
  virtual void forget(Lane &lane) = 0;

  /// Keeps a failure of this thread, with its message, unless an earlier one is waiting.
  void park(kgen_status status) {
    if (status == KGEN_OK || parked != KGEN_OK)
      return;
    parked = status;
    std::snprintf(parkedText, sizeof parkedText, "%s", kgen_last_error());
  }
  kgen_status takeParked() {
    return parked == KGEN_OK ? KGEN_OK
                             : kgen_fail(std::exchange(parked, KGEN_OK), "%s", parkedText);
  }

  kgen_bridge_options options{};
  std::mutex mutex;
  /// Signalled whenever an edge, a task, a worker or a shutdown ends.
  std::condition_variable progress;
  /// A worker cannot join itself, so each leaves its thread here and joins the one that it finds.
  Thread lastWorker;
  kgen_status parked = KGEN_OK;
  char parkedText[512] = "";
};

} // namespace bridge
} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::runtime
