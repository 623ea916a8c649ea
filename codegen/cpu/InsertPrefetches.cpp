// A CPU's memory would otherwise be idle for much of each tile.
#include "codegen/Passes.h"
#include "dialects/plan/Transforms/Workload.h"

using namespace mlir;

namespace kgen::codegen {
#define GEN_PASS_DEF_INSERTPREFETCHES
#include "codegen/Passes.h.inc"

namespace {

using Filter = function_ref<bool(int64_t elements)>;

/// The per-token tensors that `Ops` of `part` access, if their size passes.
template <class... Ops>
ArrayAttr tensorsOf(Operation *part, Filter passes) {
  SmallVector<Attribute> tensors;
  for (Operation &op : part->getRegion(0).front())
    TypeSwitch<Operation *>(&op).Case<Ops...>([&](auto access) {
      row::TensorAttr tensor = access.getTensor();
      if (tensor.getExtent() == row::Extent::PerToken && tensor.isPlain() &&
          passes(tensor.getElementCount()))
        tensors.push_back(tensor);
    });
  return ArrayAttr::get(part->getContext(), tensors);
}

void prefetchIn(plan::SweepOp sweep, Block::iterator place, int64_t rows) {
  int64_t size = sweep.getLayout().getRows().length * sweep.getLayout().getColumns().length;
  // The sweep must be long, and cover most of a tensor's row.
  ArrayAttr tensors =
      tensorsOf<row::LoadOp>(sweep->getParentOfType<plan::StageOp>(), [&](int64_t elements) {
        return size >= 128 && elements >= size && 4 * elements <= 5 * size;
      });
  OpBuilder b(sweep.getBody(), place);
  if (!tensors.empty())
    plan::PrefetchOp::create(b, sweep.getLoc(), tensors, rows);
}

/// A core's own prefetcher loses track of many rows side by side, which each end after a few pages.
void prefetchStreams(plan::SweepOp sweep) {
  constexpr int64_t fewStreams = 4;
  constexpr int64_t mostRows = 8;
  plan::Axis rows = sweep.getLayout().getRows();
  int64_t length = sweep.getLayout().getColumns().length;
  if (rows.turns > 1 || length < 256 || sweep.getOps<row::StoreOp>().empty())
    return;
  auto hasRows = [&](int64_t elements) {
    return elements % length == 0 && elements / length <= mostRows;
  };
  auto stage = sweep->getParentOfType<plan::StageOp>();
  auto tensors = llvm::to_vector(tensorsOf<row::LoadOp>(sweep->getParentOp(), hasRows));
  for (Attribute stored : tensorsOf<row::StoreOp>(sweep, hasRows))
    if (!llvm::is_contained(tensors, stored) && !stage.streams(cast<row::TensorAttr>(stored)))
      tensors.push_back(stored);
  int64_t streams = 0;
  for (Attribute tensor : tensors)
    streams += cast<row::TensorAttr>(tensor).getElementCount() / length;
  OpBuilder b(sweep.getBody(), sweep.getBody()->begin());
  if (streams >= fewStreams)
    plan::PrefetchOp::create(b, sweep.getLoc(), b.getArrayAttr(tensors), 1);
}

void insertInStage(plan::StageOp stage) {
  if (stage.getRowTokens() != 1)
    return;
  auto writes = [](plan::SweepOp sweep) { return isa<plan::WriteOp>(sweep.getBody()->front()); };
  if (stage.getLanes() == 1) {
    // With a token in each lane, the rest of the stage reads what its first sweep has kept.
    stage.walk([&](plan::SweepOp sweep) {
      if (writes(sweep))
        prefetchIn(sweep, sweep.getBody()->end(), 1);
      return WalkResult::interrupt();
    });
  } else if (llvm::any_of(llvm::make_pointer_range(*stage.getBody()), plan::isCollective)) {
    for (auto sweep : stage.getOps<plan::SweepOp>())
      if (!writes(sweep))
        prefetchIn(sweep, sweep.getBody()->begin(), sweep.getLayout().getRows().registers);
  }
  if (stage.getLanes() > 1)
    for (auto sweep : stage.getOps<plan::SweepOp>())
      if (sweep.getOps<plan::PrefetchOp>().empty())
        prefetchStreams(sweep);
}

void insertInGemm(plan::GemmOp gemm) {
  plan::ContractionOp op = gemm.getContraction();
  ArrayAttr tensors = tensorsOf<row::LoadOp, row::StoreOp>(gemm, [&](int64_t elements) {
    return elements % op.getBandLength() == 0 && elements <= row::sizeOf(op.getOperand());
  });
  OpBuilder b(op);
  if (gemm.getPrefetches() && !tensors.empty())
    plan::PrefetchOp::create(b, op.getLoc(), tensors);
}

struct InsertPrefetches : impl::InsertPrefetchesBase<InsertPrefetches> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk(insertInStage);
    getOperation().walk(insertInGemm);
  }
};

} // namespace
} // namespace kgen::codegen
