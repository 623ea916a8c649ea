#include "dialects/plan/Transforms/Schedule.h"

#include "compiler/support/Error.h"

using namespace mlir;

namespace kgen::plan {
namespace {

/// What the pieces of a kernel are like, taken together.
struct Traits {
  Traits(const Partition &partition, const Machine &machine) {
    for (const auto &launch : partition.launches)
      for (const Piece &piece : launch)
        add(piece, machine);
  }

  void add(const Piece &piece, const Machine &machine) {
    const Workload &work = piece.workload;
    if (piece.contraction) {
      gemm = true;
      computesOperand |= piece.stores.size() > 1;

      if (machine.isGpu() && outputTiles == 0) {
        outputTiles = plan::outputTiles(piece.contraction, machine);
        SplitAttr split = ContractionOp(piece.contraction).getSplit();
        slices = split.getSlices();
        weightWords = outputTiles * machine.tile.rows * split.getBands() * split.getChunk() /
                      (2 * machine.subgroup);
      }
    } else if (isWide(piece, machine)) {
      bool isCollective = work.largestCollective > machine.narrowLimit || work.updatesInPlace;
      (isCollective ? collectiveSweep : sharedSweep) =
          std::max({collectiveSweep, sharedSweep, work.largestCollective, work.longestStoredRow});
    } else {
      narrow = std::max({narrow, work.largest(), work.largestSerial});
      selects |= work.selects;
    }
  }

  bool gemm = false;

