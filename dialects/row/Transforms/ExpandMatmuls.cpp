#include "dialects/row/Transforms/Graph.h"
#include "dialects/row/Transforms/Passes.h"

using namespace mlir;

namespace kgen::row {
#define GEN_PASS_DEF_EXPANDMATMULS
#include "dialects/row/Transforms/Passes.h.inc"

namespace {

struct ExpandMatmuls : impl::ExpandMatmulsBase<ExpandMatmuls> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk([](MatmulOp op) {
      GraphBuilder b(op);
      int64_t depth = shapeOf(op.getLhs()).back();
      int64_t columns = sizeOf(op.getRhs()) / depth;
      Shape terms{sizeOf(op.getLhs()) / depth, depth, columns};
      Value products = b.map(Fn::Mul, {b.view(op.getLhs(), terms, {depth, 1, 0}),
                                       b.view(op.getRhs(), terms, {0, columns, 1})});
      b.replaceWith(b.reduce(Combiner::Sum, products, 1));
    });
  }
};

} // namespace
} // namespace kgen::row
