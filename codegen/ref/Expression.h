// C++ spellings of lane types, constants and pure ops.
#pragma once

#include "mlir/IR/Operation.h"

namespace kgen::codegen::ref {

struct Expression {
  std::string text;
  bool isCompound = false; ///< It needs parentheses as an operand.

  std::string asOperand() const { return isCompound ? "(" + text + ")" : text; }
};

std::string spellType(mlir::Type type);

/// An op of `arith` or `math`, applied to `operands`.
Expression spell(mlir::Operation *op, llvm::ArrayRef<Expression> operands);

/// The helpers that `spell` relies on.
extern const char *const primitives;

/// Hands out identifiers that stay close to the spec's names, and clash with nothing.
class Names {
public:
  void reserve(llvm::StringRef name) { taken.insert(name.str()); }
  std::string claim(llvm::StringRef wanted);

private:
  std::set<std::string> taken;
  llvm::StringMap<int> nextSuffix;
};

} // namespace kgen::codegen::ref
