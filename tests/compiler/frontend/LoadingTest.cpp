#include "compiler/support/Files.h"
#include "tests/compiler/Specs.h"

#include <regex>

using namespace kgen;
using namespace kgen::testing;

namespace {

const std::string twoKernels = R"(# Doubles x.
kernel first(N = 4, SCALE = 2.0, ACT = bf16, M = N * 2) {
  in  x: ACT[T, M]   # the input
  out y: ACT[T, M]
  y = clamp(x * SCALE, 0, 1)
}
kernel spec(ON = true) {
  out y: bool[T]
  y = ON
}
)";

std::string irOf(const Spec &spec) {
  std::string text;
  llvm::raw_string_ostream(text) << spec.module.get();
  return text;
}

LoadOptions defining(std::initializer_list<const char *> defines) {
  LoadOptions options;
  for (const char *define : defines)
    options.defines.push_back(parseDefine(define));
  return options;
}

std::string edited(const char *pattern, const char *replacement) {
  std::string text = std::regex_replace(twoKernels, std::regex(pattern), replacement);
  REQUIRE(text != twoKernels);
  return text;
}

} // namespace

TEST_CASE("a spec gives the same kernels however it was saved") {
  Spec plain = load(twoKernels);
  for (const std::string &text :
       {"\xef\xbb\xbf" + twoKernels, edited("\n", "\r\n"), edited("\n", "\r"), edited("\n$", "")}) {
    CHECK(irOf(load(text)) == irOf(plain));
    CHECK(load(text).files.front().text == twoKernels);
  }
  for (const std::string &text :
       {edited("  +", "\t"), edited("\n", " \t\n"), edited("([\\])])", ",$1"),
        edited(", 0, ", ", # ünïcödé 注释\n 0,\n"), edited(" \\{", "\n{"),
        edited("\n\\}\nkernel", "} kernel")})
    CHECK(irOf(load(text)) == irOf(plain));
}

TEST_CASE("-D overrides a parameter, and later defaults follow it") {
  Spec spec = load(twoKernels, defining({"N=9", "N = 0x10", "SCALE=-3", "ACT=f16"}));
  checkMentions(irOf(spec), R"({ACT = "f16", M = "32", N = "16", SCALE = "-3.0"})");
  CHECK(spec.usedDefines == std::vector<std::string>{"N", "SCALE", "ACT"});
  checkMentions(errorIn(twoKernels, defining({"SCAEL=1"})), "did you mean 'SCALE'?");
  checkMentions(errorIn(twoKernels, defining({"ACT=float16"})),
                "-D ACT=float16: unknown name 'float16'; write f16");
  checkMentions(errorIn(twoKernels, defining({"ACT=3"})), "takes a type");
  checkMentions(errorIn(twoKernels, defining({"ON=1"})), "takes true or false");
  checkMentions(errorIn(twoKernels, defining({"ON=True"})), "write true");
  checkMentions(errorIn(twoKernels, defining({"N=4 4"})), "expected the end of the value");
  CHECK_THROWS_AS(parseDefine("N"), UsageError);
}

TEST_CASE("kernels are chosen by -k, or by the file's name") {
  LoadOptions options;
  CHECK(load(twoKernels, options).kernels().size() == 2);
  options.choice = KernelChoice::One;
  CHECK(load(twoKernels, options).kernels().at(0).getKernelName().str() == "spec");
  checkMentions(errorIn(edited("spec", "other"), options), "choose one with -k: first, other");
  options.kernels = {"frist"};
  checkMentions(errorIn(twoKernels, options), "did you mean 'first'?");
  options.allowUnmatched = true;
  CHECK(load(twoKernels, options).kernels().empty());
}

TEST_CASE("the language's own words and its newer functions are free as names") {
  checkMentions(irOf(load(R"(
def round(v) { return v + 0.5 }
kernel kernel(u8 = 2, weight = 3) {
  in  floor: f32[T, u8]
  in  bool: i8
  out out: f32[T, u8]
  inout, repeat, require, sum = floor(floor), bool, weight, sum(floor)
  out = round(inout * repeat * require * sum)
})")),
                "row.constant(5.000000e-01");
}

TEST_CASE("imports") {
  TemporaryFolder folder;
  auto write = [&](const char *name, const std::string &text) {
    writeFile(folder.path / name, text);
  };
  auto offset = [](int value) { return fmt::format("def offset() {{ return {} }}", value); };
  LoadOptions options;
  options.includeFolders = {folder.path / "include"};
  options.installedSpecs = folder.path / "installed";
  auto loadMain = [&] { return loadSpec(context(), folder.path / "my specs/main.kgen", options); };
  write("my specs/main.kgen",
        "import \"a b.kgen\"\nkernel k() {\n out y: f32[T]\n y = offset()\n}");

  SUBCASE("are found beside the file, then along -I, then among the installed specs") {
    int value = 1;
    for (const char *name : {"installed/a b.kgen", "include/a b.kgen", "my specs/a b.kgen"}) {
      write(name, offset(++value));
      checkMentions(irOf(loadMain()), fmt::format("constant({}.0", value));
      CHECK(loadMain().files.at(1).path == folder.path / name);
    }
  }
  SUBCASE("are read once, by whatever path") {
    write("include/a b.kgen", "import \"c.kgen\"\nimport \"../include/c.kgen\"");
    write("include/c.kgen", offset(5));
    CHECK(loadMain().files.size() == 3);
  }
  SUBCASE("keep a built-in function that their importer redefines") {
    write("include/a b.kgen", "def offset() { return floor(7.5) }");
    write("my specs/main.kgen", "import \"a b.kgen\"\ndef floor(v) { return offset() + v }\n"
                                "kernel k() {\n out y: f32[T]\n y = floor(1.5)\n}");
    checkMentions(irOf(loadMain()), "constant(8.5");
  }
  SUBCASE("cannot form a cycle") {
    write("my specs/a b.kgen", "import \"main.kgen\"");
    checkMentions(errorOf(loadMain), "[import-cycle]");
  }
  SUBCASE("nest at most 64 deep") {
    write("my specs/a b.kgen", "import \"2\"");
    for (int depth = 2; depth < 64; ++depth)
      writeFile(folder.path / "include" / std::to_string(depth),
                fmt::format("import \"{}\"", depth + 1));
    write("include/64", offset(1));
    CHECK(errorOf(loadMain) == "");
    write("include/64", "import \"65\"");
    write("include/65", offset(1));
    checkMentions(errorOf(loadMain), "imports pass the nesting limit of 64");
  }
  SUBCASE("an unreadable spec is named") {
    checkMentions(errorOf([&] { loadSpec(context(), folder.path / "absent"); }),
                  "absent: No such file");
    checkMentions(errorOf([&] { loadSpec(context(), folder.path); }), "Is a directory");
  }
}

TEST_CASE("a remark shows its line and the call") {
  Spec spec = load(
      "def f(v) { return exp(v) }\nkernel k() {\n\tin x: f32[T]\n\tout y: f32[T]\n\ty = f(x)\n}");
  row::MapOp op = *spec.kernels().front().getRegion().getOps<row::MapOp>().begin();
  CHECK(spec.render(op.getLoc(), "remark", "slow") ==
        "spec.kgen:1:19: remark: slow\ndef f(v) { return exp(v) }\n                  ^\n"
        "spec.kgen:5:6: note: in this call\n\ty = f(x)\n\t    ^");
  CHECK(spec.render(mlir::UnknownLoc::get(&context()), "remark", "slow") ==
        "spec.kgen: remark: slow");
}
