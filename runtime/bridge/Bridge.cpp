#include "runtime/bridge/Lane.h"
#include "runtime/core/Fork.h"

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <map>
#include <new>

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {
namespace bridge {

class Bridge : public Shared {
public:
  /// A child of fork() starts afresh. The parent's lanes cannot be destroyed, as their threads are
  /// not here to be joined.
  static Bridge &of(kgen_bridge *handle) {
    Handles::adopt(handle, [handle] {
      kgen_bridge_options kept = reinterpret_cast<Bridge *>(handle)->options;
      (new (handle) Bridge)->options = kept;
    });
    return *reinterpret_cast<Bridge *>(handle);
  }

  kgen_status modeOf(const kgen_bridge_queue &queue, kgen_bridge_mode &mode, bool &recording) {
    if (kgen_status status = isRecording(queue, recording))
      return status;
    if (queue.kind == KGEN_BRIDGE_NO_GPU || (options.mode == KGEN_BRIDGE_SYNCHRONOUS && !recording))
      mode = KGEN_BRIDGE_SYNCHRONOUS;
    else if (recording || options.mode == KGEN_BRIDGE_HOST_TASK || !queue.ze_context)
      mode = KGEN_BRIDGE_HOST_TASK;
    else
      mode = KGEN_BRIDGE_L0;

    if (mode != KGEN_BRIDGE_HOST_TASK || recording)
      return KGEN_OK;
    if (queue.kind == KGEN_BRIDGE_COMMAND_LIST)
      return kgen_fail(
          KGEN_ERROR_UNAVAILABLE,
          "host_task mode needs a SYCL queue or a graph; a command list takes l0 mode");
    if (isAdapted(queue)) {
      if (options.mode == KGEN_BRIDGE_L0)
        return kgen_fail(KGEN_ERROR_UNAVAILABLE, "l0 mode needs a queue on Level Zero");
      if (options.mode == KGEN_BRIDGE_DEFAULT && !reportedHostTasks.exchange(true))
        kgen_notify("the bridge uses host tasks, because the queue is not on Level Zero");
    }
    return KGEN_OK;
  }

  kgen_status enqueue(const kgen_bridge_queue &queue, const Edge &edge) {
    kgen_bridge_mode mode = KGEN_BRIDGE_DEFAULT;
    bool recording = false;
    if (kgen_status status = modeOf(queue, mode, recording))
      return status;
    bool synchronous = mode == KGEN_BRIDGE_SYNCHRONOUS;
    if (synchronous && !reportedSynchronous.exchange(true))
      kgen_notify("the bridge is synchronous, because %s: each call waits for its work",
                  queue.kind == KGEN_BRIDGE_NO_GPU ? "there is no GPU queue" : "it was told to be");
    QueueContext context;
    if (kgen_status status = findContext(queue, context))
      return status;
    Lane::Key key = keyOf(queue, context);

    Lock lock(mutex);
    waitOutShutdown(lock);
    if (kgen_status status = takeParked())
      return status;
    if (queue.kind == KGEN_BRIDGE_NO_GPU) {
      lock.unlock();
      return runCallback(edge, options);
    }
    Lane &lane = lanes.try_emplace(key, *this, key, context).first->second;
    bool useEvents = mode == KGEN_BRIDGE_L0 || (synchronous && queue.ze_context);
    kgen_status status = lane.enqueue(lock, queue, edge, useEvents, recording);
    if (status != KGEN_OK || !synchronous || insideCallback())
      return status;
    waitForLanes(lock, [&](Lane &other) { return other.key != key || other.idle(); });
    return takeParked();
  }

  kgen_status check() {
    Lock lock(mutex);
    return takeParked();
  }

  kgen_status wait() {
    Lock lock(mutex);
    waitForLanes(lock, [](Lane &lane) { return lane.idle(); });
    return takeParked();
  }

  void release(const kgen_bridge_queue &queue) {
    Lock lock(mutex);
    releaseLanes(lock, [&](Lane &lane) { return std::get<0>(lane.key) == queue.handle; });
  }

  void shutdown() {
    Lock lock(mutex);
    bool exclusive = !insideCallback();
    if (exclusive) {
      // Those whom the last shutdown held up go first, so that a loop of them starves nobody.
      progress.wait(lock, [this] { return !shuttingDown && heldUpCalls == 0; });
      shuttingDown = true;
    }
    releaseLanes(lock, [](Lane &) { return true; });
    parked = KGEN_OK;
    if (exclusive) {
      shuttingDown = false;
      progress.notify_all();
    }
  }

private:
  static Lane::Key keyOf(const kgen_bridge_queue &queue, const QueueContext &context) {
    bool implicitStream = reinterpret_cast<uintptr_t>(queue.handle) <= perThreadStream;
    return {queue.handle, implicitStream ? context.cuda : context.levelZero,
            context.levelZeroDevice};
  }

  void forget(Lane &lane) override { lanes.erase(Lane::Key(lane.key)); }

  /// A task's own edges go through: the shutdown is waiting for that task.
  void waitOutShutdown(Lock &lock) {
    if (!shuttingDown || insideCallback())
      return;
    ++heldUpCalls;
    progress.wait(lock, [this] { return !shuttingDown; });
    --heldUpCalls;
    progress.notify_all();
  }

  template <class Done>
  void waitForLanes(Lock &lock, Done done) {
    auto allDone = [&] {
      size_t doneCount = 0;
      for (auto &entry : lanes)
        doneCount += done(entry.second);
      return doneCount == lanes.size();
    };
    while (!progress.wait_for(lock, healthCheckPeriod, allDone))
      abandonLostLanes(lock);
  }

  void abandonLostLanes(Lock &lock) {
    for (auto next = lanes.begin(); next != lanes.end();) {
      Lane::Key key = next->first;
      if (next->second.awaitsHostCalls()) {
        QueueContext context = next->second.context;
        lock.unlock();
        kgen_status status = health(context);
        lock.lock();
        park(status);
        if (auto lane = lanes.find(key); status != KGEN_OK && lane != lanes.end())
          lane->second.abandonHostCalls();
      }
      next = lanes.upper_bound(key);
    }
  }

  template <class Chosen>
  void releaseLanes(Lock &lock, Chosen chosen) {
    waitForLanes(lock, [&](Lane &lane) {
      if (!chosen(lane))
        return true;
      lane.retire();
      return lane.released() || insideCallback();
    });
    if (Thread last = std::move(lastWorker); last.joinable()) {
      Unlocked unlocked(lock);
      last.join();
    }
  }

  std::map<Lane::Key, Lane> lanes;
  bool shuttingDown = false;
  int heldUpCalls = 0;
  std::atomic<bool> reportedSynchronous{false};
  std::atomic<bool> reportedHostTasks{false};
};

inline kgen_status readOptions(const kgen_bridge_options *given, kgen_bridge_options &options) {
  kgen_bridge_options_init(&options);
  if (given && given->size != sizeof options)
    return kgen_fail(KGEN_ERROR_ARGUMENT, "the options must come from kgen_bridge_options_init");
  if (given)
    options = *given;
  if (options.ring_slots < KGEN_BRIDGE_MIN_RING_SLOTS ||
      options.ring_slots > options.max_ring_slots ||
      options.max_ring_slots > KGEN_BRIDGE_MAX_RING_SLOTS)
    return kgen_fail(KGEN_ERROR_ARGUMENT,
                     "the ring needs %d <= ring_slots <= max_ring_slots <= %d, but has %d and %d",
                     KGEN_BRIDGE_MIN_RING_SLOTS, KGEN_BRIDGE_MAX_RING_SLOTS, options.ring_slots,
                     options.max_ring_slots);
  if (options.idle_milliseconds < 1)
    return kgen_fail(KGEN_ERROR_ARGUMENT, "idle_milliseconds must be at least 1, but is %d",
                     options.idle_milliseconds);
  if (static_cast<unsigned>(options.mode) > KGEN_BRIDGE_SYNCHRONOUS)
    return kgen_fail(KGEN_ERROR_ARGUMENT, "%d is no mode of the bridge", options.mode);

  const char *name = std::getenv("KGEN_BRIDGE");
  if (options.mode != KGEN_BRIDGE_DEFAULT || !name || !*name)
    return KGEN_OK;
  for (kgen_bridge_mode mode : {KGEN_BRIDGE_L0, KGEN_BRIDGE_HOST_TASK, KGEN_BRIDGE_SYNCHRONOUS})
    if (std::strcmp(name, kgen_bridge_mode_name(mode)) == 0)
      options.mode = mode;
  if (options.mode == KGEN_BRIDGE_DEFAULT)
    return kgen_fail(KGEN_ERROR_ARGUMENT,
                     "KGEN_BRIDGE is '%s', but must be l0, host_task or synchronous", name);
  return KGEN_OK;
}

inline kgen_status checkQueue(const kgen_bridge_queue &queue) {
  switch (queue.kind) {
  case KGEN_BRIDGE_NO_GPU:
  case KGEN_BRIDGE_CUDA_STREAM:
    return KGEN_OK;
  case KGEN_BRIDGE_COMMAND_LIST:
    return queue.handle && queue.ze_context
               ? KGEN_OK
               : kgen_fail(KGEN_ERROR_ARGUMENT, "the command list or its context is null");
  case KGEN_BRIDGE_ADAPTED:
  case KGEN_BRIDGE_ADAPTED_LEVEL_ZERO:
    return queue.adapter ? KGEN_OK : kgen_fail(KGEN_ERROR_ARGUMENT, "the queue's adapter is null");
  }
  return kgen_fail(KGEN_ERROR_ARGUMENT, "%d is no kind of queue", queue.kind);
}

inline kgen_status refuseInsideCallback(const char *function) {
  return kgen_fail(KGEN_ERROR_STATE, "%s would wait for the task or drain that calls it", function);
}

/// Checks the arguments that most calls share, and keeps exceptions inside.
template <class Call>
kgen_status enter(kgen_bridge *handle, const kgen_bridge_queue &queue, Call call) {
  if (!handle)
    return kgen_fail(KGEN_ERROR_ARGUMENT, "the bridge is null");
  if (kgen_status status = checkQueue(queue))
    return status;
  return catching([&] { return call(Bridge::of(handle)); }, ranOutOfMemory);
}

} // namespace bridge
} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::runtime

