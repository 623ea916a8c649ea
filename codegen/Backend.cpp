#include "codegen/Backend.h"

#include "mlir/AsmParser/AsmParser.h"

using namespace mlir;

namespace kgen::codegen {

plan::TargetAttr Backend::targetIn(MLIRContext *context, int64_t narrowLimit) const {
  context->loadDialect<plan::PlanDialect>();
  std::string limit = narrowLimit ? fmt::format(", narrow_limit = {}", narrowLimit) : "";
  return cast<plan::TargetAttr>(parseAttribute(
      fmt::format("#plan.target<variant = \"{}\", {}{}>", variant, facts, limit), context));
}

ArrayRef<Backend> allBackends() {
  static const std::vector<Backend> all = [] {
    std::vector<Backend> backends;
    for (auto ofTarget : {xpuBackends, cudaBackends, cpuBackends, refBackends})
      llvm::append_range(backends, ofTarget());
    return backends;
  }();
  return all;
}

const Backend *findBackend(StringRef variant) {
  const auto *found =
      llvm::find_if(allBackends(), [&](const Backend &each) { return each.variant == variant; });
  return found == allBackends().end() ? nullptr : found;
}

const Backend *backendOf(Operation *op) {
  const Backend *backend = findBackend(plan::targetOf(op).getVariant());
  if (!backend)
    op->emitOpError("needs a plan.target that names a variant");
  return backend;
}

} // namespace kgen::codegen
