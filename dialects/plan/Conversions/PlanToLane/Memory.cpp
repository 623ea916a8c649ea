#include "dialects/plan/Conversions/PlanToLane/Memory.h"

#include "dialects/plan/Conversions/PlanToLane/Rounding.h"
#include "dialects/row/Transforms/Graph.h"

#include <numeric>

using namespace mlir;
using kgen::row::Storage;

namespace kgen::lane {
namespace {

/// One access to `count` elements. Short ones travel together, in up to 32 bits.
struct Access {
  Access(Builder &b, Storage storage, int64_t count) : count(count) {
    int64_t bytes = row::byteWidth(storage);
    perPiece = bytes < 4 ? std::min(4 / bytes, count) : 1;
    piece =
        perPiece > 1 ? b.getIntegerType(8 * bytes * perPiece) : storedType(b.getContext(), storage);
  }
  int64_t count;
  int64_t perPiece;
  Type piece;
};

Values loadRows(Builder &b, const RowBlock &block, const Index &word, int64_t rowBytes,
                Type piece) {
  SmallVector<Type> words(RowsLoadOp::words, b.getI32Type());
  auto op =
      RowsLoadOp::create(b, words, block.first, block.rows, block.pitch, b.valueOf(word), rowBytes);
  return llvm::map_to_vector<8>(
      op.getValues(), [&](Value each) { return piece.isF32() ? b.fromBits(each) : each; });
}

} // namespace

Type storedType(MLIRContext *context, Storage storage) {
  if (storage == Storage::F32)
    return Float32Type::get(context);
  return IntegerType::get(context, 8 * row::byteWidth(storage));
}

Value advance(Builder &b, Value pointer, Value count, int64_t scale, Storage storage) {
  return AdvanceOp::create(b, pointer.getType(), pointer, count, scale,
                           storedType(b.getContext(), storage));
}

MemoryView MemoryView::refilled(Builder &b) const {
  MemoryView view = *this;
  view.scope = b.depth();
  view.version = ++b.versions;
  return view;
}

std::pair<MemoryView, Clamped> MemoryView::locate(Builder &b, const Index &index) const {
  SmallVector<Index> coordinates(dimensions.size());
  coordinates.front() = index;
  for (size_t axis = dimensions.size() - 1; axis > 0; --axis)
    std::tie(coordinates.front(), coordinates[axis]) =
        b.divide(coordinates.front(), dimensions[axis].length.getCapacity());
  MemoryView run = *this;
  run.dimensions.clear();
  run.size = 1;
  Clamped place;
  for (auto [dimension, coordinate] : llvm::zip(dimensions, coordinates)) {
    Clamped inside = b.limit(coordinate, dimension.length);
    place.isValid = b.both(place.isValid, inside.isValid);
    if (!dimension.stride) {
      place.index = inside.index;
      run.size = dimension.length.getCapacity();
    } else if (inside.index != 0) {
      Builder::Key key{dimension.stride.getAsOpaquePointer(), run.pointer.getAsOpaquePointer(), 0,
                       inside.index};
      run.pointer = b.remember(key, b.depthOf(run.pointer), [&]() -> Values {
        Value count = b.mul(b.resizeUnsigned(b.valueOf(inside.index), 64), dimension.stride);
        return {advance(b, run.pointer, count, row::byteWidth(storage), storage)};
      })[0];
    }
  }
  return {run, place};
}

Value MemoryView::read(Builder &b, const Index &index) const {
  if (!dimensions.empty()) {
    auto [run, place] = locate(b, index);
    return run.read(b, place.index);
  }
  if (Value copy = nearer ? nearer(index) : nullptr)
    return copy;
  int64_t bytes = row::byteWidth(storage);
  Index position = index * spacing + origin;
  int64_t inBlock = 4 * RowsLoadOp::words / bytes;
  bool takesBlock = block && position.alignment(inBlock) == inBlock;
  int64_t wanted = spacing > 1 ? 1 : position.alignment(std::max<int64_t>(widestBytes / bytes, 1));
  while (wanted > 1 && std::cmp_greater(llvm::alignTo(index.most() + 1, wanted), size))
    wanted /= 2;
  wanted = takesBlock ? inBlock : wanted;
  Access access(b, storage, wanted);
  int64_t within = position.least() % access.count;
  Index first = position + -within;
  auto load = [&]() -> Values {
    if (takesBlock)
      return loadRows(b, *block, b.divide(first * bytes, 4).first, size * bytes, access.piece);
    SmallVector<Type> pieces(access.count / access.perPiece, access.piece);
    Value offset = b.valueOf(first.variablePart());
    auto fetch = [&]() -> Values {
      auto op = LoadOp::create(b, pieces, pointer, offset, first.least(), bytes);
      return {op->result_begin(), op->result_end()};
    };
    if (!isThere)
      return fetch();
    return b.valuesIf(isThere, pieces, fetch,
                      [&] { return Values(pieces.size(), b.constant(access.piece, 0)); });
  };
  Value piece =
      b.remember({nullptr, pointer.getAsOpaquePointer(), 32 * version + access.count, first},
                 std::max(b.depthOf(pointer), scope), load)[within / access.perPiece];
  if (bytes >= 4)
    return storage == Storage::U32 ? b.resizeUnsigned(piece, 64) : piece;
  Value element = unpack(b, storage, b.resizeUnsigned(piece, 32), within % access.perPiece);
  // In this one type, no pattern stands for 0.
  return isThere && storage == Storage::F8E8M0 ? b.select(isThere, element, 0.0) : element;
}

Value MemoryView::pointerTo(Builder &b, const Index &index) const {
  // Neighbours then share the first step, and the second becomes a displacement.
  Index position = index * spacing + origin;
  Value moved = pointer;
  for (Value step : {b.valueOf(position.variablePart()), b.i64(position.least())})
    moved = advance(b, moved, b.resizeUnsigned(step, 64), row::byteWidth(storage), storage);
  return moved;
}

void MemoryView::prefetch(Builder &b, const Index &index) const {
  PrefetchOp::create(b, pointer, b.valueOf(index.variablePart()), index.least(),
                     row::byteWidth(storage));
}

void MemoryView::write(Builder &b, const Index &index, ArrayRef<Value> values, Value mask) const {
  if (!dimensions.empty()) {
    int64_t count = dimensions.back().stride
                        ? 1
                        : std::gcd(std::ssize(values), dimensions.back().length.getMultiple());
    count = std::gcd(index.alignment(count), index.least());
    for (int64_t first = 0; first < std::ssize(values); first += count) {
      auto [run, place] = locate(b, index + first);
      run.write(b, place.index, values.slice(first, count), b.both(mask, place.isValid));
    }
    return;
  }
  mask = b.both(mask, isThere);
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
    b.defer(StoreOp::create(b, pointer, b.valueOf(position.variablePart()),
                            mask ? mask : b.boolean(true), pieces,
                            position.least() + first * spacing, bytes, streams));
  }
}

void MemoryView::accumulate(Builder &b, const Index &index, Value term, Value mask) const {
  int64_t bytes = row::byteWidth(storage);
  Index position = index * spacing + origin;
  AccumulateOp::create(b, pointer, b.valueOf(position.variablePart()),
                       mask ? mask : b.boolean(true), b.resize(term, 8 * bytes), position.least(),
                       bytes);
}

Storage storageOf(MemRefType type) {
  if (type.getElementType().isF32())
    return Storage::F32;
  unsigned bits = type.getElementTypeBitWidth();
  return bits == 1 ? Storage::Bool : (bits == 32 ? Storage::I32 : Storage::I64);
}

int64_t pitchOf(Value buffer) {
  return cast<MemRefType>(buffer.getType()).getStridesAndOffset().first.front();
}

MemoryView allocateLocal(Builder &b, Value buffer) {
  auto op = buffer.getDefiningOp<plan::BufferOp>();
  Storage storage = storageOf(op.getType());
  int64_t size = op.getBytes() / row::byteWidth(storage);
  return {b.scratch(storedType(b.getContext(), storage), size, row::nameOf(op)), storage, size,
          b.target.getAccessBytes()};
}

} // namespace kgen::lane
