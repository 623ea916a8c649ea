#ifndef KGEN_PLAN_ATTRIBUTES_TD
#define KGEN_PLAN_ATTRIBUTES_TD

include "dialects/plan/IR/Enums.td"
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/TensorEncoding.td"

def Plan_Dialect : Dialect {
  let name = "plan";
  let cppNamespace = "::kgen::plan";
  let summary = "The order of every sum, and where and when each row op runs";
  let dependentDialects = ["::kgen::row::RowDialect"];
  let useDefaultAttributePrinterParser = 1;
}

class Plan_Attr<string name, list<Trait> traits = []> : AttrDef<Plan_Dialect, name, traits> {
  let mnemonic = !tolower(name);
  let assemblyFormat = "`<` struct(params) `>`";
}
class Plan_Encoding<string name>
    : Plan_Attr<name, [DeclareAttrInterfaceMethods<VerifiableTensorEncoding>]> {
  let assemblyFormat = ?;
  let hasCustomAssemblyFormat = 1;
  let genMnemonicAlias = 1;
  let genVerifyDecl = 1;
}
class Plan_Default<string value> : DefaultValuedParameter<"int64_t", value>;

def Plan_LayoutAttr : Plan_Encoding<"Layout"> {
  let summary = "Which lane has which element of a tensor, and when";
  let description = [{
    The elements, in row-major order, are seen as one or two axes. A position along an axis is a
    mixed-radix number, whose digits are, from the lowest:

    - `vector`: consecutive elements that a lane takes at once;
    - `lane`: the lanes of a token's team, which the last axis takes first;
    - `group`: the groups that share a token;
    - `register`: elements that a lane holds side by side;
    - `loop`: the turns of a loop.

    A digit that is left out has radix 1. Positions past the axis's length are padding. Lanes that
    no digit tells apart hold copies. With a `loop` digit the tensor is *streamed*: its one reader
    computes it, turn by turn. Without, it is *held* in registers. `<6 = [lane 4, register 2]>`:

        lane        0 1 2 3 4 5 6 7
        register 0  0 1 2 3 0 1 2 3
        register 1  4 5 . . 4 5 . .
  }];
  let parameters = (ins ArrayRefParameter<"Axis">:$axes);
  let extraClassDeclaration = [{
    /// An axis of length 1 in front is left out.
    static LayoutAttr streamed(::mlir::MLIRContext *context, Axis rows, Axis columns);
    static LayoutAttr held(::mlir::MLIRContext *context, int64_t size, int64_t lanes);

    bool isStreamed() const { return getColumns().turns > 0; }
    Axis getColumns() const { return getAxes().back(); }
    Axis getRows() const { return getAxes().size() > 1 ? getAxes().front() : Axis{.turns = 1}; }
  }];
}

def Plan_PackingAttr : Plan_Encoding<"Packing"> {
  let summary = "Where each element of a matrix lies";
  let description = [{
    A position is a mixed-radix number, whose digits are listed from the lowest. `column 4 by 8` is
    a digit of radix 4 that adds 0, 8, 16 or 24 to the column. The packer takes positions apart by
    these digits. A GEMM builds them from *fields*, the named groups of digits, so both follow any
    change to the order of the fields after `element` and `lane`. If `lane` comes before `element`,
    a subgroup loads its weights as one block.
  }];
  let parameters = (ins "::mlir::FloatType":$type, ArrayRefParameter<"Digit">:$digits);
  let extraClassDeclaration = [{
    int64_t getBytes() const;
    /// The product of the radices of the digits that match.
    int64_t getRadix(std::optional<Field> field, std::optional<Coordinate> coordinate = {}) const;
    int64_t getExtent(Coordinate coordinate) const { return getRadix({}, coordinate); }
    /// The 32-bit words from one value of the field to the next.
    int64_t getWordStride(Field field) const;
    bool isLoadedAsBlocks() const;
    /// The 32-bit words that a lane has of one instruction's weights.
    int64_t getWordsPerLane() const { return getRadix(Field::Element) * getType().getWidth() / 32; }
    int64_t getOutputsPerTile() const {
      return getExtent(Coordinate::Output) / getRadix(Field::Tile);
    }
  }];
}

