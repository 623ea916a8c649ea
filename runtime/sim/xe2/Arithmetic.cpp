#include "runtime/sim/xe2/Arithmetic.h"

#include "runtime/sim/xe2/Floats.h"

#include <cfenv>

namespace kgen::sim::xe2 {
namespace {

/// Integers are computed exactly, whatever their types, and then wrapped or saturated.
using Exact = __int128;

Exact integerValue(uint64_t bits, Type type) {
  uint32_t unused = 64 - 8 * bytesOf(type);
  if (isSigned(type))
    return static_cast<int64_t>(bits << unused) >> unused;
  return bits << unused >> unused;
}

Exact saturate(Exact value, Type type) {
  Exact limit = Exact{1} << (8 * bytesOf(type) - isSigned(type));
  return std::clamp(value, isSigned(type) ? -limit : 0, limit - 1);
}

template <class T>
bool holds(Condition condition, T a, T b) {
  switch (condition) {
  case Condition::Eq:
    return a == b;
  case Condition::Ne:
    return a != b;
  case Condition::Lt:
    return a < b;
  case Condition::Le:
    return a <= b;
  case Condition::Gt:
    return a > b;
  case Condition::Ge:
    return a >= b;
  default:
    unknown("this condition");
  }
}

/// `lt` is a minimum and `ge` a maximum, which pass over a NaN and put -0 before 0.
bool selectsFirst(Condition condition, double a, double b) {
  if (condition != Condition::Lt && condition != Condition::Ge)
    return !std::isunordered(a, b) && holds(condition, a, b);
  if (std::isnan(a) || std::isnan(b))
    return !std::isnan(a);
  if (a == 0 && b == 0)
    return holds(condition, std::copysign(1, a), std::copysign(1, b));
  return holds(condition, a, b);
}

bool selectsFirst(Condition condition, Exact a, Exact b) { return holds(condition, a, b); }

uint64_t applyTruthTable(uint32_t table, uint64_t a, uint64_t b, uint64_t c) {
  uint64_t result = 0;
  forEachLane(table, [&](uint32_t row) {
    result |= (row & 1 ? a : ~a) & (row & 2 ? b : ~b) & (row & 4 ? c : ~c);
  });
  return result;
}

uint32_t reverseBits(uint32_t bits) {
  uint32_t reversed = 0;
  forEachLane(bits, [&](uint32_t bit) { reversed |= 0x80000000U >> bit; });
  return reversed;
}

/// Gives the host the rounding mode of the thread's control register.
class Rounding {
public:
  explicit Rounding(uint32_t control) : mode(control >> 4 & 3) {
    constexpr uint32_t keepsDenormals = 0x4c0;
    constexpr uint32_t alternativeFloats = 1;
    if ((control & (keepsDenormals | alternativeFloats)) != keepsDenormals)
      unknown("this floating-point mode");
    if (mode)
      std::fesetround(std::array{FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}[mode]);
  }
  ~Rounding() {
    if (mode)
      std::fesetround(FE_TONEAREST);
  }
  Rounding(const Rounding &) = delete;
  Rounding &operator=(const Rounding &) = delete;

private:
  uint32_t mode;
};

/// One execution of one instruction. Every source is read before anything is written.
class Computation {
public:
  Computation(const Instruction &instruction, Mask enabled, Registers &registers)
      : instruction(instruction), registers(registers), type(instruction.result.type),
        lanes(instruction.lanes), predicate(registers.predicate(instruction)),
        mask(instruction.op == Op::Sel ? enabled : enabled & predicate) {}

  void run(MathError mathError) {
    if (!mask || isFiller())
      return;
    for (uint32_t index = 0; index < instruction.sourceCount; ++index)
      registers.read(instruction.sources[index], lanes, mask, bits[index]);
    if (onlyMovesBits()) {
      if (instruction.op == Op::Sel)
        forEachLane(mask & ~predicate, [&](uint32_t lane) { bits[0][lane] = bits[1][lane]; });
      return registers.write(instruction.result, mask, bits[0]);
    }
    if (isFloat(instruction.sources[0].type))
      onFloats(mathError);
    else
      onIntegers();
    registers.write(instruction.result, mask, result);
    if (instruction.condition != Condition::None && !selects())
      registers.setFlags(instruction, mask, flags);
  }

private:
  bool selects() const { return instruction.op == Op::Sel || instruction.op == Op::Csel; }

