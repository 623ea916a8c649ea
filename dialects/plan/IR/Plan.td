#ifndef KGEN_PLAN_TD
#define KGEN_PLAN_TD

include "dialects/plan/IR/Attributes.td"
include "dialects/row/IR/Row.td"

def Plan_Positive : ConfinedAttr<I64Attr, [IntPositive]> { let returnType = "int64_t"; }
def Plan_Natural : ConfinedAttr<I64Attr, [IntNonNegative]> { let returnType = "int64_t"; }
defvar Plan_Count = DefaultValuedOptionalAttr<Plan_Positive, "1">;
defvar Plan_Size = DefaultValuedOptionalAttr<Plan_Natural, "0">;
defvar Plan_Unroll = OptionalAttr<Plan_UnrollAttr>;
defvar Plan_Walk = DefaultValuedAttr<Plan_Order, "Order::Forward">;
defvar Plan_Tensors = TypedArrayAttrBase<Row_TensorAttr, "tensors">;
defvar Plan_Buffer = MemRefRankOf<[F32, I64, I32, I1], [2]>;

// Settings are written as `name value`, in any order, and left out where they have their default.
class Plan_Settings<list<string> valued, list<string> flags = []> {
  // An oilist would print these without their mnemonics, and then not parse them.
  defvar bare = ["unroll", "row_unroll", "side_unroll", "split", "access_bytes", "short_tiles",
                 "live", "live_rows", "live_pieces", "fills"];
  string format = " oilist(" # !interleave(!foreach(name, valued # flags, "`" # name # "` " #
      !if(!empty(!filter(each, bare, !eq(each, name))), "$" # name, "custom<Bare>($" # name # ")")), " | ") # ")";
  string typed = format # " attr-dict `:` functional-type(operands, results)";
}

class Plan_Op<string mnemonic, list<Trait> traits = []> : Op<Plan_Dialect, mnemonic, traits> {
  let hasVerifier = 1;
}

class Plan_RegionOp<string mnemonic, dag attributes, string settings, list<Trait> traits = []>
    : Plan_Op<mnemonic, traits # [NoTerminator, SingleBlock, NoRegionArguments]> {
  let arguments = attributes;
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = settings # " attr-dict-with-keyword $region";
  let builders = [OpBuilder<(ins), [{ $_state.addRegion()->emplaceBlock(); }]>];
  let skipDefaultBuilders = 1;
}

//===- Structure ---------------------------------------------------------------------------===//

def Plan_KernelOp : Plan_RegionOp<"kernel", (ins StrAttr:$kernel_name, Plan_Tensors:$tensors),
    "$kernel_name $tensors", [IsolatedFromAbove, HasParent<"::mlir::ModuleOp">]> {
  let summary = "A kernel's schedules, and the packing of its weights";
  let extraClassDeclaration = [{
    ::llvm::SmallVector<row::TensorAttr> getDeclarations() {
      return ::llvm::to_vector(getTensors().getAsRange<row::TensorAttr>());
    }
  }];
}

def Plan_ScheduleOp : Plan_RegionOp<"schedule", (ins StrAttr:$label,
    DefaultValuedOptionalAttr<Plan_Positive, "INT64_MAX">:$max_tokens,
    OptionalAttr<DictionaryAttr>:$workspace, Plan_Size:$workspace_bytes, Plan_Count:$token_multiple,
         Plan_Size:$block_tokens, Plan_Size:$block_bytes,
    OptionalAttr<DenseI64ArrayAttr>:$access_bytes, UnitAttr:$fallback),
    "$label" # Plan_Settings<["max_tokens", "workspace", "workspace_bytes", "token_multiple",
                             "block_tokens", "block_bytes", "access_bytes"], ["fallback"]>.format, [HasParent<"KernelOp">]> {
  let summary = "One way to run a call: launches, in order";
  let description = [{
    Each token has `workspace_bytes` of the workspace, and `workspace` gives the offsets of the tensors
    there. The tokens are counted up to a multiple of `token_multiple`. `access_bytes` has the widest
    access to each declared tensor; without it, each takes one element. A `fallback` serves the calls
    that are not aligned enough for the schedules since the last fallback. A strided tensor has 0 there
    if its last axis may have any stride, and must otherwise have 1.

    After the tokens' shares come the rows of the tables in the workspace, of `block_bytes`: one for
    each `block_tokens` tokens, and one more.
  }];
}

