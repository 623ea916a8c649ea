#include "codegen/ref/Expression.h"

using namespace mlir;

namespace kgen::codegen::ref {
namespace {

Expression spellFloat(const APFloat &number) {
  float value = number.convertToFloat();
  if (number.isNaN())
    return {"float_of_bits(0x7fc00000)"};
  if (number.isInfinity())
    return {value < 0 ? "-infinity()" : "infinity()", value < 0};
  std::string digits = fmt::format("{}", value);
  bool looksIntegral = digits.find_first_of(".e") == std::string::npos;
  return {digits + (looksIntegral ? ".0f" : "f"), number.isNegative()};
}

Expression spellInteger(const APInt &number) {
  unsigned bits = number.getBitWidth();
  if (bits == 1)
    return {number.isOne() ? "true" : "false"};
  if (bits < 32)
    return {std::to_string(number.getZExtValue())};
  if (number.isMinSignedValue() || number.isMaxSignedValue())
    return {fmt::format("INT{}_{}", bits, number.isNegative() ? "MIN" : "MAX")};
  int64_t value = number.getSExtValue();
  // A negated hexadecimal literal could be unsigned.
  std::string digits =
      value < 32767 || value % 1000 == 0 ? std::to_string(value) : fmt::format("{:#x}", value);
  return {bits == 64 ? fmt::format("int64_t{{{}}}", digits) : digits, bits == 32 && value < 0};
}

/// $0, $1 and $2 stand for the operands, and $t for the result's type.
StringRef patternOf(Operation *op) {
  static const llvm::StringMap<StringRef> patterns{{"arith.addf", "$0 + $1"},
                                                   {"arith.subf", "$0 - $1"},
                                                   {"arith.mulf", "$0 * $1"},
                                                   {"arith.divf", "$0 / $1"},
                                                   {"arith.negf", "-$0"},
                                                   {"arith.addi", "wrap_add($0, $1)"},
                                                   {"arith.subi", "wrap_sub($0, $1)"},
                                                   {"arith.muli", "wrap_mul($0, $1)"},
                                                   {"arith.divsi", "$0 / $1"},
                                                   {"arith.divui", "$0 / $1"},
                                                   {"arith.remui", "$0 % $1"},
                                                   {"arith.andi", "$0 & $1"},
                                                   {"arith.ori", "$0 | $1"},
                                                   {"arith.xori", "$0 ^ $1"},
                                                   {"arith.shli", "shift_left($0, $1)"},
                                                   {"arith.shrui", "shift_right($0, $1)"},
                                                   {"arith.shrsi", "$0 >> $1"},
                                                   {"arith.maxsi", "larger($0, $1)"},
                                                   {"arith.minsi", "smaller($0, $1)"},
                                                   {"arith.select", "$0 ? $1 : $2"},
                                                   {"arith.extsi", "static_cast<$t>($0)"},
                                                   {"arith.extui", "static_cast<$t>($0)"},
                                                   {"arith.trunci", "static_cast<$t>($0)"},
                                                   {"arith.sitofp", "static_cast<$t>($0)"},
                                                   {"arith.fptosi", "static_cast<$t>($0)"},
                                                   {"math.absf", "fabsf($0)"},
                                                   {"math.exp", "expf($0)"},
                                                   {"math.log", "logf($0)"},
                                                   {"math.exp2", "exp2f($0)"},
                                                   {"math.log2", "log2f($0)"},
                                                   {"math.log1p", "log1pf($0)"},
                                                   {"math.sqrt", "sqrtf($0)"},
                                                   {"math.tanh", "tanhf($0)"},
                                                   {"math.erf", "erff($0)"},
                                                   {"math.sin", "sinf($0)"},
                                                   {"math.cos", "cosf($0)"},
                                                   {"math.floor", "floorf($0)"},
                                                   {"math.roundeven", "nearbyintf($0)"}};
  bool isBoolean = op->getResult(0).getType().isInteger(1);
  auto flags = dyn_cast<arith::ArithIntegerOverflowFlagsInterface>(op);
  if (flags && flags.hasNoSignedWrap())
    return isa<arith::AddIOp>(op) ? "$0 + $1" : (isa<arith::SubIOp>(op) ? "$0 - $1" : "$0 * $1");
  if (isBoolean && isa<arith::XOrIOp>(op))
    return matchPattern(op->getOperand(1), m_One()) ? "!$0" : "$0 != $1";
  if (isBoolean && isa<arith::AndIOp, arith::OrIOp>(op))
    return isa<arith::AndIOp>(op) ? "$0 && $1" : "$0 || $1";
  if (isa<arith::ExtUIOp>(op) && op->getOperand(0).getType().isInteger(32))
    return "int64_t{static_cast<uint32_t>($0)}";
  if (isa<arith::BitcastOp>(op))
    return op->getResult(0).getType().isF32() ? "float_of_bits($0)" : "bits_of($0)";
  if (isa<arith::CmpFOp, arith::CmpIOp>(op)) {
    auto real = dyn_cast<arith::CmpFOp>(op);
    StringRef predicate = real ? stringifyEnum(real.getPredicate())
                               : stringifyEnum(cast<arith::CmpIOp>(op).getPredicate());
    static const llvm::StringMap<StringRef> comparisons{
        {"lt", "$0 < $1"},  {"le", "$0 <= $1"}, {"gt", "$0 > $1"},   {"ge", "$0 >= $1"},
        {"eq", "$0 == $1"}, {"ne", "$0 != $1"}, {"no", "is_nan($0)"}};
    return comparisons.lookup(predicate.take_back(2));
  }
  return patterns.lookup(op->getName().getStringRef());
}

bool isReserved(StringRef name) {
  static const std::set<StringRef> words = [] {
    SmallVector<StringRef> list;
    StringRef(
        "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t "
        "char16_t char32_t class co_await co_return co_yield compl concept const const_cast "
        "consteval constexpr constinit continue decltype default delete do double dynamic_cast "
        "else enum explicit export extern false float for friend goto if inline int long mutable "
        "namespace new noexcept not not_eq nullptr operator or or_eq private protected public "
        "register reinterpret_cast requires return short signed sizeof static static_assert "
        "static_cast struct switch template this thread_local throw true try typedef typeid "
        "typename typeof union unsigned using virtual void volatile wchar_t while xor xor_eq "
        "errno linux unix math_errhandling stdin stdout stderr uint8_t uint16_t int32_t uint32_t "
        "int64_t uint64_t fabsf expf logf log1pf sqrtf tanhf erff sinf cosf floorf nearbyintf "
        "float_of_bits bits_of infinity is_nan wrap_add wrap_sub wrap_mul shift_left shift_right "
        "larger smaller exp2f log2f")
        .split(list, ' ');
    return std::set(list.begin(), list.end());
  }();
  // Anything that starts with a capital or an underscore might be a macro.
  return words.contains(name) || !llvm::isLower(name.front());
}

} // namespace

const char *const primitives = R"(inline float float_of_bits(int32_t bits) {
  float x;
  memcpy(&x, &bits, sizeof x);
  return x;
}
inline int32_t bits_of(float x) {
  int32_t bits;
  memcpy(&bits, &x, sizeof bits);
  return bits;
}
inline float infinity() { return float_of_bits(0x7f800000); }
inline bool is_nan(float x) { return (bits_of(x) & 0x7fffffff) > 0x7f800000; }
template <class T> T larger(T a, T b) { return a > b ? a : b; }
template <class T> T smaller(T a, T b) { return a < b ? a : b; }
template <class T> T wrap_add(T a, T b) { return T(uint64_t(a) + uint64_t(b)); }
template <class T> T wrap_sub(T a, T b) { return T(uint64_t(a) - uint64_t(b)); }
template <class T> T wrap_mul(T a, T b) { return T(uint64_t(a) * uint64_t(b)); }
template <class T> T shift_left(T a, T n) { return T(uint64_t(a) << n); }
inline int32_t shift_right(int32_t a, int32_t n) { return int32_t(uint32_t(a) >> n); }
)";

