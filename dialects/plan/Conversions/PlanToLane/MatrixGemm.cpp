// Packed weights are fragments of 16 bytes a lane, ordered [tile][step][band][instruction][lane].
// Weights of two terms put the high terms in the lower half of a tile's rows, and the low terms of
// the same outputs in the upper half.
#include "dialects/plan/Conversions/PlanToLane/Gemm.h"
#include "dialects/plan/Conversions/PlanToLane/Team.h"
#include "dialects/plan/Transforms/Workload.h"

using namespace mlir;
using kgen::row::Storage;

namespace kgen::lane {
namespace {

constexpr int64_t fragmentWords = 4;

Index coordinate(Builder &b, const plan::LaneMap &map, size_t reg) {
  return b.threadField(map.divisor, map.modulus) * map.scale + map.offsets[reg];
}

class MatrixGemm {
public:
  MatrixGemm(Builder &b, const Arguments &arguments, plan::GemmOp gemm, const Placement &place)
      : b(b), arguments(arguments), gemm(gemm), op(gemm.getContraction()), split(op.getSplit()),
        tile(b.machine.tile), ranges(gemm), place(place), fragments(arguments.fragmentsOf(op)),
        lanesPerToken(b.machine.subgroup / tile.tokens),
        sumsPerTile(std::ssize(tile.sumRow.offsets)), riders(std::ssize(op.getRiders())) {
    int64_t width = b.machine.subgroup;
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
      Token token = tokenAt(t, b.threadField(lanesPerToken, tile.tokens));
      sweeps.emplace_back(evaluators.emplace_back(b, arguments, ranges, token.number), gemm,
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

  /// For each token tile, once the two terms of the weights are added: outputs, then riders.
  int64_t sumsPerToken() {
    return gemm.getOutputTiles() * sumsPerTile / split.getWeightTerms() + riders;
  }

  Token tokenAt(const Index &tokenTile, const Index &within) {
    Index stacked = gemm.getSharing() > 1 ? Index() : subgroup * gemm.getTokenTiles();
    int64_t tokens = plan::gridOf(gemm, b.machine).tokensPerTile;
    return {b, arguments.tokens(), place.tile, tokens,
            round * (tokens / gemm.getRounds()) + (stacked + tokenTile) * tile.tokens + within};
  }

  Values loadFragment(int64_t outputTile, const Index &step, int64_t band, int64_t instruction) {
    Index which =
        b.clamp(block * gemm.getOutputTiles() + outputTile, plan::outputTiles(op, b.machine)).index;
    int64_t steps = op.getPaddedDepth() / split.getBands() / b.machine.matrixStep(split.getRun());
    Index number =
        ((which * steps + step) * split.getBands() + band) * (split.getRun() / tile.depthPerLane);
    Index first =
        ((number + instruction) * b.machine.subgroup + b.threadField(1, b.machine.subgroup)) *
        fragmentWords;
    Values words;
    for (int64_t word = 0; word < fragmentWords; ++word)
      words.push_back(fragments.read(b, first + word));
    return words;
  }

  void multiply(ArrayRef<Value> operands, const Index &step, int64_t band,
                MutableArrayRef<Value> sums) {
    SmallVector<Type> types(sumsPerTile, b.getF32Type());
    for (int64_t term = split.getOperandTerms() - 1; term >= 0; --term) {
      for (int64_t first = 0; first < split.getRun(); first += tile.depthPerLane) {
        Values words;
        for (int64_t i = first; i < first + tile.depthPerLane; i += 2)
          words.push_back(bf16Term(b, operands[i], operands[i + 1], term == 1));
        for (int64_t o = 0; o < gemm.getOutputTiles(); ++o) {
          MutableArrayRef<Value> own = sums.slice(o * sumsPerTile, sumsPerTile);
          Values weights = loadFragment(o, step, band, first / tile.depthPerLane);
          llvm::copy(MatrixOp::create(b, types, weights, words, own).getResults(), own.begin());
        }
      }
    }
  }

  Values sumChunk(const Index &chunk) {
    int64_t width = b.machine.matrixStep(split.getRun());
    int64_t steps = split.getChunk() / width;
    int64_t each = gemm.getOutputTiles() * sumsPerTile + riders;
    // As many steps are written out as have room for their loads.
    int64_t words =
        split.getBands() * split.getRun() *
        (gemm.getOutputTiles() * fragmentWords * 2 / tile.depthPerLane + gemm.getTokenTiles()) / 2;
    int64_t written = std::max<int64_t>((b.machine.registers - 48) * 2 / words, 1);
    Values sums(gemm.getTokenTiles() * each, b.f32(0));
    sums = b.loop(
        steps, {written, std::min<int64_t>(written, 4)}, sums, [&](const Index &i, Values all) {
          Index step = chunk * steps + i;
          Index column = step * width + b.threadField(1, lanesPerToken) * split.getRun();
          auto sumsOf = [&](size_t t) { return MutableArrayRef(all).slice(t * each, each); };
          SmallVector<SmallVector<Values>> operands;
          for (auto [t, sweep] : llvm::enumerate(sweeps))
            operands.push_back(sweep.take(column, split.getRun(), sumsOf(t).take_back(riders)));
          for (int64_t band = 0; band < split.getBands(); ++band)
            for (size_t t = 0; t < sweeps.size(); ++t)
              multiply(operands[t][band], step, band, sumsOf(t));
          return all;
        });

    Values joined;
    int64_t half = sumsPerTile / 2;
    for (int64_t i = 0; i < std::ssize(sums); ++i) {
      if (i % each >= each - riders)
        joined.push_back(
            foldLanes(b, sums[i], lanesPerToken, [&](Value x, Value y) { return b.add(x, y); }));
      else if (split.getWeightTerms() == 1)
        joined.push_back(sums[i]);
      else if (i % each % sumsPerTile < half)
        joined.push_back(b.add(sums[i], sums[i + half]));
    }
    return joined;
  }

  /// Columns of this group: its block of outputs, then the riders.
  int64_t ownOutputs() { return gemm.getOutputTiles() * plan::outputsPerTile(op, b.machine); }

  /// Says which token and which of the group's columns each of a lane's sums belongs to.
  void forEachSum(
      const Values &sums,
      function_ref<void(const Index &token, const Index &column, Value sum, Value mask)> visit) {
    int64_t perTile = sumsPerTile / split.getWeightTerms();
    for (int64_t at = 0; at < std::ssize(sums); ++at) {
      int64_t first = at / sumsPerToken() * tile.tokens;
      int64_t i = at % sumsPerToken();
      if (int64_t rider = i - (sumsPerToken() - riders); rider >= 0)
        visit(b.threadField(lanesPerToken, tile.tokens) + first, ownOutputs() + rider, sums[at],
              b.isZero(b.threadField(1, lanesPerToken)));
      else
        visit(coordinate(b, tile.sumToken, i % perTile) + first,
              coordinate(b, tile.sumRow, i % perTile) +
                  i / perTile * plan::outputsPerTile(op, b.machine),
              sums[at], nullptr);
    }
  }

  void storeSum(const Index &slot, const Index &column, Value sum, Value mask) {
    Clamped place = column.least() >= ownOutputs()
                        ? Clamped{column + (op.getOutputs() - ownOutputs()), b.isZero(block)}
                        : b.clamp(block * ownOutputs() + column, op.getOutputs());
    Token token = tokenAt(0, slot);
    arguments.arrayOf(OperandSweep::resultOf(gemm), token.number)
        .write(b, slice * row::shapeOf(op).back() + place.index, sum,
               b.both(b.both(token.isLive, mask), place.isValid));
  }

  /// Each subgroup has summed one chunk. The whole group now adds the chunks, in order.
  void addSharedChunks(const Values &own) {
    int64_t tokens = gemm.getTokenTiles() * tile.tokens;
    int64_t pitch = (ownOutputs() + riders) | 1; // Odd, to spread the tokens over the banks.
    int64_t size = split.getChunks() * tokens * pitch;
    Array shared{b.scratch(b.getF32Type(), size, "chunk_sums"), Storage::F32, size, 4};
    if (gemm.getRounds() > 1)
      BarrierOp::create(b, true); // The last round's sums may still be being read.
    forEachSum(own, [&](const Index &token, const Index &column, Value sum, Value mask) {
      shared.write(b, (subgroup * tokens + token) * pitch + column, sum, mask);
    });
    b.flushStores();
    BarrierOp::create(b, true);

    int64_t threads = gemm.getParentOp().getThreads();
    auto addColumns = [&](int64_t first, int64_t count) {
      Deal{tokens * count, b.threadField(1, threads), threads}.forEach(
          b, {4, 1}, [&](const Clamped &item) {
            auto [token, column] = b.divide(item.index, count);
            Array filled = shared.refilled(b);
            Value total = b.f32(-0.0);
            for (int64_t chunk = 0; chunk < split.getChunks(); ++chunk)
              total =
                  b.add(total, filled.read(b, (token + chunk * tokens) * pitch + column + first));
            storeSum(token, column + first, total, item.isValid);
          });
    };
    addColumns(0, ownOutputs());
    if (riders > 0)
      addColumns(ownOutputs(), riders);
  }

  Builder &b;
  const Arguments &arguments;
  plan::GemmOp gemm;
  plan::ContractionOp op;
  plan::SplitAttr split;
  const plan::MatrixTile &tile;
  row::IntegerRanges ranges;
  Placement place;
  Array fragments;
  int64_t lanesPerToken;
  int64_t sumsPerTile;
  int64_t riders;
  Index round;
  Index subgroup;
  Index block;
  Index slice;
  std::deque<Evaluator> evaluators;
  std::vector<OperandSweep> sweeps;
};

} // namespace

void lowerMatrixGemm(Builder &b, const Arguments &arguments, plan::GemmOp op,
                     const Placement &place) {
  MatrixGemm(b, arguments, op, place).run();
}

void packForMatrix(Evaluator &e, plan::ContractionOp op, const Array &fragments,
                   const Clamped &unit) {
  Builder &b = e.b;
  const plan::MatrixTile &tile = b.machine.tile;
  plan::SplitAttr split = op.getSplit();
  int64_t outputs = plan::outputsPerTile(op, b.machine);
  Index fragment = b.divide(unit.index, b.machine.subgroup).first;
  auto [ofBand, instruction] = b.divide(fragment, split.getRun() / tile.depthPerLane);
  auto [ofStep, band] = b.divide(ofBand, split.getBands());
  auto [outputTile, step] = b.divide(ofStep, op.getPaddedDepth() / split.getBands() /
                                                 b.machine.matrixStep(split.getRun()));

  auto weight = [&](size_t reg) {
    Index row = coordinate(b, tile.weightRow, reg);
    Index column = step * b.machine.matrixStep(split.getRun()) + instruction * tile.depthPerLane +
                   b.threadField(1, b.machine.subgroup / tile.tokens) * split.getRun() +
                   coordinate(b, tile.weightDepth, reg);
    return paddedWeight(e, op, outputTile * outputs + b.divide(row, outputs).second, band, column);
  };
  Values words;
  for (size_t reg = 0; reg < 2 * fragmentWords; reg += 2)
    words.push_back(
        bf16Term(b, weight(reg), weight(reg + 1), tile.weightRow.offsets[reg] >= outputs));
  fragments.write(b, unit.index * fragmentWords, words, unit.isValid);
}

} // namespace kgen::lane
