// Runs a kernel for one token at a time.
#pragma once

#include "compiler/tensors/Binding.h"
#include "tools/judge/AcrossTokens.h"
#include "tools/judge/Perturbation.h"
#include "tools/judge/Picks.h"

#include "llvm/ADT/MapVector.h"

namespace kgen::interpreter {

/// One token's row of each output, or all of one that has no T. Tables are not among them.
using Rows = llvm::MapVector<row::TensorAttr, Array>;
using PicksByOp = llvm::DenseMap<mlir::Operation *, Array>;

/// What a target did with the token.
struct Evidence {
  /// Later ops read these in place of their own outputs, so that one rightful flip of a rounding
  /// or a near tie does not count again in all that follows.
  Rows stored;
  PicksByOp agreedPicks; ///< Taken without ranking.
};

using EvidenceOf = std::function<Evidence(int64_t token)>;

/// What one op reads or writes of an `inout` table.
struct Access {
  row::TensorAttr tensor;
  std::vector<int64_t> positions; ///< Row-major, or -1 for an id out of range.
  Array values;                   ///< That it writes, unrounded.
};

struct TokenResult {
  Rows exact; ///< Unrounded.
  Rows fills; ///< One row of each table that is filled.
  std::vector<Access> reads, writes;
  PicksByOp shownPicks;
  bool departs = false; ///< See Picks, for both.
  bool isUnsure = false;
};

/// Computes what is the same for all tokens once, and frees each value after its last use.
class TokenInterpreter {
public:
  /// `kernel` has no range. `evidenceOf` is asked only if the kernel crosses tokens.
  TokenInterpreter(row::KernelOp kernel, const KernelInputs &inputs, Perturbation perturbation = {},
                   const EvidenceOf &evidenceOf = nullptr);

  /// In a call of no tokens, a token 0 of zeros gives what is the same for all.
  TokenResult run(int64_t token, const Evidence &evidence = Evidence());

  /// The latest value of each op that has a row::markAttribute.
  llvm::DenseMap<mlir::Operation *, Array> marked;

private:
  /// An output that picks flow into, and how far they are shifted left on the way.
  struct Carrier {
    row::TensorAttr tensor;
    int64_t shift;
    bool isCopy; ///< It holds the picks as they are, so no other need be tried.
  };

  struct Step {
    mlir::Operation *op;
    uint64_t site;
    bool isInvariant;
    bool isDone = false;
    llvm::SmallVector<mlir::Value, 2> lastUses = {};
    std::vector<Step> body = {};
  };

  std::vector<Step> plan(mlir::Block &block, const llvm::DenseSet<mlir::Value> &perToken);
  void findCarriers(row::StoreOp store);
  void gatherAcrossTokens(size_t step, const EvidenceOf &evidenceOf);
  TokenResult run(int64_t token, const Evidence &evidence, size_t stepCount);
  void execute(llvm::MutableArrayRef<Step> steps);
  void repeat(Step &step);
  llvm::SmallVector<Array, 3> valuesOf(mlir::ValueRange range) const;
  Array compute(const Step &step, llvm::ArrayRef<Array> operands);
  Array load(row::TensorAttr tensor) const;
  Array lookUp(row::LookupOp op, llvm::ArrayRef<Array> ids);
  Array store(row::StoreOp op, const Array &value, llvm::ArrayRef<Array> ids);
  const HostTensor *inputOf(row::TensorAttr tensor) const;
  Array elementwise(row::MapOp op, llvm::SmallVector<Array, 3> operands, uint64_t site) const;
  Array select(mlir::Operation *op, const Array &input, const Ranking &ranking);
  /// The op's sums if `first` were its first operand, or those of the squared terms.
  using Sums = llvm::function_ref<Elements(const Array &first, bool squared)>;
  Array summed(const Step &step, const Array &input, Split split, Sums sums) const;

  const KernelInputs &inputs;
  Perturbation perturbation;
  uint64_t sites = 0;
  llvm::DenseSet<mlir::Value> invariants;
  std::vector<Step> steps;
  llvm::DenseMap<mlir::Value, Array> values;
  std::map<mlir::Operation *, AcrossTokens> crossings;
  /// For each topk and argmax, the integer outputs that may show its picks.
  llvm::DenseMap<mlir::Operation *, llvm::SmallVector<Carrier, 1>> carriers;
  bool invariantsAreUnsure = false;

  int64_t token = 0;
  const Evidence *evidence = nullptr;
  TokenResult result;
};

} // namespace kgen::interpreter
