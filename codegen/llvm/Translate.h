// The part of the way to machine code that the LLVM targets share.
#pragma once

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

namespace kgen {

void loadLlvmDialects(mlir::MLIRContext &context);

mlir::ValueRange callIntrinsic(mlir::ImplicitLocOpBuilder &b, const llvm::Twine &name,
                               mlir::TypeRange results, mlir::ValueRange operands);

/// The module must hold no lane op any more.
std::unique_ptr<llvm::Module> translateToLlvm(mlir::ModuleOp module, llvm::LLVMContext &context);

/// It never fuses a multiply with an add: the plan has decided that.
std::unique_ptr<llvm::TargetMachine>
createTargetMachine(llvm::StringRef triple, llvm::StringRef cpu, llvm::StringRef features);

/// Runs passes in `opt`'s notation. Loops are unrolled and vectorised already, so few are needed.
void optimize(llvm::Module &module, llvm::TargetMachine *machine, llvm::StringRef passes);

std::string emitFile(llvm::Module &module, llvm::TargetMachine &machine,
                     llvm::CodeGenFileType type);
std::string textOf(const llvm::Module &module);

} // namespace kgen
