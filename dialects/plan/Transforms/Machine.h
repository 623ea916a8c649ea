// The hardware facts that a target supplies. Scheduling and lowering know nothing else of it.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace kgen::plan {

/// A coordinate of what a lane holds: lane / divisor % modulus * scale + offsets[register].
struct LaneMap {
  int64_t divisor = 1;
  int64_t modulus = 1;
  int64_t scale = 1;
  std::vector<int64_t> offsets;
};

/// One matrix instruction: bf16 weights [rows, depth] times bf16 operands [depth, tokens].
///
/// Any order of the summed axis will do, as long as the packed weights follow it. So a lane loads
/// `run` consecutive elements of one token and feeds them to the instruction `depthPerLane` at a
/// time, and no operand passes through local memory.
struct MatrixTile {
  int64_t rows = 0;
  int64_t tokens = 0;
  int64_t depthPerLane = 0;
  int64_t run = 0;
  int64_t plainRun = 0;       ///< For an operand that is only loaded.
  int64_t most = 0;           ///< Tiles of outputs that a lane has registers for.
  int64_t mostBesideWork = 0; ///< The same, while it also computes its operand.
  LaneMap weightRow;          ///< For each of a lane's eight weights.
  LaneMap weightDepth;        ///< Within the run of its lane's first instruction.
  LaneMap sumRow; ///< For each accumulator. Their upper half holds the upper half of the rows.
  LaneMap sumToken;
};

struct Machine {
  enum class Kind : uint8_t {
    Gpu,     ///< Groups of subgroups.
    Simd,    ///< A group is one subgroup: the lanes of a vector.
    Readable ///< One lane, with loops, names and library calls kept for a reader.
  };

  Kind kind = Kind::Readable;
  int64_t subgroup = 1;
  int64_t largestGroup = 1;
  int64_t localBytes = 0;   ///< Of a group.
  int64_t registers = 16;   ///< Floats that a lane can hold at full speed.
  int64_t computeUnits = 1; ///< On a typical device.
  int64_t narrowLimit = 1024;
  int64_t mostArguments = INT64_MAX; ///< Of an entry.
  int64_t mostArgumentBytes = INT64_MAX;
  MatrixTile tile; ///< A CPU with tile registers gives only `rows`, `tokens` and `most`.

  unsigned globalSpace = 0;
  unsigned localSpace = 0;

  bool hasFma = true;             ///< And instructions that round to an integer.
  bool hasApproximations = false; ///< Of exp2, reciprocal and rsqrt.
  bool hasHalf = false;           ///< Conversions to and from f16.
  bool hasPairRounding = false;   ///< Two floats to bf16 or f16 at once.
  bool hasF8Rounding = false;
  bool hoistsLoads = false; ///< Its compiler may run a load ahead of the branch that guards it.
  bool overlapsLaunches = false; ///< A launch can start before the one ahead of it has ended.
  bool hasNanMaximum = false;    ///< A maximum and a minimum that pass NaN on.

  bool isGpu() const { return kind == Kind::Gpu; }
  bool hasTiles() const { return tile.rows > 0; }
  bool isReadable() const { return kind == Kind::Readable; }

  /// Elements of a token that a subgroup takes in one step of a contraction.
  int64_t matrixStep(int64_t run) const { return subgroup / tile.tokens * run; }
};

} // namespace kgen::plan
