// The rows that a group of a cluster reads, copied into local memory ahead of their round.
#pragma once

#include "dialects/plan/Conversions/PlanToLane/Arguments.h"
#include "dialects/plan/IR/Cluster.h"

namespace kgen::lane {

/// The rings of the GEMM, or those of the stage.
class RowRing {
public:
  /// `mailboxes` are all of the group's, and `rank` is its place in its cluster.
  RowRing(Builder &b, const Arguments &arguments, const plan::ClusterShape &shape, bool isForStage,
          MemoryView mailboxes, Index rank);

  bool isEmpty() const { return staged.empty(); }

  /// The subgroup starts to fill a place of the round's slot with the rows of that tile's token.
  /// The stage's slot has one place, for the group's own token.
  void request(Value round, Value tile, const Index &place);
  /// Waits for the round's rows. Gives arguments that read those of `token` from that place.
  Arguments receive(Value round, Value token, const Index &place);

private:
  struct Staged {
    plan::Ring ring;
    MemoryView rows;
    int64_t pitch;
    bool isLastUse;
  };

  int64_t depth() const { return staged.front().ring.depth; }
  Index slotOf(Value round);
  std::optional<Index> placeInWindow(const Staged &each, const Index &position) const;

  Builder &b;
  const Arguments &arguments;
  plan::ClusterShape shape;
  MemoryView mailboxes;
  Index rank;
  llvm::SmallVector<Staged, 4> staged;
};

/// Whether `op` holds a load of the tensor.
bool loads(mlir::Operation *op, row::TensorAttr tensor);

} // namespace kgen::lane
