#include "compiler/import/Import.h"

#include "compiler/import/Identify.h"
#include "compiler/import/KeyAudit.h"
#include "compiler/import/PythonJson.h"
#include "compiler/import/SpecTemplate.h"
#include "compiler/import/Stamp.h"
#include "compiler/support/Error.h"

#include <fmt/ranges.h>

namespace kgen::import {
namespace {

class Importer {
public:
  Importer(const Catalog &catalog, const Config &config)
      : catalog(catalog), config(config), mapping(identify(catalog, config)),
        file(config.language().file), settings(mapping, config) {}

  ImportedModel run() {
    refuseDense();
    // A value with choices guards the formula, whether or not a template uses it.
    for (const auto &[name, rule] : mapping.values)
      if (!rule.choices.empty())
        settings.get(name);
    applyRefusals();
    model.warnings = auditKeys(catalog.vocabulary(), mapping, config);
    warnOfOtherType();

    model.name = mapping.name;
    for (const Note &note : mapping.notes)
      if (settings.hold(note.when))
        model.notes.push_back(expand(note.text));
    for (const auto &[name, choices] : mapping.files) {
      auto choice = llvm::find_if(choices, [&](auto &one) { return settings.hold(one.when); });
      if (choice == choices.end())
        throw InputError(fmt::format("{}: {} has no template of {} for this config. Add one.", file,
                                     mapping.file, name));
      if (!choice->templates.empty())
        model.specs[name] = stamped(writeSpec(choice->templates));
    }
    if (model.specs.empty())
      throw InputError(fmt::format("{}: {} gives no spec for this config", file, mapping.file));
    model.settings = settings.used();
    return std::move(model);
  }

private:
  /// The keys that make `condition` hold.
  std::string explain(const Condition &condition) {
    std::vector<std::string> reasons;
    for (const auto &[name, value] : condition) {
      const Setting &setting = settings.get(name);
      reasons.push_back(
          setting.origin == Setting::Origin::Null
              ? setting.source()
              : fmt::format("{} gives {} = {}", setting.source(), name, spell(value)));
    }
    return fmt::to_string(fmt::join(reasons, " and "));
  }

  void refuseDense() {
    for (const Condition &condition : mapping.dense)
      if (settings.hold(condition))
        throw InputError(fmt::format("{}: this {} is a dense model: {}. {}", file, mapping.name,
                                     explain(condition), denseAdvice));
  }

  void applyRefusals() {
    for (const Note &refusal : mapping.refusals)
      if (settings.hold(refusal.when))
        throw InputError(fmt::format("{}: kgen has no router for this {}: {}. {}", file,
                                     mapping.name, explain(refusal.when), expand(refusal.text)));
  }

  void warnOfOtherType() {
    std::string type = config.typed().modelType();
    if (!type.empty() && !llvm::is_contained(mapping.modelTypes, type))
      model.warnings.push_back(fmt::format(
          "{}: {}model_type is {}, but its architectures or its wrapper say {}, so that is used.",
          file, config.typed().prefix, describe(type), mapping.name));
  }

  std::string expand(llvm::StringRef text) {
    return expandNames(text, [&](const std::string &name) {
      auto tensor = mapping.tensors.find(name);
      return tensor != mapping.tensors.end() ? tensor->second : spell(settings.get(name).value);
    });
  }

  std::string writeSpec(llvm::ArrayRef<std::string> templates) {
    auto valueOf = [&](const std::string &name) {
      return mapping.values.contains(name) ? &settings.get(name).value : nullptr;
    };
    SpecParts joined;
    for (const std::string &name : templates) {
      SpecParts parts = splitImports(catalog.readSpec(std::filesystem::path("templates") / name));
      joined.imports.merge(parts.imports);
      joined.body += '\n' + expand(setDefaults(parts.body, valueOf));
    }

    std::string text = fmt::format(
        "# {}. A comment after an input names its tensor in the checkpoint.\n", mapping.name);
    for (const std::string &note : model.notes)
      text += fmt::format("# {}\n", note);
    for (const std::string &library : joined.imports) {
      text += fmt::format("import \"{}\"\n", library);
      addLibrary(library);
    }
    return text + joined.body;
  }

  /// Copies keep a folder's formulas as they are when kgen is upgraded.
  void addLibrary(const std::filesystem::path &relative) {
    std::string path = relative.lexically_normal().string();
    if (model.libraries.contains(path))
      return;
    if (mapping.files.contains(path))
      throw InputError(fmt::format("{}: '{}' is both imported and written", mapping.file, path));
    std::string text = catalog.readSpec(path);
    model.libraries[path] = stamped(text);
    for (const std::string &inner : splitImports(text).imports) {
      std::filesystem::path beside = (relative.parent_path() / inner).lexically_normal();
      addLibrary(catalog.findSpec(beside) ? beside : std::filesystem::path(inner));
    }
  }

  const Catalog &catalog;
  const Config &config;
  Mapping mapping;
  std::string file;
  Settings settings;
  ImportedModel model;
};

} // namespace

ImportedModel importModel(const Catalog &catalog, llvm::StringRef config,
                          const std::string &configFile) {
  llvm::json::Object object = parseJsonObject(config, configFile);
  Config sections({configFile, "", &object}, catalog.vocabulary().nestingKeys);
  return Importer(catalog, sections).run();
}

} // namespace kgen::import
