// A group widens one chunk of a few tokens into local memory, then multiplies it with the weights
// in blocks of accumulators. Outputs lie across the lanes, so no sum crosses lanes until the end.
// Packed weights are vectors, ordered [slice][block][term][vector]. The elements of a lane's run
// land in different vectors, and the weights follow that order.
#include "dialects/lane/Transforms/Gemm.h"
#include "dialects/lane/Transforms/Team.h"
#include "dialects/plan/Transforms/Workload.h"

#include <numeric>

using namespace mlir;

namespace kgen::lane {
namespace {

constexpr int64_t elementsPerLine = 32; ///< Of two bytes. The hardware fetches the next line too.

class FmaGemm {
public:
  FmaGemm(Builder &b, const Arguments &arguments, plan::GemmOp gemm, const Placement &place)
      : b(b), arguments(arguments), gemm(gemm), op(gemm.getContraction()), split(op.getSplit()),
        tile(op, b.machine), ranges(gemm), place(place), width(b.machine.subgroup),
        lane(b.threadField(1, width)), terms(split.getBands() * split.getChunk()),
        pitch(terms + 16) {} // The padding keeps the tokens' rows out of one set of the cache.

  void run() {
    int64_t size = gemm.getTokenTiles() * pitch;
    Array operands{b.scratch(b.getF32Type(), size, "operands"), row::Storage::F32, size};
    b.loop(gemm.getTokenTiles(), {}, [&](const Index &t) { widenChunk(t, operands); });
    operands = operands.refilled(b);
    b.loop(tile.blocks, {}, [&](const Index &block) { multiply(block, operands); });
  }

private:
  Token tokenAt(const Index &t) {
    return {b, arguments.tokens(), place.tile, gemm.getTokenTiles(), t};
  }

  Value sumOfLanes(Value value, int64_t lanes) {
    return foldLanes(b, value, lanes, [&](Value x, Value y) { return b.add(x, y); });
  }

  void storeSum(const Token &token, const Index &column, Value sum, Value mask) {
    arguments.arrayOf(OperandSweep::resultOf(gemm), token.number)
        .write(b, place.part * row::shapeOf(op).back() + column, sum, b.both(token.isLive, mask));
  }

  void widenChunk(const Index &t, const Array &operands) {
    Token token = tokenAt(t);
    Evaluator e(b, arguments, ranges, token.number);
    OperandSweep sweep(e, gemm, token.isLive);
    int64_t run = split.getRun();
    int64_t riders = std::ssize(op.getRiders());
    Values sums(split.getBands() * riders, b.f32(0));
    sums = b.loop(split.getChunk() / (run * width), {}, sums, [&](const Index &step, Values all) {
      Index column = place.part * split.getChunk() + step * (run * width) + lane * run;
      Index first = t * pitch + step * (run * width) + lane;
      for (const Values &values : sweep.take(column, run, all)) {
        for (int64_t i = 0; i < run; ++i)
          operands.write(b, first + i * width, values[i], nullptr);
        first = first + split.getChunk();
      }
      return all;
    });
    for (int64_t r = 0; r < riders; ++r) {
      for (int64_t band = 1; band < split.getBands(); ++band)
        sums[r] = b.add(sums[r], sums[band * riders + r]);
      storeSum(token, op.getOutputs() + r, sumOfLanes(sums[r], width), b.isZero(lane));
    }
  }

  /// One line of each long row that the next tile of tokens will read or write in this slice.
  void prefetch(const Index &turn, int64_t lines) {
    auto [t, line] = b.divide(turn, lines);
    Value token =
        b.min(b.add(tokenAt(t).number, gemm.getTokenTiles()), b.sub(arguments.tokens(), 1));
    int64_t length = op.getBandLength();
    Index column = b.clamp(place.part * split.getChunk() + line * elementsPerLine, length).index;
    for (Operation &access : *gemm.getBody()) {
      auto tensor = access.getAttrOfType<row::TensorAttr>("tensor");
      if (!tensor || tensor.getExtent() != row::Extent::PerToken ||
          tensor.getElementCount() % length != 0 ||
          tensor.getElementCount() > row::sizeOf(op.getOperand()))
        continue;
      for (int64_t first = 0; first < tensor.getElementCount(); first += length)
        PrefetchOp::create(b, arguments.arrayOf(tensor, token).pointer,
                           b.valueOf(column.variablePart()), first + column.least(),
                           row::byteWidth(tensor.getStorage()));
    }
  }

  void multiply(const Index &block, const Array &operands) {
    Array weights = arguments.fragmentsOf(op);
    int64_t steps = terms / tile.depth;
    Index within = b.threadField(1, tile.depth);
    Values sums(gemm.getTokenTiles() * tile.vectors, b.f32(0));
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
    int64_t turns =
        gemm.getAhead() > 0 && tile.blocks == 1 ? std::gcd(steps, lines * gemm.getTokenTiles()) : 1;
    sums = b.loop(turns, {}, sums, [&](const Index &turn, const Values &before) {
      int64_t each = turns > 1 ? lines * gemm.getTokenTiles() / turns : 0;
      b.loop(each, {4, 1}, [&](const Index &i) { prefetch(turn * each + i, lines); });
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

  Builder &b;
  const Arguments &arguments;
  plan::GemmOp gemm;
  plan::ContractionOp op;
  plan::SplitAttr split;
  plan::FmaTile tile;
  row::IntegerRanges ranges;
  Placement place;
  int64_t width;
  Index lane;
  int64_t terms;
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
