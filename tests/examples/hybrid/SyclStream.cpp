// Stands for torch.xpu's current stream, on a machine whose PyTorch has no XPU support.
#include <sycl/sycl.hpp>

#include <optional>

namespace {

std::optional<sycl::ext::oneapi::experimental::command_graph<>> graph;

} // namespace

extern "C" {

sycl::queue *stream_queue() {
  static auto *queue = new sycl::queue(sycl::property::queue::in_order());
  return queue;
}

void stream_finish() { stream_queue()->wait(); }

/// PyTorch 2.14 records natively.
void stream_begin_capture(bool natively) {
  sycl::property_list properties;
  if (natively)
    properties = {sycl::ext::oneapi::experimental::property::graph::enable_native_recording()};
  graph.emplace(stream_queue()->get_context(), stream_queue()->get_device(), properties);
  graph->begin_recording(*stream_queue());
}

void stream_replay(int times) {
  graph->end_recording();
  auto executable = graph->finalize();
  for (int time = 0; time < times; ++time)
    stream_queue()->ext_oneapi_graph(executable);
  stream_finish();
  graph.reset();
}
}
