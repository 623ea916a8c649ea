#ifndef KGEN_ROW_TD
#define KGEN_ROW_TD

include "dialects/row/IR/RowCases.td"
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Row_Dialect : Dialect {
  let name = "row";
  let cppNamespace = "::kgen::row";
  let summary = "What a spec does to one token";
  let description = [{
    Every value is a statically shaped tensor of floats (`f32`), integers (`i64`) or booleans
    (`i1`), in row-major order. A scalar has rank 0. Nothing broadcasts or converts implicitly.
    An op whose result the spec names carries that name in a `row.name` attribute.

    An axis whose length is known only at run time has its greatest length in the type. What lies
    past its true length is *padding*: any op may compute it, it has any value, and no store or
    reduction takes it in.
  }];
  let useDefaultAttributePrinterParser = 1;
}

class Row_Enum<string name, string summary, list<string> cases>
    : I32EnumAttr<name, summary, !foreach(i, !range(cases),
          I32EnumAttrCase<cases[i], i, !tolower(cases[i])>)> {
  let cppNamespace = "::kgen::row";
}

// CMake takes the cases of these two from runtime/core/ElementTypes.h and Functions.def.
def Row_Storage : Row_Enum<"Storage", "an element's type in memory", Row_StorageCases>;
def Row_Fn : Row_Enum<"Fn", "an elementwise function", Row_FnCases>;

// A spec declares the first four. Planning adds tensors that live in the workspace. The last
// declarations may be sizes: the scalars that #row.size refers to.
def Row_Role : Row_Enum<"Role", "how a kernel uses a tensor",
    ["In", "Weight", "Out", "InOut", "Workspace", "Size"]>;

def Row_Extent : Row_Enum<"Extent", "what precedes a tensor's static shape", [
    "Scalar",   // nothing: one value, passed by value
    "Shared",   // nothing: the same array for every token
    "PerToken", // the token axis
    "Table"     // an axis whose length is given at run time
]>;

def Row_Combiner : Row_Enum<"Combiner", "how a reduction joins two elements", ["Sum", "Max", "Min"]>;

def Row_Mark : I32BitEnum<"Mark", "what may follow a declaration", [
    I32BitEnumCaseNone<"None", "none">,
    I32BitEnumCaseBit<"Strided", 0, "strided">,
    I32BitEnumCaseBit<"Optional", 1, "optional">]> {
  let cppNamespace = "::kgen::row";
  let separator = "|";
}

def Row_SizeAttr : AttrDef<Row_Dialect, "Size"> {
  let mnemonic = "size";
  let summary = "A constant, or that `multiple` of the size scalar number `slot`";
  let description = [{ With a `divisor`, the scalar is first scaled by a ratio, and rounded up. }];
  let parameters = (ins "int64_t":$multiple, DefaultValuedParameter<"int64_t", "-1">:$slot,
                        DefaultValuedParameter<"int64_t", "0">:$from,
                        DefaultValuedParameter<"int64_t", "0">:$to,
                        DefaultValuedParameter<"int64_t", "1">:$factor,
                        DefaultValuedParameter<"int64_t", "1">:$divisor);
  let assemblyFormat = [{
    `<` $multiple (`times` $slot^ `from` $from `to` $to)? (`by` $factor^)? (`over` $divisor^)? `>`
  }];
  let builders = [AttrBuilder<(ins "int64_t":$constant), [{
    return $_get($_ctxt, constant, -1, 0, 0, 1, 1);
  }]>];
  let extraClassDeclaration = [{
    bool isConstant() const { return getSlot() < 0; }
    int64_t getLeast() const { return isConstant() ? getMultiple() : getFrom(); }
    int64_t getMost() const { return isConstant() ? getMultiple() : getTo(); }
    /// The length that an axis of this size has in a type.
    int64_t getCapacity() const { return std::max<int64_t>(getMost(), 1); }
    /// `divisor` must divide the multiple, once that is scaled.
    SizeAttr scaled(int64_t factor, int64_t divisor = 1) const;
    /// How many pieces of that length it takes to hold so many elements.
    SizeAttr inPiecesOf(int64_t length) const;
  }];
}
def Row_Sizes : TypedArrayAttrBase<Row_SizeAttr, "sizes">;

