// A group rounds one chunk of its tokens to pairs of bf16 in local memory, then multiplies that
// with the weights in tile registers. A tile is as many rows of words as there are lanes. One of
// weights has a pair of terms in each row, and an output in each column.
#include "dialects/plan/Conversions/PlanToLane/BufferedGemm.h"

using namespace mlir;
using kgen::plan::Field;

namespace kgen::lane {
namespace {

constexpr int64_t wordBytes = 4;

class AmxGemm : BufferedGemm {
public:
  AmxGemm(Builder &b, const Arguments &arguments, plan::GemmOp gemm, const GroupPlace &place)
      : BufferedGemm(b, arguments, gemm, place), packing(op.getPacking()),
        steps(packing.getRadix(Field::Step)), outputTiles(packing.getRadix(Field::Tile)),
        together(gemm.getOutputTiles()), tileType(b.getType<TileType>()),
        sums(allocateLocal(b, op.getVia().back())) {}

  /// Rows past the last token keep what they held, which no other row's sums can depend on.
  void run() {
    b.loop(tokens, {}, [&](const Index &slot) {
      withLiveToken(slot, [&](const LaneToken &token) { roundChunk(token, slot); });
    });
    b.loop(llvm::divideCeilSigned(outputTiles, together), {}, [&](const Index &block) {
      b.loop(gemm.getTokenTiles(), {}, [&](const Index &tokenTile) {
        withLiveToken(tokenTile * width, [&](const LaneToken &) {
          multiply(block, tokenTile);
          storeSums(block, tokenTile);
        });
      });
    });
  }

private:
  void withLiveToken(const Index &slot, function_ref<void(const LaneToken &)> body) {
    LaneToken token = tokenAt(slot);
    b.branch(std::exchange(token.isLive, nullptr), [&] { body(token); });
  }

  void roundChunk(const LaneToken &token, const Index &slot) {
    sweepChunk(token, [&](const Index &step, ArrayRef<Values> bands) {
      if (gemm.getPrefetches())
        prefetch(token, step);
      Index first = slot * pitch + step * width + lane;
      for (const Values &pair : bands) {
        for (int64_t term = 0; term < split.getTerms(); ++term)
          operands.write(b, first + term * steps * width, bf16Term(b, pair[0], pair[1], term == 1),
                         nullptr);
        first = first + split.getChunk() / 2;
      }
    });
  }

  Value loadTile(const MemoryView &view, const Index &first, int64_t rowWords) {
    return TileLoadOp::create(b, tileType, view.pointer, b.valueOf(first.variablePart()),
                              first.least(), wordBytes, rowWords * wordBytes);
  }

  /// A tile's load waits for its register, so it cannot run ahead and hide a miss by itself.
  void prefetchTile(const MemoryView &view, const Index &first) {
    for (int64_t row = 0; row < width; ++row)
      PrefetchOp::create(b, view.pointer, b.valueOf(first.variablePart()),
                         first.least() + row * width, wordBytes, true);
  }

  void multiply(const Index &block, const Index &tokenTile) {
    PackedWeights weights(b, arguments, op);
    Values tiles;
    for (int64_t i = 0; i < together; ++i)
      tiles.push_back(TileZeroOp::create(b, tileType));
    tiles = b.loop(steps, gemm.getUnrollAttr(), tiles, [&](const Index &step, Values all) {
      Values rows;
      for (int64_t term = split.getTerms() - 1; term >= 0; --term)
        rows.push_back(
            loadTile(operands, tokenTile * (width * pitch) + (step + term * steps) * width, pitch));
      // All are loaded first, or they would take turns in one register.
      Values columns;
      for (int64_t i = 0; i < together; ++i) {
        Index tile = b.clamp(block * together + i, outputTiles).index;
        Index first =
            weights.wordAt({{Field::Slice, place.part}, {Field::Tile, tile}, {Field::Step, step}});
        columns.push_back(
            loadTile(weights.words, first, packing.getWordStride(Field::Instruction)));
        if (gemm.getWeightsAhead() > 0)
          prefetchTile(weights.words, first + gemm.getWeightsAhead() * width * width);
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
    int64_t outputs = packing.getOutputsPerTile();
    Index column = b.threadField(1, outputs);
    MemoryView filled = sums.refilled(b);
    b.loop(width, {}, [&](const Index &row) {
      withLiveToken(tokenTile * width + row, [&](const LaneToken &token) {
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

  plan::PackingAttr packing;
  int64_t steps;
  int64_t outputTiles;
  int64_t together;
  Type tileType;
  MemoryView sums;
};

} // namespace

void lowerAmxGemm(Builder &b, const Arguments &arguments, plan::GemmOp op,
                  const GroupPlace &place) {
  AmxGemm(b, arguments, op, place).run();
}

} // namespace kgen::lane
