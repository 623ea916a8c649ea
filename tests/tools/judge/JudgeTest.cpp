#include "tools/judge/Judge.h"
#include "tests/compiler/Specs.h"

#include <cmath>

using namespace kgen;
using namespace kgen::testing;
using enum ElementType;

namespace {

using Values = std::vector<double>;

/// One token of a kernel whose input is the f32 vector `x`.
class Trial {
public:
  Trial(const Values &x, const std::string &body)
      : spec(load(fmt::format("kernel k() {{\n in x: f32[T, {}]\n{}\n}}", x.size(), body))),
        kernel(spec.kernels().front()), inputs{1, {{"x", tensorOf(F32, {1, std::ssize(x)}, x)}}} {}

  /// Each takes the outputs' values in the order of their declarations.
  Verdict verdict(const std::vector<Values> &got) { return judge(kernel, inputs, tensors(got)); }
  bool accepts(const std::vector<Values> &got) { return verdict(got).passed(); }
  Verdict against(const std::vector<Values> &got, const std::vector<Values> &expected) {
    return judgeAgainst(kernel, inputs, tensors(got), tensors(expected));
  }

private:
  TensorMap tensors(const std::vector<Values> &outputs) {
    TensorMap result;
    auto declarations = kernel.getDeclarations();
    for (auto [tensor, values] : llvm::zip(llvm::drop_begin(declarations), outputs))
      result[tensor.getName().str()] =
          tensorOf(elementTypeOf(tensor.getStorage()), fullShape(tensor, 1), values);
    return result;
  }

  Spec spec;
  row::KernelOp kernel;
  KernelInputs inputs;
};

const std::string router =
    "out ids: i32[T, 2]\n out w: f32[T, 2]\n ids = topk(x / 3, 2)\n w = arange(4)[ids] * 10";

} // namespace

TEST_CASE("the bound is relative to the value and to the row's largest") {
  Trial trial({100, 0.001}, "out y: f32[T, 2]\n y = x");
  CHECK(trial.accepts({{100.0069, 0.0029}}));
  CHECK(trial.verdict({{100.0072, 0.001}}).report() ==
        "token 0, y[0]: got 100.007202, want 100\n1 fault, 0 near ties");
  CHECK(!trial.accepts({{100, 0.0031}}));
  CHECK(!trial.accepts({{100, NAN}}));
  CHECK(!trial.accepts({{INFINITY, 0.001}}));
  checkMentions(trial.verdict({}).report(), "y: the output tensor is missing");
}

TEST_CASE("NaN and infinity must be kept") {
  Trial trial({NAN, -INFINITY}, "out y: f32[T, 2]\n y = maximum(x, -inf)");
  CHECK(trial.accepts({{NAN, -INFINITY}}));
  CHECK(!trial.accepts({{0, -INFINITY}}));
  CHECK(!trial.accepts({{NAN, -3e38}}));
}

TEST_CASE("a sum that cancels may err by the size of its terms") {
  Trial trial({1000, -1000, 0.5}, "out y: f32[T]\n y = sum(x)");
  CHECK(trial.accepts({{0.52}}));
  CHECK(!trial.accepts({{0.54}}));
}

TEST_CASE("only what f32 cannot decide may go either way") {
  for (const char *decision : {"floor(v)", "i32(v)", "round(v - 0.5)", "v >= 1"}) {
    Trial trial({1, 1.001}, fmt::format("out y: f32[T, 2]\n v = x + 1e-9\n y = {}", decision));
    CHECK(trial.accepts({{1, 1}}));
    CHECK(trial.accepts({{0, 1}}));
    CHECK(!trial.accepts({{1, 0}}));
  }
  CHECK(!Trial({1}, "out y: f32[T, 1]\n y = floor(x)").accepts({{0}}));
}

TEST_CASE("later statements are judged on the output as it was stored") {
  Trial trial({1 + 0x1p-8}, "out a: bf16[T, 1]\n out b: f32[T, 1]\n a = x\n b = a");
  CHECK(trial.accepts({{1}, {1}}));
  CHECK(trial.accepts({{1 + 0x1p-7}, {1 + 0x1p-7}}));
  CHECK(!trial.accepts({{1}, {1 + 0x1p-7}}));
}

