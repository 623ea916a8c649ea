// A launch whose groups keep a GEMM's weights on chip while the tokens stream past. In each round,
// a group multiplies one tile of tokens, sends off the sums of the tile before, and runs the stage
// for one token of the tile before that.
#include "dialects/plan/Conversions/PlanToLane/CyclicLoop.h"
#include "dialects/plan/Conversions/PlanToLane/Launch.h"
#include "dialects/plan/Conversions/PlanToLane/MmaChunks.h"
#include "dialects/plan/Conversions/PlanToLane/RowRing.h"
#include "dialects/plan/Conversions/PlanToLane/Stage.h"

using namespace mlir;
using kgen::plan::ClusterShape;

namespace kgen::lane {
namespace {

/// Whether the stage loads an output that the GEMM stores.
bool readsStores(plan::StageOp stage, plan::GemmOp gemm) {
  return llvm::any_of(gemm.getOps<row::StoreOp>(), [&](row::StoreOp store) {
    return store.getTensor() != OperandPass::resultOf(gemm) && loads(stage, store.getTensor());
  });
}

class ClusterLowering {
public:
  ClusterLowering(Builder &b, plan::LaunchOp launch)
      : b(b), arguments(b, launch.getParentOp()),
        gemm(cast<plan::GemmOp>(launch.getBody()->front())),
        stage(cast<plan::StageOp>(launch.getBody()->back())), shape(gemm), ranges(gemm),
        chunks(b, arguments, gemm, 0), subgroups(launch.getThreads() / b.subgroup()),
        group(GroupOp::create(b, b.getI32Type())),
        rank(b.indexOf(b.binary<arith::RemUIOp>(group, shape.groups), shape.groups - 1)),
        chunkSums(allocate(ClusterShape::ChunkSums)), inbox(allocate(ClusterShape::Inbox)),
        mailboxes(allocate(ClusterShape::Mailboxes)),
        ring(b, arguments, shape, false, mailboxes, rank),
        stageRing(b, arguments, shape, true, mailboxes, rank) {
    cluster = b.binary<arith::DivUIOp>(group, shape.groups);
    clusters =
        b.binary<arith::DivUIOp>(GroupsOp::create(b, b.getI32Type()).getResult(), shape.groups);
    Value tiles = b.resize(
        b.binary<arith::DivUIOp>(b.add(arguments.tokens(), shape.groups - 1), shape.groups), 32);
    rounds = b.binary<arith::DivUIOp>(b.sub(b.add(tiles, b.sub(clusters, 1)), cluster), clusters);
  }

  void run() {
    OpenOp::create(b, mailboxes.pointer, mailboxes.size);
    for (int64_t round = 0; round < gemm.getDepth(); ++round)
      request(b.i32(round));
    keepWeights();
    Value lag = b.i32(ClusterShape::lag);
    b.loopBetween(b.i32(0), lag, [&](Value round) { runRound(round, false); });
    b.loopBetween(lag, b.add(rounds, lag), [&](Value round) { runRound(round, true); });
  }

private:
  MemoryView allocate(int64_t buffer) {
    return allocateLocal(b, gemm.getContraction().getVia()[buffer]);
  }

  Value tileOf(Value round) { return b.add(b.mul(round, clusters), cluster); }
  /// This subgroup's place among the group's chunks.
  Clamped own() { return b.clamp(b.threadField(b.subgroup(), subgroups), shape.chunks); }
  Index chunk() { return rank * shape.chunks + own().index; }
  Index digitOf(Value round, int64_t radix) {
    return b.indexOf(b.bitAnd(round, radix - 1), radix - 1);
  }
  Value exists(Value round) { return b.both(b.ge(round, 0), b.lt(round, rounds)); }
  /// This subgroup's place among the group's last `count`.
  Clamped amongLast(int64_t count) {
    return b.clamp(b.threadField(b.subgroup(), subgroups), count, subgroups - count);
  }

  /// The first subgroups take a token each, since the last have the sums to send.
  void request(Value round) {
    if (ring.isEmpty())
      return;
    Clamped place = b.clamp(b.threadField(b.subgroup(), subgroups), shape.groups);
    b.branch(b.both(place.isValid, b.lt(round, rounds)),
             [&] { ring.request(round, tileOf(round), place.index); });
  }

  void requestForStage(Value round) {
    if (!stageRing.isEmpty())
      b.branch(b.both(amongLast(1).isValid, exists(round)),
               [&] { stageRing.request(round, tileOf(round), 0); });
  }

  /// A lane reads back only what it has put in local memory itself.
  void keepWeights() {
    int64_t spilled = gemm.getOutputTiles() * shape.fragments - gemm.getHeld();
    MemoryView local = spilled > 0 ? allocate(ClusterShape::FixedBuffers) : MemoryView();
    int64_t words = chunks.weights.packing.getWordsPerLane();
    auto placeOf = [=, this](int64_t number) {
      Index row = own().index + number * shape.chunks;
      return (row * b.subgroup() + b.threadField(1, b.subgroup())) * words;
    };
    std::vector<Values> fragments;
    for (int64_t number = 0; number < spilled + gemm.getHeld(); ++number) {
      fragments.push_back(
          chunks.loadFragment(chunk(), number / shape.fragments, number % shape.fragments));
      if (number < spilled)
        local.write(b, placeOf(number), fragments.back(), own().isValid);
    }
    b.flushStores();
    chunks.keptFragment = [=, this](int64_t tile, const Index &fragment) {
      int64_t number = tile * shape.fragments + fragment.least();
      if (number >= spilled)
        return fragments[number];
      MemoryView here = local.refilled(b);
      Values loaded;
      for (int64_t word = 0; word < words; ++word)
        loaded.push_back(here.read(b, placeOf(number) + word));
      return loaded;
    };
  }

