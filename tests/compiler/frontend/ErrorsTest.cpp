#include "compiler/support/Files.h"
#include "tests/compiler/Specs.h"

using namespace kgen;
using namespace kgen::testing;

namespace {

/// The kernel that docs/errors.md puts its lines in.
std::string inExample(const std::string &lines) {
  if (lines.find("kernel ") != std::string::npos)
    return lines;
  return "kernel example(N = 8) {\n in x: f32[T, 4, N]\n out y: f32[T, 4, N]\n" + lines + "\n}\n";
}

std::string complaintsOf(const std::string &text) {
  std::string warnings;
  std::string error = errorOf([&] { warnings = llvm::join(load(text).warnings, "\n"); });
  return error + warnings;
}

std::string sideOf(llvm::StringRef diff, char leftOut) {
  std::string text;
  for (llvm::StringRef line : llvm::split(diff, '\n'))
    if (!line.empty() && line.front() != leftOut)
      text += line.drop_front().str() + "\n";
  return inExample(text);
}

} // namespace

TEST_CASE("each entry of the error index fails as it says, and its repair compiles") {
  std::string page = readFile(KGEN_ROOT "/docs/errors.md");
  int examples = 0;
  for (llvm::StringRef entry : llvm::drop_begin(llvm::split(page, "\n### "))) {
    for (llvm::StringRef rest : llvm::drop_begin(llvm::split(entry, "```diff\n"))) {
      llvm::StringRef diff = rest.split("```").first;
      ++examples;
      checkMentions(complaintsOf(sideOf(diff, '+')), "[" + entry.split('\n').first.str() + "]");
      CHECK(complaintsOf(sideOf(diff, '-')) == "");
    }
  }
  CHECK(examples == 31);
}

TEST_CASE("each habit that the docs list gets the spelling beside it") {
  std::string page = readFile(KGEN_ROOT "/docs/errors.md");
  llvm::StringRef table = llvm::StringRef(page).split("|---|---|\n").second.split("\n\n").first;
  REQUIRE(table.count('\n') > 10);
  for (llvm::StringRef line : llvm::split(table, '\n')) {
    auto cells = llvm::to_vector_of<std::string>(llvm::split(line, '`'));
    std::string error = errorIn(inExample("y = " + cells[1]));
    checkMentions(llvm::StringRef(error).split("help: ").second.str(), cells[3]);
  }
}

TEST_CASE("the language page's examples compile") {
  std::string page = readFile(KGEN_ROOT "/docs/language.md");
  for (llvm::StringRef rest : llvm::drop_begin(llvm::split(page, "```kgen\n")))
    CHECK(complaintsOf(rest.split("```").first.str()) == "");
}

