// Rules for reductions, contractions, selections and changes of shape.
#include "tools/fuzz/Rules.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <numeric>

namespace kgen::fuzz {
namespace {

constexpr int64_t mostWeights = 150'000;

Term anyNumbers(Draft &draft) {
  return draft.any(draft.random.percent(85) ? Kind::Float : Kind::Integer, 1);
}

/// `x` under a new text and shape.
Term rearranged(const Term &x, std::string text, Shape shape) {
  return {std::move(text), x.kind, std::move(shape), x.magnitude, x.isExact};
}

/// A call of `function` along a random axis, or along all.
Term reduced(Draft &draft, std::string_view function, const Term &x) {
  bool keeps = draft.random.percent(35);
  std::string options = keeps ? ", keepdims=true" : "";
  Shape shape(keeps ? x.rank() : 0, 1);
  if (draft.random.percent(x.rank() == 1 ? 40 : 85)) {
    int64_t axis = draft.random.below(x.rank());
    options =
        fmt::format(", axis={}{}", draft.random.percent(25) ? axis - x.rank() : axis, options);
    shape = x.shape;
    shape[axis] = 1;
    if (!keeps)
      shape.erase(shape.begin() + axis);
  }
  return rearranged(x, fmt::format("{}({}{})", function, x.text, options), shape);
}

void accountForSum(Term &total, int64_t terms) {
  total.magnitude *= static_cast<double>(terms);
  total.isExact &= total.kind != Kind::Float;
}

void reduction(Draft &draft) {
  Term x = draft.any(draft.anyKind(), 1);
  std::string_view function = draft.random.pick({"max", "min"});
  if (x.kind != Kind::Boolean && draft.random.percent(65))
    function = x.kind == Kind::Float && draft.random.percent(50) ? "mean" : "sum";
  Term result = reduced(draft, function, x);
  if (function == "sum" || function == "mean")
    accountForSum(result, function == "sum" ? x.size() / result.size() : 1);
  draft.bind(result);
}

void normalization(Draft &draft) {
  Term x = draft.any(Kind::Float, 1);
  std::string_view pattern =
      draft.random.pick({"softmax({0}, axis={1})", "softmax({0})",
                         "{0} * rsqrt(mean({0} * {0}, axis={1}, keepdims=true) + 1e-6)",
                         "{0} / (max(abs({0}), axis={1}, keepdims=true) + 1e-3)"});
  draft.bind({fmt::format(fmt::runtime(pattern), x.text, draft.random.below(x.rank())), Kind::Float,
              x.shape});
}

void runningSum(Draft &draft) {
  Term x = anyNumbers(draft);
  int64_t axis = draft.random.below(x.rank());
  Term result = draft.random.percent(20)
                    ? rearranged(x, fmt::format("cumsum({})", x.text), {x.size()})
                    : rearranged(x, fmt::format("cumsum({}, axis={})", x.text, axis), x.shape);
  accountForSum(result, x.size());
  draft.bind(result);
}

void contraction(Draft &draft) {
  Term x = draft.any(Kind::Float, 1, 2);
  bool isLeft = draft.random.percent(50), isWeight = draft.random.percent(65);
  int64_t depth = isLeft ? x.shape.back() : x.shape.front();
  Shape other = {depth}, shape = x.shape;
  shape.erase(isLeft ? shape.end() - 1 : shape.begin());
  if (draft.random.percent(85)) {
    int64_t width = draft.length(
        std::min((isWeight ? mostWeights : Draft::mostElements) / depth,
                 std::min(Draft::mostElements / sizeOf(shape), 4 * mostWeights / x.size())));
    other.insert(isLeft ? other.end() : other.begin(), width);
    shape.insert(isLeft ? shape.end() : shape.begin(), width);
  }
  bool isTransposed = other.size() == 2 && draft.random.percent(25);
  if (isTransposed)
    std::swap(other[0], other[1]);
  Term y = isWeight
               ? draft.declare(draft.random.percent(85) ? "weight" : "in", Kind::Float, "", other)
               : draft.withShape(Kind::Float, other);
  std::string text = isTransposed ? fmt::format("transpose({})", y.text) : y.text;
  draft.bind(
      {isLeft ? x.text + " @ " + text : text + " @ " + x.text, Kind::Float, shape,
       x.magnitude * (isWeight ? 1.5 : y.magnitude * std::sqrt(static_cast<double>(depth)))});
}

/// The judge follows a target through a near tie only if an output shows its picks.
Term bindPicks(Draft &draft, const Term &scores, Term picks) {
  picks.kind = Kind::Integer;
  picks.magnitude = static_cast<double>(scores.size());
  picks = draft.bind(picks);
  if (!scores.isExact)
    draft.output(picks, true);
  return picks;
}

void selection(Draft &draft) {
  Term x = anyNumbers(draft);
  if (!x.isExact && (draft.inRepeat() || x.kind != Kind::Float))
    return;
  if (draft.random.percent(30)) {
    bindPicks(draft, x, reduced(draft, "argmax", x));
    return;
  }
  Shape shape = x.shape;
  shape.back() =
      std::min<int64_t>(shape.back(), draft.random.pick({1, 2, 2, 3, 4, 6, 8, 8, 17, 64}));
  Term ids =
      bindPicks(draft, x, rearranged(x, fmt::format("topk({}, {})", x.text, shape.back()), shape));
  if (draft.random.percent(30))
    return;
  Term source = draft.random.percent(60) ? x : draft.withShape(draft.anyKind(), x.shape);
  std::string_view pattern = x.rank() == 1 && draft.random.percent(70) ? "{}[{}]" : "take({}, {})";
  draft.bind(rearranged(source, fmt::format(fmt::runtime(pattern), source.text, ids.text), shape));
}

void threshold(Draft &draft) {
  Term x = anyNumbers(draft);
  if (!x.isExact)
    return;
  Shape rows(x.shape.begin(), x.shape.end() - 1);
  if (draft.random.percent(35)) {
    Term weights = draft.input(Kind::Float, x.shape),
         share = draft.input(Kind::Float, draft.random.percent(50) ? rows : Shape());
    draft.bind({fmt::format("kth({}, {}, weights={})", x.text, share.text, weights.text), x.kind,
                rows, x.magnitude});
  } else if (Term k = draft.partner(Kind::Integer, rows); k.isExact) {
    draft.bind(rearranged(x, fmt::format("kth({}, {})", x.text, k.text), rows));
  }
}

void gather(Draft &draft) {
  bool isTable = draft.random.percent(25);
  Term x = isTable
               ? draft.declare("in", draft.anyKind(), "?", draft.shape(draft.random.below(3), 2000))
               : draft.any(draft.anyKind(), 1);
  Shape rest(x.shape.begin() + !isTable, x.shape.end());
  Term ids = indices(draft, isTable ? 61 : x.shape.front(), 4 - std::ssize(rest),
                     Draft::mostElements / sizeOf(rest));
  Shape shape = ids.shape;
  llvm::append_range(shape, rest);
  x.isExact &= ids.isExact;
  draft.bind(rearranged(x, fmt::format("{}[{}]", x.text, ids.text), shape));
}

void take(Draft &draft) {
  Term x = draft.any(draft.anyKind(), 1);
  Shape shape = x.shape;
  shape.back() = draft.length(Draft::mostElements / (x.size() / shape.back()));
  Term ids = draft.withShape(Kind::Integer, shape);
  x.isExact &= ids.isExact;
  draft.bind(rearranged(x, fmt::format("take({}, {})", x.text, ids.text), shape));
}

void membership(Draft &draft) {
  Term x = draft.any(draft.random.percent(80) ? Kind::Integer : Kind::Float);
  Term set = draft.withShape(x.kind, {draft.length(4 * mostWeights / x.size())});
  if (x.isExact && set.isExact)
    draft.bind({fmt::format("isin({}, {})", x.text, set.text), Kind::Boolean, x.shape, 1, true});
}

void subscript(Draft &draft) {
  Term x = draft.any(draft.anyKind(), 1);
  std::vector<std::string> items;
  Shape shape;
  for (int64_t size : x.shape) {
    int64_t low = draft.random.percent(40) ? 0 : draft.random.below(size);
    int64_t high = draft.random.percent(50) ? size : std::min(size, low + draft.length(size));
    switch (draft.random.below(4)) {
    case 0:
      items.push_back(std::to_string(low));
      break;
    case 1:
      items.emplace_back(":");
      shape.push_back(size);
      break;
    default:
      // A length that is 1 only at run time would not broadcast.
      items.push_back(high - low == 1 && size > 1
                          ? fmt::format("{}:{}", low, high)
                          : fmt::format("{}:{}", low ? draft.ranges.spell(low) : "",
                                        high < size ? draft.ranges.spell(high) : ""));
      shape.push_back(high - low);
    }
  }
  if (shape.size() < 4 && draft.random.percent(15)) {
    items.emplace_back("None");
    shape.push_back(1);
  }
  draft.bind(rearranged(x, fmt::format("{}[{}]", x.text, fmt::join(items, ", ")), shape));
}

void reshape(Draft &draft) {
  Term x = draft.any(draft.anyKind(), 1);
  if (x.rank() == 2 && draft.random.percent(50)) {
    draft.bind(rearranged(x, fmt::format("transpose({})", x.text), {x.shape[1], x.shape[0]}));
    return;
  }
  Shape shape = {x.size()};
  for (int64_t splits = draft.random.pick({0, 1, 1, 1, 2, 3}); splits > 0; --splits) {
    int64_t &whole = shape[draft.random.below(std::ssize(shape))];
    int64_t factor =
        std::gcd(whole, draft.random.percent(50) ? draft.length(whole)
                                                 : draft.random.pick({2, 4, 6, 7, 8, 32}));
    whole /= factor;
    shape.insert(draft.random.percent(60) ? shape.begin() : shape.end(), factor);
  }
  draft.bind(
      rearranged(x, fmt::format("reshape({}, {})", x.text, draft.ranges.spell(shape)), shape));
}

void concat(Draft &draft) {
  Term result = draft.any(draft.anyKind());
  if (result.rank() == 0)
    result.shape = {1};
  int64_t axis = draft.random.below(result.rank());
  for (int64_t count = draft.random.between(1, 3); count > 0 && result.size() < Draft::mostElements;
       --count) {
    auto fits = [&](const Term &x) {
      Shape shape = x.rank() == 0 ? Shape{1} : x.shape;
      if (x.kind != result.kind || shape.size() != result.shape.size())
        return false;
      shape[axis] = result.shape[axis];
      return shape == result.shape && x.size() + result.size() <= Draft::mostElements &&
             draft.random.percent(70);
    };
    Shape shape = result.shape;
    shape[axis] =
        draft.length((Draft::mostElements - result.size()) / (result.size() / shape[axis]));
    if (sizeOf(shape) + result.size() > Draft::mostElements)
      break;
    std::optional<Term> found = draft.find(fits);
    Term part = found ? *found : draft.input(result.kind, shape);
    result.text += ", " + part.text;
    result.shape[axis] += part.rank() == 0 ? 1 : part.shape[axis];
    result.magnitude = std::max(result.magnitude, part.magnitude);
    result.isExact &= part.isExact;
  }
  result.text = fmt::format("concat({}, axis={})", result.text, axis);
  if (axis == 0 && draft.random.percent(10))
    result.text = fmt::format("concat({0}[1:1], {0})", result.text);
  draft.bind(result);
}

constexpr Rule rules[] = {{2, threshold},    {11, reduction}, {6, normalization}, {2, runningSum},
                          {12, contraction}, {6, selection},  {5, gather},        {2, take},
                          {1, membership},   {6, subscript},  {6, reshape},       {4, concat}};

} // namespace

Term indices(Draft &draft, int64_t bound, int64_t mostRank, int64_t limit) {
  auto found = draft.find([&](const Term &x) {
    return x.kind == Kind::Integer && x.rank() <= mostRank && x.size() <= limit;
  });
  if (!found || draft.random.percent(30))
    return draft.input(Kind::Integer,
                       draft.shape(draft.random.between(0, std::min<int64_t>(mostRank, 2)), limit));
  if (draft.random.percent(60))
    found->text = fmt::format("{} % {}", found->text, bound + draft.random.below(2));
  return *found;
}

llvm::ArrayRef<Rule> axisRules() { return rules; }

} // namespace kgen::fuzz
