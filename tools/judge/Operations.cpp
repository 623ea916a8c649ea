#include "tools/judge/Operations.h"

#include <cmath>
#include <numeric>

namespace kgen::interpreter {
namespace {

int64_t product(llvm::ArrayRef<int64_t> sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), int64_t{1}, std::multiplies<>());
}

template <bool Squared>
double term(Element a, Element b) {
  double value = a.real * b.real;
  return Squared ? value * value : value;
}

/// Four sums at once hide the latency of an addition.
template <bool Squared>
double dot(const Element *a, const Element *b, int64_t length) {
  double first = 0, second = 0, third = 0, fourth = 0;
  int64_t i = 0;
  for (; i + 4 <= length; i += 4) {
    first += term<Squared>(a[i], b[i]);
    second += term<Squared>(a[i + 1], b[i + 1]);
    third += term<Squared>(a[i + 2], b[i + 2]);
    fourth += term<Squared>(a[i + 3], b[i + 3]);
  }
  for (; i < length; ++i)
    first += term<Squared>(a[i], b[i]);
  return (first + second) + (third + fourth);
}

template <bool Squared>
Elements multiply(const Array &lhs, const Array &rhs, int64_t depth) {
  int64_t rows = lhs.size() / depth, columns = rhs.size() / depth;
  Elements result(rows * columns, Element::of(0.0)), leftScratch, rightScratch;
  for (int64_t i = 0; i < rows; ++i) {
    const Element *left = lhs.read(i * depth, depth, leftScratch);
    if (columns == 1) {
      result[i].real = dot<Squared>(left, rhs.read(0, depth, rightScratch), depth);
      continue;
    }
    Element *sums = &result[i * columns];
    for (int64_t k = 0; k < depth; ++k) {
      const Element *right = rhs.read(k * columns, columns, rightScratch);
      for (int64_t j = 0; j < columns; ++j)
        sums[j].real += term<Squared>(left[k], right[j]);
    }
  }
  return result;
}

} // namespace

Split::Split(llvm::ArrayRef<int64_t> shape, size_t axis)
    : Split(product(shape.take_front(axis)), shape[axis], product(shape.drop_front(axis + 1))) {}

Element combine(row::Combiner combiner, Kind kind, Element a, Element b) {
  if (combiner == row::Combiner::Sum)
    return kind == Kind::Float
               ? Element::of(a.real + b.real)
               : Element::of(static_cast<int64_t>(static_cast<uint64_t>(a.integer) + b.integer));
  bool wantsMax = combiner == row::Combiner::Max;
  if (kind != Kind::Float)
    return (a.integer > b.integer) == wantsMax ? a : b;
  return std::isnan(a.real) || (wantsMax ? a.real > b.real : a.real < b.real) ? a : b;
}

Elements map(row::Fn fn, Kind kind, llvm::ArrayRef<Array> operands) {
  constexpr int64_t chunkLength = 4096;
  Elements result(operands.front().size());
  std::array<Elements, 3> scratch;
  for (int64_t done = 0; done < std::ssize(result); done += chunkLength) {
    int64_t length = std::min(chunkLength, std::ssize(result) - done);
    llvm::SmallVector<const Element *, 3> chunks;
    for (auto [operand, buffer] : llvm::zip(operands, scratch))
      chunks.push_back(operand.read(done, length, buffer));
    applyElementwise(fn, kind, chunks, std::span(result).subspan(done, length));
  }
  return result;
}

Elements concat(row::ConcatOp op, llvm::ArrayRef<Array> operands) {
  int64_t outer = Split(row::shapeOf(op), op.getAxis()).outer;
  Elements result, scratch;
  result.reserve(row::sizeOf(op));
  for (int64_t i = 0; i < outer; ++i) {
    for (const Array &part : operands) {
      int64_t length = part.size() / outer;
      const Element *run = part.read(i * length, length, scratch);
      result.insert(result.end(), run, run + length);
    }
  }
  return result;
}

Elements gather(const Array &input, Kind kind, Split split, const Array &ids, bool idsPerRow) {
  Element missing = Element::of(int64_t{kind == Kind::Integer ? -1 : 0});
  int64_t count = idsPerRow ? ids.size() / split.outer : ids.size();
  Elements result(split.outer * count * split.inner, missing), scratch, idScratch;
  Element *next = result.data();
  for (int64_t i = 0; i < split.outer; ++i) {
    const Element *chosen = ids.read(idsPerRow ? i * count : 0, count, idScratch);
    for (int64_t j = 0; j < count; ++j, next += split.inner)
      if (int64_t id = chosen[j].integer; id >= 0 && id < split.length)
        std::copy_n(input.read((i * split.length + id) * split.inner, split.inner, scratch),
                    split.inner, next);
  }
  return result;
}

