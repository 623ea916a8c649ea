#include "runtime/sim/xe2/Launch.h"

#include "runtime/sim/Driver.h"

#include <atomic>
#include <deque>
#include <future>
#include <queue>

namespace kgen::sim::xe2 {
namespace {

void runOnAllCores(const Launch &launch) {
  const size_t count = launch.groupCount();
  std::atomic<size_t> next = 0;
  auto work = [&] {
    try {
      Group group(launch);
      for (size_t index = next++; index < count; index = next++)
        for (group.start(index); !group.hasEnded();)
          for (Thread &thread : group.threads)
            if (thread.state() == Thread::Ready)
              group.advance(thread);
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 < std::min<size_t>(count, std::thread::hardware_concurrency()))
    helpers.push_back(std::async(std::launch::async, work));
  work();
  for (std::future<void> &helper : helpers)
    helper.get();
}

/// Holds as many groups as the device would, starts the next when one ends, and always runs the
/// thread whose clock is earliest.
class Dispatcher {
public:
  explicit Dispatcher(const Launch &launch) : launch(launch) {
    size_t capacity = board::cores * groupsPerCore(groups.emplace_back(launch));
    while (groups.size() < std::min(capacity, launch.groupCount()))
      groups.emplace_back(launch);
    for (size_t place = 0; place < groups.size(); ++place)
      startGroup(place, 0);
  }

  void run() {
    Cycles end = 0;
    while (!turns.empty()) {
      auto [time, place, number] = turns.top();
      turns.pop();
      Group &group = groups[place];
      Thread &thread = group.threads[number];
      group.advance(thread);
      end = std::max(end, thread.timeline.now);
      if (thread.state() == Thread::Ready)
        turns.emplace(thread.timeline.now, place, number);
      else if (thread.state() == Thread::AtBarrier)
        waiting[place].push_back(number);
      else if (group.hasEnded() && started < launch.groupCount())
        startGroup(place, thread.timeline.now);
      releaseWaiting(place, thread.timeline.now);
    }
    launch.meter->finishLaunch(end);
  }

private:
  size_t groupsPerCore(const Group &group) const {
    size_t perEngine = std::min(board::threadsPerEngine,
                                board::registersPerEngine / launch.description.generalRegisters);
    return std::min(board::enginesPerCore * perEngine / group.threads.size(),
                    maxLocalBytes / std::max<size_t>(group.localBytes(), 1));
  }

  void startGroup(size_t place, Cycles now) {
    Group &group = groups[place];
    group.start(started++);
    for (size_t number = 0; number < group.threads.size(); ++number) {
      size_t engine =
          (place / board::cores * group.threads.size() + number) % board::enginesPerCore;
      engine += place % board::cores * board::enginesPerCore;
      group.threads[number].timeline = {.engine = static_cast<uint32_t>(engine), .now = now};
      turns.emplace(now, place, number);
    }
  }

  void releaseWaiting(size_t place, Cycles now) {
    std::erase_if(waiting[place], [&](size_t number) {
      Thread &thread = groups[place].threads[number];
      if (thread.state() != Thread::Ready)
        return false;
      thread.timeline.now = std::max(thread.timeline.now, now);
      turns.emplace(thread.timeline.now, place, number);
      return true;
    });
  }

  using Turn = std::tuple<Cycles, size_t, size_t>; ///< When, which group and which thread.

  const Launch &launch;
  std::deque<Group> groups;
  std::map<size_t, std::vector<size_t>> waiting; ///< Each group's threads at its barrier.
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
  size_t started = 0;
};

} // namespace

void execute(const Launch &launch) {
  if (launch.meter)
    Dispatcher(launch).run();
  else
    runOnAllCores(launch);
}

} // namespace kgen::sim::xe2
