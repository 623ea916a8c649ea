#include "dialects/plan/Conversions/PlanToLane/Stage.h"

#include "dialects/plan/Conversions/PlanToLane/TopK.h"
#include "dialects/plan/Transforms/Workload.h"

using namespace mlir;

namespace kgen::lane {
namespace {

/// Compilers take more than linear time over written-out loops, so a long stage writes out less.
int64_t unrollLimitFor(plan::StageOp stage, const plan::Machine &machine) {
  constexpr int64_t mostOps = 1000;
  constexpr int64_t mostWrittenOut = 8192;
  auto costWithin = [&](int64_t limit) {
    int64_t cost = 0;
    stage.walk([&](Operation *op) {
      if (plan::isCollective(op))
        ++cost;
      else if (op->getNumResults() == 1)
        cost += plan::costOf(op) *
                std::min(limit, llvm::divideCeilSigned(row::sizeOf(op->getResult(0)),
                                                       stage.getLanes() * stage.getParts()));
    });
    return cost;
  };
  int64_t limit = costWithin(1) > mostOps ? 1 : plan::unrollLimit(machine);
  while (limit > 1 && costWithin(limit) > mostWrittenOut)
    limit /= 2;
  return limit;
}

class StageLowering {
public:
  StageLowering(Builder &b, const Arguments &arguments, plan::StageOp stage, const Placement &place)
      : b(b), arguments(arguments), stage(stage), tile(place.tile), part(place.part), ranges(stage),
        tokens(plan::gridOf(stage, b.machine).tokensPerTile),
        team(b, stage.getLanes(), tokens * stage.getLanes(), unrollLimitFor(stage, b.machine)),
        token(b, arguments.tokens(), place.tile, tokens, team.slot),
        e(b, arguments, ranges, token.number) {
    e.sharesSubgroup = team.lanes < b.machine.subgroup;
    // The lanes of a vector move in step, so those that repeat a token can store it again.
    if (!b.machine.isGpu())
      token.isLive = nullptr;
  }

  void run() {
    lowerBlock(*stage.getBody());
    // Stores of one size share a sweep. Updates in place wait for everything else.
    std::map<std::pair<bool, int64_t>, SmallVector<row::StoreOp>> sweeps;
    for (auto store : stage.getRegion().getOps<row::StoreOp>())
      sweeps[{store->hasAttr(plan::lastAttribute), row::sizeOf(store)}].push_back(store);
    bool hasWaited = false;
    for (const auto &[key, stores] : sweeps) {
      if (key.first && !std::exchange(hasWaited, true))
        team.barrier();
      store(stores);
    }
    b.flushStores();
  }

private:
  /// Takes some runs of `count` elements, which start at `firsts`.
  using SweepBody = function_ref<void(ArrayRef<Index> firsts, int64_t count, Value mask)>;

  /// Covers a shape with `takers` lanes, of which this one is `taker`.
  void sweep(ArrayRef<int64_t> shape, int64_t run, const Index &taker, int64_t takers,
             SweepBody body) {
    int64_t size = llvm::product_of(shape);
    int64_t last = shape.empty() ? 1 : shape.back();
    run = plan::fitRun(run, last, size, std::min(takers, b.machine.subgroup));
    int64_t together = b.machine.isReadable() ? 1 : plan::rowsSweptTogether(shape);
    // A loop over rows saves dividing by their length, if they are long enough to fill the lanes.
    bool byRow = together > 1 || last >= (takers == 1 ? 1 : 4 * takers * run);
    int64_t length = byRow ? last : size;
    Deal deal{length / run, taker, takers};
    b.loop(size / length / together, team.unrollFor(deal.rounds() * run), [&](const Index &row) {
      deal.forEach(b, team.unrollFor(run * together), [&](const Clamped &item) {
        SmallVector<Index> firsts;
        for (int64_t offset = 0; offset < together; ++offset)
          firsts.push_back((row + offset) * length + item.index * run);
        body(firsts, run, item.isValid);
      });
    });
  }

