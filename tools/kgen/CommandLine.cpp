#include "tools/kgen/CommandLine.h"

#include "compiler/support/Error.h"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

namespace kgen {
namespace {

/// Keeps an option's line to its names and one value: the description says the rest.
struct HelpFormatter : CLI::Formatter {
  std::string make_option_opts(const CLI::Option *option) const override {
    bool showsValue = option->nonpositional() && option->get_expected_min() > 0;
    return showsValue ? " " + option->get_type_name() : "";
  }
};

/// Names what is wrong with the command line, where CLI11 would name only what is missing.
std::string describe(const CLI::App &app, const CLI::ParseError &error) {
  const CLI::App *command = &app;
  std::string path = app.get_name();
  while (!command->get_subcommands().empty()) {
    command = command->get_subcommands().front();
    path += " " + command->get_name();
  }
  std::vector<std::string> commands;
  for (const CLI::App *child : command->get_subcommands({}))
    commands.push_back(child->get_name());

  std::string cause = error.what();
  std::vector<std::string> unknown = app.remaining(true);
  if (!unknown.empty())
    cause = fmt::format("'{}' does not take '{}'", path, unknown.front());
  else if (!commands.empty())
    cause = "this needs a command";
  if (!commands.empty())
    cause += fmt::format(". The commands are {}", fmt::join(commands, ", "));
  return fmt::format("{}\nSee '{} --help'.", cause, path);
}

} // namespace

Option Option::required() { return Option(option->required()); }

Option Option::oneOf(const std::vector<std::string> &choices) {
  return Option(option->check([choices](const std::string &value) {
    bool known = std::ranges::find(choices, value) != choices.end();
    return known ? "" : fmt::format("'{}' is not one of {}", value, fmt::join(choices, ", "));
  }));
}

Option Option::between(int64_t least, int64_t most) {
  return Option(option->check(CLI::Range(least, most).description("")));
}

Option Option::commaSeparated() { return Option(option->delimiter(',')); }

Command Command::subcommand(const std::string &name, const std::string &summary) {
  app->require_subcommand(1);
  return Command(app->add_subcommand(name, summary)->require_subcommand(0, 0)->group("Commands"));
}

void Command::example(const std::string &text) { app->footer("Example:\n  " + text); }

template <typename T>
Option Command::option(const std::string &names, const std::string &valueName, T &value,
                       const std::string &help) {
  CLI::Option *option = app->add_option(names, value, help)->type_name(valueName);
  if (option->nonpositional())
    option->allow_extra_args(false); // Or it would swallow the positional arguments after it.
  return Option(option);
}

using Text = const std::string &;
template Option Command::option(Text, Text, std::string &, Text);
template Option Command::option(Text, Text, int64_t &, Text);
template Option Command::option(Text, Text, std::optional<int64_t> &, Text);
template Option Command::option(Text, Text, std::vector<std::string> &, Text);

void Command::flag(const std::string &names, bool &value, const std::string &help) {
  app->add_flag(names, value, help);
}

void Command::flag(const std::string &names, std::function<void(const std::string &)> take,
                   const std::string &help) {
  app->add_flag(names, help)->each(std::move(take));
}

void Command::setAction(std::function<void()> action) { app->callback(std::move(action)); }

void runCommandLine(int argc, char **argv, void (*addCommands)(Command)) {
  CLI::App app("Compiles specs of per-token kernels for Intel GPUs, CPUs and CUDA.", "kgen");
  app.formatter(std::make_shared<HelpFormatter>());
  app.get_formatter()->column_width(26);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.set_version_flag("--version", "kgen " KGEN_VERSION, "Print the version and exit");
  addCommands(Command(&app));
  app.footer("Exit status: 0 success, 1 bad input or a failed check, 2 bad usage,\n"
             "3 the target is not available here, 70 a bug in kgen.");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success &request) {
    std::ostringstream text;
    app.exit(request, text);
    fmt::print("{}", text.str());
  } catch (const CLI::ParseError &error) {
    throw UsageError(describe(app, error));
  }
}

} // namespace kgen
