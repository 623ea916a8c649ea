#include "compiler/Pipeline.h"

#include "codegen/Passes.h"
#include "codegen/llvm/Dialects.h"
#include "dialects/lane/Transforms/Passes.h"
#include "dialects/plan/Conversions/PlanToLane/Passes.h"
#include "dialects/row/Transforms/Passes.h"

using namespace mlir;

namespace kgen {
namespace {

row::ExpandSelectionsOptions selectionsFor(const Route &route) {
  const codegen::Policy &policy = route.backend.policy;
  row::ExpandSelectionsOptions options;
  if (route.narrowLimit > 0) // Short rows then take the ways of long ones.
    options = {.longestBisected = 2 * route.narrowLimit, .longestForGroup = 16 * route.narrowLimit};
  return {.longestBisected = policy.optimizes ? options.longestBisected : INT64_MAX,
          .longestForGroup = policy.spreadsRows ? options.longestForGroup : INT64_MAX};
}

row::SplitLongRowsOptions longRowsFor(const Route &route) {
  row::SplitLongRowsOptions options;
  if (route.narrowLimit > 0)
    options = {.pieceLength = route.narrowLimit, .longestForGroup = 8 * route.narrowLimit};
  options.spreads = route.backend.policy.spreadsRows;
  return options;
}

/// Decides a token's bits. No later pass changes them, so they do not depend on the batch.
void rowToDraft(OpPassManager &pm, const Route &route) {
  const codegen::Policy &policy = route.backend.policy;
  pm.addPass(codegen::createSetTarget({route.backend.variant, route.narrowLimit}));
  pm.addPass(row::createCanonicalize());
  if (policy.optimizes)
    pm.addPass(row::createCountRivals());
  if (policy.optimizes)
    pm.addPass(row::createSplitLongRows(longRowsFor(route)));
  pm.addPass(row::createExpandSelections(selectionsFor(route)));
  pm.addPass(row::createExpandCompounds());
  if (policy.optimizes)
    pm.addPass(plan::createChooseDivisions());
  pm.addPass(row::createSeparateStores());
  pm.addPass(row::createPackNibbles());
  pm.addPass(row::createExpandAcrossTokens());
  if (policy.optimizes) {
    pm.addPass(plan::createFindContractions());
    pm.addPass(codegen::createSplitContractions());
  }
  pm.addPass(row::createExpandMatmuls());
  pm.addPass(plan::createOrderReductions(policy.reductions));
  if (policy.optimizes)
    pm.addPass(plan::createFuseMultiplyAdds());
  if (policy.spreadsRows)
    pm.addPass(plan::createCutPieces());
  pm.addPass(plan::createPartition(policy.partition));
  pm.addPass(plan::createFuseSideSums());
  pm.addPass(plan::createPackWeights());
}

/// Decides where and when each op runs.
void draftToPlan(OpPassManager &pm, const Route &route) {
  const codegen::Policy &policy = route.backend.policy;
  pm.addPass(codegen::createSchedule({route.schedules}));
  pm.addPass(plan::createChooseTopK(policy.topk));
  pm.addPass(plan::createOrderUpdates());
  pm.addPass(plan::createChooseKeptValues(policy.keeping));
  pm.addPass(plan::createBufferize());
  pm.addPass(plan::createDistributeReductions(policy.distribution));
  pm.addPass(plan::createFormSweeps(policy.sweeps));
  if (policy.optimizes)
    pm.addPass(plan::createUnroll());
  if (route.backend.createPlanPass)
    pm.addPass(route.backend.createPlanPass());
  pm.addPass(plan::createInsertBarriers());
  pm.addPass(plan::createAddFallbacks());
}

void planToLane(OpPassManager &pm, const Route &route) {
  pm.addPass(lane::conversion::createPlanToLane());
  pm.addPass(lane::createExpandMath());
  pm.addPass(lane::createSimplify());
  pm.addPass(lane::createTrimLoads());
  pm.addPass(lane::createDropFallbacks());
  pm.addPass(lane::createHoistLoads());
  pm.addPass(lane::createRaiseRegisters());
  pm.addPass(lane::createMergeEntries({route.prefix}));
}

void laneToLlvm(OpPassManager &pm, const Route &route) {
  if (!route.backend.createLowering)
    return;
  pm.addPass(route.backend.createLowering());
  pm.addPass(codegen::createToLlvm());
}

struct PipelineOptions : PassPipelineOptions<PipelineOptions> {
  static llvm::cl::ValuesClass levels() {
    return llvm::cl::values(
        clEnumValN(Level::Row, "row", ""), clEnumValN(Level::Draft, "draft", ""),
        clEnumValN(Level::Plan, "plan", ""), clEnumValN(Level::Lane, "lane", ""),
        clEnumValN(Level::Llvm, "llvm", ""));
  }
  Option<std::string> variant{*this, "variant",
                              llvm::cl::desc("Such as portable, sm90, avx2 or ref")};
  Option<std::string> schedules{*this, "schedules", llvm::cl::desc("As target-schedule's choices")};
  Option<Level> from{*this, "from", levels(), llvm::cl::init(Level::Row)};
  Option<Level> to{*this, "to", levels(), llvm::cl::init(Level::Plan)};
};

void addPipeline(OpPassManager &pm, const PipelineOptions &options) {
  const codegen::Backend *backend = codegen::findBackend(options.variant);
  if (!backend) // This one says what is wrong.
    return pm.addPass(codegen::createSetTarget({options.variant}));
  for (Level level : {Level::Draft, Level::Plan, Level::Lane, Level::Llvm})
    if (level > options.from && level <= options.to)
      addPassesTo(level, pm, {.backend = *backend, .schedules = options.schedules});
}

} // namespace

void addPassesTo(Level level, OpPassManager &pm, const Route &route) {
  constexpr std::array steps{rowToDraft, draftToPlan, planToLane, laneToLlvm};
  steps.at(llvm::to_underlying(level) - 1)(pm, route);
}

void registerDialects(DialectRegistry &registry) {
  registry.insert<row::RowDialect, plan::PlanDialect, lane::LaneDialect, arith::ArithDialect,
                  cf::ControlFlowDialect, func::FuncDialect, LLVM::LLVMDialect, math::MathDialect,
                  scf::SCFDialect, vector::VectorDialect>();
}

void registerPasses() {
  row::registerPasses();
  plan::registerPasses();
  lane::conversion::registerPasses();
  lane::registerPasses();
  codegen::registerPasses();
  PassPipelineRegistration<PipelineOptions>("kgen-pipeline",
                                            "A variant's passes, between two levels", addPipeline);
}

} // namespace kgen
