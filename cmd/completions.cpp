#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cmd/command.hpp"
#include "cmd/console.hpp"
#include "converters/formats.hpp"

namespace ludus::cmd {
namespace {

using Words = std::vector<std::string>;

// The runs of characters that are not among `separators`.
Words WordsOf(std::string_view text, std::string_view separators) {
  Words words;
  for (std::size_t start = 0; (start = text.find_first_not_of(separators, start)) != std::string_view::npos;) {
    start += words.emplace_back(text.substr(start, text.find_first_of(separators, start) - start)).size();
  }
  return words;
}

// A usage line spells fixed words in lower case, and what the user supplies in capitals.
Words OperandChoices(const Command& command) {
  const bool fixed = std::none_of(command.operands.begin(), command.operands.end(),
                                  [](char letter) { return letter >= 'A' && letter <= 'Z'; });
  return fixed ? WordsOf(command.operands, "(| )") : Words{};
}

bool Accepts(const Option& option, const std::string& value) {
  try {
    option.set(value);
    return true;
  } catch (const trace::Error&) {
    return false;
  }
}

// The words of its help, and the names of formats, that an option takes when it does not take just any word. Asking the
// option itself means that there is no second list to fall behind.
Words Choices(const Option& option) {
  if (Accepts(option, "no-such-word")) return {};
  Words words = WordsOf(option.help, " ,;:().'");
  for (const trace::Format& format : trace::Formats()) words.emplace_back(format.name);
  std::erase_if(words,
                [&](const std::string& word) { return word[0] < 'a' || word[0] > 'z' || !Accepts(option, word); });
  std::sort(words.begin(), words.end());
  words.erase(std::unique(words.begin(), words.end()), words.end());
  return words;
}

bool TakesFolder(const Option& option) { return option.value_name == "DIR" || option.value_name == "FOLDER"; }
// Any other value is optional, and can only follow an equals sign.
bool NeedsValue(const Option& option) { return !option.value_name.empty() && !option.value_name.starts_with("[="); }

std::string BashOffer(const Option& option) {
  if (option.value_name == "FILE") return ":files";
  return TakesFolder(option) ? ":folders" : fmt::to_string(fmt::join(Choices(option), " "));
}

std::string BashCase(const Command& command) {
  Words names{"--help"};
  Words with_values;
  std::string values;
  for (const Option& option : command.options) {
    const Words own = WordsOf(option.names, ",");
    names.insert(names.end(), own.begin(), own.end());
    if (option.value_name.empty()) continue;
    if (NeedsValue(option)) with_values.insert(with_values.end(), own.begin(), own.end());
    values += fmt::format("        {}={}) offer='{}' ;;\n", fmt::join(own, "=|"),
                          NeedsValue(option) ? fmt::format("|{}", fmt::join(own, "|")) : "", BashOffer(option));
  }
  const Words choices = OperandChoices(command);
  return fmt::format(
      "    {})\n      options='{}'\n      valued=' {} '\n      offer='{}'\n      case $previous in\n{}      esac ;;\n",
      command.name, fmt::join(names, " "), fmt::join(with_values, " "),
      command.operands_are_a_command ? ":command"
      : choices.empty()              ? ":files"
                                     : fmt::to_string(fmt::join(choices, " ")),
      values);
}

std::string BashScript(const std::vector<Command>& commands) {
  std::string names;
  std::string cases;
  for (const Command& command : commands) {
    names += command.name + " ";
    cases += BashCase(command);
  }
  return R"sh(# Completion for bash, written by: ludus-prof completions bash
_ludus_prof() {
  local word=$2 previous=${COMP_WORDS[COMP_CWORD - 1]} options='--help --version' valued='' offer='' at
  # bash splits --to=csv into three words.
  if [[ ${COMP_WORDS[COMP_CWORD]} == = ]]; then
    word='' previous+='='
  elif [[ $previous == = ]]; then
    previous=${COMP_WORDS[COMP_CWORD - 2]}=
  fi
  if ((COMP_CWORD == 1)); then
    offer=')sh" +
         names + R"sh('
  else case ${COMP_WORDS[1]} in
)sh" + cases +
         R"sh(  esac fi
  # Options end at --, and where the recorded command starts.
  for ((at = 2; at < COMP_CWORD; at++)); do
    if [[ ${COMP_WORDS[at]} == -- ]]; then
      options=
      [[ $offer == :command ]] && ((at + 1 == COMP_CWORD)) || offer=:files
      break
    elif [[ ${COMP_WORDS[at]} == [=:] ]]; then
      ((++at))
    elif [[ $valued == *" ${COMP_WORDS[at]} "* ]]; then
      [[ ${COMP_WORDS[at + 1]} == = ]] || ((++at))
    elif [[ $offer == :command && ${COMP_WORDS[at]} != -* ]]; then
      options='' offer=:files
      break
    fi
  done
  [[ $word == -* && $options ]] && offer=$options
  COMPREPLY=()
  case $offer in
    :files) compopt -o default 2>/dev/null ;;
    :folders) compopt -o dirnames 2>/dev/null ;;
    :command)
      compopt -o filenames 2>/dev/null
      mapfile -t COMPREPLY < <(compgen -c -- "$word") ;;
    *) mapfile -t COMPREPLY < <(compgen -W "$offer" -- "$word") ;;
  esac
  return 0
}
complete -F _ludus_prof ludus-prof
)sh";
}

