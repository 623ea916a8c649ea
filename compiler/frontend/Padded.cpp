#include "compiler/frontend/Padded.h"

#include <fmt/format.h>
#include <numeric>

namespace kgen::frontend {
namespace {

using row::Fn;

int64_t capacityOf(llvm::ArrayRef<Size> shape) { return llvm::product_of(capacitiesOf(shape)); }

/// The same elements of the IR, under another shape.
Operand relabel(Emitter &emitter, const Operand &x, llvm::ArrayRef<Size> shape) {
  return emitter.view(x, shape, 0, denseStrides(shape));
}

/// `within` is the true length of that axis, if it is not what its shape says.
Operand window(Emitter &emitter, const Operand &x, size_t axis, const Size &within,
               const Size &start, const Size &length, const std::optional<Size> &count = {},
               bool overhangs = false) {
  Shape shape(x.shape());
  mlir::MLIRContext *context = emitter.builder.getContext();
  row::SizeAttr bound = emitter.sizes.attributeOf(context, within, 0, shape[axis].capacity());
  shape[axis] = length;
  if (count)
    shape.insert(shape.begin() + axis, *count);
  return emitter.create<row::WindowOp>(
      shape, x.kind, x.value, axis, bound,
      overhangs ? emitter.sizes.attributeOf(context, start) : emitter.lengthOf(start),
      emitter.lengthOf(length), count ? emitter.lengthOf(*count) : nullptr, overhangs);
}

/// Runs of axes that each have all their padding at the end, since only the first can have any.
llvm::SmallVector<llvm::ArrayRef<Size>> groupsOf(llvm::ArrayRef<Size> shape) {
  llvm::SmallVector<llvm::ArrayRef<Size>> groups;
  size_t first = 0;
  for (size_t axis = 1; axis < shape.size(); ++axis)
    if (!isExact(shape[axis]))
      groups.push_back(shape.take_front(axis).drop_front(std::exchange(first, axis)));
  groups.push_back(shape.drop_front(first));
  return groups;
}

/// Works on the middle of three axes, whose true length it keeps apart from the shape.
struct Reshaper {
  Emitter &emitter;
  Operand x;
  int64_t inner;

  void see(llvm::ArrayRef<int64_t> middle) {
    Shape shape{row::sizeOf(x.value) / (llvm::product_of(middle) * inner)};
    llvm::append_range(shape, middle);
    shape.push_back(inner);
    x = relabel(emitter, x, shape);
  }

  /// Closes the gaps between the last `rows` runs, which have `length` of their `pitch` elements.
  int64_t merge(int64_t rows, const Size &count, int64_t pitch, const Size &length) {
    see(rows * pitch);
    Operand place = positions(emitter, count * length, 0), size = emitter.ofSize(length);
    Operand ids =
        emitter.map(Fn::Add, {emitter.map(Fn::Mul, {emitter.map(Fn::FloorDiv, {place, size}),
                                                    Operand::ofInteger(pitch)}),
                              emitter.map(Fn::Mod, {place, size})});
    int64_t capacity = row::sizeOf(ids.value);
    x = emitter.create<row::GatherOp>({x.shape()[0], capacity, inner}, x.kind, x.value, ids.value,
                                      1);
    return capacity;
  }