TEST_CASE("a wrong statement gets a located message that names its cause") {
  const std::pair<const char *, const char *> cases[] = {
      {"y = x +", "4:8: error: expected a value, but found the end of the line"},
      {"y = (x", "4:5: error: this '(' is never closed"},
      {"y = (x]", "']' cannot close '('"},
      {"y = x)", "closes nothing"},
      {"y = x;", "leave out the ';'"},
      {"y = x $ 2", "unexpected character '$'"},
      {"y = x \xc3\x97 2", "U+00D7"},
      {"y = x\u00a0* 2", "non-breaking space"},
      {"y = x\u200b", "invisible"},
      {"\ufeffy = x", "byte-order mark"},
      {"y = \u2212x", "typographic dash"},
      {"require N > 0, \u201cwhy\u201d", "curly quote"},
      {"y = x \\", "add parentheses"},
      {"y += x", "x = x + y"},
      {"y[0] = x", "assigned whole"},
      {"for i in range(3) { }", "repeat N"},
      {"input z: f32", "did you mean 'in'?"},
      {"wieght z: f32[2]", "did you mean 'weight'?"},
      {"return x", "return can only end a def"},
      {"require N > 0", "say why"},
      {"require N > 0, \"open", "does not end on its line"},
      {"require N > 9, \"too few\"", "too few [requirement]"},
      {"require N > 9, \"too few\"", "here N = 8"},
      {"require sum(x) > 0, \"no\"", "[not-constant]"},
      {"y = x * 1.0f", "malformed"},
      {"y = x * 010", "malformed"},
      {"y = x * 1e999", "64 bits"},
      {"y = x * 9223372036854775808", "64 bits"},
      {"y = x * 0x10000000000000000", "64 bits"},
      {"in class: f32", "'class' is a Python keyword"},
      {"in T: f32", "'T' is the token count"},
      {"in z: float32[T]", "write f32"},
      {"in z: torch.bfloat16[T]", "write bf16"},
      {"in z: N[T]", "not a type"},
      {"in z: f32[4, T]", "can only be the first axis"},
      {"in z: f32[N / 2]", "write '//'"},
      {"in z: f32[N - 8]", "at least 1, not 0"},
      {"out z: f32[?]", "declare it inout"},
      {"weight z: f32[4] strided", "cannot be strided or optional"},
      {"in z: f32 strided", "no axis to be strided"},
      {"in z: f4e2m1[T, 3]", "even"},
      {"weight z: f32[T, 4]", "constant shape"},
      {"repeat 2 { in z: f32 }", "cannot be declared here"},
      {"y = x * T", "row() is its index"},
      {"N = 3", "cannot assign to the parameter 'N'"},
      {"y = y + x", "read before it is assigned"},
      {"repeat 2 { y = x }", "inside a repeat"},
      {"z = x", "'y' is never assigned"},
      {"y = x[0]", "has shape [4, 8] for each token, but this value has shape [8]"},
      {"out z: i32[T]\nz = sum(x)", "cannot store a float"},
      {"out z: bool[T]\nz = 1", "cannot store an integer"},
      {"y = x @ x", "shapes [4, 8] and [4, 8]"},
      {"y = arange(4) @ arange(4)", "'@' takes floats"},
      {"y = concat(x, x[:, :3])", "shapes [4, 8] and [4, 3]"},
      {"y = reshape(x, 5, 7)", "[4, 8] to [5, 7]"},
      {"y = reshape(x, (4, 8))", "a tuple is not a value"},
      {"y = transpose(x[0])", "2-D"},
      {"y = take(x, arange(3))", "[4, 8] and [3]"},
      {"y = isin(x, x)", "must be 1-D"},
      {"y = full(3, x)", "cannot fill"},
      {"y = where(x, x, x)", "boolean condition"},
      {"y = sum(x > 0)", "arithmetic on booleans"},
      {"y = -(x > 0)", "arithmetic on booleans"},
      {"y = x // 2", "floor(a / b)"},
      {"y = x ^ 2", "exclusive or"},
      {"y = x * f32", "the type f32"},
      {"y = row() << 64", "from 0 to 63"},
      {"y = 1 << row()", "[not-constant]"},
      {"y = row() % 0", "[zero-divisor]"},
      {"y = x / 0.0", "[zero-divisor]"},
      {"y = x[4]", "out of range for an axis of size 4"},
      {"y = x[:5]", "out of range"},
      {"y = x[3:2]", "[index]"},
      {"y = max(x[2:2])", "[range]"},
      {"y = x[::2]", "cannot have a step"},
      {"y = x[0, 0, 0]", "too many indices"},
      {"y = x[:, row()]", "cannot follow a slice"},
      {"y = x[x > 0]", "where(mask"},
      {"y = exp(x, 2)", "too many arguments"},
      {"y = sum(x, 0, axis=1)", "given twice"},
      {"y = sum(axis=1, x)", "without a name follows"},
      {"repeat -1 { }", "cannot be negative"},
      {"n = 2\nrepeat 2 { n = n + 1 }\ny = x[:n]", "[not-constant]"},
      {"repeat 0 { z = x }\ny = z", "unknown name 'z'"},
      {"in t: f32[?, 2]\ny = x[:size(t, 0)]", "[not-constant]"},
      {"in t: f32[?]\nt[row()] = 1", "is no inout"},
      {"inout t: f32[?]\nt = 1", "cannot be assigned whole"},
      {"inout t: f32[?]\nt[:] = 1\nt[:] = 2", "filled twice"},
      {"inout t: f32[?]\nt[:] = sum(x)", "[output]"},
      {"inout t: f32[?]\nrepeat 2 { t[row()] = 1 }", "inside a repeat"},
      {"inout t: f32[?]\nz = x\nrepeat 2 { z = z + t[row()] }\nt[:] = 1\ny = z", "[repeat]"},
      {"inout t: f32[?, 2]\nt[row()] = x", "[shape-mismatch]"},
      {"inout z: f32[T, 2]\nz[row()] = 1", "only a table"},
      {"if row() > 0 { y = x }", "where(condition"},
      {"y = given(x + 1)", "name of a declared tensor"},
      {"y = kth(x, 0.5)", "weights=w"},
      {"y = bincount(x, 4)", "takes integers"},
      {"y = bincount(row(), 2000000)", "limit of 2^20"},
  };
  for (auto [lines, message] : cases) {
    INFO(std::string(lines));
    std::string error = errorIn(inExample(lines));
    checkMentions(error, message);
    CHECK(error.starts_with("spec.kgen:"));
  }
}

