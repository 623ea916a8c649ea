#include "codegen/Passes.h"
#include "codegen/gpu/GpuLowering.h"
#include "codegen/llvm/Dialects.h"

using namespace mlir;

namespace kgen::codegen {
#define GEN_PASS_DEF_LANETOXPU
#include "codegen/Passes.h.inc"

namespace {

class XpuLowering : public GpuLowering {
public:
  explicit XpuLowering(ModuleOp module) : GpuLowering(module), target(plan::targetOf(module)) {}

private:
  /// `parameters` is their part of the mangled name.
  Value call(StringRef name, StringRef parameters, Type result, ValueRange operands) {
    return callSymbol(fmt::format("_Z{}{}{}", name.size(), name.str(), parameters.str()), result,
                      operands);
  }

  Value callSymbol(StringRef symbol, Type result, ValueRange operands) {
    LLVM::LLVMFuncOp &callee = builtins[symbol];
    if (!callee) {
      auto atTop = OpBuilder::atBlockBegin(module.getBody());
      auto type = LLVM::LLVMFunctionType::get(result ? result : b.getType<LLVM::LLVMVoidType>(),
                                              llvm::to_vector(operands.getTypes()));
      callee = LLVM::LLVMFuncOp::create(atTop, b.getLoc(), symbol, type);
      callee.setCConv(LLVM::CConv::SPIR_FUNC);
      callee.setConvergent(true);
    }
    auto op = LLVM::CallOp::create(b, callee, operands);
    op.setCConv(LLVM::CConv::SPIR_FUNC);
    return op.getResult();
  }

  Value f32(float number) { return arith::ConstantOp::create(b, b.getF32FloatAttr(number)); }

  /// Floats travel as bits, or IGC would recognise a sum over a team and add in its own order.
  Value exchange(StringRef name, Value value, Value lane) {
    Type word = b.getI32Type();
    Value bits = call(name, "ij", word, {b.createOrFold<arith::BitcastOp>(word, value), lane});
    return b.createOrFold<arith::BitcastOp>(value.getType(), bits);
  }

  /// The same count, from which no driver can unroll a loop. The grid has only one axis.
  Value hidden(Value count) {
    Value one = call("get_num_groups", "j", b.getI64Type(), i32(1));
    return arith::MulIOp::create(b, arith::TruncIOp::create(b, b.getI32Type(), one), count);
  }

  Value thread() {
    Value first = arith::MulIOp::create(b, call("get_sub_group_id", "v", b.getI32Type(), {}),
                                        i32(target.getSubgroup()));
    return arith::AddIOp::create(b, first, call("get_sub_group_local_id", "v", b.getI32Type(), {}));
  }

  void beginEntry(func::FuncOp entry) override {
    exposeSubgroupNumber(entry);
    // Written out, a GEMM's steps look so short of registers that each load waits for the last.
    entry.walk([&](scf::ForOp loop) {
      b.setInsertionPoint(loop);
      if (loop.walk([](lane::MatrixOp) { return WalkResult::interrupt(); }).wasInterrupted())
        loop.setUpperBound(hidden(loop.getUpperBound()));
    });
  }

  /// IGC keeps what a subgroup shares in scalars, if it can see that the lanes agree.
  void exposeSubgroupNumber(func::FuncOp entry) {
    int64_t laneBits = llvm::Log2_64(target.getSubgroup());
    entry.walk([&](arith::ShRUIOp shift) {
      APInt by;
      if (!shift.getLhs().getDefiningOp<lane::ThreadOp>() ||
          !matchPattern(shift.getRhs(), m_ConstantInt(&by)) || by.slt(laneBits))
        return;
      b.setInsertionPoint(shift);
      shift->setOperands(
          {call("get_sub_group_id", "v", b.getI32Type(), {}), i32(by.getSExtValue() - laneBits)});
    });
  }

  Values loadBlock(lane::BlockLoadOp op) {
    int64_t count = op.getNumResults() * 4 / op.getScale();
    bool isShort = op.getScale() == 2;
    Type element = b.getIntegerType(8 * op.getScale());
    unsigned space = cast<LLVM::LLVMPointerType>(op.getPointer().getType()).getAddressSpace();
    // The back end learns what a pointer points to from the offset that is added to it.
    if (matchPattern(op.getOffset(), m_Zero()) && op.getDisplacement() == 0)
      op.getOffsetMutable().set(arith::SubIOp::create(b, hidden(i32(1)), i32(1)));
    Value block = call(fmt::format("intel_sub_group_block_read{}{}", isShort ? "_us" : "", count),
                       fmt::format("PU3AS{}K{}", space, isShort ? "t" : "j"),
                       VectorType::get(count, element), addressOf(op));
    Type words = VectorType::get(op.getNumResults(), op.getResult(0).getType());
    return toScalars(b.createOrFold<LLVM::BitcastOp>(words, block));
  }

