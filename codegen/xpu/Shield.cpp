// Each repair uses a zero that IGC cannot know. A constant made from it costs an instruction for
// each thread, and any other value one for each use. docs/xpu.md lists the rewrites.
#include "codegen/xpu/Shield.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kgen::codegen {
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

/// The values that IGC may find a way to compute in fewer than 32 bits: those made from something
/// loaded, or from a condition.
DenseSet<Value *> findNarrowable(Function &entry) {
  SetVector<Value *> found;
  for (Instruction &op : instructions(entry))
    if (isa<LoadInst>(op) || match(&op, m_Select(m_Value(), m_Constant(), m_Constant())) ||
        (isa<CastInst>(op) && op.getOperand(0)->getType()->isIntegerTy(1)))
      found.insert(&op);
  for (size_t next = 0; next < found.size(); ++next)
    for (User *user : found[next]->users())
      if (!user->getType()->isPointerTy())
        found.insert(user);
  return {found.begin(), found.end()};
}

bool isWidenedAgain(const Value &half) {
  return any_of(half.users(), [](const User *user) {
    return isa<FPExtInst>(user) || (isa<CastInst>(user) && isWidenedAgain(*user));
  });
}

class Shield {
public:
  explicit Shield(Function &entry)
      : entry(entry), start(&entry.front(), entry.front().begin()),
        narrowable(findNarrowable(entry)) {}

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
    IRBuilder<> after(op.getParent(), *op.getInsertionPointAfterDef());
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

  /// IGC takes i and i + 1 for neighbours and joins their accesses, even if the sum may wrap.
  void hideIndex(GetElementPtrInst &address) {
    Value *index = address.getOperand(1);
    if (!narrowable.erase(index))
      return;
    if (auto *widening = dyn_cast<CastInst>(index);
        widening && widening->getSrcTy()->isIntegerTy(32))
      hideOperand(*widening, 0);
    else
      hideResult(*cast<Instruction>(index));
  }

  void repair(Instruction &op) {
    const DataLayout &layout = entry.getDataLayout();
    if (auto *compare = dyn_cast<FCmpInst>(&op)) {
      hideComparedConstants(*compare);
    } else if (auto *address = dyn_cast<GetElementPtrInst>(&op)) {
      hideIndex(*address);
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

  Function &entry;
  IRBuilder<> start;
  DenseSet<Value *> narrowable;
  Value *unknownZero = nullptr;
  DenseMap<Value *, Value *> constants;
};

} // namespace

void shieldFromRewrites(Function &entry) { Shield(entry).run(); }

} // namespace kgen::codegen
