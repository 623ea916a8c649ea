// A group rounds one chunk of its tokens to pairs of bf16 in local memory, then multiplies that
// with the weights in a CPU's tile registers. A tile is as many rows of words as there are lanes.
// Packed weights are tiles, ordered [slice][outputs][step], with a pair of terms in each row and an
// output in each column. Weights of two terms put the low ones in the upper half of the columns.
#include "dialects/plan/Conversions/PlanToLane/CpuGemm.h"
#include "dialects/plan/Transforms/Workload.h"

using namespace mlir;
using kgen::row::Storage;

namespace kgen::lane {
namespace {

constexpr int64_t wordBytes = 4;

class TileGemm : CpuGemm {
public:
  TileGemm(Builder &b, const Arguments &arguments, plan::GemmOp gemm, const Placement &place)
      : CpuGemm(b, arguments, gemm, place), steps(terms / (2 * width)),
        // The padding keeps the tokens' rows out of one set of the cache.
        pitch((split.getOperandTerms() * steps | 1) * width),
        outputTiles(plan::outputTiles(op, b.machine)), together(gemm.getOutputTiles()),
        tileType(b.getType<LLVM::LLVMX86AMXType>()),
        operands{b.scratch(b.getI32Type(), tokens * pitch, "operands"), Storage::I32,
                 tokens * pitch},
        sums{b.scratch(b.getF32Type(), together * width * width, "sums"), Storage::F32,
             together * width * width} {}

  /// Rows past the last token keep what they held, which no other row's sums can depend on.
  void run() {
    b.loop(tokens, {}, [&](const Index &slot) {
      withLiveToken(slot, [&](const Token &token) { roundChunk(token, slot); });
    });
    b.loop(llvm::divideCeilSigned(outputTiles, together), {}, [&](const Index &block) {
      b.loop(gemm.getTokenTiles(), {}, [&](const Index &tokenTile) {
        withLiveToken(tokenTile * width, [&](const Token &) {
          multiply(block, tokenTile);
          storeSums(block, tokenTile);
        });
      });
    });
  }

private:
  void withLiveToken(const Index &slot, function_ref<void(const Token &)> body) {
    Token token = tokenAt(slot);
    b.branch(std::exchange(token.isLive, nullptr), [&] { body(token); });
  }

  void roundChunk(const Token &token, const Index &slot) {
    sweepChunk(token, [&](const Index &step, ArrayRef<Values> bands) {
      if (gemm.getAhead() > 0)
        prefetch(token, step);
      Index first = slot * pitch + step * width + lane;
      for (const Values &pair : bands) {
        for (int64_t term = 0; term < split.getOperandTerms(); ++term)
          operands.write(b, first + term * steps * width, bf16Term(b, pair[0], pair[1], term == 1),
                         nullptr);
        first = first + split.getChunk() / 2;
      }
    });
  }

  Value loadTile(const Array &array, const Index &first, int64_t rowWords) {
    return TileLoadOp::create(b, tileType, array.pointer, b.valueOf(first.variablePart()),
                              first.least(), wordBytes, rowWords * wordBytes);
  }

  /// A tile's load waits for its register, so it cannot run ahead and hide a miss by itself.
  void prefetchTile(const Array &array, const Index &first) {
    for (int64_t row = 0; row < width; ++row)
      PrefetchOp::create(b, array.pointer, b.valueOf(first.variablePart()),
                         first.least() + row * width, wordBytes, true);
  }

  void multiply(const Index &block, const Index &tokenTile) {
    Array weights = arguments.fragmentsOf(op);
    Values tiles;
    for (int64_t i = 0; i < together; ++i)
      tiles.push_back(TileZeroOp::create(b, tileType));
    tiles = b.loop(steps, {}, tiles, [&](const Index &step, Values all) {
      Values rows;
      for (int64_t term = split.getOperandTerms() - 1; term >= 0; --term)
        rows.push_back(
            loadTile(operands, tokenTile * (width * pitch) + (step + term * steps) * width, pitch));
      // All are loaded first, or they would take turns in one register.
      Values columns;
      for (int64_t i = 0; i < together; ++i) {
        Index which = place.part * outputTiles + b.clamp(block * together + i, outputTiles).index;
        Index first = (which * steps + step) * (width * width);
        columns.push_back(loadTile(weights, first, width));
        if (gemm.getAhead() > 0 && gemm.getTokenTiles() == 1)
          prefetchTile(weights, first + 2 * width * width);
      }
      for (Value each : rows)
        for (auto [sum, column] : llvm::zip(all, columns))
          sum = TileMultiplyOp::create(b, tileType, sum, each, column);
      return all;
    });
    for (int64_t i = 0; i < together; ++i)
      TileStoreOp::create(b, sums.pointer, b.i32(0), tiles[i], i * width * width, wordBytes,
                          width * wordBytes);
  }

  void storeSums(const Index &block, const Index &tokenTile) {
    int64_t outputs = plan::outputsPerTile(op, b.machine);
    Index column = b.threadField(1, outputs);
    Array filled = sums.refilled(b);
    b.loop(width, {}, [&](const Index &row) {
      withLiveToken(tokenTile * width + row, [&](const Token &token) {
        for (int64_t i = 0; i < together; ++i) {
          Index first = (row + i * width) * width + column;
          Value sum = filled.read(b, first);
          if (outputs < width)
            sum = b.add(sum, filled.read(b, first + outputs));
          Index output = (block * together + i) * outputs + column;
          storeSum(token, output, sum,
                   b.both(b.clamp(output, op.getOutputs()).isValid,
                          b.isZero(b.threadField(outputs, width / outputs))));
        }
      });
    });
  }

  int64_t steps;
  int64_t pitch;
  int64_t outputTiles;
  int64_t together;
  Type tileType;
  Array operands;
  Array sums;
};

} // namespace

void lowerTileGemm(Builder &b, const Arguments &arguments, plan::GemmOp op,
                   const Placement &place) {
  TileGemm(b, arguments, op, place).run();
}

void packForTiles(Evaluator &e, plan::ContractionOp op, const Array &fragments,
                  const Clamped &unit) {
  Builder &b = e.b;
  plan::SplitAttr split = op.getSplit();
  int64_t width = b.machine.subgroup;
  int64_t outputs = plan::outputsPerTile(op, b.machine);
  auto [ofBand, pair] = b.divide(b.divide(unit.index, width).first, split.getChunk() / 2);
  auto [ofTile, band] = b.divide(ofBand, split.getBands());
  auto [slice, tile] = b.divide(ofTile, plan::outputTiles(op, b.machine));
  Index output = tile * outputs + b.threadField(1, outputs);
  Index column = slice * split.getChunk() + pair * 2;
  Value first = paddedWeight(e, op, output, band, column);
  Value second = paddedWeight(e, op, output, band, column + 1);
  Value word = b.select(b.isZero(b.threadField(outputs, width / outputs)),
                        bf16Term(b, first, second, false), bf16Term(b, first, second, true));
  fragments.write(b, unit.index, word, unit.isValid);
}

} // namespace kgen::lane
