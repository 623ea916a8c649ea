#include "dialects/plan/Transforms/Layouts.h"
#include "dialects/plan/Transforms/Passes.h"
#include "dialects/row/Transforms/Graph.h"
#include "dialects/row/Transforms/IntegerRanges.h"

using namespace mlir;
using llvm::divideCeilSigned;

namespace kgen::plan {
#define GEN_PASS_DEF_CHOOSETOPK
#include "dialects/plan/Transforms/Passes.h.inc"

namespace {

/// Elements that a lane sooner sorts than filters.
constexpr int64_t fewElements = 8;
/// The same, if it need not move their ids.
constexpr int64_t longestTracedRun = 16;

int64_t powerOfTwoFrom(int64_t number) { return static_cast<int64_t>(llvm::PowerOf2Ceil(number)); }

int64_t picksOf(Operation *op) { return row::shapeOf(op->getResult(0)).back(); }

/// Whether the op may stand for padding, here or in an earlier launch.
bool mayPad(Operation *op) {
  if (auto constant = dyn_cast<row::ConstantOp>(op))
    return isa<FloatAttr>(constant.getValue()) &&
           cast<FloatAttr>(constant.getValue()).getValue().isNaN();
  auto load = dyn_cast<row::LoadOp>(op);
  // A GEMM's partial sums have two axes.
  return load ? load.getTensor().getRole() == row::Role::Workspace &&
                    row::typeOf(load).getRank() == 1
              : isa<row::SizeOp>(op);
}

class Chooser {
public:
  Chooser(StageOp stage, const ChooseTopKOptions &options, int64_t &localBytesLeft)
      : stage(stage), target(targetOf(stage)), options(options), localBytesLeft(localBytesLeft) {}

  void run() {
    SmallVector<Operation *> ops;
    stage.walk([&](Operation *op) {
      if (isa<row::TopKOp, row::BestOp>(op))
        ops.push_back(op);
    });
    // With one vector for all, those that read the same values find them in the same lanes.
    for (Operation *op : ops)
      vector = std::max({vector, stage.getVector(), runToTrace(op).value_or(1)});
    row::IntegerRanges ranges(stage);
    for (Operation *op : ops) {
      row::GraphBuilder b(op);
      TopKOp chosen = create(b, op);
      ranges.passOn(op->getResult(0), chosen);
      b.replaceWith(chosen.getResult());
    }
  }

private:
  bool fitsList(Operation *op) const {
    return picksOf(op) <= options.longestList && row::kindOf(op->getOperand(0)).isF32();
  }

  /// The run that each lane takes, if a subgroup can trace the op's picks.
  std::optional<int64_t> runToTrace(Operation *op) const {
    int64_t subgroup = target.getSubgroup();
    int64_t length = row::sizeOf(op->getOperand(0));
    int64_t run = powerOfTwoFrom(divideCeilSigned(length, subgroup));
    bool suits = isa<row::TopKOp>(op) && fitsList(op) && target.has(Feature::Ballot) &&
                 stage.getLanes() >= subgroup && picksOf(op) == row::sizeOf(op->getResult(0)) &&
                 picksOf(op) <= subgroup && length % run == 0 && run <= longestTracedRun;
    return suits ? std::optional(run) : std::nullopt;
  }

  /// Each row goes to some lanes of one subgroup.
  LayoutAttr layoutFor(Operation *op) const {
    int64_t total = row::sizeOf(op->getOperand(0));
    int64_t length = row::shapeOf(op->getOperand(0)).back();
    int64_t available = std::min(stage.getLanes(), target.getSubgroup());
    std::optional<int64_t> traced = runToTrace(op);
    int64_t run = traced.value_or(fitVector(vector, length, total, available));
    int64_t lanes = traced ? available : std::min(available, powerOfTwoFrom(length / run));
    return LayoutAttr::streamed(op->getContext(),
                                {.length = total / length, .lanes = stage.getLanes() / lanes},
                                {.length = length, .vector = run, .lanes = lanes});
  }

