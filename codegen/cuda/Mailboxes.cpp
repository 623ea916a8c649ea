// LLVM has no intrinsic for some of these, and none that takes a predicate.
#include "codegen/cuda/Mailboxes.h"

#include "codegen/llvm/Dialects.h"
#include "codegen/llvm/Translate.h"

using namespace mlir;

namespace kgen::codegen {
namespace {

class MailboxLowering {
public:
  explicit MailboxLowering(ImplicitLocOpBuilder &b) : b(b) {}

  void lower(lane::OpenOp op) {
    Value thread = callIntrinsic(b, "llvm.nvvm.read.ptx.sreg.tid.x", b.getI32Type(), {})[0];
    Value opens = arith::CmpIOp::create(b, arith::CmpIPredicate::ult, thread, i32(op.getCount()));
    emit("@$0 mbarrier.init.shared::cta.b64 [$1], 1;",
         {opens, local(offsetPointer(b, op.getMailboxes(), thread, 8))});
    emit("fence.mbarrier_init.release.cluster;");
    emit("barrier.cluster.arrive.aligned;");
    emit("barrier.cluster.wait.aligned;");
  }

  void lower(lane::ExpectOp op) {
    emit("@$0 mbarrier.arrive.expect_tx.shared::cta.b64 _, [$1], $2;",
         {op.getMask(), local(op.getMailbox()), i32(op.getBytes())});
  }

  void lower(lane::CopyOp op) {
    SmallVector<Value> operands{op.getMask(), local(op.getTo()),
                                LLVM::PtrToIntOp::create(b, b.getI64Type(), op.getFrom()),
                                i32(op.getBytes()), local(op.getMailbox())};
    if (op.getLastUse())
      operands.push_back(
          emit("createpolicy.fractional.L2::evict_first.b64 $0, 1.0;", {}, b.getI64Type()));
    emit(fmt::format("@$0 cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes{} "
                     "[$1], [$2], $3, [$4]{};",
                     op.getLastUse() ? ".L2::cache_hint" : "", op.getLastUse() ? ", $5" : ""),
         operands);
  }

  void lower(lane::SendOp op) {
    auto remote = [&](Value pointer) {
      return emit("mapa.shared::cluster.u32 $0, $1, $2;", {local(pointer), op.getGroup()},
                  b.getI32Type());
    };
    SmallVector<Value> operands{op.getMask(), remote(op.getTo()), remote(op.getMailbox())};
    llvm::append_range(operands, op.getValues());
    emit("@$0 st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 "
         "[$1], {$3, $4, $5, $6}, [$2];",
         operands);
  }

  void lower(lane::ReleaseOp) { emit("fence.acq_rel.cluster;"); }

  void lower(lane::ReceiveOp op) {
    emit(fmt::format("{{ .reg .pred full; again: mbarrier.try_wait.parity{}.shared::cta.b64 full, "
                     "[$0], $1; @!full bra again; }}",
                     op.getAcquires() ? ".acquire.cluster" : ""),
         {local(op.getMailbox()), op.getParity()});
  }

private:
  Value i32(int64_t number) { return arith::ConstantIntOp::create(b, number, 32); }
  Value local(Value pointer) { return LLVM::PtrToIntOp::create(b, b.getI32Type(), pointer); }

  /// One with no result is kept in order with every access to memory.
  Value emit(StringRef text, ValueRange operands = {}, Type result = nullptr) {
    SmallVector<StringRef> constraints;
    if (result)
      constraints.push_back(result.isInteger(64) ? "=l" : "=r");
    for (Type type : operands.getTypes())
      constraints.push_back(type.isF32()         ? "f"
                            : type.isInteger(1)  ? "b"
                            : type.isInteger(64) ? "l"
                                                 : "r");
    if (!result)
      constraints.push_back("~{memory}");
    return LLVM::InlineAsmOp::create(b, result, operands, text, llvm::join(constraints, ","),
                                     !result, false, LLVM::TailCallKind::None, nullptr, nullptr)
        .getRes();
  }

  ImplicitLocOpBuilder &b;
};

} // namespace

bool lowerMailboxOp(ImplicitLocOpBuilder &b, Operation *any) {
  return TypeSwitch<Operation *, bool>(any)
      .Case<lane::OpenOp, lane::ExpectOp, lane::CopyOp, lane::SendOp, lane::ReleaseOp,
            lane::ReceiveOp>([&](auto op) {
        MailboxLowering(b).lower(op);
        return true;
      })
      .Default([](Operation *) { return false; });
}

} // namespace kgen::codegen
