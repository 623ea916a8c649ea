#include "dialects/plan/Transforms/Layouts.h"
#include "dialects/plan/Transforms/Passes.h"
#include "dialects/row/Transforms/Graph.h"
#include "dialects/row/Transforms/IntegerRanges.h"

using namespace mlir;

namespace kgen::plan {
#define GEN_PASS_DEF_BUFFERIZE
#include "dialects/plan/Transforms/Passes.h.inc"

namespace {

class Bufferizer {
public:
  explicit Bufferizer(StageOp stage)
      : stage(stage), b(stage.getLoc(), stage.getContext()), ranges(stage) {}

  void run() {
    SmallVector<Operation *> marked;
    stage.walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (op->hasAttrOfType<ArrayAttr>(keepAttribute))
        marked.push_back(op);
    });
    for (Operation *op : marked) {
      auto places = cast<ArrayAttr>(op->removeDiscardableAttr(keepAttribute)).getValue();
      b.setLoc(op->getLoc());
      b.setInsertionPoint(op);
      if (llvm::any_of(places, isWorkspace))
        emitRemark(row::placeOf(op))
            << "this value is too large for local memory and too costly to "
               "compute again, so it passes through the workspace";
      if (auto repeat = dyn_cast<row::RepeatOp>(op))
        carry(repeat, places);
      else
        keep(op, places.front());
    }
  }

private:
  static bool isWorkspace(Attribute place) {
    auto memory = dyn_cast<MemoryAttr>(place);
    return memory && memory.getOffset();
  }

  Value allocate(Value value, Attribute place) {
    int64_t size = row::sizeOf(value);
    int64_t width = row::byteWidth(ranges.storageFor(value));
    Type element =
        row::kindOf(value).isInteger(64) ? b.getIntegerType(8 * width) : row::kindOf(value);
    auto bytes =
        static_cast<int64_t>(llvm::alignTo(size * width, targetOf(stage).getAccessBytes()));
    int64_t tokens = isWorkspace(place) ? 1 : stage.getTeams();
    // With a token in each lane, neighbouring lanes get neighbouring addresses.
    auto strides = stage.getLanes() == 1 ? std::array<int64_t, 2>{1, tokens}
                                         : std::array<int64_t, 2>{bytes / width, 1};
    auto layout = StridedLayoutAttr::get(b.getContext(), 0, strides);
    return BufferOp::create(b, MemRefType::get({tokens, size}, element, layout, place),
                            tokens * bytes);
  }

  Value read(Value buffer, Value like) {
    auto op = ReadOp::create(b, like.getType(), buffer);
    ranges.passOn(like, op);
    return op;
  }

  /// Gives `value` a held layout, and its readers a conversion from that.
  void hold(Value value, Attribute layout) {
    value.setType(row::typeOf(value).cloneWithEncoding(layout));
    Value plain = convert(b, value, nullptr);
    value.replaceAllUsesExcept(plain, plain.getDefiningOp());
  }

  void keep(Operation *op, Attribute place) {
    Value value = op->getResult(0);
    auto reduce = dyn_cast<ReduceOp>(op);
    bool placesItself = isa<TopKOp>(op) || (reduce && reduce.getAccumulators() > 0);
    Value buffer = isa<MemoryAttr>(place) ? allocate(value, place) : nullptr;
    b.setInsertionPointAfter(op);
    if (auto tally = dyn_cast<row::TallyOp>(op)) {
      TallyOp::create(b, tally.getIds(), tally.getTerms(), tally.getMatters(), buffer);
      value.replaceAllUsesWith(read(buffer, value));
      return op->erase();
    }
    if (placesItself && !buffer)
      return hold(value, place);
    if (placesItself) {
      Operation *writing =
          b.insert(Operation::create(op->getLoc(), op->getName(), {}, op->getOperands(),
                                     NamedAttrList(), op->getPropertiesStorage()));
      TypeSwitch<Operation *>(writing).Case<ReduceOp, TopKOp>(
          [&](auto typed) { typed.getIntoMutable().assign(buffer); });
      value.replaceAllUsesWith(read(buffer, value));
      return op->erase();
    }
    Operation *keeper = buffer ? WriteOp::create(b, value, buffer).getOperation()
                               : convert(b, value, place).getDefiningOp();
    value.replaceAllUsesExcept(
        buffer ? read(buffer, value) : convert(b, keeper->getResult(0), nullptr), keeper);
  }

  /// Computes each value into its place. Gives the held tensor, or the buffer.
  SmallVector<Value> computeAll(ValueRange values, ValueRange like, ArrayRef<Attribute> places) {
    SmallVector<Value> kept;
    for (auto [value, model, place] : llvm::zip(values, like, places)) {
      kept.push_back(isa<LayoutAttr>(place) ? convert(b, value, place) : allocate(model, place));
      if (isa<MemoryAttr>(place))
        WriteOp::create(b, value, kept.back());
    }
    return kept;
  }

  /// The repeat carries only what is held. What is in memory has a second buffer, since a round
  /// reads the values of the last one until it has computed all of its own.
  void carry(row::RepeatOp old, ArrayRef<Attribute> places) {
    auto isHeld = [](Value value) { return isa<TensorType>(value.getType()); };
    Block *body = old.getBody();
    SmallVector<Value> current = computeAll(old.getInits(), old.getResults(), places);
    auto inits = llvm::filter_to_vector(current, isHeld);
    auto repeat = row::RepeatOp::create(b, ValueRange(inits).getTypes(), old.getCount(), inits);
    repeat.getRegion().takeBody(old.getRegion());
    auto reread = [&](ValueRange before, ValueRange held) {
      for (auto [value, now] : llvm::zip(before, current)) {
        value.replaceAllUsesWith(isHeld(now) ? convert(b, held.front(), nullptr)
                                             : read(now, value));
        held = held.drop_front(isHeld(now) ? 1 : 0);
      }
    };
    reread(old.getResults(), repeat.getResults());

    for (Value init : inits)
      body->addArgument(init.getType(), b.getLoc());
    b.setInsertionPointToStart(body);
    reread(body->getArguments().take_front(current.size()),
           body->getArguments().take_back(inits.size()));
    body->eraseArguments(0, current.size());

    Operation *yield = body->getTerminator();
    b.setInsertionPoint(yield);
    SmallVector<Value> next =
        computeAll(yield->getOperands(), old.getResults(), places.drop_front(current.size()));
    SmallVector<std::pair<Value, Value>> copies;
    for (auto [from, to, like] : llvm::zip(next, current, old.getResults()))
      if (!isHeld(to))
        copies.emplace_back(ReadOp::create(b, row::typeOf(like).clone({row::sizeOf(like)}), from),
                            to);
    for (auto [value, to] : copies)
      WriteOp::create(b, value, to);
    yield->setOperands(llvm::filter_to_vector(next, isHeld));
    old.erase();
  }

  StageOp stage;
  ImplicitLocOpBuilder b;
  row::IntegerRanges ranges;
};

struct Bufferize : impl::BufferizeBase<Bufferize> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk([](StageOp stage) { Bufferizer(stage).run(); });
  }
};

} // namespace
} // namespace kgen::plan
