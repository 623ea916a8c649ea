#include "runtime/sim/Engine.h"

#include <algorithm>
#include <condition_variable>
#include <optional>
#include <pthread.h>

namespace kgen::sim {
namespace {

using Clock = std::chrono::steady_clock;

/// How long unordered commands wait for others that could overtake them, unless the host asks.
constexpr auto lingering = std::chrono::milliseconds(50);

struct Device {
  std::condition_variable_any wakeEngines;
  std::condition_variable_any wakeHosts;
  int lingeringEngines = 0;
  int waitingHosts = 0;
  int64_t pendingCommands = 0;
  Clock::time_point lastHostWait;
  bool lost = false;
};

Device &device() {
  static auto *state = new Device;
  return *state;
}

void wakeAll() {
  device().wakeEngines.notify_all();
  device().wakeHosts.notify_all();
}

struct Choice {
  std::optional<size_t> index; ///< The latest command that may start.
  bool final = false;          ///< No command submitted later could overtake it.
};

Choice choose(const std::deque<Command> &commands) {
  Choice choice;
  for (size_t index = 0; index < commands.size() && !choice.final; ++index) {
    const Command &command = commands[index];
    if ((index == 0 || !command.followsEarlier) &&
        std::ranges::all_of(command.waits, [](const auto &event) { return event->signalled; }))
      choice.index = index;
    choice.final = command.blocksLater;
  }
  return choice;
}

} // namespace

bool Object::inUse() const { return pendingUses > 0 && !device().lost; }

Command barrier() {
  Command command;
  command.followsEarlier = command.blocksLater = true;
  return command;
}

Engine::Engine() : thread([this] { run(); }) {
  pthread_setname_np(thread.native_handle(), "kgen-sim-queue");
}

void Engine::stop() {
  stopping = true;
  device().wakeEngines.notify_all();
  Unlocked unlocked;
  thread.join();
}

void Engine::submit(Command command) {
  require(!device().lost, ZE_RESULT_ERROR_DEVICE_LOST, "");
  for (const auto &object : command.uses)
    ++object->pendingUses;
  if (commands.empty() || !commands.front().blocksLater)
    device().wakeEngines.notify_all();
  commands.push_back(std::move(command));
  ++device().pendingCommands;
  lastSubmission = Clock::now();
}

void Engine::finish(size_t index, uint64_t startedAt) {
  const Command &command = commands[index];
  if (!device().lost) {
    if (command.reset)
      command.reset->signalled = false;
    if (command.signal) {
      signalEvent(*command.signal);
      command.signal->startedAt = startedAt;
    }
  }
  for (const auto &object : command.uses)
    --object->pendingUses;
  commands.erase(commands.begin() + static_cast<ptrdiff_t>(index));
  --device().pendingCommands;
  if (commands.empty())
    device().wakeHosts.notify_all();
}

void Engine::run() {
  std::unique_lock lock(driverMutex());
  while (true) {
    while (device().lost && !commands.empty())
      finish(0, 0);
    if (stopping)
      return;
    Choice choice = choose(commands);
    if (!choice.index) {
      device().wakeEngines.wait(lock);
      continue;
    }
    bool wanted = device().waitingHosts > 0 || device().lastHostWait >= lastSubmission;
    if (!choice.final && !wanted && Clock::now() < lastSubmission + lingering) {
      ++device().lingeringEngines;
      device().wakeEngines.wait_until(lock, lastSubmission + lingering);
      --device().lingeringEngines;
      continue;
    }

    uint64_t startedAt = deviceNanoseconds();
    // Other threads only append to the deque, which moves no element.
    if (const auto &work = commands[*choice.index].work) {
      try {
        Unlocked unlocked;
        work();
      } catch (const Refusal &fault) {
        report("the device is lost: " + fault.text);
        setDeviceLost(true);
      }
    }
    finish(*choice.index, startedAt);
  }
}

ze_result_t hostWait(uint64_t nanoseconds, const std::function<bool()> &done) {
  Device &state = device();
  auto over = [&] { return state.lost || done(); };
  if (!over()) {
    state.lastHostWait = Clock::now();
    if (state.lingeringEngines > 0)
      state.wakeEngines.notify_all();
    ++state.waitingHosts;
    constexpr uint64_t forever = uint64_t{1} << 62;
    if (nanoseconds >= forever)
      state.wakeHosts.wait(driverMutex(), over);
    else if (nanoseconds > 0)
      state.wakeHosts.wait_for(driverMutex(), std::chrono::nanoseconds(nanoseconds), over);
    --state.waitingHosts;
  }
  if (state.lost)
    return ZE_RESULT_ERROR_DEVICE_LOST;
  return done() ? ZE_RESULT_SUCCESS : ZE_RESULT_NOT_READY;
}

void signalEvent(Event &event) {
  event.signalled = true;
  event.startedAt = event.finishedAt = deviceNanoseconds();
  wakeAll();
}

void setDeviceLost(bool lost) {
  // The device comes back only after every queue has dropped its commands.
  device().wakeHosts.wait(driverMutex(),
                          [&] { return lost || device().pendingCommands == 0 || !device().lost; });
  device().lost = lost;
  wakeAll();
}

ze_result_t deviceStatus() {
  return device().lost ? ZE_RESULT_ERROR_DEVICE_LOST : ZE_RESULT_SUCCESS;
}

uint64_t deviceNanoseconds() {
  return std::chrono::nanoseconds(Clock::now().time_since_epoch()).count();
}

} // namespace kgen::sim
