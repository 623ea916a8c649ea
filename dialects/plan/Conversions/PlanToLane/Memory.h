// Arrays as a lane sees them, and the arguments of an entry.
#pragma once

#include "dialects/plan/Conversions/PlanToLane/Builder.h"
#include "dialects/plan/IR/Plan.h"

namespace kgen::lane {

/// The type that one stored element is moved as.
mlir::Type elementType(Builder &b, row::Storage storage);

struct Array {
  Value pointer;
  row::Storage storage = row::Storage::F32;
  int64_t size = 0;
  int64_t widestBytes = 16; ///< Of one access: the alignment that the pointer may be held to.
  /// Element i is at i * spacing + origin.
  int64_t spacing = 1;
  Index origin = 0;
  size_t floor = 0;    ///< The scope that fills it. No read is moved out of that.
  int64_t version = 0; ///< What was read from one version says nothing of another.

  /// The same memory with new contents, which hold from the current scope on.
  Array refilled(Builder &b) const;

  /// Neighbours that are known to be aligned with `index` share one load.
  Value read(Builder &b, const Index &index) const;
  /// Stores consecutive elements. A null mask holds.
  void write(Builder &b, const Index &index, llvm::ArrayRef<Value> values, Value mask) const;
};

/// Which token a lane works on. Lanes past the last token repeat it, and store nothing.
struct Token {
  Token(Builder &b, Value tokens, Value tile, int64_t tokensPerTile, const Index &slot);
  Value number;
  Value unclamped;
  Value isLive; ///< Null if it always is.
};

/// The arguments of a launch's entry, in the order that Artifact.h gives.
class Arguments {
public:
  struct Layout {
    llvm::SmallVector<row::TensorAttr> tensors;
    llvm::MapVector<row::TensorAttr, int64_t> packedCopyOffsets;
    mlir::DictionaryAttr workspaceOffsets;
    int64_t workspaceBytes = 0;
    bool isAligned = true; ///< Whether wide accesses may assume aligned tensors.
  };

  static mlir::func::FuncOp declareEntry(mlir::OpBuilder &b, llvm::StringRef name,
                                         const Layout &layout, const plan::Machine &machine);
  static mlir::func::FuncOp declarePack(mlir::OpBuilder &b, llvm::StringRef name,
                                        row::TensorAttr weight, const plan::Machine &machine);

  /// For a pack entry, `layout` holds just the weight, and no offset for it.
  Arguments(Builder &b, const Layout &layout, unsigned firstTensor);

  Value tokens() const { return b.function.getArgument(0); }
  /// A scalar's value, or a tensor's pointer.
  Value valueOf(row::TensorAttr tensor) const { return b.function.getArgument(places.at(tensor)); }
  /// A token stride, or a table's height.
  Value extentOf(row::TensorAttr tensor) const {
    return b.function.getArgument(places.at(tensor) + 1);
  }
  /// `row` is a token, or a row of a table. Other tensors ignore it.
  Array arrayOf(row::TensorAttr tensor, Value row) const;
  Array workspaceArray(Value token, int64_t offset, row::Storage storage, int64_t size) const;
  Array fragmentsOf(plan::ContractionOp op) const;

private:
  Builder &b;
  const Layout &layout;
  llvm::DenseMap<row::TensorAttr, unsigned> places;
};

/// The 32-bit words that a contraction reads, within a packed weight.
Array fragmentsAt(Builder &b, Value packed, plan::ContractionOp op);
Value advance(Builder &b, Value pointer, Value count, int64_t scale, row::Storage storage);

} // namespace kgen::lane
