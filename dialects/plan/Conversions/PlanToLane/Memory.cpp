#include "dialects/plan/Conversions/PlanToLane/Memory.h"

#include "dialects/plan/Conversions/PlanToLane/Rounding.h"
#include "dialects/plan/Transforms/Workload.h"

#include <numeric>

using namespace mlir;
using kgen::row::Extent;
using kgen::row::Storage;

namespace kgen::lane {
namespace {

Type storedType(MLIRContext *context, Storage storage) {
  if (storage == Storage::F32)
    return Float32Type::get(context);
  return IntegerType::get(context, 8 * row::byteWidth(storage));
}

/// One access to `count` elements. Short ones travel together, in up to 32 bits.
struct Access {
  Access(Builder &b, Storage storage, int64_t wanted) {
    int64_t bytes = row::byteWidth(storage);
    count = b.machine.isReadable() ? 1 : wanted;
    perPiece = bytes < 4 ? std::min(4 / bytes, count) : 1;
    piece = perPiece > 1 ? b.getIntegerType(8 * bytes * perPiece) : elementType(b, storage);
  }
  int64_t count;
  int64_t perPiece;
  Type piece;
};

class Signature {
public:
  Signature(OpBuilder &b, const plan::Machine &machine) : b(b), machine(machine) {}

  void add(const Twine &name, Type type, ArrayRef<NamedAttribute> facts = {}) {
    types.push_back(type);
    names.push_back(NameLoc::get(b.getStringAttr(name)));
    attributes.push_back(b.getDictionaryAttr(facts));
  }

  void addPointer(const Twine &name, Storage storage, bool isConstant) {
    SmallVector<NamedAttribute> facts{
        {elementAttribute, TypeAttr::get(storedType(b.getContext(), storage))}};
    if (isConstant)
      facts.emplace_back(constantAttribute, b.getUnitAttr());
    add(name, LLVM::LLVMPointerType::get(b.getContext(), machine.globalSpace), facts);
  }

