// The Level Zero events of one queue in l0 mode. Each slot is one barrier on that queue.
#pragma once

#include "runtime/bridge/QueueContext.h"
#include "runtime/bridge/Shared.h"

#include <chrono>
#include <optional>
#include <thread>
#include <vector>

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {
namespace bridge {

struct Slot {
  std::optional<Edge> edge; ///< None for a barrier that only tells how far the GPU has got.
  void *gate = nullptr;     ///< The event that a sync's barrier waits for.
  void *marker = nullptr;   ///< The event that the barrier signals, or the adapter's marker.

  bool gated() const { return edge && !edge->task; }
};

#ifdef KGEN_HAS_LEVEL_ZERO

/// Slots go from `free` to `busy` as their barriers are appended, and back when the GPU has passed.
class Ring {
public:
  Ring(const kgen_bridge_queue &queue, QueueContext context)
      : context(context), adapter(queue.adapter) {}
  ~Ring() {
    for (Slot &slot : free)
      if (adapter && slot.marker)
        adapter->free_marker(slot.marker);
    for (ze_event_handle_t event : events)
      ze->zeEventDestroy(event);
    for (ze_event_pool_handle_t pool : pools)
      ze->zeEventPoolDestroy(pool);
  }
  Ring(const Ring &) = delete;
  Ring &operator=(const Ring &) = delete;

  /// Makes slots, which the caller moves to `free`.
  kgen_status makeSlots(uint32_t count, std::list<Slot> &slots) {
    if (!ze)
      return KGEN_ERROR_UNAVAILABLE;
    uint32_t eventsPerSlot = adapter ? 1 : 2;
    ze_event_pool_desc_t poolDescription{ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, nullptr,
                                         ZE_EVENT_POOL_FLAG_HOST_VISIBLE, count * eventsPerSlot};
    ze_event_pool_handle_t pool = nullptr;
    if (kgen_status status = checkLevelZero(
            ze->zeEventPoolCreate(static_cast<ze_context_handle_t>(context.levelZero),
                                  &poolDescription, 0, nullptr, &pool),
            "zeEventPoolCreate"))
      return status;
    pools.push_back(pool);

    for (uint32_t index = 0; index < poolDescription.count; ++index) {
      // The host's scope makes each side's writes visible to the other.
      ze_event_desc_t description{ZE_STRUCTURE_TYPE_EVENT_DESC, nullptr, index,
                                  ZE_EVENT_SCOPE_FLAG_HOST, ZE_EVENT_SCOPE_FLAG_HOST};
      ze_event_handle_t made = nullptr;
      if (kgen_status status =
              checkLevelZero(ze->zeEventCreate(pool, &description, &made), "zeEventCreate"))
        return status;
      events.push_back(made);
      if (index % eventsPerSlot == 0)
        slots.emplace_back().gate = made;
      else
        slots.back().marker = made;
    }
    return KGEN_OK;
  }

  kgen_status append(const kgen_bridge_queue &queue, Slot &slot) const {
    ze_event_handle_t gate = slot.gated() ? event(slot.gate) : nullptr;
    if (adapter)
      return adapter->barrier(queue.adapted, gate, &slot.marker);
    return checkLevelZero(
        ze->zeCommandListAppendBarrier(static_cast<ze_command_list_handle_t>(queue.handle),
                                       event(slot.marker), gate ? 1 : 0, gate ? &gate : nullptr),
        "zeCommandListAppendBarrier");
  }

  kgen_status open(const Slot &slot) const {
    return checkLevelZero(ze->zeEventHostSignal(event(slot.gate)), "zeEventHostSignal");
  }

  bool hasPassed(const Slot &slot) const {
    int passed = 0;
    return adapter ? adapter->has_passed(slot.marker, &passed) == KGEN_OK && passed
                   : ze->zeEventQueryStatus(event(slot.marker)) == ZE_RESULT_SUCCESS;
  }

  kgen_status waitUntilPassed(const Slot &slot) {
    return adapter ? poll(slot)
                   : checkLevelZero(ze->zeEventHostSynchronize(event(slot.marker), UINT64_MAX),
                                    "zeEventHostSynchronize");
  }

  kgen_status reset(const Slot &slot) const {
    ze_result_t result = adapter ? ZE_RESULT_SUCCESS : ze->zeEventHostReset(event(slot.marker));
    if (result == ZE_RESULT_SUCCESS && slot.gated())
      result = ze->zeEventHostReset(event(slot.gate));
    return checkLevelZero(result, "zeEventHostReset");
  }

  std::list<Slot> free;
  std::list<Slot> busy;

private:
  using Clock = std::chrono::steady_clock;

  static ze_event_handle_t event(void *handle) { return static_cast<ze_event_handle_t>(handle); }

  /// sycl::event::wait() can need a lock that sycl::queue::wait() holds, and that thread would be
  /// waiting for this one. A status query takes none, but does not notice a lost device.
  kgen_status poll(const Slot &slot) {
    // On a lost device, each of thousands of slots must fail at once.
    Clock::time_point spinUntil = Clock::now() + std::chrono::milliseconds(lost ? 0 : 2);
    for (int passed = 0;;) {
      if (kgen_status status = adapter->has_passed(slot.marker, &passed); status || passed)
        return status;
      if (Clock::now() < spinUntil)
        std::this_thread::yield();
      else if (kgen_status status = checkHealthIfDue())
        return status;
      else
        std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
  }

  kgen_status checkHealthIfDue() {
    if (!lost && Clock::now() < lastHealthCheck + healthCheckPeriod)
      return KGEN_OK;
    kgen_status status = levelZeroHealth(context);
    lost = status != KGEN_OK;
    lastHealthCheck = Clock::now();
    return status;
  }

  const LevelZero *ze = levelZero();
  QueueContext context;
  Clock::time_point lastHealthCheck = Clock::now();
  bool lost = false;
  const kgen_bridge_adapter *adapter;
  std::vector<ze_event_pool_handle_t> pools;
  std::vector<ze_event_handle_t> events;
};

#else

/// Without Level Zero, no slot can be made, and so the rest is never reached.
struct Ring {
  Ring(const kgen_bridge_queue &, QueueContext) {}
  static kgen_status unavailable() {
    return kgen_fail(KGEN_ERROR_UNAVAILABLE, "the bridge was built with KGEN_NO_XPU");
  }
  kgen_status makeSlots(uint32_t, std::list<Slot> &) { return unavailable(); }
  kgen_status append(const kgen_bridge_queue &, Slot &) const { return unavailable(); }
  kgen_status open(const Slot &) const { return unavailable(); }
  bool hasPassed(const Slot &) const { return false; }
  kgen_status waitUntilPassed(const Slot &) const { return unavailable(); }
  kgen_status reset(const Slot &) const { return unavailable(); }

  std::list<Slot> free;
  std::list<Slot> busy;
};

#endif

} // namespace bridge
} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::runtime
