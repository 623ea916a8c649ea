// A GEMM with many outputs and tokens. A group's subgroups form a grid: a row of them has the same
// tokens, and a column the same outputs. Each fetches a share of a step's factors into local
// memory, lane by lane as the matrix instructions want them, while all multiply the step before.
#include "dialects/plan/Conversions/PlanToLane/CyclicLoop.h"
#include "dialects/plan/Conversions/PlanToLane/MmaChunks.h"

using namespace mlir;
using kgen::plan::Field;

namespace kgen::lane {
namespace {

/// Moves the op, and what it is computed from, to before `anchor`.
void moveAhead(Operation *op, Operation *anchor) {
  if (!op || op->getBlock() != anchor->getBlock() || op->isBeforeInBlock(anchor))
    return;
  op->walk([&](Operation *inner) {
    for (Value operand : inner->getOperands())
      moveAhead(operand.getDefiningOp(), anchor);
  });
  op->moveBefore(anchor);
}

class TiledGemm {
public:
  TiledGemm(Builder &b, const Arguments &arguments, plan::GemmOp gemm, const GroupPlace &place)
      : b(b), arguments(arguments), gemm(gemm), op(gemm.getContraction()), split(op.getSplitAttr()),
        matrix(b.target.getMatrix()), ranges(gemm), place(place), shape(gemm),
        gridRow(b.threadField(b.subgroup() * shape.columns, shape.rows)),
        gridColumn(b.threadField(b.subgroup(), shape.columns)),
        block(b.divide(place.part, split.getSlices()).first),
        slice(b.divide(place.part, split.getSlices()).second),
        chunks(b, arguments, gemm, block * shape.columns + gridColumn),
        steps(split.getChunk() / (matrix.getLanesPerToken() * split.getVector())),
        ownTiles(gemm.getTokenTiles() / shape.columns), factors(allocateLocal(b, op.getVia()[0])),
        weights(allocateLocal(b, op.getVia()[1])) {}

  void run() {
    for (int64_t t = 0; t < ownTiles; ++t) {
      LaneToken token = fetchedToken(t);
      passes.emplace_back(evaluators.emplace_back(b, arguments, ranges, token.number), gemm,
                          b.both(token.isLive, b.isZero(block)));
    }
    // The loop carries the totals of outputs and of side sums, and the next chunk's side sums.
    int64_t outputs = gemm.getTokenTiles() * chunks.sumsPerToken();
    int64_t sides = ownTiles * op.getSideSumCount();
    Values start(outputs + sides, b.f32(-0.0));
    start.append(sides, b.f32(0));
    keep(0, fetch(0, MutableArrayRef(start).take_back(sides)));
    Values totals = b.loop(split.getChunks(), {}, start, [&](const Index &chunk, Values all) {
      Values parts = sumChunk(chunk, MutableArrayRef(all).take_back(sides));
      for (auto [total, part] : llvm::zip(all, parts))
        total = b.add(total, part);
      return all;
    });
    storeOutputs(Values(ArrayRef(totals).take_front(outputs)));
    storeSideSums(ArrayRef(totals).slice(outputs, sides));
    b.flushStores();
  }

private:
  /// A subgroup's share of a step.
  struct Share {
    SmallVector<Values> factors;   ///< For each of its tiles of tokens.
    SmallVector<Values> fragments; ///< Of weights.
  };

  /// The chunk's outputs, then its side sums. Those are added as a step is fetched, so `sides`
  /// comes with this chunk's first step in it, and leaves with the next one's.
  Values sumChunk(const Index &chunk, MutableArrayRef<Value> sides) {
    Values start(gemm.getTokenTiles() * sumsPerTokenTile(), b.f32(0));
    start.append(sides.begin(), sides.end());
    Values all = b.loop(steps - 1, gemm.getUnrollAttr(), start, [&](const Index &step, Values own) {
      runStep(chunk * steps + step, MutableArrayRef(own).drop_back(sides.size()),
              MutableArrayRef(own).take_back(sides.size()));
      return own;
    });
    Values finished(ArrayRef(all).take_back(sides.size()));
    all.pop_back_n(sides.size());
    llvm::fill(sides, b.f32(0));
    runStep(chunk * steps + (steps - 1), all, sides);
    Values parts = chunks.joinTerms(all);
    for (Value sum : finished)
      parts.push_back(chunks.joinLanes(sum));
    return parts;
  }

  /// After the slice's last step, that one is fetched again, and not used.
  void runStep(const Index &step, MutableArrayRef<Value> sums, MutableArrayRef<Value> sides) {
    b.barrier(plan::Scope::Group);
    Operation *barrier = &*std::prev(b.getInsertionPoint());
    multiply(step, sums);
    Operation *product = &*std::prev(b.getInsertionPoint());
    Share next = fetch(b.clamp(step + 1, steps * split.getChunks()).index, sides);
    // The loads are in flight during the products, and what waits for them comes after.
    Operation *firstRead = barrier->getNextNode();
    while (!isa<LoadOp>(firstRead))
      firstRead = firstRead->getNextNode();
    for (Operation &each : llvm::make_early_inc_range(
             llvm::make_range(++product->getIterator(), b.getInsertionPoint())))
      if (isa<LoadOp>(each))
        moveAhead(&each, firstRead);
    if (gemm.getCopies() == 1)
      b.barrier(plan::Scope::Group);
    keep(step + 1, next);
  }

