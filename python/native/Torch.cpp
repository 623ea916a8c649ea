#include "python/native/Torch.h"

#include "python/native/Failure.h"
#include "runtime/core/SharedLibrary.h"

#include <algorithm>
#include <array>
#include <bit>

namespace kgen::ops {
namespace {

/// The release whose conventions for slots this code follows.
constexpr uint64_t interfaceVersion = (2ULL << 56U) | (10ULL << 48U);

/// PyTorch's numbers, in the order of kgen_type.
constexpr std::array<int32_t, 15> dtypes = {6, 5, 15, 24, 4, 3, 1, 0, 11, 23, 44, 45, 2, 27, 28};

using Status = int32_t;
struct Functions {
  Status (*openLibrary)(const char *, const char *, const char *, uint32_t, void **);
  Status (*implement)(void *, const char *, BoxedFunction, uint64_t);
  Status (*isDefined)(void *, bool *);
  Status (*dim)(void *, int64_t *);
  Status (*sizes)(void *, int64_t **);
  Status (*strides)(void *, int64_t **);
  Status (*dtype)(void *, int32_t *);
  Status (*deviceType)(void *, DeviceType *);
  Status (*deviceIndex)(void *, int32_t *);
  Status (*data)(void *, void **);
  Status (*empty)(int64_t, const int64_t *, const int64_t *, int32_t, DeviceType, int32_t, void **);
  Status (*copy)(void *, void *, int32_t);
  Status (*destroy)(void *);
  Status (*parallelFor)(int64_t, int64_t, int64_t, void (*)(int64_t, int64_t, void *), void *);
  Status (*threadCount)(uint32_t *);
  Status (*freeBox)(Slot *); ///< Null before the release that added it.
} torch;

void succeed(Status status, const char *attempt) {
  if (status != 0)
    fail("PyTorch could not {}", attempt);
}

template <class Function>
Function *functionOf(const char *file, const char *name) {
  runtime::SharedLibrary library(file, file);
  Function *function = nullptr;
  library.require(function, name);
  check(library.ok ? KGEN_OK : KGEN_ERROR_UNAVAILABLE);
  return function;
}

void parallelFor(void *, int64_t tasks, kgen_task task, void *closure) {
  auto body = [=](int64_t first, int64_t end) {
    for (; first < end; ++first)
      task(closure, first);
  };
  auto call = [](int64_t first, int64_t end, void *given) {
    (*static_cast<decltype(body) *>(given))(first, end);
  };
  torch.parallelFor(0, tasks, 1, call, &body);
}

} // namespace

void openTorch() {
  runtime::SharedLibrary library("libtorch_cpu.so", "PyTorch");
  library.require(torch.openLibrary, "aoti_torch_library_init_impl");
  library.require(torch.implement, "torch_library_impl");
  library.require(torch.isDefined, "aoti_torch_is_defined");
  library.require(torch.dim, "aoti_torch_get_dim");
  library.require(torch.sizes, "aoti_torch_get_sizes");
  library.require(torch.strides, "aoti_torch_get_strides");
  library.require(torch.dtype, "aoti_torch_get_dtype");
  library.require(torch.deviceType, "aoti_torch_get_device_type");
  library.require(torch.deviceIndex, "aoti_torch_get_device_index");
  library.require(torch.data, "aoti_torch_get_data_ptr");
  library.require(torch.empty, "aoti_torch_empty_strided");
  library.require(torch.copy, "aoti_torch_copy_");
  library.require(torch.destroy, "aoti_torch_delete_tensor_object");
  library.require(torch.parallelFor, "torch_parallel_for");
  library.require(torch.threadCount, "torch_get_num_threads");
  if (!library.ok)
    fail("kgen.load needs PyTorch 2.10 or later. {}", kgen_last_error());
  library.find(torch.freeBox, "torch_delete_stable_ivalue");
}

void implement(const char *space, const char *name, BoxedFunction function) {
  void *library = nullptr; // Never closed, so that the op stays registered.
  succeed(torch.openLibrary(space, "CompositeExplicitAutograd", "kgen.load", 0, &library),
          "open the namespace");
  succeed(torch.implement(library, name, function, interfaceVersion), "register the op");
}

Device Device::of(Slot slot) {
  Device device{static_cast<DeviceType>(slot >> 32U), static_cast<int32_t>(slot)};
  // An allocation shows which device is current.
  return device.index < 0 ? Tensor::empty({}, KGEN_U8, device).device : device;
}

std::string Device::name() const {
  switch (type) {
  case DeviceType::Cpu:
    return "cpu";
  case DeviceType::Cuda:
    return fmt::format("cuda:{}", index);
  case DeviceType::Xpu:
    return fmt::format("xpu:{}", index);
  }
  return "a device that is not a target";
}

void *currentCudaStream(int32_t index) {
  static auto *ask = functionOf<Status(int32_t, void **)>("libtorch_cuda.so",
                                                          "aoti_torch_get_current_cuda_stream");
  void *stream = nullptr;
  succeed(ask(index, &stream), "give its current stream");
  return stream;
}

void *currentSyclQueue(int32_t index) {
  constexpr const char *file = "libtorch_xpu.so";
  static auto *enter = functionOf<Status(int32_t, void **)>(file, "aoti_torch_create_xpu_guard");
  static auto *leave = functionOf<Status(void *)>(file, "aoti_torch_delete_xpu_guard");
  static auto *ask = functionOf<Status(void **)>(file, "aoti_torch_get_current_sycl_queue");
  void *guard = nullptr, *queue = nullptr;
  succeed(enter(index, &guard), "make the device current");
  Status status = ask(&queue);
  leave(guard);
  succeed(status, "give its current queue");
  return queue;
}

kgen_threads hostThreads() {
  uint32_t count = 1;
  torch.threadCount(&count);
  return {.parallel_for = parallelFor, .count = static_cast<int32_t>(count)};
}

std::optional<kgen_type> typeOfDtype(int32_t dtype) {
  const auto *found = std::ranges::find(dtypes, dtype);
  return found == dtypes.end() ? std::nullopt
                               : std::optional(static_cast<kgen_type>(found - dtypes.begin()));
}

std::optional<Slot> unbox(Slot optional) {
  auto *box = std::bit_cast<Slot *>(optional);
  if (!box)
    return std::nullopt;
  Slot value = *box;
  if (torch.freeBox)
    torch.freeBox(box);
  else
    delete box;
  return value;
}

Tensor::Tensor(Slot slot) : handle(std::bit_cast<void *>(slot)) {
  bool isDefined = false;
  torch.isDefined(handle.get(), &isDefined);
  if (!isDefined) {
    handle.reset();
    return;
  }
  int64_t rank = 0, *lengths = nullptr, *steps = nullptr;
  int32_t dtype = 0;
  torch.dim(handle.get(), &rank);
  torch.dtype(handle.get(), &dtype);
  torch.deviceType(handle.get(), &device.type);
  torch.deviceIndex(handle.get(), &device.index);
  succeed(torch.sizes(handle.get(), &lengths) | torch.strides(handle.get(), &steps),
          "give a tensor's sizes and strides");
  sizes = {lengths, static_cast<size_t>(rank)};
  strides = {steps, static_cast<size_t>(rank)};
  type = typeOfDtype(dtype);
}

Tensor Tensor::empty(std::span<const int64_t> sizes, kgen_type type, Device device) {
  Sizes strides(sizes.size(), 1);
  for (size_t axis = sizes.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * std::max<int64_t>(sizes[axis], 1);
  void *made = nullptr;
  succeed(torch.empty(std::ssize(sizes), sizes.data(), strides.data(), dtypes[type], device.type,
                      device.index, &made),
          "allocate a tensor: the device may be out of memory");
  return Tensor(std::bit_cast<Slot>(made));
}

void *Tensor::data() const {
  void *pointer = nullptr;
  succeed(torch.data(handle.get(), &pointer), "give a tensor's memory");
  return pointer;
}

void Tensor::copyFrom(const Tensor &source) const {
  succeed(torch.copy(handle.get(), source.handle.get(), 0), "copy a tensor");
}

void Tensor::Deleter::operator()(void *handle) const { torch.destroy(handle); }

std::optional<int64_t> foldedStride(const Tensor &tensor, size_t first, size_t end,
                                    int64_t otherwise) {
  std::optional<int64_t> stride;
  int64_t count = 1;
  for (size_t axis = end; axis-- > first;) {
    if (tensor.sizes[axis] == 1)
      continue;
    if (stride && tensor.strides[axis] != *stride * count)
      return std::nullopt;
    stride = stride.value_or(tensor.strides[axis]);
    count *= tensor.sizes[axis];
  }
  return stride.value_or(otherwise);
}

} // namespace kgen::ops
