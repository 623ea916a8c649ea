// A libFuzzer target. An input is a config, then optionally a mapping and a template, each after a
// zero byte. Any of them may be refused, but only with an InputError.
#include "compiler/import/Import.h"
#include "compiler/import/SpecTemplate.h"
#include "compiler/import/Stamp.h"
#include "compiler/support/Error.h"

using namespace kgen::import;

static void importAndCheck(const Catalog &catalog, llvm::StringRef config) {
  for (const auto &[name, text] : importModel(catalog, config, "config.json").specs)
    kgen::expect(isUnedited(text), "a fresh spec counts as edited");
}

static void fillTemplate(llvm::StringRef text) {
  const Scalar value = 8.0;
  std::string filled = setDefaults(splitImports(text).body, [&](auto &) { return &value; });
  expandNames(filled, [](const std::string &name) { return name; });
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const Catalog installed({KGEN_SPECS});
  auto [config, rest] = llvm::StringRef(reinterpret_cast<const char *>(data), size).split('\0');
  auto [mapping, specTemplate] = rest.split('\0');
  fillTemplate(specTemplate);
  try {
    if (mapping.empty()) {
      importAndCheck(installed, config);
    } else {
      Catalog extended = installed;
      extended.addMapping("fuzzed", "fuzzed.json", mapping);
      importAndCheck(extended, config);
    }
  } catch (const kgen::InputError &error) {
    kgen::expect(*error.what() != '\0', "an error has no text");
  }
  return 0;
}
