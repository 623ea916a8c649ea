#include "dialects/plan/Conversions/PlanToLane/RowRing.h"

using namespace mlir;

namespace kgen::lane {

RowRing::RowRing(Builder &b, const Arguments &arguments, plan::GemmOp gemm, MemoryView mailboxes,
                 Index rank)
    : b(b), arguments(arguments), shape(gemm), depth(gemm.getDepth()),
      subgroups(plan::threadsOf(gemm) / b.subgroup()), mailboxes(std::move(mailboxes)),
      rank(std::move(rank)) {
  SmallVector<row::TensorAttr> tensors = plan::stagedTensorsOf(gemm);
  for (auto [tensor, buffer] :
       llvm::zip(tensors, gemm.getContraction().getVia().take_back(tensors.size()))) {
    if (arguments.widestBytesOf(tensor) < 16) // A misaligned call reads where the rows are.
      continue;
    plan::ClusterShape::Window window = shape.windowOf(tensor);
    MemoryView rows = allocateLocal(b, buffer);
    rows.storage = tensor.getStorage();
    rows.size = window.bands * window.width;
    staged.push_back({tensor, window, rows, pitchOf(buffer) * 4 / row::byteWidth(rows.storage)});
  }
}

Index RowRing::slotOf(Value round) {
  return b.indexOf(b.binary<arith::RemUIOp>(round, depth), depth - 1);
}

/// One lane in each of the last subgroups copies a token's rows.
void RowRing::request(Value round, Value exists, Value tile) {
  if (staged.empty())
    return;
  Clamped place =
      b.clamp(b.threadField(b.subgroup(), subgroups), shape.groups, subgroups - shape.groups);
  b.branch(b.both(exists, place.isValid), [&] {
    Index slot = slotOf(round);
    Value mailbox = mailboxes.pointerTo(b, slot);
    Value isFirst = b.isZero(b.threadField(1, b.subgroup()));
    int64_t bytes = 0;
    for (const Staged &each : staged)
      bytes += shape.groups * each.rows.size * row::byteWidth(each.rows.storage);
    ExpectOp::create(b, mailbox, b.both(isFirst, b.isZero(place.index)), bytes);

    LaneToken token(b, arguments.tokens(), tile, shape.groups, place.index);
    for (const Staged &each : staged) {
      auto [bands, width] = each.window;
      MemoryView source = arguments.viewOf(each.tensor, token.number);
      Index first = source.size > each.rows.size ? rank * width : Index();
      Index row = (slot * shape.groups + place.index) * each.pitch;
      for (int64_t band = 0; band < bands; ++band)
        CopyOp::create(b, source.pointerTo(b, first + band * shape.bandLength),
                       each.rows.pointerTo(b, row + band * width), mailbox, isFirst,
                       width * row::byteWidth(source.storage));
    }
  });
}

std::optional<Index> RowRing::placeInWindow(const Staged &each, const Index &position) const {
  if (each.tensor.getElementCount() == each.rows.size)
    return position;
  Index column = position.least() % shape.bandLength;
  for (auto [atom, coefficient] : position.getTerms())
    if (Index(atom) != rank)
      column = column + Index(atom) * coefficient;
  int64_t band = position.least() / shape.bandLength;
  if (position != rank * each.window.width + column + band * shape.bandLength ||
      column.most() >= each.window.width)
    return std::nullopt;
  return column + band * each.window.width;
}

Arguments RowRing::receive(Value round, Value token, const Index &place) {
  Arguments nearer = arguments;
  if (staged.empty())
    return nearer;
  Index slot = slotOf(round);
  ReceiveOp::create(b, mailboxes.pointerTo(b, slot),
                    b.bitAnd(b.binary<arith::DivUIOp>(round, depth), 1));
  for (const Staged &each : staged) {
    MemoryView copy = each.rows.refilled(b);
    copy.origin = (slot * shape.groups + place) * each.pitch;
    MemoryView view = arguments.viewOf(each.tensor, token);
    view.nearer = [this, &each, copy](const Index &position) {
      std::optional<Index> index = placeInWindow(each, position);
      return index ? copy.read(b, *index) : nullptr;
    };
    nearer.replace(each.tensor, view);
  }
  return nearer;
}

} // namespace kgen::lane
