// How the groups of a cluster share a GEMM, and what each holds in local memory.
#pragma once

#include "dialects/plan/IR/Plan.h"

namespace kgen::plan {

/// A tensor's rows in local memory, in slots that the rounds take in turn.
struct Ring {
  row::TensorAttr tensor;
  bool isForStage; ///< Then a slot has one whole token. If not, it has a window of each token.
  int64_t depth;
  int64_t tokens;
  int64_t bands;
  int64_t width; ///< Of each band in the window.

  int64_t bytesOfToken() const { return bands * width * row::byteWidth(tensor.getStorage()); }
  bool isCopyable() const {
    return tensor.isPlain() && tensor.getExtent() == row::Extent::PerToken &&
           tensor.getRole() == row::Role::In &&
           width * row::byteWidth(tensor.getStorage()) % 16 == 0;
  }
};

struct ClusterShape {
  /// The stage of a round's tokens runs so many rounds later, which hides the exchange.
  static constexpr int64_t lag = 2;
  /// A group sends tile n once it has had every group's sums of tile n - 2. Each sent those after
  /// its stage of tile n - 4, whose inbox is thus free.
  static constexpr int64_t inboxes = 4;

  /// The places in the contraction's `via`. After these come the weights that no register holds, if
  /// any, and then the rings.
  enum Buffer : uint8_t { ChunkSums, Inbox, Mailboxes, FixedBuffers };

  explicit ClusterShape(GemmOp gemm);

  static Ring stageRingOf(row::TensorAttr tensor) {
    return {tensor, true, lag, 1, 1, tensor.getElementCount()};
  }
  /// With `columns` of each band of the tensor, or else all of it.
  Ring gemmRingOf(row::TensorAttr tensor) const;
  llvm::SmallVector<Ring> rings() const;
  llvm::SmallVector<BufferShape> buffers() const;

  mutable GemmOp gemm;
  /// Whether the groups have whole slices, which cover the operand with no padding.
  bool isEven;
  int64_t groups;    ///< Also the tokens of a round.
  int64_t slices;    ///< Of one group.
  int64_t chunks;    ///< Of one group: one for each subgroup that multiplies.
  int64_t sums;      ///< In a slice's row of the result.
  int64_t fragments; ///< The instructions for one tile of one chunk.
  int64_t bandLength;
  int64_t columns; ///< That a group takes of each band.
};

} // namespace kgen::plan
