// The copy of the runtime in a vendored folder.
#include "compiler/emit/Parts.h"
#include "compiler/support/Error.h"

#include "llvm/ADT/StringExtras.h"

namespace kgen::emit {
namespace {

constexpr llvm::StringLiteral publicFolder = "runtime/include/";

const std::map<llvm::StringRef, llvm::StringRef> &sources() {
  static const std::map<llvm::StringRef, llvm::StringRef> files = {
#include "compiler/emit/EmbeddedRuntime.inc"
  };
  return files;
}

/// Joins source files into one, with each private header in place of its first #include.
constexpr const char *wayFinderText =
    R"(/* Leads the assembler to the files of a kernel's GPU code, since it does not look beside a source.
 * No macro can cut the last name off a path, but this file's name can be completed to "kgen/..".
 * A build that rewrites __FILE__ defines KGEN_FOLDER instead, such as "/src/kernels/". */
#ifdef KGEN_FOLDER
KGEN_CODE_FILES(KGEN_FOLDER)
#else
KGEN_CODE_FILES(__FILE__ "n/../")
#endif
#undef KGEN_CODE_FILES
)";

class Amalgam {
public:
  void add(llvm::StringRef path) {
    if (!added.insert(path).second)
      return;
    if (path.consume_front(publicFolder)) {
      text += fmt::format("#include \"{}\"\n", path.str());
      return;
    }
    auto source = sources().find(path);
    expect(source != sources().end(), "the runtime's " + path.str() + " is not embedded");
    text += fmt::format("\n// ---- {} ----\n", path.str());
    for (llvm::StringRef line : llvm::split(source->second.rtrim(), '\n')) {
      if (line.starts_with("#include \"runtime/"))
        add(line.split('"').second.split('"').first);
      else if (line != "#pragma once")
        text += line.str() + '\n';
    }
  }

  std::string text = "// The runtime, joined into one file.\n";

private:
  std::set<llvm::StringRef> added;
};

} // namespace

std::vector<OutputFile> runtimeFiles() {
  std::vector<OutputFile> files;
  Amalgam runtime, bridge;
  for (auto [path, text] : sources()) {
    if (path.starts_with(publicFolder))
      files.push_back({path.drop_front(publicFolder.size()).str(), text.str()});
    else if (path.ends_with(".cpp"))
      (path.starts_with("runtime/bridge/") ? bridge : runtime).add(path);
  }
  files.push_back({wayFinder, wayFinderText});
  files.push_back({"kgen_runtime.cpp", std::move(runtime.text)});
  files.push_back({"kgen_bridge.cpp", std::move(bridge.text)});
  return files;
}

} // namespace kgen::emit
