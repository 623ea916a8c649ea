// Any text gives an InputError or kernels. A small kernel's own outputs must pass the judge.
#include "compiler/frontend/Frontend.h"
#include "compiler/support/Error.h"
#include "tools/judge/Inputs.h"
#include "tools/judge/Interpreter.h"
#include "tools/judge/Judge.h"

namespace {

bool isCheap(kgen::row::KernelOp kernel) {
  double work = 0;
  for (kgen::row::TensorAttr tensor : kernel.getDeclarations())
    work += static_cast<double>(tensor.getElementCount()) *
            (tensor.getExtent() == kgen::row::Extent::Table ? 64 : 1);
  kernel.walk([&](mlir::Operation *op) {
    double rounds = 1;
    for (mlir::Operation *outer = op; outer; outer = outer->getParentOp())
      if (auto repeat = llvm::dyn_cast<kgen::row::RepeatOp>(outer))
        rounds *= static_cast<double>(repeat.getCount());
    for (mlir::Value result : op->getResults())
      work += rounds * static_cast<double>(16 + kgen::row::sizeOf(result));
  });
  return work < 20'000;
}

/// A context never frees its attributes, and a new one for each input would be slow.
mlir::MLIRContext &context() {
  static std::unique_ptr<mlir::MLIRContext> current;
  static int uses = 0;
  if (uses++ % 256 == 0)
    current = std::make_unique<mlir::MLIRContext>(mlir::MLIRContext::Threading::DISABLED);
  return *current;
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  llvm::StringRef text(reinterpret_cast<const char *>(data), size);
  // Imports stay within the shipped specs.
  if (text.contains("\"/") || text.contains("../"))
    return -1;
  kgen::Spec spec;
  try {
    spec = kgen::loadSpecText(context(), text, KGEN_SPECS "/fuzzed.kgen");
  } catch (const kgen::InputError &) {
    return 0;
  }
  for (kgen::row::KernelOp kernel : spec.kernels()) {
    // The interpreter takes no range.
    if (!isCheap(kernel) || llvm::any_of(kernel.getDeclarations(), [](kgen::row::TensorAttr each) {
          return each.getRole() == kgen::row::Role::Size;
        }))
      continue;
    kgen::KernelInputs inputs = kgen::generateInputs(kernel, 2, size, kgen::InputStyle::Edge);
    kgen::Verdict verdict = kgen::judge(kernel, inputs, kgen::interpret(kernel, inputs));
    kgen::expect(verdict.passed(), verdict.report());
  }
  return 0;
}