  /// Makes an axis of that capacity and true length into the capacity of `group`.
  void fit(int64_t capacity, const Size &length, llvm::ArrayRef<Size> group) {
    see(capacity);
    if (length != product(group))
      x = window(emitter, x, 1, length, 0, product(group));
    int64_t wanted = capacityOf(group), have = row::shapeOf(x.value)[1];
    if (have > wanted)
      x = emitter.view(x, {x.shape()[0], wanted, inner}, 0, denseStrides(x.shape()));
    else if (have < wanted)
      x = window(emitter, x, 1, have, 0, wanted, {}, true);
  }
};

} // namespace

Operand positions(Emitter &emitter, llvm::ArrayRef<Size> shape, size_t axis) {
  Shape own(shape.size() - axis, 1);
  own.front() = shape[axis];
  return relabel(emitter, emitter.create<row::IotaOp>(shape[axis], Kind::Integer), own);
}

Operand pad(Emitter &emitter, const Operand &x, size_t axis, const Operand &value) {
  if (isExact(x.shape()[axis]))
    return x;
  Operand isLive =
      emitter.map(Fn::Lt, {positions(emitter, x.shape(), axis), emitter.ofSize(x.shape()[axis])});
  return emitter.map(Fn::Where, {isLive, x, value});
}

Operand padAll(Emitter &emitter, const Operand &x, const Operand &value) {
  Operand padded = x;
  for (size_t axis = 0; axis < x.rank(); ++axis)
    padded = pad(emitter, padded, axis, value);
  return padded;
}

Operand idsBelow(Emitter &emitter, const Operand &ids, const Size &length) {
  if (isExact(length))
    return ids;
  return emitter.map(
      Fn::Where, {emitter.map(Fn::Lt, {ids, emitter.ofSize(length)}), ids, Operand::ofInteger(-1)});
}

Operand slice(Emitter &emitter, const Operand &x, size_t axis, const Size &start,
              const Size &length) {
  if (start == 0 && length == x.shape()[axis])
    return x;
  if (length != 0 && !(start.isConstant() && length.isConstant()))
    return window(emitter, x, axis, x.shape()[axis], start, length);
  Shape shape(x.shape());
  shape[axis] = length;
  Extents strides = denseStrides(x.shape());
  return emitter.view(x, shape, length == 0 ? 0 : start.constantPart() * strides[axis], strides);
}

Operand join(Emitter &emitter, llvm::ArrayRef<Operand> all, size_t axis) {
  auto parts =
      llvm::filter_to_vector(all, [&](const Operand &part) { return part.shape()[axis] != 0; });
  if (parts.size() <= 1)
    return parts.empty() ? all.front() : parts.front();
  Shape shape(parts.front().shape()), lengths;
  for (const Operand &part : parts)
    lengths.push_back(part.shape()[axis]);
  shape[axis] = std::accumulate(lengths.begin(), lengths.end(), Size());
  if (isExact(llvm::ArrayRef(lengths).drop_back()) && lengths.back().most() > 0)
    return emitter.create<row::ConcatOp>(
        shape, parts.front().kind,
        llvm::map_to_vector(parts, [](const Operand &part) { return part.value; }), axis);

  Operand result;
  Size start;
  for (auto [part, length] : llvm::zip(parts, lengths)) {
    Operand moved = window(emitter, part, axis, length, 0 - start, shape[axis], {}, true);
    result = result.isValue()
                 ? emitter.map(Fn::Where, {emitter.map(Fn::Lt, {positions(emitter, shape, axis),
                                                                emitter.ofSize(start)}),
                                           result, moved})
                 : moved;
    start = start + length;
  }
  return result;
}

Operand reshapePadded(Emitter &emitter, const Operand &x, llvm::ArrayRef<Size> shape) {
  if (x.isConstant() || x.size() == 0 || product(shape) == 0)
    return emitter.view(x, shape, 0, Extents(shape.size(), 0));
  auto withoutOnes = [](llvm::ArrayRef<Size> axes) {
    return llvm::filter_to_vector(axes, [](const Size &size) { return size != 1; });
  };
  auto oldAxes = withoutOnes(x.shape()), newAxes = withoutOnes(shape);
  llvm::ArrayRef<Size> from = oldAxes, to = newAxes;
  int64_t inner = 1;
  size_t same = std::ranges::mismatch(from, to).in1 - from.begin();
  from = from.drop_front(same);
  to = to.drop_front(same);
  for (; !from.empty() && !to.empty() && from.back() == to.back();
       from = from.drop_back(), to = to.drop_back())
    inner *= from.back().capacity();
  if (from.empty() && to.empty())
    return relabel(emitter, x, shape);

  Reshaper reshaper{emitter, x, inner};
  auto groups = groupsOf(from);
  int64_t capacity = capacityOf(groups.back());
  Size length = product(groups.back());
  for (llvm::ArrayRef<Size> group : llvm::drop_begin(llvm::reverse(groups))) {
    capacity = reshaper.merge(capacityOf(group), product(group), capacity, length);
    length = length * product(group);
  }
  // Each window splits off the last group, and its runs are left for the next.
  groups = groupsOf(to);
  for (; groups.size() > 1; groups.pop_back()) {
    to = to.drop_back(groups.back().size());
    Size count = product(to), run = product(groups.back());
    reshaper.see(capacity);
    reshaper.x = window(emitter, reshaper.x, 1, length, 0, run, count);
    reshaper.fit(run.capacity(), run, groups.back());
    reshaper.inner *= capacityOf(groups.back());
    capacity = count.capacity();
    length = count;
  }
  reshaper.fit(capacity, length, groups.back());
  return relabel(emitter, reshaper.x, shape);
}

void expectSome(Emitter &emitter, const Size &length, std::string_view what) {
  emitter.expect(
      atLeast(length, 1), Problem::Range,
      [&] {
        return fmt::format("{} needs at least one element, but its axis has {}", what,
                           length.text());
      },
      "guard it with an if");
}

} // namespace kgen::frontend
