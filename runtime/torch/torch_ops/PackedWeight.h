// A packed weight is a tensor of bytes: a header that names its layout, then the packed data. Its
// size is the same on every device, so that tracing can know it. The header travels with copies,
// so one that was moved with .to() or saved by another build is refused, not misread. In a family,
// it holds one such part for each way in which the cases lay the weight out.
#pragma once

#include "Place.h"
#include "Signature.h"

#include <unordered_map>

namespace kgen::torch_ops {
inline namespace KGEN_ABI_NAMESPACE {
inline namespace v2 {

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
  /// `weight` is a tensor of `chosen`, which is one of the cases of `whole`.
  PackedWeight(const kgen_kernel &whole, const kgen_kernel &chosen, const kgen_tensor &weight)
      : kernel(chosen), tensor(weight), index(static_cast<int32_t>(&weight - chosen.tensors)) {
    for (const kgen_kernel *each : casesOf(whole)) {
      const kgen_tensor &own = each->tensors[index];
      if (own.type != tensor.type || shapeOf(own) != shapeOf(tensor) ||
          partFor(*each) < parts.size())
        continue;
      parts.push_back(each);
      size_t needed = 0;
      check(kgen_packed_size(each, index, KGEN_AUTO, &needed));
      dataBytes = std::max(dataBytes, needed);
    }
    if (parts.size() > 1)
      dataBytes = (dataBytes + headerBytes - 1) / headerBytes * headerBytes;
  }

  /// A case for each part.
  c10::SmallVector<const kgen_kernel *, 4> parts;

  static std::string packOpName(const kgen_kernel &kernel, const kgen_tensor &weight) {
    return std::string(kernel.symbol) + "_pack_" + weight.name;
  }

  int64_t bytes() const { return partBytes() * static_cast<int64_t>(parts.size()); }

  void checkShape(const at::Tensor &given) const {
    KGEN_CHECK_ARGUMENT(given.scalar_type() == at::kByte && given.dim() == 1 &&
                            given.sym_size(0) == bytes() &&
                            (given.is_meta() || given.is_contiguous()),
                        "must be packed first, by torch.ops.kgen.", packOpName(kernel, tensor));
  }

  /// `place` is that of the case `each`.
  void pack(Place &place, const kgen_kernel &each, const at::Tensor &dense,
            const at::Tensor &whole) const {
    at::Tensor result = partOf(whole, each);
    // Equal weights then give equal tensors, whatever padding this target leaves.
    result.fill_(0);
    kgen_packed packed;
    place.pack(index, dense.const_data_ptr(), result.mutable_data_ptr<uint8_t>() + headerBytes,
               dataBytes, packed);
    header(result).fill_(static_cast<int64_t>(packed.layout));
    if (!result.is_cpu())
      KnownLayouts::get().remember(result, packed.layout);
  }

  kgen_packed open(const Place &place, const at::Tensor &whole) const {
    at::Tensor given = partOf(whole, kernel);
    uint64_t wanted = layoutIn(*place.variant);
    KGEN_CHECK_ARGUMENT(holds(place, given, wanted),
                        "was packed for another kernel, build or device. Pack it again on ",
                        given.device(), ", by torch.ops.kgen.", packOpName(kernel, tensor));
    return {given.const_data_ptr<uint8_t>() + headerBytes, wanted};
  }

private:
  /// Keeps the data aligned to a cache line.
  static constexpr int64_t headerBytes = 256;

  int64_t partBytes() const { return headerBytes + static_cast<int64_t>(dataBytes); }

  size_t partFor(const kgen_kernel &each) const {
    auto isAlike = [&](const kgen_variant &a, const kgen_variant &b) {
      return std::strcmp(a.name, b.name) == 0 && layoutIn(a) == layoutIn(b);
    };
    auto serves = [&](const kgen_kernel *part) {
      return part == &each ||
             std::equal(part->variants, part->variants + part->variant_count, each.variants,
                        each.variants + each.variant_count, isAlike);
    };
    return std::find_if(parts.begin(), parts.end(), serves) - parts.begin();
  }

  at::Tensor partOf(const at::Tensor &whole, const kgen_kernel &each) const {
    return parts.size() == 1
               ? whole
               : whole.narrow(0, static_cast<int64_t>(partFor(each)) * partBytes(), partBytes());
  }

  uint64_t layoutIn(const kgen_variant &variant) const {
    for (int32_t i = 0; i < variant.packing_count; ++i)
      if (variant.packings[i].tensor == index)
        return variant.packings[i].layout;
    return 0;
  }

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

} // namespace v2
} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::torch_ops
