#include "codegen/llvm/Translate.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"

using namespace mlir;

namespace kgen::codegen {

Value offsetPointer(ImplicitLocOpBuilder &b, Value pointer, Value count, int64_t scale) {
  if (matchPattern(count, m_Zero()))
    return pointer;
  if (count.getType().isInteger(32))
    count = b.createOrFold<arith::ExtUIOp>(b.getI64Type(), count);
  return LLVM::GEPOp::create(b, pointer.getType(), b.getIntegerType(8 * scale), pointer, count);
}

ValueRange callIntrinsic(ImplicitLocOpBuilder &b, const Twine &name, TypeRange results,
                         ValueRange operands) {
  return LLVM::CallIntrinsicOp::create(b, results, b.getStringAttr(name), operands,
                                       LLVM::FastmathFlagsAttr::get(b.getContext(), {}))
      ->getResults();
}

int64_t entryNumber(ModuleOp module, StringRef entry, StringRef attribute) {
  auto number = module.lookupSymbol(entry)->getAttrOfType<IntegerAttr>(attribute);
  return number ? number.getInt() : 0;
}

std::unique_ptr<llvm::Module> translateToLlvm(ModuleOp module, llvm::LLVMContext &context) {
  registerBuiltinDialectTranslation(*module.getContext());
  registerLLVMDialectTranslation(*module.getContext());
  // Locations would become debug information.
  module.walk([&](Operation *op) { op->setLoc(UnknownLoc::get(module.getContext())); });
  std::unique_ptr<llvm::Module> translated = translateModuleToLLVMIR(module, context, "kgen");
  if (!translated)
    llvm::reportFatalInternalError("cannot translate to LLVM");
  return translated;
}

std::unique_ptr<llvm::TargetMachine> createTargetMachine(StringRef triple, StringRef cpu,
                                                         StringRef features) {
  llvm::InitializeAllTargetInfos();
  llvm::InitializeAllTargets();
  llvm::InitializeAllTargetMCs();
  llvm::InitializeAllAsmPrinters();
  std::string problem;
  const llvm::Target *target = llvm::TargetRegistry::lookupTarget(llvm::Triple(triple), problem);
  if (!target)
    llvm::reportFatalInternalError(StringRef(problem));
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(
      target->createTargetMachine(llvm::Triple(triple), cpu, features, options, llvm::Reloc::PIC_,
                                  std::nullopt, llvm::CodeGenOptLevel::Default));
}

void optimize(llvm::Module &module, llvm::TargetMachine *machine, StringRef passes) {
  module.setTargetTriple(machine->getTargetTriple());
  module.setDataLayout(machine->createDataLayout());
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager calls;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(calls);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, calls, modules);
  llvm::ModulePassManager pipeline;
  if (llvm::Error error = builder.parsePassPipeline(pipeline, passes))
    llvm::reportFatalInternalError(std::move(error));
  pipeline.run(module, modules);
}

std::string emitFile(llvm::Module &module, llvm::TargetMachine &machine,
                     llvm::CodeGenFileType type) {
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  llvm::legacy::PassManager passes;
  if (machine.addPassesToEmitFile(passes, stream, nullptr, type))
    llvm::reportFatalInternalError("LLVM cannot emit this target");
  passes.run(module);
  return bytes.str().str();
}

std::string textOf(const llvm::Module &module) {
  std::string text;
  llvm::raw_string_ostream(text) << module;
  return text;
}

} // namespace kgen::codegen