  /// The compiler adds null to null where it needs an instruction that does nothing.
  bool isFiller() const {
    return instruction.op == Op::Add && instruction.result.kind == Operand::Null &&
           instruction.condition == Condition::None;
  }

  /// The compiler moves any data as floats, so these must not touch a NaN.
  bool onlyMovesBits() const {
    if ((instruction.op != Op::Mov && instruction.op != Op::Sel) || instruction.saturates ||
        instruction.condition != Condition::None)
      return false;
    return std::all_of(
        instruction.sources.begin(), instruction.sources.begin() + instruction.sourceCount,
        [&](const Operand &source) { return source.type == type && !source.isModified(); });
  }

  template <class T>
  void convertSources(std::array<Lanes<T>, 3> &values) const {
    constexpr bool floats = std::is_same_v<T, double>;
    for (uint32_t index = 0; index < instruction.sourceCount; ++index) {
      const Operand &source = instruction.sources[index];
      const Type from = source.type;
      if (isFloat(from) != floats)
        unknown("a mix of integer and float sources");
      Lanes<T> &value = values[index];
      for (uint32_t lane = 0; lane < lanes; ++lane)
        if constexpr (floats)
          value[lane] = floatValue(bits[index][lane], from);
        else
          value[lane] = integerValue(bits[index][lane], from);
      for (uint32_t lane = 0; source.isModified() && lane < lanes; ++lane) {
        T &x = value[lane];
        if constexpr (floats)
          x = source.absolute ? std::abs(x) : x;
        else
          x = source.inverted ? ~x : source.absolute && x < 0 ? -x : x;
        x = source.negated ? -x : x;
      }
    }
  }

  template <class T, class Function>
  void each(Lanes<T> &out, Function function) const {
    for (uint32_t lane = 0; lane < lanes; ++lane)
      out[lane] = function(lane);
  }

  /// Computes what is the same for integers and floats, in place of the first source.
  template <class T>
  bool computeCommon(std::array<Lanes<T>, 3> &values) const {
    Lanes<T> &a = values[0], &b = values[1], &c = values[2];
    Condition condition = instruction.condition;
    switch (instruction.op) {
    case Op::Mov:
      return true;
    case Op::Add:
      each(a, [&](uint32_t n) { return a[n] + b[n]; });
      return true;
    case Op::Mul:
      each(a, [&](uint32_t n) { return a[n] * b[n]; });
      return true;
    case Op::Sel:
      each(a, [&](uint32_t n) {
        bool first =
            condition == Condition::None ? predicate >> n & 1 : selectsFirst(condition, a[n], b[n]);
        return first ? a[n] : b[n];
      });
      return true;
    case Op::Csel:
      each(a, [&](uint32_t n) { return holds(condition, c[n], T{0}) ? a[n] : b[n]; });
      return true;
    default:
      return false;
    }
  }

  template <class T>
  void compare(const Lanes<T> &a, const Lanes<T> &b) {
    for (uint32_t lane = 0; lane < lanes; ++lane) {
      bool is = holds(instruction.condition, a[lane], b[lane]);
      flags |= Mask{is} << lane;
      result[lane] = is ? UINT64_MAX : 0;
    }
  }

  /// A condition on any other instruction compares its final result with zero.
  void flagResults() {
    Condition condition = instruction.condition;
    if (condition == Condition::None || condition == Condition::EarlyOut || selects())
      return;
    for (uint32_t lane = 0; lane < lanes; ++lane)
      flags |= Mask{isFloat(type) ? holds(condition, floatValue(result[lane], type), 0.0)
                                  : holds(condition, integerValue(result[lane], type), Exact{0})}
               << lane;
  }

  uint64_t floatResult(double value) const {
    if (instruction.saturates)
      value = value > 0 ? std::min(value, 1.0) : 0;
    return bitsOfFloat(value, type);
  }

