#ifndef KGEN_LANE_TD
#define KGEN_LANE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Lane_Dialect : Dialect {
  let name = "lane";
  let cppNamespace = "::kgen::lane";
  let summary = "What one lane does, beside `scf`, `arith` and `math`";
  let description = [{
    Values are scalars. All lanes of a subgroup take every branch and loop together, and every
    load is in bounds, so only stores have masks. That lets a CPU run a subgroup as one vector.
  }];
  let useDefaultTypePrinterParser = 1;
}

def Lane_Approximation : I32EnumAttr<"Approximation", "a function good to a few ulps", [
    I32EnumAttrCase<"Exp2", 0, "exp2">,
    I32EnumAttrCase<"Reciprocal", 1, "reciprocal">,
    // May flush a subnormal operand or result.
    I32EnumAttrCase<"CoarseReciprocal", 2, "coarse_reciprocal">,
    I32EnumAttrCase<"Rsqrt", 3, "rsqrt">,
    // Clamps to [0, 1], and makes 0 of NaN.
    I32EnumAttrCase<"Saturate", 4, "saturate">,
    I32EnumAttrCase<"Sqrt", 5, "sqrt">]> {
  let cppNamespace = "::kgen::lane";
}

def Lane_Pointer : Type<CPred<"::llvm::isa<::mlir::LLVM::LLVMPointerType>($_self)">, "pointer">;
def Lane_Offset : AnyTypeOf<[I32, I64]>;
def Lane_Word : AnyTypeOf<[I32, F32]>;
def Lane_Element : AnyTypeOf<[I8, I16, I32, I64, F32]>;
def Lane_Number : ConfinedAttr<I64Attr, [IntNonNegative]> { let returnType = "int64_t"; }

class Lane_Op<string mnemonic, dag ins_, dag outs_, list<Trait> traits = [Pure]>
    : Op<Lane_Dialect, mnemonic, traits> {
  let arguments = ins_;
  let results = outs_;
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
}

def Lane_ThreadOp : Lane_Op<"thread", (ins), (outs I32:$result)> {
  let summary = "This lane's place in its group. A subgroup's lanes are consecutive.";
}

def Lane_GroupOp : Lane_Op<"group", (ins), (outs I32:$result)> {
  let summary = "This group's place in the grid";
}

def Lane_GroupsOp : Lane_Op<"groups", (ins), (outs I32:$result)> {
  let summary = "The number of groups in the grid";
}

def Lane_ScratchOp : Lane_Op<"scratch", (ins TypeAttr:$element, Lane_Number:$count),
    (outs Lane_Pointer:$result), [MemoryEffects<[MemAlloc]>]> {
  let summary = "An array that the group shares, aligned for any load";
}

def Lane_AdvanceOp : Lane_Op<"advance", (ins Lane_Pointer:$pointer, I64:$count, Lane_Number:$scale,
    TypeAttr:$element), (outs Lane_Pointer:$result)> {
  let summary = "A pointer to `element`, `count * scale` bytes further on";
}

def Lane_AddressOp : Lane_Op<"address", (ins Lane_Pointer:$pointer), (outs I64:$result)> {
  let summary = "The pointer as a number";
}

def Lane_LoadOp : Lane_Op<"load", (ins Lane_Pointer:$pointer, Lane_Offset:$offset,
    Lane_Number:$displacement, Lane_Number:$scale), (outs Variadic<Lane_Element>:$values),
    [MemoryEffects<[MemRead]>]> {
  let summary = "Consecutive values, from `(offset + displacement) * scale` bytes on";
  let description = [{ On a target with `aligned_access`, the address must be a multiple of their total size. }];
  let hasVerifier = 1;
}

