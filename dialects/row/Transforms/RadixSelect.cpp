// Finds a `kth` digit by digit, from a tally of the keys that share the digits found so far.
//
// The row is read once, for the best key of each piece. Those keys alone give a floor for the
// result, and the rounds then read only the pieces that reach it. Weights become integers, so that
// their sums are exact in any order.
#include "dialects/row/Transforms/RadixSelect.h"

#include "dialects/row/Transforms/LongRow.h"

using namespace mlir;

namespace kgen::row {
namespace {

constexpr int64_t digitBits = 11, rounds = 3;
constexpr int64_t bins = 1 << digitBits;
constexpr int64_t firstShift = (rounds - 1) * digitBits;
constexpr int64_t leastDigit = INT32_MIN >> firstShift;
constexpr int64_t belowFirstDigit = (1 << firstShift) - 1;
constexpr int64_t fractionBits = 23;

class RadixSelect {
public:
  RadixSelect(GraphBuilder &b, const LongRow &row, Value values, Value rank, Value weights)
      : b(b), row(row), values(values), weights(weights), wanted(rank),
        // Leaves room for the sum of every weight.
        lift(61 - fractionBits - llvm::Log2_64_Ceil(sizeOf(values))) {
    if (!weights)
      return;
    Value one = b.full({}, b.getF32Type(), 1);
    Value isPositive = map(Fn::Lt, b.full({}, b.getF32Type(), 0), rank);
    Value isBelowOne = map(Fn::Lt, rank, one);
    share = bitsOf(where(map(Fn::And, isPositive, isBelowOne), rank, one));
    Value scaled = map(Fn::Shl, significandOf(share), lift);
    wanted = where(isBelowOne, where(isPositive, scaled, number(1)), number(INT64_MAX));
  }

  Value run() {
    Value best = bestOfPieces();
    SmallVector<Value> first{number(firstShift), leastFirstDigit(best), wanted};
    auto repeat = RepeatOp::create(b, ValueRange(first).getTypes(), rounds, first);
    Block *body = b.createBlock(&repeat.getRegion(), {}, repeat.getResultTypes(),
                                SmallVector<Location>(first.size(), b.getLoc()));
    findDigit(best, body->getArguments());
    b.setInsertionPointAfter(repeat);
    return row.passOn(b.map(Fn::OfSortKey, word(map(Fn::Shr, repeat.getResult(1), digitBits))));
  }

private:
  Value number(int64_t value) { return b.integers({}, value); }
  Value map(Fn fn, Value x, Value y) {
    return shapeOf(x).empty() && !shapeOf(y).empty()
               ? b.map(fn, {b.stretchOver(x, shapeOf(y)), y})
               : b.map(fn, {x, shapeOf(x) == shapeOf(y) ? y : b.stretchOver(y, shapeOf(x))});
  }
  Value map(Fn fn, Value x, int64_t y) { return b.map(fn, {x, b.integers(shapeOf(x), y)}); }
  Value where(Value condition, Value x, Value y) { return b.map(Fn::Where, {condition, x, y}); }
  /// A carried integer has 64 bits.
  Value word(Value x) { return RoundOp::create(b, x.getType(), Storage::I32, x); }

  // Of a float that is not negative.
  Value bitsOf(Value x) { return map(Fn::And, b.map(Fn::SortKey, x), INT32_MAX); }
  Value exponentOf(Value bits) { return map(Fn::Maximum, map(Fn::Shr, bits, fractionBits), 1); }
  Value significandOf(Value bits) {
    Value hidden = map(Fn::Shl, map(Fn::Sub, exponentOf(bits), 1), fractionBits);
    return map(Fn::And, map(Fn::Sub, bits, hidden), (2 << fractionBits) - 1);
  }

  /// A weight, up to the share, in units of the share's last bit times 2^-`extra`. Rounded down.
  Value inUnits(Value bits, int64_t extra) {
    bits = map(Fn::Minimum, bits, share);
    Value drop = map(Fn::Sub, exponentOf(share), exponentOf(bits));
    Value significand = extra < 0 ? map(Fn::Shr, significandOf(bits), -extra)
                                  : map(Fn::Shl, significandOf(bits), extra);
    return map(Fn::Shr, significand, map(Fn::And, map(Fn::Minimum, drop, 63), 63));
  }

  /// With weights, the leading bits of an element's own take the place of its later digits.
  Value bestOfPieces() {
    Value keys = b.map(Fn::SortKey, row.cut(values));
    if (weights)
      keys = map(Fn::Or, map(Fn::And, keys, ~belowFirstDigit),
                 map(Fn::Shr, bitsOf(row.cut(weights)), 31 - firstShift));
    return word(row.reducePieces(Combiner::Max, keys, number(INT32_MIN)));
  }

