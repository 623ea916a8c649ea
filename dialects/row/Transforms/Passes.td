include "mlir/Pass/PassBase.td"

def Canonicalize : Pass<"row-canonicalize", "::mlir::ModuleOp"> {
  let summary = "Gives the spellings of one formula one form";
  let description = [{
    The spec's names move into locations, equal ops merge, and operands and ops take an order that
    depends only on what they compute. A sum of the best elements becomes one of `row.best`, which
    tracks no ids.
  }];
}

def CountRivals : Pass<"row-count-rivals", "::mlir::ModuleOp"> {
  let summary = "Decides whether a short row's elements are in its topk by counting those that beat each";
}

def ExpandCompounds : Pass<"row-expand-compounds", "::mlir::ModuleOp"> {
  let summary = "Expresses isin, argmax and cumsum as maps and reductions";
}

def SplitLongRows : Pass<"row-split-long-rows", "::mlir::ModuleOp"> {
  let summary = "Reduces, or selects from, a long row piece by piece";
  let options = [
    Option<"pieceLength", "piece-length", "int64_t", "1024", "What one subgroup takes">,
    Option<"longestForGroup", "longest-for-group", "int64_t", "24576", "Split the reductions of a longer row">,
    Option<"spreads", "spreads", "bool", "false", "Give the pieces a launch of their own">];
}

def ExpandSelections : Pass<"row-expand-selections", "::mlir::ModuleOp"> {
  let summary = "Expresses kth as a search, and a topk of a long row as one of its pieces' picks";
  let options = [
    Option<"longestBisected", "longest-bisected", "int64_t", "2048",
           "Search a longer row of a kth by tallies of its digits">,
    Option<"longestForGroup", "longest-for-group", "int64_t", "16384",
           "Share a longer row of a kth among groups, in several launches">];
}

def PackNibbles : Pass<"row-pack-nibbles", "::mlir::ModuleOp"> {
  let summary = "Makes bytes of the tensors that hold two values in each, and spells out their rounding";
}

def ExpandAcrossTokens : Pass<"row-expand-across-tokens", "::mlir::ModuleOp"> {
  let summary = "Expresses what spans tokens as phases that pass values on through the workspace";
  let description = [{
    Each block of tokens is reduced on its own, a scan joins the blocks, and later phases look the
    results up. No phase needs its groups to run at once, or in any order. Fills, and outputs that
    have no T, get their phases too.
  }];
}

def SeparateStores : Pass<"row-separate-stores", "::mlir::ModuleOp"> {
  let summary = "Makes each reader of a stored value read a row.round instead";
}

def ExpandMatmuls : Pass<"row-expand-matmuls", "::mlir::ModuleOp"> {
  let summary = "Expresses each row.matmul as a product and a sum";
}
