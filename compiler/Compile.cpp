// Runs the pipeline for each variant of a kernel, and gathers what that yields.
#include "compiler/Compile.h"

#include "compiler/ChildProcess.h"
#include "compiler/Describe.h"
#include "compiler/Pipeline.h"
#include "compiler/support/Error.h"

#include "llvm/Support/xxhash.h"

using namespace mlir;
using kgen::codegen::Backend;
using kgen::codegen::CodeForm;

namespace kgen {
namespace {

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

/// The chosen schedules as target-schedule takes them. Throws if one does not suit the variant.
std::string schedulesFor(const Backend &backend, const CompileOptions &options,
                         MLIRContext *context) {
  auto chosen = options.schedules.find(backend.target);
  if (chosen == options.schedules.end())
    return "";
  std::string text;
  for (const ScheduleChoice &choice : chosen->second) {
    if (llvm::Error error =
            backend.scheduler->parse(choice.schedule, backend.targetIn(context)).takeError())
      throw InputError(llvm::toString(std::move(error)));
    text += choice.schedule +
            (&choice == &chosen->second.back() ? "" : fmt::format("@{};", choice.maxTokens));
  }
  return text;
}

/// One variant of a kernel, on its way down.
class Lowering {
public:
  Lowering(row::KernelOp source, const Backend &backend, const CompileOptions &options)
      : route{backend, options.narrowLimit.value_or(0)}, module(ModuleOp::create(source.getLoc())),
        options(options) {
    module->push_back(source->clone());
    route.prefix = (options.symbol.empty() ? source.getKernelName().str() : options.symbol) + "_" +
                   backend.variant;
    // These entries meet in the linker. A GPU's are known only within their module.
    if (backend.target == Target::Cpu || backend.target == Target::Ref)
      route.prefix += "_" + fingerprintOf(source, options);
  }

  void lowerTo(Level wanted) {
    while (level < wanted) {
      level = Level(llvm::to_underlying(level) + 1);
      if (level == Level::Plan)
        route.schedules = schedulesFor(route.backend, options, module->getContext());
      runPasses();
    }
  }

  plan::KernelOp kernel() { return *module->getOps<plan::KernelOp>().begin(); }

  std::string generate(CodeForm form) {
    lowerTo(Level::Llvm);
    return route.backend.generate(*module, form);
  }

  Route route;
  OwningOpRef<ModuleOp> module;
  std::vector<Remark> remarks;

private:
  void runPasses() {
    std::string problems;
    ScopedDiagnosticHandler collect(module->getContext(), [&](Diagnostic &diagnostic) {
      if (diagnostic.getSeverity() != DiagnosticSeverity::Remark)
        problems += diagnostic.str();
      else if (route.backend.policy.optimizes)
        remarks.push_back({diagnostic.getLocation(), diagnostic.str()});
    });
    PassManager pm(module->getContext(), ModuleOp::getOperationName());
    pm.enableVerifier(
        false); // Once for each level finds the same faults, in a fraction of the time.
    addPassesTo(level, pm, route);
    if (options.instrument)
      options.instrument(pm);
    if (failed(pm.run(*module)) || failed(verify(*module)))
      bug(fmt::format("the passes for {} failed: {}", route.backend.variant, problems));
  }

