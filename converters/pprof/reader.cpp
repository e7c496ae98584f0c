#include <algorithm>
#include <array>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "converters/pprof/pprof.hpp"
#include "converters/pprof/sample_types.hpp"
#include "converters/pprof/schema.hpp"
#include "converters/pprof/stacks.hpp"
#include "converters/protobuf/message.hpp"
#include "libtrace/base/error.hpp"

namespace ludus::trace::pprof {
namespace {

constexpr std::array<std::string_view, 5> kThreadNameKeys{"thread", "thread_name", "thread name", "thread.name",
                                                          "threadName"};
constexpr std::array<std::string_view, 4> kThreadIdKeys{"tid", "thread_id", "thread id", "thread.id"};
// Marks the negated samples of a difference, which must be added to the others.
constexpr std::string_view kBaseKey = "pprof::base";
constexpr Limit kLabelBytesLimit{1U << 20U, "bytes in the labels of one sample, or the comments, of a pprof profile"};

// Adds each sample of a profile to the sums.
class SampleDecoder {
 public:
  SampleDecoder(const Tables& tables, Trace& trace, SummedSamples& sums)
      : tables_(tables), trace_(trace), sums_(sums), types_(tables, sums), stacks_(tables, trace) {}

  void Add(std::string_view sample) {
    location_ids_.clear();
    values_.clear();
    labels_.clear();
    label_bytes_ = 0;
    thread_name_.clear();
    thread_id_.clear();
    for (protobuf::Message message(sample); message.Next();) {
      if (message.field() == SampleField::kLocationIds)
        message.EachNumber(false, [&](std::uint64_t id) { location_ids_.push_back(id); });
      if (message.field() == SampleField::kValue)
        message.EachNumber(false, [&](std::uint64_t value) { values_.push_back(static_cast<std::int64_t>(value)); });
      if (message.field() == SampleField::kLabel) AddLabel(message.Bytes());
    }
    protobuf::Expect(values_.size() == types_.size(), "a sample without one value for each sample type");
    if (std::ranges::all_of(values_, [](std::int64_t value) { return value == 0; })) return;
    const StackId stack = stacks_.Of(location_ids_);
    types_.Add({Thread(), stack, Arguments()}, values_);
  }

 private:
  void AddLabel(std::string_view label) {
    std::string_view key;
    std::string_view text;
    std::int64_t number = 0;
    for (protobuf::Message message(label); message.Next();) {
      if (message.field() == LabelField::kKey) key = tables_.String(message.Unsigned());
      if (message.field() == LabelField::kText) text = tables_.String(message.Unsigned());
      if (message.field() == LabelField::kNumber) number = message.Signed();
    }
    kLabelBytesLimit.Check(label_bytes_ += key.size() + text.size() + 1);
    std::string value = text.empty() ? std::to_string(number) : std::string(text);
    if (std::ranges::count(kThreadNameKeys, key) > 0) {
      thread_name_ = std::move(value);
    } else if (std::ranges::count(kThreadIdKeys, key) > 0) {
      thread_id_ = std::move(value);
    } else if (key != kBaseKey) {
      if (!text.empty()) AppendQuoted(value = "", text);
      labels_[key].push_back(std::move(value));
    }
  }

  TrackId Thread() {
    const std::array key{trace_.strings.Intern(thread_id_), trace_.strings.Intern(thread_name_)};
    TrackId& thread = threads_[key];
    if (thread != TrackId::kNone) return thread;
    thread = trace_.Thread(trace_.Process(0, "1"), std::to_string(threads_.size()));
    trace_.Info(thread).name = !thread_name_.empty() ? key[1]
                               : thread_id_.empty()  ? trace_.strings.Intern("all threads")
                                                     : trace_.strings.Intern("thread " + thread_id_);
    return thread;
  }

  StringId Arguments() {
    std::string members;
    for (const auto& [key, values] : labels_) {
      AppendQuoted(members.append(members.empty() ? "" : ","), key);
      members += values.size() == 1 ? ":" + values[0] : fmt::format(":[{}]", fmt::join(values, ","));
    }
    return sums_.InternArguments(members);
  }

  const Tables& tables_;
  Trace& trace_;
  SummedSamples& sums_;
  SampleTypes types_;
  Stacks stacks_;
  DenseMap<std::array<StringId, 2>, TrackId> threads_;

  // Of the sample.
  std::vector<std::uint64_t> location_ids_;
  std::vector<std::int64_t> values_;
  std::map<std::string_view, std::vector<std::string>> labels_;  // As JSON.
  std::size_t label_bytes_ = 0;
  std::string thread_name_, thread_id_;
};

class Reader final : public Source {
 public:
  Reader(Input& input, Trace& trace) : input_(input), trace_(trace), sums_(trace) { trace.EnsureRun(0); }

  bool Next(Batch& batch) override {
    try {
      if (!std::exchange(was_read_, true)) ReadAll();
    } catch (const protobuf::Malformed& malformed) {
      throw Error(fmt::format("refers to {}, so it is damaged or cut short", malformed.cause));
    }
    return sums_.Next(batch);
  }

 private:
  void ReadAll() {
    const Tables tables(input_);
    Run& run = trace_.runs[0];
    if (tables.unix_ns != 0) run.started_unix_ns = static_cast<std::int64_t>(tables.unix_ns);
    std::size_t comment_bytes = 0;
    for (const std::uint64_t comment : tables.comments) {
      const std::string_view text = tables.String(comment);
      kLabelBytesLimit.Check(comment_bytes += text.size() + 1);
      if (!text.starts_with(kSampleWeightComment)) run.note.append(run.note.empty() ? "" : "; ").append(text);
    }

    SampleDecoder decoder(tables, trace_, sums_);
    tables.ForEachSample([&](std::string_view sample, std::uint64_t offset) {
      try {
        decoder.Add(sample);
      } catch (const protobuf::Malformed& malformed) {
        trace_.defects.Add(Defect::kBadRecord, offset, malformed.cause);
      }
    });
  }

  Input& input_;
  Trace& trace_;
  SummedSamples sums_;
  bool was_read_ = false;
};

}  // namespace

std::unique_ptr<Source> OpenReader(Input& input, Trace& trace, const ReadOptions& /*options*/) {
  return std::make_unique<Reader>(input, trace);
}

}  // namespace ludus::trace::pprof
