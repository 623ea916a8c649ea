#include "codegen/Passes.h"
#include "codegen/cuda/Mailboxes.h"
#include "codegen/gpu/GpuLowering.h"
#include "codegen/llvm/Dialects.h"
#include "codegen/llvm/Translate.h"

using namespace mlir;

namespace kgen::codegen {
#define GEN_PASS_DEF_LANETOCUDA
#include "codegen/Passes.h.inc"

namespace {

constexpr int64_t warp = 32;

class CudaLowering : public GpuLowering {
public:
  explicit CudaLowering(ModuleOp module) : GpuLowering(module) {}

private:
  Values call(const Twine &name, TypeRange results, ValueRange operands) {
    return llvm::to_vector<8>(callIntrinsic(b, "llvm.nvvm." + name, results, operands));
  }

  Values shuffle(StringRef mode, Value value, Value lane) {
    return call("shfl.sync." + mode + (value.getType().isF32() ? ".f32" : ".i32"), value.getType(),
                {i32(-1), value, lane, i32(warp - 1)});
  }

  Values approximate(lane::ApproximateOp op) {
    auto apply = [&](StringRef name, Value x) { return call(name, x.getType(), x); };
    Value x = op.getValue();
    switch (op.getFunction()) {
    case lane::Approximation::Exp2:
      return apply("ex2.approx.ftz", x);
    case lane::Approximation::CoarseReciprocal:
      return apply("rcp.approx.ftz.f", x);
    case lane::Approximation::Rsqrt:
      return apply("rsqrt.approx.f", x);
    case lane::Approximation::Saturate:
      return apply("saturate.f", x);
    case lane::Approximation::Sqrt:
      return {math::SqrtOp::create(b, x)};
    case lane::Approximation::Reciprocal:
      break;
    }
    return call("div.full", x.getType(), {arith::ConstantOp::create(b, b.getF32FloatAttr(1)), x});
  }

  Values roundPair(lane::RoundPairOp op) {
    SmallVector<Value> pair{op.getHigh(), op.getLow()};
    Type format = op.getFormat();
    if (format.getIntOrFloatBitWidth() == 8)
      return {arith::ExtUIOp::create(b, b.getI32Type(),
                                     call("ff.to.e4m3x2.rn", b.getI16Type(), pair)[0])};
    Value rounded =
        call(format.isF16() ? "ff2f16x2.rn" : "ff2bf16x2.rn", VectorType::get(2, format), pair)[0];
    return {LLVM::BitcastOp::create(b, b.getI32Type(), rounded)};
  }

  Values matrix(lane::MatrixOp op) {
    Type sums =
        LLVM::LLVMStructType::getLiteral(b.getContext(), llvm::to_vector(op.getResultTypes()));
    Value result = call("mma.m16n8k16.row.col.bf16", sums, op->getOperands())[0];
    Values values;
    for (int64_t i = 0; i < op.getNumResults(); ++i)
      values.push_back(LLVM::ExtractValueOp::create(b, result, i));
    return values;
  }

  StringRef groupScope() const override { return "block"; }

  std::optional<Values> lowerPrimitive(Operation *any) override {
    if (lowerMailboxOp(b, any))
      return Values();
    Type word = b.getI32Type();
    return TypeSwitch<Operation *, std::optional<Values>>(any)
        .Case([&](lane::ThreadOp) { return call("read.ptx.sreg.tid.x", word, {}); })
        .Case([&](lane::GroupOp) { return call("read.ptx.sreg.ctaid.x", word, {}); })
        .Case([&](lane::GroupsOp) { return call("read.ptx.sreg.nctaid.x", word, {}); })
        .Case([&](lane::ShuffleOp op) { return shuffle("idx", op.getValue(), op.getSource()); })
        .Case([&](lane::ButterflyOp op) {
          return shuffle("bfly", op.getValue(), i32(op.getDistance()));
        })
        .Case([&](lane::ExtremeOp op) {
          return call(op.getLargest() ? "redux.sync.max" : "redux.sync.min", word,
                      {op.getValue(), i32(-1)});
        })
        .Case([&](lane::AnyOp op) {
          return call("vote.any.sync", op.getType(), {i32(-1), op.getValue()});
        })
        .Case([&](lane::BallotOp op) {
          return call("vote.ballot.sync", word, {i32(-1), op.getValue()});
        })
        .Case([&](lane::BarrierOp op) {
          return op.getWholeGroup() ? call("barrier.cta.sync.aligned.all", {}, i32(0))
                                    : call("bar.warp.sync", {}, i32(-1));
        })
        .Case([&](lane::ApproximateOp op) { return approximate(op); })
        .Case(
            [&](arith::FPToSIOp op) -> Values { return call("f2i.rz", op.getType(), op.getIn()); })
        .Case([&](lane::RoundPairOp op) { return roundPair(op); })
        .Case([&](lane::MatrixOp op) { return matrix(op); })
        .Default([](Operation *) { return std::nullopt; });
  }

