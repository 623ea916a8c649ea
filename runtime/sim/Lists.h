// Command lists, as the parts that append to them see them.
#pragma once

#include "runtime/sim/Engine.h"

namespace kgen::sim {

/// A queue, or an immediate list's own.
struct Runner {
  explicit Runner(const ze_command_queue_desc_t &description)
      : synchronous(description.mode == ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS) {}

  ze_result_t wait(uint64_t timeout) {
    return hostWait(timeout, [this] { return engine.idle(); });
  }
  ze_result_t submitted() { return synchronous ? wait(UINT64_MAX) : ZE_RESULT_SUCCESS; }
  /// Submits commands that were recorded earlier.
  ze_result_t replay(std::vector<Command> commands);

  bool synchronous;
  Engine engine;
};

struct Graph : Object {
  static constexpr const char *kind = "graph";
  std::vector<Command> commands;
};

struct List : Object {
  static constexpr const char *kind = "command list";
  std::unique_ptr<Runner> runner; ///< Only if it is immediate.
  std::shared_ptr<Graph> capture; ///< While there is one, it gets the commands, and not the runner.
  std::vector<Command> recorded;
  bool inOrder = false;
  bool closed = false;
};

/// Newer than the oldest headers that we build with.
inline constexpr auto unsupportedInCapture = static_cast<ze_result_t>(0x78000025);

ze_result_t append(ze_command_list_handle_t handle, Command command, ze_event_handle_t signal,
                   uint32_t waitCount, ze_event_handle_t *waits);

} // namespace kgen::sim
