// Each lane loads its operands and its weights straight into the registers of a matrix instruction.
// Weights of two terms put the high terms in the lower half of a tile's rows, and the low terms of
// the same outputs in the upper half.
#include "dialects/plan/Conversions/PlanToLane/CyclicLoop.h"
#include "dialects/plan/Conversions/PlanToLane/Exchange.h"
#include "dialects/plan/Conversions/PlanToLane/Gemm.h"

using namespace mlir;
using kgen::plan::Coordinate;
using kgen::plan::Field;

namespace kgen::lane {
namespace {

class MmaGemm {
public:
  MmaGemm(Builder &b, const Arguments &arguments, plan::GemmOp gemm, const GroupPlace &place)
      : b(b), arguments(arguments), gemm(gemm), op(gemm.getContraction()), split(op.getSplitAttr()),
        matrix(b.target.getMatrix()), ranges(gemm), place(place), weights(b, arguments, op),
        lanesPerToken(matrix.getLanesPerToken()),
        sumsPerTile(matrix.getSums().getRadix(Field::Element)),
        weightTerms(weights.packing.getExtent(Coordinate::Term)), sideSums(op.getSideSumCount()) {
    int64_t width = b.subgroup();
    subgroup = b.threadField(width, gemm.getParentOp().getThreads() / width);
    std::tie(block, slice) = b.divide(place.part, split.getSlices());
  }

  /// The weights do not depend on the round, so they are loaded before the loop where they fit.
  void run() {
    b.loop(gemm.getRounds(), {}, [&](const Index &number) {
      round = number;
      runRound();
    });
  }

private:
  void runRound() {
    for (int64_t t = 0; t < gemm.getTokenTiles(); ++t) {
      LaneToken token = tokenAt(t, b.threadField(lanesPerToken, matrix.getTokens()));
      passes.emplace_back(evaluators.emplace_back(b, arguments, ranges, token.number), gemm,
                          b.both(token.isLive, b.isZero(block)));
    }

    Index firstChunk = slice * split.getChunks();
    if (gemm.getSharing() > 1) {
      addSharedChunks(sumChunk(firstChunk + subgroup));
    } else {
      Values sums(gemm.getTokenTiles() * sumsPerToken(), b.f32(-0.0));
      sums = b.loop(split.getChunks(), {}, sums, [&](const Index &chunk, Values totals) {
        for (auto [total, part] : llvm::zip(totals, sumChunk(firstChunk + chunk)))
          total = b.add(total, part);
        return totals;
      });
      forEachSum(sums, [&](const auto &...place) { storeSum(place...); });
    }
    b.flushStores();
  }

  /// For each token tile, once the two terms of the weights are added: outputs, then side sums.
  int64_t sumsPerToken() { return gemm.getOutputTiles() * sumsPerTile / weightTerms + sideSums; }

  LaneToken tokenAt(const Index &tokenTile, const Index &within) {
    Index stacked = gemm.getSharing() > 1 ? Index() : subgroup * gemm.getTokenTiles();
    int64_t tokens = plan::gridOf(gemm).tokensPerTile;
    return {b, arguments.tokens(), place.tile, tokens,
            round * (tokens / gemm.getRounds()) + (stacked + tokenTile) * matrix.getTokens() +
                within};
  }

  Values loadFragment(int64_t outputTile, const Index &step, int64_t band, int64_t instruction) {
    Index tile =
        b.clamp(block * gemm.getOutputTiles() + outputTile, weights.packing.getRadix(Field::Tile))
            .index;
    Index first = weights.wordAt({{Field::Tile, tile},
                                  {Field::Step, step},
                                  {Field::Band, band},
                                  {Field::Instruction, instruction},
                                  {Field::Lane, b.threadField(1, b.subgroup())}});
    Values words;
    for (int64_t word = 0; word < weights.packing.getWordStride(Field::Lane); ++word)
      words.push_back(weights.words.read(b, first + word));
    return words;
  }

  void multiply(ArrayRef<Value> operands, const Index &step, int64_t band,
                MutableArrayRef<Value> sums) {
    SmallVector<Type> types(sumsPerTile, b.getF32Type());
    for (int64_t term = split.getTerms() - 1; term >= 0; --term) {
      for (int64_t first = 0; first < split.getVector(); first += matrix.getTermsPerLane()) {
        Values words;
        for (int64_t i = first; i < first + matrix.getTermsPerLane(); i += 2)
          words.push_back(bf16Term(b, operands[i], operands[i + 1], term == 1));
        for (int64_t o = 0; o < gemm.getOutputTiles(); ++o) {
          MutableArrayRef<Value> own = sums.slice(o * sumsPerTile, sumsPerTile);
          Values fragment = loadFragment(o, step, band, first / matrix.getTermsPerLane());
          llvm::copy(MatrixOp::create(b, types, fragment, words, own).getResults(), own.begin());
        }
      }
    }
  }

