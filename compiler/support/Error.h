// Failures, told apart by whose fault they are. Each kind has its own exit status.
#pragma once

#include <source_location>
#include <stdexcept>
#include <string_view>

namespace kgen {

/// A wrong spec, file or tensor, a failed check, or a limit of the system. Exit status 1.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// An error in a spec. Its text is complete: place, message, source line and caret.
struct SpecError : InputError {
  using InputError::InputError;
};

/// A wrong command line. Exit status 2.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The target cannot run on this machine. Exit status 3.
struct UnavailableError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A broken invariant.
struct InternalError : std::logic_error {
  using std::logic_error::logic_error;
};

/// Throws an InternalError that says it is a bug in kgen.
[[noreturn]] void bug(std::string_view what,
                      std::source_location where = std::source_location::current());

inline void expect(bool holds, std::string_view what,
                   std::source_location where = std::source_location::current()) {
  if (!holds)
    bug(what, where);
}

} // namespace kgen