def Plan_LaunchOp : Plan_RegionOp<"launch", (ins Plan_Count:$threads, Plan_Size:$fused_tokens,
    Plan_Size:$clusters, Plan_Size:$registers, DefaultValuedAttr<Plan_Wait, "Wait::Nothing">:$waits_for,
    UnitAttr:$overlaps, UnitAttr:$runs_alone, UnitAttr:$defers_stores),
    Plan_Settings<["threads", "fused_tokens", "clusters", "registers", "waits_for"],
                  ["overlaps", "runs_alone", "defers_stores"]>.format, [HasParent<"ScheduleOp">]> {
  let summary = "Stages and GEMMs that run side by side, each on groups of its own";
  let description = [{
    With `fused_tokens`, one group instead runs them in turn on that many tokens, which stay in its
    cache. Each of those may use only the group's first `threads`, and one that `waits` first lets the
    whole group finish what came before. `registers` is what a lane may use to keep loads in flight,
    if not 0. A launch that `overlaps` is set up while the one ahead of it drains. Its groups may
    even start meanwhile, unless that one `runs_alone`. One that `defers_stores` holds each store back
    until the next barrier or the end of its loop's turn, so that later loads can start first.

    With `clusters`, it has about so many sets of `fused_tokens` groups that can write each other's
    local memory. It holds a GEMM and a stage. A cluster takes that many tokens in each round. Each
    group keeps the weights of some slices, and sends their sums to the group that runs the token's
    stage. They go to memory only if a later launch loads them. Any number of clusters gives the same
    result.
  }];
}

def Plan_StageOp : Plan_RegionOp<"stage", (ins Plan_Count:$lanes, Plan_Count:$parts,
    Plan_Count:$vector, Plan_Unroll:$unroll, Plan_Walk:$order, Plan_Size:$threads, UnitAttr:$waits,
         DefaultValuedOptionalAttr<Plan_Natural, "1">:$row_tokens,
         OptionalAttr<Row_TensorAttr>:$fills, Plan_Count:$leading, Plan_Count:$pieces,
         Plan_Count:$together, OptionalAttr<Row_SizeAttr>:$live_pieces,
         OptionalAttr<Plan_Tensors>:$streamed),
    Plan_Settings<["lanes", "parts", "vector", "unroll", "leading", "order", "threads", "row_tokens",
                   "fills", "pieces", "together", "live_pieces", "streamed"], ["waits"]>.format,
    [IsolatedFromAbove, HasParent<"LaunchOp">]> {
  let summary = "Ops that a team of `lanes` lanes runs for each token";
  let description = [{
    `parts` groups share each token's stores. `vector` and `unroll`, which counts a lane's elements,
    are the most that the passes may give to the layouts and loops inside. So is `leading`, for the
    turns that are written out ahead of a loop whose length is known only at run time.

    With `row_tokens`, a team runs once for each block of so many tokens instead, or with 0 once in
    all. One that `fills` a table runs for each of its rows. `row.token` counts these.

    With `pieces`, a team runs for each piece of a token, or for each of the `live_pieces`. A group
    takes so many `together`, and the `parts` groups take those sets in turn.

    The stores to the `streamed` tensors bypass the caches.
  }];
  let extraClassDeclaration = [{
    int64_t getTeams() { return threadsOf(*this) / getLanes(); }
    int64_t getTokens() { return getTeams() / getTogether(); }
    bool streams(row::TensorAttr tensor) {
      return getStreamed() && llvm::is_contained(*getStreamed(), tensor);
    }
    /// Groups that share each store. The parts of a stage with pieces take whole ones instead.
    int64_t getSharers() { return getPieces() > 1 ? 1 : getParts(); }
  }];
}

