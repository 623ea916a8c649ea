// PTX for Ampere and later.
#include "codegen/Passes.h"
#include "codegen/cuda/NarrowStores.h"
#include "codegen/gpu/Clusters.h"
#include "codegen/gpu/GpuScheduler.h"
#include "codegen/llvm/Translate.h"
#include "dialects/lane/IR/Lane.h"

using namespace mlir;

namespace kgen::codegen {
namespace {

constexpr int64_t largestGroup = 512;

// Of 48 KiB of shared memory, 12 are left for exchanges. The matrix is mma.m16n8k16.
constexpr const char *facts = R"(
  subgroup = 32, largest_group = {}, compute_units = 132, {}registers = 128, local_bytes = 36864,
  access_bytes = 16, lane_bytes = 16, global_space = 1, local_space = 3,
  features = fma|approximations|slow_division|f16|round_pairs|nan_maximum|number_maximum|count_zeros
      |ballot|predication|aligned_access|saturation{},
  matrix = #plan.matrix<
    weights = #plan.packing<bf16, element = [column 2, output 2 by 8, column 2 by 2],
                            lane = [column 4 by 4, output 8]>,
    sums = #plan.packing<f32, element = [token 2, output 2 by 8], lane = [token 4 by 2, output 8]>>)";

// Only code for Hopper alone, sm_90a, may declare up to 227 KiB. Exchanges take up to 8 of those.
constexpr const char *clusterFacts = "unit_bytes = 224000, ";

std::string generatePtx(ModuleOp module, const std::string &processor, CodeForm form) {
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
    if (int64_t cluster = entryNumber(module, entry.getName(), lane::clusterAttribute)) {
      entry.addFnAttr("nvvm.cluster_dim", std::to_string(cluster));
      entry.addFnAttr("nvvm.minctasm", "1");
    } else if (registers > 0)
      entry.addFnAttr("nvvm.minctasm",
                      std::to_string(std::clamp<int64_t>(65536 / (threads * registers), 1, 16)));
    entry.setConvergent();
    entry.setDoesNotThrow();
  }
  const char *version = processor == "sm_80"   ? "+ptx71"
                        : processor == "sm_90" ? "+ptx80"
                                               : "+ptx81";
  auto machine = createTargetMachine("nvptx64-nvidia-cuda", processor, version);
  optimize(*translated, machine.get(),
           "function(nvvm-intr-range,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
           "loop-mssa(loop-rotate,licm),adce,simplifycfg)");
  llvm::for_each(*translated, guardNarrowStores);
  return form == CodeForm::LlvmText
             ? textOf(*translated)
             : emitFile(*translated, *machine, llvm::CodeGenFileType::AssemblyFile);
}

Backend backendFor(int32_t capability, std::string_view moreFeatures, bool hasClusters = false) {
  std::string name = fmt::format("{}{}", capability, hasClusters ? "a" : "");
  return {.target = Target::Cuda,
          .variant = "sm" + name,
          .requirement = capability,
          .mostArgumentBytes = 4352, // Before PTX 8.1.
          .facts = fmt::format(facts, largestGroup, hasClusters ? clusterFacts : "", moreFeatures),
          .policy = gpuPolicy(largestGroup),
          .scheduler = std::make_shared<GpuScheduler>(cudaTuning()),
          .createLowering = createLaneToCuda,
          .generate = [=](ModuleOp module, CodeForm form) {
            return generatePtx(module, "sm_" + name, form);
          }};
}

} // namespace

std::vector<Backend> cudaBackends() {
  constexpr const char *hopper = "|round_f8|overlapped_launches";
  Backend clustered = backendFor(90, hopper, true);
  clustered.serves = [](const Demands &demands) {
    return demands.draft && suitsClusters(demands.draft);
  };
  return {clustered, backendFor(90, hopper), backendFor(80, "")};
}

} // namespace kgen::codegen
