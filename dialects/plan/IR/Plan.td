#ifndef KGEN_PLAN_TD
#define KGEN_PLAN_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Plan_Dialect : Dialect {
  let name = "plan";
  let cppNamespace = "::kgen::plan";
  let summary = "The order of every sum, and where and when each row op runs";
  let dependentDialects = ["::kgen::row::RowDialect"];
  let useDefaultAttributePrinterParser = 1;
}

def Plan_Place : I32EnumAttr<"Place", "where a computed value is kept", [
    I32EnumAttrCase<"Lanes", 0, "lanes">, I32EnumAttrCase<"Local", 1, "local">,
    I32EnumAttrCase<"Workspace", 2, "workspace">]> {
  let cppNamespace = "::kgen::plan";
}

def Plan_HomeAttr : AttrDef<Plan_Dialect, "Home"> {
  let mnemonic = "home";
  let summary = "The layout of a value that is computed once, and not again at each use";
  let description = [{
    `lanes N` deals the elements over the registers of N lanes. Each further N lanes of the token's
    team hold a copy, so `lanes 1` gives every lane everything. Six elements in `lanes 4`:

        lane        0 1 2 3 4 5 6 7
        register 0  0 1 2 3 0 1 2 3
        register 1  4 5 . . 4 5 . .

    `local N` is an array of the group's memory, N bytes for each token. `workspace N` starts N
    bytes into the token's share of the workspace.
  }];
  let parameters = (ins EnumParameter<Plan_Place>:$place, "int64_t":$number);
  let assemblyFormat = "`<` $place $number `>`";
}

def Plan_SplitAttr : AttrDef<Plan_Dialect, "Split"> {
  let mnemonic = "split";
  let summary = "How a contraction's sum is cut";
  let description = [{
    The summed axis is seen as `bands` rows. A chunk takes `chunk` consecutive columns of every
    row, and starts from zero. A slice adds `chunks` chunks in order, and there are `slices`.
    A lane takes `run` consecutive columns at once. Matrix units take each operand as the sum of one or two bf16 terms.
  }];
  let parameters = (ins "int64_t":$bands, "int64_t":$chunk, "int64_t":$chunks, "int64_t":$slices,
      "int64_t":$run, "int64_t":$operandTerms, "int64_t":$weightTerms);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Plan_Value : StaticShapeTensorOf<[F32, I64, I1]>;
def Plan_Floats : StaticShapeTensorOf<[F32]>;
def Plan_CombinerAttr : Attr<CPred<"::llvm::isa<::kgen::row::CombinerAttr>($_self)">, "combiner"> {
  let storageType = "::kgen::row::CombinerAttr";
  let returnType = "::kgen::row::Combiner";
  let convertFromStorage = "$_self.getValue()";
  let constBuilderCall = "::kgen::row::CombinerAttr::get($_builder.getContext(), $0)";
}
def Plan_Count : ConfinedAttr<I64Attr, [IntPositive]> { let returnType = "int64_t"; }
def Plan_Size : ConfinedAttr<I64Attr, [IntNonNegative]> { let returnType = "int64_t"; }

def Plan_ReduceOp : Op<Plan_Dialect, "reduce", [Pure]> {
  let summary = "A reduction whose order is fixed. With a `factor`, each term is a fused product.";
  let description = [{
    With `ways` = 0 the elements are folded in order. Otherwise runs of `run` elements are dealt
    to `ways` accumulators in turn, and then the upper half of the accumulators is folded into the
    lower until one is left. Any number of lanes can follow that order.
  }];
  let arguments = (ins Plan_Value:$input, Optional<Plan_Floats>:$factor,
      Plan_CombinerAttr:$combiner, Plan_Size:$axis, Plan_Count:$run, Plan_Size:$ways);
  let results = (outs Plan_Value:$result);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    int64_t getLength() { return row::shapeOf(getInput())[getAxis()]; }
    /// Short enough to be written out at each use.
    bool isShort() { return getWays() == 0 && getLength() <= 32; }
  }];
}

def Plan_ContractionOp : Op<Plan_Dialect, "contraction", [Pure]> {
  let summary = "Partial sums of `weights @ operand`, and of each rider: one row for each slice";
  let description = [{
    `weights` depends on one `weight` tensor alone. It is computed when that is packed, and kept
    `offset` bytes into the packed form. Riders are summed in the same sweep, and follow the
    products in each row of the result. Any further columns are padding.
  }];
  let arguments = (ins Plan_Floats:$weights, Plan_Floats:$operand, Variadic<Plan_Floats>:$riders,
      StrAttr:$weight_name, Plan_Size:$offset, Plan_SplitAttr:$split);
  let results = (outs Plan_Floats:$result);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    int64_t getOutputs() { return row::shapeOf(getWeights())[0]; }
    int64_t getBandLength() { return row::sizeOf(getOperand()) / getSplit().getBands(); }
    int64_t getPaddedDepth() {
      SplitAttr split = getSplit();
      return split.getBands() * split.getChunk() * split.getChunks() * split.getSlices();
    }
  }];
}

class Plan_RegionOp<string mnemonic, dag attributes, list<Trait> traits = []>
    : Op<Plan_Dialect, mnemonic, traits # [IsolatedFromAbove, NoTerminator, SingleBlock]> {
  let arguments = attributes;
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "attr-dict-with-keyword $region";
}

def Plan_ScheduleOp : Plan_RegionOp<"schedule", (ins StrAttr:$knobs, Plan_Count:$max_tokens,
    DictionaryAttr:$workspace_offsets, Plan_Size:$workspace_bytes, Plan_Count:$token_multiple)> {
  let summary = "Launches that run in order, and each token's share of the workspace";
}

def Plan_LaunchOp : Plan_RegionOp<"launch", (ins Plan_Count:$threads, Plan_Size:$chained_tokens,
    Plan_Size:$registers, UnitAttr:$starts_early),
    [HasParent<"ScheduleOp">]> {
  let summary = "Stages that run side by side, each on groups of its own";
  let description = [{
    With `chained_tokens`, one group instead runs every stage in turn on that many tokens, which
    stay in its cache. `registers` is what a lane may use to keep loads in flight, if not 0.
    With `starts_early`, its groups are set up while the launch before it drains.
  }];
}

def Plan_StageOp : Plan_RegionOp<"stage", (ins Plan_Count:$lanes, Plan_Count:$parts,
    Plan_Count:$run), [HasParent<"LaunchOp">]> {
  let summary = "Row ops run by a team of `lanes` lanes for each token";
  let description = [{
    `parts` teams share each token's wide stores. A lane takes `run` consecutive elements at once.
  }];
  let hasVerifier = 1;
}

def Plan_GemmOp : Plan_RegionOp<"gemm", (ins Plan_Count:$token_tiles, Plan_Count:$output_tiles,
    Plan_Count:$sharing, Plan_Count:$rounds, Plan_Size:$ahead), [HasParent<"LaunchOp">]> {
  let summary = "One contraction across tokens, with the stores that share its sweep";
  let description = [{
    A group computes one slice. A subgroup accumulates `token_tiles` by `output_tiles` tiles, and
    `sharing` subgroups divide the chunks of the same tokens among them. The group does
    that `rounds` times, for new tokens and the same weights. With `ahead`, it fetches its next rows
    while it multiplies.
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    ContractionOp getContraction() { return *getRegion().getOps<ContractionOp>().begin(); }
  }];
}

#endif