  void runRound(Value round, bool runsStage) {
    // The weights leave few registers for addresses that last from round to round, and a computed
    // operand leaves fewer still.
    Value zero = b.shr(tileOf(round), 31);
    Value before = b.sub(round, 1);
    auto finish = [&] { runStage(b.sub(round, ClusterShape::lag)); };
    b.withFreshThread(zero, [&] { requestForStage(before); });
    b.branch(b.both(own().isValid, b.lt(round, rounds)), [&] { multiply(round); });
    b.withFreshThread(zero, [&] { send(before); });
    if (runsStage && gemm.getPlainOperand())
      finish();
    else if (runsStage)
      b.withFreshThread(zero, finish);
    b.barrier(plan::Scope::Group, true);
    request(b.add(round, gemm.getDepth()));
  }

  /// Rounds take the two halves of the chunks' sums in turn.
  Index rowOfSums(Value round, const Index &ownChunk, const Index &token) {
    return ((digitOf(round, 2) * shape.chunks + ownChunk) * shape.groups + token) * shape.sums;
  }

  void multiply(Value round) {
    Index place = b.threadField(b.target.getMatrix().getLanesPerToken(), shape.groups);
    LaneToken token(b, arguments.tokens(), tileOf(round), shape.groups, place);
    Arguments staged = ring.receive(round, token.number, place);
    Evaluator e(b, staged, ranges, token.number);
    OperandPass pass(e, gemm, token.isLive);
    chunks.forEachSum(chunks.sumChunk(pass, chunk()),
                      [&](const Index &slot, const Index &column, Value sum, Value mask) {
                        Clamped at = chunks.placeOf(column);
                        chunkSums.write(b, rowOfSums(round, own().index, slot) + at.index, sum,
                                        b.both(mask, at.isValid));
                      });
  }

  /// The subgroups that have no chunk add those of the others. Failing any, the last four do.
  void send(Value round) {
    int64_t senders =
        shape.chunks < subgroups ? std::bit_floor<uint64_t>(subgroups - shape.chunks) : 4;
    b.branch(b.both(amongLast(senders).isValid, exists(round)), [&] {
      Index taker = b.threadField(1, senders * b.subgroup());
      Value mailbox = mailboxes.pointerTo(b, digitOf(round, ClusterShape::inboxes));
      ExpectOp::create(b, mailbox, b.isZero(taker), shape.groups * shape.slices * shape.sums * 4);
      if (readsStores(stage, gemm))
        ReleaseOp::create(b);
      CyclicLoop quads{shape.slices * shape.groups * shape.sums / 4, taker, senders * b.subgroup()};
      quads.forEach(b, gemm.getSideUnrollAttr(),
                    [&](const Clamped &quad) { sendQuad(round, quad, mailbox); });
    });
  }

  /// Four sums of one slice of one token, which a later launch may need too.
  void sendQuad(Value round, const Clamped &quad, Value mailbox) {
    auto [row, within] = b.divide(quad.index, shape.sums / 4);
    auto [slice, slot] = b.divide(row, shape.groups);
    MemoryView filled = chunkSums.refilled(b);
    int64_t count = shape.chunks / shape.slices;
    Values totals(4, b.f32(-0.0));
    for (int64_t number = 0; number < count; ++number)
      for (int64_t i = 0; i < 4; ++i)
        totals[i] = b.add(totals[i], filled.read(b, rowOfSums(round, slice * count + number, slot) +
                                                        within * 4 + i));

    Index place = (rank * shape.slices + slice) * shape.sums + within * 4;
    SendOp::create(b, inboxOf(round).pointerTo(b, place), mailbox, b.valueOf(slot),
                   quad.isValid ? quad.isValid : b.boolean(true), totals);
    if (Operation *later = gemm->getParentOp()->getNextNode();
        !later || !loads(later, OperandPass::resultOf(gemm)))
      return;
    LaneToken token(b, arguments.tokens(), tileOf(round), shape.groups, slot);
    arguments.viewOf(OperandPass::resultOf(gemm), token.number)
        .write(b, place, totals, b.both(token.isLive, quad.isValid));
  }

  MemoryView inboxOf(Value round) {
    MemoryView view = inbox.refilled(b);
    view.size = shape.groups * shape.slices * shape.sums;
    view.origin = digitOf(round, ClusterShape::inboxes) * view.size;
    return view;
  }

  void runStage(Value round) {
    ReceiveOp::create(b, mailboxes.pointerTo(b, digitOf(round, ClusterShape::inboxes)),
                      b.bitAnd(b.binary<arith::DivUIOp>(round, ClusterShape::inboxes), 1),
                      readsStores(stage, gemm));
    Value tile = tileOf(round);
    LaneToken token(b, arguments.tokens(), tile, shape.groups, rank);
    Arguments received = stageRing.receive(round, token.number, 0);
    received.replace(OperandPass::resultOf(gemm), inboxOf(round));
    lowerStage(b, received, stage, {tile, 0}, token);
  }

  Builder &b;
  Arguments arguments;
  plan::GemmOp gemm;
  plan::StageOp stage;
  ClusterShape shape;
  row::IntegerRanges ranges;
  MmaChunks chunks;
  int64_t subgroups;
  Value group;
  Index rank; ///< The group's place in its cluster.
  MemoryView chunkSums;
  MemoryView inbox;
  MemoryView mailboxes;
  RowRing ring;
  RowRing stageRing;
  Value cluster;
  Value clusters;
  Value rounds; ///< Of this cluster.
};

} // namespace

void lowerClusters(Builder &b, plan::LaunchOp op) { ClusterLowering(b, op).run(); }

} // namespace kgen::lane