def Row_TensorAttr : AttrDef<Row_Dialect, "Tensor"> {
  let mnemonic = "tensor";
  let summary = "A declared tensor. `shape` leaves out the axis that `extent` stands for.";
  let description = [{
    If an axis's length is known only at run time, `lengths` has a #row.size for each axis.
  }];
  let parameters = (ins "::mlir::StringAttr":$name, EnumParameter<Row_Role>:$role,
                        EnumParameter<Row_Storage>:$storage, EnumParameter<Row_Extent>:$extent,
                        "::mlir::DenseI64ArrayAttr":$shape,
                        OptionalParameter<"::mlir::ArrayAttr">:$lengths,
                        DefaultValuedParameter<"Mark", "Mark::None">:$marks);
  let assemblyFormat =
      "`<` $role $name $storage $extent $shape (`lengths` $lengths^)? (`is` $marks^)? `>`";
  let builders = [AttrBuilder<(ins "::mlir::StringAttr":$name, "Role":$role, "Storage":$storage,
                                   "Extent":$extent, "::mlir::DenseI64ArrayAttr":$shape), [{
    return $_get($_ctxt, name, role, storage, extent, shape, ::mlir::ArrayAttr(), Mark::None);
  }]>];
  let extraClassDeclaration = [{
    /// The type that the kernel's body sees.
    ::mlir::RankedTensorType getValueType() const;
    int64_t getElementCount() const { return getValueType().getNumElements(); }
    bool isWritten() const { return getRole() == Role::Out || getRole() == Role::InOut; }
    bool isStrided() const { return bitEnumContainsAll(getMarks(), Mark::Strided); }
    bool isOptional() const { return bitEnumContainsAll(getMarks(), Mark::Optional); }
    /// Whether each row is there, dense, and as long as `shape` says.
    bool isPlain() const { return !getLengths() && getMarks() == Mark::None; }
    SizeAttr getLength(size_t axis) const;
    /// The same memory, with a last axis that counts bytes if two values share one.
    TensorAttr inBytes() const;
  }];
}

