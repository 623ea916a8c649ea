// The tables of functions, types and arguments, against what cannot be derived from them.
#include "compiler/tensors/Elementwise.h"
#include "runtime/core/Internal.h"
#include "tests/compiler/Specs.h"

#include <bit>
#include <cmath>

using namespace kgen;
using namespace kgen::testing;

namespace {

/// Whether the host's `fn` gives the same for each pair of `samples` in either order.
bool commutesOn(row::Fn fn, Kind kind, llvm::ArrayRef<Element> samples) {
  bool commutes = true;
  for (const Element &a : samples)
    for (const Element &b : samples) {
      Element forward = {}, backward = {};
      applyElementwise(fn, kind, {&a, &b, &b}, {&forward, 1});
      applyElementwise(fn, kind, {&b, &a, &a}, {&backward, 1});
      commutes &= forward.integer == backward.integer;
    }
  return commutes;
}

} // namespace

TEST_CASE("each function has a host value for what it takes, and commutes if the table says so") {
  const Element floats[] = {{.real = 0.5}, {.real = 3}};
  const Element integers[] = {{.integer = 2}, {.integer = 7}};
  const Element booleans[] = {{.integer = 0}, {.integer = 1}};
  for (unsigned value = 0; value <= row::getMaxEnumValForFn(); ++value) {
    row::Fn fn{value};
    const row::FnFacts &facts = row::factsOf(fn);
    INFO(row::stringifyFn(fn).str());
    bool commutes = facts.arity == 2;
    commutes &= !facts.takesFloats || commutesOn(fn, Kind::Float, floats);
    commutes &= !facts.takesIntegers || commutesOn(fn, Kind::Integer, integers);
    commutes &= !facts.takesBooleans || commutesOn(fn, Kind::Boolean, booleans);
    CHECK(commutes == facts.commutes);
    CHECK((!facts.isBuiltin || (facts.arity == 1 && facts.takesFloats)));
  }
}

TEST_CASE("the runtime and the compiler name and round each type alike") {
  for (unsigned value = 0; value <= row::getMaxEnumValForStorage(); ++value) {
    row::Storage storage{value};
    auto type = static_cast<kgen_type>(value);
    INFO(kgen_type_name(type));
    CHECK(row::stringifyStorage(storage).str() == kgen_type_name(type));
    if (!row::factsOf(storage).isFloat)
      continue;
    int disagreements = 0;
    for (uint32_t bits = 0; bits <= std::bit_cast<uint32_t>(INFINITY); bits += 0x1000)
      disagreements += std::bit_cast<float>(runtime::roundToType(bits, type)) !=
                       roundTo(elementTypeOf(storage), std::bit_cast<float>(bits));
    CHECK(disagreements == 0);
  }
}

TEST_CASE("an entry's arguments are in the order of ABI 1") {
  context().loadDialect<row::RowDialect>();
  mlir::Builder builder(&context());
  llvm::SmallVector<row::TensorAttr> tensors;
  using enum row::Extent;
  for (row::Extent extent : {PerToken, Scalar, Table, Shared})
    tensors.push_back(row::TensorAttr::get(&context(), builder.getStringAttr("x"), row::Role::In,
                                           row::Storage::F32, extent,
                                           builder.getDenseI64ArrayAttr({})));
  using enum row::Argument::Kind;
  const row::Argument wanted[] = {
      {Tokens, {}},          {Pointer, tensors[0]}, {Stride, tensors[0]},  {Value, tensors[1]},
      {Pointer, tensors[2]}, {Height, tensors[2]},  {Pointer, tensors[3]}, {Workspace, {}}};
  CHECK(llvm::equal(row::argumentsOf(tensors), wanted, [](row::Argument a, row::Argument b) {
    return a.kind == b.kind && a.tensor == b.tensor;
  }));
}