  void multiply(const Index &step, MutableArrayRef<Value> sums) {
    MemoryView filledFactors = factors.refilled(b);
    MemoryView filledWeights = weights.refilled(b);
    chunks.keptFragment = [&](int64_t outputTile, const Index &instruction) {
      Index first = fragmentPlace(step, instruction + outputTile * shape.instructions);
      return llvm::map_to_vector<8>(llvm::seq(shape.fragmentWords), [&](int64_t word) {
        return filledWeights.read(b, first + wordPlace(word, shape.fragmentWords));
      });
    };
    auto factorsOf = [&](int64_t tile, int64_t pair) {
      return filledFactors.read(b, tilePlace(step, tile) + wordPlace(pair, shape.pairs));
    };
    chunks.multiply(factorsOf, 0, 0, sums, sumsPerTokenTile());
  }

  Share fetch(const Index &step, MutableArrayRef<Value> sides) {
    Share share;
    Index turn = slice * (split.getChunks() * steps) + step;
    int64_t lanes = matrix.getLanesPerToken();
    for (auto [t, pass] : llvm::enumerate(passes)) {
      Values operands =
          pass.take((turn * lanes + b.threadField(1, lanes)) * split.getVector(), split.getVector(),
                    sides.slice(t * op.getSideSumCount(), op.getSideSumCount()))[0];
      share.factors.push_back(llvm::map_to_vector<8>(
          llvm::seq(shape.pairs), [&](int64_t pair) { return chunks.factorsOf(operands, pair); }));
    }
    for (int64_t i = 0; i * shape.rows < shape.fragments; ++i) {
      auto [tile, instruction] = b.divide(fetchedFragment(i), shape.instructions);
      share.fragments.push_back(
          chunks.loadFragment(0, tile, turn * shape.instructions + instruction));
    }
    return share;
  }

  void keep(const Index &step, const Share &share) {
    auto write = [&](const MemoryView &to, const Index &first, ArrayRef<Value> words) {
      int64_t count = std::ssize(words);
      for (int64_t word = 0; word < count; word += runOf(count))
        to.write(b, first + wordPlace(word, count), words.slice(word, runOf(count)), nullptr);
    };
    for (auto [t, words] : llvm::enumerate(share.factors))
      write(factors, tilePlace(step, gridColumn * ownTiles + static_cast<int64_t>(t)), words);
    for (auto [i, words] : llvm::enumerate(share.fragments))
      write(weights, fragmentPlace(step, fetchedFragment(static_cast<int64_t>(i))), words);
    b.flushStores();
  }

  void storeOutputs(const Values &sums) {
    chunks.forEachSum(sums, [&](const Index &token, const Index &output, Value sum, Value) {
      Clamped at = chunks.placeOf(output);
      store(tokenAt(0, token), at.index, sum, at.isValid);
    });
  }

  void storeSideSums(ArrayRef<Value> sums) {
    int64_t each = op.getSideSumCount();
    for (int64_t i = 0; i < std::ssize(sums); ++i)
      store(fetchedToken(i / each), op.getOutputs() + i % each, sums[i],
            b.both(b.isZero(block), b.isZero(b.threadField(1, matrix.getLanesPerToken()))));
  }

  void store(const LaneToken &token, const Index &position, Value sum, Value mask) {
    arguments.viewOf(OperandPass::resultOf(gemm), token.number)
        .write(b, slice * row::shapeOf(op).back() + position, sum, b.both(token.isLive, mask));
  }

  LaneToken tokenAt(const Index &tile, const Index &within) {
    return {b, arguments.tokens(), place.tile, plan::gridOf(gemm).tokensPerTile,
            (gridRow * gemm.getTokenTiles() + tile) * matrix.getTokens() + within};
  }

  LaneToken fetchedToken(int64_t tile) {
    return tokenAt(gridColumn * ownTiles + tile,
                   b.threadField(matrix.getLanesPerToken(), matrix.getTokens()));
  }

  Index fetchedFragment(int64_t number) {
    return b.clamp(gridRow + number * shape.rows, shape.fragments).index;
  }

  int64_t sumsPerTokenTile() {
    return gemm.getOutputTiles() * matrix.getSums().getRadix(Field::Element);
  }

  /// The words of a lane that one access moves.
  int64_t runOf(int64_t words) { return std::gcd(words, b.target.getAccessBytes() / 4); }

  /// The lanes' runs lie side by side, so no two meet in a bank.
  Index wordPlace(int64_t word, int64_t words) {
    int64_t run = runOf(words);
    return (b.threadField(1, b.subgroup()) + word / run * b.subgroup()) * run + word % run;
  }

  Index copyOf(const Index &step) { return b.divide(step, gemm.getCopies()).second; }

  Index tilePlace(const Index &step, const Index &tile) {
    return ((copyOf(step) * shape.rows + gridRow) * gemm.getTokenTiles() + tile) *
           (shape.pairs * b.subgroup());
  }

  Index fragmentPlace(const Index &step, const Index &fragment) {
    return ((copyOf(step) * shape.columns + gridColumn) * shape.fragments + fragment) *
           (shape.fragmentWords * b.subgroup());
  }

  Builder &b;
  const Arguments &arguments;
  plan::GemmOp gemm;
  plan::ContractionOp op;
  plan::SplitAttr split;
  plan::MatrixAttr matrix;
  row::IntegerRanges ranges;
  GroupPlace place;
  plan::TileShape shape;
  Index gridRow;
  Index gridColumn;
  Index block; ///< Of the group's outputs.
  Index slice;
  MmaChunks chunks;
  int64_t steps;    ///< Of a chunk.
  int64_t ownTiles; ///< Of tokens, that a subgroup fetches.
  MemoryView factors;
  MemoryView weights;
  std::deque<Evaluator> evaluators;
  std::vector<OperandPass> passes;
};

} // namespace

void lowerTiledGemm(Builder &b, const Arguments &arguments, plan::GemmOp op,
                    const GroupPlace &place) {
  TiledGemm(b, arguments, op, place).run();
}

} // namespace kgen::lane
