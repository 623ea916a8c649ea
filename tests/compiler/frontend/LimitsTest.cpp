// Each limit, from both sides.
#include "tests/compiler/Specs.h"

using namespace kgen::testing;

namespace {

std::string times(int64_t count, const std::string &text) {
  std::string result;
  while (count-- > 0)
    result += text;
  return result;
}

std::string kernelOf(const std::string &body) {
  return "kernel k() {\n in x: f32[T]\n out y: f32[T]\n" + body + "\n}\n";
}

/// `count` defs, each of which applies `pattern` to the one before it.
std::string chainOfDefs(int64_t count, const std::string &first, std::string_view pattern) {
  std::string text = "def g1(v) { return " + first + " }\n";
  for (int64_t i = 2; i <= count; ++i)
    text += fmt::format("def g{}(v) {{ return {} }}\n", i,
                        fmt::format(fmt::runtime(pattern), fmt::format("g{}", i - 1)));
  return text + kernelOf(fmt::format("y = g{}(x)", count));
}

void checkLimit(int64_t limit, const std::string &name,
                llvm::function_ref<std::string(int64_t)> specOf) {
  INFO(name);
  CHECK(errorIn(specOf(limit)) == "");
  std::string error = errorIn(specOf(limit + 1));
  checkMentions(error, name);
  checkMentions(error, "[limit]");
  CHECK(error.size() < 4000);
}

} // namespace

TEST_CASE("a spec at a limit loads, and one just past it is refused by name") {
  checkLimit(1 << 20, "1 MiB", [](int64_t n) {
    std::string text = kernelOf("y = x");
    return text + std::string(n - text.size(), '#');
  });
  checkLimit(1024, "1,024 characters",
             [](int64_t n) { return kernelOf(times(n, "a") + " = 1\ny = x"); });
  checkLimit(64, "brackets pass the nesting limit",
             [](int64_t n) { return kernelOf("y = " + times(n, "abs(") + "x" + times(n, ")")); });
  checkLimit(64, "blocks pass the nesting limit", [](int64_t n) {
    return kernelOf("a = x\n" + times(n, "repeat 2 {") + "a = -a" + times(n, "}") + "\ny = a");
  });
  checkLimit(64, "calls pass the nesting limit",
             [](int64_t n) { return chainOfDefs(n, "v", "{}(v)"); });
  checkLimit(100'000, "100,000 operations",
             [](int64_t n) { return kernelOf("y = x" + times(n, "+x")); });
  checkLimit(1000, "limit of 1,000",
             [](int64_t n) { return kernelOf(fmt::format("repeat {} {{ }}\ny = x", n)); });
  checkLimit(4, "rank 4",
             [](int64_t n) { return kernelOf("y = sum(x" + times(n, "[None]") + ")"); });
  checkLimit(64, "limit of 64",
             [](int64_t n) { return kernelOf(fmt::format("y = sum(topk(full(99, x), {}))", n)); });
  checkLimit(1 << 20, "2^20",
             [](int64_t n) { return kernelOf(fmt::format("y = sum(topk(arange({}), 2))", n)); });
  checkLimit(1 << 20, "2^20",
             [](int64_t n) { return kernelOf(fmt::format("y = sum(full({}, x))", n)); });
  checkLimit(1 << 20, "2^20",
             [](int64_t n) { return kernelOf(fmt::format("in z: f32[T, {}]\ny = x", n)); });
  checkLimit(1 << 20, "2^20", [](int64_t n) {
    return kernelOf(
        fmt::format("a, b = 0.0, 0.0\nrepeat 2 {{\n b = sum(full({}, a))\n a = x\n}}\ny = b", n));
  });
  checkLimit(int64_t{1} << 31, "2^31",
             [](int64_t n) { return kernelOf(fmt::format("in z: f32[{}]\ny = x * sum(z)", n)); });
}

TEST_CASE("sizes that overflow 64 bits are refused") {
  checkMentions(errorIn(kernelOf("in z: f32[1 << 32, 1 << 32]")), "2^31");
  checkMentions(errorIn(kernelOf("y = reshape(x, 1 << 32, 1 << 32, -1)")), "2^31");
}

TEST_CASE("inlining that doubles at each level is cut short, even if it emits nothing") {
  checkMentions(errorIn(chainOfDefs(60, "v + 1", "{0}({0}(v))")), "100,000 operations");
  checkMentions(errorIn(chainOfDefs(60, "v", "{0}({0}(v))")), "100,000 operations");
}

TEST_CASE("no chain or nest within the limits overflows the stack") {
  CHECK(errorIn(kernelOf("y = x * " + times(500'000, "-") + "1")) == "");
  CHECK(errorIn(kernelOf("y = x * (1" + times(400'000, "+1") + ")")) == "");
  CHECK(errorIn(kernelOf("y = x" + times(10'000, "[None][0]"))) == "");
  CHECK(errorIn(chainOfDefs(64, "v", times(63, "(1 + 2 * ") + "{}(v)" + times(63, ")"))) == "");
}
