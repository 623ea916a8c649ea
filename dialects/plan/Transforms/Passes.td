include "mlir/Pass/PassBase.td"

class Plan_Pass<string name, string what> : Pass<"plan-" # name, "::mlir::ModuleOp"> {
  let summary = what;
  let dependentDialects = ["::kgen::plan::PlanDialect"];
}
class Plan_Number<string name, string flag, string value, string what>
    : Option<name, flag, "int64_t", value, what>;
class Plan_Flag<string name, string flag, string what> : Option<name, flag, "bool", "false", what>;

//===- Arithmetic: these decide a token's bits, and no later pass changes them ---------------===//

def ChooseDivisions : Plan_Pass<"choose-divisions",
    "Replaces a division by a product with a reciprocal, unless a rounding or comparison could tell">;

def FindContractions : Plan_Pass<"find-contractions",
    "Turns each large row.matmul with a weight, and the sums beside it, into a plan.contraction">;

def OrderReductions : Plan_Pass<"order-reductions", "Turns each row.reduce into a plan.reduce"> {
  let options = [Plan_Number<"mostAccumulators", "most-accumulators", "0",
      "Of a long reduction. With 0, every reduction is a plain loop from its identity">];
}

def FuseMultiplyAdds : Plan_Pass<"fuse-multiply-adds",
    "Fuses each product that has one reader with the addition that reads it">;

def FuseSideSums : Plan_Pass<"fuse-side-sums",
    "Gives a contraction the factors of each product that it sums on the side">;

//===- Launches ------------------------------------------------------------------------------===//

def CutPieces : Plan_Pass<"cut-pieces",
    "Gives the stores of many independent rows, such as a token's heads, a team for each row"> {
  let description = [{ It changes no bits: each reduction keeps its order. }];
}

def Partition : Plan_Pass<"partition", "Cuts a row.kernel into the launches of a plan.kernel"> {
  let description = [{
    Each contraction is a GEMM that leaves its partial sums in the workspace. The last launch
    computes the rest. The result has one schedule, of one lane.
  }];
  let options = [
    Plan_Flag<"separatesNarrow", "separate-narrow",
        "Gives narrow outputs a stage of their own, off the path of the wide ones">,
    Plan_Number<"outputsPerPass", "outputs-per-pass", "0",
        "A GEMM of more outputs computes its operand again for each block of them; 0 if none does">];
}

def PackWeights : Plan_Pass<"pack-weights",
    "Moves what GEMMs compute from a weight alone into that weight's plan.pack">;

def AddFallbacks : Plan_Pass<"add-fallbacks",
    "Gives each tensor its widest access, and misaligned calls a schedule that takes elements">;

//===- Within a stage ------------------------------------------------------------------------===//

def ChooseTopK : Plan_Pass<"choose-topk", "Gives each row.topk and row.best a method and a layout"> {
  let options = [
    Plan_Number<"longestList", "longest-list", "32", "Picks that a lane can keep sorted in registers">,
    Plan_Number<"blocksPerPick", "blocks-per-pick", "2",
        "More blocks make a closer threshold, and so fewer needless candidates">,
    Plan_Flag<"ranks", "rank", "Lets a team rank its candidates in local memory">];
}

def OrderUpdates : Plan_Pass<"order-updates",
    "Marks the stores that must come last, and the values that an update in place would spoil">;

def ChooseKeptValues : Plan_Pass<"choose-kept-values",
    "Marks the values that are computed once, and where they stay. The rest are rematerialised"> {
  let options = [
    Plan_Number<"mostReplicated", "most-replicated", "32", "Elements that each lane may hold all of">,
    Plan_Number<"mostSpread", "most-spread", "32", "Elements that may be spread over any lanes">,
    Plan_Number<"registersEach", "registers-each", "2", "Or so many for each lane, if that is more">,
    Plan_Number<"mostNamed", "most-named", "0", "Elements up to which a named value is always kept">,
    Plan_Number<"worthSharing", "worth-sharing", "0",
        "Terms from which one subgroup adds a small sum for its whole team; 0 for never">,
    Plan_Number<"worthWorkspace", "worth-workspace", "100",
        "Instructions for each element that the workspace must save">];
}

def Bufferize : Plan_Pass<"bufferize", "Turns those marks into conversions, buffers, writes and reads">;

def DistributeReductions : Plan_Pass<"distribute-reductions",
    "Lays each reduction's accumulators over the lanes"> {
  let options = [Plan_Flag<"alwaysBroadcasts", "always-broadcast",
      "Takes every result from one lane, which shows a vectoriser that all lanes share it">];
}

def FormSweeps : Plan_Pass<"form-sweeps", "Gives stores and writes their layouts and their loops"> {
  let options = [Plan_Number<"mostRows", "most-rows", "8",
      "Long rows that are swept side by side, so that they share what they load">];
}

def Unroll : Plan_Pass<"unroll", "Decides how much of each loop is written out">;

def InsertBarriers : Plan_Pass<"insert-barriers", "Orders a team's writes and its reads">;
