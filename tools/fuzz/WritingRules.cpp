// Rules for what reaches beyond a token's own whole rows: tables, parts, and other tokens.
#include "tools/fuzz/Rules.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace kgen::fuzz {
namespace {

bool mayApply(const Draft &draft) { return draft.isFamily && !draft.inRepeat(); }

/// Slices of the `axes`, whose lengths are appended to `shape`.
std::vector<std::string> someOf(Draft &draft, llvm::ArrayRef<int64_t> axes, Shape &shape) {
  std::vector<std::string> items;
  for (int64_t size : axes) {
    // Two values of the last axis may share a byte.
    int64_t step = size % 2 == 0 ? 2 : 1;
    int64_t low = draft.random.percent(50) ? 0 : draft.random.below(size / step) * step;
    int64_t high =
        draft.random.percent(40) ? size : std::min(size, low + draft.length(size) * step);
    items.push_back(fmt::format("{}:{}", low ? draft.ranges.spell(low) : "",
                                high < size ? draft.ranges.spell(high) : ""));
    shape.push_back(high - low);
  }
  return items;
}

void updatePart(Draft &draft) {
  if (!mayApply(draft))
    return;
  Term x = draft.declare("inout", draft.anyKind(), "T", draft.shape(draft.random.between(1, 3)));
  if (draft.random.percent(60))
    draft.bind(x);
  if (draft.random.percent(10))
    draft.statement(fmt::format("{}[:0] = {}", x.text, draft.literal(x.kind).text));
  Shape part;
  std::string place = fmt::format("{}[{}]", x.text, fmt::join(someOf(draft, x.shape, part), ", "));
  Term value = draft.partner(x.kind, part);
  draft.statement(fmt::format("{} = {}", place,
                              draft.random.percent(30) && x.kind != Kind::Boolean
                                  ? place + " + " + value.text
                                  : value.text));
  draft.countOutput();
  if (draft.random.percent(40))
    draft.bind({x.text, x.kind, x.shape, 2 * (x.magnitude + value.magnitude)});
}

void writeTable(Draft &draft) {
  if (!mayApply(draft))
    return;
  Random &random = draft.random;
  Term table = draft.declare("inout", draft.anyKind(), "?", draft.shape(random.below(3), 1000));
  Term ids = random.percent(50)
                 ? indices(draft, 61, 2, 16)
                 : draft.declare("in", Kind::Integer, "T", draft.shape(random.below(2), 16));
  if (!ids.isExact)
    ids = {"row() * 2 - 1", Kind::Integer};
  std::vector<std::string> items = {ids.text};
  llvm::ArrayRef<int64_t> rest = table.shape;
  if (rest.size() > 1 && random.percent(50)) {
    items.push_back(fmt::format("(({}) + row()) % {}", ids.text, rest.front() + 1));
    rest = rest.drop_front();
  }
  Shape shape = ids.shape;
  if (random.percent(30))
    llvm::append_range(items, someOf(draft, rest, shape));
  else
    llvm::append_range(shape, rest);
  std::string place = fmt::format("{}[{}]", table.text, fmt::join(items, ", "));
  // It is not exact, since another token may write it meanwhile.
  if (random.percent(45))
    draft.bind({place, table.kind, shape, table.magnitude});
  if (random.percent(15))
    draft.bind({fmt::format("size({}, 0)", table.text), Kind::Integer, {}, 1e5, true});
  if (random.percent(30))
    draft.statement(fmt::format("{}[:] = {}", table.text,
                                table.kind != Kind::Boolean && random.percent(40)
                                    ? "tokens() % 7"
                                    : draft.literal(table.kind).text));
  for (int64_t writes = random.pick({1, 1, 1, 2}); writes > 0; --writes)
    draft.statement(fmt::format("{} = {}", place, draft.partner(table.kind, shape).text));
  draft.countOutput();
}

/// One token's error must not reach the others, so these take only exact values.
void crossTokens(Draft &draft) {
  if (!mayApply(draft))
    return;
  Random &random = draft.random;
  std::string_view function = random.pick({"sum", "cumsum", "max", "min", "bincount", "cumcount"});
  int64_t bins = draft.length(600);
  bool counts = function.ends_with("count");
  Term x = counts ? indices(draft, bins, 2, 64)
                  : draft.any(function.starts_with('m') ? draft.anyKind() : Kind::Integer);
  if (!x.isExact)
    return;
  Term total{
      fmt::format("{}({}, {})", function, x.text, counts ? draft.ranges.spell(bins) : "axis=T"),
      x.kind, function == "bincount" ? Shape{bins} : x.shape,
      counts                      ? 1e5
      : function.starts_with('m') ? x.magnitude
                                  : 1000 * x.magnitude,
      true};
  total = draft.bind(total);
  if (!function.starts_with("cum") && random.percent(50))
    draft.outputOnce(total);
}

constexpr Rule rules[] = {{4, updatePart}, {6, writeTable}, {7, crossTokens}};

} // namespace

llvm::ArrayRef<Rule> writingRules() { return rules; }

} // namespace kgen::fuzz
