// The bridge's state for one queue. When the GPU reaches an edge, the news arrives through the
// *watcher*, a worker that waits for the ring's barriers, or through a host call. Either way, a
// submit hands its task to the *runner*, and a sync waits for the runner. Tasks are so counted in
// the GPU's order, which is the only order that a graph's replay has. Where the two ways meet, a
// host call has the *prober* ask the driver whether the watcher lags.
//
// Everything here needs the bridge's lock, and none of it holds that while a driver can block.
#pragma once

#include "runtime/bridge/HostCalls.h"
#include "runtime/bridge/Ring.h"

#include <algorithm>
#include <memory>
#include <tuple>

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {
namespace bridge {

class Lane {
public:
  /// The queue's handle, and its context and device where those matter.
  using Key = std::tuple<void *, void *, void *>;

  Lane(Shared &shared, Key key, QueueContext context)
      : key(std::move(key)), context(context), shared(shared) {}

  /// Enqueues an edge. The lane may be gone afterwards.
  kgen_status enqueue(Lock &lock, const kgen_bridge_queue &queue, const Edge &edge, bool useEvents,
                      bool recording) {
    ++callers;
    // The ring's order must be the queue's, and a command list takes one thread at a time.
    shared.progress.wait(lock, [this] { return !appending; });
    appending = true;
    auto append = [&] {
      return useEvents ? appendBarriers(lock, queue, edge)
                       : appendHostCall(lock, queue, edge, recording);
    };
    kgen_status status = catching(append, ranOutOfMemory);
    appending = false;
    if (--callers > 0 || idle())
      settle();
    return status;
  }

  bool idle() const {
    return callers == 0 && ringEmpty() && hostCalls.items.empty() && runningHostCalls == 0 &&
           tasks.items.empty();
  }
  bool released() const { return idle() && liveWorkers == 0; }
  bool awaitsHostCalls() const { return !hostCalls.items.empty(); }

  /// Has the workers leave as soon as the lane is idle.
  void retire() {
    retiring = !released();
    wakeWorkers();
  }

  /// Stops waiting for host calls that may never come. They stay valid in case they do.
  void abandonHostCalls() {
    for (HostCall &call : hostCalls.items)
      call.kept = true;
    keptCalls.splice(keptCalls.end(), hostCalls.items);
    settle();
  }

  const Key key;
  const QueueContext context;

private:
  struct Worker {
    Thread thread;
    std::condition_variable wake;
  };

  struct HostCall {
    Lane *lane = nullptr;
    Edge edge;
    bool kept = false; ///< In a graph, and so called any number of times.
    std::list<HostCall>::iterator position{};
  };

  bool ringEmpty() const { return !ring || ring->busy.empty(); }

  void wakeWorkers() {
    watcher.wake.notify_one();
    runner.wake.notify_one();
    prober.wake.notify_one();
  }

  /// Tells whoever waits that something has ended. The lane may be gone afterwards.
  void settle() {
    shared.progress.notify_all();
    if (retiring && idle())
      wakeWorkers();
    if (!released())
      return;
    retiring = false;
    if (keptCalls.empty())
      shared.forget(*this);
  }

  // ---- Workers ----

  template <void (Lane::*work)(Lock &)>
  kgen_status start(Worker &worker, const char *name) {
    if (worker.thread.joinable())
      return KGEN_OK;
    auto run = [](void *self) -> void * {
      Lane &lane = *static_cast<Lane *>(self);
      Lock lock(lane.shared.mutex);
      (lane.*work)(lock);
      return nullptr;
    };
    kgen_status status = worker.thread.start(name, run, this);
    liveWorkers += status == KGEN_OK;
    return status;
  }

  /// False when the worker should leave.
  template <class HasWork>
  bool awaitWork(Lock &lock, Worker &worker, HasWork hasWork) {
    auto patience = std::chrono::milliseconds(shared.options.idle_milliseconds);
    auto decided = [&] { return hasWork() || (retiring && idle()); };
    while (!worker.wake.wait_for(lock, patience, decided) && !idle()) {
    }
    return hasWork();
  }

  /// The last thing that a worker does. It gives up the lock.
  void leave(Lock &lock, Thread self) {
    Thread previous = std::exchange(shared.lastWorker, std::move(self));
    --liveWorkers;
    settle();
    lock.unlock();
    if (previous.joinable())
      previous.join();
  }

  void runTasks(Lock &lock) {
    while (awaitWork(lock, runner, [this] { return !tasks.items.empty(); })) {
      call(lock, tasks.items.front());
      tasks.remove(tasks.items.begin());
      ++finishedTasks;
      shared.progress.notify_all();
    }
    leave(lock, std::move(runner.thread));
  }

  void watchRing(Lock &lock) {
    while (awaitWork(lock, watcher, [this] { return !ringEmpty(); })) {
      Slot &slot = ring->busy.front();
      if (slot.gated()) {
        reach(lock, *slot.edge);
        shared.park(ring->open(slot));
      }
      kgen_status passed = KGEN_OK;
      {
        Unlocked unlocked(lock);
        passed = ring->waitUntilPassed(slot);
      }
      shared.park(passed);
      if (passed == KGEN_OK && slot.edge && !slot.gated())
        reach(lock, *slot.edge);
      shared.park(ring->reset(slot));
      ring->free.splice(ring->free.end(), ring->busy, ring->busy.begin());
      shared.progress.notify_all();
    }
    Thread self = std::move(watcher.thread);
    {
      std::unique_ptr<Ring> old = std::move(ring);
      Unlocked unlocked(lock);
      old.reset();
    }
    leave(lock, std::move(self));
  }

  void answerProbes(Lock &lock) {
    while (awaitWork(lock, prober, [this] { return answeredProbes < askedProbes; })) {
      int64_t asked = askedProbes;
      waitWhileWatcherLags(lock);
      answeredProbes = asked;
      shared.progress.notify_all();
    }
    leave(lock, std::move(prober.thread));
  }

  void waitWhileWatcherLags(Lock &lock) {
    shared.progress.wait(lock,
                         [this] { return ringEmpty() || !ring->hasPassed(ring->busy.front()); });
  }

  // ---- When the GPU reaches an edge ----

  /// A recorded sync must not overtake a submit that the GPU has passed. A host function may not
  /// ask the driver about that, and the other two workers may be blocked.
  void letWatcherCatchUp(Lock &lock) {
    if (ringEmpty())
      return;
    if (start<&Lane::answerProbes>(prober, "kgen-gpu-probe") != KGEN_OK)
      return waitWhileWatcherLags(lock); // With no thread to spare, order matters more.
    int64_t probe = ++askedProbes;
    prober.wake.notify_one();
    shared.progress.wait(lock, [&] { return answeredProbes >= probe; });
  }

  void call(Lock &lock, Edge edge) {
    lock.unlock();
    kgen_status status = runCallback(edge, shared.options);
    lock.lock();
    shared.park(status);
  }

  void reach(Lock &lock, const Edge &edge) {
    if (!edge.task) {
      // With a drain of the engine's, tasks only hand work over, and it must know of them all.
      int64_t needed = startedTasks - (shared.options.drain ? 0 : edge.allowPending);
      shared.progress.wait(lock, [&] { return finishedTasks >= needed; });
      if (shared.options.drain)
        call(lock, edge);
      return;
    }
    if (catching([&] { return handToRunner(edge); }, ranOutOfMemory) == KGEN_OK)
      return;
    // With no thread or memory to spare, the task still runs, here and in its turn.
    shared.progress.wait(lock, [this] { return tasks.items.empty(); });
    call(lock, edge);
  }

  kgen_status handToRunner(const Edge &edge) {
    if (kgen_status status = start<&Lane::runTasks>(runner, "kgen-cpu-tasks"))
      return status;
    tasks.append(edge);
    ++startedTasks;
    runner.wake.notify_one();
    return KGEN_OK;
  }

  static void onHostCall(void *argument) {
    auto &hostCall = *static_cast<HostCall *>(argument);
    Lane &lane = *hostCall.lane;
    Lock lock(lane.shared.mutex);
    ++lane.runningHostCalls;
    lane.letWatcherCatchUp(lock);
    lane.reach(lock, hostCall.edge);
    if (!hostCall.kept)
      lane.hostCalls.remove(hostCall.position);
    --lane.runningHostCalls;
    lane.settle();
  }

  // ---- Appending ----

  kgen_status appendHostCall(Lock &lock, const kgen_bridge_queue &queue, const Edge &edge,
                             bool recording) {
    HostCall *hostCall = nullptr;
    if (recording) {
      auto same = std::find_if(keptCalls.begin(), keptCalls.end(),
                               [&](const HostCall &kept) { return kept.edge == edge; });
      hostCall =
          same != keptCalls.end() ? &*same : &keptCalls.emplace_back(HostCall{this, edge, true});
    } else {
      auto position = hostCalls.append({this, edge});
      hostCall = &*position;
      hostCall->position = position;
    }
    lock.unlock();
    kgen_status status = enqueueHostCall(queue, recording, onHostCall, hostCall);
    lock.lock();
    if (status != KGEN_OK && !hostCall->kept)
      hostCalls.remove(hostCall->position);
    return status;
  }

  kgen_status appendBarriers(Lock &lock, const kgen_bridge_queue &queue, const Edge &edge) {
    if (kgen_status status = start<&Lane::watchRing>(watcher, "kgen-gpu-watch"))
      return status;
    if (!ring) {
      ring = std::make_unique<Ring>(queue, context);
      ringSlots = 0;
    }
    // A graph launched earlier may hold submits that the ring knows nothing of. So the watcher must
    // not drain before the GPU has arrived.
    if (!edge.task && !keptCalls.empty())
      if (kgen_status status = appendBarrier(lock, queue, std::nullopt))
        return status;
    return appendBarrier(lock, queue, edge);
  }

  kgen_status appendBarrier(Lock &lock, const kgen_bridge_queue &queue, std::optional<Edge> edge) {
    if (ring->free.empty())
      if (kgen_status status = findFreeSlot(lock))
        return status;
    auto slot = ring->free.begin();
    slot->edge = edge;
    lock.unlock();
    kgen_status status = ring->append(queue, *slot);
    lock.lock();
    if (status == KGEN_OK) {
      ring->busy.splice(ring->busy.end(), ring->free, slot);
      watcher.wake.notify_one();
    }
    return status;
  }

  kgen_status findFreeSlot(Lock &lock) {
    int32_t more = std::min(shared.options.ring_slots, shared.options.max_ring_slots - ringSlots);
    if (more == 0) {
      if (insideCallback())
        return kgen_fail(KGEN_ERROR_RESOURCES, "the ring is full, and a task cannot wait for it");
      shared.progress.wait(lock, [this] { return !ring->free.empty(); });
      return KGEN_OK;
    }
    std::list<Slot> slots;
    kgen_status status = KGEN_OK;
    {
      Unlocked unlocked(lock);
      status = ring->makeSlots(more, slots);
    }
    if (status == KGEN_OK) {
      ring->free.splice(ring->free.end(), slots);
      ringSlots += more;
    }
    return status;
  }

  Shared &shared;
  int callers = 0;
  bool appending = false;
  bool retiring = false;

  Worker watcher;
  Worker runner;
  Worker prober;
  int liveWorkers = 0; ///< Those that are still cleaning up included.

  std::unique_ptr<Ring> ring;
  int32_t ringSlots = 0;

  RecyclingList<HostCall> hostCalls;
  std::list<HostCall> keptCalls;
  int runningHostCalls = 0;
  int64_t askedProbes = 0;
  int64_t answeredProbes = 0;

  RecyclingList<Edge> tasks; ///< A task stays here while it runs.
  int64_t startedTasks = 0;
  int64_t finishedTasks = 0;
};

} // namespace bridge
} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::runtime
