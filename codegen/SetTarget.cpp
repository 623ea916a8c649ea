#include "codegen/Backend.h"
#include "codegen/Passes.h"

using namespace mlir;

namespace kgen::codegen {
#define GEN_PASS_DEF_SETTARGET
#include "codegen/Passes.h.inc"

namespace {

struct SetTarget : impl::SetTargetBase<SetTarget> {
  using Base::Base;

  void runOnOperation() override {
    const Backend *backend = findBackend(variant);
    if (!backend) {
      getOperation().emitError("no target has a variant '") << variant << "'";
      return signalPassFailure();
    }
    getOperation()->setAttr(plan::targetAttribute, backend->targetIn(&getContext(), narrowLimit));
  }
};

} // namespace
} // namespace kgen::codegen
