#include "dialects/plan/Transforms/Passes.h"

#include <numeric>

using namespace mlir;

namespace kgen::plan {
#define GEN_PASS_DEF_ADDFALLBACKS
#include "dialects/plan/Transforms/Passes.h.inc"

namespace {

/// Of a tensor whose rows need not be as its shape says. `largest` is the most elements that a
/// token has in any.
int64_t widestLooseAccess(row::TensorAttr tensor, int64_t largest, TargetAttr target) {
  constexpr int64_t shortRow = 8;
  ArrayRef<int64_t> shape = tensor.getShape();
  // Scales and other small tensors are often transposed, and must not rule out this schedule.
  if (tensor.isStrided() && (shape.back() < shortRow || target.getAccessBytes() == 1 ||
                             shortRow * tensor.getElementCount() < largest))
    return 0;
  int64_t run = row::byteWidth(tensor.getStorage());
  for (size_t axis = shape.size(); axis-- > 0;) {
    run *= tensor.getLength(axis).getMultiple();
    if (tensor.isStrided() || !tensor.getLength(axis).isConstant())
      break;
  }
  return std::gcd(run, target.getAccessBytes());
}

int64_t widestAccess(row::TensorAttr tensor, int64_t largest, TargetAttr target) {
  if (tensor.getLengths() || (tensor.isStrided() && !tensor.getShape().empty()))
    return widestLooseAccess(tensor, largest, target);
  // Only a long row is likely to be padded. Other tensors must not rule out the aligned schedule.
  int64_t size = tensor.getElementCount();
  if (target.has(Feature::AlignedAccess) && (size < 64 || tensor.getExtent() == row::Extent::Table))
    return std::gcd(size * row::byteWidth(tensor.getStorage()), target.getAccessBytes());
  return target.getAccessBytes();
}

ScheduleOp addFallback(ScheduleOp model, ScheduleOp after) {
  OpBuilder b(model.getContext());
  b.setInsertionPointAfter(after);
  auto fallback = cast<ScheduleOp>(b.clone(*model));
  fallback.setFallback(true);
  fallback.setMaxTokens(after.getMaxTokens());
  fallback.removeAccessBytesAttr();
  for (auto launch : fallback.getOps<LaunchOp>())
    launch.setRegisters(0);
  return fallback;
}

/// Gives each subgroup tokens of its own, so that they find the weights in their unit's cache.
void stackTokens(GemmOp gemm) {
  constexpr int64_t subgroups = 8;
  gemm.getParentOp().setThreads(subgroups * targetOf(gemm).getSubgroup());
  gemm.setSharing(1);
  gemm.setWeightsAhead(0);
  SmallVector<Value> buffers(gemm.getContraction().getVia());
  gemm.getContraction().getViaMutable().clear();
  for (Value buffer : buffers)
    buffer.getDefiningOp()->erase();
}

/// A GEMM is a lot of code for a driver to build, and loads of single elements take many registers.
/// So only the first schedule, whose tiles are the smallest, is copied: for few tokens, and for
/// many.
void addGemmFallbacks(ArrayRef<ScheduleOp> schedules) {
  constexpr int64_t fewTokens = 256;
  ScheduleOp last = addFallback(schedules.front(), schedules.back());
  auto few = llvm::make_filter_range(
      schedules, [](ScheduleOp each) { return each.getMaxTokens() <= fewTokens; });
  auto canStack = [](GemmOp gemm) {
    return gemm.getContraction().getSplitAttr().getMethod() == GemmMethod::Mma && !gemm.isTiled() &&
           gemm.getParentOp().getFusedTokens() == 0;
  };
  if (few.empty() || !llvm::all_of(gemmsOf(last), canStack))
    return;
  addFallback(schedules.front(), llvm::to_vector(few).back());
  llvm::for_each(gemmsOf(last), stackTokens);
}

void addFallbacks(KernelOp kernel) {
  TargetAttr target = targetOf(kernel);
  auto schedules = llvm::to_vector(kernel.getOps<ScheduleOp>());
  SmallVector<row::TensorAttr> tensors = kernel.getDeclarations();
  int64_t largest = 0;
  for (row::TensorAttr tensor : tensors)
    if (tensor.getExtent() == row::Extent::PerToken) // A table's row may be a page of many tokens.
      largest = std::max(largest, tensor.getElementCount());
  auto widths = llvm::map_to_vector(
      tensors, [&](row::TensorAttr each) { return widestAccess(each, largest, target); });
  bool assumesStride = llvm::any_of(llvm::zip(tensors, widths), [](auto each) {
    auto [tensor, width] = each;
    return tensor.isStrided() && !tensor.getShape().empty() && width > 0;
  });
  for (ScheduleOp schedule : schedules)
    schedule.setAccessBytes(ArrayRef(widths));
  if (!(target.has(Feature::AlignedAccess) || assumesStride) || schedules.empty())
    return;
  if (!gemmsOf(kernel).empty())
    addGemmFallbacks(schedules);
  // A range is built several times over, and has a case of its own for odd lengths.
  else if (llvm::any_of(tensors, [](row::TensorAttr each) { return bool(each.getLengths()); }))
    addFallback(schedules.back(), schedules.back());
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
