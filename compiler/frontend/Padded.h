// Slicing, joining and reshaping values whose axes may have padding.
#pragma once

#include "compiler/frontend/Emitter.h"

namespace kgen::frontend {

/// Each place's position along one axis, in a value that broadcasts against `shape`.
Operand positions(Emitter &emitter, llvm::ArrayRef<Size> shape, size_t axis);

/// Gives the padding along that axis a value.
Operand pad(Emitter &emitter, const Operand &x, size_t axis, const Operand &value);
Operand padAll(Emitter &emitter, const Operand &x, const Operand &value);

/// Makes -1 of the ids that would pick padding.
Operand idsBelow(Emitter &emitter, const Operand &ids, const Size &length);

/// The caller has checked the bounds.
Operand slice(Emitter &emitter, const Operand &x, size_t axis, const Size &start,
              const Size &length);

/// The parts are of one kind, and agree on their other axes.
Operand join(Emitter &emitter, llvm::ArrayRef<Operand> parts, size_t axis);

Operand reshapePadded(Emitter &emitter, const Operand &x, llvm::ArrayRef<Size> shape);

/// For what has no result on an empty axis.
void expectSome(Emitter &emitter, const Size &length, std::string_view what);

} // namespace kgen::frontend
