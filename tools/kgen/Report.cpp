#include "tools/kgen/Report.h"

#include "compiler/support/Error.h"
#include "compiler/support/Files.h"
#include "tools/kgen/Streams.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

#include <fmt/format.h>

namespace kgen {
namespace {

std::string escapedForXml(const std::string &raw) {
  std::string text = llvm::json::isUTF8(raw) ? raw : llvm::json::fixUTF8(raw);
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' && c != '\n'; }, ' ');
  std::string escaped;
  llvm::raw_string_ostream stream(escaped);
  llvm::printHTMLEscaped(text, stream);
  return escaped;
}

} // namespace

void Report::add(Outcome outcome, std::string subject, std::string target, std::string details) {
  constexpr std::array labels = {"ok", "FAILED", "skipped"};
  fmt::print("{:<7} {} on {}{}{}\n", labels[static_cast<size_t>(outcome)], subject, target,
             details.empty() ? "" : ": ", llvm::join(llvm::split(details, '\n'), "\n        "));
  flushOutput();
  auto now = std::chrono::steady_clock::now();
  std::chrono::duration<double> taken = now - std::exchange(started, now);
  results.push_back(
      {outcome, std::move(subject), std::move(target), std::move(details), taken.count()});
}

size_t Report::count(Outcome outcome) const {
  return std::ranges::count(results, outcome, &Result::outcome);
}

std::string Report::junit() const {
  std::string xml = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
      "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"0\" skipped=\"{}\">\n",
      suite, results.size(), count(Outcome::Failed), count(Outcome::Skipped));
  for (const Result &result : results) {
    xml += fmt::format("    <testcase classname=\"{}\" name=\"{}\" time=\"{:.3f}\">",
                       escapedForXml(result.target), escapedForXml(result.subject), result.seconds);
    std::string details = escapedForXml(result.details);
    std::string message = llvm::join(llvm::split(details, '\n'), " ");
    if (result.outcome == Outcome::Failed)
      xml += fmt::format("<failure message=\"{}\">{}</failure>", message, details);
    else if (result.outcome == Outcome::Skipped)
      xml += fmt::format("<skipped message=\"{}\"/>", message);
    else if (!details.empty())
      xml += fmt::format("<system-out>{}</system-out>", details);
    xml += "</testcase>\n";
  }
  return xml + "  </testsuite>\n</testsuites>\n";
}

void Report::finish(const std::string &junitPath) const {
  fmt::print("{} passed, {} failed, {} skipped\n", count(Outcome::Passed), count(Outcome::Failed),
             count(Outcome::Skipped));
  flushOutput();
  if (!junitPath.empty())
    writeFile(junitPath, junit());
  if (size_t failed = count(Outcome::Failed))
    throw InputError(fmt::format("{} of {} checks failed", failed, results.size()));
  if (count(Outcome::Passed) == 0)
    throw UnavailableError("no check could run here");
}

} // namespace kgen
