#include "dialects/plan/Transforms/Passes.h"

using namespace mlir;
using llvm::divideCeilSigned;

namespace kgen::plan {
namespace {

class PlanBuilder {
public:
  PlanBuilder(const Partition &partition, const Schedule &schedule, const Machine &machine)
      : partition(partition), schedule(schedule), machine(machine),
        b(partition.kernel->getLoc(), partition.kernel->getContext()) {}

  ScheduleOp build(ModuleOp module) {
    NamedAttrList offsets;
    for (row::TensorAttr tensor : partition.workspace) {
      offsets.append(tensor.getName(), b.getI64IntegerAttr(budget.workspaceBytesPerToken));
      budget.workspaceBytesPerToken += static_cast<int64_t>(
          llvm::alignTo(tensor.getElementCount() * row::byteWidth(tensor.getStorage()), 16));
    }
    b.setInsertionPointToEnd(module.getBody());
    auto op = ScheduleOp::create(b, schedule.print(partition, machine), schedule.maxTokens,
                                 offsets.getDictionary(b.getContext()), 0, 1);
    Block &launches = op.getRegion().emplaceBlock();
    int64_t chain = machine.isGpu() ? 0 : schedule.chain;
    for (const auto &pieces : partition.launches) {
      if (launches.empty() || chain == 0) {
        b.setInsertionPointToEnd(&launches);
        int64_t registers = pieces.front().contraction ? schedule.registers : schedule.spare;
        bool startsEarly = machine.overlapsLaunches && (schedule.early > 0 || !launches.empty());
        LaunchOp::create(b, threadsFor(pieces), chain, registers, startsEarly)
            .getRegion()
            .emplaceBlock();
        budget.localBytesLeft = machine.localBytes;
      }
      for (const Piece &piece : pieces)
        addStage(cast<LaunchOp>(launches.back()), piece);
    }
    op.setWorkspaceBytes(budget.workspaceBytesPerToken);
    op.setTokenMultiple(tokenMultiple);
    return op;
  }

private:
  int64_t threadsFor(ArrayRef<Piece> pieces) const {
    if (!machine.isGpu())
      return machine.subgroup;
    if (ContractionOp contraction = pieces.front().contraction)
      return machine.subgroup *
             (schedule.stack ? schedule.stack : contraction.getSplit().getChunks());
    return isWide(pieces.back(), machine) ? schedule.sweep : schedule.group;
  }

  int64_t lanesFor(const Piece &piece) const {
    if (machine.isGpu())
      return isWide(piece, machine) ? schedule.sweep : schedule.lanes;
    // Selection is serial, and short rows leave lanes idle: those take a token in each lane.
    const Workload &work = piece.workload;
    bool acrossTokens = !isWide(piece, machine) && (work.selects || work.largest() < 32);
    return acrossTokens && schedule.chain % machine.subgroup == 0 ? 1 : machine.subgroup;
  }

  /// Groups that share a token's wide stores, each repeating the narrow work before them.
  int64_t partsFor(const Piece &piece, int64_t run) const {
    const Workload &work = piece.workload;
    if (!machine.isGpu() || !isWide(piece, machine) || work.updatesInPlace ||
        work.largestCollective > machine.narrowLimit)
      return 1;
    return divideCeilSigned(work.longestStoredRow, run * schedule.sweep * schedule.steps);
  }

  void addStage(LaunchOp launch, const Piece &piece) {
    b.setInsertionPointToEnd(launch.getBody());
    if (piece.contraction) {
      fill(createGemm(piece.contraction).getRegion(), piece);
      return;
    }
    int64_t lanes = lanesFor(piece);
    int64_t run = naturalRun(partition.kernel, machine);
    // After a sweep that sums, the same runs are still in the lanes' registers.
    if (isWide(piece, machine) && piece.workload.largestCollective <= machine.narrowLimit)
      run = std::min(run, schedule.run);
    if (machine.kind == Machine::Kind::Simd && lanes == 1)
      run *= 4; // Each lane loads 16 bytes of its own row.
    auto stage = StageOp::create(b, lanes, partsFor(piece, run), run);
    fill(stage.getRegion(), piece);
    int64_t before = budget.workspaceBytesPerToken;
    assignHomes(stage, machine, budget);
    if (budget.workspaceBytesPerToken > before) {
      // Two parts would write the same scratch.
      stage.setParts(1);
      tokenMultiple = std::max(tokenMultiple, launch.getThreads() / lanes);
    }
  }

  GemmOp createCpuGemm(ContractionOp contraction) {
    if (!machine.hasTiles())
      return GemmOp::create(b, std::min(schedule.tokens, machine.registers / 4), 1, 1, 1,
                            schedule.ahead);
    SplitAttr split = contraction.getSplit();
    int64_t tokenBytes = 2 * split.getOperandTerms() * split.getBands() * split.getChunk();
    int64_t mostTokens = machine.localBytes / tokenBytes;
    if (schedule.chain > 0)
      mostTokens = std::min(mostTokens, schedule.chain);
    int64_t tokenTiles = schedule.tokens;
    while (tokenTiles > 1 && tokenTiles * machine.tile.tokens > mostTokens)
      tokenTiles /= 2;
    int64_t tiles = outputTiles(contraction, machine);
    int64_t outputs = divideCeilSigned(tiles, divideCeilSigned(tiles, machine.tile.most));
    return GemmOp::create(b, tokenTiles, outputs, 1, 1, schedule.ahead);
  }

  GemmOp createGemm(ContractionOp contraction) {
    if (!machine.isGpu())
      return createCpuGemm(contraction);
    int64_t tiles = outputTiles(contraction, machine);
    int64_t blocks = divideCeilSigned(tiles, schedule.outputs);
    int64_t sharing = schedule.stack ? 1 : contraction.getSplit().getChunks();
    int64_t outputs = divideCeilSigned(tiles, blocks);
    // Subgroups that share tokens exchange all their sums through local memory.
    int64_t sums =
        outputs * outputsPerTile(contraction, machine) + std::ssize(contraction.getRiders()) + 1;
    int64_t tokens = schedule.tokens;
    while (tokens > 1 && 4 * tokens * sums * sharing * machine.tile.tokens > machine.localBytes)
      tokens /= 2;
    return GemmOp::create(b, tokens, outputs, sharing, schedule.rounds, schedule.ahead);
  }

  void fill(Region &region, const Piece &piece) {
    b.setInsertionPointToStart(&region.emplaceBlock());
    IRMapping clones;
    for (auto [value, tensor] : piece.loads)
      clones.map(value, row::LoadOp::create(b, value.getLoc(), value.getType(), tensor));
    for (Operation *op : piece.ops)
      b.clone(*op, clones);
    for (auto [tensor, value] : piece.stores)
      row::StoreOp::create(b, value.getLoc(), value.getType(), tensor, clones.lookup(value));
  }

  const Partition &partition;
  const Schedule &schedule;
  const Machine &machine;
  ImplicitLocOpBuilder b;
  MemoryBudget budget;
  int64_t tokenMultiple = 1;
};

} // namespace

ScheduleOp buildPlan(ModuleOp module, const Partition &partition, const Schedule &schedule,
                     const Machine &machine) {
  return PlanBuilder(partition, schedule, machine).build(module);
}

} // namespace kgen::plan