  TopKMethod methodFor(Operation *op, Axis columns) const {
    if (!fitsList(op)) {
      if (options.longestList > 0)
        emitRemark(row::placeOf(op))
            << "this topk searches its row once for each pick. The fast schedule takes up to "
            << options.longestList << " picks among floats";
      return TopKMethod::Search;
    }
    if (isa<row::BestOp>(op))
      return TopKMethod::Merge;
    if (runToTrace(op))
      return TopKMethod::Trace;
    bool hasFew = columns.turns * columns.vector <= std::max(picksOf(op), fewElements);
    return hasFew ? TopKMethod::Sort : TopKMethod::Filter;
  }

  TopKOp create(row::GraphBuilder &b, Operation *op) {
    LayoutAttr layout = layoutFor(op);
    Axis columns = layout.getColumns();
    TopKMethod method = methodFor(op, columns);
    auto topk = TopKOp::create(b, op->getResult(0).getType(), method,
                               convert(b, op->getOperand(0), layout), isa<row::BestOp>(op));
    if (method == TopKMethod::Merge) {
      int64_t turns = layout.getRows().turns;
      topk.setTogether(std::min({turns & -turns, columns.lanes, mostTogether(topk)}));
    } else if (method == TopKMethod::Filter) {
      chooseBlocks(topk, columns);
      if (options.ranks && layout.getRows().length == 1 && columns.lanes == stage.getLanes() &&
          columns.lanes >= 4)
        rankIfRoom(topk, columns.lanes);
    }
    return topk;
  }

  /// Each row's list stays in registers.
  static int64_t mostTogether(TopKOp op) {
    return std::max<int64_t>(16 / powerOfTwoFrom(op.getK()), 1);
  }

  /// Strands cut across the runs of good or masked elements that a grouped row has.
  void chooseBlocks(TopKOp op, Axis columns) const {
    int64_t blocks = powerOfTwoFrom(op.getK() + 1) * options.blocksPerPick;
    int64_t each = divideCeilSigned(blocks, columns.lanes);
    op.setPadded(llvm::any_of(row::coneOf({op.getInput()}), mayPad));
    op.setStrands(std::min(each, columns.vector));
    op.setBlock(std::max<int64_t>(columns.turns * op.getStrands() / each, 1));
  }

  void rankIfRoom(TopKOp op, int64_t lanes) {
    // Without ties, a row in a million has more candidates.
    auto capacity = static_cast<int64_t>(llvm::alignTo(2 * op.getK() + 8, lanes));
    int64_t ids = capacity + op.getK() + lanes;
    // Teams that read the same slot then use different banks.
    auto idPitch = static_cast<int64_t>(llvm::alignTo(ids, 8)) | 8;
    int64_t entryPitch = capacity | 2;
    int64_t bytes = stage.getTeams() * (4 * idPitch + 8 * entryPitch);
    if (bytes > localBytesLeft)
      return;
    localBytesLeft -= bytes;
    ImplicitLocOpBuilder b(op.getLoc(), stage.getBody()->findAncestorOpInBlock(*op));
    op.setMethod(TopKMethod::Rank);
    op.setRivals(std::min<int64_t>(lanes, 8));
    op.getViaMutable().assign(
        {localBuffer(b, b.getI32Type(), stage.getTeams(), ids, idPitch),
         localBuffer(b, b.getI64Type(), stage.getTeams(), capacity, entryPitch)});
  }

  mutable StageOp stage;
  TargetAttr target;
  const ChooseTopKOptions &options;
  int64_t &localBytesLeft;
  int64_t vector = 1;
};

struct ChooseTopK : impl::ChooseTopKBase<ChooseTopK> {
  using Base::Base;

  void runOnOperation() override {
    ChooseTopKOptions options{longestList, blocksPerPick, ranks};
    getOperation().walk([&](LaunchOp launch) {
      // The rest is for kept values.
      int64_t localBytesLeft = targetOf(launch).getLocalBytes() / 2;
      for (auto stage : launch.getOps<StageOp>())
        Chooser(stage, options, localBytesLeft).run();
    });
  }
};

} // namespace
} // namespace kgen::plan
