// PTX for Ampere and later.
#include "codegen/Backend.h"
#include "codegen/llvm/GpuLowering.h"
#include "codegen/llvm/Translate.h"

using namespace mlir;

namespace kgen {
namespace {

constexpr int64_t warp = 32;

plan::Machine ampere() {
  return {.kind = plan::Machine::Kind::Gpu,
          .subgroup = warp,
          .largestGroup = 512,
          .localBytes = int64_t{36} * 1024, // The rest of 48 KiB is for exchanges.
          .registers = 128,
          .computeUnits = 132,
          .mostArgumentBytes = 4352, // Before PTX 8.1.
          // mma.m16n8k16: four lanes hold a row of weights, or a token.
          .tile = {.rows = 16,
                   .tokens = 8,
                   .depthPerLane = 4,
                   .run = 8,
                   .plainRun = 16, // Four lanes then ask for a whole line at once.

                   .most = 4,
                   .mostBesideWork = 4,
                   .weightRow = {4, 8, 1, {0, 0, 8, 8, 0, 0, 8, 8}},
                   .weightDepth = {1, 1, 0, {0, 1, 0, 1, 2, 3, 2, 3}},
                   .sumRow = {4, 8, 1, {0, 0, 8, 8}},
                   .sumToken = {1, 4, 2, {0, 1, 0, 1}}},
          .globalSpace = 1,
          .localSpace = 3,
          .hasApproximations = true,
          .hasHalf = true,
          .hasPairRounding = true,
          .hasNanMaximum = true};
}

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

  std::optional<Values> lowerPrimitive(Operation *any) override {
    Type word = b.getI32Type();
    return TypeSwitch<Operation *, std::optional<Values>>(any)
        .Case([&](lane::ThreadOp) { return call("read.ptx.sreg.tid.x", word, {}); })
        .Case([&](lane::GroupOp) { return call("read.ptx.sreg.ctaid.x", word, {}); })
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
        .Case([&](lane::BarrierOp op) {
          return op.getWholeGroup() ? call("barrier.cta.sync.aligned.all", {}, i32(0))
                                    : call("bar.warp.sync", {}, i32(-1));
        })
        .Case([&](lane::ApproximateOp op) { return approximate(op); })
        .Case([&](lane::RoundPairOp op) { return roundPair(op); })
        .Case([&](lane::MatrixOp op) { return matrix(op); })
        .Default([](Operation *) { return std::nullopt; });
  }

  /// Waits for the launch before as late as possible. Only then may the next launch start, so that
  /// no more than two are in flight.
  void waitWithin(func::FuncOp entry, Block &block) {
    auto mustWait = [&](Operation *op) {
      BlockArgument argument =
          isa<lane::LoadOp, lane::StoreOp>(op) ? lane::argumentBehind(op->getOperand(0)) : nullptr;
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
    call("griddepcontrol.launch.dependents", {}, {});
  }

  void beginEntry(func::FuncOp entry) override {
    if (entry->hasAttr(lane::waitsForInputsAttribute) ||
        entry->hasAttr(lane::waitsForResultsAttribute))
      waitWithin(entry, entry.front());
  }
};

std::string generatePtx(ModuleOp module, StringRef architecture, CodeForm form) {
  auto entries = CudaLowering(module).run();
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> translated = translateToLlvm(module, context);
  for (const auto &[name, limits] : entries) {
    llvm::Function *entry = translated->getFunction(name);
    entry->setCallingConv(llvm::CallingConv::PTX_Kernel);
    entry->addFnAttr("nvvm.reqntid", std::to_string(limits.threads));
    // Told how few groups will do, ptxas stops saving registers at the cost of waiting.
    if (limits.registers > 0)
      entry->addFnAttr("nvvm.minctasm", std::to_string(std::clamp<int64_t>(
                                            65536 / (limits.threads * limits.registers), 1, 16)));
    entry->setConvergent();
    entry->setDoesNotThrow();
  }
  auto machine = createTargetMachine("nvptx64-nvidia-cuda", architecture,
                                     architecture == "sm_80" ? "+ptx71" : "+ptx80");
  optimize(*translated, machine.get(),
           "function(nvvm-intr-range,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
           "loop-mssa(loop-rotate,licm),adce,simplifycfg)");
  return form == CodeForm::LlvmText
             ? textOf(*translated)
             : emitFile(*translated, *machine, llvm::CodeGenFileType::AssemblyFile);
}

} // namespace

std::vector<Backend> cudaBackends() {
  auto generatorFor = [](StringRef architecture) {
    return [=](ModuleOp module, CodeForm form) { return generatePtx(module, architecture, form); };
  };
  plan::Machine hopper = ampere();
  hopper.hasF8Rounding = hopper.overlapsLaunches = true;
  return {{"sm90", hopper, generatorFor("sm_90")}, {"sm80", ampere(), generatorFor("sm_80")}};
}

} // namespace kgen
