// Checks an argument struct, chooses its plan, and turns it into the slots that entries take.
#include "runtime/core/Arrays.h"

using namespace kgen::runtime;

namespace {

uint64_t scalarSlot(const kgen_tensor &tensor, const void *args) {
  const TypeFacts &type = factsOf(tensor.type);
  if (type.isFloat)
    return roundToType(readAt<uint32_t>(args, tensor.offset), tensor.type);
  uint64_t bits = 0;
  std::memcpy(&bits, static_cast<const char *>(args) + tensor.offset, sizeOf(tensor.type));
  if (type.isBool)
    return bits != 0;
  uint64_t sign = type.isSigned ? uint64_t{1} << (8 * type.bytes - 1) : 0;
  return (bits ^ sign) - sign;
}

kgen_status checkWeight(const kgen_kernel &kernel, const kgen_variant &variant, int32_t index,
                        const void *args) {
  const kgen_tensor &tensor = kernel.tensors[index];
  auto packed = readAt<kgen_packed>(args, tensor.offset);
  if (!packed.data || packed.layout == 0)
    return kgen_fail(KGEN_ERROR_WEIGHT, "%s: the weight '%s' is not packed: call %s_pack_%s",
                     kernel.symbol, tensor.name, kernel.symbol, tensor.name);
  if (packed.layout != findPacking(variant, index)->layout) {
    for (const kgen_variant &other : items(kernel.variants, kernel.variant_count))
      if (findPacking(other, index)->layout == packed.layout)
        return kgen_fail(
            KGEN_ERROR_WEIGHT,
            "%s: the weight '%s' was packed for %s (%s), but this call runs on %s (%s)",
            kernel.symbol, tensor.name, kgen_target_name(other.target), other.name,
            kgen_target_name(variant.target), variant.name);
    return kgen_fail(KGEN_ERROR_WEIGHT,
                     "%s: the weight '%s' was packed for another kernel, weight or build",
                     kernel.symbol, tensor.name);
  }
  if (reinterpret_cast<uintptr_t>(packed.data) % KGEN_BUFFER_ALIGNMENT != 0)
    return kgen_fail(KGEN_ERROR_WEIGHT, "%s: the packed weight '%s' is not aligned to %d bytes",
                     kernel.symbol, tensor.name, KGEN_BUFFER_ALIGNMENT);
  return KGEN_OK;
}

/// Interleaved views are legal, so only equal addresses prove an overlap.
kgen_status checkAddressIsUnique(const kgen_kernel &kernel, const void *args, size_t offset,
                                 const char *name) {
  auto address = readAt<uintptr_t>(args, offset);
  for (const kgen_tensor &other : items(kernel.tensors, kernel.tensor_count))
    if (address != 0 && other.extent != KGEN_SCALAR && other.offset != offset &&
        readAt<uintptr_t>(args, other.offset) == address)
      return kgen_fail(KGEN_ERROR_ARGUMENT,
                       "%s: '%s' is written, and may not overlap '%s', which has the same address",
                       kernel.symbol, name, other.name);
  return KGEN_OK;
}

/// The first tensor that is less aligned than the plan needs, or -1.
int32_t firstMisaligned(const Sizes &sizes, const kgen_plan &plan, const void *args) {
  for (int32_t i = 0; plan.alignments && i < sizes.kernel.tensor_count; ++i) {
    const kgen_tensor &tensor = sizes.kernel.tensors[i];
    if (tensor.extent != KGEN_SCALAR &&
        !ArrayPlace(sizes, tensor, args).isAlignedTo(plan.alignments[i]))
      return i;
  }
  return -1;
}

const kgen_plan *choosePlan(const Sizes &sizes, const kgen_variant &variant, int64_t tokens,
                            const void *args, bool hasWorkspace) {
  for (const kgen_plan &plan : items(variant.plans, variant.plan_count - 1))
    if (tokens <= plan.max_tokens &&
        (hasWorkspace || kgen_plan_workspace_size(&plan, tokens) == 0) &&
        firstMisaligned(sizes, plan, args) < 0)
      return &plan;
  return &variant.plans[variant.plan_count - 1];
}

kgen_status checkForcedPlan(const Sizes &sizes, const kgen_variant &variant, const kgen_plan *plan,
                            const void *args) {
  const kgen_kernel &kernel = sizes.kernel;
  if (plan < variant.plans || plan >= variant.plans + variant.plan_count)
    return kgen_fail(KGEN_ERROR_ARGUMENT, "%s: the plan is not one of the %s variant's",
                     kernel.symbol, variant.name);
  if (int32_t index = firstMisaligned(sizes, *plan, args); index >= 0)
    return kgen_fail(
        KGEN_ERROR_ARGUMENT,
        "%s: the plan '%s' needs '%s' and its stride aligned to %" PRId64 " bytes%s", kernel.symbol,
        plan->schedule, kernel.tensors[index].name, plan->alignments[index],
        formOf(kernel, kernel.tensors[index]).isStrided ? ", and a last stride of 1" : "");
  return KGEN_OK;
}

kgen_status checkWorkspace(const kgen_kernel &kernel, const void *args, size_t needed) {
  auto address = readAt<uintptr_t>(args, kernel.workspace_offset);
  auto bytes = readAt<size_t>(args, kernel.workspace_offset + secondField);
  if (address == 0)
    return kgen_fail(KGEN_ERROR_WORKSPACE,
                     "%s: the workspace is null, and %zu bytes are needed: see %s_workspace_size",
                     kernel.symbol, needed, kernel.symbol);
  if (bytes < needed)
    return kgen_fail(KGEN_ERROR_WORKSPACE,
                     "%s: the workspace is too small: workspace_bytes is %zu, and %zu are needed",
                     kernel.symbol, bytes, needed);
  if (address % KGEN_BUFFER_ALIGNMENT != 0)
    return kgen_fail(KGEN_ERROR_WORKSPACE, "%s: the workspace is not aligned to %d bytes",
                     kernel.symbol, KGEN_BUFFER_ALIGNMENT);
  return checkAddressIsUnique(kernel, args, kernel.workspace_offset, "workspace");
}

kgen_status checkTensors(const Sizes &sizes, const kgen_variant &variant, const void *args) {
  const kgen_kernel &kernel = sizes.kernel;
  for (int32_t i = 0; i < kernel.tensor_count; ++i) {
    const kgen_tensor &tensor = kernel.tensors[i];
    if (tensor.extent != KGEN_SCALAR)
      KGEN_TRY(tensor.role == KGEN_WEIGHT ? checkWeight(kernel, variant, i, args)
                                          : ArrayPlace(sizes, tensor, args).check());
    if (isWritten(tensor))
      KGEN_TRY(checkAddressIsUnique(kernel, args, tensor.offset, tensor.name));
  }
  return KGEN_OK;
}

kgen_status checkGroupCounts(const kgen_kernel &kernel, const kgen_plan &plan, int64_t tokens) {
  for (const kgen_launch &launch : items(plan.launches, plan.launch_count))
    if (kgen_group_count(&launch, tokens) > INT32_MAX)
      return kgen_fail(KGEN_ERROR_ARGUMENT,
                       "%s: %" PRId64 " tokens need more groups than a launch can have",
                       kernel.symbol, tokens);
  return KGEN_OK;
}

void fillSlots(const Sizes &sizes, const void *args, bool usesWorkspace, uint64_t *slots,
               kgen_slot_kind *kinds) {
  const kgen_kernel &kernel = sizes.kernel;
  auto add = [&](uint64_t value, kgen_slot_kind kind = KGEN_SLOT_I64) {
    *slots++ = value;
    if (kinds)
      *kinds++ = kind;
  };
  auto isGiven = [&](const kgen_tensor &tensor) {
    return tensor.extent == KGEN_SCALAR ? readAt<uint8_t>(args, givenOffset(tensor)) != 0
                                        : readAt<uintptr_t>(args, tensor.offset) != 0;
  };
  forEachArgument(kernel, [&](ArgumentKind kind, const kgen_tensor *tensor, int32_t axis) {
    switch (kind) {
    case ArgumentKind::Tokens:
      return add(readAt<uint64_t>(args, 0));
    case ArgumentKind::Value:
      return add(
          formOf(kernel, *tensor).isOptional && !isGiven(*tensor) ? 0 : scalarSlot(*tensor, args),
          isFloat(tensor->type) ? KGEN_SLOT_F32 : KGEN_SLOT_I64);
    case ArgumentKind::Pointer:
      return add(readAt<uint64_t>(args, tensor->offset), KGEN_SLOT_POINTER);
    case ArgumentKind::Height:
      return add(ArrayPlace(sizes, *tensor, args).height);
    case ArgumentKind::Stride:
      return add(ArrayPlace(sizes, *tensor, args).strides[axis]);
    case ArgumentKind::Given:
      return add(isGiven(*tensor));
    case ArgumentKind::Workspace:
      for (int32_t i = 0; sizes.family && i < sizes.family->size_count; ++i)
        add(sizes.ofStep(sizes.family->sizes[i]));
      return add(usesWorkspace ? readAt<uint64_t>(args, kernel.workspace_offset) : 0,
                 KGEN_SLOT_POINTER);
    }
  });
}

} // namespace

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {
inline namespace v2 {

KGEN_WEAK uint32_t roundToType(uint32_t bits, kgen_type type) {
  constexpr uint32_t infinity = 0x7f800000, leadingBit = 0x00800000;
  const FloatFormat &format = factsOf(type);
  int leastExponent = 128 - format.exponentBias; // Of a normal number, with f32's bias.
  auto largest = static_cast<uint32_t>(format.largestBits << (23 - format.mantissaBits)) +
                 (static_cast<uint32_t>(leastExponent - 1) << 23);
  uint32_t overflow = format.saturates ? largest : infinity;
  uint32_t sign = bits & 0x80000000, magnitude = bits ^ sign;
  if (type == KGEN_F32 || magnitude > infinity)
    return bits;
  if (type == KGEN_F8E8M0) { // It has no sign, no zero and no mantissa to be even.
    magnitude = (magnitude + leadingBit / 2 - (magnitude < leadingBit)) & ~(leadingBit - 1);
    return magnitude == 0 ? leadingBit / 2 : magnitude > largest ? largest : magnitude;
  }
  int exponent = magnitude < leadingBit ? 1 : static_cast<int>(magnitude >> 23);
  int dropped =
      23 - format.mantissaBits + (exponent < leastExponent ? leastExponent - exponent : 0);
  if (dropped > 24)
    return sign;
  uint32_t base = static_cast<uint32_t>(exponent - 1) << 23, significand = magnitude - base;
  significand += (1u << (dropped - 1)) - 1 + (significand >> dropped & 1);
  significand = significand >> dropped << dropped;
  magnitude = significand == 0 ? 0 : base + significand;
  return sign | (magnitude > largest ? overflow : magnitude);
}

KGEN_WEAK kgen_status checkVariant(const kgen_kernel *kernel, const kgen_variant *variant) {
  if (!kernel)
    return kgen_fail(KGEN_ERROR_ARGUMENT, "the kernel is null");
  if (Cases(*kernel).areOthers())
    return kgen_fail(KGEN_ERROR_ARGUMENT, "%s: this needs one of its cases: see kgen_select",
                     kernel->symbol);
  if (variant < kernel->variants || variant >= kernel->variants + kernel->variant_count)
    return kgen_fail(KGEN_ERROR_ARGUMENT, "%s: the variant is null, or another kernel's",
                     kernel->symbol);
  return KGEN_OK;
}

} // namespace v2
} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::runtime

