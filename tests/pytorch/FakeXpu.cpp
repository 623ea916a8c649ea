// Gives a PyTorch that was built without XPU support just enough of it for kgen's ops to run: XPU
// tensors in the shared memory of a real SYCL device, and a current queue.
#define SYCL_DISABLE_FSYCL_SYCLHPP_WARNING
#include <sycl/sycl.hpp>

#include <ATen/EmptyTensor.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/from_blob.h>
#include <c10/core/impl/FakeGuardImpl.h>
#include <torch/library.h>

#include <thread>

namespace {

sycl::queue &currentQueue() {
  static auto *queue = new sycl::queue(sycl::property::queue::in_order());
  return *queue;
}

struct SharedAllocator final : c10::Allocator {
  c10::DataPtr allocate(size_t bytes) override {
    void *data = sycl::aligned_alloc_shared(256, bytes + 1, currentQueue());
    std::memset(data, 0xff, bytes);
    auto release = [](void *given) {
      currentQueue().wait();
      sycl::free(given, currentQueue());
    };
    return {data, data, release, c10::Device(c10::kXPU, 0)};
  }
  void copy_data(void *to, const void *from, size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }
} allocator;

at::Tensor emptyOnDevice(c10::IntArrayRef shape, std::optional<at::ScalarType> dtype,
                         std::optional<at::Layout> = {}, std::optional<at::Device> = {},
                         std::optional<bool> = {}, std::optional<at::MemoryFormat> = {}) {
  return at::detail::empty_generic(shape, &allocator, c10::DispatchKeySet(c10::DispatchKey::XPU),
                                   *dtype, std::nullopt);
}

at::Tensor emptyStrided(c10::IntArrayRef shape, c10::IntArrayRef strides,
                        std::optional<at::ScalarType> dtype, std::optional<at::Layout> = {},
                        std::optional<at::Device> = {}, std::optional<bool> = {}) {
  return at::detail::empty_strided_generic(shape, strides, &allocator,
                                           c10::DispatchKeySet(c10::DispatchKey::XPU), *dtype);
}

at::Tensor hostView(const at::Tensor &tensor) {
  currentQueue().wait();
  return at::from_blob(tensor.data_ptr(), tensor.sizes(), tensor.strides(), tensor.scalar_type());
}

/// The data arrives late, so only work that is ordered on the queue sees it.
at::Tensor upload(const at::Tensor &source) {
  at::Tensor result = emptyOnDevice(source.sizes(), source.scalar_type());
  const char *from = static_cast<const char *>(source.const_data_ptr());
  currentQueue().submit([&](sycl::handler &handler) {
    handler.host_task([to = result.data_ptr(), bytes = std::string(from, source.nbytes())] {
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      bytes.copy(static_cast<char *>(to), bytes.size());
    });
  });
  return result;
}

at::Tensor &fill(at::Tensor &tensor, const at::Scalar &value) {
  hostView(tensor).fill_(value);
  return tensor;
}

C10_REGISTER_GUARD_IMPL(XPU, c10::impl::FakeGuardImpl<c10::kXPU>)

TORCH_LIBRARY_IMPL(aten, XPU, library) {
  library.impl("empty_strided", emptyStrided);
  library.impl("empty.memory_format", emptyOnDevice);
  library.impl("as_strided", at::native::as_strided_tensorimpl);
  library.impl("fill_.Scalar", fill);
  library.impl("_local_scalar_dense", [](const at::Tensor &one) { return hostView(one).item(); });
}

TORCH_LIBRARY(fake_xpu, library) {
  library.def("upload", upload);
  library.def("download", [](const at::Tensor &tensor) { return hostView(tensor).clone(); });
}

} // namespace

extern "C" int32_t aoti_torch_get_current_sycl_queue(void **queue) {
  *queue = &currentQueue();
  return 0;
}

extern "C" int32_t aoti_torch_create_xpu_guard(int32_t index, void **guard) {
  *guard = nullptr;
  return index == 0 ? 0 : 1;
}

extern "C" int32_t aoti_torch_delete_xpu_guard(void * /*guard*/) { return 0; }
