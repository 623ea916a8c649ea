#include "dialects/plan/Conversions/PlanToLane/Stage.h"

#include "dialects/plan/Conversions/PlanToLane/CyclicLoop.h"
#include "dialects/plan/Conversions/PlanToLane/LiveLoop.h"
#include "dialects/plan/Conversions/PlanToLane/Scan.h"
#include "dialects/plan/Conversions/PlanToLane/Tally.h"
#include "dialects/plan/Conversions/PlanToLane/TopK/TopK.h"

using namespace mlir;

namespace kgen::lane {
namespace {

/// Goes through a stage's ops in order. One that it skips is computed by whatever reads it.
class StageLowering {
public:
  StageLowering(Builder &b, const Arguments &arguments, plan::StageOp stage,
                const GroupPlace &place, const LaneToken &token, const Clamped &piece = {})
      : b(b), arguments(arguments), place(place), ranges(stage), lanes(stage.getLanes()),
        tokens(stage.getTokens()), slot(b.threadField(lanes, stage.getTeams())),
        pieceSlot(b.threadField(lanes, stage.getTogether())), token(token),
        e(b, arguments, ranges, token.number, piece.index) {
    e.sharesSubgroup = lanes < b.subgroup();

    this->token.isLive = b.both(token.isLive, piece.isValid);
    if (b.has(Feature::Lockstep)) // The lanes that repeat a token can store it again.
      this->token.isLive = nullptr;
  }

  void lower(Block &block) {
    for (Operation &any : block)
      TypeSwitch<Operation *>(&any)
          .Case<plan::BufferOp, plan::ConvertOp, plan::ReduceOp, plan::TopKOp, plan::SweepOp,
                row::RepeatOp>([&](auto op) { lower(op); })
          .Case([&](plan::ReadOp op) { e.keep(op, {0, {}, rowOf(op.getBuffer()).refilled(b)}); })
          .Case([&](plan::TallyOp op) { lowerTally(e, op, rowOf(op.getInto())); })
          .Case([&](row::ScanOp op) { lowerScan(b, arguments, op, lanes, token.isLive); })
          .Case([&](plan::BarrierOp op) { b.barrier(op.getScope(), op.getGlobal()); });
  }

private:
  void lower(plan::BufferOp op) {
    MemRefType type = op.getType();
    std::optional<int64_t> offset = cast<plan::MemoryAttr>(type.getMemorySpace()).getOffset();
    buffers[op] = offset ? arguments.workspaceView(token.unclamped, *offset, storageOf(type),
                                                   type.getDimSize(1))
                         : allocateLocal(b, op);
    if (offset)
      buffers[op].origin = buffers[op].origin + pieceSlot * pitchOf(op);
  }

  /// This token's row.
  MemoryView rowOf(Value buffer) const {
    auto type = cast<MemRefType>(buffer.getType());
    MemoryView view = buffers.at(buffer);
    view.size = type.getDimSize(1);
    view.spacing = type.getStridesAndOffset().first.back();
    if (type.getDimSize(0) > 1)
      view.origin = slot * pitchOf(buffer);
    return view;
  }

  void lower(plan::ConvertOp op) {
    plan::LayoutAttr layout = plan::layoutOf(op);
    if (!layout || layout.isStreamed())
      return;
    plan::Axis axis = layout.getColumns();
    Values registers;
    for (int64_t reg = 0; reg < axis.registers; ++reg)
      registers.push_back(e.at(op.getInput(), e.ownIndex(axis.length, axis.lanes, reg)));
    e.keep(op, {axis.lanes, registers, {}});
  }

  template <class Op>
  auto sinkFor(Op op) {
    return [this, op](const Index &first, const Values &values, Value mask) mutable {
      if (op.getInto())
        rowOf(op.getInto()).write(b, first, values, mask);
      else
        e.keep(op.getResult(), {1, values, {}});
    };
  }

  void lower(plan::ReduceOp op) {
    if (op.getAccumulators() > 0)
      reduceAcrossLanes(e, op, buffers.lookup(op.getVia()), sinkFor(op));
  }

