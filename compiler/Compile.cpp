// The route from a row kernel to each variant's code.
#include "compiler/Compile.h"

#include "codegen/Backend.h"
#include "codegen/llvm/Translate.h"
#include "compiler/ChildProcess.h"
#include "compiler/Describe.h"
#include "compiler/support/Error.h"
#include "dialects/plan/Conversions/PlanToLane/Entries.h"
#include "dialects/plan/Transforms/Passes.h"
#include "dialects/row/Transforms/Normalize.h"

#include "llvm/Support/xxhash.h"

using namespace mlir;

namespace kgen {
namespace {

std::string textOf(Operation *op) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  op->print(stream, OpPrintingFlags().useLocalScope().assumeVerified());
  return text + "\n";
}

void check(Operation *op, StringRef level) {
  std::string problems;
  ScopedDiagnosticHandler collect(op->getContext(), [&](Diagnostic &d) { problems += d.str(); });
  if (failed(verify(op)))
    bug(fmt::format("the {} level is malformed: {}", level.str(), problems));
}

std::vector<Backend> backendsOf(Target target, int64_t contractedOutputs, CpuArchitecture cpu) {
  switch (target) {
  case Target::Xpu:
    return xpuBackends(contractedOutputs > 0);
  case Target::Cuda:
    return cudaBackends();
  case Target::Cpu:
    return cpuBackends(contractedOutputs, cpu);
  case Target::Ref:
    return refBackends();
  }
  bug("an unknown target");
}

std::string fingerprintOf(row::KernelOp kernel, const CompileOptions &options) {
  std::string identity =
      fmt::format("{} {} {} {} {}", KGEN_VERSION, textOf(kernel), fmt::underlying(options.cpu),
                  options.narrowLimit.value_or(-1), fmt::join(options.variants, ","));
  for (Target target : options.targets) {
    identity += fmt::format(" {}", fmt::underlying(target));
    if (auto chosen = options.schedules.find(target); chosen != options.schedules.end())
      for (const ScheduleChoice &choice : chosen->second)
        identity += fmt::format(" {} {}", choice.schedule, choice.maxTokens);
  }
  return fmt::format("{:08x}", static_cast<uint32_t>(llvm::xxh3_64bits(identity)));
}

/// One variant of a kernel, at each level.
class Lowering {
public:
  Lowering(row::KernelOp source, Target target, Backend chosen, const CompileOptions &options)
      : backend(std::move(chosen)), options(options), kernel(cast<row::KernelOp>(source->clone())),
        plans(ModuleOp::create(source.getLoc())), lanes(ModuleOp::create(source.getLoc())),
        variant{target, backend.variant, {}, {}, {}},
        prefix((options.symbol.empty() ? source.getKernelName().str() : options.symbol) + "_" +
               backend.variant) {
    plan::Machine &machine = backend.machine;
    if (!machine.isGpu()) // A GPU's entries are known only within their module.
      prefix += "_" + fingerprintOf(source, options);
    machine.narrowLimit = options.narrowLimit.value_or(machine.narrowLimit);

    row::normalize(*kernel);
    plan::chooseDivisions(*kernel, machine);
    row::separateStores(*kernel);
    plan::findContractions(*kernel, machine);
    if (!machine.isReadable())
      remarkOnPlainProducts(*kernel, remarks);
    row::expandMatmuls(*kernel);
    plan::fixArithmetic(*kernel, machine);
    check(*kernel, "row");
    partition.emplace(*kernel, machine);
  }

  void buildPlans() {
    for (const plan::Schedule &schedule : schedules())
      plan::buildPlan(*plans, *partition, schedule, backend.machine);
    check(*plans, "plan");
    if (!backend.machine.isReadable())
      remarkOnPlainStages(*plans, backend.machine, remarks);
  }

