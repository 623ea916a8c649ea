#include "dialects/plan/Conversions/PlanToLane/RowRing.h"

using namespace mlir;

namespace kgen::lane {

bool loads(Operation *op, row::TensorAttr tensor) {
  auto find = [&](row::LoadOp load) { return WalkResult(failure(load.getTensor() == tensor)); };
  return op->walk(find).wasInterrupted();
}

RowRing::RowRing(Builder &b, const Arguments &arguments, const plan::ClusterShape &shape,
                 bool isForStage, MemoryView mailboxes, Index rank)
    : b(b), arguments(arguments), shape(shape), mailboxes(std::move(mailboxes)),
      rank(std::move(rank)) {
  plan::GemmOp gemm = shape.gemm;
  this->mailboxes.origin = plan::ClusterShape::inboxes + (isForStage ? gemm.getDepth() : 0);
  SmallVector<plan::Ring> rings = shape.rings();
  for (auto [ring, buffer] :
       llvm::zip(rings, gemm.getContraction().getVia().take_back(rings.size()))) {
    // A misaligned call reads where the rows are.
    if (ring.isForStage != isForStage || arguments.widestBytesOf(ring.tensor) < 16)
      continue;
    MemoryView rows = allocateLocal(b, buffer);
    rows.storage = ring.tensor.getStorage();
    rows.size = ring.bands * ring.width;
    bool isReadAgain = !isForStage && (rows.size == ring.tensor.getElementCount() ||
                                       loads(gemm->getNextNode(), ring.tensor));
    staged.push_back(
        {ring, rows, pitchOf(buffer) * 4 / row::byteWidth(rows.storage), !isReadAgain});
  }
}

Index RowRing::slotOf(Value round) {
  return b.indexOf(b.binary<arith::RemUIOp>(round, depth()), depth() - 1);
}

void RowRing::request(Value round, Value tile, const Index &place) {
  Value isFirst = b.isZero(b.threadField(1, b.subgroup()));
  Index slot = slotOf(round);
  Value mailbox = mailboxes.pointerTo(b, slot);
  int64_t bytes = 0;
  for (const Staged &each : staged)
    bytes += each.ring.tokens * each.ring.bytesOfToken();
  ExpectOp::create(b, mailbox, b.both(isFirst, b.isZero(place)), bytes);

  for (const auto &[ring, rows, pitch, isLastUse] : staged) {
    LaneToken token(b, arguments.tokens(), tile, shape.groups, ring.isForStage ? rank : place);
    MemoryView source = arguments.viewOf(ring.tensor, token.number);
    Index column = source.size > rows.size ? rank * ring.width : Index();
    Index row = (slot * ring.tokens + place) * pitch;
    for (int64_t band = 0; band < ring.bands; ++band)
      CopyOp::create(b, source.pointerTo(b, column + band * shape.bandLength),
                     rows.pointerTo(b, row + band * ring.width), mailbox, isFirst,
                     ring.bytesOfToken() / ring.bands, isLastUse);
  }
}

std::optional<Index> RowRing::placeInWindow(const Staged &each, const Index &position) const {
  if (each.ring.tensor.getElementCount() == each.rows.size)
    return position;
  Index column = position.least() % shape.bandLength;
  for (auto [atom, coefficient] : position.getTerms())
    if (Index(atom) != rank)
      column = column + Index(atom) * coefficient;
  int64_t band = position.least() / shape.bandLength;
  if (position != rank * each.ring.width + column + band * shape.bandLength ||
      column.most() >= each.ring.width)
    return std::nullopt;
  return column + band * each.ring.width;
}

Arguments RowRing::receive(Value round, Value token, const Index &place) {
  Arguments nearer = arguments;
  if (isEmpty())
    return nearer;
  Index slot = slotOf(round);
  ReceiveOp::create(b, mailboxes.pointerTo(b, slot),
                    b.bitAnd(b.binary<arith::DivUIOp>(round, depth()), 1));
  for (const Staged &each : staged) {
    MemoryView copy = each.rows.refilled(b);
    copy.origin = (slot * each.ring.tokens + place) * each.pitch;
    MemoryView view = arguments.viewOf(each.ring.tensor, token);
    view.nearer = [this, &each, copy](const Index &position) {
      std::optional<Index> index = placeInWindow(each, position);
      return index ? copy.read(b, *index) : nullptr;
    };
    nearer.replace(each.ring.tensor, view);
  }
  return nearer;
}

} // namespace kgen::lane
