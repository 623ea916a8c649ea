// Each lane loads its operands and its weights straight into the registers of a matrix instruction.
// Weights of two terms either take two instructions, or put the high terms in the lower half of a
// tile's rows, and the low terms of the same outputs in the upper half.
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
        weightTerms(weights.packing.getRadix(Field::Element, Coordinate::Term)),
        sideSums(op.getSideSumCount()) {
    int64_t width = b.subgroup();
    int64_t subgroups = plan::threadsOf(gemm) / width;
    subgroup = b.threadField(width, subgroups);
    part = gemm.getSpreadsParts() ? b.clamp(place.part * subgroups + subgroup, gemm.getPartCount())
                                  : Clamped{place.part, nullptr};
    std::tie(block, slice) = b.divide(part.index, split.getSlices());
  }

  void run() {
    b.branch(part.isValid, [&] { runRounds(); });
  }

private:
  /// The weights do not depend on the round, so they are loaded before the loop where they fit.
  void runRounds() {
    weights.words.scope = b.depth();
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
    weights.words.scope = b.depth();
    runRound(readAsBlocks);
  }

  void runRound(row::TensorAttr readAsBlocks) {
    passes.clear();
    for (int64_t t = 0; t < gemm.getTokenTiles(); ++t) {
      LaneToken token = tokenAt(t, b.threadField(lanesPerToken, matrix.getTokens()));
      Evaluator &e = evaluators.emplace_back(b, arguments, ranges, token.number);
      if (readAsBlocks)
        e.readAsBlock(readAsBlocks,
                      arguments.blockOf(readAsBlocks, tokenAt(t, 0).number, matrix.getTokens()));
      passes.emplace_back(e, gemm, b.both(token.isLive, b.isZero(block)));
    }

    Index firstChunk = slice * split.getChunks();
    if (gemm.getSharing() > 1) {
      prefetchRows(firstChunk + subgroup);
      prefetchWeights(firstChunk + subgroup);
      addSharedChunks(sumChunk(firstChunk + subgroup));
    } else {
      Values sums(gemm.getTokenTiles() * sumsPerToken(), b.f32(-0.0));
      prefetchRows(firstChunk);
      sums = b.loop(split.getChunks(), {}, sums, [&](const Index &chunk, Values totals) {
        if (split.getChunks() > 1)
          prefetchRows(firstChunk + b.clamp(chunk + 1, split.getChunks()).index);
        for (auto [total, part] : llvm::zip(totals, sumChunk(firstChunk + chunk)))
          total = b.add(total, part);
        return totals;
      });
      forEachSum(sums, [&](const auto &...place) { storeSum(place...); });
    }
    b.flushStores();
  }

  void prefetchRows(const Index &chunk) {
    if (gemm.getPrefetches() && gemm.getRowBlocks())
      for (OperandPass &pass : passes)
        pass.prefetch(chunk * split.getChunk(), split.getChunk());
  }

  /// Each lane takes a line of this group's weights for the chunk's first steps.
  void prefetchWeights(const Index &chunk) {
    if (gemm.getWeightsAhead() == 0)
      return;
    int64_t steps = split.getChunk() / (lanesPerToken * split.getVector());
    int64_t line = b.target.getCacheLine() / 4;
    int64_t perTile = weights.packing.getWordsPerLane() * b.subgroup() * split.getBands() *
                      weights.packing.getRadix(Field::Instruction) / line;
    int64_t lines = std::min(steps, gemm.getWeightsAhead()) * gemm.getOutputTiles() * perTile;
    CyclicLoop{lines, b.threadField(1, b.subgroup()), b.subgroup()}.forEach(
        b, plan::UnrollAttr::get(b.getContext(), lines, 1), [&](const Clamped &item) {
          auto [fragment, within] = b.divide(item.index, perTile);
          auto [step, tile] = b.divide(fragment, gemm.getOutputTiles());
          Index first =
              weights.wordAt({{Field::Tile, tileOf(tile)}, {Field::Step, chunk * steps + step}});
          weights.words.prefetch(b, first + within * line);
        });
  }

  /// For each token tile, once the two terms of the weights are added: outputs, then side sums.
  int64_t sumsPerToken() { return gemm.getOutputTiles() * sumsPerTile / weightTerms + sideSums; }

  LaneToken tokenAt(const Index &tokenTile, const Index &within) {
    Index stacked =
        gemm.getSharing() > 1 || gemm.getSpreadsParts() ? Index() : subgroup * gemm.getTokenTiles();
    int64_t tokens = plan::gridOf(gemm).tokensPerTile;
    return {b, arguments.tokens(), place.tile, tokens,
            round * (tokens / gemm.getRounds()) + (stacked + tokenTile) * matrix.getTokens() +
                within};
  }

  Index tileOf(const Index &outputTile) {
    return b
        .clamp(block * gemm.getOutputTiles() + outputTile, weights.packing.getRadix(Field::Tile))
        .index;
  }

  Values loadFragment(int64_t outputTile, const Index &step, const Index &band,
                      int64_t instruction) {
    return weights.fragmentAt(b, weights.wordAt({{Field::Tile, tileOf(outputTile)},
                                                 {Field::Step, step},
                                                 {Field::Band, band},
                                                 {Field::Instruction, instruction}}));
  }

  /// No later pass moves these, and each would wait for memory on its own.
  void startBlockLoads(const Index &step, const Index &band) {
    if (!weights.packing.isLoadedAsBlocks() || b.has(Feature::EmulatedMatrix))
      return;
    for (int64_t i = weights.packing.getRadix(Field::Instruction) - 1; i >= 0; --i)
      for (int64_t o = 0; o < gemm.getOutputTiles(); ++o)
        loadFragment(o, step, band, i);
  }

  void multiply(ArrayRef<Value> operands, const Index &step, const Index &band,
                MutableArrayRef<Value> sums) {
    SmallVector<Type> types(sumsPerTile, b.getF32Type());
    int64_t ownTerms = weights.packing.getRadix(Field::Instruction, Coordinate::Term);
    for (int64_t term = split.getTerms() - 1; term >= 0; --term) {
      for (int64_t first = 0; first < split.getVector(); first += matrix.getTermsPerLane()) {
        Values words;
        for (int64_t i = first; i < first + matrix.getTermsPerLane(); i += 2)
          words.push_back(bf16Term(b, operands[i], operands[i + 1], term == 1));
        for (int64_t ownTerm = ownTerms - 1; ownTerm >= 0; --ownTerm) {
          for (int64_t o = 0; o < gemm.getOutputTiles(); ++o) {
            MutableArrayRef<Value> own = sums.slice(o * sumsPerTile, sumsPerTile);
            Values fragment =
                loadFragment(o, step, band, first / matrix.getTermsPerLane() * ownTerms + ownTerm);
            llvm::copy(MatrixOp::create(b, types, fragment, words, own).getResults(), own.begin());
          }
        }
      }
    }
  }

  Values sumChunk(const Index &chunk) {
    int64_t width = lanesPerToken * split.getVector();
    int64_t steps = split.getChunk() / width;
    int64_t each = gemm.getOutputTiles() * sumsPerTile + sideSums;
    Values sums(gemm.getTokenTiles() * each, b.f32(0));
    // Where rows come in blocks, a band that is only loaded has a turn, and the registers, to
    // itself. So in all plans of such a target, side sums take their terms band by band.
    bool byBand = b.has(Feature::RowBlocks);
    int64_t turns = byBand && gemm.getPlainOperand() ? split.getBands() : 1;
    int64_t together = split.getBands() / turns;
    sums = b.loop(steps * turns, gemm.getUnrollAttr(), sums, [&](const Index &i, Values all) {
      auto [within, firstBand] = b.divide(i, turns);
      Index step = chunk * steps + within;
      Index column = step * width + b.threadField(1, lanesPerToken) * split.getVector();
      auto sumsOf = [&](size_t t) { return MutableArrayRef(all).slice(t * each, each); };
      SmallVector<SmallVector<Values>> operands;
      for (auto [t, pass] : llvm::enumerate(passes))
        operands.push_back(pass.take(column, split.getVector(),
                                     sumsOf(t).take_back(byBand ? 0 : sideSums), firstBand,
                                     together));
      for (int64_t band = 0; band < together; ++band) {
        startBlockLoads(step, firstBand + band);
        for (auto [t, pass] : llvm::enumerate(passes)) {
          if (byBand)
            pass.addSideSums(column, split.getVector(), firstBand + band,
                             sumsOf(t).take_back(sideSums));
          multiply(operands[t][band], step, firstBand + band, sumsOf(t));
        }
      }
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
  int64_t weightTerms; ///< In one tile.
  int64_t sideSums;
  Index round;
  Index subgroup;
  Clamped part;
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