TEST_CASE("a wrong file gets a message that names its cause") {
  std::string kernel = inExample("y = x");
  checkMentions(errorIn(""), "has no kernel");
  checkMentions(errorIn("kernal k() {}"), "did you mean 'kernel'?");
  checkMentions(errorIn("kernel k() {}"), "has no output");
  checkMentions(errorIn("kernel k(H) {}"), "has a default");
  checkMentions(errorIn("kernel k() {\n" + kernel), "1:12: error: this '{' is never closed");
  checkMentions(errorIn(kernel + kernel), "[duplicate-name]");
  checkMentions(errorIn("def example(a) { return a }\n" + kernel), "[duplicate-name]");
  checkMentions(errorIn("def softmax(a) { return a }\n" + kernel), "built-in function");
  checkMentions(errorIn("def f(a, a) { return a }\n" + kernel), "[duplicate-name]");
  checkMentions(errorIn("def f(a) { b = a }\n" + kernel), "returns nothing");
  checkMentions(errorIn("def f(a) { return g(a) }\ndef g(a) { return f(a) }\n" + kernel),
                "[recursion]");
  checkMentions(errorIn("def f(a) { return a * N }\n" + inExample("y = f(x)")),
                "sees only its arguments");
  checkMentions(errorIn("def f(a) { return a }\n" + inExample("y = f(x, x)")),
                "takes 1 argument, not 2");
  checkMentions(errorIn("def f(a) { return a, a }\n" + inExample("y = f(x) + 1")),
                "returns 2 values");
  checkMentions(errorIn("import \"absent.kgen\"\n" + kernel), "[import]");
  checkMentions(errorIn("import \"lib\\a.kgen\"\n" + kernel), "backslash");
  checkMentions(errorIn("# caf\xe9\n" + kernel), "1:6: error: byte 0xe9 is not UTF-8");
  checkMentions(errorIn(std::string("\xff\xfek\0", 4)), "UTF-16");
}

TEST_CASE("a wrong list or range gets a message that names its cause") {
  const std::tuple<const char *, const char *, const char *> cases[] = {
      {"N = 9..8", "", "empty or negative"},
      {"N = [4, f32]", "", "[kind-mismatch]"},
      {"N = 1..8, M = 1..N", "", "cannot depend on a range"},
      {"N = 1..8", "weight w: f32[N]", "a fixed value or a list"},
      {"N = 1..8", "repeat N { }", "a fixed value or a list"},
      {"N = 1..8", "if N > 4 { }", "a fixed value or a list"},
      {"N = 1..8", "require N > 8, \"too few\"", "too few [requirement]"},
      {"N = [4, 8]", "require N > 8, \"too few\"", "too few [requirement]"},
      {"N = 1..2000000", "", "[limit]"},
      {"N = 4, S = [i32, f32]", "in s: S", "one field cannot hold"},
      {"N = [1, 2, 3], A = [1, 2, 3], B = [1, 2, 3], C = [1, 2, 3], D = [1, 2], E = [1, 2]", "",
       "324 combinations"},
  };
  for (auto [parameters, line, message] : cases)
    checkMentions(errorIn(std::string("kernel k(") + parameters +
                          ") {\n in x: f32[T, N]\n out y: f32[T, N]\n" + line + "\n y = x\n}"),
                  message);
}

TEST_CASE("only the side of an if that is taken is checked") {
  CHECK(complaintsOf(inExample("if N > 8 { y = absent(x[99]) } else if N > 4 { y = x }")) == "");
}