  void onFloats(MathError mathError) {
    std::array<Lanes<double>, 3> values;
    convertSources(values);
    Lanes<double> &a = values[0];
    if (instruction.op == Op::Cmp)
      return compare(a, values[1]);
    Rounding rounding(registers.get<uint32_t>(offsets::control));
    if (!computeCommon(values))
      computeFloats(a, values[1], values[2], mathError);
    if (isFloat(type))
      each(result, [&](uint32_t n) { return floatResult(a[n]); });
    else
      each(result, [&](uint32_t n) {
        return saturate(std::isnan(a[n]) ? 0 : static_cast<Exact>(std::clamp(a[n], -1e20, 1e20)),
                        type);
      });
    flagResults();
  }

  void computeFloats(Lanes<double> &a, const Lanes<double> &b, const Lanes<double> &c,
                     MathError mathError) {
    switch (Op op = instruction.op) {
    case Op::Mad:
      if (type == Type::F) // Rounding first to a double would round twice.
        return each(a, [&](uint32_t n) { return std::fmaf(b[n], c[n], a[n]); });
      return each(a, [&](uint32_t n) { return std::fma(b[n], c[n], a[n]); });
    case Op::Frc:
      return each(a, [&](uint32_t n) { return a[n] - std::floor(a[n]); });
    case Op::Rndd:
      return each(a, [&](uint32_t n) { return std::floor(a[n]); });
    case Op::Rndu:
      return each(a, [&](uint32_t n) { return std::ceil(a[n]); });
    case Op::Rndz:
      return each(a, [&](uint32_t n) { return std::trunc(a[n]); });
    case Op::Rnde:
      return each(a, [&](uint32_t n) { return ::roundeven(a[n]); });
    case Op::StartDivision:
    case Op::StartRoot:
      return each(a, [&](uint32_t n) {
        Start start = op == Op::StartRoot ? startRoot(a[n], type) : startDivision(a[n], b[n], type);
        flags |= Mask{start.isFinal} << n;
        return start.value;
      });
    default:
      if (!isMath(op))
        unknown("this instruction on floats");
      return each(a, [&](uint32_t n) { return mathFunction(op, a[n], type, mathError); });
    }
  }

  void onIntegers() {
    std::array<Lanes<Exact>, 3> values;
    convertSources(values);
    Lanes<Exact> &a = values[0];
    if (instruction.op == Op::Cmp)
      return compare(a, values[1]);
    if (!computeCommon(values))
      computeIntegers(a, values[1], values[2]);
    if (isFloat(type)) {
      Rounding rounding(registers.get<uint32_t>(offsets::control));
      each(result, [&](uint32_t n) {
        return floatResult(type == Type::F ? static_cast<float>(a[n]) : static_cast<double>(a[n]));
      });
    } else if (instruction.saturates) {
      each(result, [&](uint32_t n) { return saturate(a[n], type); });
    } else {
      each(result, [&](uint32_t n) { return a[n]; });
    }
    if (instruction.startsWideProduct())
      forEachLane(mask, [&](uint32_t n) { wideAccumulator(n) = static_cast<int64_t>(a[n]); });
    flagResults();
  }

  /// A lane uses the word of the accumulator that lies where its result does in a register.
  uint32_t accumulatorWord(uint32_t lane) const {
    return (instruction.result.at[0] % registerBytes / 4 + lane) % mostLanes;
  }
  int64_t &wideAccumulator(uint32_t lane) {
    return registers.wideAccumulator[accumulatorWord(lane)];
  }
  void setAccumulator(uint32_t lane, uint32_t value) {
    if (mask >> lane & 1)
      registers.set(offsets::accumulators + 4 * accumulatorWord(lane), value);
  }