def Plan_GemmOp : Plan_RegionOp<"gemm", (ins Plan_Count:$token_tiles, Plan_Count:$output_tiles,
    Plan_Count:$sharing, Plan_Count:$rounds, OptionalAttr<DenseI64ArrayAttr>:$short_tiles,
    Plan_Unroll:$unroll, Plan_Unroll:$side_unroll, Plan_Size:$weights_ahead, Plan_Walk:$order,
    Plan_Size:$threads, UnitAttr:$waits, UnitAttr:$spreads_parts, UnitAttr:$row_blocks,
    UnitAttr:$prefetches, Plan_Size:$columns, Plan_Size:$copies,
    Plan_Size:$held, Plan_Size:$depth, OptionalAttr<Plan_Tensors>:$staged,
    OptionalAttr<Plan_Tensors>:$restaged),
    Plan_Settings<["token_tiles", "output_tiles", "sharing", "rounds", "short_tiles", "unroll",
                   "side_unroll", "weights_ahead", "order", "threads", "columns", "copies", "held", "depth",
                   "staged", "restaged"],
                  ["waits", "spreads_parts", "row_blocks", "prefetches"]>.format,
    [IsolatedFromAbove, HasParent<"LaunchOp">]> {
  let summary = "One contraction across tokens, with the stores that share its pass over the operand";
  let description = [{
    A group computes one slice. A subgroup accumulates `token_tiles` by `output_tiles` tiles, and
    `sharing` subgroups divide the chunks of the same tokens among them. The group does that `rounds`
    times, for new tokens and the same weights. `short_tiles` are smaller counts of tokens that get
    code of their own, for the last tile. `unroll` is for the loop over a chunk's steps, and
    `side_unroll` for those that add chunks or prefetch. One that `prefetches` fetches its next rows
    while it multiplies, and its weights `weights_ahead` steps ahead.

    A *part* is one slice of one block of outputs. Where the GEMM `spreads_parts`, each subgroup takes
    another part of the same tokens. With `row_blocks`, a subgroup loads a step of all its tokens at
    once, if the call's pointer and stride allow that.

    A GEMM with `columns` is *tiled*: its subgroups form a grid, each column of which has other
    outputs, and each row other tokens. Local memory holds the factors of `copies` steps.

    In a cluster, a lane keeps the weights of `held` matrix instructions in registers, and the rest in
    local memory. What the group reads of the `staged` tensors is copied there `depth` rounds ahead.
    The `restaged` tensors are copied there too, for the token whose stage the group runs.
  }];
  let hasVerifier = 0;
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    ContractionOp getContraction();
    /// The per-token tensor that the operand is a reshape of, or null.
    row::TensorAttr getPlainOperand();
    int64_t getPartCount();
    bool isInCluster();
    bool isTiled() { return getColumns() > 0; }
    /// What the contraction's `via` must hold: the operands of `fma` or `dot`, the operands and sums of `amx`,
    /// or each chunk's sums where subgroups of `mma` share tokens. For a cluster, see Cluster.h.
    /// A tiled GEMM has the operand's factors, then the weights.
    ::llvm::SmallVector<BufferShape> getBufferShapes();
  }];
}

def Plan_PackOp : Plan_RegionOp<"pack", (ins Row_TensorAttr:$weight, Plan_Count:$groups,
    Plan_Count:$threads, UnitAttr:$defers_stores),
    "$weight" # Plan_Settings<["groups", "threads"], ["defers_stores"]>.format,
    [IsolatedFromAbove, HasParent<"KernelOp">]> {
  let summary = "Writes a weight's packed form. All its lanes take each part's positions in turn.";
  let hasVerifier = 0;
  let extraClassDeclaration = [{ int64_t getBytes(); }];
}

//===- Layouts and memory ------------------------------------------------------------------===//

def Plan_ConvertOp : Plan_Op<"convert", [Pure, SameOperandsAndResultShape,
    SameOperandsAndResultElementType, Row_CopiesElements]> {
  let summary = "The same elements in another layout";
  let description = [{
    A tensor with no layout is nowhere: each reader computes the elements that it needs. Converting it
    to a held layout computes it here, once. Converting from that lets any lane read any element, at
    the price of a shuffle unless it is the lane's own.
  }];
  let arguments = (ins Row_Value:$input);
  let results = (outs Row_Value:$result);
  let assemblyFormat = "$input attr-dict `:` type($input) `to` type($result)";
}

def Plan_BufferOp : Plan_Op<"buffer", [MemoryEffects<[MemAlloc]>]> {
  let summary = "`bytes` of memory. In a stage, it has a row for each team of the group.";
  let arguments = (ins Plan_Positive:$bytes);
  let results = (outs Plan_Buffer:$result);
  let assemblyFormat = "$bytes `bytes` attr-dict `:` type($result)";
}

def Plan_WriteOp : Plan_Op<"write", [MemoryEffects<[MemWrite]>]> {
  let summary = "Puts a tensor in the token's row of a buffer";
  let arguments = (ins Row_Value:$value, Plan_Buffer:$buffer);
  let assemblyFormat = "$value `into` $buffer attr-dict `:` type($value) `,` type($buffer)";
}

def Plan_TallyOp : Plan_Op<"tally", [AttrSizedOperandSegments, MemoryEffects<[MemWrite]>]> {
  let summary = "Clears the token's row of a buffer, and has the team add a `row.tally` to it";
  let description = [{ Sums of integers are exact, so lanes add theirs in any order. }];
  let arguments = (ins Row_Integers:$ids, Optional<Row_Integers>:$terms, Optional<Row_Value>:$matters,
                       Plan_Buffer:$into);
  let assemblyFormat = "$ids (`terms` $terms^)? (`matters` $matters^)? `into` $into attr-dict `:` type(operands)";
  let hasVerifier = 0;
}