def Plan_MatrixAttr : Plan_Attr<"Matrix"> {
  let summary = "A matrix instruction: where in a subgroup's registers its weights and sums lie";
  let description = [{
    The lanes of one token hold its consecutive terms, the same number each. Any order of the summed
    axis will do as long as the weights follow it, so no operand passes through local memory.
  }];
  let parameters = (ins "PackingAttr":$weights, "PackingAttr":$sums);
  let extraClassDeclaration = [{
    int64_t getRows() const { return getSums().getExtent(Coordinate::Output); }
    int64_t getTokens() const { return getSums().getExtent(Coordinate::Token); }
    int64_t getLanesPerToken() const { return getSums().getRadix(Field::Lane) / getTokens(); }
    int64_t getTermsPerLane() const {
      return getWeights().getExtent(Coordinate::Column) / getLanesPerToken();
    }
  }];
}

def Plan_TargetAttr : Plan_Attr<"Target"> {
  let summary = "The facts of a device. A module holds them in `plan.target`.";
  let parameters = (ins
    StringRefParameter<"the variant whose policies apply", [{""}]>:$variant,
    Plan_Default<"1">:$subgroup,
    Plan_Default<"1">:$largest_group,
    Plan_Default<"1">:$compute_units, // on a typical device
    Plan_Default<"0">:$unit_threads,  // of a group that fills a compute unit
    Plan_Default<"0">:$unit_bytes,    // of local memory, for such a group in a cluster
    Plan_Default<"16">:$registers,    // floats that a lane can hold at full speed
    Plan_Default<"0">:$local_bytes,   // of a group
    Plan_Default<"1">:$access_bytes,  // of a lane's widest load or store
    Plan_Default<"1">:$lane_bytes,    // that a lane takes, where a subgroup reads a row
    Plan_Default<"0">:$cache_line,    // what one prefetch brings
    Plan_Default<"0">:$global_space,  // LLVM's address spaces
    Plan_Default<"0">:$local_space,
    Plan_Default<"1024">:$narrow_limit, // elements up to which one subgroup serves a token
    DefaultValuedParameter<"Feature", "Feature::None">:$features,
    OptionalParameter<"MatrixAttr">:$matrix);
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    bool has(Feature feature) const { return bitEnumContainsAll(getFeatures(), feature); }
  }];
}

def Plan_SplitAttr : Plan_Attr<"Split"> {
  let summary = "How a contraction's sum is cut";
  let description = [{
    The summed axis is seen as `bands` rows. A chunk takes `chunk` consecutive columns of every
    band, and starts from zero. A slice adds `chunks` chunks in order, and there are `slices`. A lane
    takes `vector` consecutive columns at once. Matrix units take the operand as `terms` bf16 terms.
  }];
  let parameters = (ins EnumParameter<Plan_GemmMethod>:$method, Plan_Default<"1">:$bands,
      "int64_t":$chunk, Plan_Default<"1">:$chunks, Plan_Default<"1">:$slices,
      Plan_Default<"1">:$vector, Plan_Default<"1">:$terms);
  let genVerifyDecl = 1;
}

def Plan_MemoryAttr : Plan_Attr<"Memory"> {
  let summary = "The group's local memory or, with an offset, a token's share of the workspace";
  let parameters = (ins OptionalParameter<"std::optional<int64_t>">:$offset);
  let assemblyFormat = "`<` (`workspace` `at` $offset^):(`local`)? `>`";
}

def Plan_UnrollAttr : Plan_Attr<"Unroll"> {
  let summary = "A loop of up to `whole` turns is written out; a longer one, `by` turns at a time";
  let description = [{ If its length is known only at run time, a `whole` above 1 is its first turns. }];
  let parameters = (ins Plan_Default<"1">:$whole, Plan_Default<"1">:$by);
  let genVerifyDecl = 1;
}

#endif
