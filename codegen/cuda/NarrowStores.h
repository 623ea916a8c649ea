#pragma once

namespace llvm {
class Function;
} // namespace llvm

namespace kgen::codegen {

/// If a store of 8 or 16 bits takes its register straight from a float instruction, ptxas converts
/// the value instead of cutting its bits. This puts a move between the two, which costs nothing.
void guardNarrowStores(llvm::Function &entry);

} // namespace kgen::codegen