  func::FuncOp declare(StringRef name) {
    auto function = func::FuncOp::create(b, b.getUnknownLoc(), name, b.getFunctionType(types, {}),
                                         ArrayRef<NamedAttribute>(), attributes);
    function.getBody().emplaceBlock().addArguments(types, names);
    return function;
  }

private:
  OpBuilder &b;
  const plan::Machine &machine;
  SmallVector<Type> types;
  SmallVector<Location> names;
  SmallVector<DictionaryAttr> attributes;
};

bool hasExtent(row::TensorAttr tensor) {
  return tensor.getExtent() == Extent::PerToken || tensor.getExtent() == Extent::Table;
}

} // namespace

Type elementType(Builder &b, Storage storage) { return storedType(b.getContext(), storage); }

Value advance(Builder &b, Value pointer, Value count, int64_t scale, Storage storage) {
  return AdvanceOp::create(b, pointer.getType(), pointer, count, scale, elementType(b, storage));
}

Array Array::refilled(Builder &b) const {
  Array array = *this;
  array.floor = b.depth();
  array.version = ++b.versions;
  return array;
}

Value Array::read(Builder &b, const Index &index) const {
  int64_t bytes = row::byteWidth(storage);
  Index position = index * spacing + origin;
  int64_t wanted = spacing > 1 ? 1 : position.alignment(std::max<int64_t>(widestBytes / bytes, 1));
  while (wanted > 1 && std::cmp_greater(llvm::alignTo(index.most() + 1, wanted), size))
    wanted /= 2;
  Access access(b, storage, wanted);
  int64_t within = position.least() % access.count;
  Index first = position + -within;
  auto load = [&]() -> Values {
    SmallVector<Type> pieces(access.count / access.perPiece, access.piece);
    auto op =
        LoadOp::create(b, pieces, pointer, b.valueOf(first.variablePart()), first.least(), bytes);
    return {op->result_begin(), op->result_end()};
  };
  Value piece =
      b.remember({nullptr, pointer.getAsOpaquePointer(), 32 * version + access.count, first},
                 std::max(b.depthOf(pointer), floor), load)[within / access.perPiece];
  return bytes >= 4 ? piece
                    : unpack(b, storage, b.resizeUnsigned(piece, 32), within % access.perPiece);
}

void Array::write(Builder &b, const Index &index, ArrayRef<Value> values, Value mask) const {
  int64_t bytes = row::byteWidth(storage);
  Index position = index * spacing + origin;
  int64_t wanted = spacing > 1 ? 1 : position.alignment(std::max<int64_t>(widestBytes / bytes, 1));
  Access access(b, storage, std::gcd(std::gcd(wanted, position.least()), std::ssize(values)));
  for (int64_t first = 0; first < std::ssize(values); first += access.count) {
    Values pieces;
    for (int64_t at = first; at < first + access.count; at += access.perPiece) {
      Value piece = bytes >= 4 ? values[at] : pack(b, storage, values.slice(at, access.perPiece));
      pieces.push_back(
          access.piece.isF32() ? piece : b.resize(piece, access.piece.getIntOrFloatBitWidth()));
    }
    b.postpone(StoreOp::create(b, pointer, b.valueOf(position.variablePart()),
                               mask ? mask : b.boolean(true), pieces,
                               position.least() + first * spacing, bytes));
  }
}

Token::Token(Builder &b, Value tokens, Value tile, int64_t tokensPerTile, const Index &slot) {
  number = b.add(b.mul(b.resize(tile, 64), tokensPerTile), b.resize(b.valueOf(slot), 64));
  unclamped = number;
  if (slot.most() > 0) {
    isLive = b.lt(number, tokens);
    number = b.min(number, b.sub(tokens, 1));
  }
}

func::FuncOp Arguments::declareEntry(OpBuilder &b, StringRef name, const Layout &layout,
                                     const plan::Machine &machine) {
  Signature signature(b, machine);
  signature.add("tokens", b.getI64Type());
  for (row::TensorAttr tensor : layout.tensors) {
    StringRef own = tensor.getName();
    if (tensor.getExtent() == Extent::Scalar)
      signature.add(own, tensor.getValueType().getElementType().isF32() ? Type(b.getF32Type())
                                                                        : b.getI64Type());
    else
      signature.addPointer(own, tensor.getStorage(), !tensor.isWritten());
    if (hasExtent(tensor))
      signature.add(own + (tensor.getExtent() == Extent::Table ? "_rows" : "_stride"),
                    b.getI64Type());
  }
  signature.addPointer("workspace", Storage::U8, false);
  return signature.declare(name);
}

func::FuncOp Arguments::declarePack(OpBuilder &b, StringRef name, row::TensorAttr weight,
                                    const plan::Machine &machine) {
  Signature signature(b, machine);
  signature.addPointer(weight.getName().getValue(), weight.getStorage(), true);
  signature.addPointer("packed", weight.getStorage(), false);
  return signature.declare(name);
}

Arguments::Arguments(Builder &b, const Layout &layout, unsigned firstTensor)
    : b(b), layout(layout) {
  for (row::TensorAttr tensor : layout.tensors) {
    places[tensor] = firstTensor;
    firstTensor += hasExtent(tensor) ? 2 : 1;
  }
}

Array Arguments::arrayOf(row::TensorAttr tensor, Value row) const {
  Storage storage = tensor.getStorage();
  int64_t size = tensor.getElementCount();
  int64_t bytes = row::byteWidth(storage);
  if (tensor.getRole() == row::Role::Workspace)
    return workspaceArray(
        row, layout.workspaceOffsets.getAs<IntegerAttr>(tensor.getName()).getInt(), storage, size);

  Array array{valueOf(tensor), storage, size};
  if (!layout.isAligned)
    array.widestBytes = bytes;
  // Only a long row is likely to be padded. Other tensors must not rule out the aligned plan.
  else if (b.machine.isGpu() && (size < 64 || tensor.getExtent() == Extent::Table))
    array.widestBytes = std::gcd(size * bytes, 16);

  if (tensor.getExtent() == Extent::PerToken)
    array.pointer = advance(b, array.pointer, b.mul(row, extentOf(tensor)), bytes, storage);
  else if (tensor.getExtent() == Extent::Table)
    array.pointer = advance(b, array.pointer, b.mul(row, size), bytes, storage);
  else if (int64_t offset = layout.packedCopyOffsets.lookup(tensor))
    array.pointer = advance(b, array.pointer, b.i64(offset), 1, storage);
  return array;
}

Array Arguments::workspaceArray(Value token, int64_t offset, Storage storage, int64_t size) const {
  Value start = b.add(b.mul(token, layout.workspaceBytes), offset);
  return {advance(b, b.function.getArguments().back(), start, 1, storage), storage, size};
}

Array Arguments::fragmentsOf(plan::ContractionOp op) const {
  const auto *weight = llvm::find_if(layout.tensors, [&](row::TensorAttr tensor) {
    return tensor.getName() == op.getWeightName();
  });
  return fragmentsAt(b, valueOf(*weight), op);
}

Array fragmentsAt(Builder &b, Value packed, plan::ContractionOp op) {
  Storage storage = b.machine.hasTiles() ? Storage::I32 : Storage::F32;
  return {advance(b, packed, b.i64(op.getOffset()), 1, storage), storage,
          plan::packedBytes(op, b.machine) / 4};
}

} // namespace kgen::lane