Elements reduce(row::Combiner combiner, const Array &input, Kind kind, Split split) {
  Elements result(split.outer * split.inner), scratch;
  int64_t stepsPerRead = std::max<int64_t>(1, 4096 / split.inner);
  for (int64_t i = 0; i < split.outer; ++i) {
    Element *totals = &result[i * split.inner];
    for (int64_t first = 0; first < split.length; first += stepsPerRead) {
      int64_t end = std::min(split.length, first + stepsPerRead);
      const Element *next = input.read((i * split.length + first) * split.inner,
                                       (end - first) * split.inner, scratch);
      for (int64_t k = first; k < end; ++k)
        for (int64_t j = 0; j < split.inner; ++j, ++next)
          totals[j] = k == 0 ? *next : combine(combiner, kind, totals[j], *next);
    }
  }
  return result;
}

Elements cumsum(const Array &input, Kind kind, Split split) {
  Elements result = input.copy();
  int64_t block = split.length * split.inner;
  for (int64_t first = 0; first < input.size(); first += block)
    for (int64_t at = first + split.inner; at < first + block; ++at)
      result[at] = combine(row::Combiner::Sum, kind, result[at - split.inner], result[at]);
  return result;
}

Elements matmul(row::MatmulOp op, const Array &lhs, const Array &rhs, bool squared) {
  int64_t depth = row::shapeOf(op.getLhs()).back();
  return squared ? multiply<true>(lhs, rhs, depth) : multiply<false>(lhs, rhs, depth);
}

Elements isIn(const Array &input, const Array &set, Kind kind) {
  // Adding 0.0 gives both zeros the same bits.
  auto keyOf = [kind](Element x) {
    return kind == Kind::Float ? std::bit_cast<int64_t>(x.real + 0.0) : x.integer;
  };
  Elements scratch;
  std::vector<int64_t> keys;
  for (Element member : set.all(scratch))
    if (kind != Kind::Float || !std::isnan(member.real))
      keys.push_back(keyOf(member));
  llvm::sort(keys);
  Elements result = input.copy();
  for (Element &x : result)
    x = Element::of(llvm::binary_search(keys, keyOf(x)));
  return result;
}

Elements kth(const Array &input, Kind kind, int64_t length, const Array &ranks,
             const Array &weights) {
  auto precedes = [kind](Element a, Element b) {
    return kind != Kind::Float ? a.integer > b.integer
                               : a.real > b.real || (std::isnan(b.real) && !std::isnan(a.real));
  };
  Elements result = ranks.copy(), scratch, weightScratch;
  for (int64_t row = 0; row < std::ssize(result); ++row) {
    const Element *x = input.read(row * length, length, scratch);
    std::vector<int64_t> order(length);
    std::iota(order.begin(), order.end(), 0);
    llvm::sort(order, [&](int64_t a, int64_t b) { return precedes(x[a], x[b]); });
    int64_t taken = 0;
    if (weights.size() == 0) {
      taken = result[row].integer;
    } else {
      const Element *w = weights.read(row * length, length, weightScratch);
      double share = result[row].real, total = w[order[taken++]].real;
      while (taken < length && !(share < 1 && total >= share))
        total += w[order[taken++]].real;
    }
    result[row] = x[order[taken - 1]];
  }
  return result;
}

std::vector<int64_t> positionsOf(mlir::Operation *op, llvm::ArrayRef<int64_t> shape,
                                 llvm::ArrayRef<Array> ids) {
  llvm::ArrayRef<int64_t> rest = shape.drop_front(ids.size());
  std::vector<int64_t> positions(ids.empty() ? 1 : ids.front().size());
  Elements scratch;
  for (auto [along, length] : llvm::zip(ids, shape))
    for (auto [position, id] : llvm::zip(positions, along.all(scratch)))
      position = position < 0 || id.integer < 0 || id.integer >= length
                     ? -1
                     : position * length + id.integer;
  auto store = llvm::dyn_cast<row::StoreOp>(op);
  for (auto [axis, whole] : llvm::enumerate(rest)) {
    int64_t start = 0, length = whole;
    if (store && store.getStarts()) {
      start = llvm::cast<row::SizeAttr>((*store.getStarts())[axis]).getMultiple();
      length = store.getPartLengths()[axis].getMultiple();
    }
    std::vector<int64_t> longer;
    longer.reserve(positions.size() * length);
    for (int64_t position : positions)
      for (int64_t i = start; i < start + length; ++i)
        longer.push_back(position < 0 ? -1 : position * whole + i);
    positions = std::move(longer);
  }
  // An empty part has padding.
  positions.resize(row::sizeOf(op->getResult(0)), -1);
  return positions;
}

} // namespace kgen::interpreter
