// Values worked out from the language's definition. test_oracle.py compares whole kernels.
#include "tools/judge/Interpreter.h"
#include "tests/compiler/Specs.h"
#include "tools/judge/Inputs.h"

#include <fmt/ranges.h>

#include <cmath>

using namespace kgen;
using namespace kgen::testing;
using enum ElementType;

namespace {

/// `expression` of the vector `x`, flattened and printed.
std::string evaluate(const std::string &expression, const std::vector<double> &x) {
  auto specOf = [&](int64_t size) {
    return fmt::format("kernel k() {{\n in x: f32[T, {}]\n out y: f32[T, {}]\n v = reshape({}, "
                       "-1)\n y = v[:{}]\n}}",
                       x.size(), size, expression, size);
  };
  int64_t size = 1;
  while (errorIn(specOf(size + 1)).empty())
    ++size;
  Spec spec = load(specOf(size));
  KernelInputs inputs{1, {{"x", tensorOf(F32, {1, std::ssize(x)}, x)}}};
  std::vector<double> y =
      valuesOf(interpret(spec.kernels().front(), inputs, OutputPrecision::Unrounded).at("y"));
  for (double &value : y)
    value = std::isnan(value) ? NAN : value + 0.0;
  return fmt::format("{:.10g}", fmt::join(y, " "));
}

} // namespace

TEST_CASE("functions at their edges") {
  constexpr double nan = NAN, inf = INFINITY;
  struct {
    const char *expression;
    std::vector<double> x;
    const char *wanted;
  } cases[] = {
      {"round(x)", {0.5, 1.5, 2.5, -2.5, -2.75}, "0 2 2 -2 -3"},
      {"floor(x)", {0.5, -0.5, 3}, "0 -1 3"},
      {"i32(x)", {2.75, -2.75, 3e9, -inf, nan}, "2 -2 2147483647 -2147483648 0"},
      {"i32(i32(x) << 20)", {1, 4096, -4096}, "1048576 2147483647 -2147483648"},
      {"concat(erf(x), sin(x), cos(x))", {1}, "0.8427007929 0.8414709848 0.5403023059"},
      {"f8e4m3(x)", {17, 19, 1000, 0x1p-10, nan}, "16 20 448 0 nan"},
      {"concat(sigmoid(x), softplus(x), logsigmoid(x))", {-1e4, 1e4}, "0 1 0 10000 -10000 0"},
      {"concat(maximum(x, 0), clamp(x, 0, 1), max(x), min(x))", {nan, 2}, "nan 2 nan 1 nan nan"},
      {"bits(x)", {-2}, "3221225472"},
      {"concat(i32(x) // 2, i32(x) % -2, 7 // i32(x), 7 % i32(x))", {-3, 0}, "-2 0 -1 0 -3 0 -2 0"},
      {"(i32(x) << 63) // -1 >> 62", {1}, "-2"},
      {"-2 * 3 % 4 + 1 << 2 | 1 ^ 3 & ~1", {0}, "15"},
      {"-9223372036854775808 == 0x8000_0000_0000_0000", {0}, "1"},
      {"topk(x, 6)", {nan, -inf, -0.0, 0.0, 1, 1}, "4 5 2 3 1 0"},
      {"argmax(x)", {1, 3, 3}, "1"},
      {"argmax(x)", {inf, nan, nan}, "1"},
      {"argmax(reshape(x, 2, 3), axis=0)", {1, 5, 2, 4, 5, 0}, "1 0 0"},
      {"argmax(reshape(x, 2, 3))", {1, 2, 2, 4, 5, 0}, "4"},
      {"cumsum(reshape(x, 2, 3), axis=0)", {1, 2, 3, 4, 5, 6}, "1 2 3 5 7 9"},
      {"cumsum(reshape(x, 2, 3), axis=-1)", {1, 2, 3, 4, 5, 6}, "1 3 6 4 9 15"},
      {"concat(x[i32(x)], arange(3)[i32(x)], (x == x)[i32(x)])", {2, -1, 3}, "3 0 0 2 -1 -1 1 0 0"},
      {"isin(x, x[:2])", {nan, -0.0, 0.0, 1}, "0 1 1 0"},
      {"concat(max(x > 1), min(x > 1))", {1, 2}, "1 0"},
  };
  for (const auto &[expression, x, wanted] : cases)
    CHECK_MESSAGE(evaluate(expression, x) == wanted, std::string(expression));
}

