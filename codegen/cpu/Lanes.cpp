#include "codegen/cpu/Lanes.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace kgen::codegen::cpu {

Value LaneBuilder::spread(Value value) {
  if (isVarying(value))
    return value;
  VectorType type = vectorOf(value.getType());
  if (Attribute constant; matchPattern(value, m_Constant(&constant)))
    return arith::ConstantOp::create(*this, DenseElementsAttr::get(type, constant));
  return vector::BroadcastOp::create(*this, type, value);
}

Value LaneBuilder::extract(Value value, int64_t lane) {
  return isVarying(value) ? createOrFold<vector::ExtractOp>(value, lane) : value;
}

Value LaneBuilder::extractFromMemory(Value value, Value lane) {
  Type type = getElementTypeOrSelf(value);
  Value &copy = copiesInMemory[value];
  if (!copy) {
    InsertionGuard restore(*this);
    setInsertionPointToStart(entryBlock);
    copy = LLVM::AllocaOp::create(*this, getType<LLVM::LLVMPointerType>(), value.getType(),
                                  arith::ConstantIntOp::create(*this, 1, 64));
    setInsertionPointAfterValue(value);
    LLVM::StoreOp::create(*this, value, copy);
  }
  return LLVM::LoadOp::create(*this, type,
                              LLVM::GEPOp::create(*this, copy.getType(), type, copy, lane));
}

Value LaneBuilder::extractFromMemory(Value value, int64_t lane) {
  if (!isVarying(value) || numbersOf(value) || value.getDefiningOp<vector::BroadcastOp>() ||
      !getElementTypeOrSelf(value).isInteger())
    return extract(value, lane);
  return extractFromMemory(value, arith::ConstantIntOp::create(*this, lane, 64));
}

void LaneBuilder::discard(Operation *op) {
  copiesInMemory.clear();
  op->erase();
}

Value LaneBuilder::shuffle(Value first, Value second, ArrayRef<int64_t> sources) {
  return LLVM::ShuffleVectorOp::create(*this, first, second, SmallVector<int32_t>(sources));
}

std::optional<Numbers> LaneBuilder::numbersOf(Value value) const {
  if (APInt number; matchPattern(value, m_ConstantInt(&number)))
    return Numbers(width, number.getSExtValue());
  DenseIntElementsAttr each;
  if (!matchPattern(value, m_Constant(&each)))
    return std::nullopt;
  return llvm::map_to_vector<16>(each, [](const APInt &number) { return number.getSExtValue(); });
}

std::optional<Staggered> LaneBuilder::staggered(Value value) {
  if (std::optional<Numbers> numbers = numbersOf(value))
    return Staggered{nullptr, *numbers};
  if (!isVarying(value))
    return Staggered{value, Numbers(width, 0)};
  if (auto broadcast = value.getDefiningOp<vector::BroadcastOp>())
    return staggered(broadcast.getSource());
  // Only an index's own additions are sure not to wrap.
  auto sum = value.getDefiningOp<arith::AddIOp>();
  if (!sum || sum.getOverflowFlags() == arith::IntegerOverflowFlags::none)
    return std::nullopt;
  std::optional<Staggered> left = staggered(sum.getLhs());
  std::optional<Staggered> right = left ? staggered(sum.getRhs()) : std::nullopt;
  if (!left || !right)
    return std::nullopt;
  for (auto [offset, more] : llvm::zip(left->offsets, right->offsets))
    offset += more;
  if (left->shared && right->shared)
    left->shared =
        arith::AddIOp::create(*this, left->shared, right->shared, sum.getOverflowFlags());
  else if (right->shared)
    left->shared = right->shared;
  return left;
}

Value LaneBuilder::advance(Value pointer, Value count, int64_t scale) {
  if (!count || matchPattern(count, m_Zero()))
    return pointer;
  Type type =
      isVarying(count) && !isVarying(pointer) ? vectorOf(pointer.getType()) : pointer.getType();
  // Offsets are never negative.
  if (count.getType().isInteger(32))
    count = arith::ExtUIOp::create(*this, getI64Type(), count);
  return LLVM::GEPOp::create(*this, type, getIntegerType(8 * scale), pointer, count);
}

Value LaneBuilder::pointerAt(const Address &address, Value pointer, Value offset, int64_t further) {
  Value bytes =
      arith::ConstantIntOp::create(*this, address.displacement * address.scale + further, 64);
  return advance(advance(pointer, offset, address.scale), bytes, 1);
}