TEST_CASE("a near tie is counted, and loosens nothing else") {
  Trial trial({1, 1 + 0x1p-23, 0.9, 2}, router);
  CHECK(trial.verdict({{3, 1}, {30, 10}}).report() == "0 faults, 0 near ties");
  CHECK(trial.verdict({{3, 0}, {30, 0}}).report() == "0 faults, 1 near tie");
  CHECK(!trial.accepts({{3, 0}, {30, 10}}));
  CHECK(!trial.accepts({{3, 1}, {30, 5}}));
  CHECK(!trial.accepts({{3, 3}, {30, 30}}));
  CHECK(trial.against({{3, 0}, {30, 0}}, {{3, 1}, {30, 10}}).report() == "0 faults, 1 near tie");
  CHECK(!trial.against({{3, 0}, {30, 1}}, {{3, 1}, {30, 10}}).passed());
  checkMentions(trial.against({{3, 1}, {30, 10}}, {{3, 1}, {30, 11}}).report(),
                "token 0, w[1]: got 10, want 11");
}

TEST_CASE("a near tie is followed in the output that it reaches") {
  Trial trial({1, 1 + 0x1p-23},
              "out a: i32[T, 1]\n out b: i32[T, 1]\n a = topk(x, 1)\n b = topk(x / 3, 1)");
  CHECK(trial.accepts({{1}, {0}}));
  CHECK(!trial.accepts({{0}, {0}}));
}

TEST_CASE("an output that holds the picks counts before one that happens to look like them") {
  Trial trial({1 + 0x1p-23, 1}, "out a: i32[T, 1]\n out b: i32[T, 1]\n i = topk(x / 3, 1)\n"
                                " a = i\n b = i // 2");
  CHECK(trial.verdict({{1}, {0}}).report() == "0 faults, 1 near tie");
  CHECK(!trial.accepts({{1}, {1}}));
}

TEST_CASE("sums tie for certain only if their terms come in the same order") {
  std::string best = "out y: i32[T]\n y = argmax(sum(reshape(x, 2, 3), axis=1))";
  CHECK(Trial({0.1, 0.7, 3, 3, 0.1, 0.7}, best).accepts({{1}}));
  CHECK(!Trial({0.1, 0.7, 3, 0.1, 0.7, 3}, best).accepts({{1}}));
}

TEST_CASE("picks are followed when packed, and a small one is not mistaken for a packed 0") {
  Values x = {1 + 0x1p-23, 1};
  CHECK(Trial(x, "out y: i32[T]\n y = argmax(x / 3)").verdict({{1}}).nearTies.size() == 1);
  Trial packed(x, "out y: i32[T, 1]\n y = topk(x / 3, 1) << 8 | 7");
  CHECK(packed.verdict({{256 + 7}}).nearTies.size() == 1);
  CHECK(!packed.accepts({{256 + 6}}));
}

TEST_CASE("exact ties, and inputs an ulp apart, are not near ties") {
  CHECK(!Trial({1, 1, 0.9, 2}, router).accepts({{3, 1}, {30, 10}}));
  CHECK(!Trial({1, 1 + 0x1p-23}, "out y: i32[T, 1]\n y = topk(x, 1)").accepts({{0}}));
  CHECK(!Trial({1, 1 + 0x1p-23}, "out y: i32[T]\n y = argmax(x)").accepts({{0}}));
  CHECK(
      Trial({1, 1 + 0x1p-23}, "out y: i32[T]\n y = argmax(x / 3)").verdict({{0}}).nearTies.size() ==
      1);
}

TEST_CASE("scores that tie only because f64 loses their difference are a near tie") {
  std::string best = "out y: i32[T, 1]\n y = topk(exp(x), 1)";
  CHECK(Trial({1e-30, 2e-30}, best).verdict({{1}}).report() == "0 faults, 1 near tie");
  CHECK(!Trial({1e-30, 1e-30}, best).accepts({{1}}));
  CHECK(!Trial({1e-30, -1e-3}, best).accepts({{1}}));
}

TEST_CASE("a token that leaves f32's range is counted") {
  Trial trial({100}, "out y: f32[T, 1]\n y = exp(x) / exp(x - 1)");
  CHECK(trial.verdict({{NAN}}).beyondF32.size() == 1);
  CHECK(trial.verdict({{std::exp(1.0)}}).beyondF32.empty());
  CHECK(!trial.accepts({{2}}));
}

TEST_CASE("a comparison of bits tells zeros apart, but not NaNs") {
  TensorMap expected = {{"y", tensorOf(F32, {2, 2}, {NAN, 1, 2, 0.0})}};
  CHECK(compareBits({{"y", tensorOf(F32, {2, 2}, {-NAN, 1, 2, 0.0})}}, expected).passed());
  checkMentions(compareBits({{"y", tensorOf(F32, {2, 2}, {NAN, 1, 2, -0.0})}}, expected).report(),
                "token 1, y[1]: got -0, want 0");
  checkMentions(compareBits({}, expected).report(), "y: got nothing");
}