  /// While a CPU works on the elements at `position` of `size`, it fetches as large a share of the
  /// next tile's rows. Its memory would otherwise be idle for much of each tile.
  void prefetchNextTile(int64_t size, const Index &position, int64_t count) {
    for (auto load : stage.getRegion().getOps<row::LoadOp>()) {
      row::TensorAttr tensor = load.getTensor();
      if (b.machine.kind != plan::Machine::Kind::Simd ||
          tensor.getExtent() != row::Extent::PerToken || size < 128 ||
          tensor.getElementCount() < size || tensor.getElementCount() > size + 32)
        continue;
      int64_t bytes = row::byteWidth(tensor.getStorage());
      auto [slot, column] = b.divide(position * tokens, size);
      Value next = Token(b, arguments.tokens(), b.add(tile, 1), tokens, slot).unclamped;
      Value pointer = arguments.arrayOf(tensor, b.min(next, b.sub(arguments.tokens(), 1))).pointer;
      for (int64_t offset = 0; offset < count * tokens; offset += 64 / bytes)
        PrefetchOp::create(b, pointer, b.valueOf(column.variablePart()), column.least() + offset,
                           bytes);
    }
  }

  void store(ArrayRef<row::StoreOp> stores) {
    row::StoreOp widest = *llvm::max_element(stores, [](row::StoreOp x, row::StoreOp y) {
      return row::typeOf(x).getRank() < row::typeOf(y).getRank();
    });
    bool isSecondSweep =
        llvm::any_of(llvm::make_pointer_range(*stage.getBody()), plan::isCollective);
    sweep(row::shapeOf(widest), stage.getRun(), part * team.lanes + team.lane,
          stage.getParts() * team.lanes, [&](ArrayRef<Index> firsts, int64_t count, Value mask) {
            if (team.lanes > 1 && isSecondSweep)
              for (const Index &first : firsts)
                prefetchNextTile(row::sizeOf(widest), first, count);
            // All reads come first, in case one of these updates what another reads.
            SmallVector<Values> runs;
            for (row::StoreOp op : stores)
              for (const Index &first : firsts)
                runs.push_back(e.run(op.getValue(), first, count));
            auto *next = runs.begin();
            for (row::StoreOp op : stores)
              for (const Index &first : firsts)
                e.arrayOf(op.getTensor()).write(b, first, *next++, b.both(mask, token.isLive));
          });
  }

  void lowerBlock(Block &block) {
    for (Operation &op : block) {
      if (auto repeat = dyn_cast<row::RepeatOp>(op))
        lowerRepeat(repeat);
      else if (op.hasAttr(plan::homesAttribute))
        keep(op.getResult(0));
    }
  }

  Home allocate(Value value, plan::HomeAttr layout) {
    if (layout.getPlace() == plan::Place::Lanes)
      return {layout.getNumber(), {}, {}};
    row::Storage storage = ranges.storageFor(value);
    Array array{nullptr, storage, row::sizeOf(value)};
    if (layout.getPlace() == plan::Place::Workspace) {
      array = arguments.workspaceArray(token.unclamped, layout.getNumber(), storage, array.size);
    } else {
      auto name = value.getDefiningOp()->getAttrOfType<StringAttr>(row::nameAttribute);
      int64_t each = layout.getNumber() / row::byteWidth(storage);
      array.pointer =
          b.scratch(elementType(b, storage), b.machine.isReadable() ? array.size : each * tokens,
                    name ? name.getValue() : "kept");
      // With a token in each lane, neighbouring lanes get neighbouring addresses.
      array.spacing = team.lanes == 1 ? tokens : 1;
      array.origin = team.slot * (team.lanes == 1 ? 1 : each);
    }
    array.floor = b.depth();
    return {0, {}, array};
  }

  /// Computes all of `value` into `home`. A barrier must follow before memory is read.
  void fill(Home &home, Value value, int64_t run) {
    int64_t size = row::sizeOf(value);
    home.registers.clear();
    for (int64_t reg = 0; home.lanes > 0 && reg * home.lanes < size; ++reg)
      home.registers.push_back(e.at(value, e.ownIndex(size, home.lanes, reg)));
    if (home.lanes > 0)
      return;
    sweep(row::shapeOf(value), run, team.lane, team.lanes,
          [&](ArrayRef<Index> firsts, int64_t count, Value mask) {
            for (const Index &first : firsts)
              home.memory.write(b, first, e.run(value, first, count), mask);
            if (team.lanes == 1 && (!prefetching || prefetching == value)) {
              prefetching = value;
              prefetchNextTile(size, firsts.front(), count);
            }
          });
  }

