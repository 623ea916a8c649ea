#include "compiler/emit/Descriptor.h"

#include "compiler/support/Error.h"

#include "llvm/Support/xxhash.h"

#include <numeric>

namespace kgen {
namespace {

/// The back end's layout says how the bytes are arranged. This also says whose they are.
uint64_t layoutOf(const CompiledKernel &compiled, const Variant &variant, const Packing &packing) {
  std::string identity =
      fmt::format("{} {} {} {} {}", KGEN_VERSION, compiled.symbol,
                  compiled.tensors[packing.tensor].name, int(variant.target), packing.layout);
  for (const auto &[name, value] : compiled.parameters)
    identity += fmt::format(" {}={}", name, value);
  return llvm::xxh3_64bits(identity) | 1;
}

/// Whether a plan asks for more than every call gives.
bool needsAlignment(const CompiledKernel &compiled, const Plan &plan) {
  expect(plan.alignments.empty() || plan.alignments.size() == compiled.tensors.size(),
         "a plan needs one alignment for each tensor");
  bool needs = false;
  for (auto [tensor, alignment] : llvm::zip(compiled.tensors, plan.alignments)) {
    expect(alignment <= 1 || llvm::isPowerOf2_64(alignment), "an alignment is not a power of two");
    int64_t given =
        tensor.role == row::Role::Weight ? KGEN_BUFFER_ALIGNMENT : row::byteWidth(tensor.storage);
    needs |= tensor.extent != row::Extent::Scalar && alignment > given;
  }
  return needs;
}

} // namespace

kgen_target runtimeTargetOf(Target target) {
  constexpr kgen_target targets[] = {KGEN_XPU, KGEN_CPU, KGEN_CUDA, KGEN_REF};
  return targets[static_cast<size_t>(target)];
}

template <class T>
const T *Descriptor::keep(const std::vector<T> &values) {
  return values.empty() ? nullptr : llvm::ArrayRef(values).copy(arena).data();
}

Descriptor::Descriptor(const CompiledKernel &compiled) {
  described.name = compiled.name.c_str();
  described.symbol = compiled.symbol.c_str();
  described.stamp = "kgen " KGEN_VERSION;
  described.reported = &reported;
  describeTensors(compiled);
  std::vector<kgen_variant> variants;
  variants.reserve(compiled.variants.size());
  for (const Variant &variant : compiled.variants)
    variants.push_back(describe(compiled, variant));
  described.variant_count = variants.size();
  described.variants = keep(variants);
}

/// Lays the argument struct out as a C compiler does. The generated tables assert that it did.
void Descriptor::describeTensors(const CompiledKernel &compiled) {
  std::vector<kgen_tensor> tensors;
  tensors.reserve(compiled.tensors.size());
  for (const TensorInfo &tensor : compiled.tensors) {
    int64_t elements =
        std::accumulate(tensor.shape.begin(), tensor.shape.end(), int64_t{1}, std::multiplies());
    tensors.push_back({tensor.name.c_str(), static_cast<kgen_role>(tensor.role),
                       static_cast<kgen_type>(tensor.storage),
                       static_cast<kgen_extent>(tensor.extent), int32_t(tensor.shape.size()),
                       keep(tensor.shape), elements, 0});
  }
  using Kind = runtime::ArgumentKind;
  auto place = [&](Kind kind, const kgen_tensor *tensor) {
    size_t bytes = runtime::fieldBytes(kind, tensor);
    size_t offset = llvm::alignTo(described.args_size, std::min(bytes, alignof(int64_t)));
    if (kind == Kind::Value || kind == Kind::Pointer)
      tensors[tensor - tensors.data()].offset = offset;
    else if (kind == Kind::Workspace)
      described.workspace_offset = offset;
    described.args_size = offset + bytes;
  };
  runtime::forEachArgument(tensors.data(), tensors.size(), std::mem_fn(&kgen_tensor::extent),
                           place);
  described.tensor_count = tensors.size();
  described.tensors = keep(tensors);
}

kgen_variant Descriptor::describe(const CompiledKernel &compiled, const Variant &variant) {
  std::vector<kgen_entry> entries;
  auto entryIndex = [&](const std::string &name, int64_t groupSize) {
    auto found =
        llvm::find_if(entries, [&](const kgen_entry &entry) { return name == entry.name; });
    if (found == entries.end())
      found = entries.insert(found, {name.c_str(), int32_t(groupSize), nullptr});
    expect(found->group_size == groupSize, "an entry has two group sizes");
    return int32_t(found - entries.begin());
  };

  std::vector<kgen_plan> plans;
  for (const Plan &plan : variant.plans) {
    std::vector<kgen_launch> launches;
    for (const Launch &launch : plan.launches) {
      std::vector<kgen_grid_part> parts;
      parts.reserve(launch.grid.size());
      for (GridPart part : launch.grid)
        parts.push_back({part.tokensPerTile, part.groupsPerTile});
      launches.push_back({entryIndex(launch.entry, launch.groupSize), int32_t(parts.size()),
                          keep(parts), launch.nanosecondsPerToken, launch.overlapsPrevious});
    }
    plans.push_back({plan.schedule.c_str(), plan.maxTokens,
                     needsAlignment(compiled, plan) ? keep(plan.alignments) : nullptr,
                     int32_t(launches.size()), keep(launches), plan.workspaceBytesPerToken,
                     plan.workspaceTokenMultiple});
  }
  expect(!plans.empty() && !plans.back().alignments, "the last plan must serve every call");
  plans.back().max_tokens = anyTokenCount;

  std::vector<kgen_packing> packings;
  packings.reserve(variant.packings.size());
  for (const Packing &packing : variant.packings)
    packings.push_back({int32_t(packing.tensor), entryIndex(packing.entry, packing.groupSize),
                        packing.groups, size_t(packing.bytes),
                        layoutOf(compiled, variant, packing)});
  auto isWeight = [](const TensorInfo &tensor) { return tensor.role == row::Role::Weight; };
  expect(std::ssize(packings) == llvm::count_if(compiled.tensors, isWeight),
         "a variant needs one packing for each weight");

  kgen_variant result = {};
  result.target = runtimeTargetOf(variant.target);
  result.name = variant.name.c_str();
  result.requirement = variant.requirement;
  if (variant.target == Target::Xpu || variant.target == Target::Cuda)
    result.code = {nullptr, variant.code.c_str(), variant.code.size()};
  result.entry_count = entries.size();
  result.entries = keep(entries);
  result.plan_count = plans.size();
  result.plans = keep(plans);
  result.packing_count = packings.size();
  result.packings = keep(packings);
  return result;
}

void Descriptor::link(size_t variant, llvm::function_ref<kgen_host_function(const char *)> find) {
  const kgen_variant &linked = described.variants[variant];
  // The arena's memory is ours to change.
  for (kgen_entry &entry :
       llvm::MutableArrayRef(const_cast<kgen_entry *>(linked.entries), linked.entry_count))
    entry.function = find(entry.name);
}

} // namespace kgen
