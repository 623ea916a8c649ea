#include "dialects/plan/Transforms/Passes.h"
#include "dialects/plan/Transforms/Workload.h"
#include "dialects/row/Transforms/Graph.h"

#include "mlir/Analysis/TopologicalSortUtils.h"

using namespace mlir;
using llvm::divideCeilSigned;

namespace kgen::plan {
namespace {

constexpr int64_t mostContractions = 16;
constexpr size_t mostRiders = 4;
constexpr int64_t mostOperandRows = 8;
/// A sum of more slices than this would no longer be short.
constexpr int64_t preferredSlices = 16;

/// The one `weight` that `value` is a cheap function of, if there is one.
row::TensorAttr weightBehind(Value value) {
  row::TensorAttr weight;
  auto cone = row::coneOf(value);
  for (Operation *op : cone) {
    if (auto load = dyn_cast<row::LoadOp>(op)) {
      if (weight || load.getTensor().getRole() != row::Role::Weight ||
          load.getTensor().getExtent() != row::Extent::Shared)
        return nullptr;
      weight = load.getTensor();
    } else if (!isa<row::ViewOp, row::RoundOp, row::MapOp, row::ConstantOp, row::ConcatOp>(op)) {
      return nullptr;
    }
  }
  return cone.size() <= 12 ? weight : nullptr;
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

SplitAttr chooseSplit(Value weights, Value operand, const Machine &machine) {
  int64_t outputs = row::shapeOf(weights)[0];
  int64_t depth = row::sizeOf(operand);
  bool isPlain = row::skipViews(operand).getDefiningOp<row::LoadOp>();
  int64_t bands = isPlain ? 1 : bandsOf(operand);
  // On a CPU, a lane loads both bf16 of a word.
  int64_t run = machine.isGpu()      ? (isPlain ? machine.tile.plainRun : machine.tile.run)
                : machine.hasTiles() ? 2
                                     : 3 - bf16Terms(operand);
  int64_t step = machine.isGpu() ? machine.matrixStep(run) : 2 * machine.subgroup;
  int64_t steps = divideCeilSigned(depth / bands, step);

  // Partial sums should be small beside the operand, yet many outputs need slices to fill a GPU.
  int64_t slices = depth / (8 * (outputs + 4));
  int64_t chunks = 1;
  if (machine.isGpu()) {
    if (outputs > 32)
      slices = std::max(slices, machine.computeUnits * machine.tile.rows / outputs);
    for (chunks = 8; chunks > 1 && (steps < chunks || steps * bands < 4 * chunks);)
      chunks /= 2;
  }
  slices = std::clamp<int64_t>(slices, 1, preferredSlices);
  // Long chunks lose accuracy, and on a CPU they leave the cache.
  int64_t mostSteps = std::max<int64_t>(1, 1024 / (bands * step));
  int64_t each = std::min(divideCeilSigned(steps, chunks * slices), mostSteps);
  each = leastPadding(steps, chunks, each);
  return SplitAttr::get(operand.getContext(), bands, each * step, chunks,
                        divideCeilSigned(steps, chunks * each), run, bf16Terms(operand),
                        bf16Terms(weights));
}

bool readsLongRow(Operation *op, int64_t depth) {
  auto load = dyn_cast<row::LoadOp>(op);
  return load && load.getTensor().getExtent() == row::Extent::PerToken &&
         row::sizeOf(load) >= depth;
}

/// Sums over the same domain and data as the contraction that `matmul` is to become, which neither
/// need it nor are needed by it.
SmallVector<row::ReduceOp> findRiders(row::MatmulOp matmul, Value operand) {
  int64_t depth = row::sizeOf(operand);
  auto needed = row::coneOf(operand);
  SmallVector<row::ReduceOp> riders;
  for (auto sum : matmul->getBlock()->getOps<row::ReduceOp>()) {
    if (sum.getCombiner() != row::Combiner::Sum || !row::kindOf(sum).isF32() ||
        row::sizeOf(sum) != 1 || row::sizeOf(sum.getInput()) != depth || needed.contains(sum) ||
        riders.size() == mostRiders)
      continue;
    auto own =
        row::coneOf(sum.getInput(), [&](Value v) { return needed.contains(v.getDefiningOp()); });
    bool isElementwise = own.size() <= 8 && llvm::all_of(own, [](Operation *op) {
                           return isa<row::MapOp, row::ViewOp, row::ConstantOp, row::RoundOp>(op);
                         });
    if (isElementwise && llvm::any_of(row::coneOf(sum.getInput()),
                                      [&](Operation *op) { return readsLongRow(op, depth); }))
      riders.push_back(sum);
  }
  return riders;
}

class ContractionFinder {
public:
  explicit ContractionFinder(const Machine &machine) : machine(machine) {}

  void visit(row::MatmulOp op) {
    bool weightsAreLeft = weightBehind(op.getLhs()) != nullptr;
    Value weights = weightsAreLeft ? op.getLhs() : op.getRhs();
    Value operand = weightsAreLeft ? op.getRhs() : op.getLhs();
    int64_t depth = row::shapeOf(op.getLhs()).back();
    int64_t outputs = row::sizeOf(weights) / depth;
    int64_t rows = row::sizeOf(operand) / depth;
    row::TensorAttr weight = weightBehind(weights);
    if (!weight || depth < 32 || outputs * depth < 4 * machine.narrowLimit ||
        rows > mostOperandRows || found + rows > mostContractions)
      return;
    found += rows;

    row::GraphBuilder b(op);
    weights = weightsAreLeft ? b.reshape(weights, {outputs, depth})
                             : b.view(weights, {outputs, depth}, {1, outputs});
    Value result;
    for (int64_t r = 0; r < rows; ++r) {
      Value vector = weightsAreLeft ? b.view(operand, {depth}, {rows}, r)
                                    : b.view(operand, {depth}, {1}, r * depth);
      Value products = contract(b, op, weights, vector, weight);
      result = result ? b.concat(result, products, 0) : products;
    }
    if (weightsAreLeft && rows > 1)
      result = b.view(result, {outputs, rows}, {1, outputs});
    Block *block = op->getBlock();
    b.replaceWith(result);
    sortTopologically(block);
  }

private:
  Value contract(row::GraphBuilder &b, row::MatmulOp op, Value weights, Value operand,
                 row::TensorAttr weight) {
    SmallVector<row::ReduceOp> sums = findRiders(op, operand);
    auto riders =
        llvm::map_to_vector(sums, [](row::ReduceOp sum) -> Value { return sum.getInput(); });
    int64_t outputs = row::shapeOf(weights)[0];
    SplitAttr split = chooseSplit(weights, operand, machine);
    auto columns = static_cast<int64_t>(llvm::alignTo(outputs + riders.size(), 4));
    int64_t offset = packedSoFar[weight];
    auto contraction = ContractionOp::create(
        b, RankedTensorType::get({split.getSlices(), columns}, b.getF32Type()), weights, operand,
        riders, weight.getName().getValue(), offset, split);
    packedSoFar[weight] += packedBytes(contraction, machine);

    Value totals = b.reduce(row::Combiner::Sum, contraction, 0);
    for (auto [index, sum] : llvm::enumerate(sums))
      row::GraphBuilder(sum).replaceWith(
          b.view(totals, {}, {}, outputs + static_cast<int64_t>(index)));
    return b.view(totals, {outputs}, {1});
  }

  const Machine &machine;
  int64_t found = 0;
  DenseMap<row::TensorAttr, int64_t> packedSoFar;
};

} // namespace

void findContractions(row::KernelOp kernel, const Machine &machine) {
  if (machine.isReadable())
    return;
  ContractionFinder finder(machine);
  for (row::MatmulOp op : llvm::to_vector(kernel.getRegion().getOps<row::MatmulOp>()))
    finder.visit(op);
}

} // namespace kgen::plan
