#include "codegen/cpu/Extensions.h"

#include "codegen/llvm/Translate.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace kgen::codegen::cpu {

Value roundPairs(LaneBuilder &b, Value low, Value high) {
  Value rounded = callIntrinsic(b, "llvm.x86.avx512bf16.cvtne2ps2bf16.512",
                                VectorType::get(2 * b.width, b.getBF16Type()),
                                {b.spread(high), b.spread(low)})[0];
  Value halves = LLVM::BitcastOp::create(b, VectorType::get(2 * b.width, b.getI16Type()), rounded);
  Numbers sources;
  for (int64_t lane = 0; lane < b.width; ++lane)
    sources.append({lane, lane + b.width});
  Value words =
      LLVM::BitcastOp::create(b, b.vectorOf(b.getI32Type()), b.shuffle(halves, halves, sources));
  return isVarying(low) || isVarying(high) ? words : b.extract(words, 0);
}

Value dotPairs(LaneBuilder &b, const Values &operands) {
  auto halvesOf = [&](Value words) -> Value {
    return LLVM::BitcastOp::create(b, VectorType::get(2 * b.width, b.getBF16Type()),
                                   b.spread(words));
  };
  Value sums = b.spread(operands[2]);
  return callIntrinsic(b, "llvm.x86.avx512bf16.dpbf16ps.512", sums.getType(),
                       {sums, halvesOf(operands[0]), halvesOf(operands[1])})[0];
}

Values lowerTileOp(LaneBuilder &b, Operation *any, const Values &operands) {
  Value rowBytes = arith::ConstantIntOp::create(b, 4 * b.width, 16);
  Values arguments{arith::ConstantIntOp::create(b, b.width, 16), rowBytes};
  auto addAddress = [&](auto op) {
    arguments.push_back(
        b.firstPointer({operands[0], operands[1], op.getDisplacement(), op.getScale()}));
    arguments.push_back(arith::ConstantIntOp::create(b, op.getPitch(), 64));
  };
  StringRef name = "tilezero";
  if (auto load = dyn_cast<lane::TileLoadOp>(any)) {
    name = "tileloadd64";
    addAddress(load);
  } else if (auto store = dyn_cast<lane::TileStoreOp>(any)) {
    name = "tilestored64";
    addAddress(store);
    arguments.push_back(operands.back());
  } else if (isa<lane::TileMultiplyOp>(any)) {
    name = "tdpbf16ps";
    arguments.push_back(rowBytes);
    arguments.append(operands);
  }
  SmallVector<Type> tiles(any->getNumResults(), b.getType<LLVM::LLVMX86AMXType>());
  return llvm::to_vector<4>(callIntrinsic(b, "llvm.x86." + name + ".internal", tiles, arguments));
}

} // namespace kgen::codegen::cpu