  void keep(Value value) {
    Home home = allocate(value, plan::homeOf(value));
    auto sink = [&](const Index &first, const Values &values, Value mask) {
      if (home.lanes > 0)
        home.registers = values;
      else
        home.memory.write(b, first, values, mask);
    };
    Operation *op = value.getDefiningOp();
    auto reduce = dyn_cast<plan::ReduceOp>(op);
    if (isa<row::TopKOp, row::BestOp>(op))
      selectBest(e, team, op, stage.getRun(), sink);
    else if (reduce && reduce.getWays() > 0)
      reduceAcrossLanes(e, team, reduce, sink);
    else // A loop for each element would undo a wide load.
      fill(home, value, plan::isCollective(op) ? 1 : stage.getRun());
    if (home.lanes == 0)
      team.barrier();
    e.settle(value, std::move(home));
  }

  void lowerRepeat(row::RepeatOp repeat);

  Builder &b;
  const Arguments &arguments;
  plan::StageOp stage;
  Value tile;
  Index part;
  row::IntegerRanges ranges;
  int64_t tokens;
  Team team;
  Token token;
  Evaluator e;
  Value prefetching; ///< With a token in each lane, the first value kept in memory.
};

/// Registers are carried by the loop. Memory has a second array, since a round reads the values of
/// the last one until it has computed all of its own.
void StageLowering::lowerRepeat(row::RepeatOp repeat) {
  auto layouts = llvm::to_vector(
      repeat->getAttrOfType<ArrayAttr>(plan::homesAttribute).getAsRange<plan::HomeAttr>());
  Block &body = *repeat.getBody();
  unsigned count = repeat.getNumResults();
  bool usesMemory = false;
  repeat.walk([&](Operation *op) {
    for (Value result : op->getResults())
      if (plan::HomeAttr layout = plan::homeOf(result))
        usesMemory |= layout.getPlace() != plan::Place::Lanes;
  });

  std::vector<Home> homes;
  auto fillAll = [&](ValueRange values, unsigned firstLayout) {
    Values registers;
    for (auto [i, value] : llvm::enumerate(values)) {
      Home &home = homes.emplace_back(allocate(repeat.getResult(i), layouts[firstLayout + i]));
      fill(home, value, stage.getRun());
      for (Value reg : home.registers) // A carried integer has no known range.
        registers.push_back(reg.getType().isInteger(32) ? b.resize(reg, 64) : reg);
    }
    if (usesMemory)
      team.barrier();
    return registers;
  };
  auto settleAll = [&](ValueRange values, ArrayRef<Value> registers) {
    for (auto [value, home] : llvm::zip(values, homes)) {
      home.registers.assign(registers.begin(), registers.begin() + home.registers.size());
      registers = registers.drop_front(home.registers.size());
      Home now = home;
      now.memory = home.memory.refilled(b);
      e.settle(value, now);
    }
  };

  auto round = [&](const Index &, const Values &registers) {
    e.enter(&body);
    settleAll(body.getArguments(), registers);
    lowerBlock(body);
    Values next = fillAll(body.getTerminator()->getOperands(), count);
    for (unsigned i = 0; i < count; ++i) {
      if (homes[i].lanes > 0)
        continue;
      sweep(homes[i].memory.size, stage.getRun(), team.lane, team.lanes,
            [&](ArrayRef<Index> firsts, int64_t length, Value mask) {
              Values run;
              for (int64_t at = 0; at < length; ++at)
                run.push_back(homes[count + i].memory.read(b, firsts.front() + at));
              homes[i].memory.write(b, firsts.front(), run, mask);
            });
    }
    if (usesMemory)
      team.barrier();
    return next;
  };
  Values registers = fillAll(repeat.getInits(), 0);
  settleAll(repeat.getResults(),
            b.loop(static_cast<int64_t>(repeat.getCount()), {}, registers, round));
}

} // namespace

void lowerStage(Builder &b, const Arguments &arguments, plan::StageOp op, const Placement &place) {
  StageLowering(b, arguments, op, place).run();
}

} // namespace kgen::lane
