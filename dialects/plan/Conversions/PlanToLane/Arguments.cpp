#include "dialects/plan/Conversions/PlanToLane/Arguments.h"

using namespace mlir;
using kgen::row::Storage;
using Kind = kgen::row::Argument::Kind;

namespace kgen::lane {
namespace {

/// What lane.rows_load asks, in bytes.
constexpr int64_t blockAlignment = 64;
constexpr int64_t longestPitch = 1 << 24;

class Signature {
public:
  Signature(OpBuilder &b, plan::TargetAttr target) : b(b), target(target) {}

  void add(const Twine &name, Type type, ArrayRef<NamedAttribute> facts = {}) {
    types.push_back(type);
    names.push_back(NameLoc::get(b.getStringAttr(name)));
    attributes.push_back(b.getDictionaryAttr(facts));
  }

  void addPointer(const Twine &name, Storage storage, bool isConstant, bool isAligned) {
    SmallVector<NamedAttribute> facts{
        {elementAttribute, TypeAttr::get(storedType(b.getContext(), storage))}};
    if (isConstant)
      facts.emplace_back(constantAttribute, b.getUnitAttr());
    if (isAligned)
      facts.emplace_back(alignedAttribute, b.getUnitAttr());
    add(name, LLVM::LLVMPointerType::get(b.getContext(), target.getGlobalSpace()), facts);
  }

