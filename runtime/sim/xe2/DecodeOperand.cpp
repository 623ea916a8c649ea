#include "runtime/sim/xe2/Decode.h"
#include "runtime/sim/xe2/Floats.h"
#include "runtime/sim/xe2/Scanner.h"

#include <memory>

namespace kgen::sim::xe2 {
namespace {

Type typeNamed(std::string_view name) {
  using enum Type;
  // clang-format off
  return named<Type>(name, {{"ub", UB}, {"b", B}, {"uw", UW}, {"w", W}, {"ud", UD}, {"d", D},
                            {"uq", UQ}, {"q", Q}, {"hf", HF}, {"bf", BF}, {"f", F}, {"df", DF},
                            {"uv", UW}, {"v", W}});
  // clang-format on
}

uint64_t constantBits(Scanner text, Type type) {
  if (!isFloat(type) || text.rest.starts_with("0x")) {
    uint64_t bits = text.number();
    text.expectEnd();
    return bits;
  }
  double sign = text.take("-") ? -1 : 1;
  if (bool quiet = text.take("qnan("); quiet || text.take("snan("))
    return bitsOfFloat(sign * INFINITY, type) | (quiet ? bitsOfFloat(NAN, type) : 0) |
           text.number();
  double value = 0;
  const char *end = std::to_address(text.rest.end());
  if (auto read = std::from_chars(std::to_address(text.rest.begin()), end, value);
      read.ptr != end || read.ec != std::errc())
    text.refuse();
  return bitsOfFloat(sign * value, type);
}

/// Lane n is at element `n / width * rowStride + n % width * stride`.
struct Region {
  uint32_t rowStride = 1;
  uint32_t width = 1;
  uint32_t stride = 0;
  bool addressForEachRow = false;
};

Region readRegion(Scanner &text) {
  Region region;
  if (!text.take("<"))
    return region;
  region.rowStride = text.number();
  if (text.take(",")) {
    region = {0, region.rowStride, static_cast<uint32_t>(text.number()), true};
  } else if (text.take(";")) {
    uint32_t second = text.number();
    if (text.take(","))
      region = {region.rowStride, second, static_cast<uint32_t>(text.number())};
    else if (second != 0) // With three sources, the width is implied.
      region = {region.rowStride, region.rowStride / second, second};
  }
  if (region.width == 0)
    unknown("a region of no width");
  text.expect(">");
  return region;
}

struct Span {
  uint32_t begin;
  uint32_t end;
};

Span readRegister(Scanner &text, uint32_t generalRegisters) {
  using namespace offsets;
  struct File {
    uint32_t begin, registerBytes, end;
  };
  auto file =
      named<File>(text.until("0123456789"),
                  {{"r", {general, registerBytes, general + generalRegisters * registerBytes}},
                   {"acc", {accumulators, registerBytes, address}},
                   {"a", {address, registerBytes, flags}},
                   {"f", {flags, 4, control}},
                   {"cr", {control, 16, control + 4}},
                   {"sr", {state, 16, core}},
                   {"msg", {core, 4, enabled}},
                   {"ce", {enabled, 4, enabled + 4}}});
  return {static_cast<uint32_t>(file.begin + text.number() * file.registerBytes), file.end};
}

bool hasStride(const Operand &operand, uint32_t lanes, uint32_t bytes) {
  for (uint32_t lane = 1; lane < lanes; ++lane)
    if (operand.at[lane] != operand.at[0] + static_cast<int>(lane * bytes))
      return false;
  return true;
}

} // namespace

Operand decodeOperand(std::string_view whole, uint32_t lanes, uint32_t generalRegisters) {
  Operand operand;
  size_t colon = whole.rfind(':');
  std::string_view typeName = colon == whole.npos ? "ub" : whole.substr(colon + 1);
  operand.type = typeNamed(typeName);
  Scanner text{whole.substr(0, colon)};
  const Scanner constant = text;
  if (text.rest.starts_with("null"))
    return operand;

  operand.negated = text.take("-");
  operand.inverted = text.take("~");
  operand.absolute = text.take("(abs)");
  if (text.atDigit() || text.take("inf") || text.rest.find("nan(") != whole.npos)
    return {.kind = typeName.ends_with('v') ? Operand::Nibbles : Operand::Constant,
            .type = operand.type,
            .bits = constantBits(constant, operand.type)};

  uint32_t size = bytesOf(operand.type);
  Span span{0, UINT32_MAX};
  if (text.take("r[a0.")) {
    operand.kind = Operand::Indirect;
    operand.firstAddress = text.number();
    if (text.take(","))
      span.begin = text.number();
    text.expect("]");
  } else {
    operand.kind = Operand::Direct;
    span = readRegister(text, generalRegisters);
    // An `mme` holds more exponent bits, which no operand that takes that route needs here.
    if (text.take(".mme") || text.take(".nomme"))
      text.until("<");
    else if (text.take("."))
      span.begin += text.number() * size;
  }
  Region region = readRegion(text);
  text.expectEnd();
  if (region.addressForEachRow)
    operand.lanesPerAddress = region.width;
  for (uint32_t lane = 0; lane < lanes; ++lane) {
    uint32_t element = lane / region.width * region.rowStride + lane % region.width * region.stride;
    uint32_t at = span.begin + element * size;
    if (operand.kind == Operand::Direct && at + size > span.end)
      throw Fault{"an operand lies outside its registers"};
    operand.at[lane] = static_cast<int16_t>(at);
  }
  operand.shape = hasStride(operand, lanes, size) ? Operand::Packed
                  : hasStride(operand, lanes, 0)  ? Operand::Same
                                                  : Operand::Scattered;
  return operand;
}

} // namespace kgen::sim::xe2
