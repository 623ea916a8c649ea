#include "codegen/Backend.h"
#include "codegen/Passes.h"

#include <fmt/format.h>

using namespace mlir;

namespace kgen::codegen {
#define GEN_PASS_DEF_SCHEDULE
#include "codegen/Passes.h.inc"

namespace {

llvm::Expected<std::vector<Settings>> parseChoices(StringRef text, const Scheduler &scheduler,
                                                   plan::TargetAttr target) {
  std::vector<Settings> all;
  for (StringRef choice : llvm::split(text, ';')) {
    auto [named, tokens] = choice.split('@');
    llvm::Expected<Settings> settings = scheduler.parse(named, target);
    if (!settings)
      return settings.takeError();
    if (!tokens.empty() && tokens.getAsInteger(10, settings->maxTokens))
      return llvm::createStringError("'" + tokens + "' is not a token count");
    all.push_back(*settings);
  }
  return all;
}

void remarkIfSlow(const Backend &backend, ArrayRef<Settings> chosen, plan::ScheduleOp draft) {
  // A few dependent launches are no fault of a spec.
  constexpr double leastExcess = 4;
  const Scheduler &scheduler = *backend.scheduler;
  const Device &device = *scheduler.device();
  for (int64_t tokens : {manyTokens, int64_t{1}}) {
    const Settings *serving =
        llvm::find_if(chosen, [&](const Settings &each) { return tokens <= each.maxTokens; });
    Cost cost = scheduler.costOf(*serving, draft);
    Estimate estimate = cost.on(device, tokens);
    double floor = cost.floorOn(device, tokens);
    if (estimate.microseconds >
        std::max(2 * floor, floor + leastExcess * std::max(device.launch, 1.0))) {
      emitRemark(cost.culprit(estimate.limit))
          << fmt::format("on {}, the {} variant is predicted to take {:.1f} us at T={}, {:.1f} "
                         "times its floor. It is bound by {}, and this line costs the most",
                         device.name.str(), backend.variant, estimate.microseconds, tokens,
                         estimate.microseconds / floor, nameOf(estimate.limit).str());
      return;
    }
  }
}

LogicalResult schedule(plan::KernelOp kernel, StringRef choices) {
  const Backend *backend = backendOf(kernel);
  if (!backend)
    return failure();
  if (!llvm::hasSingleElement(kernel.getOps<plan::ScheduleOp>()))
    return kernel.emitOpError("must have one schedule to start from");
  const Scheduler &scheduler = *backend->scheduler;
  plan::ScheduleOp draft = *kernel.getOps<plan::ScheduleOp>().begin();
  auto chosen = choices.empty() ? scheduler.defaults(draft)
                                : parseChoices(choices, scheduler, plan::targetOf(kernel));
  if (!chosen)
    return kernel.emitError(llvm::toString(chosen.takeError()));

  if (choices.empty() && !backend->isLastResort && scheduler.device() && isReportable(draft) &&
      hasFixedSizes(draft))
    remarkIfSlow(*backend, *chosen, draft);

  // Programs exist that pass no workspace to a kernel of long rows, and they must keep working.
  if (std::optional<Settings> last = scheduler.withoutWorkspace(draft);
      last && chosen->back().fuseTokens != 1)
    chosen->push_back(*last);

  OpBuilder b(draft);
  for (const Settings &settings : *chosen) {
    auto copy = cast<plan::ScheduleOp>(b.clone(*draft));
    copy.setLabel(scheduler.print(settings, draft));
    copy.setMaxTokens(settings.maxTokens);
    scheduler.apply(settings, copy);
  }
  draft.erase();
  for (auto pack : kernel.getOps<plan::PackOp>())
    scheduler.sizePack(pack);
  return success();
}

struct Schedule : impl::ScheduleBase<Schedule> {
  using Base::Base;

  void runOnOperation() override {
    auto visit = [&](plan::KernelOp kernel) { return WalkResult(schedule(kernel, choices)); };
    if (getOperation().walk(visit).wasInterrupted())
      signalPassFailure();
  }
};

} // namespace
} // namespace kgen::codegen
