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
  // One packed weight serves each case that lays it out alike.
  auto isOpen = [&](const std::string &name) {
    return compiled.member && llvm::is_contained(llvm::map_range(compiled.member->parameters,
                                                                 std::mem_fn(&ParameterInfo::name)),
                                                 name);
  };
  for (const auto &[name, value] : compiled.parameters)
    if (!isOpen(name))
      identity += fmt::format(" {}={}", name, value);
  return llvm::xxh3_64bits(identity) | 1;
}

/// Whether a plan asks for more than every call gives.
bool needsAnyAlignment(const CompiledKernel &compiled, const Plan &plan) {
  expect(plan.alignments.empty() || plan.alignments.size() == compiled.tensors.size(),
         "a plan needs one alignment for each tensor");
  bool needs = false;
  for (auto [tensor, alignment] : llvm::zip(compiled.tensors, plan.alignments)) {
    expect(alignment <= 1 || llvm::isPowerOf2_64(alignment), "an alignment is not a power of two");
    needs |= needsAlignment(tensor, alignment);
  }
  return needs;
}

} // namespace

bool needsAlignment(const TensorInfo &tensor, int64_t alignment) {
  int64_t given = tensor.role == row::Role::Weight ? KGEN_BUFFER_ALIGNMENT
                  : tensor.isStrided               ? 0
                                                   : row::byteWidth(tensor.storage);
  return tensor.extent != row::Extent::Scalar && alignment > given;
}

kgen_target runtimeTargetOf(Target target) {
  constexpr kgen_target targets[] = {KGEN_XPU, KGEN_CPU, KGEN_CUDA, KGEN_REF};
  return targets[static_cast<size_t>(target)];
}

template <class T>
const T *Descriptor::keep(const std::vector<T> &values) {
  return values.empty() ? nullptr : llvm::ArrayRef(values).copy(arena).data();
}

Descriptor::Descriptor(KernelCases cases) {
  described.reserve(cases.size() + 1);
  std::vector<const kgen_family *> members;
  for (const CompiledKernel &compiled : cases)
    members.push_back(&described.emplace_back(describe(compiled)));
  if (cases.size() == 1)
    return;
  const kgen_family &first = described.front();
  kgen_family family = {first.kernel,
                        first.reported,
                        first.parameter_count,
                        first.parameters,
                        first.layouts,
                        int32_t(members.size()),
                        keep(members),
                        0,
                        nullptr,
                        0,
                        nullptr,
                        0,
                        nullptr};
  family.kernel.variant_count = 0;
  family.kernel.variants = nullptr;
  described.push_back(family);
}

kgen_family Descriptor::describe(const CompiledKernel &compiled) {
  kgen_family family = {};
  kgen_kernel &kernel = family.kernel;
  kernel.name = compiled.name.c_str();
  kernel.symbol = compiled.symbol.c_str();
  kernel.stamp = "kgen " KGEN_VERSION;
  (compiled.member ? family.reported : kernel.reported) = &reported;
  describeArguments(compiled, family);
  if (compiled.member)
    describeSizes(compiled, family);
  std::vector<kgen_variant> variants;
  variants.reserve(compiled.variants.size());
  for (const Variant &variant : compiled.variants)
    variants.push_back(describe(compiled, variant));
  kernel.variant_count = variants.size();
  kernel.variants = keep(variants);
  return family;
}

void Descriptor::describeSizes(const CompiledKernel &compiled, kgen_family &family) {
  const CaseInfo &member = *compiled.member;
  std::vector<kgen_layout> layouts;
  layouts.reserve(compiled.tensors.size());
  for (const TensorInfo &tensor : compiled.tensors)
    layouts.push_back({tensor.isStrided, tensor.isOptional, keep(tensor.lengths)});
  std::vector<kgen_check> checks;
  checks.reserve(member.checks.size());
  for (const auto &[step, message] : member.checks)
    checks.push_back({step, message.c_str()});
  family.layouts = keep(layouts);
  family.step_count = member.steps.size();
  family.steps = keep(member.steps);
  family.check_count = checks.size();
  family.checks = keep(checks);
  family.size_count = member.sizes.size();
  family.sizes = keep(member.sizes);
}

/// Lays the argument struct out as a C compiler does. The generated tables assert that it did.
void Descriptor::describeArguments(const CompiledKernel &compiled, kgen_family &family) {
  kgen_kernel &kernel = family.kernel;
  std::vector<kgen_parameter> parameters;
  for (const ParameterInfo &each : openParametersOf(compiled))
    parameters.push_back({each.name.c_str(), each.built.c_str(), each.kind,
                          sizeof(int64_t) * (parameters.size() + 1), each.least, each.most,
                          each.tensor, each.axis, each.order});
  family.parameter_count = parameters.size();
  family.parameters = keep(parameters);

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
  auto place = [&](Kind kind, const kgen_tensor *tensor, int32_t) {
    size_t bytes = runtime::fieldBytes(kind, tensor);
    size_t offset = llvm::alignTo(kernel.args_size, std::clamp<size_t>(bytes, 1, alignof(int64_t)));
    if (kind == Kind::Value || kind == Kind::Pointer)
      tensors[tensor - tensors.data()].offset = offset;
    else if (kind == Kind::Workspace)
      kernel.workspace_offset = offset;
    kernel.args_size =
        offset + bytes + (kind == Kind::Tokens ? sizeof(int64_t) * parameters.size() : 0);
  };
  auto formOf = [&](const kgen_tensor &tensor) {
    return compiled.tensors[&tensor - tensors.data()].form();
  };
  runtime::forEachArgument(tensors.data(), tensors.size(), formOf, place);
  kernel.tensor_count = tensors.size();
  kernel.tensors = keep(tensors);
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
                     needsAnyAlignment(compiled, plan) ? keep(plan.alignments) : nullptr,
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
  const kgen_variant &linked = kernel().variants[variant];
  // The arena's memory is ours to change.
  for (kgen_entry &entry :
       llvm::MutableArrayRef(const_cast<kgen_entry *>(linked.entries), linked.entry_count))
    entry.function = find(entry.name);
}

} // namespace kgen
