#include <algorithm>

#include <fmt/format.h>

#include "converters/folded/folded.hpp"
#include "converters/folded/line.hpp"
#include "converters/profile/profile_writer.hpp"
#include "libtrace/base/escape.hpp"

namespace ludus::trace::folded {
namespace {

// In "Level 2 40" a reader sees two weights, from before and after a change. Flame graph tools take digits of any
// length for one, and our own reader takes "1e3" too.
bool MayBeWeight(std::string_view word) {
  return word.find_first_not_of("0123456789.") == std::string_view::npos || TakeCount(word);
}

// The format has no escapes, so whatever a reader would take for its syntax is changed.
std::string Harmless(std::string_view name) {
  std::string text = ForTerminal(name);
  std::replace(text.begin(), text.end(), ';', ':');
  if (IsBlankOrComment(text + " 1")) text.replace(std::min(text.find(' '), text.size()), 1, "_");
  for (std::size_t at = 0; at < text.size() && text[at] == ' '; ++at) text[at] = '_';
  const std::size_t last_space = text.rfind(' ');
  if (last_space != std::string::npos && MayBeWeight(std::string_view(text).substr(last_space + 1)))
    text[last_space] = '_';
  return text;
}

class Writer final : public ProfileWriter {
 public:
  Writer(Output& output, const Trace& trace, const WriteOptions& options)
      : ProfileWriter(trace, options, Holds::kOneProfile), output_(output) {}

 private:
  void WriteTree(const CallTree& by_line, std::size_t /*type*/) override {
    const CallTree tree = MergeByName({&by_line});
    std::vector<std::string> names;
    for (const CallTree::Call& call : tree.calls) {
      if (names.emplace_back(Harmless(call.name)) != call.name && changed_.Intern(HashText(call.name)).added)
        Lose("names that would read as its syntax; they were changed");
    }
    std::string path;
    std::vector<std::size_t> ends{0};  // Of each depth's part of the path.
    for (const auto [node, depth] : DepthFirst(tree)) {
      ends.resize(depth + 1);
      path.resize(ends.back());
      ends.push_back(path.append(depth == 0 ? "" : ";").append(names[tree.nodes[node].call]).size());
      const std::int64_t weight = Fitted(tree.nodes[node].self);
      if (weight > 0) output_.Write(path.append(fmt::format(" {}\n", weight)));
    }
  }

  Output& output_;
  DenseIndex<std::uint64_t> changed_;
};

}  // namespace

std::unique_ptr<Sink> OpenWriter(Output& output, const Trace& trace, const WriteOptions& options) {
  return std::make_unique<Writer>(output, trace, options);
}

}  // namespace ludus::trace::folded