  void lower(plan::TopKOp op) {
    auto via = llvm::map_to_vector<2>(op.getVia(), [&](Value buffer) { return rowOf(buffer); });
    selectBest(e, op, via, sinkFor(op));
  }

  void lower(plan::SweepOp op) {
    plan::Axis rows = op.getLayout().getRows();
    plan::Axis columns = op.getLayout().getColumns();
    Index part = columns.groups > 1 ? place.part : 0;
    CyclicLoop turns{columns.length / columns.vector, part * lanes + b.threadField(1, lanes),
                     columns.groups * lanes};
    if (rows.length == 1 && turns.items <= lanes - b.subgroup() && columns.groups == 1 &&
        op.getOps<row::StoreOp>().empty() && !op.getLive())
      return lowerInFirstSubgroups(op, turns.items);
    auto sweepRow = [&](const Index &row, Value isThere) {
      auto lowerRun = [&](const Clamped &run) {
        SmallVector<Index> firsts;
        for (int64_t reg = 0; reg < rows.registers; ++reg)
          firsts.push_back((row * rows.registers + reg) * columns.length + run.index);
        lowerTurn(op, firsts, columns.vector, b.both(isThere, run.isValid));
      };
      if (op.getLive())
        return LiveLoop{op.getLiveAttr(), turns.taker, turns.takers,
                        columns.vector,   1,           part * lanes}
            .forEach(b, op.getUnrollAttr(), lowerRun);
      turns.forEach(b, op.getUnrollAttr(), [&](const Clamped &item) {
        lowerRun({item.index * columns.vector, item.isValid});
      });
    };
    if (op.getLiveRows())
      return LiveLoop{op.getLiveRowsAttr(), 0, 1}.forEach(
          b, op.getRowUnrollAttr(), [&](const Clamped &row) { sweepRow(row.index, row.isValid); });
    b.loop(rows.turns, op.getRowUnrollAttr(), [&](const Index &row) { sweepRow(row, nullptr); });
  }

  /// A sweep of one turn, which leaves some of the team's subgroups nothing to do.
  void lowerInFirstSubgroups(plan::SweepOp op, int64_t items) {
    int64_t vector = op.getLayout().getColumns().vector;
    Value subgroup = b.valueOf(b.threadField(b.subgroup(), lanes / b.subgroup()));
    Value lane = b.valueOf(b.threadField(1, lanes));
    b.branch(b.lt(subgroup, llvm::divideCeilSigned(items, b.subgroup())), [&] {
      // What depends on an index that is made here stays here.
      Index item = b.indexOf(b.min(lane, items - 1), items - 1);
      lowerTurn(op, item * vector, vector, b.lt(lane, items));
    });
  }

  /// The lane has `count` elements from each of `firsts`.
  void lowerTurn(plan::SweepOp sweep, ArrayRef<Index> firsts, int64_t count, Value mask) {
    plan::LayoutAttr layout = sweep.getLayout();
    SmallVector<Values> stored;
    for (Operation &op : *sweep.getBody()) {
      for (auto [row, first] : llvm::enumerate(firsts)) {
        if (auto write = dyn_cast<plan::WriteOp>(op))
          rowOf(write.getBuffer())
              .write(b, first, e.vectorAt(write.getValue(), first, count), mask);
        else if (auto store = dyn_cast<row::StoreOp>(op))
          stored.push_back(e.vectorAt(store.getValue(), first, count));
        else if (auto hint = cast<plan::PrefetchOp>(op); std::cmp_less(row, hint.getRows()))
          prefetch(hint, layout, first, count);
      }
    }
    const Values *next = stored.begin();
    for (auto store : sweep.getOps<row::StoreOp>())
      for (const Index &first : firsts)
        e.store(store, first, *next++, b.both(mask, token.isLive));
  }