  void computeIntegers(Lanes<Exact> &a, const Lanes<Exact> &b, const Lanes<Exact> &c) {
    const std::array<Operand, 3> &sources = instruction.sources;
    switch (Op op = instruction.op) {
    case Op::Add3:
      return each(a, [&](uint32_t n) { return a[n] + b[n] + c[n]; });
    case Op::Avg:
      return each(a, [&](uint32_t n) { return (a[n] + b[n] + 1) >> 1; });
    case Op::Mad:
      return each(a, [&](uint32_t n) { return a[n] + b[n] * c[n]; });
    case Op::Addc:
    case Op::Subb:
      return each(a, [&](uint32_t n) {
        Exact whole = op == Op::Addc ? a[n] + b[n] : a[n] - b[n];
        setAccumulator(n, whole >> 32 != 0);
        return whole;
      });
    case Op::Macl:
    case Op::Mach:
      // The `mul` before it has multiplied by the low half.
      return each(a, [&](uint32_t n) {
        Exact whole = wideAccumulator(n) + a[n] * (b[n] & ~Exact{0xffff});
        setAccumulator(n, static_cast<uint32_t>(whole));
        return op == Op::Mach ? whole >> 32 : whole;
      });
    case Op::Dp4a:
      return each(a, [&](uint32_t n) {
        auto byte = [&](int source, int index) {
          return integerValue(bits[source][n] >> 8 * index,
                              isSigned(sources[source].type) ? Type::B : Type::UB);
        };
        Exact sum = a[n];
        for (int index = 0; index < 4; ++index)
          sum += byte(1, index) * byte(2, index);
        return sum;
      });
    default:
      return computeBits(a, b, c);
    }
  }

  void computeBits(Lanes<Exact> &a, const Lanes<Exact> &b, const Lanes<Exact> &c) const {
    uint32_t sourceBits = 8 * bytesOf(instruction.sources[0].type);
    uint32_t width = std::max({32U, sourceBits, 8 * bytesOf(type)});
    auto count = [&](uint32_t n) { return static_cast<uint32_t>(b[n]) & (width - 1); };
    switch (Op op = instruction.op) {
    case Op::And:
      return each(a, [&](uint32_t n) { return a[n] & b[n]; });
    case Op::Or:
      return each(a, [&](uint32_t n) { return a[n] | b[n]; });
    case Op::Xor:
      return each(a, [&](uint32_t n) { return a[n] ^ b[n]; });
    case Op::Not:
      return each(a, [&](uint32_t n) { return ~a[n]; });
    case Op::Bfn:
      return each(
          a, [&](uint32_t n) { return applyTruthTable(instruction.parameter, a[n], b[n], c[n]); });
    case Op::Shl:
      return each(a, [&](uint32_t n) { return a[n] << count(n); });
    case Op::Shr:
      return each(a, [&](uint32_t n) {
        return integerValue(a[n], sourceBits == 64 ? Type::UQ : Type::UD) >> count(n);
      });
    case Op::Asr:
      return each(a, [&](uint32_t n) { return a[n] >> count(n); });
    case Op::Rol:
    case Op::Ror:
      return each(a, [&](uint32_t n) {
        uint32_t left = (op == Op::Rol ? count(n) : -count(n)) % sourceBits;
        return Exact{bits[0][n]} << left | Exact{bits[0][n]} >> (sourceBits - left);
      });
    case Op::Bfrev:
      return each(a, [&](uint32_t n) { return reverseBits(a[n]); });
    case Op::Cbit:
      return each(a, [&](uint32_t n) { return std::popcount(static_cast<uint32_t>(a[n])); });
    case Op::Lzd:
      return each(a, [&](uint32_t n) { return std::countl_zero(static_cast<uint32_t>(a[n])); });
    case Op::Fbl:
      return each(a, [&](uint32_t n) {
        return a[n] == 0 ? -1 : std::countr_zero(static_cast<uint32_t>(a[n]));
      });
    default:
      unknown("this instruction on integers");
    }
  }

  const Instruction &instruction;
  Registers &registers;
  const Type type;
  const uint32_t lanes;
  const Mask predicate;
  const Mask mask;
  std::array<Lanes<uint64_t>, 3> bits;
  Lanes<uint64_t> result;
  Mask flags = 0;
};

} // namespace

void compute(const Instruction &instruction, Mask enabled, MathError mathError,
             Registers &registers) {
  Computation(instruction, enabled, registers).run(mathError);
}

} // namespace kgen::sim::xe2
