include "mlir/Pass/PassBase.td"

def PlanToLane : Pass<"plan-to-lane", "::mlir::ModuleOp"> {
  let summary = "Replaces each plan.kernel by a function for each launch and each pack";
  let description = [{
    It chooses nothing, and refuses a plan that leaves a choice open. The module's `plan.target`
    says which instructions there are.
  }];
  let dependentDialects = ["::kgen::lane::LaneDialect", "::mlir::arith::ArithDialect",
      "::mlir::func::FuncDialect", "::mlir::LLVM::LLVMDialect", "::mlir::math::MathDialect",
      "::mlir::scf::SCFDialect"];
}
