// An in-order SYCL queue on the device that ONEAPI_DEVICE_SELECTOR picks, with its memory.
#pragma once

#include <sycl/sycl.hpp>

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <vector>

namespace kgen::test {

class TestDevice {
public:
  explicit TestDevice(const sycl::device &device = firstDevice())
      : queue(device, sycl::property::queue::in_order()) {}
  ~TestDevice() {
    queue.wait();
    for (void *pointer : allocations)
      sycl::free(pointer, queue);
  }
  TestDevice(const TestDevice &) = delete;
  TestDevice &operator=(const TestDevice &) = delete;

  template <class T>
  T *allocate(size_t count, sycl::usm::alloc kind = sycl::usm::alloc::device) {
    T *pointer = sycl::aligned_alloc<T>(64, count, queue, kind);
    allocations.push_back(pointer);
    return pointer;
  }

  /// Records what `enqueue` enqueues, and returns what replays it. With KGEN_TEST_NATIVE_GRAPHS,
  /// the driver does the recording, as for PyTorch 2.14.
  std::function<void()> record(const std::function<void()> &enqueue) {
    namespace experimental = sycl::ext::oneapi::experimental;
    sycl::property_list properties;
    if (std::getenv("KGEN_TEST_NATIVE_GRAPHS"))
      properties = {experimental::property::graph::enable_native_recording()};
    experimental::command_graph graph(queue.get_context(), queue.get_device(), properties);
    graph.begin_recording(queue);
    enqueue();
    graph.end_recording();
    return [this, executable = graph.finalize()] { queue.ext_oneapi_graph(executable); };
  }

  sycl::queue queue;

private:
  static sycl::device firstDevice() {
    std::vector<sycl::device> devices = sycl::device::get_devices();
    if (devices.empty()) {
      std::puts("skipped: SYCL finds no device");
      std::exit(77);
    }
    return devices.front();
  }

  std::vector<void *> allocations;
};

} // namespace kgen::test
