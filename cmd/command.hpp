#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "libtrace/base/error.hpp"

namespace ludus::cmd {

enum ExitStatus : int { kDone = 0, kFinding = 1, kUnusable = 2, kUndecided = 3 };

// The command line is wrong.
class UsageError : public trace::Error {
 public:
  using trace::Error::Error;
};

struct Option {
  std::string names;       // "-o,--output"
  std::string value_name;  // Empty for a switch.
  std::string help;
  std::function<void(const std::string&)> set;  // Called for each use. May throw Error.
  std::string group{};                          // Its heading in the help. Those without one come last.

  [[nodiscard]] std::string LongName() const { return names.substr(names.rfind(',') + 1); }
  // With a value_name such as "[=HOW]", it is a switch that may be given a value. Without one, `set` gets "".
  [[nodiscard]] bool HasOptionalValue() const { return value_name.starts_with("[="); }
};

// A subcommand, as data: only command_line.cpp includes the parser, which is slow to compile.
struct Command {
  std::string name;
  std::string operands;  // As the usage line shows them.
  std::string summary;
  std::string examples;
  std::vector<Option> options{};
  std::vector<std::string_view> common{};  // The long names of the options that the help lists first.
  std::size_t least_operands = 1;
  std::size_t most_operands = 1;
  bool operands_are_a_command = false;  // Options end at the first of them.
  int failure_status = kUnusable;
  std::function<int(const std::vector<std::string>& operands)> run{};
};

Command RecordCommand();
Command SummarizeCommand();
Command StatsCommand();
Command ConvertCommand();
Command MergeCommand();
Command ValidateCommand();
Command DiffCommand();
Command TrendCommand();
Command BisectCommand();
Command ListCommand();
Command CompletionsCommand();
// Each with fresh settings, in the order of the help.
std::vector<Command> AllCommands();

// Parses the arguments, runs the command that they name, and reports any failure. Returns the exit status.
int Dispatch(const std::vector<Command>& commands, std::vector<std::string> arguments);

}  // namespace ludus::cmd
