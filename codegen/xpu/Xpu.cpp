// SPIR-V for Intel GPUs.
#include "codegen/Passes.h"
#include "codegen/gpu/GpuScheduler.h"
#include "codegen/llvm/Translate.h"
#include "codegen/xpu/Shield.h"
#include "dialects/lane/IR/Lane.h"

#include "llvm/IR/Constants.h"

#include <spirv-tools/libspirv.hpp>

using namespace mlir;

namespace kgen::codegen {
namespace {

constexpr int64_t largestGroup = 256;

// The matrix is DPAS 8x16x16: a lane holds one term of every row of weights, and all of one token.
constexpr const char *facts = R"(
  subgroup = 16, largest_group = {}, compute_units = 20, registers = 64, local_bytes = 24576,
  access_bytes = 16, lane_bytes = 16, global_space = 1, local_space = 3,
  features = fma|approximations|slow_division|f16|number_maximum|count_zeros|predication
      |aligned_access|speculative_loads{},
  matrix = #plan.matrix<weights = #plan.packing<bf16, element = [output 8], lane = [column 16]>,
                        sums = #plan.packing<f32, element = [output 8], lane = [token 16]>>)";

void validate(const std::string &blob) {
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
  validate(blob);
  return blob;
}

Backend backendFor(const char *variant, std::string_view moreFeatures, int64_t mostTiles) {
  return {.target = Target::Xpu,
          .variant = variant,
          .mostArguments = 255, // SPIR-V's limit for a function.
          .facts = fmt::format(facts, largestGroup, moreFeatures),
          .policy = gpuPolicy(largestGroup),
          .scheduler = std::make_shared<GpuScheduler>(xpuTuning(mostTiles)),
          .createLowering = createLaneToXpu,
          .generate = generateSpirv};
}

} // namespace

std::vector<Backend> xpuBackends() {
  Backend dpas = backendFor("dpas", "", 6);
  dpas.requirement = KGEN_NEEDS_DPAS;
  dpas.leastOutputs = 1;
  dpas.companion = "portable"; // The runtime first checks that the two agree.
  return {dpas, backendFor("portable", "|emulated_matrix", 3)};
}

} // namespace kgen::codegen
