// #plan.packing: its text, its measures, and what makes one legal.
#include "dialects/plan/IR/Plan.h"

using namespace mlir;

namespace kgen::plan {
namespace {

template <class Enum>
ParseResult parseEnum(AsmParser &parser, Enum &value) {
  FailureOr<Enum> parsed = FieldParser<Enum>::parse(parser);
  value = parsed.value_or(Enum());
  return ParseResult(parsed);
}

ParseResult parseField(AsmParser &parser, SmallVectorImpl<Digit> &digits) {
  Field field{};
  auto parseDigit = [&] {
    Digit &digit = digits.emplace_back(Digit{field, {}, 0});
    return failure(
        parseEnum(parser, digit.coordinate) || parser.parseInteger(digit.radix) ||
        (succeeded(parser.parseOptionalKeyword("by")) && parser.parseInteger(digit.stride)));
  };
  return failure(parseEnum(parser, field) || parser.parseEqual() ||
                 parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, parseDigit));
}

} // namespace

Attribute PackingAttr::parse(AsmParser &parser, Type) {
  FloatType type;
  SmallVector<Digit> digits;
  SMLoc start = parser.getCurrentLocation();
  if (parser.parseLess() || parser.parseType(type) || parser.parseComma() ||
      parser.parseCommaSeparatedList([&] { return parseField(parser, digits); }) ||
      parser.parseGreater())
    return {};
  bool isLegal = succeeded(verify([&] { return parser.emitError(start); }, type, digits));
  return isLegal ? get(parser.getContext(), type, digits) : nullptr;
}

void PackingAttr::print(AsmPrinter &printer) const {
  printer << "<" << getType();
  std::optional<Field> open;
  for (const Digit &digit : getDigits()) {
    if (open != digit.field)
      printer << (open ? "], " : ", ") << stringifyField(digit.field) << " = [";
    else
      printer << ", ";
    open = digit.field;
    printer << stringifyCoordinate(digit.coordinate) << " " << digit.radix;
    if (digit.stride != 1)
      printer << " by " << digit.stride;
  }
  printer << "]>";
}

int64_t PackingAttr::getRadix(std::optional<Field> field,
                              std::optional<Coordinate> coordinate) const {
  int64_t radix = 1;
  for (const Digit &digit : getDigits())
    if (field.value_or(digit.field) == digit.field &&
        coordinate.value_or(digit.coordinate) == digit.coordinate)
      radix *= digit.radix;
  return radix;
}

int64_t PackingAttr::getBytes() const { return getRadix({}) * getType().getWidth() / 8; }

int64_t PackingAttr::getWordStride(Field field) const {
  int64_t bits = getType().getWidth();
  for (const Digit &digit : getDigits().take_until([&](Digit d) { return d.field == field; }))
    bits *= digit.radix;
  return bits / 32;
}

bool PackingAttr::isLoadedAsBlocks() const {
  return getDigits().front().field == Field::Lane && getRadix(Field::Element) > 1;
}

LogicalResult PackingAttr::verify(function_ref<InFlightDiagnostic()> emitError, FloatType type,
                                  ArrayRef<Digit> digits) {
  if (digits.empty() || !(type.isF32() || type.isBF16()))
    return emitError() << "a packing has f32 or bf16 elements, and some digits";
  std::set<Field> closed;
  for (auto [before, digit] : llvm::zip(digits, digits.drop_front())) {
    if (before.field == digit.field)
      continue;
    closed.insert(before.field);
    if (closed.contains(digit.field) || (digit.field <= Field::Lane && before.field > Field::Lane))
      return emitError() << "each field comes once, and element and lane come first";
  }
  std::map<Coordinate, int64_t> covered;
  auto byStride = llvm::to_vector(digits);
  llvm::sort(byStride, [](Digit a, Digit b) { return a.stride < b.stride; });
  for (const Digit &digit : byStride) {
    int64_t &extent = covered.try_emplace(digit.coordinate, 1).first->second;
    if (digit.radix < 2 || digit.stride != extent)
      return emitError() << "the digits of " << stringifyCoordinate(digit.coordinate)
                         << " must each count on from the one below";
    extent *= digit.radix;
  }
  return success();
}

LogicalResult PackingAttr::verifyEncoding(ArrayRef<int64_t> shape, Type,
                                          function_ref<InFlightDiagnostic()> emitError) const {
  int64_t bands = getExtent(Coordinate::Band);
  if (shape.size() != 2 || shape[0] > getExtent(Coordinate::Output) || shape[1] % bands != 0 ||
      shape[1] > bands * getExtent(Coordinate::Column))
    return emitError() << "the packing does not cover the tensor";
  return success();
}

} // namespace kgen::plan