  /// The pieces' best are some of the elements, so the result cannot be below their own.
  Value leastFirstDigit(Value best) {
    best = b.reshape(best, {sizeOf(best), 1});
    Value ids = map(Fn::Sub, map(Fn::Shr, best, firstShift), leastDigit);
    ids = where(row.isLive(shapeOf(ids)), ids, b.integers(shapeOf(ids), -1));
    Value terms, want = wanted;
    if (weights) {
      // Short sums are quicker. Rounding weights down and the share up can only lower the floor.
      int64_t extra = 29 - fractionBits - llvm::Log2_64_Ceil(sizeOf(best));
      terms = inUnits(map(Fn::Shl, map(Fn::And, best, belowFirstDigit), 31 - firstShift), extra);
      ids = where(map(Fn::Lt, number(0), terms), ids, b.integers(shapeOf(ids), -1));
      want = map(Fn::Add, map(Fn::Shr, wanted, lift - extra), 1);
    }
    Found found = search(b.tally(ids, -2 * leastDigit, terms), want);
    return map(Fn::Add, where(map(Fn::Le, want, found.total), found.position, number(0)),
               leastDigit);
  }

  /// A key's bin is what its bits from `shift` up exceed `base` by. The values have shapes that
  /// none outside the repeat has, or the two would merge and be kept in memory.
  void findDigit(Value best, ValueRange carried) {
    Value shift = map(Fn::And, carried[0], 31), base = word(carried[1]), left = carried[2];
    Value ceiling = weights ? map(Fn::Or, best, belowFirstDigit) : best;
    Value matters = map(Fn::And, row.isLive(shapeOf(best)),
                        map(Fn::Le, word(map(Fn::Shl, base, shift)), ceiling));

    int64_t size = llvm::product_of(row.shape());
    auto flat = [&](Value x) { return b.reshape(row.cut(x), size); };
    Value ids = word(map(Fn::Sub, map(Fn::Shr, b.map(Fn::SortKey, flat(values)), shift), base));
    ids = b.reshape(row.fillLastPiece(b.reshape(ids, row.shape()), number(-1)), size);
    // No term is 0, so that wanting the total finds the least element.
    Value terms = weights ? map(Fn::Add, inUnits(bitsOf(flat(weights)), lift), 1) : nullptr;
    Found found = search(b.tally(ids, bins, terms, matters), left);
    Value digits = map(Fn::Add, base, found.position);
    YieldOp::create(
        b, ValueRange{map(Fn::Sub, shift, digitBits), map(Fn::Shl, digits, digitBits), found.left});
  }

  struct Found {
    Value position; ///< The last one from which on the counts reach what is wanted, or their total.
    Value left;     ///< What is wanted of its own count.
    Value total;
  };

  /// First among rows of the counts, and then within one.
  Found search(Value counts, Value want) {
    constexpr int64_t length = 64;
    Value rows = b.reshape(counts, {sizeOf(counts) / length, length});
    Found coarse = searchShort(b.reduce(Combiner::Sum, rows, 1), want);
    Value within = GatherOp::create(b, typeOf(rows).clone({length}), rows, coarse.position, 0);
    Found fine = searchShort(within, coarse.left);
    return {map(Fn::Add, map(Fn::Mul, coarse.position, length), fine.position), fine.left,
            coarse.total};
  }

  Found searchShort(Value counts, Value want) {
    int64_t length = sizeOf(counts);
    Shape pairs{length, length};
    Value isLater = map(Fn::Le, b.positions(pairs, 0), b.positions(pairs, 1));
    Value tails = b.reduce(Combiner::Sum,
                           where(isLater, b.view(counts, pairs, {0, 1}), b.integers(pairs, 0)), 1);
    Value total = b.view(tails, {}, {});
    want = map(Fn::Minimum, want, total);
    Value reached = where(map(Fn::Le, want, tails), b.positions(length, 0), b.integers(length, 0));
    Value position = b.reduce(Combiner::Max, reached, 0);
    auto at = [&](Value all) { return GatherOp::create(b, typeOf(want), all, position, 0); };
    return {position, map(Fn::Sub, want, map(Fn::Sub, at(tails), at(counts))), total};
  }

  GraphBuilder &b;
  const LongRow &row;
  Value values, weights;
  Value share;  ///< The bits of the weight that is wanted, if that is between 0 and 1.
  Value wanted; ///< A count, or that weight with `lift` more bits.
  int64_t lift;
};

} // namespace

bool suitsRadixSelect(KthOp op) {
  // Past the longest, an integer would hold too few bits of a weight.
  constexpr int64_t longest = 1 << 21, mostRows = 8;
  int64_t length = shapeOf(op.getInput()).back();
  return kindOf(op).isF32() && length <= longest && sizeOf(op) <= mostRows;
}

void selectByRadix(KthOp op, bool spreads) {
  GraphBuilder b(op);
  int64_t length = shapeOf(op.getInput()).back();
  LongRow row(b, length, op.getLiveAttr(), LongRow::laneLength, spreads);
  SmallVector<Value> results;
  for (int64_t number = 0; number < sizeOf(op); ++number) {
    auto own = [&](Value all) { return all ? b.view(all, length, 1, number * length) : nullptr; };
    Value values = own(op.getInput()), weights = own(op.getWeights());
    Value rank = b.view(op.getRank(), {}, {}, number);
    results.push_back(b.reshape(RadixSelect(b, row, values, rank, weights).run(), 1));
  }
  b.replaceWith(results.size() == 1
                    ? results.front()
                    : ConcatOp::create(b, typeOf(op).clone({sizeOf(op)}), results, 0));
}

} // namespace kgen::row
