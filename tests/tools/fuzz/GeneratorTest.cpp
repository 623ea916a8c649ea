#include "tools/fuzz/Generator.h"
#include "tests/compiler/Specs.h"
#include "tools/execute/Family.h"
#include "tools/fuzz/Shrinker.h"
#include "tools/judge/Inputs.h"
#include "tools/judge/Interpreter.h"
#include "tools/judge/Judge.h"

using namespace kgen;
using namespace kgen::testing;

namespace {

/// The spec's last case, which asks the least of the ranges, at the sizes that it was written for.
Instance instanceOf(const Spec &spec) {
  return edgeInstances(spec, spec.kernels().back(), 1, 0, INT64_MAX, fuzz::sizesWrittenFor(spec))
      .at(0);
}

} // namespace

TEST_CASE("generated specs are valid, and together use every op, function and storage") {
  std::set<std::string> seen;
  for (uint64_t seed = 0; seed < 1500; ++seed) {
    std::string text = fuzz::generateSpec(seed);
    REQUIRE_MESSAGE(errorIn(text) == "", text);
    CHECK(text.starts_with(fuzz::Settings::of(text).comment()));
    load(text).module->walk([&](mlir::Operation *op) {
      seen.insert(op->getName().getStringRef().str());
      if (auto map = llvm::dyn_cast<row::MapOp>(op))
        seen.insert(stringifyFn(map.getFn()).str());
      if (auto store = llvm::dyn_cast<row::StoreOp>(op))
        seen.insert({stringifyStorage(store.getTensor().getStorage()).str(),
                     stringifyRole(store.getTensor().getRole()).str()});
    });
  }
  std::vector<std::string> wanted = {"out", "inout"};
  for (mlir::RegisteredOperationName op : context().getRegisteredOperationsByDialect("row"))
    wanted.push_back(op.getStringRef().str());
  for (uint32_t index = 0; index <= row::getMaxEnumValForFn(); ++index)
    wanted.push_back(stringifyFn(static_cast<row::Fn>(index)).str());
  for (uint32_t index = 0; index <= row::getMaxEnumValForStorage(); ++index)
    wanted.push_back(stringifyStorage(static_cast<row::Storage>(index)).str());
  std::erase_if(wanted, [&](const std::string &name) { return seen.contains(name); });
  CHECK(llvm::join(wanted, " ") ==
        "row.tally row.scan row.piece row.best row.aside fma orderkey sortkey ofsortkey"); // Only
                                                                                           // later
                                                                                           // passes
                                                                                           // make
                                                                                           // these.
}

TEST_CASE("the judge passes the interpreter's own outputs") {
  for (uint64_t seed = 0; seed < 150; ++seed) {
    Spec spec = load(fuzz::generateSpec(seed));
    Instance instance = instanceOf(spec);
    row::KernelOp kernel = instance.fixed;
    KernelInputs inputs = generateInputs(kernel, 13, seed, InputStyle::Edge);
    Verdict verdict = judge(kernel, inputs, interpret(kernel, inputs));
    CHECK_MESSAGE((verdict.passed() && verdict.nearTies.empty() && verdict.beyondF32.empty()),
                  seed);
  }
}

TEST_CASE("the judge finds one wrong element in a random spec's outputs") {
  int tried = 0, found = 0;
  for (uint64_t seed = 0; seed < 300; ++seed) {
    Spec spec = load(fuzz::generateSpec(seed));
    Instance instance = instanceOf(spec);
    row::KernelOp kernel = instance.fixed;
    KernelInputs inputs = generateInputs(kernel, 1, seed);
    TensorMap outputs = interpret(kernel, inputs);
    for (HostTensor &output : llvm::make_second_range(outputs)) {
      std::vector<double> values = valuesOf(output);
      int64_t at = std::ranges::max_element(values, {}, [](double x) { return std::abs(x); }) -
                   values.begin();
      HostTensor right = output.clone();
      if (!isFloat(output.type()))
        output.setInteger(at, output.getInteger(at) ^ 1);
      else if (output.type() == ElementType::F32 && std::isnormal(values[at]))
        output.setFloat(at, values[at] * 1.001);
      else
        continue;
      ++tried;
      found += !judge(kernel, inputs, outputs).passed();
      output = right;
    }
  }
  // The rest are sums that cancel, which may rightly be that far off.
  CHECK(found > 0.98 * tried);
}

TEST_CASE("a long spec shrinks to the statement that matters") {
  auto hasCumsum = [](const std::string &text) {
    return load(text)
        .module->walk([](row::CumsumOp) { return mlir::WalkResult::interrupt(); })
        .wasInterrupted();
  };
  int shrunk = 0;
  for (uint64_t seed = 0; shrunk < 5; ++seed) {
    std::string text = fuzz::generateSpec(seed);
    if (llvm::count(text, '\n') < 30 || !hasCumsum(text))
      continue;
    ++shrunk;
    std::string small = fuzz::shrink(text, hasCumsum);
    CHECK(hasCumsum(small));
    CHECK_MESSAGE(llvm::count(small, '\n') <= 7, small);
  }
}
