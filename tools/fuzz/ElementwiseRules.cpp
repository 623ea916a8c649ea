// Rules for operators, functions of one element and conversions. They keep results well
// conditioned, so that a difference from f64 means a fault.
#include "tools/fuzz/Rules.h"

#include <fmt/format.h>

#include <cmath>

namespace kgen::fuzz {
namespace {

struct Form {
  std::string_view pattern;
  double magnitude; ///< 0: that of the operand.
  bool keepsExact = false;
};

void applyForm(Draft &draft, const Term &x, Form form, Kind kind) {
  draft.bind({fmt::format(fmt::runtime(form.pattern), x.text), kind, x.shape,
              form.magnitude == 0 ? x.magnitude : form.magnitude, form.keepsExact && x.isExact});
}

void floatFunction(Draft &draft) {
  static constexpr Form forms[] = {{"exp(clamp({}, -20, 3))", 8},
                                   {"exp(-abs({}))", 1},
                                   {"log(abs({}) + 1.5)", 3},
                                   {"log1p(abs({}))", 3},
                                   {"sqrt(abs({}) + 0.25)", 4},
                                   {"rsqrt({0} * {0} + 0.5)", 1},
                                   {"tanh({})", 1},
                                   {"sigmoid({})", 1},
                                   {"logsigmoid({})", 0},
                                   {"softplus({})", 0},
                                   {"silu({})", 0},
                                   {"erf({})", 1},
                                   {"sin(clamp({}, -30, 30))", 1},
                                   {"cos(clamp({}, -30, 30))", 1},
                                   {"abs({})", 0, true},
                                   {"-{}", 0, true},
                                   {"round({} * 4)", 8, true},
                                   {"floor({})", 0, true},
                                   {"bf16({})", 0, true},
                                   {"f16({})", 0, true},
                                   {"f8e4m3({})", 0, true},
                                   {"f8e5m2({})", 0, true},
                                   {"f4e2m1({})", 6, true},
                                   {"f8e8m0(abs({}) + 0.125)", 0},
                                   {"ceil({})", 0, true},
                                   {"exp2(clamp({}, -20, 3))", 8},
                                   {"log2(abs({}) + 1.5)", 3},
                                   {"f32({})", 0, true},
                                   {"clamp({}, -1, 0.75)", 1, true}};
  // These are right for any input that all targets agree on, in or out of their domain.
  static constexpr Form rawForms[] = {{"log({})", 3},    {"sqrt({})", 3},    {"rsqrt({})", 8},
                                      {"log1p({})", 3},  {"sin({})", 1},     {"cos({})", 1},
                                      {"exp({})", 1000}, {"exp2({})", 1000}, {"log2({})", 3}};
  Term x = draft.any(Kind::Float);
  bool isRaw = x.isExact && x.text.starts_with('x') && draft.random.percent(12);
  applyForm(draft, x, isRaw ? draft.random.pick(rawForms) : draft.random.pick(forms), Kind::Float);
}

/// Binds `pattern` of two operands, at times through a def.
void applyBinary(Draft &draft, std::string_view pattern, const Term &a, const Term &b,
                 Term result) {
  if (draft.random.percent(8))
    result.text = fmt::format("{}({}, {})",
                              draft.define("a, b", fmt::format(fmt::runtime(pattern), "a", "b")),
                              a.text, b.text);
  else
    result.text = fmt::format(fmt::runtime(pattern), a.text, b.text);
  draft.bind(result);
}

std::pair<Term, Term> twoOperands(Draft &draft, Kind kind, Shape &shape) {
  Term a = draft.any(kind), b = draft.partner(kind, a.shape);
  shape = a.shape;
  return draft.random.percent(30) ? std::pair(b, a) : std::pair(a, b);
}

void floatArithmetic(Draft &draft) {
  Shape shape;
  auto [a, b] = twoOperands(draft, Kind::Float, shape);
  std::string_view pattern =
      draft.random.pick({"{} + {}", "{} + {}", "{} - {}", "{} * {}", "{} * {}", "{} * {} + 0.3",
                         "{} / (abs({}) + 0.5)", "maximum({}, {})", "minimum({}, {})"});
  bool multiplies = pattern.find('*') != std::string_view::npos;
  applyBinary(draft, pattern, a, b,
              {{},
               Kind::Float,
               shape,
               multiplies ? a.magnitude * b.magnitude : a.magnitude + b.magnitude,
               pattern.starts_with('m') && a.isExact && b.isExact});
}

void outerProduct(Draft &draft) {
  Term a = draft.any(Kind::Float, 1, 1);
  Term b = draft.withShape(Kind::Float, {draft.length(Draft::mostElements / a.size())});
  applyBinary(draft, draft.random.pick({"{}[:, None] * {}", "{}[:, None] - {}[None]"}), a, b,
              {{}, Kind::Float, {a.size(), b.size()}, a.magnitude * b.magnitude + 1});
}

void integerArithmetic(Draft &draft) {
  Shape shape;
  auto [a, b] = twoOperands(draft, Kind::Integer, shape);
  std::string_view pattern =
      draft.random.pick({"{} + {}", "{} - {}", "{} * {}", "{} // {}", "{} % {}", "{} & {}",
                         "{} | {}", "{} ^ {}", "maximum({}, {})", "minimum({}, {})"});
  bool isProduct = pattern == "{} * {}";
  double magnitude = isProduct ? a.magnitude * b.magnitude : 2 * (a.magnitude + b.magnitude);
  if (isProduct && magnitude > 0x1p61) {
    pattern = "{} * ({} % 1021)";
    magnitude = a.magnitude * 1021;
  }
  applyBinary(draft, pattern, a, b, {{}, Kind::Integer, shape, magnitude, a.isExact && b.isExact});
}

void integerFunction(Draft &draft) {
  static constexpr Form forms[] = {{"-{}", 0, true},
                                   {"~{}", 0, true},
                                   {"abs({})", 0, true},
                                   {"{} >> 3", 0, true},
                                   {"{} >> 63", 1, true},
                                   {"{} << 16", 0x1p57, true},
                                   {"({} & 7) << 40", 0x1p43, true},
                                   {"{} // -3", 0, true},
                                   {"{} % 8", 8, true},
                                   {"{} % -5", 5, true},
                                   {"u8({})", 256, true},
                                   {"i16({})", 0, true},
                                   {"u32({})", 0x1p32, true},
                                   {"i32({})", 0, true},
                                   {"clamp({}, -2, 9)", 9, true}};
  applyForm(draft, draft.any(Kind::Integer), draft.random.pick(forms), Kind::Integer);
}

void comparison(Draft &draft) {
  Shape shape;
  Kind kind = draft.anyKind();
  auto [a, b] = twoOperands(draft, kind, shape);
  bool isExact = a.isExact && b.isExact;
  std::string_view pattern = draft.random.pick({"{} < {}", "{} <= {}", "{} > {}", "{} >= {}"});
  if (kind == Kind::Boolean)
    pattern = draft.random.pick({"{} & {}", "{} | ~{}", "{} ^ {}", "{} == {}", "{} != {}"});
  else if (isExact && draft.random.percent(30))
    pattern = draft.random.pick({"{} == {}", "{} != {}"});
  applyBinary(draft, pattern, a, b, {{}, Kind::Boolean, shape, 1, isExact});
}

void choice(Draft &draft) {
  Shape shape;
  Kind kind = draft.anyKind();
  auto [a, b] = twoOperands(draft, kind, shape);
  Term condition = draft.random.percent(15) ? Term{"row() % 3 == 1", Kind::Boolean, {}, 1, true}
                                            : draft.partner(Kind::Boolean, shape);
  draft.bind({fmt::format("where({}, {}, {})", condition.text, a.text, b.text), kind, shape,
              std::max(a.magnitude, b.magnitude), condition.isExact && a.isExact && b.isExact});
}

void conversion(Draft &draft) {
  Term x = draft.any(draft.random.pick({Kind::Float, Kind::Integer, Kind::Boolean}));
  if (x.kind == Kind::Boolean) {
    bool toFloat = draft.random.percent(60);
    applyForm(draft, x, {toFloat ? "f32({})" : "i32({})", 1, true},
              toFloat ? Kind::Float : Kind::Integer);
  } else if (x.kind == Kind::Integer) {
    applyForm(draft, x,
              draft.random.pick<Form>(
                  {{"f32({} % 17)", 16, true}, {"{} % 9 / 4", 2}, {"{} % 5 * 0.5", 2, true}}),
              Kind::Float);
  } else if (x.isExact) {
    // A NaN's payload and a computed zero's sign are not promised.
    applyForm(draft, x,
              draft.random.pick<Form>({{"bits(where(abs({0}) > 1e-30, {0}, 1.5))", 0x1p32, true},
                                       {"i32({})", 0x1p31, true},
                                       {"i32({} * 1073741824.0)", 0x1p31, true}}),
              Kind::Integer);
  } else {
    applyForm(draft, x, {"i32(clamp({}, -9, 9))", 9}, Kind::Integer);
  }
}

void source(Draft &draft) {
  int64_t length = draft.length(Draft::mostElements);
  std::string count = draft.ranges.spell(length);
  Kind kind = draft.anyKind();
  Term filler = draft.partner(kind, {});
  draft.bind(draft.random.pick<Term>(
      {{fmt::format("arange({})", count),
        Kind::Integer,
        {length},
        static_cast<double>(length),
        true},
       {fmt::format("arange({}) + row() + {}", count, count), Kind::Integer, {length}, 1e5, true},
       {fmt::format("full({}, {})", count, filler.text),
        kind,
        {length},
        filler.magnitude,
        filler.isExact}}));
}

/// The side that is not taken need make no sense.
void branch(Draft &draft) {
  if (!draft.isFamily)
    return;
  Term x = draft.bind(draft.any(Kind::Float));
  bool isList = draft.random.percent(60);
  draft.statement(fmt::format("if {} {{", isList ? draft.listOf("[true, false]") : "2 > 1"));
  draft.statement(fmt::format("  {0} = {1}({0})", x.text,
                              draft.random.percent(50) ? "abs" : draft.listOf("[bf16, f32]")));
  draft.statement("} else {");
  draft.statement(fmt::format("  {} = -{}", x.text, isList ? x.text : "nothing"));
  draft.statement("}");
}

constexpr Rule rules[] = {{1, branch},
                          {14, floatFunction},
                          {18, floatArithmetic},
                          {2, outerProduct},
                          {4, integerArithmetic},
                          {2, integerFunction},
                          {4, comparison},
                          {4, choice},
                          {4, conversion},
                          {2, source}};

} // namespace

llvm::ArrayRef<Rule> elementwiseRules() { return rules; }

} // namespace kgen::fuzz
