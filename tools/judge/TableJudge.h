// Judges the tables that a call writes. Any token may write any element, so all are judged
// together.
#pragma once

#include "tools/judge/TokenInterpreter.h"

#include "llvm/ADT/DenseSet.h"

namespace kgen::interpreter {

/// The result of each token of a call. A call of no tokens has one, which writes no element.
using CallResult = std::vector<TokenResult>;

/// The tokens that read an element which another token writes, and so may see either value.
llvm::DenseSet<int64_t> findRacingTokens(const CallResult &call);

class TableJudge {
public:
  struct Mismatch {
    int64_t position;
    int64_t token; ///< That should have written it, or -1.
    Element got, want;
  };

  /// All of these must outlive it. What a `racing` token writes may have any value.
  TableJudge(row::TensorAttr tensor, const HostTensor &before, const HostTensor &after,
             const CallResult &exact, const llvm::DenseSet<int64_t> &racing);

  /// Accepts each element that the run explains, or that lies within its distance from the exact
  /// one.
  void consider(const CallResult &run);
  bool isSettled() const { return !llvm::is_contained(isOpen, true); }
  std::vector<Mismatch> mismatches() const;

private:
  void acceptWritten(const Access &access, const Access &model, bool isRacing);
  void acceptUnwritten(const CallResult &run, const std::vector<bool> &isWritten);

  row::TensorAttr tensor;
  Elements before, after;
  const CallResult &exact;
  const llvm::DenseSet<int64_t> &racing;
  std::vector<bool> isOpen;
};

} // namespace kgen::interpreter
