#include "dialects/plan/Transforms/Workload.h"

#include "dialects/plan/Transforms/Layouts.h"
#include "dialects/plan/Transforms/Passes.h"
#include "dialects/row/Transforms/Graph.h"

using namespace mlir;

namespace kgen::plan {

bool isCollective(Operation *op) {
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return !reduce.isShort();
  return isa<row::TopKOp, row::BestOp, row::RepeatOp, row::TallyOp, TopKOp, TallyOp, ContractionOp>(
      op);
}

bool isElementwise(Operation *op) {
  if (auto piece = dyn_cast<row::PieceOp>(op)) // No other team reads or stores those elements.
    return piece.getInput().getDefiningOp<row::LoadOp>();
  auto view = dyn_cast<row::ViewOp>(op);
  return view ? row::isReshape(view) : row::isPointwise(op) || isa<ConvertOp>(op);
}

bool isUpdate(row::StoreOp store) {
  row::TensorAttr tensor = store.getTensor();
  if (tensor.getRole() != row::Role::InOut || tensor.getExtent() != row::Extent::Table)
    return tensor.getRole() == row::Role::InOut;
  auto reads = [&](row::LookupOp op) { return WalkResult(failure(op.getTensor() == tensor)); };
  auto stage = store->getParentOfType<StageOp>();
  return !stage || stage.walk(reads).wasInterrupted();
}

bool shareSweep(row::StoreOp a, row::StoreOp b) {
  return row::sizeOf(a) == row::sizeOf(b) && row::boundsOf(a) == row::boundsOf(b);
}

Padding::Padding(StageOp stage) {
  stage.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (auto reduce = dyn_cast<ReduceOp>(op))
      addReduction(reduce.getInto() ? Value(reduce.getInto()) : reduce.getResult(),
                   reduce.getInput(), reduce.getAxis());
    else if (auto write = dyn_cast<WriteOp>(op);
             write && llvm::count_if(write.getBuffer().getUsers(), llvm::IsaPred<WriteOp>) == 1)
      alias(write.getBuffer(), write.getValue());
    else if (isa<ReadOp, ConvertOp>(op))
      alias(op->getResult(0), op->getOperand(0));
    else
      add(op);
  });
}

int64_t costOf(Operation *op) {
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return reduce.getLength();
  if (auto map = dyn_cast<row::MapOp>(op))
    return row::factsOf(map.getFn()).cost;
  return isa<row::RoundOp, row::GatherOp, row::TakeOp, row::LookupOp, row::ConcatOp>(op) ? 2 : 0;
}

void Workload::add(Operation *root) {
  root->walk([&](Operation *op) {
    if (auto store = dyn_cast<row::StoreOp>(op)) {
      int64_t size = row::sizeOf(store);
      int64_t rows = rowsSweptTogether(row::shapeOf(store), FormSweepsOptions().mostRows);
      largestStore = std::max(largestStore, size);
      longestStoredRow = std::max(longestStoredRow, size / rows);
      updatesInPlace |= isUpdate(store);
      stopsShort |= !row::boundsOf(store).empty();
      operations += 2 * size;
    } else if (auto scan = dyn_cast<row::ScanOp>(op)) {
      // Each lane has a long chain of loads, so it should have only one.
      constexpr int64_t weight = 8;
      updatesInPlace = true;
      largestCollective = std::max(largestCollective, weight * scan.getTensor().getElementCount());
    } else if (auto reduce = dyn_cast<ReduceOp>(op)) {
      stopsShort |= reduce.getLive().has_value();
      operations += row::sizeOf(reduce.getInput());
      if (reduce.isShort())
        largestSerial =
            std::max(largestSerial, row::sizeOf(reduce.getInput()) / reduce.getLength());
      if (row::AroundAxis shape(row::shapeOf(reduce.getInput()), reduce.getAxis());
          reduce.isShort() && shape.inner == 1 && shape.outer > targetOf(op).getNarrowLimit())
        longestSerialRun = std::max(longestSerialRun, shape.length);
    } else if (auto contraction = dyn_cast<ContractionOp>(op)) {
      int64_t products = llvm::count(contraction.getSideSumSizes(), 2);
      operations += (contraction.getOutputs() + products) * row::sizeOf(contraction.getOperand());
    } else if (isa<row::TopKOp, row::BestOp, TopKOp>(op)) {
      selects = true;
      longestSelection = std::max(longestSelection, row::shapeOf(op->getOperand(0)).back());
      operations += 12 * row::sizeOf(op->getOperand(0));
    } else if (isa<row::TallyOp>(op)) {
      largestCollective = std::max(largestCollective, row::sizeOf(op->getResult(0)));
      operations += 4 * row::sizeOf(op->getOperand(0));
    } else if (int64_t cost = costOf(op)) {
      operations += cost * row::sizeOf(op->getResult(0));
    }
    // One subgroup selects from a row, however many the team has.
    if (isa<row::TopKOp, TopKOp>(op) &&
        row::sizeOf(op->getOperand(0)) == row::shapeOf(op->getOperand(0)).back()) {
      largestCollective = std::max(largestCollective, std::min(row::sizeOf(op->getOperand(0)),
                                                               targetOf(op).getNarrowLimit()));
      return;
    }
    for (Value input : op->getOperands())
      if (isCollective(op) && isa<TensorType>(input.getType()))
        largestCollective = std::max(largestCollective, row::sizeOf(input));
  });
}

} // namespace kgen::plan
