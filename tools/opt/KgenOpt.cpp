// mlir-opt for kgen's dialects. An input named *.kgen goes through the front end first.
#include "compiler/Pipeline.h"
#include "compiler/frontend/Frontend.h"
#include "compiler/support/Error.h"
#include "compiler/support/Files.h"

#include "mlir/Support/FileUtilities.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/ToolOutputFile.h"

namespace {

namespace cl = llvm::cl;

struct SpecOptions {
  cl::list<std::string> kernels{"k", cl::desc("A kernel to take from the spec")};
  cl::list<std::string> defines{"D", cl::Prefix, cl::desc("NAME=VALUE for a parameter")};
  cl::list<std::string> folders{"I", cl::Prefix, cl::desc("A folder to search for imports")};
};

std::unique_ptr<llvm::MemoryBuffer> translate(const std::string &path, const SpecOptions &flags) {
  kgen::LoadOptions options;
  options.kernels.assign(flags.kernels.begin(), flags.kernels.end());
  llvm::transform(flags.defines, std::back_inserter(options.defines), kgen::parseDefine);
  options.includeFolders.assign(flags.folders.begin(), flags.folders.end());
  options.installedSpecs = kgen::installedSpecs();
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  kgen::Spec spec = kgen::loadSpec(context, path, options);
  for (const std::string &warning : spec.warnings)
    llvm::errs() << warning << "\n";
  std::string text;
  llvm::raw_string_ostream stream(text);
  spec.module->print(stream, mlir::OpPrintingFlags().enableDebugInfo().assumeVerified());
  return llvm::MemoryBuffer::getMemBufferCopy(text, path);
}

int run(int argc, char **argv) {
  mlir::DialectRegistry registry;
  kgen::registerDialects(registry);
  kgen::registerPasses();
  mlir::registerCSEPass();
  mlir::registerCanonicalizerPass();
  SpecOptions flags;
  auto [inputPath, outputPath] = mlir::registerAndParseCLIOptions(argc, argv, "kgen-opt", registry);

  std::string error;
  auto input = llvm::StringRef(inputPath).ends_with_insensitive(".kgen")
                   ? translate(inputPath, flags)
                   : mlir::openInputFile(inputPath, &error);
  auto output = input ? mlir::openOutputFile(outputPath, &error) : nullptr;
  if (!output)
    throw kgen::InputError(error);
  if (mlir::failed(mlir::MlirOptMain(output->os(), std::move(input), registry,
                                     mlir::MlirOptMainConfig::createFromCLOptions())))
    return 1;
  output->keep();
  return 0;
}

} // namespace

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  try {
    return run(argc, argv);
  } catch (const kgen::SpecError &error) {
    llvm::errs() << error.what() << "\n";
  } catch (const std::exception &error) {
    llvm::errs() << "kgen-opt: error: " << error.what() << "\n";
  }
  return 1;
}
