// The names of settings.
#include "codegen/Scheduler.h"

using namespace mlir;

namespace kgen::codegen {
namespace {

struct Name {
  int64_t Settings::*field;
  StringLiteral name;
  StringLiteral synonym = name; ///< Stored tuning files and build scripts have these.
};

constexpr Name names[] = {{&Settings::lanes, "lanes"},
                          {&Settings::wideLanes, "wide_lanes", "sweep"},
                          {&Settings::coarsen, "coarsen", "steps"},
                          {&Settings::repeats, "repeats"},
                          {&Settings::pieceTurns, "piece_turns"},
                          {&Settings::group, "group"},
                          {&Settings::tokens, "tokens"},
                          {&Settings::outputs, "outputs"},
                          {&Settings::tokenSubgroups, "token_subgroups", "stack"},
                          {&Settings::outputSubgroups, "output_subgroups"},
                          {&Settings::rounds, "rounds"},
                          {&Settings::prefetch, "prefetch", "ahead"},
                          {&Settings::registers, "registers"},
                          {&Settings::stageRegisters, "stage_registers", "spare"},
                          {&Settings::vector, "vector", "run"},
                          {&Settings::leading, "leading"},
                          {&Settings::overlap, "overlap", "early"},
                          {&Settings::handover, "handover"},
                          {&Settings::fuseTokens, "fuse_tokens", "chain"},
                          {&Settings::clusterDepth, "cluster_depth"},
                          {&Settings::acrossTokens, "across_tokens"},
                          {&Settings::stream, "stream"}};

constexpr int64_t Settings::*ownToGemm[] = {
    &Settings::tokens, &Settings::outputs,  &Settings::tokenSubgroups, &Settings::outputSubgroups,
    &Settings::rounds, &Settings::prefetch, &Settings::registers};

const Name &nameOf(const Knob &knob) {
  return *llvm::find_if(names, [&](const Name &each) { return each.field == knob.field; });
}

std::string printKnobs(const Settings &settings, ArrayRef<Knob> knobs, int64_t gemms) {
  std::vector<std::string> parts;
  for (const Knob &knob : knobs)
    if (knob.matters)
      parts.push_back(fmt::format("{}={}", nameOf(knob).name.str(), settings.*knob.field));
  for (int64_t gemm = 1; gemm < gemms; ++gemm)
    for (const Knob &knob : knobs)
      if (int64_t own = settings.ofGemm(gemm).*knob.field; own != settings.*knob.field)
        parts.push_back(fmt::format("{}.{}={}", nameOf(knob).name.str(), gemm + 1, own));
  return parts.empty() ? "default" : llvm::join(parts, ",");
}

} // namespace

Settings Settings::ofGemm(int64_t gemm) const {
  Settings own = *this;
  for (const Exception &exception : exceptions)
    if (exception.gemm == gemm)
      own.*exception.field = exception.value;
  return own;
}

void Settings::set(int64_t gemm, int64_t Settings::*field, int64_t value) {
  if (gemm == 0)
    this->*field = value;
  else
    exceptions.push_back({gemm, field, value});
}

void Settings::setGemm(int64_t gemm, const Settings &other) {
  for (auto field : ownToGemm)
    set(gemm, field, other.*field);
}

std::vector<int64_t> Settings::values(int64_t gemms) const {
  std::vector<int64_t> all;
  for (int64_t gemm = 0; gemm == 0 || gemm < gemms; ++gemm) {
    Settings own = ofGemm(gemm);
    for (const Name &name : names)
      all.push_back(own.*name.field);
  }
  return all;
}

bool Knob::isOwnToGemm() const { return llvm::is_contained(ownToGemm, field); }

std::vector<Settings> turn(const Settings &from, const Knob &knob, int64_t mostSteps,
                           int64_t gemm) {
  std::vector<Settings> turned;
  auto current = llvm::find(knob.choices, from.ofGemm(gemm).*knob.field);
  for (auto choice = knob.choices.begin(); choice != knob.choices.end(); ++choice)
    if (choice != current && std::abs(choice - current) <= mostSteps)
      turned.emplace_back(from).set(gemm, knob.field, *choice);
  return turned;
}

llvm::Expected<Settings> Scheduler::parse(StringRef text, plan::TargetAttr target) const {
  Settings settings{.lanes = target.getSubgroup()};
  if (text == "default")
    return settings;
  std::vector<Knob> taken = knobs(target, nullptr);
  for (StringRef setting : llvm::split(text, ',')) {
    auto [key, number] = setting.split('=');
    auto [name, ordinal] = key.split('.');
    auto knob = llvm::find_if(taken, [&](const Knob &each) {
      return nameOf(each).name == name || nameOf(each).synonym == name;
    });
    int64_t value = 0, gemm = 1;
    if (knob == taken.end() ||
        (name != key && (ordinal.getAsInteger(10, gemm) || gemm < 2 || !knob->isOwnToGemm())) ||
        number.getAsInteger(10, value) || !llvm::is_contained(knob->choices, value))
      return llvm::createStringError("the schedule '" + text + "' does not suit this target: '" +
                                     setting + "' is not one of its settings");
    settings.set(gemm - 1, knob->field, value);
  }
  return settings;
}

Cost Scheduler::costOf(const Settings &settings, plan::ScheduleOp draft) const {
  OpBuilder b(draft);
  OwningOpRef copy(cast<plan::ScheduleOp>(b.clone(*draft)));
  apply(settings, *copy);
  return Cost(*copy);
}

std::string Scheduler::print(const Settings &settings, plan::ScheduleOp draft) const {
  std::vector<Knob> own = knobs(plan::targetOf(draft), draft);
  // A kernel's own choices may be fewer than those that `parse` takes.
  for (auto [knob, any] : llvm::zip_equal(own, knobs(plan::targetOf(draft), nullptr)))
    if (knob.matters && !llvm::is_contained(any.choices, settings.*knob.field))
      llvm::reportFatalInternalError("a schedule has a setting that --schedule would refuse");
  return printKnobs(settings, own, std::ssize(plan::gemmsOf(draft)));
}

std::vector<std::string> Scheduler::candidates(plan::ScheduleOp draft) const {
  std::vector<Knob> taken = knobs(plan::targetOf(draft), draft);
  std::vector<Settings> centres = defaults(draft);
  llvm::SetVector<std::string, std::vector<std::string>, std::set<std::string>> found;
  int64_t gemms = std::ssize(plan::gemmsOf(draft));
  for (const Settings &centre : centres)
    found.insert(printKnobs(centre, taken, gemms));
  for (const Settings &centre : centres)
    for (const Knob &knob : taken)
      for (int64_t gemm = 0; gemm == 0 || (gemm < gemms && knob.isOwnToGemm()); ++gemm)
        for (const Settings &neighbour : turn(centre, knob, 1, gemm))
          found.insert(printKnobs(neighbour, taken, gemms));
  return found.takeVector();
}

} // namespace kgen::codegen