Value LaneBuilder::firstPointer(const Address &address) {
  return pointerAt(address, extract(address.pointer, 0), extract(address.offset, 0));
}

Value LaneBuilder::lanePointer(const Address &address, int64_t lane, int64_t further) {
  return pointerAt(address, extractFromMemory(address.pointer, lane),
                   extractFromMemory(address.offset, lane), further);
}

Value LaneBuilder::concatenate(Values parts) {
  for (; parts.size() > 1; parts.truncate(parts.size() / 2)) {
    int64_t length = cast<VectorType>(parts.front().getType()).getNumElements();
    for (size_t i = 0; i < parts.size() / 2; ++i)
      parts[i] = shuffle(parts[2 * i], parts[2 * i + 1], llvm::to_vector(llvm::seq(2 * length)));
  }
  return parts.front();
}

/// One load covers all that the lanes want. Nothing if they are too far apart for that.
Values LaneBuilder::loadSpan(const Address &address, const Staggered &offset, Type type,
                             int64_t count) {
  int64_t bytes = lane::bytesOf(type);
  int64_t first = *llvm::min_element(offset.offsets);
  Numbers sources;
  for (int64_t each : offset.offsets)
    sources.push_back((each - first) * address.scale / bytes);
  int64_t span = *llvm::max_element(sources) + count;
  if (span > 4 * width)
    return {};
  Value start = pointerAt(address, address.pointer, offset.shared, first * address.scale);
  Values values;
  if (span == count) {
    for (int64_t i = 0; i < count; ++i)
      values.push_back(LLVM::LoadOp::create(
          *this, type, advance(start, arith::ConstantIntOp::create(*this, i, 64), bytes), 1));
    return values;
  }
  Value all = LLVM::LoadOp::create(*this, VectorType::get(span, type), start, 1);
  for (int64_t i = 0; i < count; ++i)
    values.push_back(
        shuffle(all, all, llvm::map_to_vector(sources, [&](int64_t s) { return s + i; })));
  return values;
}

/// Each lane's values arrive side by side, and are transposed within blocks of that many lanes.
Values LaneBuilder::loadAndTranspose(const Address &address, Type type, int64_t count) {
  Values rows;
  for (int64_t row = 0; row < count; ++row) {
    Values blocks;
    for (int64_t lane = row; lane < width; lane += count)
      blocks.push_back(
          LLVM::LoadOp::create(*this, VectorType::get(count, type), lanePointer(address, lane), 1));
    rows.push_back(concatenate(blocks));
  }
  for (int64_t round = 1; round < count; round *= 2) {
    Values next;
    for (int64_t parity : {0, 1}) {
      Numbers sources;
      for (int64_t lane = 0; lane < width; ++lane) {
        int64_t place = 2 * (lane % count) + parity;
        sources.push_back(lane / count * count + place % count + place / count * width);
      }
      for (int64_t row = 0; row < count; row += 2)
        next.push_back(shuffle(rows[row], rows[row + 1], sources));
    }
    rows = next;
  }
  return rows;
}

Values LaneBuilder::load(const Address &address, Type type, int64_t count) {
  if (!isVarying(address.pointer))
    if (std::optional<Staggered> offset = staggered(address.offset))
      if (Values values = loadSpan(address, *offset, type, count); !values.empty())
        return values;
  if (count > 1)
    return loadAndTranspose(address, type, count);
  // Current cores run a gather slower than the loads that it stands for.
  Values each;
  for (int64_t lane = 0; lane < width; ++lane)
    each.push_back(LLVM::LoadOp::create(*this, type, lanePointer(address, lane), 1));
  return {vector::FromElementsOp::create(*this, vectorOf(type), each)};
}

void LaneBuilder::prefetch(const Address &address, bool soon) {
  constexpr uint32_t firstLevel = 3;
  constexpr uint32_t secondLevel = 2;
  LLVM::Prefetch::create(*this, firstPointer(address), 0, soon ? firstLevel : secondLevel, 1);
}

bool LaneBuilder::mayHold(Value mask, int64_t lane) const {
  if (auto both = mask.getDefiningOp<arith::AndIOp>())
    return mayHold(both.getLhs(), lane) && mayHold(both.getRhs(), lane);
  std::optional<Numbers> known = numbersOf(mask);
  return !known || (*known)[lane] != 0;
}

