#include "tools/judge/Judge.h"

#include "tools/judge/TokenInterpreter.h"
#include "tools/judge/Tolerance.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <cstring>
#include <deque>

namespace kgen {
namespace {

using namespace interpreter;

/// The first few cover what the language allows in so many words. The rest emulate f32.
constexpr size_t statedPerturbations = 4;
constexpr size_t perturbationCount = 20;

Perturbation perturbationAt(size_t index) {
  if (index == statedPerturbations)
    return {0, true};
  bool inF32 = index > statedPerturbations;
  auto turn = static_cast<int64_t>(inF32 ? index - statedPerturbations - 1 : index);
  return {turn == 0 ? 1 : turn == 1 ? -1 : static_cast<int64_t>(index), inF32};
}

void record(Verdict &verdict, Fault fault) {
  if (verdict.faultCount++ < static_cast<int64_t>(Verdict::keptFaults))
    verdict.faults.push_back(std::move(fault));
}

Fault elementFault(llvm::StringRef name, llvm::ArrayRef<int64_t> shape, int64_t token,
                   int64_t position, bool floats, Element got, Element want) {
  std::vector<int64_t> element(shape.size());
  for (auto [index, size] : llvm::reverse(llvm::zip(element, shape))) {
    index = position % size;
    position /= size;
  }
  auto spell = [&](Element x) {
    return floats ? fmt::format("{:.9g}", x.real) : std::to_string(x.integer);
  };
  std::string subscript = shape.empty() ? "" : fmt::format("[{}]", fmt::join(element, ", "));
  return {name.str(), token, element,
          fmt::format("token {}, {}{}: got {}, want {}", token, name.str(), subscript, spell(got),
                      spell(want))};
}

/// Each output that both `got` and `want` hold.
std::vector<Fault> compareRows(int64_t token, const Rows &got, const Rows &want,
                               llvm::ArrayRef<Rows> others = {}) {
  std::vector<Fault> faults;
  Elements scratch;
  for (const auto &[tensor, values] : got) {
    if (!want.contains(tensor))
      continue;
    row::Storage storage = tensor.getStorage();
    Array wanted = want.lookup(tensor);
    auto runs = llvm::map_to_vector(others, [&](const Rows &rows) { return rows.lookup(tensor); });
    if (std::optional<int64_t> at = firstMismatch(storage, values, wanted, runs)) {
      bool floats = isFloat(elementTypeOf(storage));
      Element right = *wanted.read(*at, 1, scratch);
      faults.push_back(elementFault(tensor.getName(), tensor.getShape(), token, *at, floats,
                                    *values.read(*at, 1, scratch),
                                    floats ? right : stored(storage, right)));
    }
  }
  return faults;
}

struct Ruling {
  enum class Outcome : uint8_t {
    Right,
    BeyondF32,
    NearTie,
    /// Other picks at a near tie that no output shows may explain it, but no run did.
    Excused,
    Wrong,
  };

  Outcome outcome;
  std::vector<Fault> faults = {};
};
using Outcome = Ruling::Outcome;

class Judge {
public:
  Judge(row::KernelOp kernel, const KernelInputs &inputs)
      : kernel(kernel), inputs(inputs), exactRun(kernel, inputs) {}

  /// Records a fault for each output of the wrong shape or kind, and each missing one if
  /// `needsAll`.
  bool checkShapes(const TensorMap &tensors, std::string_view side, bool needsAll) {
    size_t present = 0;
    for (row::TensorAttr tensor : kernel.getDeclarations()) {
      if (!tensor.isWritten())
        continue;
      std::string name = tensor.getName().str();
      HostTensor form(elementTypeOf(tensor.getStorage()), fullShape(tensor, inputs.tokens),
                      nullptr);
      auto found = tensors.find(name);
      present += found != tensors.end();
      if (found == tensors.end() ? needsAll
                                 : found->second.shape() != form.shape() ||
                                       isFloat(found->second.type()) != isFloat(form.type()))
        record(verdict,
               {name,
                -1,
                {},
                fmt::format("{}: the {} tensor is {}, but the kernel writes {}", name, side,
                            found == tensors.end() ? "missing" : found->second.describe(),
                            form.describe())});
    }
    if (present == 0 && !needsAll)
      record(verdict, {{}, -1, {}, fmt::format("no {} tensor is named like an output", side)});
    return verdict.passed();
  }

  Rows rowsOf(const TensorMap &tensors, int64_t token) {
    Rows rows;
    for (row::TensorAttr tensor : kernel.getDeclarations())
      if (auto found = tensors.find(tensor.getName().getValue());
          tensor.isWritten() && found != tensors.end())
        rows[tensor] = Array(found->second.rows(token, 1));
    return rows;
  }

  Ruling rule(int64_t token, const Rows &got) {
    Evidence evidence{got, PicksByOp()};
    TokenResult exact = exactRun.run(token, evidence);
    std::vector<Fault> faults = compareRows(token, got, exact.exact);
    if (faults.empty())
      return {exact.departs ? Outcome::NearTie : Outcome::Right};

    evidence.agreedPicks = exact.shownPicks;
    std::vector<Rows> others;
    for (size_t count : {statedPerturbations, perturbationCount}) {
      while (others.size() < count)
        others.push_back(perturbed(others.size()).run(token, evidence).exact);
      faults = compareRows(token, got, exact.exact, others);
      if (faults.empty())
        return {exact.departs || exact.isUnsure ? Outcome::NearTie
                : count == statedPerturbations  ? Outcome::Right
                                                : Outcome::BeyondF32};
    }
    if (!parting)
      parting.emplace(kernel, inputs, Perturbation{.partsTies = true});
    if (TokenResult parted = parting->run(token, evidence);
        parted.departs && compareRows(token, got, parted.exact).empty())
      return {Outcome::NearTie};
    if (exact.isUnsure && llvm::all_of(got, [&](const Rows::value_type &entry) {
          return isPlausible(entry.first.getStorage(), entry.second,
                             exact.exact.lookup(entry.first));
        }))
      return {Outcome::Excused};
    return {Outcome::Wrong, std::move(faults)};
  }