TEST_CASE("an inout reads as the old value, then as the stored one; a table has any height") {
  Spec spec = load(R"(kernel k() {
  inout r: bf16[T]
  in    table: f32[?]
  out   y: f32[T, 2]
  old = r
  r = r + table[row()]
  y = concat(old, r)
})");
  KernelInputs inputs{2,
                      {{"r", tensorOf(BF16, {2}, {256, 3})}, {"table", tensorOf(F32, {1}, {2.5})}}};
  TensorMap outputs = interpret(spec.kernels().front(), inputs);
  CHECK(valuesOf(outputs.at("r")) == std::vector<double>{258, 3});
  CHECK(valuesOf(outputs.at("y")) == std::vector<double>{256, 258, 3, 3});
  CHECK(valuesOf(inputs.tensors.at("r")) == std::vector<double>{256, 3});
}

TEST_CASE("what is computed once stays right for every token and round") {
  Spec spec = load(R"(kernel k() {
  out y: i32[T]
  a, b = 1, 1
  repeat 5 { a, b = b, a + b }
  total = row()
  repeat 2 {
    last = sum(arange(3)) * b
    repeat 3 { total = total + last }
  }
  y = total + last
})");
  CHECK(valuesOf(interpret(spec.kernels().front(), {3, {}}).at("y")) ==
        std::vector<double>{273, 274, 275});
}

TEST_CASE("a weight too large to widen gives the same products, transposed or not") {
  Spec spec = load(R"(kernel k() {
  in x: f32[T, 1100]
  weight w: bf16[1000, 1100]
  out y: f32[T, 2]
  y = concat((w @ x)[999], (x @ transpose(w))[999])
})");
  KernelInputs inputs = generateInputs(spec.kernels().front(), 1, 0);
  double wanted = 0;
  for (int64_t i = 0; i < 1100; ++i)
    wanted += inputs.tensors.at("x").getFloat(i) * inputs.tensors.at("w").getFloat(999 * 1100 + i);
  for (double got :
       valuesOf(interpret(spec.kernels().front(), inputs, OutputPrecision::Unrounded).at("y")))
    CHECK(got == doctest::Approx(wanted).epsilon(1e-12));
}

TEST_CASE("generated inputs suit their uses") {
  Spec spec = load(R"(kernel k() {
  in x: f32[T, 400]
  in token: i32[T]
  in table: i32[500, 2]
  weight w: f32[7, 400]
  out y: f32[T, 2]
  y = (w @ x)[table[token]]
})");
  row::KernelOp kernel = spec.kernels().front();
  TensorMap random = generateInputs(kernel, 200, 1).tensors;
  CHECK(sameBits(random.at("x"), generateInputs(kernel, 200, 1).tensors.at("x")));
  CHECK(!sameBits(random.at("x"), generateInputs(kernel, 200, 2).tensors.at("x")));
  double squares = 0;
  for (double weight : valuesOf(random.at("w")))
    squares += weight * weight;
  CHECK(squares / 7 == doctest::Approx(1).epsilon(0.1));
  CHECK(std::ranges::max(valuesOf(random.at("table"))) == 6);
  CHECK(std::ranges::min(valuesOf(random.at("token"))) >= 0);
  CHECK(std::ranges::max(valuesOf(random.at("token"))) == doctest::Approx(490).epsilon(0.02));

  TensorMap edge = generateInputs(kernel, 200, 1, InputStyle::Edge).tensors;
  CHECK(llvm::any_of(valuesOf(edge.at("x")), [](double x) { return std::isnan(x); }));
  CHECK(llvm::is_contained(valuesOf(edge.at("x")), -1e4));
  CHECK(llvm::is_contained(valuesOf(edge.at("token")), -1));
}
