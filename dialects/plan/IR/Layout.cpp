// #plan.layout: its text, and what makes one legal.
#include "dialects/plan/IR/Plan.h"

using namespace mlir;
using llvm::divideCeilSigned;

namespace kgen::plan {
namespace {

constexpr std::pair<StringLiteral, int64_t Axis::*> levels[] = {{"vector", &Axis::vector},
                                                                {"lane", &Axis::lanes},
                                                                {"group", &Axis::groups},
                                                                {"register", &Axis::registers},
                                                                {"loop", &Axis::turns}};

ParseResult parseAxis(AsmParser &parser, Axis &axis) {
  const auto *next = std::begin(levels);
  auto parseDigit = [&]() -> ParseResult {
    for (; next != std::end(levels); ++next)
      if (succeeded(parser.parseOptionalKeyword(next->first)))
        return parser.parseInteger(axis.*next++->second);
    return parser.emitError(parser.getCurrentLocation(),
                            "expected vector, lane, group, register or loop, in that order");
  };
  return failure(parser.parseInteger(axis.length) || parser.parseEqual() ||
                 parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, parseDigit));
}

} // namespace

LayoutAttr LayoutAttr::streamed(MLIRContext *context, Axis rows, Axis columns) {
  for (Axis *axis : {&rows, &columns})
    axis->turns = divideCeilSigned(axis->length, axis->span());
  return rows.span() * rows.turns == 1 ? get(context, columns) : get(context, {rows, columns});
}

LayoutAttr LayoutAttr::held(MLIRContext *context, int64_t size, int64_t lanes) {
  return get(context,
             Axis{.length = size, .lanes = lanes, .registers = divideCeilSigned(size, lanes)});
}

Attribute LayoutAttr::parse(AsmParser &parser, Type) {
  SmallVector<Axis> axes;
  SMLoc start = parser.getCurrentLocation();
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::LessGreater,
                                     [&] { return parseAxis(parser, axes.emplace_back()); }))
    return {};
  bool isLegal = succeeded(verify([&] { return parser.emitError(start); }, axes));
  return isLegal ? get(parser.getContext(), axes) : nullptr;
}

void LayoutAttr::print(AsmPrinter &printer) const {
  printer << "<";
  llvm::interleaveComma(getAxes(), printer, [&](const Axis &axis) {
    llvm::ListSeparator comma;
    printer << axis.length << " = [";
    for (auto [name, radix] : levels)
      if (axis.*radix != Axis().*radix)
        printer << StringRef(comma) << name << " " << axis.*radix;
    printer << "]";
  });
  printer << ">";
}

LogicalResult LayoutAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                 ArrayRef<Axis> axes) {
  if (axes.empty() || axes.size() > 2)
    return emitError() << "a layout has one or two axes";
  for (const Axis &axis : axes) {
    if (std::min({axis.length, axis.vector, axis.lanes, axis.groups, axis.registers}) < 1)
      return emitError() << "a length and a radix must be positive";
    if (!llvm::isPowerOf2_64(axis.lanes))
      return emitError() << "a layout's lanes must be a power of two";
    if (axis.length % axis.vector != 0)
      return emitError() << "vector " << axis.vector << " does not divide " << axis.length;
    if (axis.turns == 0 && (axes.size() > 1 || axis.vector * axis.groups > 1))
      return emitError() << "a layout with no loop has one axis, of lanes and registers";
    int64_t highest = axis.turns ? axis.turns : axis.registers;
    int64_t needed = divideCeilSigned(axis.length, axis.turns ? axis.span() : axis.lanes);
    if (highest != needed)
      return emitError() << "the highest digit must have radix " << needed << " to cover "
                         << axis.length;
  }
  if (axes.size() > 1 && axes.front().vector * axes.front().groups > 1)
    return emitError() << "only the last axis has vectors or groups";
  return success();
}

LogicalResult LayoutAttr::verifyEncoding(ArrayRef<int64_t> shape, Type,
                                         function_ref<InFlightDiagnostic()> emitError) const {
  int64_t size = getRows().length * getColumns().length;
  if (size != llvm::product_of(shape))
    return emitError() << "the layout has " << size << " elements, and the tensor "
                       << llvm::product_of(shape);
  return success();
}

} // namespace kgen::plan
