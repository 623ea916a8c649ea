#include "dialects/plan/Transforms/Passes.h"
#include "dialects/row/IR/TokenDependence.h"
#include "dialects/row/Transforms/Graph.h"

#include "mlir/Analysis/TopologicalSortUtils.h"

using namespace mlir;

namespace kgen::plan {
#define GEN_PASS_DEF_FINDCONTRACTIONS
#include "dialects/plan/Transforms/Passes.h.inc"

namespace {

constexpr int64_t mostContractions = 16;
constexpr size_t mostSideSums = 4;
constexpr int64_t mostOperandRows = 8;

/// Whether `value` is a cheap function of one `weight`.
bool isOfOneWeight(Value value) {
  bool hasWeight = false;
  auto cone = row::coneOf(value);
  for (Operation *op : cone) {
    if (auto load = dyn_cast<row::LoadOp>(op)) {
      if (hasWeight || load.getTensor().getRole() != row::Role::Weight ||
          load.getTensor().getExtent() != row::Extent::Shared)
        return false;
      hasWeight = true;
    } else if (!isa<row::ViewOp, row::RoundOp, row::MapOp, row::ConstantOp, row::ConcatOp>(op)) {
      return false;
    }
  }
  return hasWeight && cone.size() <= 12;
}

bool readsLongRow(Operation *op, int64_t depth) {
  auto load = dyn_cast<row::LoadOp>(op);
  return load && load.getTensor().getExtent() == row::Extent::PerToken &&
         row::sizeOf(load) >= depth;
}

/// Sums over the same domain and data as the contraction that `matmul` is to become, which neither
/// need it nor are needed by it.
SmallVector<row::ReduceOp> findSideSums(row::MatmulOp matmul, Value operand) {
  int64_t depth = row::sizeOf(operand);
  auto needed = row::coneOf(operand);
  SmallVector<row::ReduceOp> sums;
  for (auto sum : matmul->getBlock()->getOps<row::ReduceOp>()) {
    if (sum.getCombiner() != row::Combiner::Sum || sum.getLive() || !row::kindOf(sum).isF32() ||
        row::sizeOf(sum) != 1 || row::sizeOf(sum.getInput()) != depth || needed.contains(sum) ||
        sums.size() == mostSideSums)
      continue;
    auto own =
        row::coneOf(sum.getInput(), [&](Value v) { return needed.contains(v.getDefiningOp()); });
    bool isElementwise = own.size() <= 8 && llvm::all_of(own, [](Operation *op) {
                           return isa<row::MapOp, row::ViewOp, row::ConstantOp, row::RoundOp>(op);
                         });
    if (isElementwise && llvm::any_of(row::coneOf(sum.getInput()),
                                      [&](Operation *op) { return readsLongRow(op, depth); }))
      sums.push_back(sum);
  }
  return sums;
}

Value contract(row::GraphBuilder &b, row::MatmulOp op, Value weights, Value operand) {
  SmallVector<row::ReduceOp> sums = findSideSums(op, operand);
  auto terms =
      llvm::map_to_vector(sums, [](row::ReduceOp sum) { return ValueRange(sum->getOperands()); });
  int64_t outputs = row::shapeOf(weights)[0];
  auto columns = static_cast<int64_t>(llvm::alignTo(outputs + sums.size(), 4));
  Value totals = ContractionOp::create(b, RankedTensorType::get({columns}, b.getF32Type()), weights,
                                       operand, terms, ValueRange(), SplitAttr());
  for (auto [index, sum] : llvm::enumerate(sums))
    row::GraphBuilder(sum).replaceWith(
        b.view(totals, {}, {}, outputs + static_cast<int64_t>(index)));
  return b.view(totals, {outputs}, {1});
}

/// Makes a contraction for each row of the operand, if `budget` allows so many.
void contractRows(row::MatmulOp op, int64_t &budget) {
  bool weightsAreLeft = isOfOneWeight(op.getLhs());
  Value weights = weightsAreLeft ? op.getLhs() : op.getRhs();
  Value operand = weightsAreLeft ? op.getRhs() : op.getLhs();
  int64_t depth = row::shapeOf(op.getLhs()).back();
  int64_t outputs = row::sizeOf(weights) / depth;
  int64_t rows = row::sizeOf(operand) / depth;
  if (!isOfOneWeight(weights) || depth < 32 ||
      outputs * depth < 4 * targetOf(op).getNarrowLimit() ||
      rows > std::min(mostOperandRows, budget))
    return;
  budget -= rows;

  row::GraphBuilder b(op);
  weights = weightsAreLeft ? b.reshape(weights, {outputs, depth})
                           : b.view(weights, {outputs, depth}, {1, outputs});
  Value result;
  for (int64_t r = 0; r < rows; ++r) {
    Value vector = weightsAreLeft ? b.view(operand, {depth}, {rows}, r)
                                  : b.view(operand, {depth}, {1}, r * depth);
    Value products = contract(b, op, weights, vector);
    result = result ? b.concat(result, products, 0) : products;
  }
  if (weightsAreLeft && rows > 1)
    result = b.view(result, {outputs, rows}, {1, outputs});
  Block *block = op->getBlock();
  b.replaceWith(result);
  sortTopologically(block);
}

void remarkIfLarge(row::MatmulOp op) {
  int64_t depth = row::shapeOf(op.getLhs()).back();
  if (row::sizeOf(op) * depth >= 1 << 15 && depth > 32)
    emitRemark(row::placeOf(op))
        << "this '@' runs token by token, without matrix units. It becomes a GEMM if it is outside "
           "any repeat, one side is declared as a 'weight', and the other has at most 8 rows. The "
           "caller must pack a weight again whenever it changes";
}

struct FindContractions : impl::FindContractionsBase<FindContractions> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk([](row::KernelOp kernel) {
      int64_t budget = mostContractions;
      // A GEMM runs for each token, and what has no T is needed even with none.
      bool hasPhases = llvm::any_of(*kernel.getBody(),
                                    [](Operation &op) { return op.hasAttr(row::phaseAttribute); });
      DenseSet<Value> perToken = row::findPerTokenValues(kernel);
      for (row::MatmulOp op :
           llvm::filter_to_vector(kernel.getOps<row::MatmulOp>(), [&](row::MatmulOp each) {
             return !hasPhases || perToken.contains(each);
           }))
        contractRows(op, budget);
      kernel.walk(remarkIfLarge);
    });
  }
};

} // namespace
} // namespace kgen::plan
