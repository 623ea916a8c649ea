// The rows that a group of a cluster multiplies, copied into local memory some rounds ahead.
#pragma once

#include "dialects/plan/Conversions/PlanToLane/Arguments.h"
#include "dialects/plan/IR/Cluster.h"

namespace kgen::lane {

class RowRing {
public:
  /// It takes the GEMM's last buffers, and a mailbox for each slot. `rank` is the group's place in
  /// its cluster.
  RowRing(Builder &b, const Arguments &arguments, plan::GemmOp gemm, MemoryView mailboxes,
          Index rank);

  /// Starts to fill the round's slot with that tile's rows, if the round exists.
  void request(Value round, Value exists, Value tile);
  /// Waits for the round's rows. Gives arguments that read those of `token`, which is the tile's
  /// `place`th, from the slot.
  Arguments receive(Value round, Value token, const Index &place);

private:
  struct Staged {
    row::TensorAttr tensor;
    plan::ClusterShape::Window window;
    MemoryView rows;
    int64_t pitch;
  };

  Index slotOf(Value round);
  std::optional<Index> placeInWindow(const Staged &each, const Index &position) const;

  Builder &b;
  const Arguments &arguments;
  plan::ClusterShape shape;
  int64_t depth;
  int64_t subgroups;
  MemoryView mailboxes;
  Index rank;
  llvm::SmallVector<Staged, 4> staged;
};

} // namespace kgen::lane
