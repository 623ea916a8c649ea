// Object code for each level of x86-64, and for AArch64.
#include "codegen/Backend.h"
#include "codegen/cpu/Vectorize.h"
#include "codegen/llvm/Translate.h"

using namespace mlir;

namespace kgen {
namespace {

struct InstructionSet {
  const char *variant;
  const char *triple;
  const char *processor;
  const char *features;
  int64_t lanes;
  int64_t registers;
  bool isModern; ///< It has FMA, rounding and f16 conversions.
};

constexpr const char *x86 = "x86_64-unknown-linux-gnu";
constexpr InstructionSet amx{"amx", x86, "x86-64-v4", "+avx512bf16,+amx-tile,+amx-bf16",
                             16,    32,  true};
constexpr InstructionSet avx512{"avx512", x86, "x86-64-v4", "", 16, 32, true};
constexpr InstructionSet avx2{"avx2", x86, "x86-64-v3", "", 8, 16, true};
constexpr InstructionSet baseline{"baseline", x86, "x86-64", "", 4, 16, false};
constexpr InstructionSet neon{"neon", "aarch64-unknown-linux-gnu", "generic", "+neon", 4, 32, true};

std::string generateObject(ModuleOp module, const InstructionSet &set, CodeForm form) {
  cpu::vectorize(module, set.lanes);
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
  auto machine = createTargetMachine(set.triple, set.processor, set.features);
  optimize(*translated, machine.get(),
           "function(early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
           "loop-mssa(loop-rotate,licm),loop(indvars),adce,simplifycfg)");
  return form == CodeForm::LlvmText
             ? textOf(*translated)
             : emitFile(*translated, *machine, llvm::CodeGenFileType::ObjectFile);
}

Backend backendOf(const InstructionSet &set) {
  plan::Machine machine;
  machine.kind = plan::Machine::Kind::Simd;
  machine.subgroup = machine.largestGroup = set.lanes;
  machine.localBytes = int64_t{128} * 1024;
  machine.registers = set.registers;
  machine.hasFma = machine.hasHalf = set.isModern;
  if (StringRef(set.features).contains("+amx-bf16")) {
    machine.tile.rows = machine.tile.tokens = set.lanes;
    machine.tile.most = 3; // With as many of weights and two of tokens, that is all eight.
  }
  return {set.variant, machine,
          [set](ModuleOp module, CodeForm form) { return generateObject(module, set, form); }};
}

} // namespace

std::vector<Backend> cpuBackends(int64_t contractedOutputs, CpuArchitecture architecture) {
  if (architecture == CpuArchitecture::AArch64)
    return {backendOf(neon)};
  std::vector<Backend> backends;
  // FMAs take this many outputs in one pass, and tiles then measured no faster.
  if (contractedOutputs > 3 * amx.lanes)
    backends.push_back(backendOf(amx));
  for (const InstructionSet &set : {avx512, avx2, baseline})
    backends.push_back(backendOf(set));
  return backends;
}

} // namespace kgen