  /// Waits for the launch before as late as possible. Only then may the next launch start, so that
  /// no more than two are in flight.
  void waitWithin(func::FuncOp entry, Block &block) {
    auto mustWait = [&](Operation *op) {
      BlockArgument argument =
          isa<lane::LoadOp, lane::StoreOp, lane::AccumulateOp, lane::CopyOp>(op)
              ? lane::argumentBehind(op->getOperand(0))
              : nullptr;
      return argument && (entry->hasAttr(lane::waitsForInputsAttribute) ||
                          !entry.getArgAttr(argument.getArgNumber(), lane::constantAttribute))
                 ? WalkResult::interrupt()
                 : WalkResult::advance();
    };
    Operation *first = &block.front();
    while (first != block.getTerminator() && !first->walk(mustWait).wasInterrupted())
      first = first->getNextNode();
    if (auto stages = dyn_cast<scf::IfOp>(first); stages && stages.elseBlock()) {
      waitWithin(entry, *stages.thenBlock());
      waitWithin(entry, *stages.elseBlock());
      return;
    }
    b.setInsertionPoint(first);
    call("griddepcontrol.wait", {}, {});
    if (!entry->hasAttr(lane::runsAloneAttribute))
      call("griddepcontrol.launch.dependents", {}, {});
  }

  /// ptxas would unroll a loop that nearly always ends after a turn or two.
  void keepRolled(scf::WhileOp loop) {
    b.setInsertionPointToStart(loop.getBeforeBody());
    LLVM::InlineAsmOp::create(b, Type(), ValueRange(), R"(.pragma "nounroll";)", "", true, false,
                              LLVM::TailCallKind::None, nullptr, nullptr);
  }

  /// ptxas sinks a load to its reader, where the wait for it would follow a selection's long chain.
  /// So the first pick seems to read each word that was loaded for later, through a mask of 0.
  void anchorEarlyLoads(Block &block) {
    auto picks = block.getOps<lane::ExtremeOp>();
    if (picks.empty())
      return;
    lane::ExtremeOp first = *picks.begin();
    auto comesLater = [&](Operation *op) {
      return first->isBeforeInBlock(block.findAncestorOpInBlock(*op));
    };
    b.setInsertionPoint(first);
    Value words;
    for (auto load : block.getOps<lane::LoadOp>()) {
      Value value = load.getResult(0);
      if (comesLater(load) || load.getNumResults() > 1 || lane::bytesOf(value.getType()) != 4 ||
          !llvm::all_of(value.getUsers(), comesLater))
        continue;
      Value word = b.createOrFold<arith::BitcastOp>(b.getI32Type(), value);
      words = words ? arith::OrIOp::create(b, words, word) : word;
    }
    if (!words)
      return;
    // The grid has one axis.
    Value zero = call("read.ptx.sreg.ctaid.y", b.getI32Type(), {})[0];
    first.getValueMutable().assign(
        arith::OrIOp::create(b, first.getValue(), arith::AndIOp::create(b, words, zero)));
  }

  void beginEntry(func::FuncOp entry) override {
    anchorEarlyLoads(entry.front());
    entry.walk([&](scf::WhileOp loop) { keepRolled(loop); });
    if (entry->hasAttr(lane::waitsForInputsAttribute) ||
        entry->hasAttr(lane::waitsForResultsAttribute))
      waitWithin(entry, entry.front());
  }
};

struct LaneToCuda : impl::LaneToCudaBase<LaneToCuda> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk([](ModuleOp module) { CudaLowering(module).run(); });
  }
};

} // namespace
} // namespace kgen::codegen
