#include "compiler/frontend/Subscripts.h"

#include "compiler/frontend/Padded.h"

#include <fmt/format.h>

namespace kgen::frontend {
namespace {

using row::Fn;

/// An index or a slice's bound, which may be at most `last`.
Size knownIndex(Emitter &emitter, const Operand &index, const Size &size, const Size &last) {
  Size value = index.asSize("an index or a slice's bound");
  bool countsBack = value.isConstant() && value.least() < 0 && value.least() >= -size.most();
  emitter.expect(
      atLeast(value, 0), Problem::Index,
      [&] { return fmt::format("index {} is negative", value.text()); },
      countsBack ? fmt::format("count from the start: write {}, or size(x, axis) - {}",
                               (size + value).text(), -value.least())
                 : "",
      index.at);
  emitter.expect(
      atLeast(last, value), Problem::Index,
      [&] {
        return fmt::format("index {} is out of range for an axis of size {}", value.text(),
                           size.text());
      },
      "", index.at);
  return value;
}

Operand asIndex(const Operand &ids) {
  if (ids.asValue().kind != Kind::Integer)
    fail(Problem::KindMismatch, ids.at,
         fmt::format("an index is an integer, not {}", ids.describe()),
         ids.kind == Kind::Boolean ? "shapes are static: use where(mask, x, fill), with a fill "
                                     "that changes nothing, such as 0 for sum or -inf for max"
                                   : "convert it with i32(x), which rounds toward zero");
  return ids;
}

/// How many come up to and with the last computed one.
size_t countPicking(llvm::ArrayRef<Selector> selectors) {
  return selectors.rend() -
         std::find_if(selectors.rbegin(), selectors.rend(), std::mem_fn(&Selector::isComputed));
}

/// Applies selectors that are not computed to the axes from `first` on.
Operand narrow(Emitter &emitter, Operand x, size_t first, llvm::ArrayRef<Selector> selectors) {
  // Run-time bounds take an op each, and all the rest one view.
  llvm::SmallVector<Span> spans;
  for (const Selector &selector : selectors) {
    size_t axis = first + spans.size();
    if (selector.addsAxis())
      continue;
    if (axis == x.rank())
      failTooMany(selector, x);
    Span &span = spans.emplace_back(spanOf(emitter, selector, x.shape()[axis]));
    if (!span.start.isConstant() || !span.length.isConstant())
      x = slice(emitter, x, axis, std::exchange(span.start, 0), span.length);
  }
  Extents dense = denseStrides(x.shape()), strides(llvm::ArrayRef(dense).take_front(first));
  Shape shape(x.shape().take_front(first));
  int64_t offset = 0;
  size_t axis = first;
  for (const Selector &selector : selectors) {
    if (selector.addsAxis() || selector.item.isSlice) {
      shape.push_back(selector.addsAxis() ? 1 : spans[axis - first].length);
      strides.push_back(selector.addsAxis() ? 0 : dense[axis]);
    }
    if (selector.addsAxis())
      continue;
    if (spans[axis - first].length != 0)
      offset += spans[axis - first].start.constantPart() * dense[axis];
    ++axis;
  }
  llvm::append_range(shape, x.shape().drop_front(axis));
  llvm::append_range(strides, llvm::ArrayRef(dense).drop_front(axis));
  return emitter.view(x, shape, offset, strides);
}

Operand lookUp(Emitter &emitter, const Operand &table, llvm::ArrayRef<Selector> selectors) {
  if (table.isWritten)
    emitter.fail(
        Problem::Table,
        fmt::format("the table '{}' is read after it is written", table.tensor.getName().str()),
        "read it before its first write, and name what you read");
  auto [ids, shape] = pickFrom(emitter, table, selectors);
  size_t rank = shape.size();
  llvm::append_range(shape, llvm::ArrayRef(table.axes).drop_front(ids.size() - 1));
  Operand rows = emitter.create<row::LookupOp>(
      shape, table.kind, table.tensor,
      llvm::map_to_vector(ids, [](const Operand &id) { return id.value; }));
  if (table.tensor.isOptional() && table.kind == Kind::Integer) // Otherwise it would give -1.
    rows = emitter.map(Fn::Where, {emitter.create<row::GivenOp>({}, Kind::Boolean, table.tensor),
                                   rows, Operand::ofInteger(0)});
  return narrow(emitter, rows, rank, selectors.drop_front(ids.size()));
}

Operand gather(Emitter &emitter, const Operand &x, llvm::ArrayRef<Selector> selectors) {
  size_t count = countPicking(selectors);
  Operand ids;
  for (auto [axis, selector] : llvm::enumerate(selectors.take_front(count))) {
    if (selector.item.isSlice || selector.addsAxis())
      fail(Problem::Index, selectors[count - 1].item.at,
           "a run-time index cannot follow a slice or None",
           "use take(x, ids) for the last axis, or transpose first");
    if (axis == x.rank())
      failTooMany(selector, x);
    if (!selector.isComputed())
      spanOf(emitter, selector, x.shape()[axis]);
    Operand next = idsBelow(emitter, asIndex(selector.bounds.front()), x.shape()[axis]);
    if (axis == 0) {
      ids = next;
      continue;
    }
    // Each is checked on its own, so that none can carry into the one before it.
    auto isWithin = [&](const Operand &id, int64_t end) {
      return emitter.map(Fn::And, {emitter.map(Fn::Ge, {id, Operand::ofInteger(0)}),
                                   emitter.map(Fn::Lt, {id, Operand::ofInteger(end)})});
    };
    int64_t length = x.shape()[axis].capacity();
    Operand isValid = emitter.map(
        Fn::And, {isWithin(ids, llvm::product_of(capacitiesOf(x.shape().take_front(axis)))),
                  isWithin(next, length)});
    ids = emitter.map(
        Fn::Where,
        {isValid,
         emitter.map(Fn::Add, {emitter.map(Fn::Mul, {ids, Operand::ofInteger(length)}), next}),
         Operand::ofInteger(-1)});
  }
  Shape rows(x.shape().drop_front(count)), shape(ids.shape());
  llvm::append_range(shape, rows);
  rows.insert(rows.begin(), llvm::product_of(capacitiesOf(x.shape().take_front(count))));
  mlir::Value input = emitter.view(x, rows, 0, denseStrides(rows)).value;
  return narrow(emitter,
                emitter.create<row::GatherOp>(shape, x.kind, input, emitter.materialize(ids), 0),
                ids.rank(), selectors.drop_front(count));
}

} // namespace

llvm::SmallVector<Selector> selectorsOf(const Term::Subscript &subscript,
                                        llvm::ArrayRef<Operand> indices) {
  llvm::SmallVector<Selector> selectors;
  for (const Term::Subscript::Item &item : subscript.items) {
    selectors.push_back({item, indices.take_front(item.hasLow + item.hasHigh)});
    indices = indices.drop_front(item.hasLow + item.hasHigh);
  }
  return selectors;
}

Span spanOf(Emitter &emitter, const Selector &selector, const Size &size) {
  const auto &[item, bounds] = selector;
  Size low = item.hasLow ? knownIndex(emitter, bounds.front(), size, size - !item.isSlice) : 0;
  if (!item.isSlice)
    return {low, 1};
  Size high = item.hasHigh ? knownIndex(emitter, bounds.back(), size, size) : size;
  emitter.expect(
      atLeast(high, low), Problem::Index,
      [&] { return fmt::format("the slice {}:{} runs backwards", low.text(), high.text()); },
      "a slice stops before its second bound", item.at);
  return {low, high - low};
}

void failTooMany(const Selector &selector, const Operand &x) {
  fail(Problem::Index, selector.item.at, fmt::format("too many indices for {}", x.describe()),
       "the body sees one token, so a [T, ...] tensor has no T axis there");
}

Picked pickFrom(Emitter &emitter, const Operand &table, llvm::ArrayRef<Selector> selectors) {
  if (selectors.front().item.isSlice || selectors.front().addsAxis())
    table.asValue();
  const Operand &row = selectors.front().bounds.front();
  if (row.isConstant() && row.asConstantInteger("an index") < 0)
    fail(Problem::Index, row.at, "this index is negative");
  selectors = selectors.take_front(std::max<size_t>(countPicking(selectors), 1));
  if (selectors.size() > table.axes.size() + 1)
    failTooMany(selectors[table.axes.size() + 1], table);
  if (selectors.size() > table.axes.size() && table.tensor.getStorage() == row::Storage::F4E2M1)
    fail(Problem::Index, selectors.back().item.at,
         "a run-time index cannot pick half of a byte of f4e2m1",
         "take whole rows, or slices with even bounds");

  // As in NumPy, the indices' axes come first, and then those of the slices between them.
  Picked picked;
  llvm::SmallVector<Operand> indices;
  llvm::SmallVector<Span> spans(selectors.size());
  for (auto [axis, selector] : llvm::enumerate(selectors)) {
    if (selector.addsAxis())
      fail(Problem::Index, selector.item.at, "None cannot come before a run-time index",
           "add the axis afterwards");
    if (axis > 0 && !selector.isComputed())
      spans[axis] = spanOf(emitter, selector, table.axes[axis - 1]);
    if (selector.item.isSlice)
      picked.shape.push_back(spans[axis].length);
    else
      indices.push_back(asIndex(selector.bounds.front()));
  }
  size_t slices = picked.shape.size();
  Shape common = emitter.commonShape(indices);
  picked.shape.insert(picked.shape.begin(), common.begin(), common.end());
  size_t nextAxis = common.size();
  for (auto [axis, selector] : llvm::enumerate(selectors)) {
    Operand id;
    if (selector.item.isSlice) {
      id = emitter.map(Fn::Add, {positions(emitter, picked.shape, nextAxis++),
                                 emitter.ofSize(spans[axis].start)});
    } else {
      Shape stretched(selector.bounds.front().shape());
      stretched.append(slices, 1);
      id = emitter.reshape(selector.bounds.front(), stretched);
    }
    picked.ids.push_back(emitter.broadcast(
        axis > 0 && selector.isComputed() ? idsBelow(emitter, id, table.axes[axis - 1]) : id,
        picked.shape));
  }
  return picked;
}

Operand applySubscript(Emitter &emitter, const Operand &x, llvm::ArrayRef<Selector> selectors) {
  if (x.form == Operand::Form::Table)
    return lookUp(emitter, x, selectors);
  return countPicking(selectors) > 0 ? gather(emitter, x.asValue(), selectors)
                                     : narrow(emitter, x.asValue(), 0, selectors);
}

} // namespace kgen::frontend