KGEN_WEAK void kgen_args_init(const kgen_kernel *kernel, void *args) {
  if (!kernel || !args)
    return; // The run that follows reports it.
  std::memset(args, 0, kernel->args_size);
  const kgen_family *family = kgen_family_of(kernel);
  for (int32_t i = 0; family && i < family->parameter_count; ++i)
    writeAt(args, family->parameters[i].offset, int64_t{KGEN_UNSET});
  forEachArgument(*kernel, [&](ArgumentKind kind, const kgen_tensor *tensor, int32_t axis) {
    if (kind == ArgumentKind::Stride)
      writeAt(args, strideOffset(*tensor, axis), family ? int64_t{KGEN_DENSE} : tensor->elements);
    else if (kind == ArgumentKind::Height) // A height of 0 would make every lookup miss in silence.
      writeAt(args, tensor->offset + secondField, int64_t{-1});
  });
}

KGEN_WEAK size_t kgen_slot_count(const kgen_kernel *kernel) {
  if (!kernel)
    return 0;
  const kgen_family *family = kgen_family_of(kernel);
  size_t count = family ? family->size_count : 0;
  forEachArgument(*kernel, [&](ArgumentKind, const kgen_tensor *, int32_t) { ++count; });
  return count;
}

KGEN_WEAK kgen_status kgen_bind(const kgen_kernel *kernel, const kgen_variant *variant,
                                const void *args, uint64_t *slots, kgen_slot_kind *kinds,
                                const kgen_plan **plan) {
  KGEN_TRY(checkVariant(kernel, variant));
  if (!args || !slots || !plan)
    return kgen_fail(KGEN_ERROR_ARGUMENT, "%s: `%s` is a null pointer", kernel->symbol,
                     !args    ? "args"
                     : !slots ? "slots"
                              : "plan");
  auto tokens = readAt<int64_t>(args, 0);
  if (tokens < 0)
    return kgen_fail(KGEN_ERROR_ARGUMENT, "%s: `tokens` is negative: %" PRId64, kernel->symbol,
                     tokens);
  Sizes sizes(*kernel, args);
  KGEN_TRY(sizes.check());
  if (tokens == 0 && !runsWithoutTokens(variant->plans[0])) {
    *plan = nullptr;
    return KGEN_OK;
  }
  KGEN_TRY(checkTensors(sizes, *variant, args));

  // Without a forced plan, ask for all that the size query gave, even if this plan uses less: a
  // short workspace should not wait for another alignment or another device to show itself.
  size_t workspace = 0;
  if (*plan) {
    KGEN_TRY(checkForcedPlan(sizes, *variant, *plan, args));
    workspace = kgen_plan_workspace_size(*plan, tokens);
  } else {
    // The last plan serves any call. If it needs no workspace, a call need not bring one.
    bool doesWithout =
        readAt<size_t>(args, kernel->workspace_offset + secondField) == 0 &&
        kgen_plan_workspace_size(&variant->plans[variant->plan_count - 1], tokens) == 0;
    *plan = choosePlan(sizes, *variant, tokens, args, !doesWithout);
    workspace = doesWithout ? 0 : workspaceSize(*kernel, variant->target, tokens);
  }
  if (workspace != 0)
    KGEN_TRY(checkWorkspace(*kernel, args, workspace));
  if (variant->target == KGEN_XPU || variant->target == KGEN_CUDA)
    KGEN_TRY(checkGroupCounts(*kernel, **plan, tokens));
  fillSlots(sizes, args, workspace != 0, slots, kinds);
  return KGEN_OK;
}

