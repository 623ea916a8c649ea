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
  /// The rows of a table, or of a tensor of tokens. An i64.
  Value heightOf(row::TensorAttr tensor) const;
  /// Null unless the tensor is optional.
  Value isGiven(row::TensorAttr tensor) const;
  /// What a stage runs for: tokens, blocks of them, a table's rows, or just one.
  Value rowsOf(plan::StageOp stage) const;
  Value blocks() const;
  /// `row` is a token, or a row of a table. Other tensors ignore it.
  MemoryView viewOf(row::TensorAttr tensor, Value row) const;
  /// Gives that view of the tensor from now on, whatever the row.
  void replace(row::TensorAttr tensor, MemoryView view) { replaced[tensor] = std::move(view); }
  MemoryView workspaceView(Value token, int64_t offset, row::Storage storage, int64_t size) const;

  int64_t widestBytesOf(row::TensorAttr tensor) const {
    return std::max<int64_t>(places.at(tensor).widestBytes, 1);
  }
  /// Whether any call of this schedule can load the tensor's rows as blocks, and whether this can.
  bool mayReadAsBlocks(row::TensorAttr tensor) const;
  Value canReadAsBlocks(row::TensorAttr tensor) const;
  /// Up to `count` rows, from that of `token` on.
  RowBlock blockOf(row::TensorAttr tensor, Value token, int64_t count) const;

private:
  struct Place {
    Value value;
    Value height;
    Value given;
    Values strides;
    int64_t widestBytes = 0; ///< 0 for one element at a time, at any stride.
    int64_t offset = 0;      ///< Of a weight's plain copy, within its packed form.
  };

  Value tokenStrideOf(row::TensorAttr tensor) const { return places.at(tensor).strides.front(); }
  /// Gives the view its dimensions, and returns the elements from one row of a table to the next.
  Value addDimensions(row::TensorAttr tensor, MemoryView &view) const;
  MemoryView blockView(row::TensorAttr tensor, Value block, int64_t offset) const;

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
