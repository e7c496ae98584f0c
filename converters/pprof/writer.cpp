#include <fmt/format.h>
#include <protozero/pbf_writer.hpp>

#include "converters/pprof/pprof.hpp"
#include "converters/pprof/schema.hpp"
#include "converters/profile/profile_writer.hpp"

namespace ludus::trace::pprof {
namespace {

using OutMessage = protozero::pbf_writer;

// These two are as Go's own profiles have them.
std::string_view NameOf(const Weighting& type) {
  return type.CountsSamples() ? "samples" : std::string_view(type.type);
}
std::string_view UnitOf(const Weighting& type) {
  return type.unit == "ns" ? "nanoseconds" : std::string_view(type.unit);
}

// The repeated fields of a message may come in any order, so each string and place is written when it is first used.
class Writer final : public ProfileWriter {
 public:
  Writer(Output& output, const Trace& trace, const WriteOptions& options)
      : ProfileWriter(trace, options, Holds::kThreadsAndTypes), output_(output), trace_(trace) {
    profile_.add_string(ProfileField::kString, "");
    thread_key_ = String("thread");
  }

 private:
  // Not while a field of the profile is being made, as it may add one.
  std::uint64_t String(std::string_view text) {
    const std::uint32_t known = strings_.size();
    const std::uint32_t id = Index(strings_.Intern(text));
    if (id == known) profile_.add_string(ProfileField::kString, text.data(), text.size());
    return id;
  }

  // The id of the entry with this key; `describe` adds the other fields of a new one.
  template <class Describe>
  std::uint64_t Entry(unsigned field, DenseIndex<std::uint64_t>& table, std::uint64_t key, Describe describe) {
    const auto [index, added] = table.Intern(key);
    if (added) {
      OutMessage entry(profile_, field);
      entry.add_uint64(kIdField, index + 1);
      describe(entry);
    }
    return index + 1;
  }

  std::uint64_t LocationOf(const CallTree::Call& call) {
    const std::uint64_t module = String(call.module);
    const std::uint64_t name = String(call.name);
    const std::uint64_t file = String(call.file);
    const std::uint64_t mapping = Entry(ProfileField::kMapping, mappings_, module, [&](OutMessage& entry) {
      entry.add_uint64(MappingField::kFile, module);
      entry.add_bool(MappingField::kHasFunctions, true);  // Keeps pprof from looking for the binary.
    });
    // Given a system name, pprof would cut whatever is in brackets out of the name.
    const std::uint64_t function =
        Entry(ProfileField::kFunction, functions_, name << 32U | file, [&](OutMessage& entry) {
          entry.add_uint64(FunctionField::kName, name);
          entry.add_uint64(FunctionField::kFile, file);
        });
    const std::uint64_t mapped = mapped_functions_.Intern(mapping << 32U | function).index;
    return Entry(ProfileField::kLocation, locations_, mapped << 32U | call.line, [&](OutMessage& entry) {
      entry.add_uint64(LocationField::kMappingId, mapping);
      OutMessage line(entry, LocationField::kLine);
      line.add_uint64(LineField::kFunctionId, function);
      line.add_uint64(LineField::kNumber, call.line);
    });
  }

  void AddSample(const std::vector<std::uint64_t>& path, std::size_t type, Int128 weight, std::uint64_t thread) {
    OutMessage sample(profile_, ProfileField::kSample);
    sample.add_packed_uint64(SampleField::kLocationIds, path.rbegin(), path.rend());
    // Every sample has a value for every type.
    for (std::size_t each = 0; each < types().size(); ++each)
      sample.add_int64(SampleField::kValue, each == type ? Fitted(weight) : 0);
    OutMessage label(sample, SampleField::kLabel);
    label.add_uint64(LabelField::kKey, thread_key_);
    label.add_uint64(LabelField::kText, thread);
  }

  void WriteTree(const CallTree& tree, std::size_t type) override {
    std::vector<std::uint64_t> locations(tree.calls.size());
    std::vector<std::uint64_t> path;
    std::uint64_t thread = 0;
    for (const auto [node, depth] : DepthFirst(tree)) {
      if (depth == 0) {
        thread = String(tree.CallOf(node).name);
        continue;
      }
      std::uint64_t& location = locations[tree.nodes[node].call];
      if (location == 0) location = LocationOf(tree.CallOf(node));
      path.resize(depth);
      path.back() = location;
      if (tree.nodes[node].self > 0) AddSample(path, type, tree.nodes[node].self, thread);
      Send();
    }
    GrowTo(totals_, type) += tree.Total();
  }

  void AddSampleType(std::uint64_t type, std::uint64_t unit) {
    OutMessage value_type(profile_, ProfileField::kSampleType);
    value_type.add_uint64(ValueTypeField::kType, type);
    value_type.add_uint64(ValueTypeField::kUnit, unit);
  }

  void WriteEnd() override {
    for (const Weighting& type : types()) {
      const std::uint64_t name = String(NameOf(type));
      AddSampleType(name, String(UnitOf(type)));
    }
    for (std::size_t type = 0; type < types().size(); ++type) {
      if (TypicalWeight(type) == 0) continue;
      profile_.add_uint64(ProfileField::kComment,
                          String(fmt::format("{}{}/{} {:.0f}", kSampleWeightComment, NameOf(types()[type]),
                                             UnitOf(types()[type]), TypicalWeight(type))));
    }
    // Left to itself, pprof shows the last.
    if (types().size() > 1) profile_.add_uint64(ProfileField::kDefaultSampleType, String(NameOf(types().front())));
    if (trace_.runs.size() == 1) {
      const Run& run = trace_.runs[0];
      if (run.started_unix_ns) profile_.add_int64(ProfileField::kTime, *run.started_unix_ns);
      if (run.wall_ns) profile_.add_int64(ProfileField::kDuration, *run.wall_ns);
    }
    Send();
    for (std::size_t type = 0; type < types().size(); ++type) {
      if (totals_[type] > INT64_MAX)
        Lose(fmt::format("a total above 2^63 {}; its sums will be wrong", UnitOf(types()[type])));
    }
  }

  void Send() {
    output_.Write(unsent_);
    unsent_.clear();
  }

  Output& output_;
  const Trace& trace_;
  std::string unsent_;
  OutMessage profile_{unsent_};
  StringTable strings_;
  std::uint64_t thread_key_ = 0;
  DenseIndex<std::uint64_t> mappings_;
  DenseIndex<std::uint64_t> functions_;
  DenseIndex<std::uint64_t> mapped_functions_;
  DenseIndex<std::uint64_t> locations_;
  std::vector<Int128> totals_;  // By type.
};

}  // namespace

std::unique_ptr<Sink> OpenWriter(Output& output, const Trace& trace, const WriteOptions& options) {
  return std::make_unique<Writer>(output, trace, options);
}

}  // namespace ludus::trace::pprof
