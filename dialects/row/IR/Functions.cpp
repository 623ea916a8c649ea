#include "dialects/row/IR/Functions.h"

#include "mlir/IR/Builders.h"

namespace kgen::row {
namespace {

enum Kinds : uint8_t {
  Same = 0,
  Floats = 1,
  Integers = 2,
  Booleans = 4,
  Numbers = Floats | Integers
};

enum Traits : uint8_t {
  Plain = 0,
  Commutes = 1,
  Compares = 2,
  Approximated = 4,
  Discontinuous = 8,
  WantsPositive = 16,
  Builtin = 32,
  Reserved = 64
};

constexpr FnFacts describe(size_t arity, int takes, Kinds gives, int64_t cost, int error,
                           int traits) {
  auto has = [](int set, int members) { return (set & members) != 0; };
  return {.arity = arity,
          .takesFloats = has(takes, Floats),
          .takesIntegers = has(takes, Integers),
          .takesBooleans = has(takes, Booleans),
          .givesFloats = gives == Floats,
          .givesIntegers = gives == Integers,
          .givesBooleans = gives == Booleans,
          .cost = cost,
          .error = error * 0x1p-24,
          .commutes = has(traits, Commutes),
          .compares = has(traits, Compares),
          .isApproximated = has(traits, Approximated),
          .isDiscontinuous = has(traits, Discontinuous | Compares),
          .wantsPositive = has(traits, WantsPositive),
          .isBuiltin = has(traits, Builtin | Reserved),
          .isReserved = has(traits, Reserved)};
}

constexpr FnFacts functions[] = {
#define KGEN_FN(Name, ...) describe(__VA_ARGS__),
#include "dialects/row/IR/Functions.def"
#undef KGEN_FN
};
static_assert(std::size(functions) == getMaxEnumValForFn() + 1, "CMake missed a row of the table");

} // namespace

const FnFacts &factsOf(Fn fn) { return functions[static_cast<size_t>(fn)]; }

mlir::Type resultKindOf(Fn fn, mlir::Type kind) {
  const FnFacts &facts = factsOf(fn);
  if (!(kind.isF32()        ? facts.takesFloats
        : kind.isInteger(1) ? facts.takesBooleans
                            : facts.takesIntegers))
    return {};
  mlir::Builder builder(kind.getContext());
  if (facts.givesFloats)
    return builder.getF32Type();
  if (facts.givesIntegers)
    return builder.getI64Type();
  return facts.givesBooleans ? builder.getI1Type() : kind;
}

} // namespace kgen::row
