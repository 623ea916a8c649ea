// Turns the text that Intel's disassembler prints into instructions.
#pragma once

#include "runtime/sim/xe2/Instruction.h"

#include <string_view>

namespace kgen::sim::xe2 {

/// What it cannot decode becomes Op::Unknown, which is an error only if it is reached.
Code decodeListing(std::string_view listing, uint32_t generalRegisters);

/// `text` is such as `-r5.3<1;1,0>:d` or `0x10:uw`.
Operand decodeOperand(std::string_view text, uint32_t lanes, uint32_t generalRegisters);

/// `text` is the disassembler's comment, such as `wr:2+0, rd:1; load.ugm.d32.a64`.
Message decodeMessage(std::string_view text);

} // namespace kgen::sim::xe2