  void lowerToLanes() {
    // A GEMM is a lot of code for a driver to build, so its smallest plan serves all misaligned
    // calls.
    bool hasGemm = !kernel->getRegion().getOps<plan::ContractionOp>().empty();
    bool needsFallback = false;
    for (auto schedule : plans->getOps<plan::ScheduleOp>()) {
      bool needsAlignment = addPlan(schedule, true);
      if (needsAlignment && !hasGemm)
        addPlan(schedule, false);
      needsFallback |= needsAlignment && hasGemm;
    }
    if (needsFallback) {
      addPlan(*plans->getOps<plan::ScheduleOp>().begin(), false);
      variant.plans.back().maxTokens = anyTokenCount;
    }
    for (auto [index, tensor] : llvm::enumerate(kernel->getDeclarations()))
      if (tensor.getRole() == row::Role::Weight)
        addPacking(index, tensor);
    check(*lanes, "lane");
  }

  Backend backend;
  const CompileOptions &options;
  OwningOpRef<row::KernelOp> kernel;
  std::optional<plan::Partition> partition;
  OwningOpRef<ModuleOp> plans;
  OwningOpRef<ModuleOp> lanes;
  Variant variant;
  std::vector<Remark> remarks;

private:
  std::vector<plan::Schedule> schedules() {
    auto chosen = options.schedules.find(variant.target);
    if (chosen == options.schedules.end() || chosen->second.empty())
      return plan::defaultSchedules(*partition, backend.machine);
    std::vector<plan::Schedule> parsed;
    for (const ScheduleChoice &choice : chosen->second) {
      parsed.push_back(plan::Schedule::parse(choice.schedule, backend.machine));
      parsed.back().maxTokens =
          &choice == &chosen->second.back() ? anyTokenCount : choice.maxTokens;
    }
    return parsed;
  }

  /// Plans often share a launch. The first function with some body serves them all.
  func::FuncOp keepIfNew(func::FuncOp function) {
    std::string name = function.getName().str();
    function.setName("entry");
    auto [known, isNew] = entries.try_emplace(textOf(function), function);
    function.setName(name);
    if (!isNew)
      function.erase();
    return known->second;
  }

  /// Returns whether the plan needs any tensor aligned beyond its elements.
  bool addPlan(plan::ScheduleOp schedule, bool isAligned) {
    const plan::Machine &machine = backend.machine;
    SmallVector<row::TensorAttr> tensors = kernel->getDeclarations();
    Plan described = describePlan(schedule, tensors, machine);
    std::vector<int64_t> natural = described.alignments;
    for (auto [launch, summary] :
         llvm::zip(schedule.getRegion().getOps<plan::LaunchOp>(), described.launches)) {
      func::FuncOp function =
          lane::lowerLaunch(*lanes, fmt::format("{}_{}", prefix, entries.size()), *kernel, launch,
                            machine, isAligned);
      lane::tidy(function, machine);
      summary.overlapsPrevious = launch.getStartsEarly();
      // A wait makes earlier work visible to its own launch alone. So after a first launch that
      // started early, the inputs are not settled for the later ones either.
      bool inputsAreSettled = launch->getPrevNode() && !described.launches.front().overlapsPrevious;
      // The wait also lets the next launch start.
      if (summary.overlapsPrevious || (machine.overlapsLaunches && launch->getNextNode()))
        function->setAttr(inputsAreSettled ? lane::waitsForResultsAttribute
                                           : lane::waitsForInputsAttribute,
                          UnitAttr::get(function.getContext()));
      function = keepIfNew(function);
      describeEntry(function, tensors, machine, summary, described.alignments);
    }
    variant.plans.push_back(described);
    return described.alignments != natural;
  }

  void addPacking(size_t index, row::TensorAttr weight) {
    lane::PackEntry entry = lane::lowerPack(*lanes, "pack", *kernel, weight, backend.machine);
    lane::tidy(entry.function, backend.machine);
    // Whatever decides where a weight goes shows in the code that puts it there.
    uint64_t layout = llvm::xxh3_64bits(
        fmt::format("{} {} {} {} {}", KGEN_VERSION, kernel->getKernelName().str(), index,
                    static_cast<int>(variant.target), textOf(entry.function)));
    entry.function.setName(fmt::format("{}_pack_{}", prefix, index));
    variant.packings.push_back({index, entry.function.getName().str(), entry.groups, entry.threads,
                                plan::PackedLayout(*kernel, weight, backend.machine).bytes,
                                layout | 1});
  }

