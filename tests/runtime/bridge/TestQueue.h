// What the bridge's tests need of a GPU queue. Each test program supplies one kind.
#pragma once

#include "kgen/bridge.h"

#include <doctest/doctest.h>

#include <atomic>
#include <chrono>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <thread>

#define REQUIRE_OK(call) REQUIRE_MESSAGE((call) == KGEN_OK, std::string(kgen_last_error()))

namespace kgen::test {

using namespace std::chrono_literals;

class TestQueue {
public:
  virtual ~TestQueue() = default;

  virtual kgen_bridge_queue handle() = 0;
  /// Both live as long as the queue. A host cell starts as 0.
  virtual int *hostCell() = 0;
  virtual int *deviceCell() = 0;
  virtual void copy(int *to, const int *from) = 0;
  /// Keeps the device busy for a while.
  virtual void filler() = 0;
  /// Nothing enqueued after hold() starts before resume().
  virtual void hold() = 0;
  virtual void resume() = 0;
  virtual void finish() = 0;

  /// Records what `enqueue` enqueues, and returns what replays it; or null if there are no graphs.
  virtual std::function<void()> record(const std::function<void()> &) { return nullptr; }
};

std::unique_ptr<TestQueue> makeQueue();

/// Waits for something that must happen, however busy the machine is.
inline bool eventually(const std::function<bool()> &happened) {
  auto deadline = std::chrono::steady_clock::now() + 60s;
  while (!happened() && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(200us);
  return happened();
}

/// Gives something that must not happen the time to.
inline void allowTime() { std::this_thread::sleep_for(30ms); }

class Flag {
public:
  void set() { value = true; }
  bool isSet() const { return value; }
  bool wait() const {
    return eventually([this] { return isSet(); });
  }

private:
  std::atomic<bool> value{false};
};

/// Reads a cell that the device may be writing.
__attribute__((no_sanitize("thread"))) inline int peek(const volatile int *cell) { return *cell; }

class TestBridge {
public:
  explicit TestBridge(const std::function<void(kgen_bridge_options &)> &configure = nullptr) {
    kgen_bridge_options options;
    kgen_bridge_options_init(&options);
    options.ring_slots = 8;
    if (configure)
      configure(options);
    REQUIRE_OK(kgen_bridge_create(&options, &bridge));
  }
  ~TestBridge() { CHECK(kgen_bridge_destroy(bridge) == KGEN_OK); }
  TestBridge(const TestBridge &) = delete;
  TestBridge &operator=(const TestBridge &) = delete;

  operator kgen_bridge *() const { return bridge; }

  kgen_status submit(kgen_bridge_queue queue, std::function<void()> task) {
    auto run = [](void *function) {
      (*static_cast<std::function<void()> *>(function))();
      return KGEN_OK;
    };
    return kgen_bridge_submit(bridge, queue, run, &tasks.emplace_back(std::move(task)));
  }
  void submit(TestQueue &queue, std::function<void()> task) {
    REQUIRE_OK(submit(queue.handle(), std::move(task)));
  }
  void sync(TestQueue &queue, int64_t allowPending = 0) {
    REQUIRE_OK(kgen_bridge_sync(bridge, queue.handle(), allowPending));
  }
  kgen_bridge_mode modeOf(TestQueue &queue) {
    kgen_bridge_mode mode = KGEN_BRIDGE_DEFAULT;
    REQUIRE_OK(kgen_bridge_mode_of(bridge, queue.handle(), &mode));
    return mode;
  }

private:
  kgen_bridge *bridge = nullptr;
  std::deque<std::function<void()>> tasks;
};

inline bool lastErrorHas(const char *text) {
  return std::string(kgen_last_error()).find(text) != std::string::npos;
}

/// How many of this process's threads are the bridge's, going by their names.
int workerCount();

} // namespace kgen::test
