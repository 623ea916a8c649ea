// This is Intel's experimental extension, which an application reaches by name under any loader.
#include "runtime/sim/Graphs.h"

#include "runtime/sim/Lists.h"

#include <utility>

namespace kgen::sim {
namespace {

// Newer than the oldest headers that we build with, or only in the driver's.
constexpr size_t isCapturingSlot = 47, appendHostFunctionSlot = 51;
constexpr uint32_t standardTrue = 0x78000022, experimentalTrue = 0x7fff0000; // False is one more.
constexpr int graphPropertiesType = 0x30029;
constexpr uint32_t immutableGraphsFlag = 1;
struct GraphProperties {
  ze_base_properties_t base;
  uint32_t flags;
};

struct ExecutableGraph : Object {
  static constexpr const char *kind = "executable graph";
  std::vector<Command> commands;
};

ze_result_t answer(uint32_t yes, bool holds) {
  return static_cast<ze_result_t>(holds ? yes : yes + 1);
}

void createGraph(ze_context_handle_t context, void **handle, void *) {
  lookUp<Context>(context);
  publish(std::make_shared<Graph>(), handle);
}

void startCapture(ze_command_list_handle_t handle, const std::shared_ptr<Graph> &graph) {
  auto list = lookUp<List>(handle);
  require(list->runner && !list->runner->synchronous && !list->capture,
          ZE_RESULT_ERROR_INVALID_ARGUMENT,
          "a capture needs an asynchronous immediate list that is not capturing already");
  require(graph->commands.empty(), ZE_RESULT_ERROR_INVALID_ARGUMENT,
          "a capture needs an empty graph");
  list->capture = graph;
}

void beginCapture(ze_command_list_handle_t list, void *) {
  startCapture(list, std::make_shared<Graph>());
}

void beginCaptureInto(ze_command_list_handle_t list, void *graph, void *) {
  startCapture(list, lookUp<Graph>(graph));
}

/// A graph gets its handle when it is first asked for.
void getCapturedGraph(ze_command_list_handle_t handle, void **graph) {
  auto list = lookUp<List>(handle);
  require(list->capture != nullptr, ZE_RESULT_ERROR_INVALID_ARGUMENT, "");
  publish(list->capture, graph);
}

void endCapture(ze_command_list_handle_t handle, void **graph, void *) {
  auto list = lookUp<List>(handle);
  require(list->capture != nullptr, ZE_RESULT_ERROR_INVALID_ARGUMENT, "the list is not capturing");
  if (graph)
    publish(list->capture, graph);
  for (const Command &command : list->capture->commands)
    if (command.signal)
      command.signal->capturedBy = nullptr;
  list->capture = nullptr;
}

template <uint32_t Yes>
ze_result_t isCapturing(ze_command_list_handle_t list) {
  return answer(Yes, lookUp<List>(list)->capture != nullptr);
}

ze_result_t isEmpty(void *graph) {
  return answer(experimentalTrue, lookUp<Graph>(graph)->commands.empty());
}

void dumpGraph(void *, const char *, void *) {
  throw Refusal{ZE_RESULT_ERROR_UNSUPPORTED_FEATURE, "a graph cannot be dumped here"};
}

void instantiate(void *graph, void **handle, void *) {
  auto executable = std::make_shared<ExecutableGraph>();
  executable->commands = lookUp<Graph>(graph)->commands;
  publish(executable, handle);
}

ze_result_t appendGraph(ze_command_list_handle_t handle, void *graph, void *,
                        ze_event_handle_t signal, uint32_t waitCount, ze_event_handle_t *waits) {
  auto list = lookUp<List>(handle);
  auto executable = lookUp<ExecutableGraph>(graph);
  require(list->runner && !list->capture, unsupportedInCapture,
          "a graph runs only on an immediate list that is not capturing");
  // On a list that is not in order, only events keep the graph behind earlier commands.
  Command start;
  start.blocksLater = true;
  ze_result_t result = append(handle, start, nullptr, waitCount, waits);
  if (result == ZE_RESULT_SUCCESS)
    result = list->runner->replay(executable->commands);
  Command end = barrier();
  end.uses.push_back(executable);
  return result == ZE_RESULT_SUCCESS ? append(handle, end, signal, 0, nullptr) : result;
}

ze_result_t appendHostFunction(ze_command_list_handle_t list, void (*function)(void *),
                               void *argument, const void *, ze_event_handle_t signal,
                               uint32_t waitCount, ze_event_handle_t *waits) {
  require(function, ZE_RESULT_ERROR_INVALID_NULL_POINTER, "the host function is null");
  Command command;
  command.onHost = true;
  command.work = [=] {
    HostFunctionState &state = hostFunctionState() = HostFunctionState::Running;
    function(argument);
    require(std::exchange(state, HostFunctionState::Outside) == HostFunctionState::Running,
            ZE_RESULT_ERROR_DEVICE_LOST, "a host function called Level Zero");
  };
  return append(list, command, signal, waitCount, waits);
}

template <auto Function>
void *address() {
  return reinterpret_cast<void *>(entry<Function>);
}

} // namespace

void *findGraphFunction(std::string_view name) {
  const std::pair<std::string_view, void *> functions[] = {
      {"zeGraphCreateExp", address<createGraph>()},
      {"zeGraphDestroyExp", address<destroy<Graph, void *>>()},
      {"zeGraphIsEmptyExp", address<isEmpty>()},
      {"zeGraphDumpContentsExp", address<dumpGraph>()},
      {"zeExecutableGraphDestroyExp", address<destroy<ExecutableGraph, void *>>()},
      {"zeCommandListBeginGraphCaptureExp", address<beginCapture>()},
      {"zeCommandListBeginCaptureIntoGraphExp", address<beginCaptureInto>()},
      {"zeCommandListEndGraphCaptureExp", address<endCapture>()},
      {"zeCommandListIsGraphCaptureEnabledExp", address<isCapturing<experimentalTrue>>()},
      {"zeCommandListGetGraphExp", address<getCapturedGraph>()},
      {"zeCommandListInstantiateGraphExp", address<instantiate>()},
      {"zeCommandListAppendGraphExp", address<appendGraph>()},
      {"zeCommandListAppendHostFunction", address<appendHostFunction>()}};
  for (auto [known, function] : functions)
    if (known == name)
      return function;
  return nullptr;
}

void listExtensions(ze_driver_handle_t, uint32_t *count, ze_driver_extension_properties_t *list) {
  if (list && deref(count) > 0)
    *list = {"ZE_experimental_record_replay_graph", ZE_MAKE_VERSION(1, 0)};
  deref(count) = 1;
}

void describeGraphs(const ze_device_properties_t &properties) {
  for (auto *next = static_cast<ze_base_properties_t *>(properties.pNext); next;
       next = static_cast<ze_base_properties_t *>(next->pNext))
    if (static_cast<int>(next->stype) == graphPropertiesType)
      reinterpret_cast<GraphProperties *>(next)->flags = immutableGraphsFlag;
}

void addGraphSlots(ze_command_list_dditable_t &table, ze_api_version_t loader) {
  setNewerSlot(&table, isCapturingSlot, loader, 17, entry<isCapturing<standardTrue>>);
  setNewerSlot(&table, appendHostFunctionSlot, loader, 17, entry<appendHostFunction>);
}

} // namespace kgen::sim
