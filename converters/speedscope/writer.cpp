#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "converters/profile/profile_writer.hpp"
#include "converters/speedscope/speedscope.hpp"
#include "libtrace/io/spill_file.hpp"

namespace ludus::trace::speedscope {
namespace {

constexpr Int128 kLargestExact = Int128{1} << 53U;

std::string_view KnownUnit(std::string_view unit) {
  if (unit == "ns") return "nanoseconds";
  return unit == "bytes" ? unit : "none";
}

// A JSON list that is gathered in a temporary file, between the parts of other lists.
class SpilledList {
 public:
  void Add(SpillFile& file, std::string_view item) {
    const bool first = parts_.empty();
    if (first || parts_.back().end != file.size()) parts_.push_back({file.size(), 0});
    file.Append(first ? "" : ",");
    file.Append(item);
    parts_.back().end = file.size();
  }

  void CopyItems(const SpillFile& file, Output& output) const {
    constexpr std::uint64_t kChunkBytes = 256U << 10U;
    std::string chunk;
    for (const Part& part : parts_) {
      for (std::uint64_t at = part.begin; at < part.end; at += chunk.size()) {
        chunk.resize(std::min(part.end - at, kChunkBytes));
        file.ReadAt(at, chunk.data(), chunk.size());
        output.Write(chunk);
      }
    }
  }

 private:
  struct Part {
    std::uint64_t begin;
    std::uint64_t end;
  };

  std::vector<Part> parts_;
};

class Writer final : public ProfileWriter {
 public:
  Writer(Output& output, const Trace& trace, const WriteOptions& options)
      : ProfileWriter(trace, options, Holds::kThreadsAndTypes), output_(output), title_(options.source) {
    output_.Write(R"({"$schema":"https://www.speedscope.app/file-format-schema.json","exporter":"ludus-prof",)"
                  R"("shared":{"frames":[)");
  }

 private:
  struct Thread {
    Int128 total = 0;
    SpilledList stacks;
    SpilledList weights;
  };
  using Threads = std::map<std::pair<std::size_t, std::string>, Thread>;  // By sample type and name.

  // speedscope tells frames apart by their lines too, so they are left out to keep a function in one piece.
  std::uint32_t FrameOf(const CallTree::Call& call) {
    const std::uint32_t known = frames_.size();
    const std::uint32_t id = Index(frames_.Intern(call.name + '\0' + call.module));
    if (id == known) {
      const std::string& file = call.file.empty() ? call.module : call.file;
      output_.Write(fmt::format("{}\n{{\"name\":{}{}}}", id == 1 ? "" : ",", Quoted(call.name),
                                file.empty() ? "" : ",\"file\":" + Quoted(file)));
    }
    return id - 1;
  }

  void WriteTree(const CallTree& by_line, std::size_t type) override {
    const CallTree tree = MergeByFunction(by_line);
    Thread* thread = nullptr;
    std::string stack;
    std::vector<std::size_t> ends{0};  // Of each depth's part of the stack.
    for (const auto [node, depth] : DepthFirst(tree)) {
      const CallTree::Node& weights = tree.nodes[node];
      if (weights.total == 0) continue;
      if (depth == 0) {
        thread = &threads_[{type, tree.CallOf(node).name}];
        thread->total += weights.total;
        continue;
      }
      ends.resize(depth);
      stack.resize(ends.back());
      ends.push_back(stack.append(depth == 1 ? "\n[" : ",").append(std::to_string(FrameOf(tree.CallOf(node)))).size());
      if (weights.self == 0 || thread == nullptr) continue;
      thread->stacks.Add(stacks_, stack += ']');
      thread->weights.Add(weights_, fmt::format("{}", weights.self));
    }
  }

  void WriteEnd() override {
    if (threads_.empty()) threads_[{0, "empty"}];  // speedscope rejects an empty list.
    std::vector<const Threads::value_type*> busiest_first;
    for (const auto& entry : threads_) busiest_first.push_back(&entry);
    std::stable_sort(busiest_first.begin(), busiest_first.end(), [](const auto* first, const auto* second) {
      return std::pair(first->first.first, second->second.total) < std::pair(second->first.first, first->second.total);
    });
    output_.Write(fmt::format("]}},\n{}\"profiles\":[", title_.empty() ? "" : "\"name\":" + Quoted(title_) + ","));
    for (const auto* entry : busiest_first) {
      const auto& [key, thread] = *entry;
      const Weighting& type = types()[key.first];
      const bool is_only_type = types().size() == 1;
      const std::string name = is_only_type ? key.second : fmt::format("{} ({})", key.second, type.type);
      output_.Write(entry == busiest_first.front() ? "\n" : ",\n");
      output_.Write(fmt::format(R"({{"type":"sampled","name":{},"unit":"{}","startValue":0,"endValue":{},"samples":[)",
                                Quoted(name), KnownUnit(type.unit), thread.total));
      thread.stacks.CopyItems(stacks_, output_);
      output_.Write("],\n\"weights\":[");
      thread.weights.CopyItems(weights_, output_);
      output_.Write("]}");
      if (thread.total > kLargestExact) Lose("a thread's total above 2^53 exactly; the viewer will round it");
    }
    output_.Write("]}\n");
  }

  Output& output_;
  std::string title_;
  StringTable frames_;
  Threads threads_;
  SpillFile stacks_;
  SpillFile weights_;
};

}  // namespace

std::unique_ptr<Sink> OpenWriter(Output& output, const Trace& trace, const WriteOptions& options) {
  return std::make_unique<Writer>(output, trace, options);
}

}  // namespace ludus::trace::speedscope
