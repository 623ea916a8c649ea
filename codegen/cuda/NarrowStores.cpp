#include "codegen/cuda/NarrowStores.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace kgen::codegen {
namespace {

/// The casts from wider floats whose low bits may be all that the store takes.
void findFloats(StoreInst &store, SetVector<Instruction *> &found) {
  unsigned stored = store.getValueOperand()->getType()->getScalarSizeInBits();
  SetVector<Value *> sources;
  sources.insert(store.getValueOperand());
  for (size_t next = 0; next < sources.size(); ++next) {
    auto *source = dyn_cast<Instruction>(sources[next]);
    if (isa_and_nonnull<TruncInst, ZExtInst, SExtInst, SelectInst, PHINode, FreezeInst>(source))
      sources.insert_range(source->operand_values());
    else if (auto *cast = dyn_cast_or_null<BitCastInst>(source);
             cast && cast->getSrcTy()->isFloatingPointTy() &&
             cast->getDestTy()->getScalarSizeInBits() > stored)
      found.insert(cast);
  }
}

void passThroughMove(Instruction *bits) {
  Type *type = bits->getType();
  bool isWord = type->isIntegerTy(32);
  InlineAsm *move = InlineAsm::get(FunctionType::get(type, type, false),
                                   isWord ? "mov.b32 $0, $1;" : "mov.b16 $0, $1;",
                                   isWord ? "=r,r" : "=h,h", false);
  CallInst *moved = IRBuilder<>(bits->getNextNode()).CreateCall(move, bits);
  bits->replaceUsesWithIf(moved, [&](Use &use) { return use.getUser() != moved; });
}

} // namespace

void guardNarrowStores(Function &entry) {
  SetVector<Instruction *> floats;
  for (Instruction &instruction : instructions(entry))
    if (auto *store = dyn_cast<StoreInst>(&instruction);
        store && store->getValueOperand()->getType()->isIntegerTy())
      findFloats(*store, floats);
  for (Instruction *bits : floats)
    passThroughMove(bits);
}

} // namespace kgen::codegen