  /// Fetches the same share of the next tile's tensors as `count` elements at `position` are of
  /// the layout. A hint of one row stands for each row of that length in its tensors.
  void prefetch(plan::PrefetchOp op, plan::LayoutAttr layout, const Index &position,
                int64_t count) {
    int64_t length = layout.getColumns().length;
    int64_t size = layout.getRows().length * length;
    bool coversRows = op.getRows() == 1 && layout.getRows().turns == 1 && lanes > 1;
    for (auto tensor : op.getTensors().getAsRange<row::TensorAttr>()) {
      int64_t bytes = row::byteWidth(tensor.getStorage());
      auto [nextSlot, column] = b.divide(position * tokens, size);
      Value next =
          LaneToken(b, arguments.tokens(), b.add(place.tile, 1), tokens, nextSlot).unclamped;
      Value pointer = arguments.viewOf(tensor, b.min(next, b.sub(arguments.tokens(), 1))).pointer;
      for (int64_t row = 0; row < (coversRows ? tensor.getElementCount() / length : 1); ++row)
        for (int64_t offset = 0; offset < count * tokens; offset += b.target.getCacheLine() / bytes)
          PrefetchOp::create(b, pointer, b.valueOf(column.variablePart()),
                             column.least() + row * length + offset, bytes);
    }
  }

  void lower(row::RepeatOp repeat) {
    auto registersOf = [&](ValueRange held) {
      Values registers;
      for (Value value : held)
        for (Value reg : e.registersOf(value)) // A carried integer has no known range.
          registers.push_back(reg.getType().isInteger(32) ? b.resize(reg, 64) : reg);
      return registers;
    };
    auto keep = [&](ValueRange held, ArrayRef<Value> registers) {
      for (Value value : held) {
        plan::Axis axis = plan::layoutOf(value).getColumns();
        e.keep(value, {axis.lanes, Values(registers.take_front(axis.registers)), {}});
        registers = registers.drop_front(axis.registers);
      }
    };
    Block &body = *repeat.getBody();
    auto round = [&](const Index &, const Values &registers) {
      e.enter(&body);
      keep(body.getArguments(), registers);
      lower(body);
      return registersOf(body.getTerminator()->getOperands());
    };
    keep(repeat.getResults(), b.loop(static_cast<int64_t>(repeat.getCount()), {},
                                     registersOf(repeat.getInits()), round));
  }

  Builder &b;
  const Arguments &arguments;
  GroupPlace place;
  row::IntegerRanges ranges;
  int64_t lanes;
  int64_t tokens;
  Index slot;      ///< The team's place among those of the group.
  Index pieceSlot; ///< And among those of its token.
  LaneToken token;
  Evaluator e;
  DenseMap<Value, MemoryView> buffers;
};

} // namespace

void lowerStage(Builder &b, const Arguments &arguments, plan::StageOp op, const GroupPlace &place) {
  int64_t together = op.getTogether();
  LaneToken token(b, arguments.rowsOf(op), place.tile, op.getTokens(),
                  b.threadField(op.getLanes() * together, op.getTokens()));
  if (op.getPieces() == 1)
    return lowerStage(b, arguments, op, place, token);

  CyclicLoop pieces{op.getPieces(), place.part * together + b.threadField(op.getLanes(), together),
                    op.getParts() * together};
  bool reusesBuffers = pieces.count() > 1 && plan::hasBuffers(op);
  auto lowerPiece = [&](const Clamped &piece) {
    StageLowering(b, arguments, op, place, token, piece).lower(*op.getBody());
    b.flushStores();
    if (reusesBuffers)
      b.barrier(plan::scopeOf(op), true);
  };
  if (op.getLivePieces())
    return LiveLoop{op.getLivePiecesAttr(), pieces.taker, pieces.takers, 1, 1,
                    place.part * together}
        .forEach(b, plan::UnrollAttr::get(op.getContext(), 1, 1), lowerPiece);
  pieces.forEach(b, {}, lowerPiece);
}

void lowerStage(Builder &b, const Arguments &arguments, plan::StageOp op, const GroupPlace &place,
                const LaneToken &token) {
  StageLowering(b, arguments, op, place, token).lower(*op.getBody());
  b.flushStores();
}

} // namespace kgen::lane
