// Questions that a kernel's descriptor answers with no device at hand.
#include "runtime/core/Internal.h"

#include <cstdio>

using namespace kgen::runtime;

namespace {

bool serves(const kgen_variant &variant, kgen_target target) {
  return target == KGEN_AUTO || variant.target == target;
}

} // namespace

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {

KGEN_WEAK kgen_status notBuiltFor(const kgen_kernel &kernel, kgen_target target) {
  return kgen_fail(KGEN_ERROR_UNAVAILABLE, "%s was not built for %s: add it to `kgen build -t`",
                   kernel.symbol, kgen_target_name(target));
}

inline namespace v2 {

KGEN_WEAK kgen_status checkBuiltFor(const kgen_kernel *kernel, kgen_target target) {
  if (!kernel)
    return kgen_fail(KGEN_ERROR_ARGUMENT, "the kernel is null");
  const kgen_kernel &first = Cases(*kernel)[0];
  for (const kgen_variant &variant : items(first.variants, first.variant_count))
    if (serves(variant, target))
      return KGEN_OK;
  return notBuiltFor(*kernel, target);
}

KGEN_WEAK size_t workspaceSize(const kgen_kernel &kernel, kgen_target target, int64_t tokens) {
  size_t most = 0;
  Cases cases(kernel);
  for (int32_t i = 0; cases.areOthers() && i < cases.count(); ++i)
    if (size_t bytes = workspaceSize(cases[i], target, tokens); bytes > most)
      most = bytes;
  for (const kgen_variant &variant : items(kernel.variants, kernel.variant_count)) {
    if (!serves(variant, target))
      continue;
    for (const kgen_plan &plan : items(variant.plans, variant.plan_count)) {
      if (plan.workspace_bytes_per_token != 0) {
        size_t bytes =
            kgen_plan_workspace_size(&plan, tokens < plan.max_tokens ? tokens : plan.max_tokens);
        most = bytes > most ? bytes : most;
      }
      if (tokens <= plan.max_tokens && !plan.alignments)
        break;
    }
  }
  return most;
}

} // namespace v2

KGEN_WEAK const kgen_packing *findPacking(const kgen_variant &variant, int32_t tensor) {
  for (const kgen_packing &packing : items(variant.packings, variant.packing_count))
    if (packing.tensor == tensor)
      return &packing;
  return nullptr;
}

} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::runtime

KGEN_WEAK const char *kgen_target_name(kgen_target target) {
  static const char *const names[] = {"auto", "xpu", "cpu", "cuda", "ref"};
  return static_cast<unsigned>(target) <= KGEN_REF ? names[target] : "unknown";
}

KGEN_WEAK const char *kgen_type_name(kgen_type type) {
  return isKnown(type) ? factsOf(type).name : "unknown";
}

KGEN_WEAK size_t kgen_type_size(kgen_type type) { return isKnown(type) ? sizeOf(type) : 0; }

KGEN_WEAK size_t kgen_plan_workspace_size(const kgen_plan *plan, int64_t tokens) {
  if (plan && tokens == 0 && runsWithoutTokens(*plan))
    tokens = 1;
  if (!plan || tokens <= 0 || plan->workspace_bytes_per_token == 0)
    return 0;
  auto multiple = static_cast<size_t>(plan->workspace_token_multiple);
  size_t rounded = (static_cast<size_t>(tokens) + multiple - 1) / multiple * multiple;
  size_t bytes = 0;
  return __builtin_mul_overflow(rounded, plan->workspace_bytes_per_token, &bytes) ? SIZE_MAX
                                                                                  : bytes;
}

KGEN_WEAK int64_t kgen_group_count(const kgen_launch *launch, int64_t tokens) {
  int64_t groups = 0;
  if (!launch || tokens < 0)
    return 0;
  for (const kgen_grid_part &part : items(launch->parts, launch->part_count)) {
    int64_t more = 0;
    int64_t tiles = part.tokens_per_tile == 0 ? 1
                    : tokens == 0             ? 0
                                              : (tokens - 1) / part.tokens_per_tile + 1;
    if (__builtin_mul_overflow(tiles, part.groups_per_tile, &more) ||
        __builtin_add_overflow(groups, more, &groups))
      return INT64_MAX;
  }
  return groups;
}

KGEN_WEAK kgen_status kgen_workspace_size(const kgen_kernel *kernel, kgen_target target,
                                          int64_t tokens, size_t *bytes) {
  KGEN_TRY(checkBuiltFor(kernel, target));
  if (!bytes)
    return kgen_fail(KGEN_ERROR_ARGUMENT, "%s: `bytes` is null", kernel->symbol);
  *bytes = workspaceSize(*kernel, target, tokens);
  if (tokens < 0 || *bytes == SIZE_MAX)
    return kgen_fail(KGEN_ERROR_ARGUMENT, "%s: %" PRId64 " is not a possible number of tokens",
                     kernel->symbol, tokens);
  return KGEN_OK;
}

KGEN_WEAK kgen_status kgen_packed_size(const kgen_kernel *kernel, int32_t tensor,
                                       kgen_target target, size_t *bytes) {
  KGEN_TRY(checkBuiltFor(kernel, target));
  if (!bytes)
    return kgen_fail(KGEN_ERROR_ARGUMENT, "%s: `bytes` is null", kernel->symbol);
  *bytes = 0;
  Cases cases(*kernel);
  for (int32_t i = 0; cases.areOthers() && i < cases.count(); ++i) {
    size_t needed = 0;
    KGEN_TRY(kgen_packed_size(&cases[i], tensor, target, &needed));
    *bytes = needed > *bytes ? needed : *bytes;
  }
  for (const kgen_variant &variant : items(kernel->variants, kernel->variant_count)) {
    const kgen_packing *packing = findPacking(variant, tensor);
    if (!packing)
      return kgen_fail(KGEN_ERROR_ARGUMENT, "%s: tensor %d is not a weight", kernel->symbol,
                       tensor);
    if (serves(variant, target) && packing->bytes > *bytes)
      *bytes = packing->bytes;
  }
  return KGEN_OK;
}

KGEN_WEAK const kgen_variant *kgen_find_variant(const kgen_kernel *kernel, kgen_target target,
                                                const char *name) {
  kernel = kernel ? &Cases(*kernel)[0] : nullptr;
  if (kernel && name)
    for (const kgen_variant &variant : items(kernel->variants, kernel->variant_count))
      if (serves(variant, target) && std::strcmp(variant.name, name) == 0)
        return &variant;
  return nullptr;
}

KGEN_FIRST_NAME(kgen_find_variant);
KGEN_FIRST_NAME(kgen_group_count);
KGEN_FIRST_NAME(kgen_packed_size);
KGEN_FIRST_NAME(kgen_plan_workspace_size);
KGEN_FIRST_NAME(kgen_type_name);
KGEN_FIRST_NAME(kgen_type_size);
KGEN_FIRST_NAME(kgen_workspace_size);
