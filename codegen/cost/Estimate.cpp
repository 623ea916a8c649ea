#include "codegen/cost/Estimate.h"

#include "codegen/cost/Group.h"

#include <cmath>

using namespace mlir;

namespace kgen::codegen {
namespace {

// docs/performance.md says how these were fitted.
/// Limits that are near each other add up in part: as a norm of this order.
constexpr double overlap = 2.62, gemmOverlap = 2.95;
/// Chains of one group for which the device is not yet, or no longer, full.
constexpr double tail = 1.13;

double ramp(double x) { return std::clamp(x, 0.0, 1.0); }

double sumOf(ArrayRef<Demand> parts, double Demand::*field) {
  double sum = 0;
  for (const Demand &part : parts)
    sum += part.*field;
  return sum;
}

bool startsEarly(plan::LaunchOp launch) {
  auto before = cast_or_null<plan::LaunchOp>(launch->getPrevNode());
  return launch.getOverlaps() && !(before && before.getRunsAlone()) &&
         !plan::gemmsOf(launch->getParentOfType<plan::ScheduleOp>()).empty();
}

/// Adds what a group does next with the same tokens.
void follow(Demand &whole, const Demand &next, double again) {
  double times = static_cast<double>(whole.grid.tokensPerTile * next.grid.groupsPerTile) /
                 static_cast<double>(next.grid.tokensPerTile * whole.grid.groupsPerTile);
  double busy = times * static_cast<double>(next.threads) / static_cast<double>(whole.threads);
  for (auto field :
       {&Demand::instructions, &Demand::slowInstructions, &Demand::ranking, &Demand::narrowings,
        &Demand::scattered, &Demand::accesses, &Demand::extraLines, &Demand::products,
        &Demand::weightLoads, &Demand::operandLoads, &Demand::localAccesses, &Demand::sumStores,
        &Demand::prefetches})
    whole.*field += busy * next.*field;
  for (auto field : {&Demand::waits, &Demand::stepWaits, &Demand::exchanges, &Demand::barriers})
    whole.*field += times * next.*field;
  for (auto field :
       {&Demand::cachedBytes, &Demand::cachedStores, &Demand::operations, &Demand::slowOperations,
        &Demand::rankingOperations, &Demand::multiplyAdds, &Demand::sharedBytes})
    whole.*field += next.*field;
  whole.barriers += 1;
  for (auto field : {&Demand::heldWords, &Demand::keptValues, &Demand::sumWords, &Demand::stepWords,
                     &Demand::turnWords})
    whole.*field = std::max(whole.*field, next.*field);
  whole.bytes += next.bytes - again;
  whole.bytesAgain += next.bytesAgain + again;
  llvm::append_range(whole.steps, next.steps);
}

} // namespace

StringRef nameOf(Limit limit) {
  constexpr std::array<StringLiteral, 7> names{"launches",       "latency",   "instructions",
                                               "memory",         "the cache", "loads and stores",
                                               "starting groups"};
  return names.at(llvm::to_underlying(limit));
}

bool isPredictable(plan::ScheduleOp draft) { return !plan::spansTokens(draft); }

bool isReportable(plan::ScheduleOp draft) {
  return isPredictable(draft) && llvm::none_of(plan::gemmsOf(draft), [](plan::GemmOp gemm) {
           return gemm.getContraction().getSplitAttr().getMethod() == plan::GemmMethod::Amx;
         });
}

bool hasFixedSizes(plan::ScheduleOp draft) {
  return llvm::none_of(draft.getParentOp().getDeclarations(),
                       [](row::TensorAttr each) { return bool(each.getLengths()); });
}

Cost::Cost(plan::ScheduleOp schedule)
    : subgroup(static_cast<double>(plan::targetOf(schedule).getSubgroup())) {
  llvm::MapVector<row::TensorAttr, double> mostMoved;
  for (auto op : schedule.getOps<plan::LaunchOp>()) {
    Launch &launch =
        launches.emplace_back(Launch{op.getThreads(), op.getRegisters(), startsEarly(op), {}});
    if (op.getFusedTokens() > 0)
      launch.parts.push_back(
          {.grid = {op.getFusedTokens(), op.getClusters() > 0 ? op.getFusedTokens() : 1, {}},
           .threads = op.getThreads()});
    for (Operation &part : *op.getBody()) {
      auto stage = dyn_cast<plan::StageOp>(part);
      Demand demand = stage ? demandOf(stage) : demandOf(cast<plan::GemmOp>(part));
      double again = 0;
      for (auto [tensor, bytes] : demand.bytesRead) {
        again += std::min(bytes, mostMoved[tensor]);
        mostMoved[tensor] = std::max(bytes, mostMoved[tensor]);
      }
      leastBytes += demand.bytes - again - demand.workspaceBytes;
      if (op.getFusedTokens() > 0)
        follow(launch.parts.front(), demand, again);
      else
        launch.parts.push_back(std::move(demand));
    }
  }
}

Estimate Cost::timeOf(const Launch &launch, const Device &device, double tokens, double missed,
                      double bytesBefore) const {
  auto threads = static_cast<double>(launch.threads);
  double wanted = launch.registers > 0 ? static_cast<double>(launch.registers) : 255;
  double mostRegisters = device.unitRegisters / device.unitThreads;
  if (device.sharesRegisters)
    mostRegisters = std::min(
        255.0, device.unitRegisters / threads /
                   std::clamp(std::floor(device.unitRegisters / (threads * wanted)), 1.0, 16.0));
  double registers = 16;
  for (const Demand &part : launch.parts)
    registers = std::max(registers, registersFor(part, mostRegisters, launch.registers > 0));
  double resident = std::min(
      {std::max(std::floor(device.unitRegisters / (threads * std::min(registers, mostRegisters))),
                1.0),
       device.unitThreads / threads, device.unitGroups});

  // Each time is that of all units working evenly, or of the busiest one if that is longer.
  double chain = 0, longestLife = 0, waves = 0, rounds = 0, issue = 0, busiestIssue = 0,
         busiestCache = 0, starts = 0, accesses = 0, inFlight = 0;
  for (const Demand &part : launch.parts) {
    double tiles = part.grid.tokensPerTile > 0
                       ? std::ceil(tokens / static_cast<double>(part.grid.tokensPerTile))
                       : 1;
    double started = tiles * static_cast<double>(part.grid.groupsPerTile);
    double groups = started * part.busyShare, each = groups / device.units,
           idle = (started - groups) / device.units;
    double subgroups = static_cast<double>(part.threads) / subgroup;
    GroupTimes group(part, device, subgroups, mostRegisters, missed, tokens / groups);
    chain = std::max(chain, group.chain);
    longestLife = std::max(longestLife, group.life);
    // A GEMM's groups are few and equal, and so end together.
    waves += group.life * (part.hasMatrixLoop() ? std::ceil(each / resident) : each / resident);
    rounds += each;
    issue +=
        group.issue * each + idle * subgroups * device.idleInstructions / device.unitInstructions;
    busiestIssue = std::max(busiestIssue, group.issue * std::ceil(each));
    busiestCache = std::max(busiestCache, group.transfer * std::ceil(each));
    starts += (each + idle) * (device.groupStart + subgroups * device.subgroupStart);
    accesses += group.accesses * each;
    inFlight += part.bytes * tokens * std::min(resident / each, 1.0);
  }

  double bytes = tokens * sumOf(launch.parts, &Demand::bytes),
         again = tokens * sumOf(launch.parts, &Demand::bytesAgain);
  double fromMemory = missed * (bytes + sumOf(launch.parts, &Demand::sharedBytes) -
                                std::min({bytes, bytesBefore, device.keptBytes})) +
                      again * ramp(inFlight / device.cacheBytes - 0.5);
  if (device.readsBeforeWriting)
    fromMemory += missed * tokens * sumOf(launch.parts, &Demand::cachedStores);
  double fromCache = bytes + again + tokens * sumOf(launch.parts, &Demand::cachedBytes);
  std::array times{std::max(longestLife, waves),
                   std::max(issue, busiestIssue),
                   fromMemory / device.memoryRate,
                   std::max(fromCache / device.cacheRate, busiestCache),
                   accesses,
                   starts};
  double total = 0, order = launch.parts.front().hasMatrixLoop() ? gemmOverlap : overlap;
  for (double time : times)
    total += std::pow(time, order);
  total = std::pow(total, 1 / order) + tail * chain + std::min(rounds, 2.0) * device.firstStarts;
  // A group that hardly waits lives as long as its own work takes.
  if (5 * chain < longestLife)
    times.front() = 0;
  auto limit = static_cast<Limit>(
      total < device.launch ? 0 : 1 + std::ranges::max_element(times) - times.begin());
  return {device.launch - (launch.startsEarly ? device.headStart : 0) + total, limit,
          maySpill(launch.parts.front(), mostRegisters) ? 1 : 0};
}

/// Small tensors are still in the cache from the kernel that wrote them.
double Cost::missedShare(const Device &device, double tokens) const {
  double most = 0;
  for (const Launch &launch : launches)
    most = std::max(most, tokens * sumOf(launch.parts, &Demand::bytes));
  return ramp(2.5 * most / device.keptBytes - 2);
}

Estimate Cost::on(const Device &device, int64_t tokens) const {
  auto count = static_cast<double>(tokens);
  double missed = missedShare(device, count);

  Estimate whole;
  double longest = 0, before = 0;
  for (const Launch &launch : launches) {
    Estimate each = timeOf(launch, device, count, missed, before);
    whole.microseconds += each.microseconds;
    whole.spilling += each.spilling;
    if (each.microseconds > longest)
      std::tie(longest, whole.limit) = std::pair(each.microseconds, each.limit);
    before = count * sumOf(launch.parts, &Demand::bytes);
  }
  return whole;
}

double Cost::floorOn(const Device &device, int64_t tokens) const {
  double shared = 0, products = 0, instructions = 0;
  double slowExcess = std::max(device.perSlowInstruction / slowCost - device.perInstruction, 0.0);
  for (const Launch &launch : launches) {
    shared += sumOf(launch.parts, &Demand::sharedBytes);
    instructions += device.perInstruction * sumOf(launch.parts, &Demand::operations) +
                    slowExcess * sumOf(launch.parts, &Demand::slowOperations) +
                    device.perRanking * sumOf(launch.parts, &Demand::rankingOperations);
    products += sumOf(launch.parts, &Demand::multiplyAdds);
  }
  auto count = static_cast<double>(tokens);
  return device.launch +
         std::max(
             {(count * leastBytes + shared) *
                  std::max(missedShare(device, count) / device.memoryRate, 1 / device.cacheRate),
              count * products / device.multiplyAdds,
              count * instructions / (subgroup * device.units * device.unitInstructions)});
}

Location Cost::culprit(Limit limit) const {
  std::optional<Location> found;
  double most = -1;
  for (const Launch &launch : launches) {
    for (const Demand &part : launch.parts) {
      double share = static_cast<double>(part.threads * part.grid.groupsPerTile) /
                     static_cast<double>(std::max<int64_t>(part.grid.tokensPerTile, 1));
      for (const Step &step : part.steps) {
        bool isTraffic = limit == Limit::Memory || limit == Limit::Cache;
        double weight = share * (step.instructions + (isTraffic ? step.bytesAgain : 0));
        if (weight > most)
          std::tie(most, found) = std::pair(weight, step.place);
      }
    }
  }
  return *found;
}

} // namespace kgen::codegen
