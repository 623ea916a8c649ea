// The kgen command: runs a subcommand, and turns each kind of failure into its exit status.
#include "compiler/support/Error.h"
#include "tools/kgen/Commands.h"
#include "tools/kgen/Streams.h"
#include "tools/kgen/Supervisor.h"

#include <fmt/format.h>

namespace kgen {
namespace {

ExitStatus report(ExitStatus status, std::string_view prefix, std::string_view message) {
  std::fflush(stdout);
  fmt::print(stderr, "{}{}\n", prefix, message);
  return status;
}

ExitStatus reportSystemError(const std::system_error &error) {
  if (!std::ferror(stdout))
    return report(ExitStatus::Failure, "kgen: error: ", error.what());
  if (error.code() == std::errc::broken_pipe) // As any filter does, in `kgen explain | head`.
    exitBySignal(SIGPIPE);
  return report(ExitStatus::Failure,
                "kgen: error: cannot write to standard output: ", error.code().message());
}

ExitStatus run(int argc, char **argv) try {
  runCommandLine(argc, argv, [](Command kgen) {
    addBuildCommand(kgen);
    addRunCommand(kgen);
    addTestCommand(kgen);
    Command golden = kgen.subcommand("golden", "Record and check regression files");
    addGoldenRecordCommand(golden);
    addGoldenCheckCommand(golden);
    addBenchCommand(kgen);
    addExplainCommand(kgen);
    addTuneCommand(kgen);
    addImportCommand(kgen);
    addDevicesCommand(kgen);
    addReportCommand(kgen);
  });
  flushOutput();
  return ExitStatus::Success;
} catch (const SpecError &error) {
  return report(ExitStatus::Failure, "", error.what());
} catch (const InputError &error) {
  return report(ExitStatus::Failure, "kgen: error: ", error.what());
} catch (const UsageError &error) {
  return report(ExitStatus::BadUsage, "kgen: error: ", error.what());
} catch (const UnavailableError &error) {
  return report(ExitStatus::Unavailable, "kgen: error: ", error.what());
} catch (const InternalError &error) {
  return report(ExitStatus::Bug, "kgen: internal error: ", error.what());
} catch (const std::system_error &error) {
  return reportSystemError(error);
} catch (const std::bad_alloc &) {
  exitOutOfMemory();
} catch (const std::exception &error) {
  exitOfBug(error.what());
}

} // namespace
} // namespace kgen

int main(int argc, char **argv) {
  kgen::guardStandardStreams();
  return static_cast<int>(kgen::supervise([&] { return kgen::run(argc, argv); }));
}
