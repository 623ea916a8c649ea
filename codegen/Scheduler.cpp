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
                          {&Settings::rounds, "rounds"},
                          {&Settings::prefetch, "prefetch", "ahead"},
                          {&Settings::registers, "registers"},
                          {&Settings::stageRegisters, "stage_registers", "spare"},
                          {&Settings::vector, "vector", "run"},
                          {&Settings::leading, "leading"},
                          {&Settings::overlap, "overlap", "early"},
                          {&Settings::handover, "handover"},
                          {&Settings::fuseTokens, "fuse_tokens", "chain"},
                          {&Settings::clusterDepth, "cluster_depth"}};

const Name &nameOf(const Knob &knob) {
  return *llvm::find_if(names, [&](const Name &each) { return each.field == knob.field; });
}

std::string printKnobs(const Settings &settings, ArrayRef<Knob> knobs) {
  std::vector<std::string> parts;
  for (const Knob &knob : knobs) {
    if (!knob.matters)
      continue;

    parts.push_back(fmt::format("{}={}", nameOf(knob).name.str(), settings.*knob.field));
  }
  return parts.empty() ? "default" : llvm::join(parts, ",");
}

} // namespace

llvm::Expected<Settings> Scheduler::parse(StringRef text, plan::TargetAttr target) const {
  Settings settings{.lanes = target.getSubgroup()};
  if (text == "default")
    return settings;
  std::vector<Knob> taken = knobs(target, nullptr);
  for (StringRef setting : llvm::split(text, ',')) {
    auto [name, number] = setting.split('=');
    auto knob = llvm::find_if(taken, [&](const Knob &each) {
      return nameOf(each).name == name || nameOf(each).synonym == name;
    });
    int64_t value = 0;
    if (knob == taken.end() || number.getAsInteger(10, value) ||
        !llvm::is_contained(knob->choices, value))
      return llvm::createStringError("the schedule '" + text + "' does not suit this target: '" +
                                     setting + "' is not one of its settings");
    settings.*knob->field = value;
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
  return printKnobs(settings, own);
}

std::vector<std::string> Scheduler::candidates(plan::ScheduleOp draft) const {
  std::vector<Knob> taken = knobs(plan::targetOf(draft), draft);
  std::vector<Settings> centres = defaults(draft);
  llvm::SetVector<std::string, std::vector<std::string>, std::set<std::string>> found;
  for (const Settings &centre : centres)
    found.insert(printKnobs(centre, taken));
  for (const Settings &centre : centres) {
    for (const Knob &knob : taken) {
      auto current = llvm::find(knob.choices, centre.*knob.field);
      for (auto choice = knob.choices.begin(); choice != knob.choices.end(); ++choice) {
        Settings neighbour = centre;
        neighbour.*knob.field = *choice;
        if (std::abs(choice - current) == 1)
          found.insert(printKnobs(neighbour, taken));
      }
    }
  }
  return found.takeVector();
}

} // namespace kgen::codegen
