#include "dialects/row/Transforms/Graph.h"
#include "dialects/row/Transforms/Passes.h"

using namespace mlir;

namespace kgen::row {
#define GEN_PASS_DEF_SEPARATESTORES
#include "dialects/row/Transforms/Passes.h.inc"

namespace {

struct SeparateStores : impl::SeparateStoresBase<SeparateStores> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk([](StoreOp store) {
      Storage storage = store.getTensor().getStorage();
      Value stored = store.getValue();
      if (storage != Storage::F32 && storage != Storage::I64 && storage != Storage::Bool) {
        GraphBuilder b(store);
        stored = RoundOp::create(b, stored.getType(), storage, stored);
      }
      store.getResult().replaceAllUsesWith(stored);
    });
  }
};

} // namespace
} // namespace kgen::row
