// Each function goes behind an entry with the signature that Artifact.h gives.
#include "codegen/Passes.h"
#include "codegen/cpu/Bf16.h"
#include "codegen/cpu/Extensions.h"
#include "codegen/llvm/Dialects.h"
#include "codegen/llvm/Translate.h"

using namespace mlir;

namespace kgen::codegen {
#define GEN_PASS_DEF_LANETOCPU
#include "codegen/Passes.h.inc"

namespace {

using namespace cpu;

class Vectorizer {
public:
  Vectorizer(MLIRContext *context, int64_t width) : b(context, width) {}

  void run(func::FuncOp source) {
    func::FuncOp body = declareBody(source);
    b.entryBlock = body.addEntryBlock();
    b.setInsertionPointToStart(b.entryBlock);
    copies.map(source.getArguments(), body.getArguments().drop_back());
    group = body.getArguments().back();
    copyBlock(source.front());
    func::ReturnOp::create(b);

    b.setInsertionPoint(source);
    std::string name = source.getName().str();
    auto groupWorkspace = source->getAttrOfType<IntegerAttr>(lane::groupWorkspaceAttribute);
    source.erase();
    b.setInsertionPointAfter(body);
    addEntry(name, body, groupWorkspace);
  }

private:
  /// It takes the group's number last. Its pointers are arguments so that they can be `noalias`.
  func::FuncOp declareBody(func::FuncOp source) {
    SmallVector<Type> types(source.getArgumentTypes());
    types.push_back(b.getI32Type());
    b.setInsertionPoint(source);
    auto body =
        func::FuncOp::create(b, (source.getName() + ".group").str(), b.getFunctionType(types, {}));
    body->setAttr("llvm.linkage", b.getAttr<LLVM::LinkageAttr>(LLVM::Linkage::Internal));
    for (auto [number, type] : llvm::enumerate(types))
      if (isa<LLVM::LLVMPointerType>(type))
        body.setArgAttr(number, LLVM::LLVMDialect::getNoAliasAttrName(), b.getUnitAttr());
    return body;
  }

  void addEntry(StringRef name, func::FuncOp body, IntegerAttr groupWorkspace) {
    Type i64 = b.getI64Type();
    auto entry = func::FuncOp::create(
        b, name, b.getFunctionType({b.getType<LLVM::LLVMPointerType>(), i64, i64}, {}));
    b.setInsertionPointToStart(entry.addEntryBlock());
    SmallVector<Value> arguments;
    for (Type type : body.getArgumentTypes().drop_back()) {
      Value slot = arith::ConstantIntOp::create(b, std::ssize(arguments), 64);
      arguments.push_back(LLVM::LoadOp::create(b, type, b.advance(entry.getArgument(0), slot, 8)));
    }
    auto loop = scf::ForOp::create(b, entry.getArgument(1), entry.getArgument(2),
                                   arith::ConstantIntOp::create(b, 1, 64));
    // Or whoever learns that the entry has returned might not yet see what it streamed.
    if (hasStreamed)
      callIntrinsic(b, "llvm.x86.sse.sfence", {}, {});
    func::ReturnOp::create(b);
    b.setInsertionPointToStart(loop.getBody());
    // Each group takes over the first one's part of the workspace, which is still in the cache.
    if (groupWorkspace) {
      Value back = arith::SubIOp::create(b, loop.getLowerBound(), loop.getInductionVar());
      back = arith::MulIOp::create(b, back, arith::ConstantOp::create(b, groupWorkspace));
      arguments.back() = b.advance(arguments.back(), back, 1);
    }
    arguments.push_back(arith::TruncIOp::create(b, b.getI32Type(), loop.getInductionVar()));
    func::CallOp::create(b, body, arguments);
  }

  Value copyOf(Value value) const { return copies.lookup(value); }
  Values copiesOf(ValueRange values) const {
    return llvm::map_to_vector<4>(values, [&](Value value) { return copyOf(value); });
  }

  /// Returns what the terminator takes.
  Values copyBlock(Block &block) {
    for (Operation &op : block.without_terminator())
      copies.map(op.getResults(), copy(&op));
    return copiesOf(block.getTerminator()->getOperands());
  }

