// SPIR-V for Intel GPUs.
#include "codegen/Passes.h"
#include "codegen/gpu/GpuScheduler.h"
#include "codegen/llvm/Translate.h"
#include "codegen/xpu/Shield.h"
#include "dialects/lane/IR/Lane.h"

#include "llvm/IR/Constants.h"
#include "llvm/Support/CommandLine.h"

#include <spirv-tools/libspirv.hpp>

using namespace mlir;

namespace kgen::codegen {
namespace {

constexpr int64_t largestGroup = 256;

// The matrix is DPAS 8x16x16: a lane holds one term of every row of weights, and all of one token.
constexpr const char *facts = R"(
  subgroup = 16, largest_group = {}, compute_units = 20, {},
  local_bytes = 24576, access_bytes = 16, lane_bytes = 16, cache_line = 64, global_space = 1, local_space = 3,
  features = fma|approximations|slow_division|f16|number_maximum|count_zeros|predication
      |free_broadcasts|aligned_access|speculative_loads{},
  matrix = #plan.matrix<weights = #plan.packing<bf16, lane = [column 16], element = [output 8]>,
                        sums = #plan.packing<f32, element = [output 8], lane = [token 16]>>)";

// Alchemist's registers are half as wide as those of later GPUs.
constexpr const char *anyEngines = "unit_threads = 256, registers = 64";
constexpr const char *wideEngines = "unit_threads = 1024, registers = 112";

void validate(const std::string &blob, plan::TargetAttr target) {
  // Debian 12's validator refuses the conversion's extension unread. `./dev` installs a newer one.
  if (target.has(plan::Feature::RoundBf16) && StringRef(spvSoftwareVersionString()) < "v2024")
    return;
  std::vector<uint32_t> words(blob.size() / 4);
  std::memcpy(words.data(), blob.data(), blob.size());
  std::string problems;
  spvtools::SpirvTools tools(SPV_ENV_UNIVERSAL_1_4);
  tools.SetMessageConsumer([&](spv_message_level_t, const char *, const spv_position_t &,
                               const char *message) { problems += message; });
  if (!tools.Validate(words))
    llvm::reportFatalInternalError("the SPIR-V is invalid: " + Twine(problems));
}

std::string generateSpirv(ModuleOp module, CodeForm form) {
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> translated = translateToLlvm(module, context);
  auto numbers = [&](ArrayRef<int64_t> values) {
    return llvm::MDNode::get(context,
                             llvm::map_to_vector(values, [&](int64_t value) -> llvm::Metadata * {
                               return llvm::ConstantAsMetadata::get(
                                   llvm::ConstantInt::get(llvm::Type::getInt32Ty(context), value));
                             }));
  };
  for (llvm::Function &entry : *translated) {
    if (entry.isDeclaration())
      continue;
    entry.setCallingConv(llvm::CallingConv::SPIR_KERNEL);
    entry.setConvergent();
    entry.setMetadata(
        "reqd_work_group_size",
        numbers({entryNumber(module, entry.getName(), lane::threadsAttribute), 1, 1}));
    entry.setMetadata("intel_reqd_sub_group_size", numbers({plan::targetOf(module).getSubgroup()}));
  }
  if (form == CodeForm::Final) // A module declares only those that it uses.
    llvm::cl::getRegisteredOptions()["spirv-ext"]->addOccurrence(
        0, "spirv-ext", "+SPV_INTEL_subgroups,+SPV_INTEL_bfloat16_conversion");
  auto machine = createTargetMachine("spirv64v1.4-unknown-unknown", "", "");
  // Above this level, strength reduction makes integers of odd widths that the back end gets wrong.
  machine->setOptLevel(llvm::CodeGenOptLevel::None);
  // Intel's compiler optimises again, and instcombine makes types that SPIR-V lacks.
  optimize(*translated, machine.get(), "function(early-cse,adce)");
  for (llvm::Function *entry : llvm::to_vector(llvm::make_pointer_range(*translated)))
    if (!entry->isDeclaration())
      shieldFromRewrites(*entry);
  if (form == CodeForm::LlvmText)
    return textOf(*translated);
  std::string blob = emitFile(*translated, *machine, llvm::CodeGenFileType::ObjectFile);
  validate(blob, plan::targetOf(module));
  return blob;
}

Backend backendFor(const char *variant, std::string_view moreFeatures, int64_t mostTiles,
                   std::string_view sizes) {
  Policy policy = gpuPolicy(largestGroup);
  policy.keeping.worthSharing = 8;
  return {.target = Target::Xpu,
          .variant = variant,
          .mostArguments = 255, // SPIR-V's limit for a function.
          .facts = fmt::format(facts, largestGroup, sizes, moreFeatures),
          .policy = policy,
          .scheduler = std::make_shared<GpuScheduler>(xpuTuning(mostTiles)),
          .createLowering = createLaneToXpu,
          .generate = generateSpirv};
}

} // namespace

std::vector<Backend> xpuBackends() {
  // Every GPU with 16-lane engines has the extensions of these two, and groups of 1,024 lanes.
  Backend dpas = backendFor("dpas", "|round_bf16|local_blocks|row_blocks", 6, wideEngines);
  dpas.requirement = KGEN_NEEDS_DPAS;
  dpas.serves = [](const Demands &demands) { return demands.contractedOutputs > 0; };
  dpas.companion = "portable"; // The runtime first checks that the two agree.
  Backend bf16 = backendFor("bf16", "|round_bf16|local_blocks|emulated_matrix", 3, wideEngines);
  bf16.requirement = KGEN_NEEDS_BF16_CONVERSION;
  bf16.serves = [](const Demands &demands) {
    // Only large groups leave so few long rows in flight that the cache holds them.
    bool hasLongRow = demands.longestReduced > 32768;
    return (demands.roundsToBf16 || hasLongRow) && demands.contractedOutputs == 0;
  };
  return {dpas, bf16, backendFor("portable", "|emulated_matrix", 3, anyEngines)};
}

} // namespace kgen::codegen