KGEN_WEAK kgen_status kgen_bind_pack(const kgen_kernel *kernel, int32_t tensor,
                                     const kgen_variant *variant, const void *source, void *buffer,
                                     size_t buffer_bytes, const kgen_packing **packing) {
  KGEN_TRY(checkVariant(kernel, variant));
  size_t needed = 0;
  KGEN_TRY(kgen_packed_size(kernel, tensor, variant->target, &needed));
  const kgen_tensor &weight = kernel->tensors[tensor];
  auto refuse = [&](const char *why) {
    return kgen_fail(KGEN_ERROR_ARGUMENT, "%s: cannot pack '%s': %s", kernel->symbol, weight.name,
                     why);
  };
  auto from = reinterpret_cast<uintptr_t>(source), to = reinterpret_cast<uintptr_t>(buffer);
  if (!source || !buffer || !packing)
    return refuse(!source   ? "the source is null"
                  : !buffer ? "the buffer is null"
                            : "`packing` is null");
  if (from & (sizeOf(weight.type) - 1))
    return refuse("the source is not aligned to its elements");
  if (to % KGEN_BUFFER_ALIGNMENT != 0)
    return refuse("the buffer is not aligned to " KGEN_STRING(KGEN_BUFFER_ALIGNMENT) " bytes");
  if (buffer_bytes < needed)
    return kgen_fail(KGEN_ERROR_ARGUMENT,
                     "%s: cannot pack '%s': the buffer has %zu bytes, and %zu are needed",
                     kernel->symbol, weight.name, buffer_bytes, needed);
  if (from < to + needed && to < from + weight.elements * sizeOf(weight.type))
    return refuse("the source overlaps the buffer");
  *packing = findPacking(*variant, tensor);
  return KGEN_OK;
}

KGEN_FIRST_NAME(kgen_args_init);
KGEN_FIRST_NAME(kgen_bind);
KGEN_FIRST_NAME(kgen_bind_pack);
KGEN_FIRST_NAME(kgen_slot_count);
