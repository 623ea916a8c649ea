#include "compiler/frontend/Cases.h"

#include "compiler/frontend/Limits.h"
#include "dialects/row/Transforms/Passes.h"

#include <fmt/format.h>

#include <numeric>

#include "llvm/ADT/StringExtras.h"

namespace kgen::frontend {
namespace {

using Settings = std::vector<Setting>;

/// Rows of such a multiple can be taken in the widest vectors, and so can their halves.
constexpr int64_t usualMultiple = 16;
/// Up to here, one subgroup serves a token.
constexpr int64_t narrowRow = 1024;
/// Up to here, one group reduces a row sooner than two launches would.
constexpr int64_t rowOfOneGroup = row::SplitLongRowsOptions().longestForGroup;

/// The last parameter changes fastest.
std::vector<Settings> combinationsOf(const KernelSource &source) {
  const Kernel &kernel = source.kernel;
  llvm::APInt count(64 * (kernel.parameters.size() + 1), 1);
  for (const Parameter &parameter : kernel.parameters)
    if (size_t items = choicesOf(parameter, source.overrides).items.size(); items > 1)
      count *= items;
  if (count.ugt(limits::combinations))
    fail(Problem::Limit, kernel.name.at,
         fmt::format("the lists make {} combinations, and so pass the limit of 256",
                     llvm::toString(count, 10, false)),
         "use a range in place of a long list, or build the kernel several times with -D and "
         "--name");
  std::vector<Settings> all(1);
  for (const Parameter &parameter : kernel.parameters) {
    size_t items = choicesOf(parameter, source.overrides).items.size();
    std::vector<Settings> longer;
    for (Settings &settings : all) {
      for (size_t item = 0; item + 1 < items; ++item)
        longer.emplace_back(settings).push_back({item});
      // Moved, since a kernel may have thousands of parameters with one value.
      longer.emplace_back(std::move(settings)).push_back({items - 1});
    }
    all = std::move(longer);
  }
  return all;
}

/// Where the checks pass only multiples of some number, says so. That proves them, and makes sizes
/// such as `H` and `H // 128 * 128` one. False if there was nothing to learn.
bool learnMultiples(const Sketch &sketch, Settings &settings, const Kernel &kernel) {
  constexpr int64_t longestSearch = int64_t{1} << 21;
  bool hasLearnt = false;
  std::vector<int64_t> values(sketch.open.size());
  for (const Check &check : sketch.checks) {
    std::vector<int64_t> parameters = check.condition.parameters();
    const OpenParameter &open = sketch.open[parameters.front()];
    if (parameters.size() > 1 || open.most - open.least > longestSearch)
      continue;
    int64_t common = 0, &value = values[parameters.front()];
    bool everHolds = false;
    for (value = open.least; value <= open.most && common != 1; ++value) {
      if (check.condition.evaluate(values) != 0) {
        everHolds = true;
        common = std::gcd(common, value);
      }
    }
    if (!everHolds)
      fail(Problem::Requirement, kernel.parameters[open.number].name.at, check.message,
           fmt::format("no value from {} to {} passes", open.least, open.most));
    if (Setting &setting = settings[open.number]; common > 1 && setting.multiple % common != 0) {
      setting.multiple = std::lcm(setting.multiple, common);
      setting.whyMultiple += (setting.whyMultiple.empty() ? "" : "; or ") + check.message;
      hasLearnt = true;
    }
  }
  return hasLearnt;
}

/// Narrower cases that serve the usual sizes faster, in the order in which to try them.
std::vector<Settings> shortcutsFor(const Sketch &sketch, const Settings &general) {
  Size row = product(sketch.largest);
  if (row.isConstant())
    return {};
  // The range that the longest rows owe most to.
  const Size &axis = sketch.largest.back().isConstant() ? row : sketch.largest.back();
  std::vector<int64_t> ranges = axis.parameters();
  const OpenParameter &lead = sketch.open[*llvm::max_element(
      ranges, [&](int64_t a, int64_t b) { return sketch.open[a].most < sketch.open[b].most; })];

  Settings usual = general;
  Setting &setting = usual[lead.number];
  int64_t lacking = usualMultiple / std::gcd(usualMultiple, axis.divisor());
  bool isWorthAligning =
      !sketch.largest.back().isConstant() && lacking > 1 && lead.most >= 4 * usualMultiple;
  if (isWorthAligning) {
    setting.multiple *= lacking;
    setting.whyMultiple = "this case is for rows that fill whole vectors";
  }
  // A selection takes as long as its padding is, while loops stop at the true length.
  auto whole = static_cast<int64_t>(llvm::PowerOf2Ceil(lead.most));
  llvm::SmallVector<int64_t> ends;
  if (sketch.uses.selects)
    ends = {whole / 4, whole / 2};
  else if (row.most() > narrowRow)
    ends = {lead.most * narrowRow / row.most()};
  // A search takes several launches anyway.
  if (sketch.uses.reduces && !sketch.uses.selects && !sketch.uses.searches &&
      row.most() > 2 * rowOfOneGroup)
    ends.push_back(lead.most * rowOfOneGroup / row.most());

  std::vector<Settings> shortcuts;
  for (int64_t end : ends)
    if (end >= std::max(lead.least, 2 * setting.multiple))
      shortcuts.emplace_back(usual)[lead.number].most = end;
  if (isWorthAligning)
    shortcuts.push_back(usual);
  return shortcuts;
}

class FamilyBuilder {
public:
  explicit FamilyBuilder(const KernelSource &source) : source(source) {}

