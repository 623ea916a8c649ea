// A queue of another runtime, whose host tasks run when the test says so.
#pragma once

#include "kgen/bridge.h"

#include <deque>
#include <utility>

namespace kgen::test {

class HandQueue {
public:
  kgen_bridge_queue handle() { return {KGEN_BRIDGE_ADAPTED, this, nullptr, &adapter, this}; }

  void finish() {
    for (; !calls.empty(); calls.pop_front())
      calls.front().first(calls.front().second);
  }

private:
  static kgen_status isRecording(void *, int *recording) { return *recording = 0, KGEN_OK; }
  static kgen_status hostTask(void *queue, void (*function)(void *), void *argument) {
    static_cast<HandQueue *>(queue)->calls.emplace_back(function, argument);
    return KGEN_OK;
  }
  static constexpr kgen_bridge_adapter adapter = {isRecording, hostTask, nullptr, nullptr, nullptr};

  std::deque<std::pair<void (*)(void *), void *>> calls;
};

} // namespace kgen::test
