// The results of a command's checks, for a terminal and for CI.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace kgen {

enum class Outcome : uint8_t { Passed, Failed, Skipped };

class Report {
public:
  explicit Report(std::string suite) : suite(std::move(suite)) {}

  /// Prints the result at once. The check is taken to have run since the one before.
  void add(Outcome outcome, std::string subject, std::string target, std::string details);
  bool empty() const { return results.empty(); }
  /// Prints the totals, and writes JUnit XML if `junitPath` is not empty. Then throws an InputError
  /// if a check failed, or an UnavailableError if none could run.
  void finish(const std::string &junitPath) const;

private:
  struct Result {
    Outcome outcome;
    std::string subject;
    std::string target;
    std::string details;
    double seconds;
  };

  size_t count(Outcome outcome) const;
  std::string junit() const;

  std::string suite;
  std::vector<Result> results;
  std::chrono::steady_clock::time_point started = std::chrono::steady_clock::now();
};

} // namespace kgen