  bool selects = false;
  bool computesOperand = false;
  int64_t outputTiles = 0; ///< Of the first GEMM.
  int64_t slices = 0;
  int64_t weightWords = 0;     ///< That a lane needs for one chunk.
  int64_t narrow = 0;          ///< Elements in the largest narrow domain.
  int64_t sharedSweep = 0;     ///< In the longest sweep that several groups can share.
  int64_t collectiveSweep = 0; ///< In the longest that one group must do alone.
};

struct Knob {
  StringLiteral name;
  int64_t Schedule::*field;
  std::vector<int64_t> choices;
  bool matters;
};

std::vector<int64_t> powersOfTwo(int64_t least, int64_t most) {
  std::vector<int64_t> powers;
  for (int64_t power = least; power <= most; power *= 2)
    powers.push_back(power);
  return powers;
}

int64_t mostRegisters(const Machine &machine) { return 2 * machine.registers - 1; }

std::vector<Knob> knobsOf(const Machine &machine, const Traits *traits) {
  bool gemm = !traits || traits->gemm;
  if (machine.isReadable())
    return {};
  if (!machine.isGpu())
    return {{"tokens", &Schedule::tokens, {1, 2, 4, 8}, gemm},
            {"ahead", &Schedule::ahead, {0, 1}, gemm},
            {"chain", &Schedule::chain, {0, 16, 32, 64}, gemm}};
  bool narrow = !traits || traits->narrow > 0;
  bool shared = !traits || traits->sharedSweep > 0;
  bool wide = shared || traits->collectiveSweep > 0;
  auto groups = powersOfTwo(32, machine.largestGroup);
  std::set<int64_t> registers{0, 64, 80, 128, 168, 255, mostRegisters(machine)};
  return {{"lanes", &Schedule::lanes, powersOfTwo(1, machine.subgroup), narrow},
          {"sweep", &Schedule::sweep, groups, wide},
          {"steps", &Schedule::steps, {1, 2, 4, 8}, shared},
          {"group", &Schedule::group, groups, !wide},
          {"tokens", &Schedule::tokens, {1, 2, 4}, gemm},
          {"outputs", &Schedule::outputs, {1, 2, 3, 4, 6, 8}, gemm},
          {"stack", &Schedule::stack, {0, 1, 2, 4, 8}, gemm},
          {"rounds", &Schedule::rounds, {1, 2, 4, 8, 16}, gemm},
          {"ahead", &Schedule::ahead, {0, 1}, gemm},
          {"registers", &Schedule::registers, {registers.begin(), registers.end()}, gemm},
          {"spare", &Schedule::spare, {0, 40, 64, 128}, true},
          {"run", &Schedule::run, {2, 4, 8}, shared},
          {"early", &Schedule::early, {0, 1}, machine.overlapsLaunches}};
}

int64_t powerOfTwoWithin(int64_t wanted, int64_t least, int64_t most) {
  return std::clamp(static_cast<int64_t>(llvm::PowerOf2Ceil(wanted)), least, most);
}

/// Larger tiles load the weights less often, so they grow for as long as the device stays full.
void chooseTiles(Schedule &schedule, int64_t tokens, const Traits &traits, const Machine &machine) {
  auto fillsDevice = [&](int64_t tokenTiles, int64_t outputTiles) {
    int64_t tile = tokenTiles * machine.tile.tokens;
    int64_t groups = llvm::divideCeilSigned(tokens, tile) * traits.slices *
                     llvm::divideCeilSigned(traits.outputTiles, outputTiles);
    return tile <= std::max(tokens, machine.tile.tokens) && 5 * groups >= 4 * machine.computeUnits;
  };
  int64_t mostOutputs = traits.computesOperand ? machine.tile.mostBesideWork : machine.tile.most;
  if (traits.outputTiles <= mostOutputs && fillsDevice(1, mostOutputs))
    schedule.outputs = mostOutputs;
  while (schedule.tokens * machine.tile.tokens <
             machine.registers / (traits.computesOperand ? 8 : 4) &&
         fillsDevice(2 * schedule.tokens, schedule.outputs))
    schedule.tokens *= 2;
  while (2 * schedule.outputs <= mostOutputs && fillsDevice(schedule.tokens, 4 * schedule.outputs))
    schedule.outputs *= 2;
}

/// Many tokens must not each fetch the weights from the shared cache.
void chooseGemmLoop(Schedule &schedule, int64_t load, const Traits &traits,
                    const Machine &machine) {
  bool isOneBlock = traits.outputTiles <= schedule.outputs;
  schedule.registers = machine.registers;
  if (traits.computesOperand) {
    // Weights that fit stay in registers while tokens stream past, each loaded a round ahead.
    if (load <= 256 || !isOneBlock || traits.weightWords > machine.registers * 3 / 4)
      return;
    schedule.tokens = load <= 512 ? 1 : 2;
    schedule.rounds = load > 512 && load <= 4096 ? 4 : 8;
    schedule.ahead = 1;
    schedule.registers = mostRegisters(machine);
  } else if (load > 2048) {
    // Subgroups that walk the same chunks find the weights in their own cache.
    schedule.stack = 4;
    schedule.tokens = std::min<int64_t>(schedule.tokens, isOneBlock ? 2 : 4);
    schedule.registers = isOneBlock ? machine.registers : 0;
  }
}

/// Few tokens want every lane busy with the shortest chain. Many want the fewest instructions, so
/// each lane takes more elements and the serial part of a stage serves several tokens at once.
Schedule gpuSchedule(int64_t tokens, int64_t run, const Traits &traits, const Machine &machine) {
  // The thresholds were measured with 132 compute units, and scale with the device.
  int64_t load = std::min<int64_t>(tokens, 1 << 20) * 132 / machine.computeUnits;
  Schedule schedule;
  schedule.maxTokens = tokens;
  schedule.lanes = machine.subgroup;
  schedule.spare = load <= 64 && traits.collectiveSweep > 0 ? machine.registers : 64;
  if (traits.selects && load <= 512)
    schedule.spare = 0;
  schedule.run = load <= 64 && !traits.gemm ? 4 : 8;
  if (load > 512 && !traits.selects && traits.gemm)
    schedule.lanes = 8;
  else if (load > (traits.selects ? 2048 : 4096) && traits.narrow > 0)
    schedule.lanes = powerOfTwoWithin(
        traits.narrow / (traits.selects ? machine.registers / 4 : run), 1, machine.subgroup);

  schedule.group = load <= 512 ? 32 : 128;

  int64_t steps = load <= 64 ? 1 : 2;
  if (traits.collectiveSweep > 0) {
    schedule.sweep =
        powerOfTwoWithin(traits.collectiveSweep / (run * steps), 64, machine.largestGroup);
    if (traits.gemm) // The narrow stage beside it has groups of the same size.
      schedule.sweep = std::min<int64_t>(schedule.sweep, load <= 64 ? 128 : 256);
  } else {
    schedule.sweep = traits.gemm && load > 64 ? 256 : 64;
    schedule.steps = traits.gemm ? steps : 1;
  }
  if (traits.gemm) {
    chooseTiles(schedule, std::min<int64_t>(tokens, 1 << 20), traits, machine);
    chooseGemmLoop(schedule, load, traits, machine);
  }
  // An early start measured slower for a plain GEMM of about one wave, and for a sweep of very
  // many small groups.
  bool isOneWave = traits.gemm && !traits.computesOperand && load > 256 && load <= 512;
  bool isManySmall = !traits.gemm && traits.sharedSweep > 0 && load > 2048;
  schedule.early = isOneWave || isManySmall ? 0 : 1;
  return schedule;
}

void dropRepeats(std::vector<Schedule> &schedules, const Partition &partition,
                 const Machine &machine) {
  std::set<std::string> seen;
  llvm::erase_if(schedules, [&](const Schedule &schedule) {
    return !seen.insert(schedule.print(partition, machine)).second;
  });
}

} // namespace

bool isWide(const Piece &piece, const Machine &machine) {
  return piece.workload.largest() > machine.narrowLimit;
}

Schedule Schedule::parse(StringRef text, const Machine &machine) {
  Schedule schedule;
  schedule.lanes = machine.subgroup;
  std::vector<Knob> knobs = knobsOf(machine, nullptr);
  if (text == "default")
    return schedule;
  for (StringRef setting : llvm::split(text, ',')) {
    auto [name, number] = setting.split('=');
    auto knob = llvm::find_if(knobs, [&](const Knob &k) { return k.name == name; });
    int64_t value = 0;
    if (knob == knobs.end() || number.getAsInteger(10, value) ||
        !llvm::is_contained(knob->choices, value))
      throw InputError(fmt::format("the schedule '{}' does not suit this target: '{}' is not one "
                                   "of its settings",
                                   text.str(), setting.str()));
    schedule.*knob->field = value;
  }
  return schedule;
}

std::string Schedule::print(const Partition &partition, const Machine &machine) const {
  Traits traits(partition, machine);
  std::vector<std::string> settings;
  for (const Knob &knob : knobsOf(machine, &traits))
    if (knob.matters)
      settings.push_back(fmt::format("{}={}", knob.name.str(), this->*knob.field));
  return settings.empty() ? "default" : llvm::join(settings, ",");
}

std::vector<Schedule> defaultSchedules(const Partition &partition, const Machine &machine) {
  Traits traits(partition, machine);
  if (!machine.isGpu()) {
    if (!traits.gemm)
      return {Schedule()};
    if (machine.hasTiles())
      return {{.tokens = 1, .ahead = 1, .maxTokens = 16}, {.tokens = 4, .ahead = 1}};
    return {{.tokens = 4, .maxTokens = 20},
            {.tokens = 8, .ahead = 1, .maxTokens = 511},
            {.tokens = 8, .ahead = 1, .chain = 32}};
  }
  std::vector<Schedule> schedules;
  int64_t run = naturalRun(partition.kernel, machine);
  for (int64_t load : {8, 64, 256, 512, 2048, 4096, 0}) {
    int64_t tokens = load ? load * machine.computeUnits / 132 : Schedule().maxTokens;
    Schedule next = gpuSchedule(tokens, run, traits, machine);
    // A schedule's name must be one that --schedule and tuning files take.
    for (const Knob &knob : knobsOf(machine, &traits))
      expect(!knob.matters || llvm::is_contained(knob.choices, next.*knob.field),
             "a default schedule has a setting that cannot be named");
    if (!schedules.empty() &&
        schedules.back().print(partition, machine) == next.print(partition, machine))
      schedules.pop_back();
    schedules.push_back(next);
  }
  return schedules;
}

std::vector<Schedule> candidateSchedules(const Partition &partition, const Machine &machine) {
  Traits traits(partition, machine);
  const std::vector<Schedule> defaults = defaultSchedules(partition, machine);
  std::vector<Schedule> candidates = defaults;
  for (const Schedule &centre : defaults) {
    for (const Knob &knob : knobsOf(machine, &traits)) {
      auto current = llvm::find(knob.choices, centre.*knob.field);
      for (auto choice = knob.choices.begin(); choice != knob.choices.end(); ++choice) {
        if (knob.matters && std::abs(choice - current) == 1) {
          candidates.push_back(centre);
          candidates.back().*knob.field = *choice;
        }
      }
    }
  }
  dropRepeats(candidates, partition, machine);
  return candidates;
}

} // namespace kgen::plan
