// The settings that a GPU takes, and those that it chooses for each range of token counts.
#include "codegen/Sizing.h"
#include "codegen/gpu/GpuScheduler.h"
#include "dialects/plan/Transforms/Layouts.h"

using namespace mlir;

namespace kgen::codegen {
namespace {

/// The thresholds here were measured with so many compute units, and scale with the device.
constexpr int64_t measuredUnits = 132;

/// What the stages and GEMMs of a kernel are like, taken together.
struct Traits {
  explicit Traits(plan::ScheduleOp draft) : target(plan::targetOf(draft)) {
    draft.walk([&](plan::GemmOp op) { add(op); });
    draft.walk([&](plan::StageOp op) { add(plan::Workload(op)); });
  }

  void add(plan::GemmOp op) {
    computesOperand |= !llvm::hasSingleElement(op.getOps<row::StoreOp>());
    if (std::exchange(gemm, true))
      return;
    plan::SplitAttr split = op.getContraction().getSplitAttr();
    outputTiles = op.getContraction().getPacking().getRadix(plan::Field::Tile);
    slices = split.getSlices();
    weightWords = outputTiles * target.getMatrix().getRows() * split.getBands() * split.getChunk() /
                  (2 * target.getSubgroup());
  }

  void add(const plan::Workload &work) {
    if (isWide(work, target)) {
      bool isCollective = work.largestCollective > target.getNarrowLimit() || work.updatesInPlace;
      (isCollective ? collectiveSweep : sharedSweep) =
          std::max({collectiveSweep, sharedSweep, work.largestCollective, work.longestStoredRow});
    } else {
      narrow = std::max({narrow, work.largest(), work.largestSerial});
      selects |= work.selects;
    }
  }

