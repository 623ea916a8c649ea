#include "tools/judge/Judge.h"

#include "tools/judge/Operations.h"
#include "tools/judge/TableJudge.h"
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
          fmt::format("{}{}{}: got {}, want {}", token < 0 ? "" : fmt::format("token {}, ", token),
                      name.str(), subscript, spell(got), spell(want))};
}

/// Each output that both `got` and `want` hold.
std::vector<Fault> compareRows(int64_t token, const Rows &got, const Rows &want,
                               llvm::ArrayRef<Rows> others = {}) {
  std::vector<Fault> faults;
  Elements scratch;
  for (const auto &[tensor, values] : got) {
    bool isShared = tensor.getExtent() == row::Extent::Shared;
    if (!want.contains(tensor) || (isShared && token > 0))
      continue;
    row::Storage storage = tensor.getStorage();
    Array wanted = want.lookup(tensor);
    auto runs = llvm::map_to_vector(others, [&](const Rows &rows) { return rows.lookup(tensor); });
    if (std::optional<int64_t> at = firstMismatch(storage, values, wanted, runs)) {
      bool floats = isFloat(elementTypeOf(storage));
      Element right = *wanted.read(*at, 1, scratch);
      faults.push_back(elementFault(tensor.getName(), tensor.getShape(), isShared ? -1 : token, *at,
                                    floats, *values.read(*at, 1, scratch),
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
    Racing,
    Wrong,
  };

  Outcome outcome;
  std::vector<Fault> faults = {};
};
using Outcome = Ruling::Outcome;

/// Records a fault for each output of the wrong shape or kind, and each missing one if `needsAll`.
bool checkShapes(row::KernelOp kernel, const KernelInputs &inputs, const TensorMap &tensors,
                 std::string_view side, bool needsAll, Verdict &verdict) {
  size_t present = 0;
  for (row::TensorAttr tensor : kernel.getDeclarations()) {
    if (!tensor.isWritten() || !inputs.has(tensor))
      continue;
    std::string name = tensor.getName().str();
    int64_t height = tensor.getExtent() == row::Extent::Table
                         ? inputs.tensors.at(name).shape().front()
                         : inputs.tokens;
    HostTensor form(elementTypeOf(tensor.getStorage()), fullShape(tensor, height), nullptr);
    auto found = tensors.find(name);
    present += found != tensors.end();
    if (found == tensors.end() ? needsAll
                               : found->second.shape() != form.shape() ||
                                     isFloat(found->second.type()) != isFloat(form.type()))
      record(verdict, {name,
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

/// Judges one set of outputs.
class Judge {
public:
  /// `outputs` must be of the right shapes.
  Judge(row::KernelOp kernel, const KernelInputs &inputs, const TensorMap &outputs)
      : kernel(kernel), inputs(inputs), outputs(outputs),
        evidenceOf([this](int64_t token) { return Evidence{rowsOf(token), PicksByOp()}; }),
        exactRun(kernel, inputs, {}, evidenceOf) {
    if (llvm::any_of(kernel.getDeclarations(),
                     [&](row::TensorAttr each) { return isJudgedTable(each); })) {
      exactCall = runAll(exactRun);
      racing = findRacingTokens(exactCall);
    }
  }
  Judge(const Judge &) = delete;

  /// A call of no tokens still has one, for what is the same for all.
  int64_t tokenCount() const { return std::max<int64_t>(inputs.tokens, 1); }

  Rows rowsOf(int64_t token) const {
    Rows rows;
    for (row::TensorAttr tensor : row::KernelOp(kernel).getDeclarations()) {
      auto found = outputs.find(tensor.getName().getValue());
      if (!tensor.isWritten() || found == outputs.end())
        continue;
      if (tensor.getExtent() == row::Extent::Shared)
        rows[tensor] = Array::packedFrom(found->second);
      else if (tensor.getExtent() == row::Extent::PerToken && token < inputs.tokens)
        rows[tensor] = Array(found->second.rows(token, 1));
    }
    return rows;
  }

  Ruling rule(int64_t token) {
    if (racing.contains(token))
      return {Outcome::Racing};
    Rows got = rowsOf(token);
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
      parting.emplace(kernel, inputs, Perturbation{.partsTies = true}, evidenceOf);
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
    if (ruling.outcome == Outcome::Racing)
      verdict.racing.push_back(token);
    excused += ruling.outcome == Outcome::Excused;
  }

  Verdict finish() {
    for (row::TensorAttr tensor : kernel.getDeclarations()) {
      if (isJudgedTable(tensor))
        judgeTable(tensor);
      else if (tensor.getRole() == row::Role::InOut &&
               outputs.contains(tensor.getName().getValue()))
        checkRestIsUntouched(tensor);
    }
    if (excused > 1 + inputs.tokens / 50)
      record(verdict, {{},
                       -1,
                       {},
                       fmt::format("{} of {} tokens differ at near ties: too many to excuse",
                                   excused, inputs.tokens)});
    return std::move(verdict);
  }

private:
  bool isJudgedTable(row::TensorAttr tensor) const {
    return tensor.isWritten() && tensor.getExtent() == row::Extent::Table &&
           outputs.contains(tensor.getName().getValue());
  }

  CallResult runAll(TokenInterpreter &interpreter) const {
    CallResult call;
    for (int64_t token = 0; token < tokenCount(); ++token)
      call.emplace_back(interpreter.run(token, evidenceOf(token))).exact.clear();
    if (inputs.tokens == 0)
      call.front().writes.clear();
    return call;
  }

  void judgeTable(row::TensorAttr tensor) {
    std::string name = tensor.getName().str();
    const HostTensor &table = outputs.at(name);
    TableJudge judge(tensor, inputs.tensors.at(name), table, exactCall, racing);
    for (size_t index = 0; index < perturbationCount && !judge.isSettled(); ++index)
      judge.consider(runAll(perturbed(index)));
    for (auto [position, token, got, want] : judge.mismatches())
      record(verdict,
             elementFault(name, table.shape(), token, position, isFloat(table.type()), got, want));
  }

  /// No tolerance covers what lies beside the parts that the spec assigns.
  void checkRestIsUntouched(row::TensorAttr tensor) {
    std::vector<bool> isAssigned(tensor.getElementCount());
    for (auto store : kernel.getOps<row::StoreOp>())
      if (store.getTensor() == tensor)
        for (int64_t position : positionsOf(store, tensor.getShape(), {}))
          if (position >= 0)
            isAssigned[position] = true;
    if (!llvm::is_contained(isAssigned, false))
      return;
    std::string name = tensor.getName().str();
    const HostTensor &before = inputs.tensors.at(name), &after = outputs.at(name);
    Elements got = Array::packedFrom(after).copy(), old = Array::packedFrom(before).copy();
    bool floats = isFloat(after.type());
    for (int64_t i = 0, size = std::ssize(isAssigned); i < after.size(); ++i)
      if (!isAssigned[i % size] && got[i].integer != old[i].integer &&
          !(floats && std::isnan(got[i].real) && std::isnan(old[i].real)))
        record(verdict,
               elementFault(name, tensor.getShape(), i / size, i % size, floats, got[i], old[i]));
  }

  TokenInterpreter &perturbed(size_t index) {
    if (index == perturbedRuns.size())
      perturbedRuns.emplace_back(kernel, inputs, perturbationAt(index), evidenceOf);
    return perturbedRuns[index];
  }

  row::KernelOp kernel;
  const KernelInputs &inputs;
  const TensorMap &outputs;
  EvidenceOf evidenceOf;
  TokenInterpreter exactRun;
  CallResult exactCall; ///< Only if there are tables to judge.
  llvm::DenseSet<int64_t> racing;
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
  if (!racing.empty())
    text += fmt::format(", {} that read what another token writes", racing.size());
  return text;
}

Verdict judge(row::KernelOp kernel, const KernelInputs &inputs, const TensorMap &outputs) {
  if (Verdict verdict; !checkShapes(kernel, inputs, outputs, "output", true, verdict))
    return verdict;
  Judge court(kernel, inputs, outputs);
  for (int64_t token = 0; token < court.tokenCount(); ++token)
    court.add(token, court.rule(token));
  return court.finish();
}

Verdict judgeAgainst(row::KernelOp kernel, const KernelInputs &inputs, const TensorMap &outputs,
                     const TensorMap &expected) {
  if (Verdict verdict; !checkShapes(kernel, inputs, outputs, "output", true, verdict) ||
                       !checkShapes(kernel, inputs, expected, "expected", false, verdict))
    return verdict;
  Judge court(kernel, inputs, outputs), stored(kernel, inputs, expected);
  for (int64_t token = 0; token < court.tokenCount(); ++token) {
    std::vector<Fault> faults = compareRows(token, court.rowsOf(token), stored.rowsOf(token));
    if (faults.empty())
      continue;
    // Two rows that the spec both allows differ only in what f32 leaves open.
    Outcome outcome = stored.rule(token).outcome;
    if (outcome != Outcome::Wrong)
      outcome = std::max(outcome, court.rule(token).outcome);
    court.add(token, {outcome, outcome == Outcome::Wrong ? faults : std::vector<Fault>()});
  }
  // So do two such tables, and in which token won an element.
  Verdict verdict = court.finish();
  Verdict ofStored = stored.finish();
  for (Fault &fault : ofStored.faults) {
    fault.message = "in the expected outputs, " + fault.message;
    record(verdict, fault);
  }
  return verdict;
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
