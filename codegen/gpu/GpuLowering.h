// Replaces the lane ops of a module for a GPU. Memory is the same on all; a target adds the rest.
#pragma once

#include "dialects/lane/IR/Lane.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace kgen::codegen {

class GpuLowering {
public:
  virtual ~GpuLowering() = default;

  void run();

protected:
  using Values = llvm::SmallVector<mlir::Value, 8>;

  explicit GpuLowering(mlir::ModuleOp module)
      : module(module), b(module.getLoc(), module.getContext()) {}

  /// What replaces the results of `op`, or nothing to keep it.
  virtual std::optional<Values> lowerPrimitive(mlir::Operation *op) = 0;
  virtual void beginEntry(mlir::func::FuncOp) {}
  /// What LLVM's back end calls a group, as the scope of an atomic access.
  virtual llvm::StringRef groupScope() const = 0;

  mlir::Value i32(int64_t number);
  mlir::Value toVector(mlir::ValueRange values);
  Values toScalars(mlir::Value vector);
  template <class Access>
  mlir::Value addressOf(Access op) {
    return addressAt(op.getPointer(), op.getOffset(), op.getDisplacement(), op.getScale());
  }

  mlir::ModuleOp module;
  mlir::ImplicitLocOpBuilder b;

private:
  std::optional<Values> lower(mlir::Operation *op);
  Values lower(lane::ScratchOp op);
  Values lower(lane::LoadOp op);
  Values lower(lane::StoreOp op);
  Values lower(lane::AccumulateOp op);
  mlir::Value addAtomically(mlir::Value address, mlir::Value word);
  mlir::Value addressAt(mlir::Value pointer, mlir::Value offset, int64_t displacement,
                        int64_t scale);

  int scratchArrays = 0;
  /// Stores that follow each other under one mask share a branch.
  mlir::scf::IfOp lastGuard;
};

} // namespace kgen::codegen