  Values copy(Operation *any) {
    return TypeSwitch<Operation *, Values>(any)
        .Case([&](lane::ThreadOp) {
          auto numbers = llvm::to_vector(llvm::seq(static_cast<int32_t>(b.width)));
          return Values{arith::ConstantOp::create(b, b.getI32VectorAttr(numbers))};
        })
        .Case([&](lane::GroupOp) { return Values{group}; })
        .Case([&](lane::ScratchOp op) {
          Value count = arith::ConstantIntOp::create(b, op.getCount(), 64);
          return Values{LLVM::AllocaOp::create(b, op.getType(), op.getElement(), count, 64)};
        })
        .Case([&](lane::AdvanceOp op) {
          return Values{b.advance(copyOf(op.getPointer()), copyOf(op.getCount()), op.getScale())};
        })
        .Case([&](lane::LoadOp op) {
          return b.load(addressOf(op), op.getResult(0).getType(), op.getNumResults());
        })
        .Case([&](lane::PrefetchOp op) {
          b.prefetch(addressOf(op), op.getSoon());
          return Values();
        })
        .Case([&](lane::StoreOp op) {
          LaneBuilder::Address address = addressOf(op);
          address.streams = op.getStreams();
          hasStreamed |= address.streams;
          b.store(address, copiesOf(op.getValues()), copyOf(op.getMask()));
          return Values();
        })
        .Case([&](lane::AccumulateOp op) {
          b.accumulate(addressOf(op), copyOf(op.getValue()), copyOf(op.getMask()));
          return Values();
        })
        .Case([&](lane::ShuffleOp op) {
          return Values{shuffle(copyOf(op.getValue()), copyOf(op.getSource()))};
        })
        .Case([&](lane::ButterflyOp op) {
          return Values{butterfly(copyOf(op.getValue()), op.getDistance())};
        })
        .Case([&](lane::ExtremeOp op) {
          return reduce(op.getLargest() ? vector::CombiningKind::MAXSI
                                        : vector::CombiningKind::MINSI,
                        op.getValue());
        })
        .Case([&](lane::AnyOp op) { return reduce(vector::CombiningKind::OR, op.getValue()); })
        .Case([&](lane::RoundPairOp op) {
          auto round =
              plan::targetOf(op).has(plan::Feature::RoundFactors) ? roundPairs : roundHalves;
          return Values{round(b, copyOf(op.getLow()), copyOf(op.getHigh()))};
        })
        .Case([&](lane::DotOp op) { return Values{dotPairs(b, copiesOf(op->getOperands()))}; })
        .Case<lane::TileZeroOp, lane::TileLoadOp, lane::TileStoreOp, lane::TileMultiplyOp>(
            [&](auto op) { return lowerTileOp(b, op, copiesOf(op->getOperands())); })
        .Case<scf::ForOp, scf::WhileOp, scf::IfOp>([&](auto op) { return copyRegions(op); })
        .Default([&](Operation *op) { return copyElementwise(op); });
  }

  template <class Access>
  LaneBuilder::Address addressOf(Access op) {
    return {copyOf(op.getPointer()), copyOf(op.getOffset()), op.getDisplacement(), op.getScale()};
  }

  Values reduce(vector::CombiningKind kind, Value original) {
    Value value = copyOf(original);
    return {isVarying(value) ? vector::ReductionOp::create(b, kind, value) : value};
  }

  Value butterfly(Value value, int64_t distance) {
    auto partners =
        llvm::map_to_vector(llvm::seq(b.width), [&](int64_t lane) { return lane ^ distance; });
    return isVarying(value) ? b.shuffle(value, value, partners) : value;
  }

  Value shuffle(Value value, Value source) {
    if (!isVarying(value))
      return value;
    if (std::optional<Numbers> lanes = b.numbersOf(source))
      return llvm::all_equal(*lanes) ? b.extract(value, lanes->front())
                                     : b.shuffle(value, value, *lanes);
    if (!isVarying(source))
      return b.extractFromMemory(value, source);
    Value result = value;
    for (int64_t lane = 0; lane < b.width; ++lane)
      result = vector::InsertOp::create(
          b, LLVM::ExtractElementOp::create(b, value, b.extract(source, lane)), result, lane);
    return result;
  }

  Values copyElementwise(Operation *op) {
    Values operands = copiesOf(op->getOperands());
    bool varies = llvm::any_of(operands, isVarying);
    Type type = op->getResult(0).getType();
    // A select can keep a condition that all lanes share.
    for (Value &operand : llvm::drop_begin(operands, isa<arith::SelectOp>(op) ? 1 : 0))
      operand = varies ? b.spread(operand) : operand;
    Operation *made =
        b.insert(Operation::create(b.getLoc(), op->getName(), varies ? b.vectorOf(type) : type,
                                   operands, NamedAttrList(), op->getPropertiesStorage()));
    SmallVector<Value> folded;
    if (op->getNumOperands() == 0 || failed(b.tryFold(made, folded)) || folded.empty())
      return {made->getResult(0)};
    made->erase();
    // What only looked different in each lane becomes a scalar again.
    if (SplatElementsAttr splat; matchPattern(folded.front(), m_Constant(&splat)))
      return {arith::ConstantOp::create(b, splat.getSplatValue<TypedAttr>())};
    return {folded.front()};
  }

