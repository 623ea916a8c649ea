// This follows the partition: a product that an earlier launch has stored is no longer one.
#include "dialects/plan/Transforms/Passes.h"
#include "dialects/row/Transforms/Graph.h"

#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace kgen::plan {
#define GEN_PASS_DEF_FUSESIDESUMS
#include "dialects/plan/Transforms/Passes.h.inc"

namespace {

struct FuseSideSums : impl::FuseSideSumsBase<FuseSideSums> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk([](ContractionOp op) {
      for (int64_t i = 0; i < op.getSideSumCount(); ++i) {
        ValueRange terms = op.getSideSums()[i];
        row::MapOp product = row::definingMap(row::skipReshapes(terms[0]), row::Fn::Mul);
        if (!product || terms.size() > 1)
          continue;
        auto sums = llvm::to_vector_of<ValueRange>(op.getSideSums());
        sums[i] = product.getInputs();
        setSideSums(op, sums);
      }
    });
    IRRewriter rewriter(&getContext());
    (void)runRegionDCE(rewriter, getOperation()->getRegions());
  }

  static void setSideSums(ContractionOp op, ArrayRef<ValueRange> sums) {
    SmallVector<Value> terms;
    SmallVector<int32_t> sizes;
    for (ValueRange sum : sums) {
      llvm::append_range(terms, sum);
      sizes.push_back(static_cast<int32_t>(sum.size()));
    }
    op.getSideSumsMutable().join().assign(terms);
    op.setSideSumSizes(sizes);
  }
};

} // namespace
} // namespace kgen::plan
