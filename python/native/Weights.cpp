#include "python/native/Weights.h"

#include "python/native/Failure.h"

#include <map>
#include <mutex>

namespace kgen::ops {
namespace {

struct Copy {
  Tensor buffer;
  kgen_packed packed = {};
  int64_t version = -1;
};

struct Copies {
  std::mutex mutex;
  /// By identity, then by layout.
  std::map<int64_t, std::map<uint64_t, Copy>> all;
};

/// Never destroyed, since PyTorch may be gone by then.
Copies &copies() {
  static auto *kept = new Copies;
  return *kept;
}

const kgen_packing &packingOf(const kgen_variant &variant, int32_t tensor) {
  for (const kgen_packing &packing : std::span(variant.packings, variant.packing_count))
    if (packing.tensor == tensor)
      return packing;
  fail("the variant {} cannot pack a weight", variant.name);
}

kgen_packed packInto(Tensor &buffer, const Place &place, int32_t tensor, const Tensor &weight) {
  auto bytes = static_cast<int64_t>(packingOf(*place.variant, tensor).bytes);
  if (!buffer)
    buffer = Tensor::empty({&bytes, 1}, KGEN_U8, place.device);
  if (foldedStride(weight, 0, weight.sizes.size(), 1) == 1)
    return place.pack(tensor, weight.data(), buffer);
  Tensor dense = Tensor::empty(weight.sizes, place.kernel.tensors[tensor].type, place.device);
  dense.copyFrom(weight);
  return place.pack(tensor, dense.data(), buffer);
}

} // namespace

PackedWeight packOnce(const Place &place, int32_t tensor, const Tensor &weight, WeightState state) {
  if (state.version >= 0) {
    std::scoped_lock lock(copies().mutex);
    Copy &copy = copies().all[state.identity][packingOf(*place.variant, tensor).layout];
    // Work that a graph records has not happened, so a later call could not rely on it.
    if (copy.version != state.version && !place.isCapturing()) {
      copy.packed = packInto(copy.buffer, place, tensor, weight);
      copy.version = state.version;
    }
    if (copy.version == state.version)
      return {copy.packed, {}};
  }
  PackedWeight own;
  own.packed = packInto(own.temporary, place, tensor, weight);
  return own;
}

void forgetWeight(int64_t identity) {
  std::scoped_lock lock(copies().mutex);
  copies().all.erase(identity);
}

} // namespace kgen::ops