  void add(int64_t token, const Ruling &ruling) {
    for (const Fault &fault : ruling.faults)
      record(verdict, fault);
    if (ruling.outcome == Outcome::BeyondF32)
      verdict.beyondF32.push_back(token);
    if (ruling.outcome == Outcome::NearTie || ruling.outcome == Outcome::Excused)
      verdict.nearTies.push_back(token);
    excused += ruling.outcome == Outcome::Excused;
  }

  Verdict finish() {
    if (excused > 1 + inputs.tokens / 50)
      record(verdict, {{},
                       -1,
                       {},
                       fmt::format("{} of {} tokens differ at near ties: too many to excuse",
                                   excused, inputs.tokens)});
    return std::move(verdict);
  }

private:
  TokenInterpreter &perturbed(size_t index) {
    if (index == perturbedRuns.size())
      perturbedRuns.emplace_back(kernel, inputs, perturbationAt(index));
    return perturbedRuns[index];
  }

  row::KernelOp kernel;
  const KernelInputs &inputs;
  TokenInterpreter exactRun;
  std::deque<TokenInterpreter> perturbedRuns;
  std::optional<TokenInterpreter> parting;
  Verdict verdict;
  int64_t excused = 0;
};

std::optional<int64_t> firstDifference(const HostTensor &got, const HostTensor &want) {
  if (sameBits(got, want))
    return std::nullopt;
  int64_t width = byteWidth(want.type());
  for (int64_t i = 0, size = want.size(); i < size; ++i)
    if (std::memcmp(got.data() + i * width, want.data() + i * width, width) != 0 &&
        !(std::isnan(got.getFloat(i)) && std::isnan(want.getFloat(i))))
      return i;
  return std::nullopt;
}

} // namespace

std::string Verdict::report() const {
  std::string text;
  for (const Fault &fault : faults)
    text += fault.message + "\n";
  text += fmt::format("{} fault{}, {} near tie{}", faultCount, faultCount == 1 ? "" : "s",
                      nearTies.size(), nearTies.size() == 1 ? "" : "s");
  if (!beyondF32.empty())
    text += fmt::format(", {} beyond f32's range or precision", beyondF32.size());
  return text;
}

Verdict judge(row::KernelOp kernel, const KernelInputs &inputs, const TensorMap &outputs) {
  Judge court(kernel, inputs);
  if (court.checkShapes(outputs, "output", true))
    for (int64_t token = 0; token < inputs.tokens; ++token)
      court.add(token, court.rule(token, court.rowsOf(outputs, token)));
  return court.finish();
}

Verdict judgeAgainst(row::KernelOp kernel, const KernelInputs &inputs, const TensorMap &outputs,
                     const TensorMap &expected) {
  Judge court(kernel, inputs);
  if (!court.checkShapes(outputs, "output", true) ||
      !court.checkShapes(expected, "expected", false))
    return court.finish();
  for (int64_t token = 0; token < inputs.tokens; ++token) {
    Rows got = court.rowsOf(outputs, token), want = court.rowsOf(expected, token);
    std::vector<Fault> faults = compareRows(token, got, want);
    if (faults.empty())
      continue;
    // Two rows that the spec both allows differ only in what f32 leaves open.
    Outcome outcome = court.rule(token, want).outcome;
    if (outcome != Outcome::Wrong)
      outcome = std::max(outcome, court.rule(token, got).outcome);
    court.add(token, {outcome, outcome == Outcome::Wrong ? faults : std::vector<Fault>()});
  }
  return court.finish();
}

Verdict compareBits(const TensorMap &outputs, const TensorMap &expected) {
  Verdict verdict;
  for (const auto &[name, want] : expected) {
    auto found = outputs.find(name);
    if (found == outputs.end() || found->second.type() != want.type() ||
        found->second.shape() != want.shape()) {
      record(verdict, {name,
                       -1,
                       {},
                       fmt::format("{}: got {}, want {}", name,
                                   found == outputs.end() ? "nothing" : found->second.describe(),
                                   want.describe())});
      continue;
    }
    std::vector<int64_t> shape = want.shape().empty() ? std::vector<int64_t>{1} : want.shape();
    for (int64_t token = 0; token < shape.front() && want.size() > 0; ++token) {
      HostTensor a = found->second.reshaped(shape).rows(token, 1),
                 b = want.reshaped(shape).rows(token, 1);
      Elements left, right;
      if (std::optional<int64_t> at = firstDifference(a, b))
        record(verdict, elementFault(name, llvm::ArrayRef(shape).drop_front(), token, *at,
                                     isFloat(want.type()), *Array::packedFrom(a).read(*at, 1, left),
                                     *Array::packedFrom(b).read(*at, 1, right)));
    }
  }
  return verdict;
}

} // namespace kgen