def Plan_ReadOp : Plan_Op<"read", [MemoryEffects<[MemRead]>]> {
  let summary = "The token's row of a buffer. Readers load from it, so it holds until the next write.";
  let arguments = (ins Plan_Buffer:$buffer);
  let results = (outs Row_Value:$result);
  let assemblyFormat = "$buffer attr-dict `:` type($buffer) `to` type($result)";
}

def Plan_BarrierOp : Plan_Op<"barrier"> {
  let summary = "Orders the accesses to local memory around it and, if `global`, all others too";
  let arguments = (ins Plan_Scope:$scope, UnitAttr:$global);
  let assemblyFormat = "$scope (`global` $global^)? attr-dict";
  let hasVerifier = 0;
}

def Plan_PrefetchOp : Plan_Op<"prefetch", [ParentOneOf<["SweepOp", "GemmOp"]>]> {
  let summary = "Fetches as much of the next tile's tensors as a turn covers, in its first `rows` rows";
  let description = [{ In a sweep with no loop over rows, one row stands for all of each tensor's. }];
  let arguments = (ins Plan_Tensors:$tensors, Plan_Count:$rows);
  let assemblyFormat = "$tensors" # Plan_Settings<["rows"]>.format # " attr-dict";
}

def Plan_PackedStoreOp : Plan_Op<"packed_store", [HasParent<"PackOp">]> {
  let summary = "A part of a packed weight, `offset` bytes in. With no packing it is a plain copy.";
  let arguments = (ins Row_Value:$value, Plan_Natural:$offset);
  let assemblyFormat = "$value `at` $offset attr-dict `:` type($value)";
  let hasVerifier = 0;
}

def Plan_PackedLoadOp : Plan_Op<"packed_load", [Pure]> {
  let summary = "What a `plan.packed_store` left at that offset";
  let arguments = (ins Row_TensorAttr:$weight, Plan_Natural:$offset);
  let results = (outs Row_Floats:$result);
  let assemblyFormat = "$weight `at` $offset attr-dict `:` type($result)";
}

//===- Loops -------------------------------------------------------------------------------===//

def Plan_SweepOp : Plan_RegionOp<"sweep", (ins Plan_Unroll:$unroll, Plan_Unroll:$row_unroll, UnitAttr:$last,
         OptionalAttr<Row_SizeAttr>:$live, OptionalAttr<Row_SizeAttr>:$live_rows),
    Plan_Settings<["unroll", "row_unroll", "live", "live_rows"], ["last"]>.format> {
  let summary = "The loops of a streamed layout, around stores of tensors that have it";
  let description = [{
    In each turn, all the `row.store`s read before any writes. A sweep that is `last` updates a tensor
    in place or reads one, and must wait for every other reader. The loops may stop after
    the `live` columns and the `live_rows`, since the rest is padding.
  }];
  let extraClassDeclaration = [{ LayoutAttr getLayout(); }];
}

def Plan_ReduceOp : Plan_Op<"reduce", [AttrSizedOperandSegments,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "A reduction whose order is fixed. With a `factor`, each term is a fused product.";
  let description = [{
    With no `accumulators`, one lane folds the elements in order, wherever the result is read.
    Otherwise runs of `vector` elements go to the accumulators in turn, and then the upper half of
    those is folded into the lower until one is left. Any number of lanes can follow that order.
    A chain starts afresh after `restart` steps, to bound its error. One that is `seeded` starts from
    +0 or an infinity, and one that `compares_bits` orders floats whose sign is clear as integers. Only the `live` terms count, and
    results past the `live_rows` are padding.

    With accumulators, the input's layout has the results as rows and the terms as columns. Subgroups
    exchange their sums `via` a buffer, and wait first if it is `reused`. With `broadcast`, all lanes
    take the first one's result. Results are held, or go `into` a buffer.
  }];
  let arguments = (ins Row_Combiner:$combiner, Row_Value:$input, Optional<Row_Floats>:$factor,
      Optional<Plan_Buffer>:$into, Optional<Plan_Buffer>:$via, Plan_Size:$axis, Plan_Count:$vector,
      Plan_Size:$accumulators, Plan_Size:$restart, Plan_Unroll:$unroll, Plan_Unroll:$row_unroll,
      UnitAttr:$seeded, UnitAttr:$compares_bits, UnitAttr:$broadcast, UnitAttr:$reused,
                       OptionalAttr<Row_SizeAttr>:$live, OptionalAttr<Row_SizeAttr>:$live_rows);
  let results = (outs Optional<Row_Value>:$result);
  let assemblyFormat = "$combiner $input (`*` $factor^)?" # Plan_Settings<["into", "via", "axis",
      "vector", "accumulators", "restart", "unroll",
                     "row_unroll", "live", "live_rows"],
      ["seeded", "compares_bits", "broadcast", "reused"]>.typed;
  let builders = [OpBuilder<(ins "::mlir::Type":$type, "row::Combiner":$combiner,
      "::mlir::Value":$input, "::mlir::Value":$factor), [{
    build($_builder, $_state, type, combiner, input, factor, ::mlir::Value(), ::mlir::Value(), 0, 1, 0, 0, nullptr, nullptr, false, false, false, false, nullptr, nullptr);
  }]>];
  let extraClassDeclaration = [{
    int64_t getLength() { return row::shapeOf(getInput())[getAxis()]; }
    /// Short enough to be written out at each use.
    bool isShort() { return getAccumulators() == 0 && getLength() <= 32; }
  }];
}

def Plan_TopKOp : Plan_Op<"topk", [AttrSizedOperandSegments,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "The ids, or the `values`, of the `k` best elements of each row of its input's layout";
  let description = [{
    The threshold of `filter` and `rank` is the kth best of some maxima. A lane deals the elements of
    each `block` of turns to `strands` of those. `rank` gathers what reaches it `via` two buffers: one
    of ids, which ends with a slot for each pick and each lane, and one of keys with their ids. Each
    candidate meets `rivals` others in a turn. `merge` takes so many turns of rows `together`.
    A `padded` row may end in many NaNs, which then count as -inf against the threshold.
    Results are held, or go `into` a buffer.
  }];
  let arguments = (ins Plan_TopKMethod:$method, Row_Numbers:$input, Optional<Plan_Buffer>:$into,
      Variadic<Plan_Buffer>:$via, Plan_Positive:$k, Plan_Count:$block, Plan_Count:$strands,
      Plan_Count:$rivals, Plan_Count:$together, Plan_Unroll:$unroll, Plan_Unroll:$row_unroll,
      UnitAttr:$values, UnitAttr:$unroll_blocks, UnitAttr:$padded);
  let results = (outs Optional<Row_Numbers>:$result);
  let assemblyFormat = "$method $k `of` $input" # Plan_Settings<["into", "via", "block", "strands",
      "rivals", "together", "unroll", "row_unroll"], ["values", "unroll_blocks", "padded"]>.typed;
  let builders = [OpBuilder<(ins "::mlir::Type":$type, "TopKMethod":$method, "::mlir::Value":$input,
      "bool":$values), [{
    build($_builder, $_state, type, method, input, ::mlir::Value(), ::mlir::ValueRange(),
          ::llvm::cast<::mlir::ShapedType>(type).getShape().back(), 1, 1, 1, 1, nullptr, nullptr, values);
  }]>];
  let extraClassDeclaration = [{
    bool hasThreshold() { return getMethod() == TopKMethod::Filter || getMethod() == TopKMethod::Rank; }
    /// Whether each lane ends with only some of the picks. Such a method takes one row.
    bool spreadsResult() { return getMethod() == TopKMethod::Trace || getMethod() == TopKMethod::Rank; }
  }];
}