using namespace kgen::runtime::bridge;

KGEN_WEAK const char *kgen_bridge_mode_name(kgen_bridge_mode mode) {
  switch (mode) {
  case KGEN_BRIDGE_DEFAULT:
    return "default";
  case KGEN_BRIDGE_L0:
    return "l0";
  case KGEN_BRIDGE_HOST_TASK:
    return "host_task";
  case KGEN_BRIDGE_SYNCHRONOUS:
    return "synchronous";
  }
  return "unknown";
}

KGEN_WEAK kgen_status kgen_bridge_is_recording(kgen_bridge_queue queue, int *recording) {
  if (!recording)
    return kgen_fail(KGEN_ERROR_ARGUMENT, "the place for the answer is null");
  if (kgen_status status = checkQueue(queue))
    return status;
  bool answer = false;
  kgen_status status = isRecording(queue, answer);
  *recording = answer;
  return status;
}

KGEN_WEAK kgen_status kgen_bridge_create(const kgen_bridge_options *options, kgen_bridge **bridge) {
  if (!bridge)
    return kgen_fail(KGEN_ERROR_ARGUMENT, "the place for the bridge is null");
  *bridge = nullptr;
  std::unique_ptr<Bridge> made(new (std::nothrow) Bridge);
  if (!made)
    return ranOutOfMemory();
  if (kgen_status status = readOptions(options, made->options))
    return status;
  if (!kgen::runtime::Handles::add(made.get()))
    return ranOutOfMemory();
  *bridge = reinterpret_cast<kgen_bridge *>(made.release());
  return KGEN_OK;
}

