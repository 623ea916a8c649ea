// Command lists, and the queues and fences that run the regular ones.
#include "runtime/sim/Lists.h"

#include "runtime/sim/Graphs.h"
#include "runtime/sim/Memory.h"
#include "runtime/sim/Modules.h"

#include <cstring>
#include <span>

namespace kgen::sim {
namespace {

// Newer than the oldest headers that we build with.
constexpr uint32_t inOrderQueueFlag = 1 << 1;
constexpr uint32_t inOrderListFlag = 1 << 3;
constexpr size_t hostSynchronizeSlot = 28;

struct Queue : Object {
  static constexpr const char *kind = "command queue";
  std::unique_ptr<Runner> runner;
};

struct Fence : Object {
  static constexpr const char *kind = "fence";
  std::shared_ptr<Event> event = std::make_shared<Event>();
};

template <class T, class Handle>
void destroyWithRunner(Handle handle) {
  auto owner = lookUp<T>(handle);
  require(!owner->runner || owner->runner->wait(0) != ZE_RESULT_NOT_READY,
          ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE,
          "a queue or list is destroyed while it has work; synchronise first");
  removeHandle(*owner, T::kind);
  if (owner->runner)
    owner->runner->engine.stop();
}

void createList(ze_context_handle_t context, ze_device_handle_t,
                const ze_command_list_desc_t *description, ze_command_list_handle_t *handle) {
  lookUp<Context>(context);
  auto list = std::make_shared<List>();
  list->inOrder = deref(description).flags & inOrderListFlag;
  publish(list, handle);
}

void createImmediateList(ze_context_handle_t context, ze_device_handle_t,
                         const ze_command_queue_desc_t *description,
                         ze_command_list_handle_t *handle) {
  lookUp<Context>(context);
  auto list = std::make_shared<List>();
  list->inOrder = deref(description).flags & inOrderQueueFlag;
  publish(list, handle);
  list->runner = std::make_unique<Runner>(*description);
}

void closeList(ze_command_list_handle_t handle) {
  auto list = lookUp<List>(handle);
  list->closed = !list->runner;
}

void resetList(ze_command_list_handle_t handle) {
  auto list = lookUp<List>(handle);
  require(list->pendingUses == 0, ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE,
          "a command list is reset while it runs");
  list->recorded.clear();
  list->closed = false;
}

ze_result_t synchronizeList(ze_command_list_handle_t handle, uint64_t timeout) {
  auto list = lookUp<List>(handle);
  require(list->runner != nullptr, ZE_RESULT_ERROR_INVALID_ARGUMENT,
          "only an immediate list can be synchronised");
  require(!list->capture, unsupportedInCapture, "a list is synchronised while it captures a graph");
  return list->runner->wait(timeout);
}

ze_result_t appendBarrier(ze_command_list_handle_t list, ze_event_handle_t signal,
                          uint32_t waitCount, ze_event_handle_t *waits) {
  // A barrier that names events waits for those alone.
  Command command = barrier();
  command.followsEarlier = waitCount == 0;
  return append(list, command, signal, waitCount, waits);
}

ze_result_t appendWait(ze_command_list_handle_t list, uint32_t count, ze_event_handle_t *events) {
  Command command;
  command.blocksLater = true;
  return append(list, command, nullptr, count, events);
}

ze_result_t appendSignal(ze_command_list_handle_t list, ze_event_handle_t event) {
  lookUp<Event>(event);
  return append(list, {}, event, 0, nullptr);
}

ze_result_t appendReset(ze_command_list_handle_t list, ze_event_handle_t event) {
  Command command;
  command.uses.push_back(command.reset = lookUp<Event>(event));
  return append(list, command, nullptr, 0, nullptr);
}

/// The device's address of a range. Copies may also use the host's ordinary memory.
std::byte *useRange(Command &command, const void *pointer, size_t bytes) {
  require(pointer, ZE_RESULT_ERROR_INVALID_NULL_POINTER, "a copy or fill has a null pointer");
  auto *begin = static_cast<std::byte *>(const_cast<void *>(pointer));
  auto allocation = findAllocation(pointer);
  if (!allocation)
    return begin;
  require(bytes <= allocation->bytes - (begin - allocation->address), ZE_RESULT_ERROR_INVALID_SIZE,
          "a copy or fill runs past the end of its allocation");
  command.uses.push_back(allocation);
  return allocation->translate(pointer);
}

ze_result_t appendCopy(ze_command_list_handle_t list, void *destination, const void *source,
                       size_t bytes, ze_event_handle_t signal, uint32_t waitCount,
                       ze_event_handle_t *waits) {
  Command command;
  command.work = [to = useRange(command, destination, bytes),
                  from = useRange(command, source, bytes),
                  bytes] { std::memmove(to, from, bytes); };
  return append(list, command, signal, waitCount, waits);
}

ze_result_t appendFill(ze_command_list_handle_t list, void *destination, const void *pattern,
                       size_t patternBytes, size_t bytes, ze_event_handle_t signal,
                       uint32_t waitCount, ze_event_handle_t *waits) {
  require(pattern && patternBytes > 0, ZE_RESULT_ERROR_INVALID_SIZE, "a fill has no pattern");
  Command command;
  command.work = [to = useRange(command, destination, bytes), bytes,
                  unit = std::string(static_cast<const char *>(pattern), patternBytes)] {
    size_t filled = std::min(bytes, unit.size());
    std::memcpy(to, unit.data(), filled);
    for (; filled < bytes; filled *= 2)
      std::memcpy(to + filled, to, std::min(filled, bytes - filled));
  };
  return append(list, command, signal, waitCount, waits);
}

ze_result_t appendTimestamp(ze_command_list_handle_t list, uint64_t *destination,
                            ze_event_handle_t signal, uint32_t waitCount,
                            ze_event_handle_t *waits) {
  Command command;
  command.followsEarlier = true;
  command.work = [to = useRange(command, destination, sizeof *destination)] {
    uint64_t now = deviceNanoseconds();
    std::memcpy(to, &now, sizeof now);
  };
  return append(list, command, signal, waitCount, waits);
}

ze_result_t appendLaunch(ze_command_list_handle_t list, ze_kernel_handle_t kernel,
                         const ze_group_count_t *groups, ze_event_handle_t signal,
                         uint32_t waitCount, ze_event_handle_t *waits) {
  return append(list, launchCommand(kernel, deref(groups)), signal, waitCount, waits);
}

void createQueue(ze_context_handle_t context, ze_device_handle_t,
                 const ze_command_queue_desc_t *description, ze_command_queue_handle_t *handle) {
  lookUp<Context>(context);
  const ze_command_queue_desc_t &checked = deref(description);
  auto queue = std::make_shared<Queue>();
  publish(queue, handle);
  queue->runner = std::make_unique<Runner>(checked);
}

ze_result_t execute(ze_command_queue_handle_t handle, uint32_t count,
                    ze_command_list_handle_t *lists, ze_fence_handle_t fence) {
  auto queue = lookUp<Queue>(handle);
  std::vector<Command> commands;
  Command end = barrier();
  for (ze_command_list_handle_t listHandle : std::span(&deref(lists), count)) {
    auto list = lookUp<List>(listHandle);
    require(list->closed, ZE_RESULT_ERROR_INVALID_ARGUMENT,
            "only a closed, regular command list can be executed");
    commands.insert(commands.end(), list->recorded.begin(), list->recorded.end());
    end.uses.push_back(list);
  }
  if (fence) {
    end.uses.push_back(lookUp<Fence>(fence));
    end.signal = lookUp<Fence>(fence)->event;
  }
  commands.push_back(end);
  return queue->runner->replay(std::move(commands));
}

ze_result_t synchronizeQueue(ze_command_queue_handle_t handle, uint64_t timeout) {
  return lookUp<Queue>(handle)->runner->wait(timeout);
}

void createFence(ze_command_queue_handle_t queue, const ze_fence_desc_t *description,
                 ze_fence_handle_t *handle) {
  lookUp<Queue>(queue);
  auto fence = std::make_shared<Fence>();
  fence->event->signalled = deref(description).flags & ZE_FENCE_FLAG_SIGNALED;
  publish(fence, handle);
}

ze_result_t synchronizeFence(ze_fence_handle_t handle, uint64_t timeout) {
  auto fence = lookUp<Fence>(handle);
  return waitForEvent(timeout, *fence->event);
}

ze_result_t queryFence(ze_fence_handle_t handle) { return synchronizeFence(handle, 0); }

void resetFence(ze_fence_handle_t handle) { lookUp<Fence>(handle)->event->signalled = false; }

} // namespace

ze_result_t append(ze_command_list_handle_t handle, Command command, ze_event_handle_t signal,
                   uint32_t waitCount, ze_event_handle_t *waits) {
  auto list = lookUp<List>(handle);
  require(!list->closed, ZE_RESULT_ERROR_INVALID_ARGUMENT, "a closed command list is appended to");
  require(waitCount == 0 || waits, ZE_RESULT_ERROR_INVALID_SIZE, "a list of events is null");
  for (ze_event_handle_t event : std::span(waits, waitCount))
    command.uses.push_back(command.waits.emplace_back(eventToAwait(event)));
  if (signal)
    command.uses.push_back(command.signal = eventToSignal(signal));
  for (const auto &event : command.waits)
    require(!event->capturedBy || event->capturedBy == list.get(),
            ZE_RESULT_ERROR_UNSUPPORTED_FEATURE, "a capture cannot fork to a second list here");
  if (list->inOrder)
    command.followsEarlier = command.blocksLater = true;

  if (list->capture && command.signal)
    command.signal->capturedBy = list.get();
  if (list->capture || !list->runner) {
    (list->capture ? list->capture->commands : list->recorded).push_back(std::move(command));
    return ZE_RESULT_SUCCESS;
  }
  list->runner->engine.submit(std::move(command));
  return list->runner->submitted();
}

ze_result_t Runner::replay(std::vector<Command> commands) {
  for (const Command &command : commands)
    for (const auto &object : command.uses)
      require(
          !object->destroyed, ZE_RESULT_ERROR_INVALID_ARGUMENT,
          "a command list or graph uses memory, a kernel or an event that has since been released");
  for (Command &command : commands)
    engine.submit(std::move(command));
  return submitted();
}

KGEN_SIM_TABLE(CommandList, command_list) {
  table.pfnCreate = entry<createList>;
  table.pfnCreateImmediate = entry<createImmediateList>;
  table.pfnDestroy = entry<destroyWithRunner<List, ze_command_list_handle_t>>;
  table.pfnClose = entry<closeList>;
  table.pfnReset = entry<resetList>;
  table.pfnAppendBarrier = entry<appendBarrier>;
  table.pfnAppendWaitOnEvents = entry<appendWait>;
  table.pfnAppendSignalEvent = entry<appendSignal>;
  table.pfnAppendEventReset = entry<appendReset>;
  table.pfnAppendMemoryCopy = entry<appendCopy>;
  table.pfnAppendMemoryFill = entry<appendFill>;
  table.pfnAppendWriteGlobalTimestamp = entry<appendTimestamp>;
  table.pfnAppendLaunchKernel = entry<appendLaunch>;
  acceptHint(table.pfnAppendMemoryPrefetch);
  acceptHint(table.pfnAppendMemAdvise);
  setNewerSlot(&table, hostSynchronizeSlot, version, 6, entry<synchronizeList>);
  addGraphSlots(table, version);
}

KGEN_SIM_TABLE(CommandQueue, command_queue) {
  table.pfnCreate = entry<createQueue>;
  table.pfnDestroy = entry<destroyWithRunner<Queue, ze_command_queue_handle_t>>;
  table.pfnExecuteCommandLists = entry<execute>;
  table.pfnSynchronize = entry<synchronizeQueue>;
}

KGEN_SIM_TABLE(Fence, fence) {
  table.pfnCreate = entry<createFence>;
  table.pfnDestroy = entry<destroy<Fence, ze_fence_handle_t>>;
  table.pfnHostSynchronize = entry<synchronizeFence>;
  table.pfnQueryStatus = entry<queryFence>;
  table.pfnReset = entry<resetFence>;
}

} // namespace kgen::sim