  /// Spreads the values that a loop is known to carry as vectors.
  Values carry(Operation *loop, Values values) {
    for (auto [number, value] : llvm::enumerate(values))
      if (carriedAsVector.contains({loop, number}))
        value = b.spread(value);
    return values;
  }

  /// Makes `next` fit the loop's `current` values. False if one of those turns out to vary.
  bool close(Operation *loop, ValueRange current, MutableArrayRef<Value> next) {
    bool fits = true;
    for (auto [number, now, value] : llvm::enumerate(current, next)) {
      if (isVarying(now))
        value = b.spread(value);
      else if (isVarying(value))
        fits = !carriedAsVector.insert({loop, number}).second;
    }
    return fits;
  }

  // A loop is first copied in the hope that what starts as a scalar stays one.
  Values copyRegions(scf::ForOp op) {
    OpBuilder::InsertionGuard restore(b);
    auto loop = scf::ForOp::create(b, copyOf(op.getLowerBound()), copyOf(op.getUpperBound()),
                                   copyOf(op.getStep()), carry(op, copiesOf(op.getInitArgs())));
    loop.getBody()->clear();
    b.setInsertionPointToStart(loop.getBody());
    copies.map(op.getBody()->getArguments(), loop.getBody()->getArguments());
    Values next = copyBlock(*op.getBody());
    if (!close(op, loop.getRegionIterArgs(), next))
      return retry(op, loop);
    scf::YieldOp::create(b, next);
    return {loop.result_begin(), loop.result_end()};
  }

  Values copyRegions(scf::WhileOp op) {
    OpBuilder::InsertionGuard restore(b);
    Values inits = carry(op, copiesOf(op.getInits()));
    auto loop = scf::WhileOp::create(b, ValueRange(inits).getTypes(), inits, nullptr, nullptr);
    b.setInsertionPointToStart(loop.getBeforeBody());
    copies.map(op.getBeforeArguments(), loop.getBeforeArguments());
    Values next = copyBlock(*op.getBeforeBody());
    if (!close(op, loop.getBeforeArguments(), MutableArrayRef(next).drop_front()))
      return retry(op, loop);
    scf::ConditionOp::create(b, next.front(), ArrayRef(next).drop_front());
    b.setInsertionPointToStart(loop.getAfterBody());
    scf::YieldOp::create(b, loop.getAfterArguments());
    return {loop.result_begin(), loop.result_end()};
  }

  template <class Loop>
  Values retry(Loop op, Loop attempt) {
    b.setInsertionPointAfter(attempt);
    b.discard(attempt);
    return copyRegions(op);
  }

  Values copyRegions(scf::IfOp op) {
    OpBuilder::InsertionGuard restore(b);
    if (isVarying(copyOf(op.getCondition())))
      llvm::reportFatalInternalError("the lanes of a subgroup disagree on a branch");
    std::array<Region, 2> arms;
    std::array<Values, 2> results;
    for (auto [source, arm, yielded] : llvm::zip(op->getRegions(), arms, results)) {
      if (source.empty())
        continue;
      OpBuilder::InsertionGuard inner(b);
      b.setInsertionPointToStart(&arm.emplaceBlock());
      yielded = copyBlock(source.front());
      if (llvm::any_of(results[0], isVarying))
        yielded = llvm::map_to_vector<4>(yielded, [&](Value value) { return b.spread(value); });
      scf::YieldOp::create(b, yielded);
    }
    auto branch = scf::IfOp::create(b, ValueRange(results[0]).getTypes(), copyOf(op.getCondition()),
                                    false, false);
    for (auto [region, arm] : llvm::zip(branch->getRegions(), arms))
      region.takeBody(arm);
    return {branch.result_begin(), branch.result_end()};
  }

  LaneBuilder b;
  IRMapping copies;
  Value group;
  bool hasStreamed = false;
  DenseSet<std::pair<Operation *, size_t>> carriedAsVector;
};

struct LaneToCpu : impl::LaneToCpuBase<LaneToCpu> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk([&](ModuleOp module) {
      for (auto function : llvm::to_vector(module.getOps<func::FuncOp>()))
        Vectorizer(&getContext(), plan::targetOf(function).getSubgroup()).run(function);
    });
  }
};

} // namespace
} // namespace kgen::codegen
