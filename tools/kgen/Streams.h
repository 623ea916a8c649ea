// Standard input, output and error, which may be closed, full or a pipe with no reader.
#pragma once

namespace kgen {

/// Keeps files from taking the descriptor of a closed stream, and makes a message that standard
/// error cannot take harmless. Call it before anything is opened.
void guardStandardStreams();

/// Throws std::system_error, and leaves `ferror(stdout)` set, if standard output cannot be written.
void flushOutput();

} // namespace kgen
