// A help line must not lead to another result. tests/tools/kgen/test_advice.py runs the formulas.
#include "tests/compiler/Specs.h"

using namespace kgen;
using namespace kgen::testing;

namespace {

std::string helpFor(const std::string &lines, const std::string &defs = "") {
  std::string error =
      errorIn(defs + "kernel k(N = 8) {\n in x: f32[T, N]\n out y: f32[T, N]\n" + lines + "\n}\n");
  REQUIRE(!error.empty());
  return llvm::StringRef(error).split("\nhelp: ").second.split('\n').first.str();
}

bool suggests(const std::string &help) { return llvm::StringRef(help).contains("did you mean"); }

} // namespace

TEST_CASE("a function that we lack is not taken for a typo") {
  for (llvm::StringRef name : llvm::split(
           "log10 log1m logb logp exp10 expm1 sinh cosh tan atan atanh asin acos sinc "
           "sinpi "
           "sign erfc erfcx erfi isqrt cbrt sqr selu gelu elu softmin softsign softmax1 sparsemax "
           "hardsigmoid dsigmoid nanmax nansum nanmean fmax fmin cummax cummin argmin isinf topp "
           "mul sub add rand roll tile fill median mode roundf fmaximum f64 u64 bf8 "
           "tf32",
           ' ')) {
    INFO(name.str());
    CHECK(!suggests(helpFor("y = " + name.str() + "(x)")));
  }
}

TEST_CASE("a type that we lack gets no other type in its place") {
  for (llvm::StringRef name :
       llvm::split("u64 i4 f64 float64 double tf32 bf32 bf8 c64 c32 f8e3m4 "
                   "f8e4m3fnuz float8_e4m3fnuz torch.float64 np.uint64 ui32 hf16 f128 i128",
                   ' ')) {
    INFO(name.str());
    std::string help = helpFor("in z: " + name.str() + "[T]");
    CHECK(!suggests(help));
    CHECK(help.find("write") == std::string::npos);
  }
}

TEST_CASE("a sibling of the spec's own name is not taken for a typo") {
  const std::pair<std::string, std::string> siblings[] = {
      {"x1", "x2"},         {"layer10", "layer01"}, {"row_max", "row_min"},
      {"q_norm", "k_norm"}, {"norm_q", "norm_k"},   {"hc_pre", "hc_post"},
      {"h", "H"},           {"scale", "scale2"},    {"gated", "ungated"},
      {"lhs", "rhs"},       {"gelu", "glu"},        {"l1norm", "l2norm"}};
  for (const auto &[known, typed] : siblings) {
    INFO(typed);
    CHECK(!suggests(helpFor("y = " + typed + "(x)", "def " + known + "(a) { return a }\n")));
    if (typed != "glu") // As a value's name, it is not well known.
      CHECK(!suggests(helpFor(known + " = x\ny = " + typed)));
  }
}

TEST_CASE("a typo gets its suggestion") {
  const std::pair<std::string, std::string> typos[] = {
      {"sigmod", "sigmoid"},   {"sigmiod", "sigmoid"}, {"sigmoi", "sigmoid"},
      {"sofmax", "softmax"},   {"Softmax", "softmax"}, {"soft_max", "softmax"},
      {"softmaxx", "softmax"}, {"epx", "exp"},         {"sqtr", "sqrt"},
      {"sqt", "sqrt"},         {"rsqt", "rsqrt"},      {"tnah", "tanh"},
      {"maximun", "maximum"},  {"arrange", "arange"},  {"top_k", "topk"},
      {"whare", "where"},      {"concact", "concat"},  {"log_sigmoid", "logsigmoid"},
      {"fb16", "bf16"},        {"lgo1p", "log1p"},     {"miximum", "maximum' or 'minimum"}};
  for (const auto &[typed, meant] : typos)
    CHECK(helpFor("y = " + typed + "(x)") == "did you mean '" + meant + "'?");
  CHECK(helpFor("row_total = x\ny = row_totl") == "did you mean 'row_total'?");
  CHECK(helpFor("score = x\ny = scores") == "did you mean 'score'?");
  CHECK(helpFor("in z: BF16[T]") == "did you mean 'bf16'?");
  CHECK(helpFor("in z: boool[T]") == "did you mean 'bool'?");
}

TEST_CASE("a help keeps the grouping, the order and the axis") {
  CHECK(helpFor("y = 1 / x ** 2") == "write (x * x)");
  checkMentions(helpFor("z = x\nz -= x + 1"), "x - (y)");
  checkMentions(helpFor("y = x.where(x > 0, 1)"), "where(condition, a, b)");
  checkMentions(helpFor("y = f(b=x, a=1)", "def f(a, b) { return a - b }\n"), "order: a, b");
  for (const char *call : {"sum(x, dim=1)", "x.sum(1)", "torch.softmax(x, 1)"})
    checkMentions(helpFor(std::string("y = ") + call), "after T");
  for (const char *call : {"round(x, 2)", "topk(x, 2, largest=false)", "softplus(x, max=2)"})
    CHECK(helpFor(std::string("y = ") + call).starts_with("its only form is"));
}
