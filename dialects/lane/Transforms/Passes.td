include "mlir/Pass/PassBase.td"

class Lane_Pass<string name, string what> : Pass<"lane-" # name, "::mlir::ModuleOp"> {
  let summary = what;
  let dependentDialects = ["::mlir::arith::ArithDialect", "::kgen::plan::PlanDialect"];
}

def ExpandMath : Lane_Pass<"expand-math",
    "Replaces log, log1p, tanh and erf by polynomials, unless the target has `libm`">;

def Simplify : Lane_Pass<"simplify",
    "Merges equal ops, and erases unused ones and the stores that no lane makes">;

def TrimLoads : Lane_Pass<"trim-loads", "Narrows each wide load to the aligned part that is used">;

def HoistLoads : Lane_Pass<"hoist-loads",
    "Starts each block with the loads that fit in `lane.registers`, a turn early if `lane.pipelined`">;

def RaiseRegisters : Lane_Pass<"raise-registers",
    "Raises `lane.registers` where the values that are live at once would not fit">;

def DropFallbacks : Lane_Pass<"drop-fallbacks",
    "Erases a fallback if the entries that it stands in for need no alignment">;

def MergeEntries : Lane_Pass<"merge-entries",
    "Lets one entry serve all the launches that have its body, and names the entries"> {
  let options = [Option<"prefix", "prefix", "std::string", [{"entry"}], "How each name starts">];
}
