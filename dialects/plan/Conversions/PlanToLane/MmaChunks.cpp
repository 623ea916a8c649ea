#include "dialects/plan/Conversions/PlanToLane/MmaChunks.h"

#include "dialects/plan/Conversions/PlanToLane/CyclicLoop.h"
#include "dialects/plan/Conversions/PlanToLane/Exchange.h"

using namespace mlir;
using kgen::plan::Coordinate;
using kgen::plan::Field;

namespace kgen::lane {

MmaChunks::MmaChunks(Builder &b, const Arguments &arguments, plan::GemmOp gemm, Index block)
    : weights(b, arguments, gemm.getContraction()), b(b), gemm(gemm),
      split(gemm.getContraction().getSplitAttr()), matrix(b.target.getMatrix()),
      block(std::move(block)), lanesPerToken(matrix.getLanesPerToken()),
      steps(split.getChunk() / (lanesPerToken * split.getVector())),
      instructions(weights.packing.getRadix(Field::Instruction)),
      sumsPerTile(matrix.getSums().getRadix(Field::Element)),
      weightTerms(weights.packing.getRadix(Field::Element, Coordinate::Term)),
      sideSums(gemm.isTiled() ? 0 : gemm.getContraction().getSideSumCount()) {}

Index MmaChunks::tileOf(const Index &outputTile) {
  return b.clamp(block * gemm.getOutputTiles() + outputTile, weights.packing.getRadix(Field::Tile))
      .index;
}

Values MmaChunks::loadFragment(const Index &chunk, const Index &outputTile,
                               const Index &instruction) {
  auto [turn, within] = b.divide(instruction, instructions);
  auto [step, band] = b.divide(turn, split.getBands());
  return weights.fragmentAt(b, weights.wordAt({{Field::Tile, tileOf(outputTile)},
                                               {Field::Step, chunk * steps + step},
                                               {Field::Band, band},
                                               {Field::Instruction, within}}));
}

Values MmaChunks::fragmentOf(const Index &chunk, int64_t outputTile, const Index &instruction) {
  return keptFragment ? keptFragment(outputTile, instruction)
                      : loadFragment(chunk, outputTile, instruction);
}

void MmaChunks::prefetchWeights(const Index &chunk) {
  if (gemm.getWeightsAhead() == 0)
    return;
  int64_t line = b.target.getCacheLine() / 4;
  int64_t perTile =
      weights.packing.getWordsPerLane() * b.subgroup() * split.getBands() * instructions / line;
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

/// No later pass moves these, and each would wait for memory on its own.
void MmaChunks::startBlockLoads(const Index &chunk, const Index &first) {
  if (!weights.packing.isLoadedAsBlocks() || b.has(Feature::EmulatedMatrix))
    return;
  for (int64_t i = instructions - 1; i >= 0; --i)
    for (int64_t o = 0; o < gemm.getOutputTiles(); ++o)
      fragmentOf(chunk, o, first + i);
}

Value MmaChunks::factorsOf(ArrayRef<Value> operands, int64_t pair) {
  int64_t column = 2 * pair % split.getVector();
  return bf16Term(b, operands[column], operands[column + 1], 2 * pair >= split.getVector());
}

void MmaChunks::multiply(function_ref<Value(int64_t, int64_t)> factors, const Index &chunk,
                         const Index &firstInstruction, MutableArrayRef<Value> sums,
                         int64_t pitch) {
  SmallVector<Type> types(sumsPerTile, b.getF32Type());
  int64_t ownTerms = weights.packing.getRadix(Field::Instruction, Coordinate::Term);
  for (int64_t term = split.getTerms() - 1; term >= 0; --term) {
    for (int64_t first = 0; first < split.getVector(); first += matrix.getTermsPerLane()) {
      SmallVector<Values> tiles(std::ssize(sums) / pitch);
      for (auto [t, words] : llvm::enumerate(tiles))
        for (int64_t i = first; i < first + matrix.getTermsPerLane(); i += 2)
          words.push_back(factors(t, (term * split.getVector() + i) / 2));
      Index instruction = firstInstruction + first / matrix.getTermsPerLane() * ownTerms;
      for (int64_t ownTerm = ownTerms - 1; ownTerm >= 0; --ownTerm) {
        for (int64_t o = 0; o < gemm.getOutputTiles(); ++o) {
          Values fragment = fragmentOf(chunk, o, instruction + ownTerm);
          for (auto [t, words] : llvm::enumerate(tiles)) {
            MutableArrayRef<Value> own = sums.slice(t * pitch + o * sumsPerTile, sumsPerTile);
            llvm::copy(MatrixOp::create(b, types, fragment, words, own).getResults(), own.begin());
          }
        }
      }
    }
  }
}

Values MmaChunks::sumChunk(MutableArrayRef<OperandPass> passes, const Index &chunk) {
  int64_t vector = split.getVector();
  int64_t each = gemm.getOutputTiles() * sumsPerTile + sideSums;
  // Where rows come in blocks, a band that is only loaded has a turn, and the registers, to itself.
  // So in all plans of such a target, side sums take their terms band by band.
  bool byBand = b.has(Feature::RowBlocks);
  int64_t turns = byBand && gemm.getPlainOperand() ? split.getBands() : 1;
  int64_t together = split.getBands() / turns;
  auto runTurn = [&](const Index &turn, Values all) {
    auto [step, firstBand] = b.divide(turn, turns);
    Index column =
        ((chunk * steps + step) * lanesPerToken + b.threadField(1, lanesPerToken)) * vector;
    auto sumsOf = [&](size_t t) { return MutableArrayRef(all).slice(t * each, each); };
    SmallVector<SmallVector<Values>> operands;
    for (auto [t, pass] : llvm::enumerate(passes))
      operands.push_back(pass.take(column, vector, sumsOf(t).take_back(byBand ? 0 : sideSums),
                                   firstBand, together));
    if (keptFragment) // No load of weights is waiting to pass the stores.
      b.flushStores();
    for (int64_t band = 0; band < together; ++band) {
      Index first = (turn * together + band) * instructions;
      startBlockLoads(chunk, first);
      for (auto [t, pass] : llvm::enumerate(passes)) {
        if (byBand)
          pass.addSideSums(column, vector, firstBand + band, sumsOf(t).take_back(sideSums));
        multiply([&](int64_t, int64_t pair) { return factorsOf(operands[t][band], pair); }, chunk,
                 first, sumsOf(t), each);
      }
    }
    return all;
  };
  return joinTerms(
      b.loop(steps * turns, gemm.getUnrollAttr(), Values(passes.size() * each, b.f32(0)), runTurn));
}

Value MmaChunks::joinLanes(Value sideSum) {
  return foldLanes(b, sideSum, lanesPerToken, [&](Value x, Value y) { return b.add(x, y); });
}

Values MmaChunks::joinTerms(const Values &sums) {
  int64_t each = gemm.getOutputTiles() * sumsPerTile + sideSums;
  Values joined;
  int64_t half = sumsPerTile / 2;
  for (int64_t i = 0; i < std::ssize(sums); ++i) {
    if (i % each >= each - sideSums)
      joined.push_back(joinLanes(sums[i]));
    else if (weightTerms == 1)
      joined.push_back(sums[i]);
    else if (i % each % sumsPerTile < half)
      joined.push_back(b.add(sums[i], sums[i + half]));
  }
  return joined;
}

Index MmaChunks::coordinateOfSum(int64_t reg, Coordinate coordinate) {
  return coordinateAt(b, matrix.getSums(), b.threadField(1, b.subgroup()) * sumsPerTile + reg,
                      coordinate);
}

void MmaChunks::forEachSum(const Values &sums, SumVisitor visit) {
  int64_t perTile = sumsPerTile / weightTerms;
  for (int64_t at = 0; at < std::ssize(sums); ++at) {
    int64_t first = at / sumsPerToken() * matrix.getTokens();
    int64_t i = at % sumsPerToken();
    if (int64_t side = i - (sumsPerToken() - sideSums); side >= 0)
      visit(b.threadField(lanesPerToken, matrix.getTokens()) + first, ownOutputs() + side, sums[at],
            b.isZero(b.threadField(1, lanesPerToken)));
    else
      visit(coordinateOfSum(i % perTile, Coordinate::Token) + first,
            coordinateOfSum(i % perTile, Coordinate::Output) +
                i / perTile * weights.packing.getOutputsPerTile(),
            sums[at], nullptr);
  }
}

Clamped MmaChunks::placeOf(const Index &column) {
  int64_t outputs = gemm.getContraction().getOutputs();
  return column.least() >= ownOutputs()
             ? Clamped{column + (outputs - ownOutputs()), b.isZero(block)}
             : b.clamp(block * ownOutputs() + column, outputs);
}

} // namespace kgen::lane