  const CompileOptions &options;
  Level level = Level::Row;
};

bool roundsToBf16(row::KernelOp kernel) {
  bool rounds = llvm::any_of(kernel.getDeclarations(), [](row::TensorAttr tensor) {
    return tensor.isWritten() && tensor.getStorage() == row::Storage::BF16;
  });
  kernel.walk([&](row::RoundOp op) { rounds |= op.getStorage() == row::Storage::BF16; });
  return rounds;
}

bool serves(const Backend &backend, row::KernelOp kernel, CompileOptions options) {
  if (!backend.serves)
    return true;
  codegen::Demands demands{.roundsToBf16 = roundsToBf16(kernel)};
  kernel.walk([&](row::ReduceOp op) {
    if (!op.getLive())
      demands.longestReduced =
          std::max(demands.longestReduced, row::shapeOf(op.getInput())[op.getAxis()]);
  });
  if (!kernel.walk([](row::MatmulOp) { return WalkResult::interrupt(); }).wasInterrupted())
    return backend.serves(demands);
  options.instrument = nullptr;
  Lowering trial(kernel, backend, options);
  trial.lowerTo(Level::Draft);
  demands.draft = *trial.kernel().getOps<plan::ScheduleOp>().begin();
  demands.draft.walk([&](plan::ContractionOp op) {
    demands.contractedOutputs = std::max(demands.contractedOutputs, op.getOutputs());
  });
  return backend.serves(demands);
}

void forEachVariant(row::KernelOp kernel, const CompileOptions &options,
                    function_ref<void(Lowering &)> visit) {
  loadDialects(*kernel.getContext());
  for (Target target : options.targets) {
    for (const Backend &backend : codegen::allBackends()) {
      if (backend.target != target || backend.architecture.value_or(options.cpu) != options.cpu ||
          !(options.variants.empty() || llvm::is_contained(options.variants, backend.variant)) ||
          !serves(backend, kernel, options))
        continue;
      checkArguments(kernel, backend);
      Lowering lowering(kernel, backend, options);
      visit(lowering);
    }
  }
}

/// Several go inside one module, so that no two layouts are printed under one name.
std::string printPlans(ArrayRef<row::KernelOp> kernels, OptionsOf optionsOf) {
  if (kernels.empty())
    return "";
  OwningOpRef<ModuleOp> all = ModuleOp::create(kernels.front()->getLoc());
  for (row::KernelOp kernel : kernels)
    forEachVariant(kernel, optionsOf(kernel), [&](Lowering &lowering) {
      lowering.lowerTo(Level::Plan);
      all->push_back(lowering.module.release());
    });
  if (llvm::hasSingleElement(*all->getBody())) {
    auto only = cast<ModuleOp>(all->getBody()->front());
    only->remove();
    all = only;
  }
  std::string text;
  llvm::raw_string_ostream stream(text);
  all->print(stream, OpPrintingFlags().assumeVerified());
  return text;
}

} // namespace

void loadDialects(MLIRContext &context) {
  if (context.getLoadedDialect<lane::LaneDialect>())
    return;
  context.disableMultithreading(); // A forked child would wait for threads that it does not have.
  DialectRegistry registry;
  registerDialects(registry);
  context.appendDialectRegistry(registry);
  context.loadAllAvailableDialects();
}

CompiledKernel compile(row::KernelOp kernel, const CompileOptions &options) {
  CompiledKernel compiled = describeKernel(kernel, options.symbol);
  CompileOptions loadable = options;
  for (const std::string &variant : options.variants)
    if (const Backend *backend = codegen::findBackend(variant);
        backend && !backend->companion.empty())
      loadable.variants.push_back(backend->companion);
  compiled.fingerprint = fingerprintOf(kernel, loadable);
  ChildProcesses children;
  forEachVariant(kernel, loadable, [&](Lowering &lowering) {
    lowering.lowerTo(Level::Plan);
    Variant variant = describeVariant(lowering.kernel(), lowering.route.backend);
    lowering.lowerTo(Level::Lane);
    describeEntries(*lowering.module, kernel.getDeclarations(), variant);
    if (options.instrument)
      lowering.lowerTo(Level::Llvm);
    children.start([&] { return lowering.generate(CodeForm::Final); });
    compiled.variants.push_back(std::move(variant));
    for (Remark &remark : lowering.remarks)
      if (llvm::none_of(compiled.remarks,
                        [&](const Remark &r) { return r.location == remark.location; }))
        compiled.remarks.push_back(std::move(remark));
  });
  for (auto [variant, code] : llvm::zip(compiled.variants, children.finish()))
    variant.code = std::move(code);
  return compiled;
}

std::string printStage(ArrayRef<row::KernelOp> kernels, OptionsOf optionsOf, StringRef stage) {
  if (stage == "plan")
    return printPlans(kernels, optionsOf);
  std::string text;
  for (row::KernelOp kernel : kernels) {
    if (stage == "row") {
      text += textOf(kernel);
      continue;
    }
    forEachVariant(kernel, optionsOf(kernel), [&](Lowering &lowering) {
      text += fmt::format("{} variant {}\n", stage == "llvm" ? ";" : "//",
                          lowering.route.backend.variant);
      lowering.lowerTo(Level::Lane);
      text += stage == "llvm" ? lowering.generate(CodeForm::LlvmText) : textOf(*lowering.module);
    });
  }
  return text;
}

std::vector<std::vector<Prediction>> predict(row::KernelOp kernel, const Variant &variant,
                                             const CompileOptions &options,
                                             llvm::ArrayRef<int64_t> counts) {
  CompileOptions narrowed = options;
  narrowed.targets = {variant.target};
  std::vector<std::vector<Prediction>> all(variant.plans.size());
  forEachVariant(kernel, narrowed, [&](Lowering &lowering) {
    const codegen::Scheduler &scheduler = *lowering.route.backend.scheduler;
    if (lowering.route.backend.variant != variant.name || !scheduler.device())
      return;
    const codegen::Device &device = *scheduler.device();
    lowering.lowerTo(Level::Draft);
    auto draft = *lowering.kernel().getOps<plan::ScheduleOp>().begin();
    if (!codegen::isReportable(draft) || (!counts.empty() && !codegen::hasFixedSizes(draft)))
      return;
    int64_t served = 0;
    for (auto [plan, predictions] : llvm::zip(variant.plans, all)) {
      if (plan.maxTokens <= served)
        continue;
      codegen::Cost cost = scheduler.costOf(
          llvm::cantFail(scheduler.parse(plan.schedule, plan::targetOf(draft))), draft);
      int64_t most = plan.maxTokens == anyTokenCount ? std::max(codegen::manyTokens, served + 1)
                                                     : plan.maxTokens;
      for (int64_t tokens : counts.empty() ? std::set{served == 0 ? 1 : most, most}
                                           : std::set(counts.begin(), counts.end())) {
        codegen::Estimate estimate = cost.on(device, tokens);
        predictions.push_back({device.name.str(), tokens, estimate.microseconds,
                               cost.floorOn(device, tokens), nameOf(estimate.limit).str()});
      }
      served = plan.maxTokens;
    }
  });
  return all;
}

std::vector<std::string> candidateSchedules(row::KernelOp kernel, Target target,
                                            const CompileOptions &options) {
  CompileOptions narrowed = options;
  narrowed.targets = {target};
  std::vector<std::string> names;
  forEachVariant(kernel, narrowed, [&](Lowering &lowering) {
    lowering.lowerTo(Level::Draft);
    auto draft = *lowering.kernel().getOps<plan::ScheduleOp>().begin();
    for (const std::string &name : lowering.route.backend.scheduler->candidates(draft))
      if (!llvm::is_contained(names, name))
        names.push_back(name);
  });
  return names;
}

} // namespace kgen
