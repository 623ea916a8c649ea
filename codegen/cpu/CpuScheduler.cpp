#include "codegen/cpu/CpuScheduler.h"

#include "codegen/Search.h"
#include "codegen/Sizing.h"
#include "dialects/plan/Transforms/Layouts.h"

using namespace mlir;
using kgen::plan::Coordinate;
using kgen::plan::Field;
using kgen::plan::GemmMethod;
using llvm::divideCeilSigned;

namespace kgen::codegen {
namespace {

/// Vectors or tiles of outputs that one token accumulates. With as many tiles of weights and two of
/// tokens, that is all of AMX's eight.
constexpr int64_t mostAccumulators = 3;

/// What the model must promise before a setting changes.
constexpr double leastGain = 1.1;

/// A vector holds some outputs for `depth` consecutive terms, so that few lanes idle.
plan::PackingAttr fmaPacking(plan::ContractionOp op, plan::SplitAttr split, int64_t width) {
  int64_t outputs = width;
  while (outputs > 1 &&
         8 * (divideCeilSigned(op.getOutputs(), outputs) * outputs - op.getOutputs()) >
             op.getOutputs())
    outputs /= 2;
  int64_t depth = width / outputs;
  int64_t total = divideCeilSigned(op.getOutputs(), outputs);
  int64_t tiles = divideCeilSigned(total, mostAccumulators);
  int64_t vectors = divideCeilSigned(total, tiles);
  int64_t vector = split.getVector();
  bool isDot = split.getMethod() == GemmMethod::Dot;
  SmallVector<plan::Digit> digits{{Field::Element, Coordinate::Column, isDot ? 2 : 1},
                                  {Field::Lane, Coordinate::Column, depth, vector},
                                  {Field::Lane, Coordinate::Output, outputs},
                                  {Field::Instruction, Coordinate::Output, vectors, outputs}};
  if (isDot)
    digits.push_back({Field::Step, Coordinate::Column, split.getChunk() / (2 * depth), 2 * depth});
  else
    digits.append(
        {{Field::Step, Coordinate::Column, outputs, depth * vector},
         {Field::Step, Coordinate::Column, vector},
         {Field::Step, Coordinate::Column, split.getChunk() / (vector * width), vector * width}});
  digits.append({{Field::Step, Coordinate::Band, split.getBands()},
                 {Field::Tile, Coordinate::Output, tiles, vectors * outputs},
                 {Field::Slice, Coordinate::Column, split.getSlices(), split.getChunk()}});
  Builder b(op);
  return packingOf(isDot ? b.getBF16Type() : b.getF32Type(), digits);
}

plan::PackingAttr amxPacking(plan::ContractionOp op, plan::SplitAttr split, int64_t width) {
  int64_t terms = bf16Terms(op.getWeights());
  int64_t outputs = width / terms;
  return packingOf(
      BFloat16Type::get(op.getContext()),
      {{Field::Element, Coordinate::Column, 2},
       {Field::Lane, Coordinate::Output, outputs},
       {Field::Lane, Coordinate::Term, terms},
       {Field::Instruction, Coordinate::Column, width, 2},
       {Field::Step, Coordinate::Column, split.getChunk() / (2 * width), 2 * width},
       {Field::Step, Coordinate::Band, split.getBands()},
       {Field::Tile, Coordinate::Output, divideCeilSigned(op.getOutputs(), outputs), outputs},
       {Field::Slice, Coordinate::Column, split.getSlices(), split.getChunk()}});
}

void applyToFma(const Settings &settings, plan::GemmOp gemm, plan::TargetAttr target) {
  int64_t tokens = std::min(settings.tokens, target.getRegisters() / 4);
  gemm.setTokenTiles(tokens);
  // A short last tile takes one token or half of them, or its time would jump with T.
  SmallVector<int64_t> counts;
  for (int64_t count = 1; count < tokens; count = std::max(2 * count, tokens / 2))
    counts.push_back(count);
  if (!counts.empty())
    gemm.setShortTiles(ArrayRef(counts));
  gemm.setPrefetches(settings.prefetch > 0);
  gemm.setUnrollAttr(plan::UnrollAttr::get(gemm.getContext(), 1, 2));
  gemm.setSideUnrollAttr(plan::UnrollAttr::get(gemm.getContext(), 4, 1));
  // The padding keeps the tokens' rows out of one set of the cache.
  addBuffers(gemm, [&](size_t, int64_t columns) { return columns + target.getCacheLine() / 4; });
}

void applyToAmx(const Settings &settings, plan::GemmOp gemm, plan::TargetAttr target) {
  plan::SplitAttr split = gemm.getContraction().getSplitAttr();
  int64_t width = target.getSubgroup();
  int64_t mostTokens =
      target.getLocalBytes() / (2 * split.getTerms() * split.getBands() * split.getChunk());
  if (settings.fuseTokens > 0)
    mostTokens = std::min(mostTokens, settings.fuseTokens);
  int64_t tokenTiles = settings.tokens;
  while (tokenTiles > 1 && tokenTiles * width > mostTokens)
    tokenTiles /= 2;
  int64_t tiles = gemm.getContraction().getPacking().getRadix(Field::Tile);
  gemm.setTokenTiles(tokenTiles);
  gemm.setOutputTiles(divideCeilSigned(tiles, divideCeilSigned(tiles, mostAccumulators)));
  gemm.setPrefetches(settings.prefetch > 0);
  gemm.setWeightsAhead(settings.prefetch > 0 && tokenTiles == 1 ? 2 : 0);
  addBuffers(gemm, [&](size_t number, int64_t columns) {
    return number == 0 ? (columns / width | 1) * width : columns;
  });
}

/// The least `across_tokens` with which each lane takes a token of its own. Selection is serial,
/// and short rows leave lanes idle.
int64_t acrossTokensFrom(plan::StageOp stage) {
  plan::TargetAttr target = plan::targetOf(stage);
  plan::Workload work(stage);
  if (isWide(work, target) || work.longestSelection > target.getNarrowLimit())
    return INT64_MAX;
  return work.selects || work.largest() < 32 ? 1 : 2;
}

/// A few rows of a tensor may be written in one loop. Many are written one after another.
int64_t rowsSideBySide(ArrayRef<Attribute> tensors) {
  constexpr int64_t mostTogether = 8;
  int64_t count = 0;
  for (auto tensor : llvm::map_range(tensors, llvm::CastTo<row::TensorAttr>)) {
    int64_t rows = tensor.getElementCount() / tensor.getShape().asArrayRef().back();
    count += rows <= mostTogether ? rows : 1;
  }
  return count;
}

/// The outputs that the stage writes in whole cache lines, and that nothing reads. A line that is
/// streamed in part goes to memory many times.
SmallVector<Attribute> streamableIn(plan::StageOp stage) {
  constexpr int64_t longRowBytes = 2048;
  plan::TargetAttr target = plan::targetOf(stage);
  SmallVector<Attribute> tensors;
  if (!target.has(plan::Feature::StreamingStores) || acrossTokensFrom(stage) == 1)
    return tensors;
  for (auto store : stage.getOps<row::StoreOp>()) {
    row::TensorAttr tensor = store.getTensor();
    if (tensor.getRole() != row::Role::Out || tensor.getExtent() != row::Extent::PerToken ||
        !tensor.isPlain() || !store.isWhole() || tensor.getShape().empty())
      continue;
    int64_t rowBytes = tensor.getShape().asArrayRef().back() * row::byteWidth(tensor.getStorage());
    if (rowBytes % target.getCacheLine() == 0 || rowBytes >= longRowBytes)
      tensors.push_back(tensor);
  }
  stage->getParentOfType<plan::ScheduleOp>().walk(
      [&](row::LoadOp load) { llvm::erase(tensors, load.getTensor()); });
  // A vector may be shorter than a line, and a core can keep only a few lines half written.
  if (target.getSubgroup() * target.getLaneBytes() < target.getCacheLine() &&
      rowsSideBySide(tensors) > 2)
    tensors.clear();
  return tensors;
}

void applyToStage(const Settings &settings, plan::StageOp stage, plan::TargetAttr target) {
  bool acrossTokens = settings.acrossTokens >= acrossTokensFrom(stage) &&
                      settings.fuseTokens % target.getSubgroup() == 0;
  int64_t vector =
      plan::naturalVector(stage->getParentOfType<plan::KernelOp>().getDeclarations(), target);
  stage.setLanes(acrossTokens ? 1 : target.getSubgroup());
  // Each lane then makes the widest load from its own row.
  stage.setVector(acrossTokens ? vector * target.getAccessBytes() / target.getLaneBytes() : vector);
  if (settings.stream > 0 && !acrossTokens)
    if (SmallVector<Attribute> tensors = streamableIn(stage); !tensors.empty())
      stage.setStreamedAttr(ArrayAttr::get(stage.getContext(), tensors));
  // A CPU finds the loads of later turns by itself.
  stage.setUnrollAttr(plan::UnrollAttr::get(stage.getContext(), 16, 1));
}

} // namespace

std::pair<plan::SplitAttr, plan::PackingAttr>
CpuScheduler::chooseSplit(plan::ContractionOp op) const {
  int64_t width = plan::targetOf(op).getSubgroup();
  // A lane loads both bf16 of a word.
  bool takesPairs = method == GemmMethod::Amx || bf16Terms(op.getOperand()) == 1;
  // With a second term for either factor, pairs would gain nothing.
  bool isExact = bf16Terms(op.getOperand()) == 1 && bf16Terms(op.getWeights()) == 1;
  plan::SplitAttr split =
      splitSum(op, {.method = method == GemmMethod::Dot && !isExact ? GemmMethod::Fma : method,
                    .vector = takesPairs ? 2 : 1,
                    .step = 2 * width});
  return {split, (method == GemmMethod::Amx ? amxPacking : fmaPacking)(op, split, width)};
}

std::vector<Knob> CpuScheduler::knobs(plan::TargetAttr, plan::ScheduleOp draft) const {
  bool gemm = !draft || !plan::gemmsOf(draft).empty();
  bool narrow = !draft, streams = !draft;
  if (draft)
    draft.walk([&](plan::StageOp stage) {
      narrow |= acrossTokensFrom(stage) < INT64_MAX;
      streams |= !streamableIn(stage).empty();
    });
  return {{&Settings::tokens, {1, 2, 4, 8}, gemm},
          {&Settings::prefetch, {0, 1}, gemm},
          {&Settings::fuseTokens, {0, 16, 32, 64}, gemm},
          {&Settings::acrossTokens, {0, 1, 2}, narrow},
          {&Settings::stream, {0, 1}, streams}};
}

std::vector<Settings> CpuScheduler::defaults(plan::ScheduleOp draft) const {
  // With these, most lanes would idle if each took a token.
  constexpr int64_t fewTokens = 3;
  std::vector<Settings> starts{{.maxTokens = fewTokens}, {}};
  bool hasGemm = !plan::gemmsOf(draft).empty();
  if (hasGemm && method == GemmMethod::Amx)
    starts = {{.tokens = 1, .prefetch = 1, .maxTokens = 16}, {.tokens = 4, .prefetch = 1}};
  else if (hasGemm)
    starts = {{.tokens = 4, .maxTokens = fewTokens},
              {.tokens = 4, .maxTokens = 20},
              {.tokens = 8, .prefetch = 1, .maxTokens = 511},
              {.tokens = 8, .prefetch = 1, .fuseTokens = 32}};
  Dial dial{.leastGain = leastGain};
  for (const Knob &knob : knobs(plan::targetOf(draft), draft))
    // The model knows nothing of prefetches, or of what AMX costs.
    if (knob.matters && (knob.field == &Settings::acrossTokens ||
                         (knob.field == &Settings::tokens && method != GemmMethod::Amx)))
      dial.knobs.push_back(knob);
  std::vector<Settings> all = Search(*this, draft, {dial}).improve(starts);
  addStreaming(all, draft);
  return all;
}

void CpuScheduler::addStreaming(std::vector<Settings> &all, plan::ScheduleOp draft) const {
  // What a smaller call writes may still be in the last cache when the next kernel reads it.
  constexpr double leastBytes = 20e6;
  if (!isPredictable(draft) || !hasFixedSizes(draft))
    return;
  Settings streaming = all.back();
  streaming.stream = 1;
  Cost plain = costOf(all.back(), draft);
  auto most = static_cast<int64_t>(leastBytes / std::max(plain.leastBytesOfToken(), 1.0));
  most = std::max(most, all.size() > 1 ? all.end()[-2].maxTokens + 1 : 1);
  if (plain.on(*device(), most).microseconds >
      leastGain * costOf(streaming, draft).on(*device(), most).microseconds) {
    all.back().maxTokens = most;
    all.push_back(streaming);
  }
}

void CpuScheduler::apply(const Settings &asked, plan::ScheduleOp schedule) const {
  Settings settings = feasible(asked, schedule);
  plan::TargetAttr target = plan::targetOf(schedule);
  if (settings.fuseTokens > 0)
    fuseLaunches(schedule, settings.fuseTokens);
  for (auto launch : schedule.getOps<plan::LaunchOp>()) {
    launch.setThreads(target.getSubgroup());
    for (auto stage : launch.getOps<plan::StageOp>())
      applyToStage(settings, stage, target);
    for (auto gemm : launch.getOps<plan::GemmOp>()) {
      (method == GemmMethod::Amx ? applyToAmx : applyToFma)(settings, gemm, target);
      // Every token passes one slice of the weights while that is in the cache.
      if (gemm.getContraction().getSplitAttr().getSlices() > 1)
        gemm.setOrder(plan::Order::Across);
    }
  }
}

const Device *CpuScheduler::device() const {
  // Fitted to one thread of an AMD EPYC. It hides waits by itself, and spills cost it little.
  static constexpr Device core{.name = "one CPU thread",
                               .units = 1,
                               .unitThreads = 16,
                               .unitGroups = 1,
                               .unitRegisters = 1e6,

                               .launch = 0.134,
                               .groupStart = 0.0156,
                               .exchange = 0.000263,
                               .perInstruction = 0.354,
                               .perSlowInstruction = 12.4,
                               .perAccess = 0.168,
                               .perRanking = 2.9,
                               .perNarrowing = 1.99,
                               .perScattered = 25,
                               .unitInstructions = 7000,
                               .extraLine = 0.000544,
                               .memoryRate = 4.4e4,
                               .cacheRate = 2.12e5,
                               .unitRate = 1.38e5,
                               .multiplyAdds = 90e3,
                               .gemmEfficiency = 1.57,
                               .weightLoad = 0.000941,
                               .cacheBytes = 1.09e6,
                               .keptBytes = 1.1e7,
                               .readsBeforeWriting = true};
  return &core;
}

void CpuScheduler::sizePack(plan::PackOp pack) const {
  pack.setThreads(plan::targetOf(pack).getSubgroup());
}

} // namespace kgen::codegen
