// A packed weight is a tensor of bytes: a header that names its layout, then the packed data. Its
// size is the same on every device, so that tracing can know it. The header travels with copies,
// so one that was moved with .to() or saved by another build is refused, not misread.
#pragma once

#include "Place.h"
#include "Signature.h"

#include <unordered_map>

namespace kgen::torch_ops {
inline namespace KGEN_ABI_NAMESPACE {

/// Remembers the headers of weights on devices, because reading one waits for the device.
class KnownLayouts {
public:
  static KnownLayouts &get() {
    static auto *known = new KnownLayouts;
    return *known;
  }

  std::optional<uint64_t> find(const at::Tensor &packed) {
    std::lock_guard<std::mutex> lock(mutex);
    auto found = entries.find(packed.const_data_ptr());
    if (found == entries.end() ||
        found->second.storage._unsafe_get_target() != packed.storage().unsafeGetStorageImpl())
      return std::nullopt;
    return found->second.layout;
  }

  void remember(const at::Tensor &packed, uint64_t layout) {
    std::lock_guard<std::mutex> lock(mutex);
    for (auto entry = entries.begin(); entry != entries.end();)
      entry = entry->second.storage.expired() ? entries.erase(entry) : std::next(entry);
    entries.insert_or_assign(packed.const_data_ptr(),
                             Entry{packed.storage().getWeakStorageImpl(), layout});
  }

private:
  struct Entry {
    c10::weak_intrusive_ptr<c10::StorageImpl> storage; ///< Tells a reused address apart.
    uint64_t layout;
  };

  std::mutex mutex;
  std::unordered_map<const void *, Entry> entries;
};

class PackedWeight {
public:
  PackedWeight(const kgen_kernel &owner, const kgen_tensor &weight)
      : kernel(owner), tensor(weight), index(static_cast<int32_t>(&weight - owner.tensors)) {
    check(kgen_packed_size(&kernel, index, KGEN_AUTO, &dataBytes));
  }

  static std::string packOpName(const kgen_kernel &kernel, const kgen_tensor &weight) {
    return std::string(kernel.symbol) + "_pack_" + weight.name;
  }

  int64_t bytes() const { return headerBytes + static_cast<int64_t>(dataBytes); }

  void checkShape(const at::Tensor &given) const {
    KGEN_CHECK_ARGUMENT(given.scalar_type() == at::kByte && given.dim() == 1 &&
                            given.sym_size(0) == bytes() &&
                            (given.is_meta() || given.is_contiguous()),
                        "must be packed first, by torch.ops.kgen.", packOpName(kernel, tensor));
  }

  void pack(Place &place, const at::Tensor &dense, const at::Tensor &result) const {
    // Equal weights then give equal tensors, whatever padding this target leaves.
    result.fill_(0);
    kgen_packed packed;
    place.pack(index, dense.const_data_ptr(), result.mutable_data_ptr<uint8_t>() + headerBytes,
               dataBytes, packed);
    header(result).fill_(static_cast<int64_t>(packed.layout));
    if (!result.is_cpu())
      KnownLayouts::get().remember(result, packed.layout);
  }

  kgen_packed open(const Place &place, const at::Tensor &given) const {
    uint64_t wanted = 0;
    for (int32_t i = 0; i < place.variant->packing_count; ++i)
      if (place.variant->packings[i].tensor == index)
        wanted = place.variant->packings[i].layout;
    KGEN_CHECK_ARGUMENT(holds(place, given, wanted),
                        "was packed for another kernel, build or device. Pack it again on ",
                        given.device(), ", by torch.ops.kgen.", packOpName(kernel, tensor));
    return {given.const_data_ptr<uint8_t>() + headerBytes, wanted};
  }

private:
  /// Keeps the data aligned to a cache line.
  static constexpr int64_t headerBytes = 256;

  static at::Tensor header(const at::Tensor &packed) {
    return packed.narrow(0, 0, sizeof(uint64_t)).view(at::kLong);
  }

  static bool holds(const Place &place, const at::Tensor &given, uint64_t layout) {
    if (given.is_cpu())
      return std::memcmp(given.const_data_ptr(), &layout, sizeof layout) == 0;
    if (KnownLayouts::get().find(given) == layout)
      return true;
    // A copy first seen inside a capture cannot be read.
    if (place.isCapturing())
      return true;
    if (static_cast<uint64_t>(header(given).item<int64_t>()) != layout)
      return false;
    KnownLayouts::get().remember(given, layout);
    return true;
  }

  const kgen_kernel &kernel;
  const kgen_tensor &tensor;
  int32_t index;
  size_t dataBytes = 0;
};

} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::torch_ops
