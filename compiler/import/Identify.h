// Which model a config describes.
#pragma once

#include "compiler/import/Catalog.h"
#include "compiler/import/Config.h"

namespace kgen::import {

inline constexpr std::string_view denseAdvice =
    "It has no router to import. For its norms and activations, start from the installed specs.";

/// Goes by the language model's own `model_type`, else by that of the config around it, else by
/// `architectures`. Throws an InputError if the catalog knows none of them.
Mapping identify(const Catalog &catalog, const Config &config);

} // namespace kgen::import