def Plan_ContractionOp : Plan_Op<"contraction", [Pure, AttrSizedOperandSegments]> {
  let summary = "`weights @ operand`, and after those outputs some side sums, and then padding";
  let description = [{
    `weights` depends on one `weight` tensor alone. A side sum adds a tensor of the operand's size, or
    the fused products of two, in the same pass. With a `split`, the weights have a packing and the
    result has a row of partial sums for each slice. `via` holds the buffers that its method needs.
  }];
  let arguments = (ins Row_Floats:$weights, Row_Floats:$operand,
      VariadicOfVariadic<Row_Floats, "side_sum_sizes">:$side_sums, Variadic<Plan_Buffer>:$via,
      DenseI32ArrayAttr:$side_sum_sizes, OptionalAttr<Plan_SplitAttr>:$split);
  let results = (outs Row_Floats:$result);
  let assemblyFormat = "$weights `,` $operand" #
      Plan_Settings<["side_sums", "via", "split"]>.typed;
  let extraClassDeclaration = [{
    int64_t getOutputs() { return row::shapeOf(getWeights())[0]; }
    int64_t getSideSumCount() { return getSideSumSizes().size(); }
    int64_t getBandLength() { return row::sizeOf(getOperand()) / getSplitAttr().getBands(); }
    PackingAttr getPacking() { return packingOf(getWeights()); }
  }];
}

#endif
