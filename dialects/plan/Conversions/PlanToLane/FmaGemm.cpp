// A group widens one chunk of a few tokens into local memory, then multiplies it with the weights
// in blocks of accumulators. Outputs lie across the lanes, so no sum crosses lanes until the end.
// Packed weights are vectors, ordered [slice][block][term][vector]. The elements of a lane's run
// land in different vectors, and the weights follow that order.
#include "dialects/plan/Conversions/PlanToLane/CpuGemm.h"
#include "dialects/plan/Transforms/Workload.h"

#include <numeric>

using namespace mlir;

namespace kgen::lane {
namespace {

class FmaGemm : CpuGemm {
public:
  FmaGemm(Builder &b, const Arguments &arguments, plan::GemmOp gemm, const Placement &place)
      : CpuGemm(b, arguments, gemm, place), tile(op, b.machine),
        // The padding keeps the tokens' rows out of one set of the cache.
        pitch(terms + 16) {}

  void run() {
    int64_t size = tokens * pitch;
    runFewest({b.scratch(b.getF32Type(), size, "operands"), row::Storage::F32, size}, 1);
  }

private:
  /// A short last tile takes one token or half of them, or its time would jump with T.
  void runFewest(const Array &operands, int64_t count) {
    auto runCount = [&] {
      b.loop(count, {}, [&](const Index &t) { widenChunk(t, operands); });
      Array filled = operands.refilled(b);
      b.loop(tile.blocks, {}, [&](const Index &block) { multiply(block, filled, count); });
    };
    b.branch(count < tokens ? b.bitNot(tokenAt(count).isLive) : nullptr, runCount,
             [&] { runFewest(operands, std::max(2 * count, tokens / 2)); });
  }

  void widenChunk(const Index &t, const Array &operands) {
    int64_t run = split.getRun();
    sweepChunk(tokenAt(t), [&](const Index &step, ArrayRef<Values> bands) {
      Index first = t * pitch + step * (run * width) + lane;
      for (const Values &values : bands) {
        for (int64_t i = 0; i < run; ++i)
          operands.write(b, first + i * width, values[i], nullptr);
        first = first + split.getChunk();
      }
    });
  }

  void multiply(const Index &block, const Array &operands, int64_t count) {
    Array weights = arguments.fragmentsOf(op);
    int64_t steps = terms / tile.depth;
    Index within = b.threadField(1, tile.depth);
    Values sums(count * tile.vectors, b.f32(0));
    auto addStep = [&](const Index &step, Values all) {
      Index first = ((place.part * tile.blocks + block) * steps + step) * tile.vectors;
      for (int64_t i = 0; i < std::ssize(all); ++i)
        all[i] =
            b.fma(weights.read(b, (first + i % tile.vectors) * width + lane),
                  operands.read(b, step * tile.depth + within + i / tile.vectors * pitch), all[i]);
      return all;
    };
    // Memory is idle during the multiplications, so the prefetches are spread among them.
    int64_t lines = llvm::divideCeilSigned(split.getChunk(), elementsPerLine);
    bool prefetches = gemm.getAhead() > 0 && tile.blocks == 1 && count == tokens;
    int64_t turns = prefetches ? std::gcd(steps, lines * tokens) : 1;
    sums = b.loop(turns, {}, sums, [&](const Index &turn, const Values &before) {
      int64_t each = turns > 1 ? lines * tokens / turns : 0;
      b.loop(each, {4, 1}, [&](const Index &i) {
        auto [t, line] = b.divide(turn * each + i, lines);
        prefetch(tokenAt(t), line);
      });
      return b.loop(steps / turns, {1, 2}, before, [&](const Index &i, Values all) {
        return addStep(turn * (steps / turns) + i, std::move(all));
      });
    });
    for (int64_t i = 0; i < std::ssize(sums); ++i) {
      Index output = (block * tile.vectors + i % tile.vectors) * tile.outputs +
                     b.threadField(tile.depth, tile.outputs);
      storeSum(tokenAt(i / tile.vectors), output, sumOfLanes(sums[i], tile.depth),
               b.both(b.clamp(output, op.getOutputs()).isValid, b.isZero(within)));
    }
  }

  plan::FmaTile tile;
  int64_t pitch;
};

} // namespace

void lowerFmaGemm(Builder &b, const Arguments &arguments, plan::GemmOp op, const Placement &place) {
  FmaGemm(b, arguments, op, place).run();
}

void packForFma(Evaluator &e, plan::ContractionOp op, const Array &fragments, const Clamped &unit) {
  Builder &b = e.b;
  plan::SplitAttr split = op.getSplit();
  plan::FmaTile tile(op, b.machine);
  int64_t width = b.machine.subgroup;
  int64_t run = split.getRun();
  auto [ofStep, vector] = b.divide(b.divide(unit.index, width).first, tile.vectors);
  auto [ofBlock, step] = b.divide(ofStep, split.getBands() * split.getChunk() / tile.depth);
  auto [slice, block] = b.divide(ofBlock, tile.blocks);
  auto [band, position] =
      b.divide(step * tile.depth + b.threadField(1, tile.depth), split.getChunk());
  auto [ofLane, lane] = b.divide(position, width);
  auto [loadStep, i] = b.divide(ofLane, run);
  Index output =
      (block * tile.vectors + vector) * tile.outputs + b.threadField(tile.depth, tile.outputs);
  Index column = slice * split.getChunk() + (loadStep * width + lane) * run + i;
  fragments.write(b, unit.index, paddedWeight(e, op, output, band, column), unit.isValid);
}

} // namespace kgen::lane
