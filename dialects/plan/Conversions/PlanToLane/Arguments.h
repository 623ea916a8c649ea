// The arguments of an entry, and the tensors behind them.
#pragma once

#include "dialects/plan/Conversions/PlanToLane/Memory.h"

namespace kgen::lane {

mlir::func::FuncOp declareLaunch(mlir::OpBuilder &b, llvm::StringRef name, plan::KernelOp kernel);
/// It takes the weight, and then its packed form.
mlir::func::FuncOp declarePack(mlir::OpBuilder &b, llvm::StringRef name, plan::PackOp pack);

class Arguments {
public:
  Arguments(Builder &b, plan::ScheduleOp schedule);
  Arguments(Builder &b, plan::PackOp pack);

  Value tokens() const { return b.function.getArgument(0); }
  /// A scalar's value, or a tensor's pointer.
  Value valueOf(row::TensorAttr tensor) const { return places.at(tensor).value; }
  /// A token stride, or a table's height.
  Value extentOf(row::TensorAttr tensor) const { return places.at(tensor).extent; }
  /// `row` is a token, or a row of a table. Other tensors ignore it.
  MemoryView viewOf(row::TensorAttr tensor, Value row) const;
  /// Gives that view of the tensor from now on, whatever the row.
  void replace(row::TensorAttr tensor, MemoryView view) { replaced[tensor] = std::move(view); }
  MemoryView workspaceView(Value token, int64_t offset, row::Storage storage, int64_t size) const;

  int64_t widestBytesOf(row::TensorAttr tensor) const { return places.at(tensor).widestBytes; }
  /// Whether any call of this schedule can load the tensor's rows as blocks, and whether this can.
  bool mayReadAsBlocks(row::TensorAttr tensor) const;
  Value canReadAsBlocks(row::TensorAttr tensor) const;
  /// Up to `count` rows, from that of `token` on.
  RowBlock blockOf(row::TensorAttr tensor, Value token, int64_t count) const;

private:
  struct Place {
    Value value;
    Value extent;
    int64_t widestBytes = 1;
    int64_t offset = 0; ///< Of a weight's plain copy, within its packed form.
  };

  Builder &b;
  mutable plan::ScheduleOp schedule;
  llvm::DenseMap<row::TensorAttr, Place> places;
  llvm::DenseMap<row::TensorAttr, MemoryView> replaced;
};

/// Which tile of tokens a group has, and which of that tile's groups it is.
struct GroupPlace {
  Value tile;
  Index part;
};

/// Which token a lane works on. Lanes past the last token repeat it, and store nothing.
struct LaneToken {
  LaneToken(Builder &b, Value tokens, Value tile, int64_t tokensPerTile, const Index &slot);
  Value number;
  Value unclamped;
  Value isLive; ///< Null if it always is.
};

} // namespace kgen::lane
