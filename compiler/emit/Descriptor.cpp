#include "compiler/emit/Descriptor.h"

#include "compiler/support/Error.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/xxhash.h"

#include <numeric>

namespace kgen {
namespace {

// The runtime lists these in the dialect's order.
static_assert(KGEN_F8E4M3 == int(row::Storage::F8E4M3) && KGEN_BOOL == int(row::Storage::Bool));
static_assert(KGEN_WEIGHT == int(row::Role::Weight) && KGEN_INOUT == int(row::Role::InOut));
static_assert(KGEN_SHARED == int(row::Extent::Shared) && KGEN_TABLE == int(row::Extent::Table));

constexpr size_t wordBytes = 8;

int32_t requirementOf(const Variant &variant) {
  llvm::StringRef name = variant.name;
  int32_t requirement = llvm::StringSwitch<int32_t>(name)
                            .Cases({"ref", "portable"}, KGEN_NEEDS_NOTHING)
                            .Case("baseline", KGEN_NEEDS_X86_64)
                            .Case("avx2", KGEN_NEEDS_AVX2)
                            .Case("avx512", KGEN_NEEDS_AVX512)
                            .Case("amx", KGEN_NEEDS_AMX_BF16)
                            .Case("neon", KGEN_NEEDS_NEON)
                            .Case("dpas", KGEN_NEEDS_DPAS)
                            .Default(-1);
  if (name.consume_front("sm"))
    name.getAsInteger(10, requirement);
  expect(requirement >= 0, "the runtime does not know the variant " + variant.name);
  return requirement;
}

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
  size_t offset = wordBytes;
  for (const TensorInfo &tensor : compiled.tensors) {
    auto type = static_cast<kgen_type>(tensor.storage);
    size_t alignment = wordBytes, bytes = 2 * wordBytes;
    if (tensor.extent == row::Extent::Scalar)
      alignment = bytes = type <= KGEN_F8E4M3 ? sizeof(float) : kgen_type_size(type);
    else if (tensor.extent == row::Extent::Shared && tensor.role != row::Role::Weight)
      bytes = wordBytes;
    offset = llvm::alignTo(offset, alignment);
    int64_t elements =
        std::accumulate(tensor.shape.begin(), tensor.shape.end(), int64_t{1}, std::multiplies());
    tensors.push_back({tensor.name.c_str(), static_cast<kgen_role>(tensor.role), type,
                       static_cast<kgen_extent>(tensor.extent), int32_t(tensor.shape.size()),
                       keep(tensor.shape), elements, offset});
    offset += bytes;
  }
  described.tensor_count = tensors.size();
  described.tensors = keep(tensors);
  described.workspace_offset = llvm::alignTo(offset, wordBytes);
  described.args_size = described.workspace_offset + 2 * wordBytes;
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
  result.requirement = requirementOf(variant);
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