def Lane_BlockLoadOp : Lane_Op<"block_load", (ins Lane_Pointer:$pointer, Lane_Offset:$offset,
    Lane_Number:$displacement, Lane_Number:$scale), (outs Variadic<Lane_Word>:$values),
    [MemoryEffects<[MemRead]>]> {
  let summary = "A run from an address that the subgroup shares, dealt to its lanes in turn";
  let description = [{ Elements have `scale` bytes. A lane's short ones are paired in words. }];
  let hasVerifier = 1;
}

def Lane_RowsLoadOp : Lane_Op<"rows_load", (ins Lane_Pointer:$pointer, I32:$rows, I32:$pitch,
    I32:$word, Lane_Number:$row_bytes), (outs Variadic<I32>:$values), [MemoryEffects<[MemRead]>]> {
  let summary = "Eight words from `word` on, of the row that has the lane's number; or 0 past the last";
  let description = [{
    The subgroup shares every operand. The pointer is a multiple of 64. The `pitch` between rows is a
    multiple of 16 bytes, from `row_bytes` to 2^24.
  }];
  let extraClassDeclaration = [{ static constexpr int64_t words = 8; }];
  let hasVerifier = 1;
}

def Lane_StoreOp : Lane_Op<"store", (ins Lane_Pointer:$pointer, Lane_Offset:$offset, I1:$mask,
    Variadic<Lane_Element>:$values, Lane_Number:$displacement, Lane_Number:$scale, UnitAttr:$streams),
    (outs), [MemoryEffects<[MemWrite]>]> {
  let summary = "The reverse of a load, where `mask` holds";
  let description = [{
    Of the lanes that share an address, only the first may have its mask set. One that `streams` may
    bypass the caches, and nothing in its function may read it.
  }];
  let hasVerifier = 1;
}

def Lane_AccumulateOp : Lane_Op<"accumulate", (ins Lane_Pointer:$pointer, Lane_Offset:$offset,
    I1:$mask, Lane_Offset:$value, Lane_Number:$displacement, Lane_Number:$scale), (outs),
    [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Adds to an integer in memory, where `mask` holds";
  let description = [{ Any lanes of the group may share an address. The sum is there after a barrier. }];
}

def Lane_PrefetchOp : Lane_Op<"prefetch", (ins Lane_Pointer:$pointer, Lane_Offset:$offset,
    Lane_Number:$displacement, Lane_Number:$scale, UnitAttr:$soon), (outs), []> {
  let summary = "A hint to bring that line into the second cache, or its first if `soon`";
}

def Lane_ShuffleOp : Lane_Op<"shuffle", (ins Lane_Word:$value, I32:$source),
    (outs Lane_Word:$result), [Pure, AllTypesMatch<["value", "result"]>]> {
  let summary = "The value that lane `source` of the subgroup holds";
}

def Lane_ButterflyOp : Lane_Op<"butterfly", (ins Lane_Word:$value, Lane_Number:$distance),
    (outs Lane_Word:$result), [Pure, AllTypesMatch<["value", "result"]>]> {
  let summary = "The value of the lane whose number differs in the bit `distance`";
}

def Lane_ExtremeOp : Lane_Op<"extreme", (ins I32:$value, BoolAttr:$largest), (outs I32:$result)> {
  let summary = "The subgroup's largest or smallest signed value";
}

def Lane_AnyOp : Lane_Op<"any", (ins I1:$value), (outs I1:$result)> {
  let summary = "Whether the value holds in any lane of the subgroup";
}

def Lane_BallotOp : Lane_Op<"ballot", (ins I1:$value), (outs I32:$result)> {
  let summary = "A bit for each lane of the subgroup, set where the value holds";
}

def Lane_BarrierOp : Lane_Op<"barrier", (ins BoolAttr:$whole_group, UnitAttr:$global), (outs), []> {
  let summary = "Makes earlier stores visible to the subgroup, or to the whole group";
  let description = [{ Those are the stores to scratch and, if it is `global`, to any other memory. }];
}

// A mailbox is a word of scratch that counts the bytes which arrive for a group. It is full when as
// many have come as it was told to expect, and then starts again.

def Lane_OpenOp : Lane_Op<"open", (ins Lane_Pointer:$mailboxes, Lane_Number:$count), (outs), []> {
  let summary = "Empties the group's mailboxes, and waits until its whole cluster has";
}

def Lane_ExpectOp : Lane_Op<"expect", (ins Lane_Pointer:$mailbox, I1:$mask, Lane_Number:$bytes),
    (outs), []> {
  let summary = "One lane says how many bytes will fill the mailbox this time";
}

def Lane_CopyOp : Lane_Op<"copy", (ins Lane_Pointer:$from, Lane_Pointer:$to, Lane_Pointer:$mailbox,
    I1:$mask, Lane_Number:$bytes, UnitAttr:$last_use), (outs), []> {
  let summary = "Starts a copy into the group's scratch. Addresses and sizes are multiples of 16.";
  let description = [{ The launch must not write the source. After a `last_use` it may leave the cache. }];
}

def Lane_SendOp : Lane_Op<"send", (ins Lane_Pointer:$to, Lane_Pointer:$mailbox, I32:$group, I1:$mask,
    Variadic<F32>:$values), (outs), []> {
  let summary = "Starts a store of four values, into the scratch of that group of the cluster";
  let hasVerifier = 1;
}

def Lane_ReleaseOp : Lane_Op<"release", (ins), (outs), []> {
  let summary = "Whoever receives this lane's later sends also sees the stores that the lane has seen";
}

def Lane_ReceiveOp : Lane_Op<"receive", (ins Lane_Pointer:$mailbox, I32:$parity, UnitAttr:$acquires),
    (outs), []> {
  let summary = "Waits until the mailbox is full for an even (0) or an odd (1) time";
  let description = [{ One that `acquires` also sees what the senders have released. }];
}

def Lane_MatrixOp : Lane_Op<"matrix", (ins Variadic<I32>:$weights, Variadic<I32>:$terms,
    Variadic<F32>:$sums), (outs Variadic<F32>:$results), [Pure, AttrSizedOperandSegments]> {
  let summary = "One matrix instruction on pairs of bf16, laid out as the target's `matrix` says";
  let hasVerifier = 1;
}

def Lane_Tile : TypeDef<Lane_Dialect, "Tile"> {
  let mnemonic = "tile";
  let summary = "tile register";
  let description = [{
    A square of words, as wide as the subgroup, that belongs to all its lanes. Copying one is slow, so
    no op on tiles is pure enough to be merged with another.
  }];
}

def Lane_TileZeroOp : Lane_Op<"tile_zero", (ins), (outs Lane_Tile:$result), []> {
  let summary = "A tile of zeros";
}

def Lane_TileLoadOp : Lane_Op<"tile_load", (ins Lane_Pointer:$pointer, Lane_Offset:$offset,
    Lane_Number:$displacement, Lane_Number:$scale, Lane_Number:$pitch), (outs Lane_Tile:$result), []> {
  let summary = "Rows that are `pitch` bytes apart, from an address that all lanes share";
}

def Lane_TileStoreOp : Lane_Op<"tile_store", (ins Lane_Pointer:$pointer, Lane_Offset:$offset,
    Lane_Tile:$tile, Lane_Number:$displacement, Lane_Number:$scale, Lane_Number:$pitch), (outs), []> {
  let summary = "The reverse of a tile's load";
}

def Lane_TileMultiplyOp : Lane_Op<"tile_multiply", (ins Lane_Tile:$sums, Lane_Tile:$rows,
    Lane_Tile:$columns), (outs Lane_Tile:$result), []> {
  let summary = "`sums + rows @ columns`, where a word of either factor is two bf16 terms";
}

def Lane_DotOp : Lane_Op<"dot", (ins I32:$first, I32:$second, F32:$sum), (outs F32:$result)> {
  let summary = "`sum` plus two products, where a word of either factor is two bf16 terms";
}

def Lane_ApproximateOp : Lane_Op<"approximate", (ins F32:$value, Lane_Approximation:$function),
    (outs F32:$result)> {
  let summary = "A function that the hardware has";
}

def Lane_RoundPairOp : Lane_Op<"round_pair", (ins F32:$low, F32:$high, TypeAttr:$format),
    (outs I32:$result)> {
  let summary = "Two floats rounded to a shorter format, side by side in the low bits";
}

#endif
