#include "tools/kgen/Streams.h"

#include <csignal>
#include <cstdio>
#include <fcntl.h>
#include <system_error>
#include <unistd.h>

namespace kgen {
namespace {

ssize_t writeOrDrop(void *, const char *bytes, size_t size) {
  ssize_t written = 0;
  for (size_t done = 0; done < size && written >= 0; done += written)
    written = ::write(STDERR_FILENO, bytes + done, size - done);
  return static_cast<ssize_t>(size);
}

} // namespace

void guardStandardStreams() {
  // Reading or writing such a descriptor fails just as a closed one does.
  for (int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    if (fcntl(descriptor, F_GETFD) < 0)
      open("/", O_PATH);
  // A broken pipe then fails a write, and destructors run before the process ends.
  std::signal(SIGPIPE, SIG_IGN);
  // fmt throws when a write fails, and a warning that nobody reads must not change the status.
  if (FILE *lenient = fopencookie(nullptr, "w", {nullptr, writeOrDrop, nullptr, nullptr})) {
    std::setvbuf(lenient, nullptr, _IONBF, 0);
    stderr = lenient;
  }
}

void flushOutput() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout))
    throw std::system_error(errno, std::generic_category());
}

} // namespace kgen
