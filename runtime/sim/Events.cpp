#include "runtime/sim/Lists.h"

namespace kgen::sim {
namespace {

// Newer than the oldest headers that we build with.
constexpr int counterBasedPoolType = 0x20014;

struct EventPool : Object {
  static constexpr const char *kind = "event pool";
  bool hostVisible = false;
  bool counterBased = false;
  std::vector<std::weak_ptr<Event>> events;

  bool holds(size_t index) const {
    auto event = events[index].lock();
    return event && !event->destroyed;
  }
};

void createPool(ze_context_handle_t context, const ze_event_pool_desc_t *description, uint32_t,
                ze_device_handle_t *, ze_event_pool_handle_t *handle) {
  lookUp<Context>(context);
  require(deref(description).count > 0, ZE_RESULT_ERROR_INVALID_SIZE, "an event pool is empty");
  auto pool = std::make_shared<EventPool>();
  pool->hostVisible = description->flags & ZE_EVENT_POOL_FLAG_HOST_VISIBLE;
  for (const auto *next = static_cast<const ze_base_desc_t *>(description->pNext); next;
       next = static_cast<const ze_base_desc_t *>(next->pNext))
    pool->counterBased |= static_cast<int>(next->stype) == counterBasedPoolType;
  pool->events.resize(description->count);
  publish(pool, handle);
}

void destroyPool(ze_event_pool_handle_t handle) {
  auto pool = lookUp<EventPool>(handle);
  for (size_t index = 0; index < pool->events.size(); ++index)
    require(!pool->holds(index), ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE,
            "an event pool is destroyed before its events");
  removeHandle(*pool, EventPool::kind);
}

void createEvent(ze_event_pool_handle_t poolHandle, const ze_event_desc_t *description,
                 ze_event_handle_t *handle) {
  auto pool = lookUp<EventPool>(poolHandle);
  uint32_t index = deref(description).index;
  require(index < pool->events.size() && !pool->holds(index), ZE_RESULT_ERROR_INVALID_ARGUMENT,
          "an event's index is taken, or outside its pool");
  auto event = std::make_shared<Event>();
  event->hostVisible = pool->hostVisible;
  if (pool->counterBased) {
    event->latest = std::make_shared<Event>();
    event->latest->signalled = true;
  }
  pool->events[index] = event;
  publish(event, handle);
}

void hostSignal(ze_event_handle_t handle) { signalEvent(*lookUp<Event>(handle)); }

void hostReset(ze_event_handle_t handle) {
  auto event = lookUp<Event>(handle);
  require(!event->signalled || !event->inUse(), ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE,
          "the host resets an event before the device has passed the commands that use it");
  event->signalled = false;
}

ze_result_t hostSynchronize(ze_event_handle_t handle, uint64_t timeout) {
  auto event = eventToAwait(handle);
  require(event->hostVisible, ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT,
          "the host waits for an event whose pool lacks ZE_EVENT_POOL_FLAG_HOST_VISIBLE");
  require(!event->capturedBy || timeout == 0, unsupportedInCapture,
          "the host waits for an event of a graph that is being captured");
  return waitForEvent(timeout, *event);
}

ze_result_t queryStatus(ze_event_handle_t handle) { return hostSynchronize(handle, 0); }

ze_result_t queryTimestamp(ze_event_handle_t handle, ze_kernel_timestamp_result_t *result) {
  auto event = eventToAwait(handle);
  deref(result).global = result->context = {event->startedAt, event->finishedAt};
  return event->signalled ? ZE_RESULT_SUCCESS : ZE_RESULT_NOT_READY;
}

} // namespace

std::shared_ptr<Event> eventToAwait(ze_event_handle_t handle) {
  auto event = lookUp<Event>(handle);
  return event->latest ? event->latest : event;
}

std::shared_ptr<Event> eventToSignal(ze_event_handle_t handle) {
  auto event = lookUp<Event>(handle);
  return event->latest ? event->latest = std::make_shared<Event>() : event;
}

KGEN_SIM_TABLE(EventPool, event_pool) {
  table.pfnCreate = entry<createPool>;
  table.pfnDestroy = entry<destroyPool>;
}

KGEN_SIM_TABLE(Event, event) {
  table.pfnCreate = entry<createEvent>;
  table.pfnDestroy = entry<destroy<Event, ze_event_handle_t>>;
  table.pfnHostSignal = entry<hostSignal>;
  table.pfnHostReset = entry<hostReset>;
  table.pfnHostSynchronize = entry<hostSynchronize>;
  table.pfnQueryStatus = entry<queryStatus>;
  table.pfnQueryKernelTimestamp = entry<queryTimestamp>;
}

} // namespace kgen::sim
