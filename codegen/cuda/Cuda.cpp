// PTX for Ampere and later.
#include "codegen/Passes.h"
#include "codegen/gpu/GpuScheduler.h"
#include "codegen/llvm/Translate.h"
#include "dialects/lane/IR/Lane.h"

using namespace mlir;

namespace kgen::codegen {
namespace {

constexpr int64_t largestGroup = 512;

// Of 48 KiB of shared memory, 12 are left for exchanges. The matrix is mma.m16n8k16.
constexpr const char *facts = R"(
  subgroup = 32, largest_group = {}, compute_units = 132, registers = 128, local_bytes = 36864,
  access_bytes = 16, lane_bytes = 16, global_space = 1, local_space = 3,
  features = fma|approximations|slow_division|f16|round_pairs|nan_maximum|number_maximum|count_zeros
      |ballot|predication|aligned_access{},
  matrix = #plan.matrix<
    weights = #plan.packing<bf16, element = [column 2, output 2 by 8, column 2 by 2],
                            lane = [column 4 by 4, output 8]>,
    sums = #plan.packing<f32, element = [token 2, output 2 by 8], lane = [token 4 by 2, output 8]>>)";

std::string generatePtx(ModuleOp module, int32_t capability, CodeForm form) {
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> translated = translateToLlvm(module, context);
  for (llvm::Function &entry : *translated) {
    if (entry.isDeclaration())
      continue;
    int64_t threads = entryNumber(module, entry.getName(), lane::threadsAttribute);
    int64_t registers = entryNumber(module, entry.getName(), lane::registersAttribute);
    entry.setCallingConv(llvm::CallingConv::PTX_Kernel);
    entry.addFnAttr("nvvm.reqntid", std::to_string(threads));
    // Told how few groups will do, ptxas stops saving registers at the cost of waiting.
    if (registers > 0)
      entry.addFnAttr("nvvm.minctasm",
                      std::to_string(std::clamp<int64_t>(65536 / (threads * registers), 1, 16)));
    entry.setConvergent();
    entry.setDoesNotThrow();
  }
  auto machine = createTargetMachine("nvptx64-nvidia-cuda", fmt::format("sm_{}", capability),
                                     capability == 80 ? "+ptx71" : "+ptx80");
  optimize(*translated, machine.get(),
           "function(nvvm-intr-range,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
           "loop-mssa(loop-rotate,licm),adce,simplifycfg)");
  return form == CodeForm::LlvmText
             ? textOf(*translated)
             : emitFile(*translated, *machine, llvm::CodeGenFileType::AssemblyFile);
}

Backend backendFor(int32_t capability, std::string_view moreFeatures) {
  return {.target = Target::Cuda,
          .variant = fmt::format("sm{}", capability),
          .requirement = capability,
          .mostArgumentBytes = 4352, // Before PTX 8.1.
          .facts = fmt::format(facts, largestGroup, moreFeatures),
          .policy = gpuPolicy(largestGroup),
          .scheduler = std::make_shared<GpuScheduler>(cudaTuning()),
          .createLowering = createLaneToCuda,
          .generate = [=](ModuleOp module, CodeForm form) {
            return generatePtx(module, capability, form);
          }};
}

} // namespace

std::vector<Backend> cudaBackends() {
  return {backendFor(90, "|round_f8|overlapped_launches"), backendFor(80, "")};
}

} // namespace kgen::codegen
