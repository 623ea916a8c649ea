#include "tools/kgen/PassWatch.h"

#include "compiler/Pipeline.h"
#include "compiler/support/Error.h"

#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Support/Timing.h"

#include <mutex>

using namespace mlir;

namespace kgen {
namespace {

/// MLIR's own timer knows a pass by its address, which the next level's passes may take over.
class TimeByName : public PassInstrumentation {
public:
  explicit TimeByName(TimingScope &root) : root(root) {}

  void runBeforePass(Pass *pass, Operation *) override { running = root.nest(pass->getName()); }
  void runAfterPass(Pass *, Operation *) override { running.stop(); }

private:
  TimingScope &root;
  TimingScope running;
};

} // namespace

void PassWatchOptions::declare(Command command) {
  command.flag("--mlir-print-ir-after-all", printsAll, "Print the IR after each pass");
  command.option("--mlir-print-ir-after", "PASSES", printedPasses, "Or only after these")
      .commaSeparated();
  command.flag("--mlir-timing", times, "Print the time that each pass takes");
}

std::function<void(PassManager &)> watchPasses(const PassWatchOptions &options) {
  if (!options.printsAll && options.printedPasses.empty() && !options.times)
    return nullptr;
  static std::once_flag once;
  std::call_once(once, registerPasses);
  for (const std::string &name : options.printedPasses)
    if (!PassInfo::lookup(name))
      throw UsageError(fmt::format("--mlir-print-ir-after: there is no pass '{}'", name));

  struct Timing {
    DefaultTimingManager manager;
    TimingScope root;
  };
  auto timing = std::make_shared<Timing>();
  timing->manager.setEnabled(options.times);
  timing->manager.setDisplayMode(DefaultTimingManager::DisplayMode::List);
  timing->root = timing->manager.getRootScope();
  return [options, timing](PassManager &pm) {
    auto isPrinted = [options](Pass *pass, Operation *) {
      return options.printsAll || llvm::is_contained(options.printedPasses, pass->getArgument());
    };
    pm.enableIRPrinting(nullptr, isPrinted, false, false);
    pm.addInstrumentation(std::make_unique<TimeByName>(timing->root));
  };
}

} // namespace kgen
