// What stands between brackets, whether it is read or assigned.
#pragma once

#include "compiler/frontend/Emitter.h"
#include "compiler/frontend/Syntax.h"

namespace kgen::frontend {

/// One item, with its bounds.
struct Selector {
  Term::Subscript::Item item;
  llvm::ArrayRef<Operand> bounds;

  bool addsAxis() const { return !item.isSlice && bounds.front().form == Operand::Form::None; }
  bool takesAll() const { return item.isSlice && bounds.empty(); }
  /// Whether it is an index that only a launch knows.
  bool isComputed() const {
    return !item.isSlice && bounds.front().form == Operand::Form::Computed &&
           !bounds.front().formula;
  }
};

/// `indices` holds each item's bounds, in the order written.
llvm::SmallVector<Selector> selectorsOf(const Term::Subscript &subscript,
                                        llvm::ArrayRef<Operand> indices);

/// What a slice or a known index takes of an axis.
struct Span {
  Size start, length;
};

Span spanOf(Emitter &emitter, const Selector &selector, const Size &size);

/// The places that the first selectors pick in a table: up to the last computed one.
struct Picked {
  llvm::SmallVector<Operand> ids; ///< One for each of those, and all of `shape`.
  Shape shape;
};

Picked pickFrom(Emitter &emitter, const Operand &table, llvm::ArrayRef<Selector> selectors);

[[noreturn]] void failTooMany(const Selector &selector, const Operand &x);

Operand applySubscript(Emitter &emitter, const Operand &x, llvm::ArrayRef<Selector> selectors);

} // namespace kgen::frontend
