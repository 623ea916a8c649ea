// Hides from Intel's compiler, IGC, the patterns that it rewrites into other results.
#pragma once

namespace llvm {
class Function;
}

namespace kgen::codegen {

void shieldFromRewrites(llvm::Function &entry);

} // namespace kgen::codegen
