// Object code for each level of x86-64, and for AArch64.
#include "codegen/Backend.h"
#include "codegen/Passes.h"
#include "codegen/cpu/CpuScheduler.h"
#include "codegen/llvm/Translate.h"

using namespace mlir;

namespace kgen::codegen {
namespace {

struct InstructionSet {
  const char *variant;
  int32_t requirement;
  const char *processor;
  const char *extensions; ///< As LLVM names them.
  int64_t lanes;
  int64_t registers;
  const char *features; ///< As #plan.target does.
  plan::GemmMethod method = plan::GemmMethod::Fma;
  CpuArchitecture architecture = CpuArchitecture::X86_64;
};

constexpr InstructionSet sets[] = {
    {"amx", KGEN_NEEDS_AMX_BF16, "x86-64-v4", "+avx512bf16,+amx-tile,+amx-bf16", 16, 32,
     "|fma|f16|round_factors|streaming_stores", plan::GemmMethod::Amx},
    {"avx512bf16", KGEN_NEEDS_FAST_BF16_DOT, "x86-64-v4", "+avx512bf16", 16, 32,
     "|fma|f16|round_bf16|streaming_stores", plan::GemmMethod::Dot},
    {"avx512", KGEN_NEEDS_AVX512, "x86-64-v4", "", 16, 32, "|fma|f16|round_bf16|streaming_stores"},
    {"avx2", KGEN_NEEDS_AVX2, "x86-64-v3", "", 8, 16, "|fma|f16|round_bf16|streaming_stores"},
    {"baseline", KGEN_NEEDS_X86_64, "x86-64", "", 4, 16, "|round_bf16"},
    {"neon", KGEN_NEEDS_NEON, "generic", "+neon", 4, 32, "|fma|f16|round_bf16",
     plan::GemmMethod::Fma, CpuArchitecture::AArch64}};

constexpr const char *facts = R"(
  subgroup = {0}, largest_group = {0}, registers = {1}, local_bytes = 131072, access_bytes = 16,
  lane_bytes = 4, cache_line = 64, features = lockstep{2})";

std::string generateObject(ModuleOp module, const InstructionSet &set, CodeForm form) {
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> translated = translateToLlvm(module, context);
  translated->setPICLevel(llvm::PICLevel::BigPIC);
  for (llvm::Function &function : *translated) {
    if (function.isDeclaration())
      continue;
    if (!function.hasLocalLinkage())
      function.setVisibility(llvm::GlobalValue::HiddenVisibility);
    function.setDoesNotThrow();
    function.addFnAttr("prefer-vector-width", std::to_string(32 * set.lanes));
    // Or half of the spilled vectors would straddle two cache lines.
    function.addFnAttr(llvm::Attribute::getWithStackAlignment(context, llvm::Align(4 * set.lanes)));
    function.addFnAttr("probe-stack", "inline-asm");
  }
  bool isX86 = set.architecture == CpuArchitecture::X86_64;
  auto machine =
      createTargetMachine(isX86 ? "x86_64-unknown-linux-gnu" : "aarch64-unknown-linux-gnu",
                          set.processor, set.extensions);
  optimize(*translated, machine.get(),
           "function(early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
           "loop-mssa(loop-rotate,licm),loop(indvars),adce,simplifycfg)");
  return form == CodeForm::LlvmText
             ? textOf(*translated)
             : emitFile(*translated, *machine, llvm::CodeGenFileType::ObjectFile);
}

Backend backendFor(const InstructionSet &set) {
  // FMAs take three vectors of outputs in one pass, and tiles then measured no faster.
  std::function isWorthIt = [&set](const Demands &demands) {
    bool usesMethod = false;
    if (plan::ScheduleOp draft = demands.draft)
      draft.walk([&](plan::ContractionOp op) {
        usesMethod |= op.getSplitAttr().getMethod() == set.method;
      });
    return usesMethod && demands.contractedOutputs > 3 * set.lanes;
  };
  return {.target = Target::Cpu,
          .variant = set.variant,
          .requirement = set.requirement,
          .architecture = set.architecture,
          .serves = set.method == plan::GemmMethod::Fma ? nullptr : isWorthIt,
          .isLastResort = set.requirement == KGEN_NEEDS_X86_64,
          .facts = fmt::format(facts, set.lanes, set.registers, set.features),
          .policy = {.reductions = {.mostAccumulators = 4 * set.lanes},
                     // Each needless candidate costs more than on a GPU.
                     .topk = {.blocksPerPick = 4},
                     // Memory is read sooner than one of many vectors is picked.
                     .keeping = {.mostSpread = 0},
                     .distribution = {.alwaysBroadcasts = true}},
          .scheduler = std::make_shared<CpuScheduler>(set.method),
          .createPlanPass = createInsertPrefetches,
          .createLowering = createLaneToCpu,
          .generate = [&set](ModuleOp module, CodeForm form) {
            return generateObject(module, set, form);
          }};
}

} // namespace

std::vector<Backend> cpuBackends() {
  std::vector<Backend> backends;
  llvm::transform(sets, std::back_inserter(backends), backendFor);
  return backends;
}

} // namespace kgen::codegen