  std::vector<Diagnostic> run() {
    // Building ops takes most of the time, and a spec past a limit must be refused at once.
    std::vector<std::pair<Settings, Sketch>> kept;
    std::optional<Diagnostic> firstRefusal;
    for (Settings &settings : combinationsOf(source)) {
      try {
        Sketch sketch = sketchCase(source, settings);
        if (learnMultiples(sketch, settings, source.kernel))
          sketch = sketchCase(source, settings);
        kept.emplace_back(settings, std::move(sketch));
      } catch (Diagnostic &diagnostic) {
        noteValues(diagnostic, settings);
        if (diagnostic.problem != Problem::Requirement)
          throw;
        firstRefusal = firstRefusal.value_or(diagnostic);
      }
    }
    if (kept.empty())
      throw Diagnostic(*firstRefusal);
    for (const auto &[settings, sketch] : kept) {
      for (const Settings &shortcut : shortcutsFor(sketch, settings))
        tryToBuild(shortcut);
      try {
        build(settings);
      } catch (Diagnostic &diagnostic) {
        noteValues(diagnostic, settings);
        throw;
      }
    }
    return unused;
  }

private:
  void build(const Settings &settings) {
    std::vector<Diagnostic> own = buildCase(source, settings, built);
    auto kernel = llvm::cast<row::KernelOp>(mlir::ModuleOp(source.module).getBody()->back());
    if (built++ == 0) {
      unused = own;
      first = kernel;
    }
    checkSameFields(kernel);
    llvm::erase_if(unused, [&](const Diagnostic &warning) {
      return llvm::none_of(
          own, [&](const Diagnostic &other) { return other.message == warning.message; });
    });
  }

  /// All cases take one struct, which holds each scalar by value.
  void checkSameFields(row::KernelOp kernel) {
    for (auto [declaration, a, b] :
         llvm::zip(source.kernel.declarations, first.getDeclarations(), kernel.getDeclarations()))
      if (a.getExtent() == row::Extent::Scalar && a.getStorage() != b.getStorage() &&
          !(row::factsOf(a.getStorage()).isFloat && row::factsOf(b.getStorage()).isFloat))
        fail(Problem::Declaration, declaration.name.at,
             fmt::format("the scalar '{}' has the types {} and {}, which one field cannot hold",
                         declaration.name.text, row::factsOf(a.getStorage()).name,
                         row::factsOf(b.getStorage()).name),
             "give it one type, such as i64");
  }

  /// What is wrong only for these sizes is left to the checks of the general case.
  void tryToBuild(const Settings &settings) {
    try {
      Settings same = settings;
      learnMultiples(sketchCase(source, settings), same, source.kernel);
      build(settings);
    } catch (const Diagnostic &) { // NOLINT(bugprone-empty-catch)
    }
  }

  void noteValues(Diagnostic &diagnostic, const Settings &settings) const {
    for (auto [parameter, setting] : llvm::zip(source.kernel.parameters, settings))
      if (const Choices &choices = choicesOf(parameter, source.overrides); choices.items.size() > 1)
        diagnostic.notes.emplace_back(choices.items[setting.item].first.at,
                                      fmt::format("with this value of {}", parameter.name.text));
  }

  const KernelSource &source;
  int64_t built = 0;
  row::KernelOp first;
  std::vector<Diagnostic> unused; ///< In every case so far.
};

} // namespace

void buildKernel(const KernelSource &source, std::vector<Diagnostic> &warnings) {
  llvm::append_range(warnings, FamilyBuilder(source).run());
}

} // namespace kgen::frontend
