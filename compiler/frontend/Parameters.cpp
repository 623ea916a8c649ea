#include "compiler/frontend/Parameters.h"

#include "compiler/frontend/Limits.h"

#include "llvm/ADT/StringExtras.h"

#include <fmt/format.h>

namespace kgen::frontend {
namespace {

std::string_view categoryOf(const Operand &parameter) {
  if (parameter.form == Operand::Form::Type)
    return "a type";
  return parameter.kind == Kind::Boolean ? "true or false" : "a number";
}

struct Binder {
  /// A value, or the two ends of a range.
  struct Item {
    Operand first;
    std::optional<int64_t> last;

    std::string spell() const {
      return last ? fmt::format("{}..{}", first.spell(), *last) : first.spell();
    }
  };

  Operand evaluate(const Expression &expression, bool mayBeSize) const {
    Operand value = evaluator.evaluate(expression, scope);
    if (value.form == Operand::Form::TokenAxis)
      value.asValue();
    if (value.formula && !mayBeSize)
      fail(Problem::NotConstant, expression.at, "a list or a range cannot depend on a range",
           "use require to relate the two");
    if (!value.isConstant() && !value.formula && value.form != Operand::Form::Type)
      fail(Problem::NotConstant, expression.at,
           "a parameter is a constant number, true, false or a type");
    return value;
  }

  Item evaluate(const Choices::Item &item, bool isAlone) const {
    Item result{evaluate(item.first, isAlone), {}};
    if (!item.last)
      return result;
    int64_t least = result.first.asConstantInteger("the start of a range");
    result.last = evaluate(*item.last, false).asConstantInteger("the end of a range");
    if (least < 0 || *result.last < least)
      fail(Problem::Range, item.first.at,
           fmt::format("the range {} is empty or negative", result.spell()),
           "it includes both ends, as in 1..16384");
    if (*result.last > limits::elements)
      fail(Problem::Limit, item.last->at, "this range passes the limit of 2^31");
    return result;
  }

  /// Holds all the values to one sort. That is the default's, if it starts with a plain literal or
  /// name. Others are not evaluated, since they may be invalid for the parameters before them.
  std::vector<Item> evaluate(const Parameter &parameter, const Choices &choices) const {
    std::vector<Item> items;
    items.reserve(choices.items.size());
    for (const Choices::Item &item : choices.items)
      items.push_back(evaluate(item, !choices.areOpen()));
    const Expression &usual = parameter.fallback.items.front().first;
    Operand model = usual.terms.size() > 1 ? items.front().first : evaluate(usual, true);
    Kind kind = model.kind;
    for (const Item &item : items) {
      if (categoryOf(item.first) != categoryOf(model))
        fail(Problem::KindMismatch, item.first.at,
             fmt::format("the parameter {} takes {}, such as {}", parameter.name.text,
                         categoryOf(model), model.spell()));
      kind = std::max(kind, item.first.kind);
    }
    for (Item &item : items) {
      if (item.last && kind == Kind::Float)
        fail(Problem::KindMismatch, item.first.at,
             fmt::format("a range holds integers, but {} is a float", parameter.name.text),
             "declare it as a scalar input instead");
      if (item.first.isValue())
        item.first = emitter.promote(item.first, kind);
    }
    return items;
  }

  Operand narrow(Name name, const Item &item, const Setting &setting, OpenParameter &open,
                 int64_t index) const {
    int64_t multiple = setting.multiple;
    open.least = item.first.constant.integer;
    open.most = std::min(*item.last, setting.most);
    if (llvm::divideCeilSigned(open.least, multiple) > open.most / multiple)
      fail(Problem::Requirement, item.first.at, setting.whyMultiple,
           fmt::format("here {} = {}", name.text, item.spell()));
    std::string text(name.text);
    Size raw = Size::parameter(index, text, open.least, open.most);
    emitter.expect(equals(remainder(raw, multiple), 0), Problem::Requirement,
                   [&] { return setting.whyMultiple; });
    return emitter.ofSize(Size::parameter(index, text, open.least, open.most, multiple));
  }

  Emitter &emitter;
  SymbolicEvaluator &evaluator;
  const Scope &scope;
};

OpenParameter describeOpen(size_t number, const Choices &choices,
                           llvm::ArrayRef<Binder::Item> items, const Operand &value) {
  std::string built =
      llvm::join(llvm::map_to_vector(items, std::mem_fn(&Binder::Item::spell)), ", ");
  bool isType = value.form == Operand::Form::Type;
  int64_t bits = isType ? static_cast<int64_t>(value.type) : std::bit_cast<int64_t>(value.constant);
  kgen_parameter_kind kind = isType                        ? KGEN_PARAMETER_TYPE
                             : value.kind == Kind::Float   ? KGEN_PARAMETER_FLOAT
                             : value.kind == Kind::Boolean ? KGEN_PARAMETER_BOOLEAN
                                                           : KGEN_PARAMETER_INTEGER;
  if (bits == KGEN_UNSET)
    fail(Problem::Range, value.at,
         fmt::format("a list cannot hold {}, which stands for a parameter that is not set",
                     value.spell()));
  return {number, kind, bits, bits, choices.isList ? "[" + built + "]" : built};
}

} // namespace

const Choices &choicesOf(const Parameter &parameter, const Overrides &overrides) {
  auto given = overrides.find(parameter.name.text);
  return given == overrides.end() ? parameter.fallback : given->second;
}

BoundParameters bindParameters(Emitter &emitter, SymbolicEvaluator &evaluator, const Scope &scope,
                               const Kernel &kernel, const Overrides &overrides,
                               llvm::ArrayRef<Setting> settings,
                               llvm::function_ref<void(Name, const Operand &)> declare) {
  Binder binder{emitter, evaluator, scope};
  BoundParameters bound;
  llvm::SmallVector<mlir::NamedAttribute> spellings;
  for (auto [number, parameter, setting] : llvm::enumerate(kernel.parameters, settings)) {
    const Choices &choices = choicesOf(parameter, overrides);
    std::vector<Binder::Item> items = binder.evaluate(parameter, choices);
    const Binder::Item &item = items[setting.item];
    Operand value = item.first;
    std::string spelling = value.spell();
    if (choices.areOpen())
      bound.open.push_back(describeOpen(number, choices, items, value));
    if (bound.open.size() > KGEN_MOST_PARAMETERS)
      fail(Problem::Limit, parameter.name.at,
           "this passes the limit of 32 parameters with a list or a range");
    if (item.last) {
      OpenParameter &open = bound.open.back();
      value = binder.narrow(parameter.name, item, setting, open, std::ssize(bound.open) - 1);
      spelling = fmt::format("{}..{}{}", open.least, open.most,
                             setting.multiple > 1 ? fmt::format(" by {}", setting.multiple) : "");
    }
    declare(parameter.name, value);
    spellings.emplace_back(parameter.name.text, emitter.builder.getStringAttr(spelling));
  }
  bound.spellings = emitter.builder.getDictionaryAttr(spellings);
  return bound;
}

} // namespace kgen::frontend
