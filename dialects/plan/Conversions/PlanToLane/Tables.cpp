// The part of Evaluator that reads and writes the places which ids and slices pick.
#include "dialects/plan/Conversions/PlanToLane/Evaluator.h"

#include "dialects/row/Transforms/Graph.h"

#include <numeric>

using namespace mlir;

namespace kgen::lane {

namespace {

/// A branch around each load would keep a CPU from overlapping them. So if the table has no rows,
/// it reads some of its own stack, and what it finds there is never used.
void guardAgainstNoRows(Builder &b, MemoryView &row, row::TensorAttr table, Value hasRows) {
  constexpr int64_t mostStackBytes = 16384;
  if (b.has(Feature::Lockstep) && b.subgroup() > 1 && table.isPlain() &&
      row.size * row::byteWidth(row.storage) <= mostStackBytes)
    row.pointer = b.select(hasRows, row.pointer,
                           b.scratch(storedType(b.getContext(), row.storage), row.size, nullptr));
  else
    row.isThere = hasRows;
}

} // namespace

std::pair<MemoryView, Clamped> Evaluator::pick(Operation *op, row::TensorAttr table, ValueRange ids,
                                               const Index &which) {
  Values found = b.remember({identity, op, 1, which}, scopeOf(op->getResult(0)), [&] {
    Value height = arguments.heightOf(table);
    Value id = b.resize(at(ids.front(), which), 64);
    Value isValid = b.bitAnd(b.ge(id, 0), b.lt(id, height));
    // Row 0 stands in for a missing one, unless there is none at all.
    MemoryView row = arguments.viewOf(table, b.select(isValid, id, 0));
    if (table.getRole() != row::Role::Workspace && table.getExtent() == row::Extent::Table &&
        isa<row::LookupOp>(op))
      guardAgainstNoRows(b, row, table, b.gt(height, 0));
    pickedRows[row.pointer] = row;
    return Values{isValid, row.pointer};
  });
  Clamped first{0, found[0]};
  ArrayRef<int64_t> shape = table.getShape();
  for (auto [id, length, stride] : llvm::zip(ids.drop_front(), shape, row::denseStrides(shape))) {
    Clamped place = check(id, which, length);
    first = {first.index + place.index * stride, b.both(first.isValid, place.isValid)};
  }
  return {pickedRows.at(found[1]), first};
}

Value Evaluator::element(row::LookupOp op, const Index &index) {
  auto [which, within] = b.divide(index, row::sizeOf(op) / row::sizeOf(op.getIds().front()));
  auto [row, first] = pick(op, op.getTensor(), op.getIds(), which);
  return b.select(first.isValid, convert(row.read(b, first.index + within), op), missing(op));
}

static bool replacesDenseRow(row::StoreOp op) {
  row::TensorAttr tensor = op.getTensor();
  return !op.getStarts() && !tensor.isStrided() && !tensor.getLengths() &&
         std::ssize(op.getPartLengths()) == std::ssize(tensor.getShape()) &&
         row::sizeOf(op) * op.getPieceCount() == tensor.getElementCount();
}

void Evaluator::store(row::StoreOp op, const Index &index, ArrayRef<Value> values, Value mask) {
  Index first = piece * row::sizeOf(op) + index;
  if (op.isWhole()) {
    MemoryView view = viewOf(op.getTensor());
    auto stage = op->getParentOfType<plan::StageOp>();
    view.streams = stage && stage.streams(op.getTensor());
    return view.write(b, first, values, mask);
  }
  if (replacesDenseRow(op)) {
    auto [row, start] = pick(op, op.getTensor(), op.getIds(), Index());
    return row.write(b, start.index + first, values, b.both(mask, start.isValid));
  }
  // Only what lies side by side along the part's last axis is stored together.
  SmallVector<row::SizeAttr> lengths = op.getPartLengths();
  int64_t count = lengths.empty() ? 1 : std::gcd(std::ssize(values), lengths.back().getMultiple());
  if (op.getStarts() && !lengths.empty()) {
    count = std::gcd(count, cast<row::SizeAttr>(op.getStarts()->getValue().back()).getMultiple());
    count = std::gcd(count,
                     op.getTensor().getLength(op.getTensor().getShape().size() - 1).getMultiple());
  }
  count = std::gcd(first.alignment(count), first.least());
  for (int64_t done = 0; done < std::ssize(values); done += count)
    storeRun(op, first + done, values.slice(done, count), mask);
}

void Evaluator::storeRun(row::StoreOp op, const Index &first, ArrayRef<Value> values, Value mask) {
  row::TensorAttr tensor = op.getTensor();
  SmallVector<row::SizeAttr> lengths = op.getPartLengths();
  row::Shape strides = row::denseStrides(tensor.getShape());
  Index rest = first, position;
  for (size_t part = lengths.size(), axis = strides.size(); part-- > 0;) {
    --axis;
    Index place;
    std::tie(rest, place) = b.divide(rest, lengths[part].getCapacity());
    if (op.getStarts()) {
      Clamped inside = b.limit(place, lengths[part]);
      mask = b.both(mask, inside.isValid);
      place = b.shift(inside.index, cast<row::SizeAttr>((*op.getStarts())[part]),
                      tensor.getLength(axis), b.isBelow(inside.index, lengths[part]));
    }
    position = position + place * strides[axis];
  }
  if (op.getIds().empty())
    return viewOf(tensor).write(b, position, values, mask);
  auto [row, start] = pick(op, tensor, op.getIds(), rest);
  row.write(b, start.index + position, values, b.both(mask, start.isValid));
}

} // namespace kgen::lane