// For the inside of single quotes, with a backslash before each of `special`.
std::string ZshEscaped(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char letter : text) {
    if (letter == '\'') escaped += "'\\'";  // And the letter itself opens the quotes again.
    if (special.find(letter) != std::string_view::npos) escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

std::string ZshAction(const Option& option) {
  if (option.value_name == "FILE") return "_files";
  if (option.value_name == "PID") return "_pids";
  if (TakesFolder(option)) return "_files -/";
  const Words choices = Choices(option);
  return choices.empty() ? " " : fmt::format("({})", fmt::join(choices, " "));
}

std::string ZshCase(const Command& command) {
  std::string text = fmt::format("    {}) _arguments -S {}'--help[Show the options]'", command.name,
                                 command.operands_are_a_command ? "-A '-*' " : "");
  for (const Option& option : command.options) {
    for (const std::string& name : WordsOf(option.names, ",")) {
      const bool has_value = !option.value_name.empty();
      text += fmt::format(" \\\n      '*{}{}[{}]{}'", name,
                          !has_value               ? ""
                          : !NeedsValue(option)    ? "=-"
                          : name.starts_with("--") ? "="
                                                   : "+",
                          ZshEscaped(option.help, "[]\\"),
                          has_value ? fmt::format("{}:{}:{}", NeedsValue(option) ? "" : ":",
                                                  ZshEscaped(option.value_name, ":"), ZshAction(option))
                                    : "");
    }
  }
  const Words choices = OperandChoices(command);
  return text + " \\\n      " +
         (command.operands_are_a_command ? "'*::command: _ludus-prof-command'"
          : choices.empty()              ? "'*:trace:_files'"
                                         : fmt::format("':what:({})'", fmt::join(choices, " "))) +
         " ;;\n";
}

std::string ZshScript(const std::vector<Command>& commands) {
  std::string names;
  std::string cases;
  for (const Command& command : commands) {
    names += fmt::format("      '{}:{}'\n", command.name, ZshEscaped(command.summary, ""));
    cases += ZshCase(command);
  }
  return R"sh(#compdef ludus-prof
# Completion for zsh, written by: ludus-prof completions zsh
_ludus-prof-command() {
  if [[ $words[1] == -- ]] && ((CURRENT > 1)); then
    shift words
    ((CURRENT--))
  fi
  _normal
}
_ludus-prof() {
  if ((CURRENT == 2)); then
    local -a names=(
)sh" + names +
         R"sh(    )
    _describe command names || compadd -- --help --version
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
)sh" + cases +
         R"sh(  esac
}
if [[ $funcstack[1] == _ludus-prof ]]; then _ludus-prof "$@"; else compdef _ludus-prof ludus-prof; fi
)sh";
}

}  // namespace

Command CompletionsCommand() {
  Command command{"completions", "(bash | zsh)", "Print the script that completes these commands in a shell",
                  "  source <(ludus-prof completions bash)\n"
                  "  ludus-prof completions zsh > _ludus-prof"};
  command.run = [](const std::vector<std::string>& operands) {
    const std::string& shell = operands[0];
    if (shell != "bash" && shell != "zsh")
      throw UsageError("there are no completions for '" + shell + "'; choose bash or zsh");
    return Print((shell == "bash" ? BashScript : ZshScript)(AllCommands()));
  };
  return command;
}

}  // namespace ludus::cmd
