// A group widens one chunk of a few tokens into local memory, then multiplies it with the weights
// in blocks of accumulators. Outputs lie across the lanes, so no sum crosses lanes until the end.
// The elements of a lane's vector land a subgroup's width apart, and the weights follow that order.
// The `dot` method keeps two bf16 in a word, and so takes two terms in each step.
#include "dialects/plan/Conversions/PlanToLane/BufferedGemm.h"

#include <numeric>

using namespace mlir;
using kgen::plan::Coordinate;
using kgen::plan::Field;

namespace kgen::lane {
namespace {

class FmaGemm : BufferedGemm {
public:
  FmaGemm(Builder &b, const Arguments &arguments, plan::GemmOp gemm, const GroupPlace &place)
      : BufferedGemm(b, arguments, gemm, place) {}

  /// Takes the first of `counts` that covers the tokens that are left, or else a whole tile.
  void run(ArrayRef<int64_t> counts) {
    int64_t count = counts.empty() ? tokens : counts.front();
    auto runCount = [&] {
      b.loop(count, {}, [&](const Index &t) { widenChunk(t); });
      MemoryView filled = operands.refilled(b);
      b.loop(op.getPacking().getRadix(Field::Tile), {},
             [&](const Index &tile) { multiply(tile, filled, count); });
    };
    b.branch(count < tokens ? b.bitNot(tokenAt(count).isLive) : nullptr, runCount,
             [&] { run(counts.drop_front()); });
  }

private:
  bool takesPairs() const { return split.getMethod() == plan::GemmMethod::Dot; }

  void widenChunk(const Index &t) {
    int64_t words = takesPairs() ? 1 : split.getVector();
    sweepChunk(tokenAt(t), [&](const Index &step, ArrayRef<Values> bands) {
      Index first = t * pitch + step * (words * width) + lane;
      for (const Values &values : bands) {
        for (int64_t i = 0; i < words; ++i)
          operands.write(b, first + i * width,
                         takesPairs() ? bf16Term(b, values[0], values[1], false) : values[i],
                         nullptr);
        first = first + split.getChunk() * words / split.getVector();
      }
    });
  }

  void multiply(const Index &tile, const MemoryView &filled, int64_t count) {
    PackedWeights weights(b, arguments, op);
    int64_t depth = weights.packing.getRadix(Field::Lane, Coordinate::Column);
    int64_t vectors = weights.packing.getRadix(Field::Instruction);
    int64_t steps = weights.packing.getRadix(Field::Step);
    Index within = b.threadField(1, depth);
    auto wordOf = [&](const Index &slice, const Index &step, int64_t i) {
      return weights.wordAt({{Field::Slice, slice},
                             {Field::Tile, tile},
                             {Field::Step, step},
                             {Field::Instruction, i % vectors},
                             {Field::Lane, lane}});
    };
    auto addStep = [&](const Index &step, Values all) {
      for (int64_t i = 0; i < std::ssize(all); ++i) {
        Value weight = weights.words.read(b, wordOf(place.part, step, i));
        Value operand = filled.read(b, step * depth + within + i / vectors * pitch);
        all[i] = takesPairs() ? DotOp::create(b, b.getF32Type(), weight, operand, all[i])
                              : b.fma(weight, operand, all[i]);
      }
      return all;
    };
    // Memory is idle during the multiplications, so the prefetches are spread among them. Each
    // tile of outputs takes a share.
    int64_t lines = llvm::divideCeilSigned(split.getChunk(), elementsPerLine);
    auto share = static_cast<int64_t>(llvm::PowerOf2Ceil(
        llvm::divideCeilSigned(lines * tokens, weights.packing.getRadix(Field::Tile))));
    share = std::min(share, lines * tokens);
    bool prefetches = gemm.getPrefetches() && count == tokens;
    int64_t turns = prefetches ? std::gcd(steps, share) : 1;
    Values sums(count * vectors, b.f32(0));
    sums = b.loop(turns, {}, sums, [&](const Index &turn, const Values &before) {
      int64_t each = prefetches ? share / turns : 0;
      b.loop(each, gemm.getSideUnrollAttr(), [&](const Index &i) {
        auto [t, line] =
            b.divide(b.clamp(tile * share + turn * each + i, lines * tokens).index, lines);
        prefetch(tokenAt(t), line);
      });
      return b.loop(steps / turns, gemm.getUnrollAttr(), before, [&](const Index &i, Values all) {
        return addStep(turn * (steps / turns) + i, std::move(all));
      });
    });
    for (int64_t i = 0; i < std::ssize(sums); ++i) {
      Index output = coordinateAt(b, weights.packing, wordOf(0, 0, i) * (takesPairs() ? 2 : 1),
                                  Coordinate::Output);
      storeSum(tokenAt(i / vectors), output, sumOfLanes(sums[i], depth),
               b.both(b.clamp(output, op.getOutputs()).isValid, b.isZero(within)));
    }
  }
};

} // namespace

void lowerFmaGemm(Builder &b, const Arguments &arguments, plan::GemmOp op,
                  const GroupPlace &place) {
  FmaGemm(b, arguments, op, place).run(op.getShortTiles().value_or(ArrayRef<int64_t>()));
}

} // namespace kgen::lane