def Row_ParameterAttr : AttrDef<Row_Dialect, "Parameter"> {
  let mnemonic = "parameter";
  let summary = "One that has a list or a range. See kgen_parameter.";
  let parameters = (ins "::mlir::StringAttr":$name, "::mlir::StringAttr":$built, "int64_t":$kind,
                        "int64_t":$least, "int64_t":$most, "int64_t":$tensor, "int64_t":$axis,
                        "int64_t":$order);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Row_CaseAttr : AttrDef<Row_Dialect, "Case"> {
  let mnemonic = "case";
  let summary = "What makes a kernel one case of a family. See kgen_family.";
  let description = [{
    `steps` has three numbers for each step. `checks` has a step for each of the `messages`, and
    `sizes` one for each size scalar. `declarations` has the tensors as the spec spells them.
  }];
  let parameters = (ins "int64_t":$number, "::mlir::ArrayAttr":$parameters,
                        "::mlir::DenseI64ArrayAttr":$steps, "::mlir::DenseI64ArrayAttr":$checks,
                        "::mlir::ArrayAttr":$messages, "::mlir::DenseI64ArrayAttr":$sizes,
                        "::mlir::ArrayAttr":$declarations);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Row_Value : StaticShapeTensorOf<[F32, I64, I1]>;
def Row_Floats : StaticShapeTensorOf<[F32]>;
def Row_Integers : StaticShapeTensorOf<[I64]>;
def Row_Numbers : StaticShapeTensorOf<[F32, I64]>;

// Each element of the result is an element of operand 0.
def Row_CopiesElements : NativeOpTrait<"CopiesElements"> { let cppNamespace = "::kgen::row"; }

class Row_Op<string mnemonic, list<Trait> traits = []> : Op<Row_Dialect, mnemonic, traits> {
  let hasVerifier = 1;
}

class Row_ValueOp<string mnemonic, dag operands, string prefix = "", Type type = Row_Value,
                  list<Trait> traits = []>
    : Row_Op<mnemonic, [Pure] # traits> {
  let arguments = operands;
  let results = (outs type:$result);
  let assemblyFormat = prefix # " operands attr-dict `:` functional-type(operands, results)";
}

class Row_LeafOp<string mnemonic, dag attributes, string prefix = "", Type type = Row_Value>
    : Row_ValueOp<mnemonic, attributes, "", type> {
  let assemblyFormat = prefix # " attr-dict `:` type($result)";
}

def Row_KernelOp : Row_Op<"kernel", [IsolatedFromAbove, NoTerminator, SingleBlock]> {
  let summary = "One entry point, with its parameters bound";
  let description = [{
    `tensors` lists the declarations in order, and `tensor_docs` the comment after each.
    `parameters` maps each parameter to its value, spelt as `-D` takes it.
  }];
  let arguments = (ins StrAttr:$kernel_name, TypedArrayAttrBase<Row_TensorAttr, "tensors">:$tensors,
      StrAttr:$doc, StrArrayAttr:$tensor_docs, DictionaryAttr:$parameters,
                       OptionalAttr<Row_CaseAttr>:$member);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$kernel_name attr-dict-with-keyword $region";
  let extraClassDeclaration = [{
    ::llvm::SmallVector<TensorAttr> getDeclarations();
  }];
}

def Row_LoadOp : Row_LeafOp<"load", (ins Row_TensorAttr:$tensor), "$tensor"> {
  let summary = "A tensor's value. An `inout` gives what it held before the call.";
}

def Row_LookupOp : Row_ValueOp<"lookup", (ins Row_TensorAttr:$tensor, Variadic<Row_Integers>:$ids),
                               "$tensor"> {
  let summary = "What a table held before the call: the shape of the `ids`, then its other axes";
  let description = [{
    There are `ids` for its run-time height, and for any number of the next axes. One that is out of
    range gives 0.0, -1 or false. After planning, the table may be any tensor of all tokens' rows.
  }];
}

def Row_StoreOp : Row_Op<"store", [AllTypesMatch<["value", "result"]>]> {
  let summary = "Assigns an output or a part of one, and gives the value as stored";
  let description = [{
    `ids` pick places in a table, as for a lookup, and those out of range store nothing. `starts`
    and `lengths` narrow each axis after them. A store that `fills` a table does so in every row,
    before any token's. With `pieces`, the value is one `row.piece` of so many.
  }];
  let arguments = (ins Row_TensorAttr:$tensor, Row_Value:$value, Variadic<Row_Integers>:$ids,
                       OptionalAttr<Row_Sizes>:$starts, OptionalAttr<Row_Sizes>:$lengths,
                       UnitAttr:$fills, OptionalAttr<I64Attr>:$pieces);
  let results = (outs Row_Value:$result);
  let assemblyFormat = "$tensor $value (`at` `[` $ids^ `:` type($ids) `]`)? attr-dict `:` type($value)";
  let builders = [OpBuilder<(ins "::mlir::Type":$type, "TensorAttr":$tensor, "::mlir::Value":$value,
                                 CArg<"::mlir::ValueRange", "{}">:$ids), [{
    build($_builder, $_state, type, tensor, value, ids, ::mlir::ArrayAttr(), ::mlir::ArrayAttr(), false, ::mlir::IntegerAttr());
  }]>];
  let extraClassDeclaration = [{
    int64_t getPieceCount() { return getPieces().value_or(1); }
    bool isWhole() { return getIds().empty() && !getStarts(); }
    /// Of the axes that no `ids` pick from.
    ::llvm::SmallVector<SizeAttr> getPartLengths();
  }];
}

def Row_ConstantOp : Row_LeafOp<"constant",
    (ins AnyAttrOf<[F64Attr, I64Attr, BoolAttr]>:$value), "`(` $value `)`"> {
  let summary = "One value in every element";
}

def Row_IotaOp : Row_LeafOp<"iota", (ins), "", Row_Integers> {
  let summary = "Each element's row-major position";
  let hasVerifier = 0;
}

def Row_TokenOp : Row_LeafOp<"token", (ins), "", Row_Integers> {
  let summary = "This token's index in the call";
}

def Row_TokensOp : Row_LeafOp<"tokens", (ins), "", Row_Integers> {
  let summary = "The call's number of tokens";
}

def Row_SizeOp : Row_LeafOp<"size", (ins Row_SizeAttr:$size), "$size", Row_Integers> {
  let summary = "A size that is known only at run time";
}

def Row_HeightOp : Row_LeafOp<"height", (ins Row_TensorAttr:$tensor), "$tensor", Row_Integers> {
  let summary = "A table's number of rows";
}

def Row_GivenOp : Row_LeafOp<"given", (ins Row_TensorAttr:$tensor), "$tensor"> {
  let summary = "Whether the call has an optional tensor";
}

def Row_MapOp : Row_ValueOp<"map", (ins Row_Fn:$fn, Variadic<Row_Value>:$inputs), "$fn"> {
  let summary = "An elementwise function of operands that all have the result's shape";
}

def Row_RoundOp : Row_ValueOp<"round", (ins Row_Storage:$storage, Row_Value:$input), "$storage"> {
  let summary = "The value that each element has once stored as `storage`";
  let description = [{
    Floats round to nearest even. `f8e4m3` saturates at 448, infinities too, and keeps NaN.
    Integers keep their low bits.
  }];
}

def Row_ViewOp : Row_ValueOp<"view",
    (ins Row_Value:$input, I64Attr:$offset, DenseI64ArrayAttr:$strides), "", Row_Value,
    [Row_CopiesElements]> {
  let summary = "A reshape, slice, transpose or broadcast";
  let description = [{
    Element `i` is the input's element at row-major position `offset + sum(i[d] * strides[d])`.
    Strides are not negative.
  }];
}

def Row_WindowOp : Row_ValueOp<"window",
    (ins Row_Value:$input, I64Attr:$axis, Row_SizeAttr:$within, Row_SizeAttr:$start,
         Row_SizeAttr:$length, OptionalAttr<Row_SizeAttr>:$count, UnitAttr:$overhangs),
    "", Row_Value, [Row_CopiesElements]> {
  let summary = "A slice whose bounds are known only at run time";
  let description = [{
    It takes `length` elements from `start` on, of the `within` that the input has along `axis`.
    With a `count`, it takes so many such runs, one after another, as a new axis in front. Only one
    that `overhangs` may reach outside the input, and what it has there is padding.
  }];
}

def Row_PieceOp : Row_ValueOp<"piece", (ins Row_Value:$input), "", Row_Value, [Row_CopiesElements]> {
  let summary = "One of the equal runs that the input's elements are cut into";
  let description = [{ Only planning makes this op. Each team of a stage with `pieces` has another. }];
}

def Row_ConcatOp : Row_ValueOp<"concat", (ins Variadic<Row_Value>:$inputs, I64Attr:$axis)> {
  let summary = "The inputs, end to end along `axis`";
}

def Row_GatherOp : Row_ValueOp<"gather", (ins Row_Value:$input, Row_Integers:$ids, I64Attr:$axis)> {
  let summary = "The input with its `axis` replaced by all the axes of `ids`";
  let description = [{ An index out of range gives 0.0, -1 or false. }];
}

def Row_TakeOp : Row_ValueOp<"take", (ins Row_Value:$input, Row_Integers:$ids)> {
  let summary = "A gather along the last axis, whose leading axes match those of `ids`";
}

def Row_ReduceOp : Row_ValueOp<"reduce",
    (ins Row_Combiner:$combiner, Row_Value:$input, I64Attr:$axis,
                                                   OptionalAttr<Row_SizeAttr>:$live), "$combiner"> {
  let summary = "Removes `axis`, or its `live` part. Booleans take only `max` and `min`.";
}

def Row_CumsumOp : Row_ValueOp<"cumsum", (ins Row_Numbers:$input, I64Attr:$axis), "", Row_Numbers> {
  let summary = "Inclusive running sums along `axis`";
}

def Row_ArgmaxOp : Row_ValueOp<"argmax",
    (ins Row_Numbers:$input, I64Attr:$axis, OptionalAttr<Row_SizeAttr>:$live), "", Row_Integers> {
  let summary = "Removes `axis`: the first position of its maximum, or of its first NaN";
  let description = [{ What lies past `live` must be the least of its kind, and need not be read. }];
}

def Row_MatmulOp : Row_ValueOp<"matmul", (ins Row_Floats:$lhs, Row_Floats:$rhs), "", Row_Floats> {
  let summary = "NumPy's `@`, for operands of rank 1 or 2";
}

def Row_IsInOp : Row_ValueOp<"isin", (ins Row_Value:$input, Row_Value:$set)> {
  let summary = "Whether each element equals one of the 1-D `set`, which is of the same kind";
}

def Row_TopKOp : Row_ValueOp<"topk", (ins Row_Numbers:$input, OptionalAttr<Row_SizeAttr>:$live), "",
                             Row_Integers> {
  let summary = "Positions of the best elements along the last axis, as many as the result holds";
  let description = [{ What lies past `live` must be the worst of its kind, and need not be read. }];
}

def Row_BestOp : Row_ValueOp<"best", (ins Row_Floats:$input), "", Row_Floats> {
  let summary = "The elements that `topk` would point at, up to the sign of a zero";
  let description = [{ Only normalisation makes this op. }];
}

def Row_KthOp : Row_ValueOp<"kth", (ins Row_Numbers:$input, Row_Numbers:$rank,
                                        Optional<Row_Floats>:$weights, OptionalAttr<Row_SizeAttr>:$live), "",
                            Row_Numbers> {
  let summary = "Removes the last axis: its element of that `rank`, from 1, in the order of `topk`";
  let description = [{
    With `weights`, the greatest element such that those which reach it weigh at least `rank`. It is
    the least if there is none, or if `rank` is 1 or more.
  }];
}

def Row_TallyOp : Row_ValueOp<"tally", (ins Row_Integers:$ids, Optional<Row_Integers>:$terms,
                                            Optional<Row_Value>:$matters), "", Row_Integers,
                              [AttrSizedOperandSegments]> {
  let summary = "For each position of the 1-D result, the sum of the `terms` whose id equals it";
  let description = [{
    Without `terms`, each is 1. If the ids are cut into a run for each element of `matters`, a run
    for which that is false adds nothing and is not read. Only expansion makes this op.
  }];
}

def Row_AsideOp : Row_ValueOp<"aside", (ins Row_Value:$input, OptionalAttr<Row_SizeAttr>:$live), "",
                              Row_Value, [Row_CopiesElements, AllTypesMatch<["input", "result"]>]> {
  let summary = "The input, or the `live` part of that row, as a launch of its own has left it";
  let description = [{ Only expansion makes this op. }];
  let hasVerifier = 0;
}

def Row_AcrossOp : Row_ValueOp<"across", (ins Row_Combiner:$combiner, Row_Numbers:$input),
                               "$combiner", Row_Numbers> {
  let summary = "Each element, reduced over all tokens. Floats take only `max` and `min`.";
}

def Row_RunningOp : Row_ValueOp<"running", (ins Row_Integers:$input), "", Row_Integers> {
  let summary = "Each element, summed over the tokens up to and with this one";
}

def Row_BincountOp : Row_ValueOp<"bincount", (ins Row_Integers:$ids), "", Row_Integers> {
  let summary = "For each position of the 1-D result, how many `ids` of all tokens equal it";
}

def Row_CumcountOp : Row_ValueOp<"cumcount", (ins Row_Integers:$ids, I64Attr:$bins), "", Row_Integers> {
  let summary = "For each id, how many equal ones precede it in all tokens; -1 if it is in no bin";
}

def Row_ScanOp : Row_Op<"scan"> {
  let summary = "Turns the totals of each block of tokens into those of all the blocks before it";
  let description = [{
    The tensor is a table in the workspace, with a row for each block and one more, which gets the
    totals of all. The rows of so many blocks are loaded `together`. Only expansion makes this op.
  }];
  let arguments = (ins Row_Combiner:$combiner, Row_TensorAttr:$tensor,
                       DefaultValuedOptionalAttr<I64Attr, "1">:$together);
  let assemblyFormat = "$combiner $tensor attr-dict";
}

def Row_RepeatOp : Row_Op<"repeat", [RecursiveMemoryEffects, SingleBlock]> {
  let summary = "Runs its body `count` times, carrying values from one round to the next";
  let arguments = (ins I64Attr:$count, Variadic<Row_Value>:$inits);
  let results = (outs Variadic<Row_Value>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat =
      "$count `(` $inits `)` attr-dict `:` functional-type($inits, $results) $region";
}

def Row_YieldOp : Row_Op<"yield", [Pure, Terminator, HasParent<"RepeatOp">]> {
  let summary = "The values that the next round starts from";
  let arguments = (ins Variadic<Row_Value>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

#endif
