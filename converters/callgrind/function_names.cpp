#include "converters/callgrind/function_names.hpp"

namespace ludus::trace::callgrind {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

std::string_view Before(std::string_view name, std::string_view mark) { return name.substr(0, name.find(mark, 1)); }

std::string_view WithoutParameters(std::string_view name) {
  const std::size_t close = name.rfind(')');
  // Only qualifiers, such as const, follow the parameters.
  if (close == kNowhere || name.find_first_of(":>}.", close) != kNowhere) return name;
  int depth = 0;
  for (std::size_t at = close; at > 0; --at) {
    depth += name[at] == ')' ? 1 : name[at] == '(' ? -1 : 0;
    if (depth == 0) return name.substr(0, at);
  }
  return name;
}

// Only a template has one. It ends at the last space that is outside all brackets and before any operator.
std::string_view WithoutReturnType(std::string_view name) {
  if (!name.ends_with('>')) return name;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const bool begins_word = at == 0 || name[at - 1] == ':' || name[at - 1] == ' ';
    if (depth == 0 && begins_word && name.substr(at).starts_with("operator")) break;
    if (std::string_view("<({[").find(name[at]) != kNowhere) ++depth;
    if (std::string_view(">)}]").find(name[at]) != kNowhere) --depth;
    // A lambda's name has that of its function in it, which may end with a qualifier.
    if (depth == 0 && name[at] == ' ' && !name.substr(at).starts_with(" const::")) start = at + 1;
  }
  return name.substr(start);
}

}  // namespace

std::string_view PlainName(std::string_view name) {
  name = Before(Before(Before(name, "'"), "@"), " [clone ");
  for (const std::string_view clone : {".part.", ".isra.", ".constprop.", ".lto_priv.", ".llvm.", ".cold."})
    name = Before(name, clone);
  if (name.size() > 5 && name.ends_with(".cold")) name.remove_suffix(5);
  const std::string_view bare = WithoutParameters(name);
  return bare.size() == name.size() ? name : WithoutReturnType(bare);
}

}  // namespace ludus::trace::callgrind
