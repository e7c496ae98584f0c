#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "converters/typhon/container.hpp"
#include "converters/typhon/sources.hpp"
#include "converters/typhon/threads.hpp"
#include "converters/typhon/ticks.hpp"

namespace ludus::trace::typhon {

void NoteLostConnection(Trace& trace, std::uint64_t offset);

// Turns the blocks of one capture into the events of a new run. `offset` is where the bytes stood in their input.
class Decoder {
 public:
  static constexpr std::size_t kSampleBytes = 14;

  Decoder(Trace& trace, Header header, bool keep_text);

  // Takes what Block::Unpack gave.
  void AddRecords(std::string_view records, std::uint64_t offset, Batch& out);
  // After the last block. What a cut took from the end of a file is not reported again as lost ticks.
  void Finish(Batch& out, bool truncated = false);
  void AddSamples(std::string_view samples, std::span<const StackId> stacks, std::uint64_t offset, Batch& out);

  [[nodiscard]] const Header& header() const { return header_; }
  [[nodiscard]] std::uint32_t run() const { return run_; }
  Sources& sources() { return sources_; }
  // Of the records so far.
  [[nodiscard]] std::optional<std::int64_t> EarliestTime() const {
    return earliest_ == INT64_MAX ? std::nullopt : std::optional(earliest_);
  }

 private:
  struct Record {
    std::uint8_t kind;
    std::uint8_t slot;
    std::int64_t timestamp;
    std::int64_t time;
    ByteReader payload;
  };
  struct KindNames {
    StringId name{};
    StringId category{};
  };

  std::optional<std::int64_t> TimeOf(Int128 timestamp);
  void AddRecord(Record& record, Batch& out);
  Event Start(const Record& record, Kind kind);
  void AddSpan(Record& record, Batch& out);
  StringId SystemName(std::uint16_t system);
  void DescribeSpan(const Record& record, std::string_view trace_id, std::uint16_t site);
  void AddSnapshot(Record& record, Batch& out);
  TrackId SeriesOf(std::uint16_t id, std::uint8_t value_kind);
  void Place(Batch& out, std::size_t first);

  Trace& trace_;
  Header header_;
  bool keep_text_;
  std::uint32_t run_;
  TrackId process_;
  Threads threads_;
  Ticks ticks_;
  Sources sources_;
  std::int64_t ns_per_unit_;  // Zero unless it is a whole number.
  std::optional<Int128> origin_ns_;
  std::int64_t earliest_ = INT64_MAX;
  std::uint64_t offset_ = 0;
  std::uint64_t position_ = 0;
  std::array<KindNames, 256> kind_names_{};
  std::array<std::uint64_t, 256> unknown_kinds_{};
  std::vector<StringId> system_names_;
  std::vector<TrackId> series_;  // By gauge id.
  std::uint64_t latest_parent_ = 0;
  std::string args_;
};

}  // namespace ludus::trace::typhon