  std::string prefix;
  llvm::StringMap<func::FuncOp> entries;
};

/// The outputs of the largest contraction, where matrix units need a variant of their own.
int64_t contractedOutputs(row::KernelOp kernel, Target target, const CompileOptions &options) {
  if ((target != Target::Xpu && target != Target::Cpu) ||
      !kernel.walk([](row::MatmulOp) { return WalkResult::interrupt(); }).wasInterrupted())
    return 0;
  Lowering trial(kernel, target, backendsOf(target, 0, options.cpu).back(), options);
  int64_t most = 0;
  for (auto op : trial.kernel->getRegion().getOps<plan::ContractionOp>())
    most = std::max(most, op.getOutputs());
  return most;
}

void forEachVariant(row::KernelOp kernel, const CompileOptions &options,
                    function_ref<void(Lowering &)> visit) {
  loadDialects(*kernel.getContext());
  for (Target target : options.targets) {
    for (Backend &backend :
         backendsOf(target, contractedOutputs(kernel, target, options), options.cpu)) {
      if (!options.variants.empty() && !llvm::is_contained(options.variants, backend.variant))
        continue;
      checkArguments(kernel, target, backend.machine);
      Lowering lowering(kernel, target, std::move(backend), options);
      visit(lowering);
    }
  }
}

} // namespace

void loadDialects(MLIRContext &context) {
  if (context.getLoadedDialect<lane::LaneDialect>())
    return;
  context.disableMultithreading(); // A forked child would wait for threads that it does not have.
  context.loadDialect<row::RowDialect, plan::PlanDialect, lane::LaneDialect, arith::ArithDialect,
                      func::FuncDialect, math::MathDialect, scf::SCFDialect>();
  loadLlvmDialects(context);
}

CompiledKernel compile(row::KernelOp kernel, const CompileOptions &options) {
  CompiledKernel compiled = describeKernel(kernel, options.symbol);
  CompileOptions loadable = options;
  if (llvm::is_contained(options.variants, "dpas")) // It loads only if the two agree.
    loadable.variants.emplace_back("portable");
  compiled.fingerprint = fingerprintOf(kernel, loadable);
  ChildProcesses children;
  forEachVariant(kernel, loadable, [&](Lowering &lowering) {
    lowering.buildPlans();
    lowering.lowerToLanes();
    children.start([&] { return lowering.backend.generate(*lowering.lanes, CodeForm::Final); });
    compiled.variants.push_back(std::move(lowering.variant));
    for (Remark &remark : lowering.remarks)
      if (llvm::none_of(compiled.remarks,
                        [&](const Remark &r) { return r.location == remark.location; }))
        compiled.remarks.push_back(std::move(remark));
  });
  for (auto [variant, code] : llvm::zip(compiled.variants, children.finish()))
    variant.code = std::move(code);
  return compiled;
}

std::string printStage(row::KernelOp kernel, const CompileOptions &options, StringRef stage) {
  if (!llvm::is_contained({"row", "plan", "lane", "llvm"}, stage))
    throw UsageError(fmt::format("'{}' is not a stage: use row, plan, lane or llvm", stage.str()));
  if (stage == "row")
    return textOf(kernel);
  std::string text;
  forEachVariant(kernel, options, [&](Lowering &lowering) {
    text += fmt::format("{} variant {}\n", stage == "llvm" ? ";" : "//", lowering.variant.name);
    lowering.buildPlans();
    if (stage != "plan")
      lowering.lowerToLanes();
    text += stage == "llvm" ? lowering.backend.generate(*lowering.lanes, CodeForm::LlvmText)
                            : textOf(stage == "plan" ? *lowering.plans : *lowering.lanes);
  });
  return text;
}

std::vector<std::string> candidateSchedules(row::KernelOp kernel, Target target,
                                            const CompileOptions &options) {
  CompileOptions narrowed = options;
  narrowed.targets = {target};
  std::vector<std::string> names;
  forEachVariant(kernel, narrowed, [&](Lowering &lowering) {
    const plan::Machine &machine = lowering.backend.machine;
    for (const plan::Schedule &schedule : plan::candidateSchedules(*lowering.partition, machine))
      if (std::string name = schedule.print(*lowering.partition, machine);
          !llvm::is_contained(names, name))
        names.push_back(name);
  });
  return names;
}

} // namespace kgen
