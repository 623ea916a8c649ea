include "mlir/Pass/PassBase.td"

class Target_PlanPass<string name, string what> : Pass<name, "::mlir::ModuleOp"> {
  let summary = what;
  let dependentDialects = ["::kgen::plan::PlanDialect"];
}
class Target_Lowering<string name, string what> : Pass<name, "::mlir::ModuleOp"> {
  let summary = what;
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect",
      "::mlir::LLVM::LLVMDialect", "::mlir::math::MathDialect", "::mlir::scf::SCFDialect",
      "::mlir::vector::VectorDialect"];
}

def SetTarget : Target_PlanPass<"target-set", "Gives the module a variant's facts, as `plan.target`"> {
  let options = [
    Option<"variant", "variant", "std::string", "", "Such as portable, sm90, avx2 or ref">,
    Option<"narrowLimit", "narrow-limit", "int64_t", "0", "If not 0, replaces that fact">];
}

def SplitContractions : Target_PlanPass<"target-split-contractions",
    "Gives each contraction the variant's split of its sum, and packing of its weights">;

def Schedule : Target_PlanPass<"target-schedule",
    "Copies a kernel's one schedule for each range of token counts, and sizes its launches"> {
  let options = [Option<"choices", "choices", "std::string", "",
      "In place of the variant's defaults, such as `lanes=32@64;lanes=8`: settings, and the "
      # "most tokens that they serve">];
}

def InsertPrefetches : Target_PlanPass<"cpu-insert-prefetches",
    "Fetches the next tile's rows during a sweep that has many, or finds its own in the cache">;

def LaneToXpu : Target_Lowering<"lane-to-xpu", "Replaces lane ops by OpenCL's built-in functions">;
def LaneToCuda : Target_Lowering<"lane-to-cuda", "Replaces lane ops by NVVM's intrinsics">;
def LaneToCpu : Target_Lowering<"lane-to-cpu", "Runs each subgroup as one vector">;

def ToLlvm : Target_Lowering<"target-to-llvm", "Converts what a lowering has left to the LLVM dialect">;
