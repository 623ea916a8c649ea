#include "tools/execute/Family.h"

#include "compiler/Describe.h"
#include "runtime/core/Sizes.h"
#include "tools/judge/Random.h"

namespace kgen {
namespace {

std::vector<row::KernelOp> casesOf(const Spec &spec, row::KernelOp kernel) {
  std::vector<row::KernelOp> cases = spec.kernels();
  std::erase_if(cases,
                [&](row::KernelOp each) { return each.getKernelName() != kernel.getKernelName(); });
  return cases;
}

std::vector<CompiledKernel> describeAll(llvm::ArrayRef<row::KernelOp> cases) {
  std::vector<CompiledKernel> described;
  for (row::KernelOp each : cases)
    described.push_back(describeKernel(each, ""));
  return described;
}

/// Looks for values of the ranges that one case passes.
class Search {
public:
  /// With `mustBeFirst`, no earlier case may pass them.
  Search(const Spec &spec, row::KernelOp built, const RangeValues &given, uint64_t seed,
         bool mustBeFirst)
      : random(seed), family(spec, built),
        number(llvm::find(family.cases, built) - family.cases.begin()),
        parameters(family.caseAt(number).parameters, family.parameters().size()), given(given),
        mustBeFirst(mustBeFirst), args(family.newArguments()) {}

  /// Starts from what `propose` gives for each range, and moves one of them to the nearest that
  /// passes.
  std::optional<RangeValues> near(llvm::function_ref<int64_t(const kgen_parameter &)> propose) {
    constexpr int64_t furthest = 512;
    llvm::SmallVector<const kgen_parameter *> free;
    for (const kgen_parameter &each : parameters) {
      bool isGiven = given.contains(each.name);
      set(each, isGiven                   ? given.at(each.name)
                : each.least == each.most ? each.least
                                          : std::clamp(propose(each), each.least, each.most));
      if (!isGiven && each.least < each.most)
        free.push_back(&each);
    }
    const kgen_parameter *moved = free.empty() ? nullptr : random.pick(free);
    int64_t start = moved ? valueOf(*moved) : 0;
    for (int64_t step = 0; !passes(); ++step) {
      if (!moved || step == 2 * furthest)
        return std::nullopt;
      set(*moved, start + (step % 2 ? 1 : -1) * (step / 2 + 1));
    }
    RangeValues values;
    for (const kgen_parameter &each : parameters)
      values[each.name] = valueOf(each);
    return values;
  }

  /// Of any tensor, at the values that were found last.
  int64_t longestRow() const {
    const kgen_kernel &kernel = family.caseAt(number).kernel;
    runtime::Sizes sizes(kernel, args.data());
    int64_t longest = 0;
    for (const kgen_tensor &tensor : llvm::ArrayRef(kernel.tensors, kernel.tensor_count))
      if (runtime::layoutOf(kernel, tensor) && runtime::layoutOf(kernel, tensor)->lengths)
        longest = std::max(longest, sizes.elements(tensor));
    return longest;
  }

  /// A power of two or a small multiple of one, or a neighbour.
  int64_t edgeOf(const kgen_parameter &range) {
    int64_t power =
        int64_t{1} << random.between(llvm::Log2_64(range.least | 1), llvm::Log2_64(range.most));
    return power * random.pick<int64_t>({1, 1, 1, 2, 3, 5}) + random.pick<int64_t>({-1, 0, 0, 1});
  }

  Random random;

private:
  void set(const kgen_parameter &parameter, int64_t value) {
    runtime::writeAt(args.data(), parameter.offset, value);
  }
  int64_t valueOf(const kgen_parameter &parameter) const {
    return runtime::readAt<int64_t>(args.data(), parameter.offset);
  }
  bool fits(size_t each) const {
    return runtime::Sizes(family.caseAt(each).kernel, args.data()).fit();
  }
  bool passes() const {
    return fits(number) && (!mustBeFirst || llvm::none_of(llvm::seq(number),
                                                          [&](size_t each) { return fits(each); }));
  }

  Family family;
  size_t number;
  llvm::ArrayRef<kgen_parameter> parameters;
  const RangeValues &given;
  bool mustBeFirst;
  std::vector<std::byte> args;
};

constexpr int mostTries = 2000;

} // namespace

Family::Family(const Spec &spec, row::KernelOp kernel)
    : cases(casesOf(spec, kernel)), described(describeAll(cases)), descriptor(described) {}

std::vector<std::byte> Family::newArguments() const {
  std::vector<std::byte> args(kernel().args_size);
  kgen_args_init(&kernel(), args.data());
  return args;
}

std::optional<Instance> usualInstance(const Spec &spec, row::KernelOp built,
                                      const RangeValues &given) {
  constexpr int64_t usualRow = 4096, longRow = 4 * usualRow;
  if (!built.getMember())
    return Instance(spec, built);
  Search search(spec, built, given, 1, true);
  std::optional<RangeValues> any;
  for (int tries = 0; tries < mostTries; ++tries) {
    // Several ranges that multiply must each be shorter.
    auto values = search.near([&](const kgen_parameter &range) {
      return tries <= 12 ? std::min(range.most, usualRow) >> tries : search.edgeOf(range);
    });
    if (values && search.longestRow() <= longRow)
      return Instance(spec, built, *values);
    any = any ? any : values;
    if (any && tries > 12)
      break;
  }
  return any ? std::optional(Instance(spec, built, *any)) : std::nullopt;
}

std::vector<Instance> edgeInstances(const Spec &spec, row::KernelOp built, size_t count,
                                    uint64_t seed, int64_t mostElements, const RangeValues &given) {
  if (!built.getMember())
    return {Instance(spec, built)};
  Search search(spec, built, given, seed, false);
  std::set<RangeValues> found;
  std::optional<std::pair<int64_t, RangeValues>> shortest;
  for (int tries = 0; found.size() < count && tries < (shortest ? 64 : mostTries); ++tries) {
    auto values = search.near([&](const kgen_parameter &range) {
      return tries == 1 ? range.most : tries == 2 ? range.least : search.edgeOf(range);
    });
    if (!values)
      continue;
    if (search.longestRow() <= mostElements)
      found.insert(*values);
    if (!shortest || search.longestRow() < shortest->first)
      shortest.emplace(search.longestRow(), *values);
  }
  if (found.empty() && shortest)
    found.insert(shortest->second);
  std::vector<Instance> instances;
  instances.reserve(found.size());
  for (const RangeValues &values : found)
    instances.emplace_back(spec, built, values);
  return instances;
}

} // namespace kgen