  func::FuncOp declare(StringRef name) {
    auto function = func::FuncOp::create(b, b.getUnknownLoc(), name, b.getFunctionType(types, {}),
                                         ArrayRef<NamedAttribute>(), attributes);
    function.getBody().emplaceBlock().addArguments(types, names);
    return function;
  }

private:
  OpBuilder &b;
  plan::TargetAttr target;
  SmallVector<Type> types;
  SmallVector<Location> names;
  SmallVector<DictionaryAttr> attributes;
};

} // namespace

func::FuncOp declareLaunch(OpBuilder &b, StringRef name, plan::KernelOp kernel) {
  Signature signature(b, plan::targetOf(kernel));
  for (auto [kind, tensor] : row::argumentsOf(kernel.getDeclarations())) {
    StringRef own = tensor ? tensor.getName().getValue() : "";
    switch (kind) {
    case Kind::Tokens:
      signature.add("tokens", b.getI64Type());
      break;
    case Kind::Value:
      signature.add(own, row::factsOf(tensor.getStorage()).isFloat ? Type(b.getF32Type())
                                                                   : b.getI64Type());
      break;
    case Kind::Pointer:
      signature.addPointer(own, tensor.getStorage(), !tensor.isWritten(),
                           tensor.getRole() == row::Role::Weight);
      break;
    case Kind::Stride:
    case Kind::Height:
      signature.add(own + (kind == Kind::Height ? "_rows" : "_stride"), b.getI64Type());
      break;
    case Kind::Workspace:
      signature.addPointer("workspace", Storage::U8, false, true);
    }
  }
  return signature.declare(name);
}

func::FuncOp declarePack(OpBuilder &b, StringRef name, plan::PackOp pack) {
  row::TensorAttr weight = pack.getWeight();
  Signature signature(b, plan::targetOf(pack));
  signature.addPointer(weight.getName().getValue(), weight.getStorage(), true, false);
  signature.addPointer("packed", weight.getStorage(), false, true);
  return signature.declare(name);
}

Arguments::Arguments(Builder &b, plan::ScheduleOp schedule) : b(b), schedule(schedule) {
  plan::KernelOp kernel = schedule.getParentOp();
  SmallVector<row::TensorAttr> tensors = kernel.getDeclarations();
  for (auto [argument, value] : llvm::zip(row::argumentsOf(tensors), b.function.getArguments()))
    if (argument.kind == Kind::Stride || argument.kind == Kind::Height)
      places[argument.tensor].extent = value;
    else if (argument.tensor)
      places[argument.tensor].value = value;
  for (auto [tensor, bytes] :
       llvm::zip(tensors, schedule.getAccessBytes().value_or(ArrayRef<int64_t>())))
    places[tensor].widestBytes = bytes;
  for (auto pack : kernel.getOps<plan::PackOp>())
    for (auto part : pack.getOps<plan::PackedStoreOp>())
      if (!plan::packingOf(part.getValue()))
        places[pack.getWeight()].offset = part.getOffset();
}

Arguments::Arguments(Builder &b, plan::PackOp pack) : b(b) {
  places[pack.getWeight()].value = b.function.getArgument(0);
}

MemoryView Arguments::viewOf(row::TensorAttr tensor, Value row) const {
  if (auto found = replaced.find(tensor); found != replaced.end())
    return found->second;
  Storage storage = tensor.getStorage();
  int64_t size = tensor.getElementCount();
  int64_t bytes = row::byteWidth(storage);
  if (tensor.getRole() == row::Role::Workspace)
    return workspaceView(row,
                         schedule.getWorkspaceAttr().getAs<IntegerAttr>(tensor.getName()).getInt(),
                         storage, size);

  const Place &place = places.at(tensor);
  MemoryView view{place.value, storage, size, std::max(place.widestBytes, bytes)};
  if (tensor.getExtent() == row::Extent::PerToken)
    view.pointer = advance(b, view.pointer, b.mul(row, place.extent), bytes, storage);
  else if (tensor.getExtent() == row::Extent::Table)
    view.pointer = advance(b, view.pointer, b.mul(row, size), bytes, storage);
  else if (place.offset > 0)
    view.pointer = advance(b, view.pointer, b.i64(place.offset), 1, storage);
  return view;
}

MemoryView Arguments::workspaceView(Value token, int64_t offset, Storage storage,
                                    int64_t size) const {
  Value start = b.add(b.mul(token, schedule.getWorkspaceBytes()), offset);
  return {advance(b, b.function.getArguments().back(), start, 1, storage), storage, size,
          b.target.getAccessBytes()};
}

bool Arguments::mayReadAsBlocks(row::TensorAttr tensor) const {
  int64_t bytes = row::byteWidth(tensor.getStorage());
  int64_t rowBytes = tensor.getElementCount() * bytes;
  return places.at(tensor).widestBytes > bytes && bytes <= 4 && rowBytes >= blockAlignment &&
         rowBytes % 4 == 0 && rowBytes <= longestPitch;
}

Value Arguments::canReadAsBlocks(row::TensorAttr tensor) const {
  Value stride = extentOf(tensor);
  int64_t bytes = row::byteWidth(tensor.getStorage());
  Value address = AddressOp::create(b, b.getI64Type(), valueOf(tensor));
  // Each block starts at some row, so all of them must be aligned.
  Value isAligned = b.eq(b.bitAnd(b.bitOr(address, b.mul(stride, bytes)), blockAlignment - 1), 0);
  return b.both(isAligned,
                b.both(b.ge(stride, tensor.getElementCount()), b.le(stride, longestPitch / bytes)));
}

RowBlock Arguments::blockOf(row::TensorAttr tensor, Value token, int64_t count) const {
  return {viewOf(tensor, token).pointer, b.resize(b.min(b.sub(tokens(), token), count), 32),
          b.resize(b.mul(extentOf(tensor), row::byteWidth(tensor.getStorage())), 32)};
}

LaneToken::LaneToken(Builder &b, Value tokens, Value tile, int64_t tokensPerTile,
                     const Index &slot) {
  number = b.add(b.mul(b.resize(tile, 64), tokensPerTile), b.resize(b.valueOf(slot), 64));
  unclamped = number;
  if (slot.most() > 0) {
    isLive = b.lt(number, tokens);
    number = b.min(number, b.sub(tokens, 1));
  }
}

} // namespace kgen::lane
