#include "converters/typhon/file_reader.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>

#include "converters/typhon/decoder.hpp"
#include "libtrace/base/error.hpp"
#include "libtrace/base/limits.hpp"
#include "libtrace/io/spill_file.hpp"
#include "libtrace/transform/alignment.hpp"

namespace ludus::trace::typhon {
namespace {

constexpr std::size_t kTagBytes = 4;
constexpr std::size_t kSamplesAtOnce = 4096 * Decoder::kSampleBytes;
constexpr std::array kTags{kFilesTag, kSitesTag, kSamplesTag, kQueriesTag, kReservedTag, kSpanNamesTag};

// Reads something that does not state its length, by trying it on more and more bytes. False if it overruns them all.
template <class Parse>
bool ParseAhead(Input& input, std::uint64_t most, Parse parse) {
  most = std::min<std::uint64_t>(most, kTextLimit.most);
  for (std::size_t size = 16U << 10U;; size *= 4) {
    const std::string_view bytes = input.Peek(std::min<std::uint64_t>(size, most));
    ByteReader reader(bytes);
    parse(reader);
    if (!reader.overran()) {
      input.Skip(bytes.size() - reader.remaining());
      return true;
    }
    if (bytes.size() < size) return false;
  }
}

Header ReadHeader(Input& input) {
  Header header;
  if (ParseAhead(input, UINT64_MAX, [&](ByteReader& reader) { header = Header::Decode(reader); })) return header;
  throw Error("ends inside its header or its tables, so it holds no events; it was cut short, or they are damaged");
}

// Spans refer to source sites, and samples to stacks, that come after them. So that a pipe reads like a file, such
// blocks and samples wait in spill files, as they were stored.
class FileReader final : public Source {
 public:
  FileReader(Input& input, Trace& trace, bool keep_text)
      : input_(input),
        trace_(trace),
        decoder_(trace, ReadHeader(input), keep_text),
        sections_(decoder_.header().sections) {
    // A header that could not be rewritten, as in a pipe, does not list the sections that follow.
    wait_for_sites_ =
        keep_text && (HeaderIsOpen() || std::any_of(sections_.begin(), sections_.end(),
                                                    [](const auto& section) { return section.second == kSitesTag; }));
  }

  bool Next(Batch& batch) override {
    batch.Clear();
    batch.run = decoder_.run();
    batch.ordered = false;
    constexpr unsigned kMostStepsUnseen = 4096;  // So that progress shows while blocks wait.
    if (stage_ == Stage::kDone) return false;
    for (unsigned steps = 0; stage_ != Stage::kDone && !batch.Full() && steps < kMostStepsUnseen; ++steps) {
      switch (stage_) {
        case Stage::kBlocks: ReadBlock(batch); break;
        case Stage::kSections: ReadSection(); break;
        case Stage::kWaitingBlocks: DecodeWaitingBlock(batch); break;
        default: DecodeSamples(batch);
      }
    }
    return true;
  }

 private:
  enum class Stage { kBlocks, kSections, kWaitingBlocks, kSamples, kDone };

  [[nodiscard]] bool HeaderIsOpen() const {
    return decoder_.header().duration == 0 && decoder_.header().sections.empty();
  }

  void ReadBlock(Batch& batch) {
    const std::uint64_t offset = input_.offset();
    const std::string_view head = input_.Peek(Block::kHeadBytes);
    const std::string_view tag = head.substr(0, kTagBytes);
    const bool tagged = !searching_ && std::count(kTags.begin(), kTags.end(), tag) > 0;
    if (tagged && tag == kSpanNamesTag) return SkipSpanNames();
    if (head.empty() || tagged || sections_.contains(offset)) {
      stage_ = Stage::kSections;
      return;
    }
    const std::optional<std::size_t> size = head.size() < Block::kHeadBytes ? Block::kHeadBytes : Block::SizeOf(head);
    const std::string_view block = input_.Peek(size.value_or(0));
    if (Block::Unpack(block, records_)) {
      if (searching_) ReportDamage();
      TakeBlock(block, offset, batch);
      return input_.Skip(block.size());
    }
    // Nothing marks a block's start, so the next sound one is looked for at every byte.
    if (!searching_) searching_ = {offset, block.size() < size};
    input_.Skip(1);
  }

  // A block that runs past the end of the file is a cut, unless something sound follows its start.
  void ReportDamage() {
    if (searching_ && searching_->overruns && input_.Peek(1).empty()) {
      truncated_ = true;
    } else if (searching_) {
      trace_.defects.Add(Defect::kBadRecord, searching_->offset, "a damaged block");
    }
    searching_.reset();
  }

  void TakeBlock(std::string_view block, std::uint64_t offset, Batch& batch) {
    if (!wait_for_sites_) return decoder_.AddRecords(records_, offset, batch);
    scratch_.clear();
    AppendFixed(scratch_, offset);
    waiting_.Append(scratch_);
    waiting_.Append(block);
  }

  // No record refers to them.
  void SkipSpanNames() {
    const bool whole = ParseAhead(input_, UINT64_MAX, [](ByteReader& reader) {
      reader.Bytes(kTagBytes);
      for (auto count = reader.Read<std::uint16_t>(); count > 0; --count) {
        reader.Bytes(2);
        reader.Bytes(reader.Read<std::uint8_t>());
      }
    });
    if (!whole) searching_ = {input_.offset(), true};
  }

  // False at the end of the input.
  bool SkipTo(std::uint64_t offset) {
    for (std::size_t got = 1; input_.offset() < offset && got > 0; input_.Skip(got))
      got = input_.Peek(std::min<std::uint64_t>(offset - input_.offset(), kSamplesAtOnce)).size();
    return input_.offset() == offset;
  }

