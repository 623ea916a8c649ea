#ifndef KGEN_PLAN_ENUMS_TD
#define KGEN_PLAN_ENUMS_TD

include "mlir/IR/EnumAttr.td"

class Plan_Enum<string name, string summary, list<string> cases>
    : I32EnumAttr<name, summary, !foreach(i, !range(cases),
          I32EnumAttrCase<cases[i], i, !tolower(cases[i])>)> {
  let cppNamespace = "::kgen::plan";
}

class Plan_Has<string symbol, int place, string text> : I32BitEnumCaseBit<symbol, place, text>;

def Plan_Feature : I32BitEnum<"Feature", "what a target's instructions can do", [
    I32BitEnumCaseNone<"None", "none">,
    // A fused multiply-add, and rounding to an integer.
    Plan_Has<"Fma", 0, "fma">,
    // exp2, reciprocal and rsqrt, good to a few ulps.
    Plan_Has<"Approximations", 1, "approximations">,
    // Its division has a branch, which no load can cross.
    Plan_Has<"SlowDivision", 2, "slow_division">,
    // The C library's exp, log, tanh, erf, sin and cos.
    Plan_Has<"Libm", 3, "libm">,
    // A call costs nothing, so a formula is written once, as a function.
    Plan_Has<"Calls", 4, "calls">,
    // Conversions to and from f16.
    Plan_Has<"F16", 5, "f16">,
    // Two floats to bf16 or f16 at once; to f8e4m3; and to bf16, but flushing subnormals.
    Plan_Has<"RoundPairs", 6, "round_pairs">,
    Plan_Has<"RoundF8", 7, "round_f8">,
    Plan_Has<"RoundFactors", 8, "round_factors">,
    // Two floats to bf16 alone.
    Plan_Has<"RoundBf16", 18, "round_bf16">,
    // A subgroup can load a run of local memory, or a run of each of its lanes' rows, at once.
    Plan_Has<"LocalBlocks", 19, "local_blocks">,
    Plan_Has<"RowBlocks", 20, "row_blocks">,
    // A maximum that passes NaN on, and one that drops it.
    Plan_Has<"NanMaximum", 9, "nan_maximum">,
    Plan_Has<"NumberMaximum", 10, "number_maximum">,
    Plan_Has<"CountZeros", 11, "count_zeros">,
    // Any instruction can be made conditional for free.
    Plan_Has<"Predication", 12, "predication">,
    // All lanes of a group move in step, so they need no barrier and may repeat a store.
    Plan_Has<"Lockstep", 13, "lockstep">,
    // An access must be aligned to its whole width.
    Plan_Has<"AlignedAccess", 14, "aligned_access">,
    // Its compiler may run a load ahead of the branch that guards it.
    Plan_Has<"SpeculativeLoads", 15, "speculative_loads">,
    // A launch can start before the one ahead of it has ended.
    Plan_Has<"OverlappedLaunches", 16, "overlapped_launches">,
    // It has no matrix unit, and follows that of a sibling in software.
    Plan_Has<"EmulatedMatrix", 17, "emulated_matrix">,
    // One instruction gathers a bit from each lane.
    Plan_Has<"Ballot", 24, "ballot">,
    // Any operand can come from one fixed lane, while a shuffle from a computed lane is slow.
    Plan_Has<"FreeBroadcasts", 25, "free_broadcasts">,
    // `arith.fptosi` gives the nearest i32 for any float, and 0 for NaN.
    Plan_Has<"Saturation", 26, "saturation">,
    // A store can bypass the caches, and then does not read its line first.
    Plan_Has<"StreamingStores", 27, "streaming_stores">]> {
  let cppNamespace = "::kgen::plan";
  let separator = "|";
}

// What a digit of a packing counts. A weight's summed axis is `band`, then `column`. `term` tells a
// weight's rounded bf16 value from what that rounding lost.
def Plan_Coordinate : Plan_Enum<"Coordinate", "a coordinate of a packed element",
    ["Output", "Band", "Column", "Term", "Token"]>;

// Who counts it: a lane's registers, the subgroup's lanes, or one of the GEMM's loops.
def Plan_Field : Plan_Enum<"Field", "a group of a packing's digits",
    ["Element", "Lane", "Instruction", "Band", "Step", "Tile", "Slice"]>;

def Plan_GemmMethod : Plan_Enum<"GemmMethod", "the instruction that a GEMM is built on", [
    "Fma", // vectors of outputs
    "Mma", // the target's `matrix`, with operands in the lanes' registers
    "Amx", // square tile registers, loaded from memory
    "Dot"  // as "Fma", with a pair of bf16 terms in each lane
]>;

def Plan_TopKMethod : Plan_Enum<"TopKMethod", "how the best elements are found", [
    "Search", // each pick searches the row for the best element after the last one
    "Sort",   // each lane sorts its elements, and each pick takes the best head
    "Filter", // as sort, but only of the elements that reach a threshold
    "Trace",  // as sort, but without ids, which are looked up after the last pick
    "Rank",   // the elements that reach a threshold are gathered, and each counts those that beat it
    "Merge"   // each lane sorts its values without ids, and neighbours merge their lists
]>;

def Plan_Scope : Plan_Enum<"Scope", "the lanes that a barrier joins", ["Lane", "Subgroup", "Group"]>;

def Plan_Order : Plan_Enum<"Order", "how consecutive groups cover the tiles of tokens", [
    "Forward",  // all the parts of one tile, then the next tile
    "Backward", // the same, from the last tile
    "Across"    // one part of every tile, then the next part
]>;

def Plan_Wait : Plan_Enum<"Wait", "what the launch ahead may still be writing", [
    "Nothing", "Results", "Inputs"]>;

#endif