  Values loadRows(lane::RowsLoadOp op) {
    Type words = VectorType::get(op.getNumResults(), b.getI32Type());
    Value place;
    {
      OpBuilder::InsertionGuard restore(b);
      b.setInsertionPointToStart(&op->getParentOfType<func::FuncOp>().front());
      place = LLVM::AllocaOp::create(b, b.getType<LLVM::LLVMPointerType>(), words, i32(1));
    }
    call("intel_sub_group_2d_block_read_transpose_32b_16r8x1c", "PU3AS1viiiDv2_iPj", nullptr,
         {op.getPointer(), i32(op.getRowBytes()), op.getRows(), op.getPitch(),
          toVector({op.getWord(), i32(0)}), place});
    return toScalars(LLVM::LoadOp::create(b, words, place));
  }

  /// Of a word, since for anything shorter IGC first asks how it is aligned.
  Values prefetch(lane::PrefetchOp op) {
    call("prefetch", "PU3AS1Kjm", nullptr, {addressOf(op), arith::ConstantIntOp::create(b, 1, 64)});
    return {};
  }

  Value roundPair(lane::RoundPairOp op) {
    Value pair = call("intel_convert_bfloat162_as_ushort2", "Dv2_f",
                      VectorType::get(2, b.getI16Type()), toVector({op.getLow(), op.getHigh()}));
    return LLVM::BitcastOp::create(b, b.getI32Type(), pair);
  }

  Value shuffle(lane::ShuffleOp op) {
    bool isUniform = matchPattern(op.getSource(), m_Constant());
    return exchange(isUniform ? "sub_group_broadcast" : "sub_group_shuffle", op.getValue(),
                    op.getSource());
  }

  /// OpenCL promises nothing of its native_ functions, so these are the ones with an error bound.
  Value approximate(lane::ApproximateOp op) {
    Value x = op.getValue();
    switch (op.getFunction()) {
    case lane::Approximation::Exp2:
      return math::Exp2Op::create(b, x);
    case lane::Approximation::Rsqrt:
      return call("rsqrt", "f", x.getType(), x);
    case lane::Approximation::Sqrt:
      return math::SqrtOp::create(b, x);
    case lane::Approximation::Saturate:
      return arith::MinNumFOp::create(b, arith::MaxNumFOp::create(b, x, f32(0)), f32(1));
    default:
      return arith::DivFOp::create(b, f32(1), x);
    }
  }

  /// The device's division may be 2.5 ulps out. One correction makes an exact quotient exact.
  Value divide(arith::DivFOp op) {
    Value rough = arith::DivFOp::create(b, op.getLhs(), op.getRhs());
    Value excess =
        math::FmaOp::create(b, arith::NegFOp::create(b, rough), op.getRhs(), op.getLhs());
    Value fine = arith::AddFOp::create(b, rough, arith::DivFOp::create(b, excess, op.getRhs()));
    Value improves =
        arith::CmpFOp::create(b, arith::CmpFPredicate::OLT, math::AbsFOp::create(b, excess),
                              math::AbsFOp::create(b, op.getLhs()));
    return arith::SelectOp::create(b, improves, fine, rough);
  }

  /// The device's root may be 3 ulps out. One correction makes the root of a square exact.
  Value root(Value x) {
    Value rough = math::SqrtOp::create(b, x);
    Value excess = math::FmaOp::create(b, arith::NegFOp::create(b, rough), rough, x);
    Value slope = arith::DivFOp::create(b, f32(1), arith::AddFOp::create(b, rough, rough));
    Value improves =
        arith::CmpFOp::create(b, arith::CmpFPredicate::OLT, math::AbsFOp::create(b, excess), x);
    return arith::SelectOp::create(b, improves, math::FmaOp::create(b, excess, slope, rough),
                                   rough);
  }

  Value halfOf(Value word, bool isHigh) {
    Value bits = isHigh ? Value(arith::AndIOp::create(b, word, i32(-65536)))
                        : arith::ShLIOp::create(b, word, i32(16));
    return arith::BitcastOp::create(b, b.getF32Type(), bits);
  }

