#include "dialects/lane/Transforms/Passes.h"

using namespace mlir;

namespace kgen::lane {
#define GEN_PASS_DEF_DROPFALLBACKS
#include "dialects/lane/Transforms/Passes.h.inc"

namespace {

void dropFallbacks(ModuleOp module) {
  bool isNeeded = false;
  bool followsFallback = false;
  for (auto entry : llvm::make_early_inc_range(module.getOps<func::FuncOp>())) {
    bool isFallback = entry->removeDiscardableAttr(fallbackAttribute) != nullptr;
    if (!isFallback)
      isNeeded = (isNeeded && !followsFallback) ||
                 llvm::any_of(llvm::seq(entry.getNumArguments()),
                              [&](unsigned number) {
                                return entry.getArgAttr(number, contiguousAttribute) != nullptr;
                              }) ||
                 llvm::any_of(assumedAlignments(entry), [](int64_t bytes) { return bytes > 1; });
    else if (!isNeeded)
      entry.erase();
    followsFallback = isFallback;
  }
}

struct DropFallbacks : impl::DropFallbacksBase<DropFallbacks> {
  using Base::Base;

  void runOnOperation() override { getOperation().walk(dropFallbacks); }
};

} // namespace
} // namespace kgen::lane
