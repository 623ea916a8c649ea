#include "compiler/frontend/Frontend.h"

#include "compiler/frontend/Cases.h"
#include "compiler/frontend/Lexer.h"
#include "compiler/frontend/Parser.h"
#include "compiler/frontend/Typos.h"
#include "compiler/support/Error.h"

#include "mlir/IR/Verifier.h"

#include <fmt/format.h>

namespace kgen {
namespace {

using namespace frontend;

/// "did you mean ...?", or else the list to choose from.
std::string offer(llvm::StringRef name, llvm::ArrayRef<llvm::StringRef> choices,
                  std::string_view what) {
  if (std::string near = suggest(name, choices); !near.empty())
    return near;
  return choices.empty() ? fmt::format("there are no {}", what)
                         : fmt::format("the {} are {}", what, llvm::join(choices, ", "));
}

class Loader {
public:
  Loader(const std::filesystem::path &path, const LoadOptions &options)
      : path(path), options(options) {}

  Spec run(mlir::MLIRContext &context, llvm::StringRef bytes) {
    try {
      Program program(files, path, bytes, options);
      firstDefine = files.size();
      std::vector<const Kernel *> chosen = choose(program.kernels());
      Overrides overrides = parseDefines(chosen);
      context.loadDialect<row::RowDialect>();
      spec.module =
          mlir::ModuleOp::create(mlir::FileLineColLoc::get(&context, path.native(), 1, 1));
      std::vector<Diagnostic> warnings;
      for (const Kernel *kernel : chosen)
        buildKernel({*spec.module, files, program, *kernel, overrides, options.marksValues},
                    warnings);
      renderWarnings(warnings);
    } catch (const Diagnostic &diagnostic) {
      report(diagnostic);
    }
    expect(mlir::succeeded(mlir::verify(*spec.module)), "the front end built invalid IR");
    spec.files.assign(std::make_move_iterator(files.begin()),
                      std::make_move_iterator(files.begin() + static_cast<ptrdiff_t>(firstDefine)));
    spec.options = options;
    return std::move(spec);
  }

private:
  [[noreturn]] void report(const Diagnostic &diagnostic) const {
    if (diagnostic.at.file < firstDefine)
      throw SpecError(render(files, diagnostic, "error"));
    throw InputError(fmt::format("{}: {}{}{}", files[diagnostic.at.file].path.string(),
                                 diagnostic.message, diagnostic.help.empty() ? "" : "; ",
                                 diagnostic.help));
  }

  void renderWarnings(llvm::ArrayRef<Diagnostic> warnings) {
    constexpr size_t mostShown = 50;
    for (const Diagnostic &warning : warnings.take_front(mostShown))
      spec.warnings.push_back(render(files, warning, "warning"));
    if (warnings.size() > mostShown)
      spec.warnings.push_back(fmt::format("{}: warning: {} more warnings are left out",
                                          path.string(), warnings.size() - mostShown));
  }

  std::vector<const Kernel *> choose(const std::vector<Kernel> &kernels) {
    auto names = llvm::map_to_vector(
        kernels, [](const Kernel &kernel) { return llvm::StringRef(kernel.name.text); });
    spec.kernelNames.assign(names.begin(), names.end());
    if (kernels.empty())
      fail(Problem::Syntax, {}, "this file has no kernel",
           "add kernel NAME() { ... }; a file of defs is only for importing");
    std::vector<std::string> wanted = options.kernels;
    for (const std::string &name : wanted)
      if (!options.allowUnmatched && !llvm::is_contained(names, name))
        throw InputError(fmt::format("{} has no kernel '{}': {}", path.string(), name,
                                     offer(name, names, "kernels")));
    if (wanted.empty() && options.choice == KernelChoice::One && kernels.size() > 1) {
      wanted.push_back(path.stem().string());
      if (!llvm::is_contained(names, wanted.front()))
        throw InputError(fmt::format("{} has several kernels, so choose one with -k: {}",
                                     path.string(), llvm::join(names, ", ")));
    }
    std::vector<const Kernel *> chosen;
    for (const Kernel &kernel : kernels)
      if (wanted.empty() || llvm::is_contained(wanted, kernel.name.text))
        chosen.push_back(&kernel);
    return chosen;
  }

  Overrides parseDefines(llvm::ArrayRef<const Kernel *> chosen) {
    std::set<llvm::StringRef> parameters;
    for (const Kernel *kernel : chosen)
      for (const Parameter &parameter : kernel->parameters)
        parameters.emplace(parameter.name.text);
    Overrides overrides;
    for (const auto &[name, value] : options.defines) {
      if (parameters.contains(name)) {
        files.push_back({fmt::format("-D {}={}", name, value), normalizeText(value)});
        Choices parsed = parseValue(files.back().text, files.size() - 1);
        if (overrides.insert_or_assign(name, std::move(parsed)).second)
          spec.usedDefines.push_back(name);
      } else if (!options.allowUnmatched) {
        throw InputError(fmt::format("-D {0}: no chosen kernel of {1} has a parameter '{0}': {2}",
                                     name, path.string(),
                                     offer(name, llvm::to_vector(parameters), "parameters")));
      }
    }
    return overrides;
  }

  const std::filesystem::path &path;
  const LoadOptions &options;
  SourceFiles files;
  /// Each `-D` value is parsed as a file of its own, after the real ones.
  size_t firstDefine = std::numeric_limits<size_t>::max();
  Spec spec;
};

} // namespace

Define parseDefine(llvm::StringRef text) {
  auto [name, value] = text.split('=');
  if (name.trim().empty() || value.trim().empty())
    throw UsageError(fmt::format("-D takes NAME=VALUE, not '{}'", text.str()));
  return {name.trim().str(), value.trim().str()};
}

std::vector<row::KernelOp> Spec::kernels() const {
  auto ops = module.get().getOps<row::KernelOp>();
  return {ops.begin(), ops.end()};
}

Spec Spec::fix(row::KernelOp kernel, const std::map<std::string, int64_t> &sizes) const {
  LoadOptions fixed = options;
  fixed.kernels = {kernel.getKernelName().str()};
  fixed.allowUnmatched = true;
  for (auto parameter : kernel.getMemberAttr().getParameters().getAsRange<row::ParameterAttr>()) {
    std::string name = parameter.getName().str();
    fixed.defines.push_back(
        {name, sizes.contains(name) ? std::to_string(sizes.at(name))
                                    : kernel.getParameters().getAs<mlir::StringAttr>(name).str()});
  }
  return loadSpecText(*kernel.getContext(), files.front().text, files.front().path, fixed);
}

std::string Spec::render(mlir::Location location, llvm::StringRef severity,
                         llvm::StringRef text) const {
  SourceFiles sources(files.begin(), files.end());
  if (std::optional<Diagnostic> found = diagnosticAt(sources, location, std::nullopt, text.str()))
    return frontend::render(sources, *found, severity);
  return fmt::format("{}: {}: {}", files.front().path.string(), severity.str(), text.str());
}

Spec loadSpec(mlir::MLIRContext &context, const std::filesystem::path &path,
              const LoadOptions &options) {
  return loadSpecText(context, readSpecFile(path), path, options);
}

Spec loadSpecText(mlir::MLIRContext &context, llvm::StringRef text,
                  const std::filesystem::path &path, const LoadOptions &options) {
  return Loader(path, options).run(context, text);
}

} // namespace kgen
