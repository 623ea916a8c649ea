#include "compiler/frontend/Showing.h"

namespace kgen::frontend {
namespace {

/// What an expression does as one parameter rises, while those that are known stay as they are.
enum class Trend : uint8_t { Stays, Rises, Unknown };

using Trends = llvm::StringMap<Trend>;

Trend trendOf(const Expression &expression, const Trends &names) {
  llvm::SmallVector<Trend> stack;
  for (const Term &term : expression.terms) {
    size_t count = operandCount(term);
    llvm::ArrayRef<Trend> operands = llvm::ArrayRef(stack).take_back(count);
    Trend trend = operands.empty() ? Trend::Stays : *llvm::max_element(operands);
    const auto *op = std::get_if<Term::Operator>(&term.form);
    bool keepsRise = op && (op->fn == row::Fn::Add || op->fn == row::Fn::Mul ||
                            (op->fn == row::Fn::Sub && operands.back() == Trend::Stays));
    if (const auto *variable = std::get_if<Term::Variable>(&term.form))
      trend = names.lookup(variable->name);
    else if (trend == Trend::Rises && !keepsRise)
      trend = Trend::Unknown;
    stack.pop_back_n(count);
    stack.push_back(trend);
  }
  return stack.back();
}

class Finder {
public:
  Finder(const Kernel &kernel, const Overrides &overrides)
      : kernel(kernel), overrides(overrides), showings(kernel.parameters.size()) {
    for (auto [number, parameter] : llvm::enumerate(kernel.parameters))
      if (choicesOf(parameter, overrides).areOpen())
        unknown.push_back(number);
  }

  std::vector<Showing> run() {
    for (int64_t order = 1; !unknown.empty(); ++order) {
      auto *shown = llvm::find_if(unknown, [&](size_t number) { return show(number, order); });
      // If none is shown, the caller must give one, and the others may then follow.
      unknown.erase(shown == unknown.end() ? shown - 1 : shown);
    }
    return showings;
  }

private:
  bool show(size_t rising, int64_t order) {
    Trends trends;
    for (auto [number, parameter] : llvm::enumerate(kernel.parameters)) {
      const Choices &choices = choicesOf(parameter, overrides);
      Trend trend = number == rising                      ? Trend::Rises
                    : llvm::is_contained(unknown, number) ? Trend::Unknown
                    : choices.areOpen() ? Trend::Stays
                                        : trendOf(choices.items.front().first, trends);
      trends[parameter.name.text] = trend;
    }
    for (auto [index, tensor] : llvm::enumerate(kernel.declarations)) {
      // A framework passes a weight packed, and a scalar as a plain number.
      if (tensor.role == row::Role::Out || tensor.role == row::Role::Weight ||
          (tensor.extent == row::Extent::Scalar && tensor.role == row::Role::In) ||
          bitEnumContainsAll(tensor.marks, row::Mark::Optional))
        continue;
      auto axis = llvm::find_if(tensor.sizes, [&](const Expression &size) {
        return trendOf(size, trends) == Trend::Rises;
      });
      if (axis == tensor.sizes.end() && trends.lookup(tensor.type.text) != Trend::Rises)
        continue;
      showings[rising] = {static_cast<int64_t>(index),
                          axis == tensor.sizes.end() ? -1 : axis - tensor.sizes.begin(), order};
      return true;
    }
    return false;
  }

  const Kernel &kernel;
  const Overrides &overrides;
  std::vector<Showing> showings;
  llvm::SmallVector<size_t> unknown;
};

} // namespace

std::vector<Showing> findShowings(const Kernel &kernel, const Overrides &overrides) {
  return Finder(kernel, overrides).run();
}

} // namespace kgen::frontend
