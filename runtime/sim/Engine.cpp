#include "runtime/sim/Engine.h"

#include <algorithm>
#include <condition_variable>
#include <map>
#include <optional>
#include <pthread.h>

namespace kgen::sim {
namespace {

using Clock = std::chrono::steady_clock;

/// How long unordered commands wait for others that could overtake them, unless the host asks.
constexpr auto lingering = std::chrono::milliseconds(50);

/// How long another queue may hold this one up before the simulator suspects a deadlock.
constexpr auto suspiciousHoldUp = std::chrono::seconds(5);

/// How often a wait in Intel's driver looks for a hang.
constexpr std::chrono::nanoseconds hangCheckPeriod = std::chrono::milliseconds(500);

bool allSignalled(const std::vector<std::shared_ptr<Event>> &events) {
  return std::ranges::all_of(events, [](const auto &event) { return event->signalled; });
}

/// An unfinished command at which the shared stream can stop.
struct Stop {
  const Engine *engine;
  std::vector<std::shared_ptr<Event>> waits;
  bool onHost;
};

struct SharedStream {
  std::map<uint64_t, Stop> stops; ///< By position.
  uint64_t submittedCommands = 0;
  std::condition_variable_any wakeEngines;
  std::condition_variable_any wakeHosts;
  int lingeringEngines = 0;
  int waitingHosts = 0;
  int64_t pendingCommands = 0;
  Clock::time_point lastHostWait;
  bool lost = false;
};

SharedStream &sharedStream() {
  static auto *state = new SharedStream;
  return *state;
}

void wakeAll() {
  sharedStream().wakeEngines.notify_all();
  sharedStream().wakeHosts.notify_all();
}

bool isHeldUp(const Engine &engine, const Command &command) {
  for (const auto &[position, stop] : sharedStream().stops) {
    if (position >= command.position)
      break;
    if (stop.engine != &engine && (stop.onHost || !allSignalled(stop.waits)))
      return true;
  }
  return false;
}

struct Choice {
  std::optional<size_t> index; ///< The latest command that may start.
  bool final = false;          ///< No command submitted later could overtake it.
  bool heldUp = false;         ///< By another queue.
};

Choice choose(const Engine &engine, const std::deque<Command> &commands) {
  Choice choice;
  for (size_t index = 0; index < commands.size() && !choice.final; ++index) {
    const Command &command = commands[index];
    choice.heldUp = isHeldUp(engine, command);
    if (!choice.heldUp && (index == 0 || !command.followsEarlier) && allSignalled(command.waits))
      choice.index = index;
    choice.final = command.blocksLater || choice.heldUp;
  }
  return choice;
}

} // namespace

bool Object::inUse() const { return pendingUses > 0 && !sharedStream().lost; }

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
  sharedStream().wakeEngines.notify_all();
  Unlocked unlocked;
  thread.join();
}

void Engine::submit(Command command) {
  require(!sharedStream().lost, ZE_RESULT_ERROR_DEVICE_LOST, "");
  for (const auto &object : command.uses)
    ++object->pendingUses;
  if (commands.empty() || !commands.front().blocksLater)
    sharedStream().wakeEngines.notify_all();
  command.position = ++sharedStream().submittedCommands;
  if (command.onHost || !command.waits.empty())
    sharedStream().stops.emplace(command.position, Stop{this, command.waits, command.onHost});
  commands.push_back(std::move(command));
  ++sharedStream().pendingCommands;
  lastSubmission = Clock::now();
}

void Engine::finish(size_t index, uint64_t startedAt) {
  const Command &command = commands[index];
  if (!sharedStream().lost) {
    if (command.reset)
      command.reset->signalled = false;
    if (command.signal) {
      signalEvent(*command.signal);
      command.signal->startedAt = startedAt;
    }
  }
  for (const auto &object : command.uses)
    --object->pendingUses;
  sharedStream().stops.erase(command.position);
  if (command.onHost)
    sharedStream().wakeEngines.notify_all();
  commands.erase(commands.begin() + static_cast<ptrdiff_t>(index));
  --sharedStream().pendingCommands;
  if (commands.empty())
    sharedStream().wakeHosts.notify_all();
}

void Engine::waitForWork(std::unique_lock<std::mutex> &lock, bool heldUp) {
  if (!heldUp || explainedHoldUp)
    return sharedStream().wakeEngines.wait(lock);
  if (sharedStream().wakeEngines.wait_for(lock, suspiciousHoldUp) == std::cv_status::no_timeout)
    return;
  explainedHoldUp = true;
  report(
      "a queue has been held up for 5 s by another, which waits for an event or a host function. "
      "A GPU's queues share one command stream, so if that wait needs this queue, it is a "
      "deadlock");
}

void Engine::run() {
  std::unique_lock lock(driverMutex());
  while (true) {
    while (sharedStream().lost && !commands.empty())
      finish(0, 0);
    if (stopping)
      return;
    Choice choice = choose(*this, commands);
    if (!choice.index) {
      waitForWork(lock, choice.heldUp);
      continue;
    }
    bool wanted = sharedStream().waitingHosts > 0 || sharedStream().lastHostWait >= lastSubmission;
    if (!choice.final && !wanted && Clock::now() < lastSubmission + lingering) {
      ++sharedStream().lingeringEngines;
      sharedStream().wakeEngines.wait_until(lock, lastSubmission + lingering);
      --sharedStream().lingeringEngines;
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
  SharedStream &state = sharedStream();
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

ze_result_t waitForEvent(uint64_t nanoseconds, const Event &event) {
  ze_result_t result = hostWait(nanoseconds, [&] { return event.signalled; });
  if (result != ZE_RESULT_ERROR_DEVICE_LOST || nanoseconds >= uint64_t{hangCheckPeriod.count()})
    return result;
  return event.signalled ? ZE_RESULT_SUCCESS : ZE_RESULT_NOT_READY;
}

void signalEvent(Event &event) {
  event.signalled = true;
  event.startedAt = event.finishedAt = deviceNanoseconds();
  wakeAll();
}

void setDeviceLost(bool lost) {
  // The device comes back only after every queue has dropped its commands.
  sharedStream().wakeHosts.wait(driverMutex(), [&] {
    return lost || sharedStream().pendingCommands == 0 || !sharedStream().lost;
  });
  sharedStream().lost = lost;
  wakeAll();
}

ze_result_t deviceStatus() {
  return sharedStream().lost ? ZE_RESULT_ERROR_DEVICE_LOST : ZE_RESULT_SUCCESS;
}

uint64_t deviceNanoseconds() {
  return std::chrono::nanoseconds(Clock::now().time_since_epoch()).count();
}

} // namespace kgen::sim
