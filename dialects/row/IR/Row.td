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

// The front end declares the first four. Planning adds tensors that live in the workspace.
def Row_Role : Row_Enum<"Role", "how a kernel uses a tensor",
    ["In", "Weight", "Out", "InOut", "Workspace"]>;

def Row_Extent : Row_Enum<"Extent", "what precedes a tensor's static shape", [
    "Scalar",   // nothing: one value, passed by value
    "Shared",   // nothing: the same array for every token
    "PerToken", // the token axis
    "Table"     // an axis whose length is given at run time
]>;

def Row_Combiner : Row_Enum<"Combiner", "how a reduction joins two elements", ["Sum", "Max", "Min"]>;

def Row_TensorAttr : AttrDef<Row_Dialect, "Tensor"> {
  let mnemonic = "tensor";
  let summary = "A declared tensor. `shape` leaves out the axis that `extent` stands for.";
  let parameters = (ins "::mlir::StringAttr":$name, EnumParameter<Row_Role>:$role,
      EnumParameter<Row_Storage>:$storage, EnumParameter<Row_Extent>:$extent,
      "::mlir::DenseI64ArrayAttr":$shape);
  let assemblyFormat = "`<` $role $name $storage $extent $shape `>`";
  let extraClassDeclaration = [{
    /// The type that the kernel's body sees.
    ::mlir::RankedTensorType getValueType() const;
    int64_t getElementCount() const { return getValueType().getNumElements(); }
    bool isWritten() const { return getRole() == Role::Out || getRole() == Role::InOut; }
  }];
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
      StrAttr:$doc, StrArrayAttr:$tensor_docs, DictionaryAttr:$parameters);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$kernel_name attr-dict-with-keyword $region";
  let extraClassDeclaration = [{
    ::llvm::SmallVector<TensorAttr> getDeclarations();
  }];
}

def Row_LoadOp : Row_LeafOp<"load", (ins Row_TensorAttr:$tensor), "$tensor"> {
  let summary = "A tensor's value. An `inout` gives what it held before the call.";
}

def Row_LookupOp : Row_ValueOp<"lookup", (ins Row_TensorAttr:$tensor, Row_Integers:$ids), "$tensor"> {
  let summary = "Rows of a table of run-time height: the shape of `ids`, then the table's";
}

def Row_StoreOp : Row_Op<"store", [AllTypesMatch<["value", "result"]>]> {
  let summary = "Assigns an output, and gives the value as stored";
  let arguments = (ins Row_TensorAttr:$tensor, Row_Value:$value);
  let results = (outs Row_Value:$result);
  let assemblyFormat = "$tensor $value attr-dict `:` type($value)";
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
    (ins Row_Combiner:$combiner, Row_Value:$input, I64Attr:$axis), "$combiner"> {
  let summary = "Removes `axis`. Booleans take only `max` and `min`.";
}

def Row_CumsumOp : Row_ValueOp<"cumsum", (ins Row_Numbers:$input, I64Attr:$axis), "", Row_Numbers> {
  let summary = "Inclusive running sums along `axis`";
}

def Row_ArgmaxOp : Row_ValueOp<"argmax", (ins Row_Numbers:$input, I64Attr:$axis), "", Row_Integers> {
  let summary = "Removes `axis`: the first position of its maximum, or of its first NaN";
}

def Row_MatmulOp : Row_ValueOp<"matmul", (ins Row_Floats:$lhs, Row_Floats:$rhs), "", Row_Floats> {
  let summary = "NumPy's `@`, for operands of rank 1 or 2";
}

def Row_IsInOp : Row_ValueOp<"isin", (ins Row_Value:$input, Row_Value:$set)> {
  let summary = "Whether each element equals one of the 1-D `set`, which is of the same kind";
}

def Row_TopKOp : Row_ValueOp<"topk", (ins Row_Numbers:$input), "", Row_Integers> {
  let summary = "Positions of the best elements along the last axis, as many as the result holds";
}

def Row_BestOp : Row_ValueOp<"best", (ins Row_Floats:$input), "", Row_Floats> {
  let summary = "The elements that `topk` would point at, up to the sign of a zero";
  let description = [{ Only normalisation makes this op. }];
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
