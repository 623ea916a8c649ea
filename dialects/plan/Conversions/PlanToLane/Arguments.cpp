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
  for (auto [kind, tensor, axis] : row::argumentsOf(kernel.getDeclarations())) {
    // A size's name has a dot, which keeps it apart from the spec's own.
    StringRef own = tensor ? tensor.getName().getValue().split('.').first : "";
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
      signature.add(own + "_stride" + (tensor.isStrided() ? std::to_string(axis) : ""),
                    b.getI64Type());
      break;
    case Kind::Height:
    case Kind::Given:
      signature.add(own + (kind == Kind::Height ? "_rows" : "_given"), b.getI64Type());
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
  for (auto [argument, value] : llvm::zip(row::argumentsOf(tensors), b.function.getArguments())) {
    if (!argument.tensor)
      continue;
    Place &place = places[argument.tensor];
    if (argument.tensor.getRole() == row::Role::Size)
      b.sizes.push_back(value);
    else if (argument.kind == Kind::Stride)
      place.strides.push_back(value);
    else
      (argument.kind == Kind::Height  ? place.height
       : argument.kind == Kind::Given ? place.given
                                      : place.value) = value;
  }
  for (auto [tensor, bytes] :
       llvm::zip(tensors, schedule.getAccessBytes().value_or(ArrayRef<int64_t>()))) {
    places[tensor].widestBytes = bytes;
    if (tensor.isStrided() && !tensor.getShape().empty() && bytes > 0)
      b.function.setArgAttr(cast<BlockArgument>(valueOf(tensor)).getArgNumber(),
                            contiguousAttribute, b.getUnitAttr());
  }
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
  if (tensor.getRole() == row::Role::Workspace) {
    int64_t offset = schedule.getWorkspaceAttr().getAs<IntegerAttr>(tensor.getName()).getInt();
    return tensor.getExtent() == row::Extent::Table ? blockView(tensor, row, offset)
                                                    : workspaceView(row, offset, storage, size);
  }
  const Place &place = places.at(tensor);
  MemoryView view{place.value, storage, size, std::max(place.widestBytes, bytes)};
  view.isThere = isGiven(tensor);
  Value pitch = addDimensions(tensor, view);
  if (row::formOf(tensor).leadingAxes() > 0)
    view.pointer =
        advance(b, view.pointer, b.mul(row, place.strides.empty() ? pitch : place.strides.front()),
                bytes, storage);
  else if (place.offset > 0)
    view.pointer = advance(b, view.pointer, b.i64(place.offset), 1, storage);
  return view;
}

Value Arguments::addDimensions(row::TensorAttr tensor, MemoryView &view) const {
  const Place &place = places.at(tensor);
  size_t rank = tensor.getShape().size();
  if (tensor.isStrided()) {
    for (auto [axis, stride] : llvm::enumerate(ArrayRef(place.strides).take_back(rank)))
      view.dimensions.push_back(
          {tensor.getLength(axis), axis + 1 == rank && place.widestBytes > 0 ? nullptr : stride});
    return nullptr;
  }
  if (!tensor.getLengths())
    return b.i64(tensor.getElementCount());
  // Axes of fixed length join the run-time one before them.
  Value stride;
  int64_t inner = 1;
  for (size_t axis = rank; axis-- > 0;) {
    row::SizeAttr length = tensor.getLength(axis).scaled(inner);
    inner = length.isConstant() ? length.getMultiple() : 1;
    if (length.isConstant() && axis > 0)
      continue;
    view.dimensions.insert(view.dimensions.begin(), {length, stride});
    stride = b.remember({this, tensor.getAsOpaquePointer(), static_cast<int64_t>(axis), 0}, 0, [&] {
      return Values{stride ? b.mul(stride, b.valueOf(length, 64)) : b.valueOf(length, 64)};
    })[0];
  }
  return stride;
}

Value Arguments::isGiven(row::TensorAttr tensor) const {
  Value given = places.lookup(tensor).given;
  if (!given)
    return nullptr;
  return b.remember({this, given.getAsOpaquePointer(), 0, 0}, 0,
                    [&] { return Values{b.ne(given, 0)}; })[0];
}

Value Arguments::blocks() const {
  int64_t length = schedule.getBlockTokens();
  return b.binary<arith::DivUIOp>(b.add(tokens(), length - 1), length);
}

Value Arguments::heightOf(row::TensorAttr tensor) const {
  if (tensor.getExtent() == row::Extent::PerToken)
    return tokens();
  return tensor.getRole() == row::Role::Workspace ? b.add(blocks(), 1) : places.at(tensor).height;
}

Value Arguments::rowsOf(plan::StageOp stage) const {
  if (stage.getFills())
    return heightOf(stage.getFillsAttr());
  return stage.getRowTokens() == 1 ? tokens() : stage.getRowTokens() == 0 ? b.i64(1) : blocks();
}

MemoryView Arguments::blockView(row::TensorAttr tensor, Value block, int64_t offset) const {
  // A call of no tokens has the workspace of one.
  int64_t multiple = schedule.getTokenMultiple();
  Value shares =
      b.mul(b.binary<arith::DivUIOp>(b.add(b.max(tokens(), 1), multiple - 1), multiple), multiple);
  Value start = b.add(
      b.add(b.mul(shares, schedule.getWorkspaceBytes()), b.mul(block, schedule.getBlockBytes())),
      offset);
  return {advance(b, b.function.getArguments().back(), start, 1, tensor.getStorage()),
          tensor.getStorage(), tensor.getElementCount(), b.target.getAccessBytes()};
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
  Value stride = tokenStrideOf(tensor);
  int64_t bytes = row::byteWidth(tensor.getStorage());
  Value address = AddressOp::create(b, b.getI64Type(), valueOf(tensor));
  // Each block starts at some row, so all of them must be aligned.
  Value isAligned = b.eq(b.bitAnd(b.bitOr(address, b.mul(stride, bytes)), blockAlignment - 1), 0);
  return b.both(isAligned,
                b.both(b.ge(stride, tensor.getElementCount()), b.le(stride, longestPitch / bytes)));
}

RowBlock Arguments::blockOf(row::TensorAttr tensor, Value token, int64_t count) const {
  return {viewOf(tensor, token).pointer, b.resize(b.min(b.sub(tokens(), token), count), 32),
          b.resize(b.mul(tokenStrideOf(tensor), row::byteWidth(tensor.getStorage())), 32)};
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