  // Sections are where the header says. If the writer died before it could say, they follow one another.
  void ReadSection() {
    ReportDamage();
    const bool listed = !sections_.empty();
    const auto section = listed ? sections_.extract(sections_.begin()) : decltype(sections_)::node_type();
    const std::uint64_t offset = listed ? section.key() : input_.offset();
    const std::string tag(SkipTo(offset) ? input_.Peek(kTagBytes) : "");
    const bool known = tag == kFilesTag || tag == kSitesTag || tag == kSamplesTag;
    if (tag == kLostTag) NoteLostConnection(trace_, offset);
    if (!listed && !known) return EndSections();
    saw_section_ = true;
    const std::uint64_t end = sections_.empty() ? UINT64_MAX : sections_.begin()->first;
    const bool in_place = !listed || tag == section.mapped();
    if (in_place) input_.Skip(kTagBytes);
    if (in_place && ReadContent(tag, std::max(end, input_.offset()))) return;
    if (in_place) SkipTo(end);
    if (in_place && tag == kSamplesTag) samples_ = {};
    if (input_.Peek(kTagBytes).size() < kTagBytes) {
      truncated_ = true;
    } else {
      trace_.defects.Add(Defect::kBadRecord, offset, "a damaged trailer section");
    }
  }

  bool ReadContent(std::string_view tag, std::uint64_t end) {
    Sources& sources = decoder_.sources();
    if (tag == kSamplesTag && !ReadSamples(end)) return false;
    return ParseAhead(input_, end - input_.offset(), [&](ByteReader& reader) {
      if (tag == kFilesTag) sources.ReadFiles(reader);
      if (tag == kSitesTag) sources.ReadSites(reader);
      if (tag == kSamplesTag) stacks_ = sources.ReadStacks(reader, trace_);
      if (tag != kQueriesTag) return;
      for (auto count = reader.Read<std::uint32_t>(); count > 0 && !reader.overran(); --count)
        reader.Bytes(reader.Read<std::uint16_t>());
    });
  }

  bool ReadSamples(std::uint64_t end) {
    std::uint64_t left = 0;
    const auto read_count = [&](ByteReader& reader) { left = reader.Read<std::uint32_t>() * Decoder::kSampleBytes; };
    if (!ParseAhead(input_, end - input_.offset(), read_count) || left > end - input_.offset()) return false;
    samples_offset_ = input_.offset();
    samples_ = {};
    while (left > 0) {
      const std::string_view samples = input_.Peek(std::min<std::uint64_t>(left, kSamplesAtOnce));
      if (samples.empty()) return false;
      samples_.Append(samples);
      input_.Skip(samples.size());
      left -= samples.size();
    }
    return true;
  }

  void EndSections() {
    SkipTo(UINT64_MAX);
    input_.ReportDamage(trace_.defects, truncated_);
    if (decoder_.header().version > kOldestVersion && HeaderIsOpen() && !saw_section_ && !truncated_)
      ++trace_.notices["the engine did not close this capture, so its last moments may be missing"];
    stage_ = Stage::kWaitingBlocks;
  }

  void DecodeWaitingBlock(Batch& batch) {
    std::array<char, sizeof(std::uint64_t) + Block::kHeadBytes> head{};
    if (waiting_read_ == waiting_.size()) return EndBlocks(batch);
    waiting_.ReadAt(waiting_read_, head.data(), head.size());
    waiting_read_ += sizeof(std::uint64_t);
    scratch_.resize(Block::SizeOf({&head[sizeof(std::uint64_t)], Block::kHeadBytes}).value_or(0));
    waiting_.ReadAt(waiting_read_, scratch_.data(), scratch_.size());
    waiting_read_ += scratch_.size();
    if (Block::Unpack(scratch_, records_)) decoder_.AddRecords(records_, Load<std::uint64_t>(head.data()), batch);
  }

  void EndBlocks(Batch& batch) {
    decoder_.Finish(batch, truncated_);
    // The header does not say at which timestamp the capture started. The earliest is the best guess.
    Run& run = trace_.runs[decoder_.run()];
    if (const std::optional<std::int64_t> earliest = decoder_.EarliestTime(); earliest && run.started_unix_ns)
      EstimateWallClock(run, Int128{*run.started_unix_ns} - *earliest);
    stage_ = Stage::kSamples;
  }

  void DecodeSamples(Batch& batch) {
    scratch_.resize(std::min<std::uint64_t>(samples_.size() - samples_read_, kSamplesAtOnce));
    samples_.ReadAt(samples_read_, scratch_.data(), scratch_.size());
    decoder_.AddSamples(scratch_, stacks_, samples_offset_ + samples_read_, batch);
    samples_read_ += scratch_.size();
    if (scratch_.empty()) stage_ = Stage::kDone;
  }

  struct Damage {
    std::uint64_t offset;
    bool overruns;
  };

  Input& input_;
  Trace& trace_;
  Decoder decoder_;
  std::map<std::uint64_t, std::string_view> sections_;  // Those not yet read.
  Stage stage_ = Stage::kBlocks;
  bool wait_for_sites_ = false;
  std::optional<Damage> searching_;
  bool truncated_ = false;
  bool saw_section_ = false;
  std::string records_;
  std::string scratch_;
  SpillFile waiting_;
  std::uint64_t waiting_read_ = 0;
  SpillFile samples_;
  std::uint64_t samples_offset_ = 0;
  std::uint64_t samples_read_ = 0;
  std::vector<StackId> stacks_;
};

}  // namespace

std::unique_ptr<Source> OpenFileReader(Input& input, Trace& trace, bool keep_text) {
  return std::make_unique<FileReader>(input, trace, keep_text);
}

}  // namespace ludus::trace::typhon
