// A GEMM on matrix instructions: which subgroup takes which chunks and tokens.
#include "dialects/plan/Conversions/PlanToLane/CyclicLoop.h"
#include "dialects/plan/Conversions/PlanToLane/MmaChunks.h"

using namespace mlir;

namespace kgen::lane {
namespace {

class MmaGemm {
public:
  MmaGemm(Builder &b, const Arguments &arguments, plan::GemmOp gemm, const GroupPlace &place)
      : b(b), arguments(arguments), gemm(gemm), op(gemm.getContraction()), split(op.getSplitAttr()),
        matrix(b.target.getMatrix()), ranges(gemm), place(place),
        subgroups(plan::threadsOf(gemm) / b.subgroup()),
        subgroup(b.clamp(b.threadField(b.subgroup(), subgroups), subgroups).index),
        part(gemm.getSpreadsParts()
                 ? b.clamp(place.part * subgroups + subgroup, gemm.getPartCount())
                 : Clamped{place.part, nullptr}),
        block(b.divide(part.index, split.getSlices()).first),
        slice(b.divide(part.index, split.getSlices()).second), chunks(b, arguments, gemm, block) {}

  void run() {
    b.branch(part.isValid, [&] { runRounds(); });
  }

private:
  /// The weights do not depend on the round, so they are loaded before the loop where they fit.
  void runRounds() {
    chunks.weights.words.scope = b.depth();
    b.loop(gemm.getRounds(), {}, [&](const Index &number) {
      round = number;
      row::TensorAttr tensor = gemm.getPlainOperand();
      if (!gemm.getRowBlocks() || !arguments.mayReadAsBlocks(tensor))
        return runRound(nullptr);
      b.branch(
          arguments.canReadAsBlocks(tensor), [&] { runBranch(tensor); },
          [&] { runBranch(nullptr); });
    });
  }

  void runBranch(row::TensorAttr readAsBlocks) {
    chunks.weights.words.scope = b.depth();
    runRound(readAsBlocks);
  }

  void runRound(row::TensorAttr readAsBlocks) {
    passes.clear();
    for (int64_t t = 0; t < gemm.getTokenTiles(); ++t) {
      LaneToken token = tokenAt(t, b.threadField(matrix.getLanesPerToken(), matrix.getTokens()));
      Evaluator &e = evaluators.emplace_back(b, arguments, ranges, token.number);
      if (readAsBlocks)
        e.readAsBlock(readAsBlocks,
                      arguments.blockOf(readAsBlocks, tokenAt(t, 0).number, matrix.getTokens()));
      passes.emplace_back(e, gemm, b.both(token.isLive, b.isZero(block)));
    }

    Index firstChunk = slice * split.getChunks();
    if (gemm.getSharing() > 1) {
      prefetchRows(firstChunk + subgroup);
      chunks.prefetchWeights(firstChunk + subgroup);
      addSharedChunks(chunks.sumChunk(passes, firstChunk + subgroup));
    } else {
      Values sums(gemm.getTokenTiles() * chunks.sumsPerToken(), b.f32(-0.0));
      prefetchRows(firstChunk);
      sums = b.loop(split.getChunks(), {}, sums, [&](const Index &chunk, Values totals) {
        if (split.getChunks() > 1)
          prefetchRows(firstChunk + b.clamp(chunk + 1, split.getChunks()).index);
        for (auto [total, part] : llvm::zip(totals, chunks.sumChunk(passes, firstChunk + chunk)))
          total = b.add(total, part);
        return totals;
      });
      chunks.forEachSum(sums, [&](const auto &...place) { storeSum(place...); });
    }
    b.flushStores();
  }

  void prefetchRows(const Index &chunk) {
    if (gemm.getPrefetches() && gemm.getRowBlocks())
      for (OperandPass &pass : passes)
        pass.prefetch(chunk * split.getChunk(), split.getChunk());
  }

  LaneToken tokenAt(const Index &tokenTile, const Index &within) {
    Index stacked =
        gemm.getSharing() > 1 || gemm.getSpreadsParts() ? Index() : subgroup * gemm.getTokenTiles();
    int64_t tokens = plan::gridOf(gemm).tokensPerTile;
    return {b, arguments.tokens(), place.tile, tokens,
            round * (tokens / gemm.getRounds()) + (stacked + tokenTile) * matrix.getTokens() +
                within};
  }

  void storeSum(const Index &slot, const Index &column, Value sum, Value mask) {
    Clamped place = chunks.placeOf(column);
    LaneToken token = tokenAt(0, slot);
    arguments.viewOf(OperandPass::resultOf(gemm), token.number)
        .write(b, slice * row::shapeOf(op).back() + place.index, sum,
               b.both(b.both(token.isLive, mask), place.isValid));
  }

  /// Each subgroup has summed one chunk. The whole group now adds the chunks, in order.
  void addSharedChunks(const Values &own) {
    int64_t tokens = gemm.getTokenTiles() * matrix.getTokens();
    int64_t pitch = pitchOf(op.getVia().front());
    MemoryView shared = allocateLocal(b, op.getVia().front());
    shared.widestBytes = sizeof(float);
    if (gemm.getRounds() > 1)
      BarrierOp::create(b, true); // The last round's sums may still be being read.
    chunks.forEachSum(own, [&](const Index &token, const Index &column, Value sum, Value mask) {
      shared.write(b, (subgroup * tokens + token) * pitch + column, sum, mask);
    });
    b.barrier(plan::Scope::Group);

    int64_t threads = gemm.getParentOp().getThreads();
    auto addColumns = [&](int64_t first, int64_t count) {
      CyclicLoop{tokens * count, b.threadField(1, threads), threads}.forEach(
          b, gemm.getSideUnrollAttr(), [&](const Clamped &item) {
            auto [token, column] = b.divide(item.index, count);
            MemoryView filled = shared.refilled(b);
            Value total = b.f32(-0.0);
            for (int64_t chunk = 0; chunk < split.getChunks(); ++chunk)
              total =
                  b.add(total, filled.read(b, (token + chunk * tokens) * pitch + column + first));
            storeSum(token, column + first, total, item.isValid);
          });
    };
    addColumns(0, chunks.ownOutputs());
    if (op.getSideSumCount() > 0)
      addColumns(chunks.ownOutputs(), op.getSideSumCount());
  }

  Builder &b;
  const Arguments &arguments;
  plan::GemmOp gemm;
  plan::ContractionOp op;
  plan::SplitAttr split;
  plan::MatrixAttr matrix;
  row::IntegerRanges ranges;
  GroupPlace place;
  Index round;
  int64_t subgroups;
  Index subgroup;
  Clamped part;
  Index block;
  Index slice;
  MmaChunks chunks;
  std::deque<Evaluator> evaluators;
  std::vector<OperandPass> passes;
};

} // namespace

void lowerMmaGemm(Builder &b, const Arguments &arguments, plan::GemmOp op,
                  const GroupPlace &place) {
  MmaGemm(b, arguments, op, place).run();
}

} // namespace kgen::lane