  /// The tile as SPV_INTEL_subgroup_matrix_multiply_accumulate defines it: row m of the weights
  /// has its term k in element m of lane k. Written out in full, it would take drivers minutes to
  /// compile, so a loop takes one word of terms at a time.
  Values emulateMatrix(lane::MatrixOp op) {
    size_t rows = op.getSums().size();
    Values state(op.getSums());
    llvm::append_range(state, op.getTerms());
    auto round = [&](OpBuilder &inner, Location, Value first, ValueRange carried) {
      OpBuilder::InsertionGuard restore(b);
      b.setInsertionPointToEnd(inner.getInsertionBlock());
      Values next(carried);
      for (bool isSecond : {false, true}) {
        Value lane = isSecond ? arith::AddIOp::create(b, first, i32(1)) : first;
        Value term = halfOf(carried[rows], isSecond);
        for (size_t m = 0; m < rows; m += 2) {
          Value pair = exchange("sub_group_broadcast", op.getWeights()[m / 2], lane);
          next[m] = math::FmaOp::create(b, halfOf(pair, false), term, next[m]);
          next[m + 1] = math::FmaOp::create(b, halfOf(pair, true), term, next[m + 1]);
        }
      }
      std::rotate(next.begin() + rows, next.begin() + rows + 1, next.end());
      scf::YieldOp::create(b, next);
    };
    auto loop =
        scf::ForOp::create(b, i32(0), hidden(i32(target.getSubgroup())), i32(2), state, round);
    return {loop.result_begin(), loop.result_begin() + static_cast<int64_t>(rows)};
  }

  Values matrix(lane::MatrixOp op) {
    if (target.has(plan::Feature::EmulatedMatrix))
      return emulateMatrix(op);
    Value weights =
        LLVM::BitcastOp::create(b, VectorType::get(8, b.getI16Type()), toVector(op.getWeights()));
    Value sums = toVector(op.getSums());
    return toScalars(call("intel_sub_group_bf16_bf16_matrix_mad_k16", "Dv8_sDv8_iDv8_f",
                          sums.getType(), {weights, toVector(op.getTerms()), sums}));
  }

  Value lowerValue(Operation *any) {
    Type word = b.getI32Type();
    return TypeSwitch<Operation *, Value>(any)
        .Case([&](lane::ThreadOp) { return thread(); })
        .Case([&](lane::GroupOp) {
          return arith::TruncIOp::create(b, word,
                                         call("get_group_id", "j", b.getI64Type(), i32(0)));
        })
        .Case([&](lane::ShuffleOp op) { return shuffle(op); })
        .Case([&](lane::ButterflyOp op) {
          return exchange("sub_group_shuffle_xor", op.getValue(), i32(op.getDistance()));
        })
        .Case([&](lane::ExtremeOp op) {
          return call(op.getLargest() ? "sub_group_reduce_max" : "sub_group_reduce_min", "i", word,
                      op.getValue());
        })
        .Case([&](lane::AnyOp op) {
          Value most = call("sub_group_reduce_max", "i", word,
                            {arith::ExtUIOp::create(b, word, op.getValue())});
          return arith::CmpIOp::create(b, arith::CmpIPredicate::ne, most, i32(0));
        })
        .Case([&](lane::ApproximateOp op) { return approximate(op); })
        .Case([&](lane::RoundPairOp op) { return roundPair(op); })
        .Case([&](arith::DivFOp op) { return divide(op); })
        .Case([&](math::SqrtOp op) { return root(op.getOperand()); })
        .Default([](Operation *) { return nullptr; });
  }

  StringRef groupScope() const override { return "workgroup"; }

  std::optional<Values> lowerPrimitive(Operation *op) override {
    if (auto tile = dyn_cast<lane::MatrixOp>(op))
      return matrix(tile);
    if (auto load = dyn_cast<lane::BlockLoadOp>(op))
      return loadBlock(load);
    if (auto load = dyn_cast<lane::RowsLoadOp>(op))
      return loadRows(load);
    if (auto hint = dyn_cast<lane::PrefetchOp>(op))
      return prefetch(hint);
    if (auto barrier = dyn_cast<lane::BarrierOp>(op)) {
      constexpr int64_t localFence = 1;
      constexpr int64_t globalFence = 2;
      call(barrier.getWholeGroup() ? "barrier" : "sub_group_barrier", "j", nullptr,
           i32(localFence | (barrier.getGlobal() ? globalFence : 0)));
      return Values();
    }
    if (Value value = lowerValue(op))
      return Values{value};
    return std::nullopt;
  }

  plan::TargetAttr target;
  llvm::StringMap<LLVM::LLVMFuncOp> builtins;
};

struct LaneToXpu : impl::LaneToXpuBase<LaneToXpu> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk([](ModuleOp module) { XpuLowering(module).run(); });
  }
};

} // namespace
} // namespace kgen::codegen