void LaneBuilder::guard(Value mask) {
  if (!matchPattern(mask, m_One()))
    setInsertionPoint(scf::IfOp::create(*this, mask).thenYield());
}

/// The instruction needs an address that is aligned to its width. Others take the usual store.
void LaneBuilder::stream(Value data, Value pointer) {
  auto type = cast<VectorType>(data.getType());
  int64_t bytes = type.getNumElements() * lane::bytesOf(type.getElementType());
  if (bytes >= 16 && llvm::isPowerOf2_64(bytes)) {
    int64_t alignment = std::min(bytes, 4 * width);
    Value excess =
        arith::AndIOp::create(*this, LLVM::PtrToIntOp::create(*this, getI64Type(), pointer),
                              arith::ConstantIntOp::create(*this, alignment - 1, 64));
    Value isAligned = arith::CmpIOp::create(*this, arith::CmpIPredicate::eq, excess,
                                            arith::ConstantIntOp::create(*this, 0, 64));
    auto branch = scf::IfOp::create(*this, isAligned, true);
    setInsertionPoint(branch.thenYield());
    LLVM::StoreOp::create(*this, data, pointer, alignment).setNontemporal(true);
    setInsertionPoint(branch.elseYield());
  }
  LLVM::StoreOp::create(*this, data, pointer, 1);
}

/// Stores at once what the lanes hold, if that leaves no gap.
bool LaneBuilder::storeSpan(const Address &address, const Staggered &offset, const Values &values,
                            Value mask) {
  Type type = getElementTypeOrSelf(values.front());
  std::optional<Numbers> known = numbersOf(mask);
  int64_t first = *llvm::min_element(offset.offsets);
  std::map<int64_t, int64_t> sourceAt;
  bool overlaps = false;
  for (int64_t lane = 0; lane < width; ++lane) {
    if (!mayHold(mask, lane))
      continue;
    int64_t place = (offset.offsets[lane] - first) * address.scale / lane::bytesOf(type);
    for (int64_t i = 0; i < std::ssize(values); ++i)
      overlaps |= !sourceAt.try_emplace(place + i, i * width + lane).second;
  }
  // One lane stands for those that share its place, which it cannot if their masks may differ.
  if (overlaps && !known && isVarying(mask))
    return false;
  if (sourceAt.empty() || sourceAt.rbegin()->first + 1 != std::ssize(sourceAt))
    return sourceAt.empty();

  Numbers sources(llvm::make_second_range(sourceAt).begin(),
                  llvm::make_second_range(sourceAt).end());
  Value start = pointerAt(address, address.pointer, offset.shared, first * address.scale);
  Value all =
      concatenate(llvm::map_to_vector<4>(values, [&](Value value) { return spread(value); }));
  Value data = shuffle(all, all, sources);
  for (int64_t &source : sources)
    source %= width;
  if (known || !isVarying(mask) || llvm::all_equal(sources)) {
    if (!known)
      guard(extract(mask, sources.front()));
    if (address.streams)
      stream(data, start);
    else
      LLVM::StoreOp::create(*this, data, start, 1);
  } else {
    LLVM::MaskedStoreOp::create(*this, data, start, shuffle(mask, mask, sources), 1);
  }
  return true;
}

void LaneBuilder::store(const Address &address, const Values &values, Value mask) {
  InsertionGuard restore(*this);
  if (!isVarying(address.pointer))
    if (std::optional<Staggered> offset = staggered(address.offset))
      if (storeSpan(address, *offset, values, mask))
        return;
  int64_t bytes = lane::bytesOf(getElementTypeOrSelf(values.front()));
  for (int64_t lane = 0; lane < width; ++lane) {
    InsertionGuard outsideMask(*this);
    guard(extract(mask, lane));
    for (int64_t i = 0; i < std::ssize(values); ++i)
      LLVM::StoreOp::create(*this, extract(values[i], lane), lanePointer(address, lane, i * bytes),
                            1);
  }
}

void LaneBuilder::accumulate(const Address &address, Value value, Value mask) {
  for (int64_t lane = 0; lane < width; ++lane) {
    InsertionGuard outsideMask(*this);
    guard(extract(mask, lane));
    Value pointer = lanePointer(address, lane, 0), term = extract(value, lane);
    Value old = LLVM::LoadOp::create(*this, term.getType(), pointer, 1);
    LLVM::StoreOp::create(*this, arith::AddIOp::create(*this, old, term), pointer, 1);
  }
}

} // namespace kgen::codegen::cpu
