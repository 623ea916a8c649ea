// Each repair uses a zero that IGC cannot know. A constant made from it costs an instruction for
// each thread, and any other value one for each use. docs/xpu.md lists the rewrites.
#include "codegen/xpu/Shield.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kgen {
namespace {

bool isReciprocal(Value *value) { return match(value, m_FDiv(m_FPOne(), m_Value())); }

bool isReciprocalRoot(Instruction &op) {
  if (auto *call = dyn_cast<CallInst>(&op))
    return call->getCalledFunction()->getName() == "_Z5rsqrtf";
  return match(&op, m_FDiv(m_FPOne(), m_Sqrt(m_Value())));
}

/// Whether `value` is made of at most a byte of something loaded.
bool isLoadedByte(Value *value, const DataLayout &layout) {
  constexpr unsigned signAndByte = 9;
  if (ComputeMaxSignificantBits(value, layout) > signAndByte)
    return false;
  while (auto *op = dyn_cast<Instruction>(value)) {
    if (!op->isCast() && !op->isShift() && !op->isBitwiseLogicOp() && !isa<ExtractElementInst>(op))
      break;
    value = op->getOperand(0);
  }
  return isa<LoadInst>(value);
}

class Shield {
public:
  explicit Shield(Function &entry) : entry(entry), start(&entry.front(), entry.front().begin()) {}

  void run() {
    for (Instruction *op : to_vector(make_pointer_range(instructions(entry))))
      repair(*op);
  }

private:
  /// The grid has one axis, so the group's place on the second is 0.
  Value *zero() {
    if (!unknownZero) {
      FunctionCallee groupId = entry.getParent()->getOrInsertFunction(
          "_Z12get_group_idj", start.getInt64Ty(), start.getInt32Ty());
      CallInst *call = start.CreateCall(groupId, start.getInt32(1));
      call->setCallingConv(CallingConv::SPIR_FUNC);
      unknownZero = call;
    }
    return unknownZero;
  }

  Value *hide(IRBuilder<> &b, Value *value) {
    Type *bits = b.getIntNTy(value->getType()->getScalarSizeInBits());
    Value *same = b.CreateXor(b.CreateBitCast(value, bits), start.CreateTrunc(zero(), bits));
    return b.CreateBitCast(same, value->getType());
  }

  void hideOperand(Instruction &op, unsigned index) {
    Value *value = op.getOperand(index);
    IRBuilder<> here(&op);
    op.setOperand(index, isa<Constant>(value) ? hiddenConstant(value) : hide(here, value));
  }

  Value *hiddenConstant(Value *constant) {
    Value *&hidden = constants[constant];
    return hidden ? hidden : hidden = hide(start, constant);
  }

  void hideResult(Instruction &op) {
    SmallVector<Use *> uses(make_pointer_range(op.uses()));
    IRBuilder<> after(op.getNextNode());
    Value *hidden = hide(after, &op);
    for (Use *use : uses)
      use->set(hidden);
  }

  /// With a constant in sight, IGC saturates, takes magnitudes and moves terms across comparisons.
  void hideComparedConstants(FCmpInst &compare) {
    for (unsigned side : {0, 1}) {
      Value *constant = compare.getOperand(side);
      if (!isa<ConstantFP>(constant))
        continue;
      hideOperand(compare, side);
      // A choice between the two things compared is still one instruction.
      for (User *user : compare.users())
        if (isa<SelectInst>(user))
          user->replaceUsesOfWith(constant, hiddenConstant(constant));
    }
  }

  /// IGC cancels x * (1 / x). Adding -0 changes no product, and costs nothing.
  void hideProduct(Instruction &product) {
    IRBuilder<> here(&product);
    product.replaceAllUsesWith(
        here.CreateFMA(product.getOperand(0), product.getOperand(1),
                       hiddenConstant(ConstantFP::getNegativeZero(product.getType()))));
    product.eraseFromParent();
  }

  void repair(Instruction &op) {
    const DataLayout &layout = entry.getDataLayout();
    if (auto *compare = dyn_cast<FCmpInst>(&op)) {
      hideComparedConstants(*compare);
    } else if (match(&op, m_FSub(m_PosZeroFP(), m_Value()))) {
      hideOperand(op, 0); // It would become a negation, and give -0.
    } else if (op.getOpcode() == Instruction::FMul && any_of(op.operands(), isReciprocal)) {
      hideProduct(op);
    } else if (isReciprocalRoot(op)) {
      hideResult(op); // Where IGC vectorises this, it takes two instructions that round otherwise.
    } else if (isa<FPTruncInst>(op) && isWidenedAgain(op)) {
      hideResult(op); // IGC would compute in f32 throughout.
    } else if (isa<ICmpInst>(op) && isLoadedByte(op.getOperand(0), layout)) {
      hideOperand(op, 1); // IGC vectorises comparisons of bytes, and then makes only the first.
    }
  }

  static bool isWidenedAgain(const Value &half) {
    return any_of(half.users(), [](const User *user) {
      return isa<FPExtInst>(user) || (isa<CastInst>(user) && isWidenedAgain(*user));
    });
  }

  Function &entry;
  IRBuilder<> start;
  Value *unknownZero = nullptr;
  DenseMap<Value *, Value *> constants;
};

} // namespace

void shieldFromRewrites(Function &entry) { Shield(entry).run(); }

} // namespace kgen
