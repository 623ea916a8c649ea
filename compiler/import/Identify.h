// Which model a config describes.
#pragma once

#include "compiler/import/Catalog.h"
#include "compiler/import/Settings.h"

namespace kgen::import {

inline constexpr std::string_view denseAdvice =
    "It has no router to import. For its norms and activations, start from the installed specs.";

struct Identity {
  Mapping mapping;
  ConfigSection section;
};

/// Goes by the language model's own `model_type`, else by that of the config around it, else by
/// `architectures`. Throws an InputError if the catalog knows none of them.
Identity identify(const Catalog &catalog, const ConfigSection &whole);

} // namespace kgen::import
