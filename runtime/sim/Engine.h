// The simulated device's side of a queue: a thread that runs commands in an order that Level Zero
// allows, and where it has a choice, in the order least kind to a missing barrier.
//
// As under Intel's driver, all queues feed one command stream. Their work may overlap, but a
// command that waits for an event or for the host holds up whatever any queue submits after it.
#pragma once

#include "runtime/sim/Driver.h"

#include <chrono>
#include <deque>
#include <functional>
#include <thread>
#include <vector>

namespace kgen::sim {

struct Event : Object {
  static constexpr const char *kind = "event";
  bool hostVisible = true;
  bool signalled = false;
  uint64_t startedAt = 0;
  uint64_t finishedAt = 0;
  /// A counter-based event is never reset. It stands for the latest command that was to signal it.
  std::shared_ptr<Event> latest;
  const Object *capturedBy = nullptr; ///< The list whose unfinished capture is to signal it.
};

/// What a wait that starts now waits for.
std::shared_ptr<Event> eventToAwait(ze_event_handle_t handle);
/// What a command that is appended now signals.
std::shared_ptr<Event> eventToSignal(ze_event_handle_t handle);

struct Command {
  std::function<void()> work; ///< Runs unlocked. A Refusal from it loses the device.
  std::vector<std::shared_ptr<Event>> waits;
  std::shared_ptr<Event> signal;
  std::shared_ptr<Event> reset;
  std::vector<std::shared_ptr<Object>> uses; ///< Everything it needs alive, events included.
  bool followsEarlier = false;
  bool blocksLater = false;
  bool onHost = false;   ///< Its work is a host function.
  uint64_t position = 0; ///< In the shared stream, from its submission on.
};

Command barrier();

class Engine {
public:
  Engine();
  /// Needs the driver's lock, and releases it for a while.
  void stop();

  void submit(Command command);
  bool idle() const { return commands.empty(); }

private:
  void run();
  void waitForWork(std::unique_lock<std::mutex> &lock, bool heldUp);
  void finish(size_t index, uint64_t startedAt);

  std::deque<Command> commands;
  std::chrono::steady_clock::time_point lastSubmission;
  bool explainedHoldUp = false;
  bool stopping = false;
  std::thread thread;
};

/// Blocks the host until `done`, the timeout or the loss of the device.
ze_result_t hostWait(uint64_t nanoseconds, const std::function<bool()> &done);
/// The same for an event, but only a long wait notices the loss, as under Intel's driver.
ze_result_t waitForEvent(uint64_t nanoseconds, const Event &event);
void signalEvent(Event &event);

/// While the device is lost, its commands are dropped, and submitting or waiting fails.
void setDeviceLost(bool lost);
ze_result_t deviceStatus();

uint64_t deviceNanoseconds();

} // namespace kgen::sim
