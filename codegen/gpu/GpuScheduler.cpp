// What a GPU's settings do to a plan. Each target's Tuning chooses them.
#include "codegen/gpu/GpuScheduler.h"

#include "codegen/Sizing.h"
#include "codegen/gpu/Clusters.h"
#include "codegen/gpu/Fusion.h"
#include "dialects/plan/Transforms/Layouts.h"

using namespace mlir;
using kgen::plan::Coordinate;
using kgen::plan::Field;
using llvm::divideCeilSigned;

namespace kgen::codegen {
namespace {

/// One instruction's weights as the target states them, and then enough of those to cover the rest.
plan::PackingAttr packingFor(plan::ContractionOp op, plan::SplitAttr split, plan::MatrixAttr matrix,
                             bool termsShareSums) {
  // With an instruction for each term, a lane holds half as many sums. That must not cost one more.
  int64_t lastRows = (op.getOutputs() - 1) % matrix.getRows() + 1;
  int64_t apart =
      termsShareSums && 2 * lastRows > matrix.getRows() ? bf16Terms(op.getWeights()) : 1;
  int64_t terms = bf16Terms(op.getWeights()) / apart;
  int64_t perLane = matrix.getTermsPerLane();
  SmallVector<plan::Digit> digits;
  for (plan::Digit digit : matrix.getWeights().getDigits()) {
    if (digit.coordinate == Coordinate::Column && digit.stride >= perLane)
      digit.stride *= split.getVector() / perLane;
    bool isTop =
        digit.coordinate == Coordinate::Output && digit.stride * digit.radix == matrix.getRows();
    digit.radix /= isTop ? terms : 1;
    digits.append({digit, {digit.field, Coordinate::Term, isTop ? terms : 1}});
  }
  int64_t step = matrix.getLanesPerToken() * split.getVector();
  int64_t outputs = matrix.getRows() / terms;
  digits.append(
      {{Field::Instruction, Coordinate::Term, apart},
       {Field::Instruction, Coordinate::Column, split.getVector() / perLane, perLane},
       {Field::Band, Coordinate::Band, split.getBands()},
       {Field::Step, Coordinate::Column,
        split.getChunk() * split.getChunks() * split.getSlices() / step, step},
       {Field::Tile, Coordinate::Output, divideCeilSigned(op.getOutputs(), outputs), outputs}});
  // A block's address has room for only a short displacement, so a step's tiles lie side by side.
  if (matrix.getWeights().isLoadedAsBlocks())
    std::swap(digits.end()[-2], digits.back());
  return packingOf(matrix.getWeights().getType(), digits);
}

/// As many steps are written out as have room for their loads.
plan::UnrollAttr unrollOf(plan::GemmOp gemm, plan::TargetAttr target, const GemmLimits &limits) {
  plan::SplitAttr split = gemm.getContraction().getSplitAttr();
  int64_t weightsPerTerm =
      gemm.getOutputTiles() *
      gemm.getContraction().getPacking().getRadix(Field::Instruction, Coordinate::Term) *
      target.getMatrix().getWeights().getRadix(Field::Element) /
      target.getMatrix().getTermsPerLane();
  int64_t bands = gemm.getRowBlocks() ? 1 : split.getBands();
  int64_t words = bands * split.getVector() * (weightsPerTerm + gemm.getTokenTiles()) / 2;
  int64_t written = std::max<int64_t>(limits.loadedWords / words, 1);
  return plan::UnrollAttr::get(gemm.getContext(), written, std::min<int64_t>(written, 4));
}

/// Returns false if the settings ask for no tiles, or the GEMM cannot have them.
bool tile(const Settings &settings, plan::GemmOp gemm) {
  plan::TargetAttr target = plan::targetOf(gemm);
  int64_t columns = settings.outputSubgroups;
  if (columns == 0 || settings.fuseTokens > 0 ||
      gemm.getContraction().getSplitAttr().getBands() > 1)
    return false;
  int64_t tiles = gemm.getContraction().getPacking().getRadix(Field::Tile);
  int64_t blocks = divideCeilSigned(tiles, columns * settings.outputs);
  int64_t rows = std::max<int64_t>(settings.tokenSubgroups, 1);
  gemm.getParentOp().setThreads(
      std::min(rows * columns * target.getSubgroup(), target.getLargestGroup()));
  gemm.getParentOp().setRegisters(settings.registers);
  gemm.setColumns(columns);
  gemm.setTokenTiles(std::max(settings.tokens, columns));
  gemm.setOutputTiles(divideCeilSigned(tiles, columns * blocks));
  gemm.setUnrollAttr(plan::UnrollAttr::get(gemm.getContext(), 1, 1));
  // Such a group has no exchanges, so their quarter of local memory is free too.
  int64_t room = target.getLocalBytes() * 4 / 3;
  for (int64_t copies : {2, 1}) {
    gemm.setCopies(copies);
    int64_t bytes = 0;
    for (plan::BufferShape buffer : gemm.getBufferShapes())
      bytes += buffer.rows * buffer.columns * 4;
    if (bytes <= room) {
      addBuffers(gemm, [](size_t, int64_t length) { return length; });
      return true;
    }
  }
  gemm.setColumns(0);
  gemm.setCopies(0);
  return false;
}

void applyToGemm(const Settings &settings, plan::GemmOp gemm, plan::TargetAttr target,
                 const GemmLimits &limits) {
  plan::ContractionOp op = gemm.getContraction();
  if (tile(settings, gemm))
    return;
  int64_t tiles = op.getPacking().getRadix(Field::Tile);
  int64_t outputs = divideCeilSigned(tiles, divideCeilSigned(tiles, settings.outputs));
  bool isFused = settings.fuseTokens > 0;
  int64_t sharing = settings.tokenSubgroups || isFused ? 1 : op.getSplitAttr().getChunks();
  // Subgroups that share tokens exchange all their sums through local memory.
  int64_t sums = outputs * op.getPacking().getOutputsPerTile() + op.getSideSumCount() + 1;
  int64_t tokens = settings.tokens;
  if (isFused)
    tokens = std::min(tokens, settings.fuseTokens / target.getMatrix().getTokens());
  while (tokens > 1 &&
         4 * tokens * sums * sharing * target.getMatrix().getTokens() > target.getLocalBytes())
    tokens /= 2;

  gemm.getParentOp().setThreads(target.getSubgroup() * std::max(settings.tokenSubgroups, sharing));
  gemm.getParentOp().setRegisters(settings.registers);
  gemm.setTokenTiles(tokens);
  gemm.setOutputTiles(outputs);
  gemm.setSharing(sharing);
  gemm.setRounds(isFused ? 1 : settings.rounds);
  gemm.setRowBlocks(target.has(plan::Feature::RowBlocks) && gemm.getPlainOperand());
  gemm.setPrefetches(settings.prefetch > 0);
  // With few tokens, a subgroup may be the first to want its weights.
  if (gemm.getRowBlocks() && gemm.getPrefetches() && sharing > 1)
    gemm.setWeightsAhead(op.getSplitAttr().getChunk() / op.getSplitAttr().getVector());
  gemm.setUnrollAttr(unrollOf(gemm, target, limits));
  gemm.setSideUnrollAttr(plan::UnrollAttr::get(gemm.getContext(), 4, 1));
  // An odd pitch spreads the tokens over the banks.
  addBuffers(gemm, [](size_t, int64_t columns) { return columns | 1; });
}

/// A group takes as many of one token's pieces as leave few of its teams idle.
void sharePieces(const Settings &settings, plan::StageOp stage) {
  int64_t pieces = stage.getPieces();
  int64_t together = stage.getTeams();
  int64_t usual =
      stage.getLivePieces() ? std::max<int64_t>(pieces / plan::mostOverUsual, 1) : pieces;
  while (8 * (divideCeilSigned(usual, together) * together - usual) > usual)
    together /= 2;
  stage.setTogether(together);
  stage.setParts(divideCeilSigned(pieces, together * settings.coarsen));
}

void applyToStage(const Settings &settings, plan::StageOp stage, plan::TargetAttr target) {
  plan::Workload work(stage);
  bool wide = isWide(work, target);
  int64_t vector =
      plan::naturalVector(stage->getParentOfType<plan::KernelOp>().getDeclarations(), target);
  // After a loop that sums, the same vectors are still in the lanes' registers.
  bool onlyStoresAreWide = wide && work.largestCollective <= target.getNarrowLimit();
  if (onlyStoresAreWide)
    vector = std::max<int64_t>(std::min(vector, settings.vector) / work.longestSerialRun, 1);
  // Each group that shares a token's stores repeats the narrow work before them.
  if (onlyStoresAreWide && !work.updatesInPlace && !stage.getFills()) {
    int64_t parts =
        divideCeilSigned(work.longestStoredRow, vector * settings.wideLanes * settings.coarsen);
    // Groups past a run-time length do nothing, so there are no more than fill the device.
    stage.setParts(work.stopsShort ? std::min(parts, 2 * target.getComputeUnits()) : parts);
  }

  if (canRepeat(stage, work))
    stage.setParts(std::min(settings.repeats,
                            divideCeilSigned(work.longestStoredRow, vector * settings.wideLanes)));

  bool joinsWide =
      llvm::any_of(stage.getParentOp().getOps<plan::StageOp>(),
                   [&](plan::StageOp each) { return isWide(plan::Workload(each), target); });
  stage.getParentOp().setThreads(joinsWide ? settings.wideLanes : settings.group);
  stage.getParentOp().setRegisters(settings.stageRegisters);
  stage.setLanes(wide ? settings.wideLanes : settings.lanes);
  if (stage.getFills() && !wide) // A table's rows may be single elements.
    stage.setLanes(std::min<int64_t>(target.getSubgroup(), llvm::PowerOf2Ceil(work.largestStore)));
  else if (!wide && stage.getPieces() > 1)
    stage.setLanes(
        powerOfTwoWithin(work.largest() / (vector * settings.pieceTurns), 1, target.getSubgroup()));
  else if (!wide && plan::spansTokens(stage->getParentOfType<plan::ScheduleOp>()))
    // The setting is for the longest of several unlike stages.
    stage.setLanes(std::min<int64_t>(
        settings.lanes, llvm::PowerOf2Ceil(std::max(work.largest(), work.largestSerial))));
  if (stage.getPieces() > 1)
    sharePieces(settings, stage);
  stage.setVector(vector);
  stage.setLeading(settings.leading);
  // Each lane needs several loads in flight.
  stage.setUnrollAttr(plan::UnrollAttr::get(stage.getContext(), target.getRegisters() / 2, 4));
}

/// The larger a group with one token, the fewer rows must stay in the cache between its steps.
int64_t fusedThreads(const Settings &settings, plan::TargetAttr target) {
  int64_t most = std::max(target.getUnitThreads(), target.getLargestGroup());
  return settings.fuseTokens == 1 ? std::min(settings.wideLanes * settings.coarsen, most) : most;
}

void overlapLaunches(plan::ScheduleOp schedule, const Settings &settings) {
  bool firstOverlaps = settings.overlap > 0;
  for (auto launch : schedule.getOps<plan::LaunchOp>()) {
    launch.setOverlaps(firstOverlaps || launch->getPrevNode());
    // A wait makes earlier work visible to its own launch alone. So after a first launch that
    // started early, the inputs are not settled for the later ones either.
    // Nor are they if the launches before may have no groups.
    bool inputsAreSettled = launch->getPrevNode() && !firstOverlaps && !plan::spansTokens(schedule);
    launch.setRunsAlone(launch->getNextNode() && settings.handover == 0);
    // The wait also lets the next launch start.
    if (launch.getOverlaps() || (launch->getNextNode() && !launch.getRunsAlone()))
      launch.setWaitsFor(inputsAreSettled ? plan::Wait::Results : plan::Wait::Inputs);
  }
}

} // namespace

Policy gpuPolicy(int64_t largestGroup) {
  return {.spreadsRows = true,
          .reductions = {.mostAccumulators = largestGroup},
          .partition = {.separatesNarrow = true, .outputsPerPass = 128},
          .topk = {.ranks = true}};
}

std::pair<plan::SplitAttr, plan::PackingAttr>
GpuScheduler::chooseSplit(plan::ContractionOp op) const {
  plan::TargetAttr target = plan::targetOf(op);
  plan::MatrixAttr matrix = target.getMatrix();
  int64_t vector = hasPlainOperand(op) ? tuning.limits.plainVector : tuning.limits.vector;
  // Many outputs need slices to fill the device.
  int64_t slices = op.getOutputs() > fewOutputs
                       ? target.getComputeUnits() * matrix.getRows() / op.getOutputs()
                       : 1;
  plan::SplitAttr split = splitSum(op, {.method = plan::GemmMethod::Mma,
                                        .vector = vector,
                                        .step = matrix.getLanesPerToken() * vector,
                                        .mostChunks = 8,
                                        .leastSlices = slices});
  // The same chunks, in slices that the groups of a cluster can share evenly.
  int64_t even = 2 * matrix.getTokens();
  int64_t chunks = split.getChunks() * split.getSlices();
  if (tuning.hasClusters && op.getOutputs() <= fewOutputs && 2 * split.getSlices() > even &&
      chunks % even == 0)
    split =
        plan::SplitAttr::get(op.getContext(), split.getMethod(), split.getBands(), split.getChunk(),
                             chunks / even, even, split.getVector(), split.getTerms());
  return {split, packingFor(op, split, matrix, tuning.limits.termsShareSums)};
}

void GpuScheduler::apply(const Settings &asked, plan::ScheduleOp schedule) const {
  Settings settings = feasible(asked, schedule);
  plan::TargetAttr target = plan::targetOf(schedule);
  bool isClustered = settings.clusterDepth > 0 && suitsClusters(schedule);
  if (settings.fuseTokens > 0)
    storeOperandsFirst(schedule);
  int64_t gemms = 0;
  for (auto [number, launch] : llvm::enumerate(schedule.getOps<plan::LaunchOp>())) {
    launch.setDefersStores(true);
    // Every other launch goes backwards, and so starts on the rows that the last one left in cache.
    plan::Order order = number % 2 == 1 ? plan::Order::Backward : plan::Order::Forward;
    for (auto gemm : launch.getOps<plan::GemmOp>()) {
      if (!isClustered)
        applyToGemm(settings.ofGemm(gemms), gemm, target, tuning.limits);
      ++gemms;
      gemm.setOrder(order);
    }
    for (auto stage : launch.getOps<plan::StageOp>()) {
      applyToStage(settings, stage, target);
      stage.setOrder(order);
    }
  }
  if (settings.fuseTokens > 0)
    fuseOnUnits(schedule, settings.fuseTokens, fusedThreads(settings, target));
  if (isClustered)
    fuseOnClusters(schedule, settings);

  if (target.has(plan::Feature::OverlappedLaunches))
    overlapLaunches(schedule, settings);
}

void GpuScheduler::sizePack(plan::PackOp pack) const {
  pack.setGroups(
      std::min<int64_t>(divideCeilSigned(pack.getWeight().getElementCount(), 1024), 1024));
  pack.setThreads(128);
  pack.setDefersStores(true);
}

} // namespace kgen::codegen