std::string spellType(Type type) {
  if (type.isF32())
    return "float";
  unsigned bits = type.getIntOrFloatBitWidth();
  return bits == 1 ? "bool" : fmt::format("{}int{}_t", bits < 32 ? "u" : "", bits);
}

Expression spell(Operation *op, ArrayRef<Expression> operands) {
  if (auto constant = dyn_cast<arith::ConstantOp>(op)) {
    auto real = dyn_cast<FloatAttr>(constant.getValue());
    return real ? spellFloat(real.getValue())
                : spellInteger(cast<IntegerAttr>(constant.getValue()).getValue());
  }
  StringRef pattern = patternOf(op);
  if (pattern.empty())
    llvm::reportFatalInternalError("no C++ for " + op->getName().getStringRef());
  Expression result{"", !pattern.contains('(')};
  for (size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] != '$')
      result.text += pattern[at];
    else if (pattern[++at] == 't')
      result.text += spellType(op->getResult(0).getType());
    else
      result.text += result.isCompound ? operands[pattern[at] - '0'].asOperand()
                                       : operands[pattern[at] - '0'].text;
  }
  return result;
}

std::string Names::claim(StringRef wanted) {
  std::string stem = isReserved(wanted) ? "the_" + wanted.ltrim('_').str() : wanted.str();
  std::string name = stem;
  while (!taken.insert(name).second)
    name = fmt::format("{}{}", stem, ++nextSuffix[stem]);
  return name;
}

} // namespace kgen::codegen::ref