  plan::TargetAttr target;
  bool gemm = false;
  bool selects = false;
  bool computesOperand = false;
  int64_t outputTiles = 0; ///< Of the first GEMM.
  int64_t slices = 0;
  int64_t weightWords = 0;     ///< That a lane needs for one chunk.
  int64_t narrow = 0;          ///< Elements in the largest narrow domain.
  int64_t sharedSweep = 0;     ///< In the longest sweep that several groups can share.
  int64_t collectiveSweep = 0; ///< In the longest that one group must do alone.
};

std::vector<int64_t> powersOfTwo(int64_t least, int64_t most) {
  std::vector<int64_t> powers;
  for (int64_t power = least; power <= most; power *= 2)
    powers.push_back(power);
  return powers;
}

int64_t mostRegisters(plan::TargetAttr target) { return 2 * target.getRegisters() - 1; }

int64_t powerOfTwoWithin(int64_t wanted, int64_t least, int64_t most) {
  return std::clamp(static_cast<int64_t>(llvm::PowerOf2Ceil(wanted)), least, most);
}

/// Larger tiles load the weights less often, so they grow for as long as the device stays full.
void chooseTiles(Settings &settings, int64_t tokens, const Traits &traits,
                 const GemmLimits &limits) {
  int64_t tileTokens = traits.target.getMatrix().getTokens();
  auto fillsDevice = [&](int64_t tokenTiles, int64_t outputTiles) {
    int64_t tile = tokenTiles * tileTokens;
    int64_t groups = llvm::divideCeilSigned(tokens, tile) * traits.slices *
                     llvm::divideCeilSigned(traits.outputTiles, outputTiles);
    return tile <= std::max(tokens, tileTokens) &&
           5 * groups >= 4 * traits.target.getComputeUnits();
  };
  int64_t mostOutputs = traits.computesOperand ? limits.mostBesideWork : limits.mostTiles;
  if (traits.outputTiles <= mostOutputs && fillsDevice(1, mostOutputs))
    settings.outputs = mostOutputs;
  while (settings.tokens * tileTokens <
             traits.target.getRegisters() / (traits.computesOperand ? 8 : 4) &&
         fillsDevice(2 * settings.tokens, settings.outputs))
    settings.tokens *= 2;
  while (2 * settings.outputs <= mostOutputs && fillsDevice(settings.tokens, 4 * settings.outputs))
    settings.outputs *= 2;
}

/// Many tokens must not each fetch the weights from the shared cache.
void chooseGemmLoop(Settings &settings, int64_t load, const Traits &traits) {
  bool isOneBlock = traits.outputTiles <= settings.outputs;
  settings.registers = traits.target.getRegisters();
  if (traits.computesOperand) {
    // Weights that fit stay in registers while tokens stream past, each loaded a round ahead.
    if (load <= 256 || !isOneBlock || traits.weightWords > traits.target.getRegisters() * 3 / 4)
      return;
    settings.tokens = load <= 512 ? 1 : 2;
    settings.rounds = load > 512 && load <= 4096 ? 4 : 8;
    settings.prefetch = 1;
    settings.registers = mostRegisters(traits.target);
  } else if (load > 2048) {
    // Subgroups that walk the same chunks find the weights in their own cache.
    settings.tokenSubgroups = 4;
    settings.tokens = std::min<int64_t>(settings.tokens, isOneBlock ? 2 : 4);
    settings.registers = isOneBlock ? traits.target.getRegisters() : 0;
  }
}

/// Few tokens want every lane busy with the shortest chain. Many want the fewest instructions, so
/// each lane takes more elements and the serial part of a stage serves several tokens at once.
Settings settingsFor(int64_t tokens, int64_t vector, const Traits &traits,
                     const GemmLimits &limits) {
  int64_t load =
      std::min<int64_t>(tokens, 1 << 20) * measuredUnits / traits.target.getComputeUnits();
  Settings settings;
  settings.maxTokens = tokens;
  settings.lanes = traits.target.getSubgroup();
  settings.stageRegisters =
      load <= 64 && traits.collectiveSweep > 0 ? traits.target.getRegisters() : 64;
  if (traits.selects && load <= 512)
    settings.stageRegisters = 0;
  settings.vector = load <= 64 && !traits.gemm ? 4 : 8;
  if (load > 512 && !traits.selects && traits.gemm)
    settings.lanes = 8;
  else if (load > (traits.selects ? 2048 : 4096) && traits.narrow > 0)
    settings.lanes = powerOfTwoWithin(
        traits.narrow / (traits.selects ? traits.target.getRegisters() / 4 : vector), 1,
        traits.target.getSubgroup());

  settings.group = load <= 512 ? 32 : 128;

  int64_t turns = load <= 64 ? 1 : 2;
  if (traits.collectiveSweep > 0) {
    settings.wideLanes = powerOfTwoWithin(traits.collectiveSweep / (vector * turns), 64,
                                          traits.target.getLargestGroup());
    if (traits.gemm) // The narrow stage beside it has groups of the same size.
      settings.wideLanes = std::min<int64_t>(settings.wideLanes, load <= 64 ? 128 : 256);
  } else {
    settings.wideLanes = traits.gemm && load > 64 ? 256 : 64;
    settings.coarsen = traits.gemm ? turns : 1;
  }
  if (traits.gemm) {
    chooseTiles(settings, std::min<int64_t>(tokens, 1 << 20), traits, limits);
    chooseGemmLoop(settings, load, traits);
  }
  // An early start measured slower for a plain GEMM of about one wave, and for a sweep of very
  // many small groups.
  bool isOneWave = traits.gemm && !traits.computesOperand && load > 256 && load <= 512;
  bool isManySmall = !traits.gemm && traits.sharedSweep > 0 && load > 2048;
  settings.overlap = isOneWave || isManySmall ? 0 : 1;
  return settings;
}

} // namespace

std::vector<Knob> GpuScheduler::knobs(plan::TargetAttr target, plan::ScheduleOp draft) const {
  std::optional<Traits> traits;
  if (draft)
    traits.emplace(draft);
  bool gemm = !traits || traits->gemm;
  bool narrow = !traits || traits->narrow > 0;
  bool shared = !traits || traits->sharedSweep > 0;
  bool wide = shared || traits->collectiveSweep > 0;
  auto groups = powersOfTwo(32, target.getLargestGroup());
  std::set<int64_t> registers{0, 64, 80, 128, 168, 255, mostRegisters(target)};
  return {{&Settings::lanes, powersOfTwo(1, target.getSubgroup()), narrow},
          {&Settings::wideLanes, groups, wide},
          {&Settings::coarsen, {1, 2, 4, 8}, shared},
          {&Settings::group, groups, !wide},
          {&Settings::tokens, {1, 2, 4}, gemm},
          {&Settings::outputs, {1, 2, 3, 4, 6, 8}, gemm},
          {&Settings::tokenSubgroups, {0, 1, 2, 4, 8}, gemm},
          {&Settings::rounds, {1, 2, 4, 8, 16}, gemm},
          {&Settings::prefetch, {0, 1}, gemm},
          {&Settings::registers, {registers.begin(), registers.end()}, gemm},
          {&Settings::stageRegisters, {0, 40, 64, 128}, true},
          {&Settings::vector, {2, 4, 8}, shared},
          {&Settings::overlap, {0, 1}, target.has(plan::Feature::OverlappedLaunches)}};
}

std::vector<Settings> GpuScheduler::defaults(plan::ScheduleOp draft) const {
  Traits traits(draft);
  int64_t vector = plan::naturalVector(draft.getParentOp().getDeclarations(), traits.target);
  std::vector<Settings> all;
  std::string last;
  for (int64_t load : {8, 64, 256, 512, 2048, 4096, 0}) {
    int64_t tokens = load ? load * traits.target.getComputeUnits() / measuredUnits : INT64_MAX;
    Settings next = settingsFor(tokens, vector, traits, limits);
    if (std::string name = print(next, draft); std::exchange(last, name) == name)
      all.pop_back();
    all.push_back(next);
  }
  return all;
}

} // namespace kgen::codegen
