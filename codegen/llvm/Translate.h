// The part of the way to machine code that the LLVM targets share.
#pragma once

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

namespace kgen::codegen {

/// `pointer` moved on by `count` times `scale` bytes.
mlir::Value offsetPointer(mlir::ImplicitLocOpBuilder &b, mlir::Value pointer, mlir::Value count,
                          int64_t scale);

mlir::ValueRange callIntrinsic(mlir::ImplicitLocOpBuilder &b, const llvm::Twine &name,
                               mlir::TypeRange results, mlir::ValueRange operands);

/// An integer attribute of an entry, or 0.
int64_t entryNumber(mlir::ModuleOp module, llvm::StringRef entry, llvm::StringRef attribute);

/// The module must be all in the LLVM dialect.
std::unique_ptr<llvm::Module> translateToLlvm(mlir::ModuleOp module, llvm::LLVMContext &context);

/// It never fuses a multiply with an add: the plan has decided that.
std::unique_ptr<llvm::TargetMachine>
createTargetMachine(llvm::StringRef triple, llvm::StringRef cpu, llvm::StringRef features);

/// Runs passes in `opt`'s notation. Loops are unrolled and vectorised already, so few are needed.
void optimize(llvm::Module &module, llvm::TargetMachine *machine, llvm::StringRef passes);

std::string emitFile(llvm::Module &module, llvm::TargetMachine &machine,
                     llvm::CodeGenFileType type);
std::string textOf(const llvm::Module &module);

} // namespace kgen::codegen
