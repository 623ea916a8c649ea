// One decoded instruction of Xe2, the architecture of Battlemage.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace kgen::sim::xe2 {

/// Thrown for what the executor will not do. Whoever catches it adds the instruction.
struct Fault {
  std::string text;
};

[[noreturn]] inline void unknown(const std::string &what) {
  throw Fault{"the executor does not know " + what};
}

inline constexpr uint32_t registerBytes = 64;
inline constexpr uint32_t mostLanes = 32;

/// A thread's registers are one array of bytes: the special ones, then r0 and the rest.
namespace offsets {
inline constexpr uint32_t accumulators = 0;
inline constexpr uint32_t address = accumulators + 8 * registerBytes;
inline constexpr uint32_t flags = address + registerBytes;
inline constexpr uint32_t control = flags + 16;
inline constexpr uint32_t state = control + 16;
inline constexpr uint32_t core = state + 12;
inline constexpr uint32_t enabled = core + 4;
inline constexpr uint32_t general = flags + registerBytes;
} // namespace offsets

enum class Type : uint8_t { UB, B, UW, W, UD, D, UQ, Q, HF, BF, F, DF };

constexpr bool isFloat(Type type) { return type >= Type::HF; }
constexpr bool isSigned(Type type) { return static_cast<int>(type) % 2 == 1; }
constexpr uint32_t bytesOf(Type type) {
  constexpr std::array<uint8_t, 12> bytes{1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8};
  return bytes[static_cast<size_t>(type)];
}

struct Operand {
  enum Kind : uint8_t { Null, Direct, Indirect, Constant, Nibbles };
  enum Shape : uint8_t { Scattered, Same, Packed };
  Kind kind = Null;
  Shape shape = Scattered; ///< What `at` holds.
  Type type = Type::UD;
  bool negated = false;
  bool absolute = false;
  bool inverted = false;
  /// Indirect: the first address in a0, and how many lanes share each.
  uint8_t firstAddress = 0;
  uint8_t lanesPerAddress = mostLanes;
  /// Where each lane's element is: among the registers, or from its address if indirect.
  std::array<int16_t, mostLanes> at{};
  uint64_t bits = 0; ///< Of a constant.

  bool isModified() const { return negated || absolute || inverted; }
};

// clang-format off
enum class Op : uint8_t {
  Unknown, Nop,
  Mov, Sel, Csel, Cmp, Add, Add3, Addc, Subb, Avg, Mul, Mad, Macl, Mach, Dp4a,
  And, Or, Xor, Not, Bfn, Shl, Shr, Asr, Rol, Ror, Bfrev, Cbit, Lzd, Fbl,
  Frc, Rndd, Rnde, Rndu, Rndz,
  Inv, Sqrt, Rsqrt, Exp, Log, Sin, Cos, StartDivision, StartRoot,
  Dpas, Goto, Join, Jump, WaitAtBarrier, Send
};
// clang-format on

constexpr bool isMath(Op op) { return op >= Op::Inv && op <= Op::StartRoot; }

enum class Condition : uint8_t { None, Eq, Ne, Lt, Le, Gt, Ge, EarlyOut };

struct Predicate {
  enum Kind : uint8_t { None, EachLane, Any, All };
  Kind kind = None;
  bool inverted = false;
};

/// What a `send` asks of memory or of the gateway, which keeps barriers.
struct Message {
  enum Kind : uint8_t { Load, Store, Atomic, Load2d, Store2d, Fence, SignalBarrier, EndThread };
  enum Space : uint8_t { Global, Local, Scratch, Payload };
  // clang-format off
  enum Update : uint8_t { Increment, Decrement, Read, Exchange, Add, Subtract, SignedMin, SignedMax,
                          UnsignedMin, UnsignedMax, CompareAndSwap, And, Or, Xor };
  // clang-format on
  Kind kind = Load;
  Space space = Global;
  Update update = Read;
  uint8_t addressBytes = 4;
  uint8_t elementBytes = 4; ///< In memory.
  uint8_t slotBytes = 4;    ///< In a register, where a narrow element may be widened.
  uint8_t elements = 1;     ///< For each address.
  bool transposed = false;
  bool packsRows = false; ///< VNNI: the elements of neighbouring rows share a 32-bit word.
  int32_t offset = 0;     ///< Bytes, or for a 2D block, columns.
  int32_t rowOffset = 0;
  uint32_t resultBytes = 0;
  uint32_t dataBytes = 0;
};

/// The units that finish their instructions in order, and the two that do not.
enum class Pipe : uint8_t { Float, Integer, Long, Math, Matrix, Other };
inline constexpr size_t orderedPipes = 4;

/// The dependences that the compiler wrote. They give time, and never change a result.
struct Waits {
  uint32_t results = 0; ///< Tokens whose instruction must have finished.
  uint32_t sources = 0; ///< Tokens whose instruction must have read its operands.
  int8_t token = -1;    ///< The one that this instruction takes.
  uint8_t pipes = 0;    ///< A bit for each pipe in which the `distance`th last must have finished.
  uint8_t distance = 0;
};

class Registers;
struct Instruction;
using Shortcut = void (*)(const Instruction &, uint32_t enabledLanes, Registers &);

struct Instruction {
  Shortcut shortcut = nullptr;
  Op op = Op::Unknown;
  Pipe pipe = Pipe::Other;
  uint8_t lanes = 1;
  uint8_t firstLane = 0;
  bool ignoresMask = false;
  bool saturates = false;
  Predicate predicate;
  Condition condition = Condition::None;
  uint8_t flag = 0;      ///< In halves of a flag register, for the predicate and the condition.
  uint8_t parameter = 0; ///< The truth table of `bfn`, or the rows of `dpas`.
  uint8_t sourceCount = 0;
  Operand result;
  std::array<Operand, 3> sources;
  uint32_t next = 0;   ///< Where a branch goes if it leaves no lane enabled.
  uint32_t target = 0; ///< Where the lanes that take a branch go.
  Message message;
  Waits waits;
  std::string text;
  std::string whyUnknown;

  /// acc0 keeps more than 32 bits of a product, for the `mach` or `macl` that follows.
  bool startsWideProduct() const {
    return op == Op::Mul && !isFloat(result.type) && result.kind == Operand::Direct &&
           result.at[0] < int{offsets::accumulators + registerBytes};
  }
};

using Code = std::vector<Instruction>;

} // namespace kgen::sim::xe2
