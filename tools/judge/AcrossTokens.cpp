#include "tools/judge/AcrossTokens.h"

#include "tools/judge/Operations.h"

#include <cmath>

namespace kgen::interpreter {

using row::Combiner;

AcrossTokens::AcrossTokens(mlir::Operation *op)
    : op(op), kind(kindOfType(row::kindOf(op->getResult(0)))) {
  if (auto across = llvm::dyn_cast<row::AcrossOp>(op))
    combiner = across.getCombiner();
  bool largest = combiner == Combiner::Max;
  Element neutral = combiner == Combiner::Sum ? Element::of(int64_t{0})
                    : kind == Kind::Float     ? Element::of(largest ? -HUGE_VAL : HUGE_VAL)
                                              : Element::of(largest ? INT64_MIN : INT64_MAX);
  auto cumcount = llvm::dyn_cast<row::CumcountOp>(op);
  totals.assign(cumcount ? cumcount.getBins() : row::sizeOf(op->getResult(0)), neutral);
}

void AcrossTokens::add(const Array &operand) {
  Elements values = operand.copy();
  if (llvm::isa<row::BincountOp, row::CumcountOp>(op)) {
    for (Element &id : values)
      id.integer =
          id.integer >= 0 && id.integer < std::ssize(totals) ? totals[id.integer].integer++ : -1;
  } else {
    for (auto [total, value] : llvm::zip_equal(totals, values))
      value = total = combine(combiner, kind, total, value);
  }
  if (llvm::isa<row::RunningOp, row::CumcountOp>(op))
    own.emplace_back(std::move(values));
}

Array AcrossTokens::resultOf(int64_t token) const {
  if (llvm::isa<row::AcrossOp, row::BincountOp>(op))
    return totals;
  return token < std::ssize(own) ? own[token] : Elements(row::sizeOf(op->getResult(0)));
}

} // namespace kgen::interpreter
