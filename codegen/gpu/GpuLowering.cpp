#include "codegen/gpu/GpuLowering.h"

#include "codegen/llvm/Translate.h"

using namespace mlir;

namespace kgen::codegen {
namespace {

/// Whether lanes may read what others of the same launch have stored.
bool hasGlobalBarrier(func::FuncOp entry) {
  auto isGlobal = [](lane::BarrierOp op) { return WalkResult(failure(op.getGlobal())); };
  return entry.walk(isGlobal).wasInterrupted();
}

void annotateArguments(func::FuncOp entry, bool readsStores) {
  Builder b(entry);
  for (BlockArgument argument : entry.getArguments()) {
    unsigned number = argument.getArgNumber();
    // A launch that starts early must not read ahead what the one before it still writes.
    bool waitsForInputs = entry->hasAttr(lane::waitsForInputsAttribute);
    bool isConstant = !waitsForInputs && entry.getArgAttr(number, lane::constantAttribute);
    bool waits = waitsForInputs || entry->hasAttr(lane::waitsForResultsAttribute);
    NamedAttrList facts;
    if (isa<LLVM::LLVMPointerType>(argument.getType()) && (isConstant || !(waits || readsStores)))
      facts.append(LLVM::LLVMDialect::getNoAliasAttrName(), b.getUnitAttr());
    if (isConstant)
      facts.append(LLVM::LLVMDialect::getReadonlyAttrName(), b.getUnitAttr());
    entry.setArgAttrs(number, facts.getDictionary(b.getContext()));
  }
}

} // namespace

void GpuLowering::run() {
  for (auto entry : llvm::to_vector(module.getOps<func::FuncOp>())) {
    bool readsStores = hasGlobalBarrier(entry);
    beginEntry(entry);
    SmallVector<Operation *> ops;
    entry.getBody().walk([&](Operation *op) { ops.push_back(op); });
    for (Operation *op : ops) {
      b.setInsertionPoint(op);
      if (std::optional<Values> results = lower(op)) {
        op->replaceAllUsesWith(*results);
        op->erase();
      }
    }

    annotateArguments(entry, readsStores);
  }
}

Value GpuLowering::i32(int64_t number) { return arith::ConstantIntOp::create(b, number, 32); }

Value GpuLowering::toVector(ValueRange values) {
  if (values.size() == 1)
    return values.front();
  Value vector =
      LLVM::UndefOp::create(b, VectorType::get(std::ssize(values), values.front().getType()));
  for (int64_t i = 0; i < std::ssize(values); ++i)
    vector = LLVM::InsertElementOp::create(b, vector, values[i], i32(i));
  return vector;
}

GpuLowering::Values GpuLowering::toScalars(Value vector) {
  auto type = dyn_cast<VectorType>(vector.getType());
  if (!type)
    return {vector};
  Values scalars;
  for (int64_t i = 0; i < type.getNumElements(); ++i)
    scalars.push_back(LLVM::ExtractElementOp::create(b, vector, i32(i)));
  return scalars;
}

std::optional<GpuLowering::Values> GpuLowering::lower(Operation *any) {
  return TypeSwitch<Operation *, std::optional<Values>>(any)
      .Case<lane::ScratchOp, lane::LoadOp, lane::StoreOp, lane::AccumulateOp>(
          [&](auto op) { return lower(op); })
      .Case([&](lane::AdvanceOp op) {
        return Values{offsetPointer(b, op.getPointer(), op.getCount(), op.getScale())};
      })
      .Case([&](lane::AddressOp op) {
        return Values{LLVM::PtrToIntOp::create(b, op.getType(), op.getPointer())};
      })
      .Default([&](Operation *op) { return lowerPrimitive(op); });
}

GpuLowering::Values GpuLowering::lower(lane::ScratchOp op) {
  auto atTop = OpBuilder::atBlockBegin(module.getBody());
  auto global = LLVM::GlobalOp::create(
      atTop, b.getLoc(), LLVM::LLVMArrayType::get(op.getElement(), op.getCount()), false,
      LLVM::Linkage::Internal, fmt::format("scratch{}", scratchArrays++), Attribute(), 16,
      cast<LLVM::LLVMPointerType>(op.getType()).getAddressSpace());
  return {LLVM::AddressOfOp::create(b, global)};
}

Value GpuLowering::addressAt(Value pointer, Value offset, int64_t displacement, int64_t scale) {
  Value moved = offsetPointer(b, pointer, offset, scale);
  return offsetPointer(b, moved, arith::ConstantIntOp::create(b, displacement, 64), scale);
}

GpuLowering::Values GpuLowering::lower(lane::LoadOp op) {
  Type element = op.getResult(0).getType();
  int64_t count = op.getNumResults();
  Type type = count == 1 ? element : VectorType::get(count, element);
  return toScalars(LLVM::LoadOp::create(b, type, addressOf(op), count * lane::bytesOf(element)));
}

GpuLowering::Values GpuLowering::lower(lane::StoreOp op) {
  if (!matchPattern(op.getMask(), m_One())) {
    if (!lastGuard || op->getPrevNode() != lastGuard || lastGuard.getCondition() != op.getMask())
      lastGuard = scf::IfOp::create(b, op.getMask());
    b.setInsertionPoint(lastGuard.thenYield());
  }
  ValueRange values = op.getValues();
  LLVM::StoreOp::create(b, toVector(values), addressOf(op),
                        values.size() * lane::bytesOf(values.front().getType()));
  return {};
}

Value GpuLowering::addAtomically(Value address, Value word) {
  return LLVM::AtomicRMWOp::create(b, LLVM::AtomicBinOp::add, address, word,
                                   LLVM::AtomicOrdering::monotonic, groupScope());
}

/// Local memory adds only words, so a long integer's low word passes its carry on.
GpuLowering::Values GpuLowering::lower(lane::AccumulateOp op) {
  b.setInsertionPoint(scf::IfOp::create(b, op.getMask()).thenYield());
  Value address = addressOf(op), value = op.getValue();
  Type word = b.getI32Type();
  if (value.getType() == word) {
    addAtomically(address, value);
    return {};
  }
  Value low = arith::TruncIOp::create(b, word, value);
  Value sum = arith::AddIOp::create(b, addAtomically(address, low), low);
  Value carry = arith::ExtUIOp::create(
      b, word, arith::CmpIOp::create(b, arith::CmpIPredicate::ult, sum, low));
  Value upper = arith::ShRUIOp::create(b, value, arith::ConstantIntOp::create(b, 32, 64));
  Value high = arith::AddIOp::create(b, arith::TruncIOp::create(b, word, upper), carry);
  Value isAny = arith::CmpIOp::create(b, arith::CmpIPredicate::ne, high, i32(0));
  b.setInsertionPoint(scf::IfOp::create(b, isAny).thenYield());
  addAtomically(offsetPointer(b, address, i32(1), 4), high);
  return {};
}

} // namespace kgen::codegen
