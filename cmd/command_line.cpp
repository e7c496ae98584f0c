#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <algorithm>
#include <new>
#include <stdexcept>

#include "cmd/command.hpp"
#include "cmd/console.hpp"

namespace ludus::cmd {
namespace {

constexpr const char* kProgram = "ludus-prof";
constexpr const char* kExamples = R"(Examples:
  ludus-prof record -- ./game --benchmark
  ludus-prof summarize capture.sgpt
  ludus-prof convert capture.sgpt -o capture.json
  ludus-prof diff --run 'old/game' 'new/game'
  ludus-prof summarize --help)";

class HelpFormatter final : public CLI::Formatter {
 public:
  explicit HelpFormatter(std::string usage) : usage_(std::move(usage)) { column_width(28); }

  // Newer versions of CLI11 would refill the examples as a paragraph.
  std::string make_help(const CLI::App* app, std::string name, CLI::AppFormatMode mode) const override {
    std::string help = make_description(app) + make_usage(app, name);
    for (const std::string& group : app->get_groups()) {
      const auto is_in_group = [&](const CLI::Option* option) { return option->get_group() == group; };
      help += make_group(group, false, app->get_options(is_in_group));
    }
    return help + make_subcommands(app, mode) + '\n' + app->get_footer() + '\n';
  }
  std::string make_usage(const CLI::App* /*app*/, std::string /*name*/) const override {
    return "Usage: " + usage_ + "\n";
  }
  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_items_expected_max() == 0 ? option->get_option_text() : " " + option->get_type_name();
  }

 private:
  std::string usage_;
};

struct Listed {
  const Option* option;
  std::string heading;
};

const char* LastHeading(const Command& command) { return command.common.empty() ? "Options" : "Other options"; }

// The parser lists headings in the order in which it first meets them.
std::vector<Listed> InOrderOfHelp(const Command& command) {
  std::vector<Listed> common(command.common.size());
  std::vector<Listed> listed;
  for (const Option& option : command.options) {
    const auto place = std::find(command.common.begin(), command.common.end(), option.LongName());
    if (place != command.common.end()) {
      common[place - command.common.begin()] = {&option, "Common options"};
    } else {
      listed.push_back({&option, option.group.empty() ? LastHeading(command) : option.group});
    }
  }
  if (std::any_of(common.begin(), common.end(), [](const Listed& entry) { return entry.option == nullptr; }))
    throw std::logic_error(command.name + " lacks one of its common options");
  std::stable_partition(listed.begin(), listed.end(), [](const Listed& entry) { return !entry.option->group.empty(); });
  listed.insert(listed.begin(), common.begin(), common.end());
  return listed;
}

void Declare(CLI::App& app, const Command& command) {
  CLI::App* const parser = app.add_subcommand(command.name, command.summary)->group("Commands");
  parser->formatter(
      std::make_shared<HelpFormatter>(std::string(kProgram) + " " + command.name + " [options] " + command.operands));
  parser->set_help_flag();  // It is declared again below, to come last.
  parser->footer("Examples:\n" + command.examples);
  // Operands are taken as extras: as positionals, CLI11 would split a name such as "[a,b]".
  parser->allow_extras()->prefix_command(command.operands_are_a_command);
  for (const Listed& listed : InOrderOfHelp(command)) {
    const Option& option = *listed.option;
    const auto set = [&option](const CLI::results_t& values) {
      try {
        std::for_each(values.begin(), values.end(), option.set);
      } catch (const trace::Error& error) {
        throw UsageError(option.LongName() + ": " + error.what());
      }
      return true;
    };
    if (option.HasOptionalValue()) {
      const auto set_given = [set](CLI::results_t values) {
        std::replace(values.begin(), values.end(), std::string("true"), std::string());  // CLI11's word for none.
        return set(values);
      };
      CLI::Option* const declared = parser->add_option(option.names, set_given, option.help)->expected(0);
      declared->take_all()->option_text(option.value_name)->group(listed.heading);
      continue;
    }
    CLI::Option* const declared =
        option.value_name.empty()
            ? parser->add_flag_callback(
                  option.names, [set] { set({""}); }, option.help)
            : parser->add_option(option.names, set, option.help)->type_name(option.value_name)->take_all();
    declared->group(listed.heading);
  }
  parser->set_help_flag("-h,--help", "Print this help")->group(LastHeading(command));
}

std::vector<std::string> Operands(const Command& command, std::vector<std::string> extras,
                                  const std::vector<std::string>& verbatim) {
  for (const std::string& word : extras) {
    if (word.size() > 1 && word[0] == '-') throw UsageError("there is no option " + word);
    if (command.operands_are_a_command) break;
  }
  const bool dashes_are_theirs = command.operands_are_a_command && !extras.empty();
  extras.insert(extras.end(), verbatim.begin() + (verbatim.empty() || dashes_are_theirs ? 0 : 1), verbatim.end());
  if (extras.size() < command.least_operands) throw UsageError(command.name + " needs " + command.operands);
  if (extras.size() > command.most_operands) {
    throw UsageError(command.name + " takes " + command.operands + ", and '" + extras[command.most_operands] +
                     "' is one too many");
  }
  return extras;
}

}  // namespace

int Dispatch(const std::vector<Command>& commands, std::vector<std::string> arguments) {
  CLI::App app("Records programs, and converts, merges, checks, summarizes and compares traces.", kProgram);
  app.formatter(std::make_shared<HelpFormatter>(std::string(kProgram) + " COMMAND [options] ..."));
  app.option_defaults()->group("Options");
  app.get_help_ptr()->group("Options");
  app.set_version_flag("--version", std::string(kProgram) + " " + LUDUS_PROF_VERSION);
  app.require_subcommand(0, 1);
  app.footer(kExamples);

  const auto named = std::find_if(commands.begin(), commands.end(), [&](const Command& command) {
    return !arguments.empty() && arguments[0] == command.name;
  });
  const Command* const chosen = named == commands.end() ? nullptr : &*named;
  const std::string hint =
      std::string("; see '") + kProgram + (chosen != nullptr ? " " + chosen->name : "") + " --help'";
  const auto dashes = std::find(arguments.begin(), arguments.end(), "--");
  const std::vector<std::string> verbatim(dashes, arguments.end());
  try {
    for (const Command& command : commands) {
      if (chosen == nullptr || chosen == &command) Declare(app, command);
    }
    if (chosen == nullptr && !arguments.empty() && !arguments[0].starts_with('-'))
      throw UsageError("there is no command '" + arguments[0] + "'");
    app.parse(std::vector<std::string>(std::make_reverse_iterator(dashes), arguments.rend()));
    if (chosen == nullptr) {
      Say(app.help());
      return kUnusable;
    }
    return chosen->run(Operands(*chosen, app.get_subcommand(chosen->name)->remaining(), verbatim));
  } catch (const CLI::CallForVersion& version) {
    return Print(std::string(version.what()) + '\n');
  } catch (const CLI::Success&) {
    return Print(app.help());
  } catch (const CLI::Error& error) {
    Complain(error.what() + hint);
    return kUnusable;
  } catch (const UsageError& error) {
    Complain(error.what() + hint);
    return kUnusable;
  } catch (const trace::ClosedPipe&) {
    return kDone;
  } catch (const std::bad_alloc&) {
    Complain("out of memory; try a lower --memory or fewer --jobs");
  } catch (const std::exception& error) {
    Complain(error.what());
  }
  return chosen != nullptr ? chosen->failure_status : kUnusable;
}

}  // namespace ludus::cmd
