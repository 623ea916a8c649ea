// Finds the routing keys of a config that its specs would not follow.
#pragma once

#include "compiler/import/Settings.h"
#include "compiler/import/Vocabulary.h"

namespace kgen::import {

/// A routing key that the mapping does not read must agree with what the mapping says its router
/// does. If not, a strict mapping throws an InputError. Returns warnings of the rest.
std::vector<std::string> auditKeys(const Vocabulary &vocabulary, const Mapping &mapping,
                                   const Config &config);

} // namespace kgen::import
