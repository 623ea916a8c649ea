#include "dialects/plan/Conversions/PlanToLane/Launch.h"
#include "dialects/plan/Conversions/PlanToLane/PackedWeights.h"
#include "dialects/plan/Conversions/PlanToLane/Passes.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace kgen::lane::conversion {
#define GEN_PASS_DEF_PLANTOLANE
#include "dialects/plan/Conversions/PlanToLane/Passes.h.inc"

namespace {

bool isHeld(Value value) {
  plan::LayoutAttr layout = isa<TensorType>(value.getType()) ? plan::layoutOf(value) : nullptr;
  return layout && !layout.isStreamed();
}

/// What a pass has yet to give the op, or nothing.
StringRef lackOf(Operation *any) {
  auto unless = [](bool isMet, StringRef lack) { return isMet ? "" : lack; };
  bool isInStage = any->getParentOfType<plan::StageOp>();
  bool isPlaced = isInStage && llvm::all_of(any->getResults(), isHeld);
  return TypeSwitch<Operation *, StringRef>(any)
      .Case<row::StoreOp, plan::WriteOp>([&](Operation *op) {
        return unless(isa<plan::SweepOp, plan::GemmOp>(op->getParentOp()), "a sweep");
      })
      .Case([&](plan::ReduceOp op) {
        return op.getAccumulators() == 0
                   ? unless(op.getResult() && !isHeld(op.getResult()), "accumulators")
                   : unless(isPlaced && plan::layoutOf(op.getInput()),
                            "layouts for its terms and its result");
      })
      .Case<plan::TopKOp, plan::TallyOp>(
          [&](Operation *) { return unless(isPlaced, "a place for its result"); })
      .Case([&](row::RepeatOp) { return unless(isPlaced, "held layouts for what it carries"); })
      .Case([&](plan::ContractionOp op) {
        auto gemm = dyn_cast<plan::GemmOp>(op->getParentOp());
        return unless(gemm && op.getWeights().getDefiningOp<plan::PackedLoadOp>() &&
                          op.getVia().size() == gemm.getBufferShapes().size(),
                      "a GEMM, packed weights and its buffers");
      })
      .Case<row::ReduceOp, row::TopKOp, row::BestOp, row::MatmulOp, row::CumsumOp, row::ArgmaxOp,
            row::IsInOp, row::KthOp, row::TallyOp, row::AsideOp, row::AcrossOp, row::RunningOp,
            row::BincountOp, row::CumcountOp>([](Operation *) { return "a plan op in its place"; })
      .Default([&](Operation *op) {
        return unless(isa<row::RowDialect, plan::PlanDialect>(op->getDialect()),
                      "a row op in its place");
      });
}

LogicalResult checkComplete(plan::KernelOp kernel) {
  return failure(kernel
                     .walk([](Operation *op) -> WalkResult {
                       StringRef lack = lackOf(op);
                       return lack.empty()
                                  ? success()
                                  : op->emitOpError("is not fully planned: it needs ") << lack;
                     })
                     .wasInterrupted());
}

void finish(Builder &b, int64_t threads) {
  b.flushStores();
  func::ReturnOp::create(b);
  b.function->setAttr(threadsAttribute, b.getI64IntegerAttr(threads));
}

void addEntry(plan::KernelOp kernel, plan::LaunchOp launch, int64_t number) {
  OpBuilder before(kernel);
  std::string name = fmt::format("{}_{}", kernel.getKernelName().str(), number);
  Builder b(declareLaunch(before, name, kernel), plan::targetOf(kernel), launch.getDefersStores());
  lowerLaunch(b, launch);
  finish(b, launch.getThreads());

  auto mark = [&](StringRef attribute, bool holds) {
    if (holds)
      b.function->setAttr(attribute, b.getUnitAttr());
  };
  auto gemm = dyn_cast<plan::GemmOp>(launch.getBody()->front());
  mark(pipelinedAttribute, gemm && gemm.getPrefetches() && !gemm.getRowBlocks());
  mark(fallbackAttribute, launch.getParentOp().getFallback());
  mark(waitsForInputsAttribute, launch.getWaitsFor() == plan::Wait::Inputs);
  mark(waitsForResultsAttribute, launch.getWaitsFor() == plan::Wait::Results);
  mark(runsAloneAttribute, launch.getRunsAlone());
  if (launch.getClusters() > 0)
    b.function->setAttr(clusterAttribute, launch.getFusedTokensAttr());
  else if (int64_t bytes = launch.getFusedTokens() * launch.getParentOp().getWorkspaceBytes())
    b.function->setAttr(groupWorkspaceAttribute, b.getI64IntegerAttr(bytes));
  if (launch.getRegisters() > 0)
    b.function->setAttr(registersAttribute, launch.getRegistersAttr());
  b.function->setAttr(launchesAttribute, b.getDenseI64ArrayAttr(number));
}

void addEntry(plan::KernelOp kernel, plan::PackOp pack) {
  SmallVector<row::TensorAttr> tensors = kernel.getDeclarations();
  int64_t number = llvm::find(tensors, pack.getWeight()) - tensors.begin();
  OpBuilder before(kernel);
  std::string name = fmt::format("{}_pack_{}", kernel.getKernelName().str(), number);
  Builder b(declarePack(before, name, pack), plan::targetOf(kernel), pack.getDefersStores());
  lowerPack(b, pack);
  finish(b, pack.getThreads());
  b.function->setAttr(packsAttribute, b.getI64IntegerAttr(number));
}

struct PlanToLane : impl::PlanToLaneBase<PlanToLane> {
  using Base::Base;

  void runOnOperation() override {
    SmallVector<plan::KernelOp> kernels;
    getOperation().walk([&](plan::KernelOp kernel) { kernels.push_back(kernel); });
    for (plan::KernelOp kernel : kernels) {
      if (failed(checkComplete(kernel)))
        return signalPassFailure();
      int64_t launches = 0;
      kernel.walk([&](plan::LaunchOp launch) { addEntry(kernel, launch, launches++); });
      for (auto pack : kernel.getOps<plan::PackOp>())
        addEntry(kernel, pack);
      kernel.erase();
    }
  }
};

} // namespace
} // namespace kgen::lane::conversion
