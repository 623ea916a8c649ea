#include "dialects/plan/Transforms/Passes.h"

#include <numeric>

using namespace mlir;

namespace kgen::plan {
#define GEN_PASS_DEF_ADDFALLBACKS
#include "dialects/plan/Transforms/Passes.h.inc"

namespace {

int64_t widestAccess(row::TensorAttr tensor, TargetAttr target) {
  // Only a long row is likely to be padded. Other tensors must not rule out the aligned schedule.
  int64_t size = tensor.getElementCount();
  if (target.has(Feature::AlignedAccess) && (size < 64 || tensor.getExtent() == row::Extent::Table))
    return std::gcd(size * row::byteWidth(tensor.getStorage()), target.getAccessBytes());
  return target.getAccessBytes();
}

void addFallback(ScheduleOp model, ScheduleOp after) {
  OpBuilder b(model.getContext());
  b.setInsertionPointAfter(after);
  auto fallback = cast<ScheduleOp>(b.clone(*model));
  fallback.setFallback(true);
  fallback.setMaxTokens(after.getMaxTokens());
  fallback.removeAccessBytesAttr();
  for (auto launch : fallback.getOps<LaunchOp>())
    launch.setRegisters(0);
}

void addFallbacks(KernelOp kernel) {
  TargetAttr target = targetOf(kernel);
  auto schedules = llvm::to_vector(kernel.getOps<ScheduleOp>());
  auto widths = llvm::map_to_vector(
      kernel.getDeclarations(), [&](row::TensorAttr each) { return widestAccess(each, target); });
  for (ScheduleOp schedule : schedules)
    schedule.setAccessBytes(ArrayRef(widths));
  if (!target.has(Feature::AlignedAccess) || schedules.empty())
    return;
  // A GEMM is a lot of code for a driver to build, so its first schedule serves every token count.
  if (kernel.walk([](GemmOp) { return WalkResult::interrupt(); }).wasInterrupted())
    addFallback(schedules.front(), schedules.back());
  else
    for (ScheduleOp schedule : schedules)
      addFallback(schedule, schedule);
}

struct AddFallbacks : impl::AddFallbacksBase<AddFallbacks> {
  using Base::Base;

  void runOnOperation() override { getOperation().walk(addFallbacks); }
};

} // namespace
} // namespace kgen::plan
