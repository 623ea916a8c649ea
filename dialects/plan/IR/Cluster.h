// How the groups of a cluster share a GEMM, and what each holds in local memory.
#pragma once

#include "dialects/plan/IR/Plan.h"

namespace kgen::plan {

struct ClusterShape {
  /// The stage of a round's tokens runs so many rounds later, which hides the exchange.
  static constexpr int64_t lag = 2;
  /// A group can be up to five rounds ahead of another's stage.
  static constexpr int64_t inboxes = 8;

  /// The places in the contraction's `via`. After these come the weights that no register holds, if
  /// any, and then a ring for each staged tensor.
  enum Buffer : uint8_t { ChunkSums, Inbox, Mailboxes, FixedBuffers };

  explicit ClusterShape(GemmOp gemm);

  /// Whether the groups have whole slices, which cover the operand with no padding.
  bool isEven;
  int64_t groups;    ///< Also the tokens of a round.
  int64_t slices;    ///< Of one group.
  int64_t chunks;    ///< Of one group: one for each subgroup that multiplies.
  int64_t sums;      ///< In a slice's row of the result.
  int64_t fragments; ///< The instructions for one tile of one chunk.
  int64_t bandLength;
  int64_t columns; ///< That a group takes of each band.

  /// What a group reads of a token's tensor: `columns` of each band, or else all of it.
  struct Window {
    int64_t bands;
    int64_t width;
  };
  Window windowOf(row::TensorAttr tensor) const {
    int64_t size = tensor.getElementCount();
    return size % bandLength == 0 ? Window{size / bandLength, columns} : Window{1, size};
  }

  llvm::SmallVector<BufferShape> buffersOf(GemmOp gemm) const;
};

llvm::SmallVector<row::TensorAttr> stagedTensorsOf(GemmOp gemm);

} // namespace kgen::plan