KGEN_WEAK kgen_status kgen_bridge_submit(kgen_bridge *bridge, kgen_bridge_queue queue,
                                         kgen_bridge_task task, void *user) {
  if (!task)
    return kgen_fail(KGEN_ERROR_ARGUMENT, "the task is null");
  return enter(bridge, queue, [&](Bridge &self) { return self.enqueue(queue, {task, user, 0}); });
}

KGEN_WEAK kgen_status kgen_bridge_sync(kgen_bridge *bridge, kgen_bridge_queue queue,
                                       int64_t allow_n_pending) {
  if (allow_n_pending < 0)
    return kgen_fail(KGEN_ERROR_ARGUMENT, "allow_n_pending is negative");
  return enter(bridge, queue, [&](Bridge &self) {
    return self.enqueue(queue, {nullptr, nullptr, allow_n_pending});
  });
}

KGEN_WEAK kgen_status kgen_bridge_mode_of(kgen_bridge *bridge, kgen_bridge_queue queue,
                                          kgen_bridge_mode *mode) {
  if (!mode)
    return kgen_fail(KGEN_ERROR_ARGUMENT, "the place for the mode is null");
  bool recording = false;
  return enter(bridge, queue, [&](Bridge &self) { return self.modeOf(queue, *mode, recording); });
}

KGEN_WEAK kgen_status kgen_bridge_check(kgen_bridge *bridge) {
  return enter(bridge, {}, [](Bridge &self) { return self.check(); });
}

KGEN_WEAK kgen_status kgen_bridge_wait(kgen_bridge *bridge) {
  if (insideCallback())
    return refuseInsideCallback("kgen_bridge_wait");
  return enter(bridge, {}, [](Bridge &self) { return self.wait(); });
}

KGEN_WEAK kgen_status kgen_bridge_release(kgen_bridge *bridge, kgen_bridge_queue queue) {
  return enter(bridge, queue, [&](Bridge &self) {
    if (queue.kind != KGEN_BRIDGE_NO_GPU)
      self.release(queue);
    return KGEN_OK;
  });
}

KGEN_WEAK kgen_status kgen_bridge_shutdown(kgen_bridge *bridge) {
  return enter(bridge, {}, [](Bridge &self) {
    self.shutdown();
    return KGEN_OK;
  });
}

KGEN_WEAK kgen_status kgen_bridge_destroy(kgen_bridge *bridge) {
  if (!bridge)
    return KGEN_OK;
  if (insideCallback())
    return refuseInsideCallback("kgen_bridge_destroy");
  kgen_status status = kgen_bridge_shutdown(bridge);
  kgen::runtime::Handles::remove(bridge);
  delete reinterpret_cast<Bridge *>(bridge);
  return status;
}
