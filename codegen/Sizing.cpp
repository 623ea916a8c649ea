#include "codegen/Sizing.h"

#include "dialects/plan/Transforms/Layouts.h"
#include "dialects/row/Transforms/Graph.h"

using namespace mlir;
using llvm::divideCeilSigned;

namespace kgen::codegen {
namespace {

/// A sum of more slices than this would no longer be short.
constexpr int64_t preferredSlices = 16;

/// An operand flattened from a few long rows is swept across those rows, because whatever computes
/// one of them tends to read the same columns of the others.
int64_t bandsOf(Value operand) {
  for (Operation *op : row::coneOf(operand)) {
    Value value = op->getResult(0);
    ArrayRef<int64_t> shape = row::shapeOf(value);
    if (row::sizeOf(value) == row::sizeOf(operand) && shape.size() == 2 && shape[0] > 1 &&
        shape[0] <= 8 && shape[1] >= 64)
      return shape[0];
  }
  return 1;
}

/// Steps in a chunk: at least `least`, and more if that pads less.
int64_t leastPadding(int64_t steps, int64_t chunks, int64_t least) {
  auto padded = [&](int64_t each) { return llvm::alignTo(steps, chunks * each); };
  int64_t best = least;
  for (int64_t each = least + 1; each <= least + least / 2; ++each)
    if (padded(each) < padded(best))
      best = each;
  return best;
}

} // namespace

bool isWide(const plan::Workload &work, plan::TargetAttr target) {
  return work.largest() > target.getNarrowLimit();
}

int64_t bf16Terms(Value value) {
  Operation *source = row::skipViews(value).getDefiningOp();
  std::optional<row::Storage> storage;
  if (auto load = dyn_cast_or_null<row::LoadOp>(source))
    storage = load.getTensor().getStorage();
  else if (auto round = dyn_cast_or_null<row::RoundOp>(source))
    storage = round.getStorage();
  return storage == row::Storage::BF16 || storage == row::Storage::F8E4M3 ? 1 : 2;
}

bool hasPlainOperand(plan::ContractionOp op) {
  return row::skipViews(op.getOperand()).getDefiningOp<row::LoadOp>();
}

plan::SplitAttr splitSum(plan::ContractionOp op, const SplitRequest &request) {
  int64_t depth = row::sizeOf(op.getOperand());
  int64_t bands = hasPlainOperand(op) ? 1 : bandsOf(op.getOperand());
  int64_t steps = divideCeilSigned(depth / bands, request.step);
  int64_t chunks = request.mostChunks;
  while (chunks > 1 && (steps < chunks || steps * bands < 4 * chunks))
    chunks /= 2;
  // Partial sums should be small beside the operand.
  int64_t slices = std::max(depth / (8 * (op.getOutputs() + 4)), request.leastSlices);
  slices = std::clamp<int64_t>(slices, 1, preferredSlices);
  // Long chunks lose accuracy, and leave the cache.
  int64_t mostSteps = std::max<int64_t>(1, 1024 / (bands * request.step));
  int64_t each =
      leastPadding(steps, chunks, std::min(divideCeilSigned(steps, chunks * slices), mostSteps));
  return plan::SplitAttr::get(op.getContext(), request.method, bands, each * request.step, chunks,
                              divideCeilSigned(steps, chunks * each), request.vector,
                              bf16Terms(op.getOperand()));
}

plan::PackingAttr packingOf(FloatType type, ArrayRef<plan::Digit> digits) {
  return plan::PackingAttr::get(
      type.getContext(), type,
      llvm::filter_to_vector(digits, [](plan::Digit digit) { return digit.radix > 1; }));
}

void addBuffers(plan::GemmOp gemm, function_ref<int64_t(size_t, int64_t)> pitchOf) {
  plan::ContractionOp op = gemm.getContraction();
  ImplicitLocOpBuilder b(row::placeOf(op), op);
  for (auto [number, shape] : llvm::enumerate(gemm.getBufferShapes()))
    op.getViaMutable().append(plan::localBuffer(b, shape.element, shape.rows, shape.columns,
                                                pitchOf(number, shape.columns)));
}

bool canRepeat(plan::StageOp stage, const plan::Workload &work) {
  return std::min(work.largestCollective, work.longestStoredRow) >
             plan::targetOf(stage).getNarrowLimit() &&
         !work.updatesInPlace && stage.getPieces() == 1 && stage.getRowTokens() == 1;
}

Settings feasible(Settings settings, plan::ScheduleOp schedule) {
  if (plan::spansTokens(schedule) || (settings.fuseTokens == 1 && !plan::gemmsOf(schedule).empty()))
    settings.fuseTokens = 0;
  return settings;
}

plan::LaunchOp fuseLaunches(plan::ScheduleOp schedule, int64_t tokens) {
  auto first = cast<plan::LaunchOp>(schedule.getBody()->front());
  first.setFusedTokens(tokens);
  while (auto next = cast_or_null<plan::LaunchOp>(first->getNextNode())) {
    first.getBody()->getOperations().splice(first.getBody()->end(),
                                            next.getBody()->getOperations());
    next.erase();
  }
  return first;
}

} // namespace kgen::codegen
