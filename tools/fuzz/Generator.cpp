#include "tools/fuzz/Generator.h"

#include "compiler/support/Error.h"
#include "tools/fuzz/Rules.h"

#include <fmt/format.h>

namespace kgen::fuzz {
namespace {

void grow(Draft &draft, int64_t steps);

/// Something of `state`'s kind that broadcasts to its shape, made from the latest unused value.
std::string feedback(Draft &draft, const Term &state) {
  Term x = draft.any(state.kind);
  if (x.shape == state.shape)
    return x.text;
  return fmt::format(
      "{}({})", state.kind == Kind::Float && draft.random.percent(70) ? "mean" : "max", x.text);
}

// Each round shrinks the errors of the one before, or they would grow without bound.
void addRepeat(Draft &draft) {
  int64_t count = draft.random.pick({0, 1, 2, 2, 3, 3, 4, draft.inRepeat() ? 2 : 9});
  std::vector<Term> states;
  for (int64_t i = draft.random.pick({1, 1, 2, 3}); i > 0; --i) {
    Term state = draft.any(draft.anyKind());
    state.magnitude = std::max(state.magnitude, state.kind == Kind::Integer ? 97.0 : 2.0);
    state.isExact = false;
    states.push_back(draft.bind(state));
  }
  draft.openRepeat(count);
  grow(draft, draft.random.between(1, 3));
  for (const Term &state : states) {
    std::string_view pattern = state.kind == Kind::Float     ? "{0} = 0.5 * {0} + 0.25 * tanh({1})"
                               : state.kind == Kind::Integer ? "{0} = ({0} * 3 + {1}) % 97"
                                                             : "{0} = {0} ^ {1}";
    draft.statement(fmt::format(fmt::runtime(pattern), state.text, feedback(draft, state)));
  }
  if (states.size() > 1 && states[0].kind == states[1].kind && states[0].shape == states[1].shape &&
      states[0].magnitude == states[1].magnitude)
    draft.statement(fmt::format("{0}, {1} = {1}, {0}", states[0].text, states[1].text));
  draft.closeRepeat(count > 0 && draft.random.percent(30));
  for (const Term &state : states)
    draft.setUsed(state, false);
}

void applyRule(Draft &draft) {
  auto rules =
      llvm::to_vector(llvm::concat<const Rule>(elementwiseRules(), axisRules(), writingRules()));
  int64_t total = 0;
  for (const Rule &rule : rules)
    total += rule.weight;
  int64_t draw = draft.random.below(total);
  for (const Rule &rule : rules) {
    if (draw < rule.weight)
      return rule.apply(draft);
    draw -= rule.weight;
  }
}

void grow(Draft &draft, int64_t steps) {
  for (; steps > 0; --steps) {
    if (draft.repeatDepth() < 2 && draft.random.percent(5))
      addRepeat(draft);
    else if (!draft.inRepeat() && draft.random.percent(7))
      draft.output(draft.any(draft.anyKind()));
    else
      applyRule(draft);
  }
}

std::string write(uint64_t seed, bool mayHaveLooseRanges) {
  Draft draft(seed, mayHaveLooseRanges);
  Random &random = draft.random;
  Settings settings{seed, random.pick({1, 3, 14, 14, 17, 17, 19, 33, 67}),
                    random.pick({0, 0, 0, 0, 0, 0, 1, 4, 16, 64})};
  settings.forcesSchedules = settings.narrowLimit == 0 && random.percent(50);
  draft.any(Kind::Float, 1);
  grow(draft, random.pick({1, 2, 3, 4, 5, 6, 8, 10, 14}));
  return settings.comment() + draft.finish(fmt::format("fuzz_{}", seed));
}

bool passesALimit(const std::string &text) {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  try {
    loadSpecText(context, text);
    return false;
  } catch (const SpecError &error) {
    return llvm::StringRef(error.what()).contains("the limit of");
  }
}

} // namespace

std::string Settings::comment() const {
  return fmt::format("# fuzz: seed={} tokens={} narrow={} schedules={:d}\n", seed, tokens,
                     narrowLimit, forcesSchedules);
}

Settings Settings::of(std::string_view spec) {
  llvm::StringRef line = llvm::StringRef(spec).split("# fuzz:").second.split('\n').first;
  auto field = [&](llvm::StringRef key, uint64_t value) {
    line.split(key).second.split(' ').first.trim().getAsInteger(10, value);
    return value;
  };
  return {field("seed=", 0), static_cast<int64_t>(field("tokens=", Settings().tokens)),
          static_cast<int64_t>(field("narrow=", 0)), field("schedules=", 0) != 0};
}

std::map<std::string, int64_t> sizesWrittenFor(const Spec &spec) {
  std::map<std::string, int64_t> sizes;
  for (mlir::NamedAttribute parameter : spec.kernels().front().getParameters())
    if (llvm::StringRef name = parameter.getName(); name.consume_back("_AT"))
      llvm::cast<mlir::StringAttr>(parameter.getValue())
          .getValue()
          .getAsInteger(10, sizes[name.str()]);
  return sizes;
}

std::string generateSpec(uint64_t seed) {
  std::string loose = write(seed, true), tight = write(seed, false);
  return loose == tight || passesALimit(loose) ? tight : loose;
}

} // namespace kgen::fuzz
