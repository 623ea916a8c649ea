// Runs ocloc, the front end of Intel's compiler and of its disassembler library, and caches what
// it makes. Failures throw a Refusal.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace kgen::sim::xe2 {

/// A binary's sections by name. The code of kernel K is the text `.text.K.asm`.
using Sections = std::map<std::string, std::string>;

void requireOcloc();
Sections compileAndDisassemble(std::string_view spirv, const std::string &options);
Sections disassemble(std::string_view binary);

} // namespace kgen::sim::xe2
