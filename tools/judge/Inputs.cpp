#include "tools/judge/Inputs.h"

#include "tools/judge/InputUses.h"
#include "tools/judge/Random.h"

#include "llvm/Support/xxhash.h"

#include <cmath>

namespace kgen {
namespace {

using interpreter::InputUse;

enum class Pattern : uint8_t {
  Ordinary,
  Ties,
  OneNan,
  VeryNegative,
  Constant,
  UlpApart,
  Dominated,
  Zeros,
  AllNan,
  Huge,
  Masked,
  Tiny,
};
/// A prime, so that each pattern visits every lane. The last slot is ordinary.
constexpr int patternPeriod = static_cast<int>(Pattern::Tiny) + 2;

class Filler {
public:
  Filler(row::TensorAttr tensor, InputUse use, int64_t tokens, Random random)
      : tensor(tensor), type(elementTypeOf(tensor.getStorage())), use(use), tokens(tokens),
        random(random) {}

  /// Fills one token's row, or all of a tensor that is not per token.
  void fill(HostTensor part, Pattern pattern) {
    int64_t size = part.size();
    shared = random.normal();
    special = random.below(size);
    scale = chooseScale();
    ulp = pattern == Pattern::UlpApart && isFloat(type)
              ? std::ldexp(1.0, -factsOf(type).mantissaBits)
              : 0;
    if (isFloat(type))
      fillWith<double>(part, [&](int64_t i) {
        return use.mustBePositive ? std::abs(real(pattern, i)) : real(pattern, i);
      });
    else
      fillWith<int64_t>(part, [&](int64_t i) { return integer(pattern, i); });
  }

private:
  template <class Number, class Source>
  void fillWith(HostTensor &part, Source source) {
    std::array<Number, 256> chunk;
    for (int64_t done = 0, size = part.size(); done < size; done += chunk.size()) {
      int64_t length = std::min<int64_t>(chunk.size(), size - done);
      for (int64_t i = 0; i < length; ++i)
        chunk[i] = source(done + i);
      encode(type, std::span<const Number>(chunk.data(), length),
             part.data() + done * byteWidth(type));
    }
  }

  double chooseScale() {
    if (use.shareCount)
      return 1.25 / static_cast<double>(use.shareCount);
    if (tensor.getExtent() == row::Extent::PerToken) {
      double mantissa = 1 + random.uniform();
      return std::ldexp(mantissa, static_cast<int>(random.between(-2, 1)));
    }
    if (type == ElementType::F4E2M1)
      return 2;
    // Any less, and an 8-bit float would hold mostly zeros.
    double least = isFloat(type) && byteWidth(type) == 1 ? 0x1p-4 : 0;
    if (use.contractedLength)
      return std::max(least, 1 / std::sqrt(static_cast<double>(use.contractedLength)));
    return 0.5;
  }

  double real(Pattern pattern, int64_t position) {
    if (use.isShare)
      return pattern == Pattern::Zeros      ? 0
             : pattern == Pattern::Constant ? 1
                                            : 1.05 * random.uniform();
    bool isFactor = tensor.getExtent() <= row::Extent::Shared && tensor.getElementCount() == 1;
    if (isFactor)
      return 0.5 + 1.5 * random.uniform();
    double x = random.normal();
    switch (pattern) {
    case Pattern::Ordinary:
      break;
    case Pattern::Ties:
      return std::nearbyint(x) / 2;
    case Pattern::OneNan:
      return position == special ? NAN : x;
    case Pattern::VeryNegative:
      return x - 100;
    case Pattern::Constant:
      return shared;
    case Pattern::UlpApart:
      return 1 + ulp * static_cast<double>(random.below(8));
    case Pattern::Dominated:
      return position == special ? 40 : x;
    case Pattern::Zeros:
      return std::copysign(0.0, x);
    case Pattern::AllNan:
      return NAN;
    case Pattern::Huge:
      return std::copysign(1e4, x);
    case Pattern::Masked:
      // That type would make 2^127 of it.
      return x < 0 && type != ElementType::F8E8M0 ? -INFINITY : x;
    case Pattern::Tiny:
      return x * 0x1p-20;
    }
    return x * scale;
  }

  int64_t integer(Pattern pattern, int64_t position) {
    int64_t bound = use.indexBound;
    if (type == ElementType::Bool)
      return pattern == Pattern::Zeros ? 0 : pattern == Pattern::Constant || random.percent(50);
    if (pattern == Pattern::Ties || pattern == Pattern::Constant || pattern == Pattern::Zeros)
      return random.below(pattern == Pattern::Ties ? 3 : 1);
    if (pattern == Pattern::Huge || (pattern == Pattern::OneNan && position == special))
      return random.pick<int64_t>({-1, bound, INT32_MAX, INT32_MIN, (int64_t{1} << 32) + 1});
    if (pattern == Pattern::VeryNegative || (pattern == Pattern::Masked && random.percent(50)))
      return -1;
    // Steps of a prime visit each place once.
    if (use.slotCount)
      return ++slotsTaken * 1'000'003 % use.slotCount;
    if (bound)
      return random.below(std::min<int64_t>(bound, type == ElementType::I8 ? 128 : bound));
    if (use.isTokenCount)
      return tokens - tokens / 8;
    return byteWidth(type) == 1 ? random.below(256) : random.between(-8, 55);
  }

  row::TensorAttr tensor;
  ElementType type;
  InputUse use;
  int64_t tokens;
  Random random;
  int64_t slotsTaken = 0;
  // Drawn once for each part.
  double scale = 1, shared = 0, ulp = 0;
  int64_t special = 0;
};

} // namespace

KernelInputs generateInputs(row::KernelOp kernel, int64_t tokens, uint64_t seed, InputStyle style) {
  auto uses = interpreter::findInputUses(kernel, tokens);
  KernelInputs inputs{tokens, {}};
  bool isEdge = style == InputStyle::Edge, hasLeader = false;
  for (row::TensorAttr tensor : kernel.getDeclarations()) {
    if (tensor.getRole() == row::Role::Out)
      continue;
    bool isPerToken = tensor.getExtent() == row::Extent::PerToken;
    HostTensor values(
        tensor.getStorage(),
        fullShape(tensor, isPerToken ? tokens : interpreter::heightFor(kernel, tensor, tokens)));
    // By name, so that adding or removing one input leaves the others as they were.
    uint64_t stream = llvm::xxh3_64bits(tensor.getName().getValue());
    Random choices(seed, ~stream);
    InputUse use = uses.lookup(tensor);
    Filler filler(tensor, use, tokens, Random(seed, stream));
    if (!isPerToken) {
      // A bias of few levels lets a row's ties survive it.
      bool isCoarse = isEdge && isFloat(values.type()) && !use.contractedLength &&
                      !use.mustBePositive && choices.percent(60);
      filler.fill(values, isCoarse ? Pattern::Ties : Pattern::Ordinary);
    }
    // The first per-token input gets every pattern. Each other one joins it half of the time.
    for (int64_t token = 0; isPerToken && token < tokens; ++token) {
      auto pattern = static_cast<Pattern>((token + seed % patternPeriod) % patternPeriod %
                                          (patternPeriod - 1));
      bool joins = isEdge && (!hasLeader || choices.percent(50));
      filler.fill(values.rows(token, 1), joins ? pattern : Pattern::Ordinary);
    }
    hasLeader |= isPerToken;
    inputs.tensors.emplace(tensor.getName().str(), std::move(values));
  }
  return inputs;
}

} // namespace kgen
