// The part of CLI11 that subcommands use. CLI11's header takes longer to compile than a subcommand
// does, so only CommandLine.cpp includes it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace CLI {
class App;
class Option;
} // namespace CLI

namespace kgen {

class Option {
public:
  explicit Option(CLI::Option *option) : option(option) {}

  Option required();
  Option oneOf(const std::vector<std::string> &choices);
  Option between(int64_t least, int64_t most);
  /// A list option also takes several values at once, between commas.
  Option commaSeparated();

private:
  CLI::Option *option;
};

class Command {
public:
  explicit Command(CLI::App *app) : app(app) {}

  Command subcommand(const std::string &name, const std::string &summary);
  void example(const std::string &text);

  /// Makes `action` what this command does, and returns the options that it will be given.
  template <typename Options>
  Options &runs(void (*action)(const Options &)) {
    auto options = std::make_shared<Options>();
    setAction([options, action] { action(*options); });
    return *options;
  }

  /// `names` is "-o,--output", or "SPEC" for a positional argument. T is std::string, int64_t,
  /// std::optional<int64_t>, or std::vector<std::string> for one that may be repeated.
  template <typename T>
  Option option(const std::string &names, const std::string &valueName, T &value,
                const std::string &help);
  void flag(const std::string &names, bool &value, const std::string &help);
  /// A flag that may have a value, but only after `=`. Without one, `take` is given "true".
  void flag(const std::string &names, std::function<void(const std::string &)> take,
            const std::string &help);

private:
  void setAction(std::function<void()> action);

  CLI::App *app;
};

/// Runs the subcommand that the arguments name, or prints the help or the version. Throws a
/// UsageError for a wrong command line.
void runCommandLine(int argc, char **argv, void (*addCommands)(Command));

} // namespace kgen
