// Memory as a lane sees it.
#pragma once

#include "dialects/plan/Conversions/PlanToLane/Builder.h"

namespace kgen::lane {

/// The type that one stored element is moved as.
mlir::Type storedType(mlir::MLIRContext *context, row::Storage storage);

Value advance(Builder &b, Value pointer, Value count, int64_t scale, row::Storage storage);

/// Consecutive rows of a tensor, one for each lane of a subgroup.
struct RowBlock {
  Value first; ///< A pointer.
  Value rows;
  Value pitch; ///< In bytes.
};

/// An axis that does not lie in memory as it does in a value.
struct Dimension {
  row::SizeAttr length;
  Value stride; ///< An i64, in elements. Null for a last axis whose stride is 1.
};

struct MemoryView {
  Value pointer;
  row::Storage storage = row::Storage::F32;
  int64_t size = 0;
  int64_t widestBytes = 1; ///< Of one access: the alignment that the pointer may be held to.
  /// Element i is at i * spacing + origin.
  int64_t spacing = 1;
  Index origin = 0;
  size_t scope = 0;    ///< The scope that fills it. No read is moved out of that.
  int64_t version = 0; ///< What was read from one version says nothing of another.
  /// If set, the lanes of a subgroup all read the same positions, each of its own row of this.
  std::optional<RowBlock> block;
  /// If set, it gives an element from a nearer copy, or null if that copy lacks it.
  std::function<Value(const Index &)> nearer;

  /// If there are any, an index is taken apart along these. Padding reads some other element, and
  /// is not written.
  llvm::SmallVector<Dimension, 0> dimensions;
  /// If it is set and false, there is no memory: reads give 0, and writes do nothing.
  Value isThere;
  bool streams = false; ///< Whether its writes bypass the caches.

  /// The same memory with new contents, which hold from the current scope on.
  MemoryView refilled(Builder &b) const;

  /// Neighbours that are known to be aligned with `index` share one load.
  Value read(Builder &b, const Index &index) const;
  Value pointerTo(Builder &b, const Index &index) const;
  void prefetch(Builder &b, const Index &index) const;
  /// Stores consecutive elements. A null mask holds.
  void write(Builder &b, const Index &index, llvm::ArrayRef<Value> values, Value mask) const;

  /// Adds to an integer, which other lanes may do at the same time.
  void accumulate(Builder &b, const Index &index, Value term, Value mask) const;

private:
  /// A view with no dimensions that has the element, its index there, and whether it is no padding.
  std::pair<MemoryView, Clamped> locate(Builder &b, const Index &index) const;
};

row::Storage storageOf(mlir::MemRefType type);
/// The elements from one row of a buffer to the next.
int64_t pitchOf(Value buffer);
/// All the bytes of a `plan.buffer` in local memory.
MemoryView allocateLocal(Builder &b, Value buffer);

} // namespace kgen::lane