  Values sumChunk(const Index &chunk) {
    int64_t width = lanesPerToken * split.getVector();
    int64_t steps = split.getChunk() / width;
    int64_t each = gemm.getOutputTiles() * sumsPerTile + sideSums;
    Values sums(gemm.getTokenTiles() * each, b.f32(0));
    sums = b.loop(steps, gemm.getUnrollAttr(), sums, [&](const Index &i, Values all) {
      Index step = chunk * steps + i;
      Index column = step * width + b.threadField(1, lanesPerToken) * split.getVector();
      auto sumsOf = [&](size_t t) { return MutableArrayRef(all).slice(t * each, each); };
      SmallVector<SmallVector<Values>> operands;
      for (auto [t, pass] : llvm::enumerate(passes))
        operands.push_back(pass.take(column, split.getVector(), sumsOf(t).take_back(sideSums)));
      for (int64_t band = 0; band < split.getBands(); ++band)
        for (size_t t = 0; t < passes.size(); ++t)
          multiply(operands[t][band], step, band, sumsOf(t));
      return all;
    });

    Values joined;
    int64_t half = sumsPerTile / 2;
    for (int64_t i = 0; i < std::ssize(sums); ++i) {
      if (i % each >= each - sideSums)
        joined.push_back(
            foldLanes(b, sums[i], lanesPerToken, [&](Value x, Value y) { return b.add(x, y); }));
      else if (weightTerms == 1)
        joined.push_back(sums[i]);
      else if (i % each % sumsPerTile < half)
        joined.push_back(b.add(sums[i], sums[i + half]));
    }
    return joined;
  }

  /// Columns of this group: its block of outputs, then the side sums.
  int64_t ownOutputs() { return gemm.getOutputTiles() * weights.packing.getOutputsPerTile(); }

  Index coordinateOfSum(int64_t reg, Coordinate coordinate) {
    return coordinateAt(b, matrix.getSums(), b.threadField(1, b.subgroup()) * sumsPerTile + reg,
                        coordinate);
  }

  /// Says which token and which of the group's columns each of a lane's sums belongs to.
  void forEachSum(
      const Values &sums,
      function_ref<void(const Index &token, const Index &column, Value sum, Value mask)> visit) {
    int64_t perTile = sumsPerTile / weightTerms;
    for (int64_t at = 0; at < std::ssize(sums); ++at) {
      int64_t first = at / sumsPerToken() * matrix.getTokens();
      int64_t i = at % sumsPerToken();
      if (int64_t side = i - (sumsPerToken() - sideSums); side >= 0)
        visit(b.threadField(lanesPerToken, matrix.getTokens()) + first, ownOutputs() + side,
              sums[at], b.isZero(b.threadField(1, lanesPerToken)));
      else
        visit(coordinateOfSum(i % perTile, Coordinate::Token) + first,
              coordinateOfSum(i % perTile, Coordinate::Output) +
                  i / perTile * weights.packing.getOutputsPerTile(),
              sums[at], nullptr);
    }
  }

  void storeSum(const Index &slot, const Index &column, Value sum, Value mask) {
    Clamped place = column.least() >= ownOutputs()
                        ? Clamped{column + (op.getOutputs() - ownOutputs()), b.isZero(block)}
                        : b.clamp(block * ownOutputs() + column, op.getOutputs());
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
    forEachSum(own, [&](const Index &token, const Index &column, Value sum, Value mask) {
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
    addColumns(0, ownOutputs());
    if (sideSums > 0)
      addColumns(ownOutputs(), sideSums);
  }

  Builder &b;
  const Arguments &arguments;
  plan::GemmOp gemm;
  plan::ContractionOp op;
  plan::SplitAttr split;
  plan::MatrixAttr matrix;
  row::IntegerRanges ranges;
  GroupPlace place;
  PackedWeights weights;
  int64_t lanesPerToken;
  int64_t sumsPerTile;
  int64_t weightTerms;
  int64_t sideSums;
  Index round;
  Index subgroup;
  Index block;
  Index slice;
  std::deque<Evaluator> evaluators;
  std::vector<OperandPass> passes;
};

} // namespace

void lowerMmaGemm(Builder &b, const Arguments &arguments, plan::GemmOp op,
                  const GroupPlace &place) {
  MmaGemm(b, arguments, op, place).run();
}

} // namespace kgen::lane
