// Computes any element of a row value for one token, by pulling the elements that it needs.
#pragma once

#include "dialects/plan/Conversions/PlanToLane/Arguments.h"
#include "dialects/row/Transforms/IntegerRanges.h"

namespace kgen::lane {

/// A value that has been computed: in the registers of `lanes` lanes, or else in memory.
struct Kept {
  int64_t lanes = 0;
  Values registers;
  MemoryView memory;
};

class Evaluator {
public:
  Evaluator(Builder &b, const Arguments &arguments, const row::IntegerRanges &ranges, Value token,
            const Index &piece = 0);

  /// The element at a row-major position, which must be in range in every lane.
  Value at(Value value, const Index &index);
  /// `count` elements from `first` on.
  Values vectorAt(Value value, const Index &first, int64_t count);

  /// Brings a run-time index below `length`, and says whether it was.
  Clamped check(Value ids, const Index &index, int64_t length);
  /// f32, i1, or the shorter of i32 and i64 that holds the value's range.
  mlir::Type typeOf(Value value) const;
  MemoryView viewOf(row::TensorAttr tensor);
  void readAsBlock(row::TensorAttr tensor, const RowBlock &block);

  /// Stores consecutive elements of the op's value. A null mask holds.
  void store(row::StoreOp op, const Index &index, llvm::ArrayRef<Value> values, Value mask);

  void keep(Value value, Kept where) { kept[value] = std::move(where); }
  const Values &registersOf(Value held) const { return kept.at(held).registers; }
  /// Values of a repeat's body belong to the scope that is now open.
  void enter(mlir::Block *body) { scopes[body] = b.depth(); }

  /// The position of a lane's register in a value that is spread over `lanes` lanes.
  Index ownIndex(int64_t size, int64_t lanes, int64_t reg);

  Builder &b;
  /// Whether other tokens have lanes in the same subgroup.
  bool sharesSubgroup = false;

private:
  Builder::Key keyOf(Value value, const Index &index) const {
    return {identity, value.getAsOpaquePointer(), 0, index};
  }
  size_t scopeOf(Value value) const;
  /// Computes the pointwise ops that lead to `last` from their start, so that none recurses.
  void computeChainsInto(mlir::Operation *last, const Index &index);
  Value compute(mlir::Operation *op, const Index &index);
  Value read(const Kept &held, int64_t size, const Index &index);
  Value convert(Value element, Value to);
  Value missing(Value value);

  /// The table's row that `ids` pick at `which`, and the first element that they pick in it.
  std::pair<MemoryView, Clamped> pick(mlir::Operation *op, row::TensorAttr table,
                                      mlir::ValueRange ids, const Index &which);
  void storeRun(row::StoreOp op, const Index &first, llvm::ArrayRef<Value> values, Value mask);

  Value element(row::ConstantOp op, const Index &index);
  Value element(row::LoadOp op, const Index &index);
  Value element(row::LookupOp op, const Index &index);
  Value element(row::MapOp op, const Index &index);
  Value element(row::RoundOp op, const Index &index);
  Value element(row::ViewOp op, const Index &index);
  Value element(row::WindowOp op, const Index &index);
  Value element(row::PieceOp op, const Index &index);
  Value element(row::ConcatOp op, const Index &index);
  Value element(row::GatherOp op, const Index &index);
  Value element(row::TakeOp op, const Index &index);

  const Arguments &arguments;
  const row::IntegerRanges &ranges;
  Value token;
  Index piece;
  size_t scope;
  int nesting = 0;
  const void *identity; ///< Unlike `this`, never shared with an evaluator that came before.
  llvm::DenseMap<row::TensorAttr, MemoryView> views;
  llvm::DenseMap<Value, MemoryView> pickedRows; ///< By their pointers.
  llvm::DenseMap<Value, Kept> kept;
  llvm::DenseMap<mlir::Block *, size_t> scopes;
};

} // namespace kgen::lane
