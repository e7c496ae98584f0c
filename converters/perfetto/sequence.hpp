#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "converters/perfetto/clocks.hpp"
#include "converters/perfetto/schema.hpp"
#include "libtrace/model/trace.hpp"

namespace ludus::trace::perfetto {

// The text as a name of the trace. Invalid UTF-8 is repaired, and reported at `offset`.
StringId InternName(Trace& trace, std::string_view text, std::uint64_t offset);

// A sequence's interned entries, kept as they were written and decoded on first use. Lookups throw Malformed.
class InternedData {
 public:
  // `total` counts the bytes of all sequences.
  void Add(std::string_view message, std::size_t& total);
  [[nodiscard]] std::size_t Bytes() const { return bytes_.size() + entries_.size() * kEntryBytes; }

  // The whole entry, or its text.
  [[nodiscard]] std::string_view Entry(Table table, std::uint64_t iid) const;
  [[nodiscard]] std::string_view Text(Table table, std::uint64_t iid) const;
  StringId Name(Table table, std::uint64_t iid, Trace& trace, std::uint64_t offset);
  StackId Stack(std::uint64_t iid, Trace& trace, std::uint64_t offset);

 private:
  static constexpr std::size_t kEntryBytes = 48;
  static constexpr std::uint32_t kUndecoded = UINT32_MAX;

  struct Key {
    std::uint64_t table;
    std::uint64_t iid;
    bool operator==(const Key&) const = default;
  };
  struct Place {
    std::uint32_t offset = 0;
    std::uint32_t size = 0;
    std::uint32_t decoded = kUndecoded;  // A StringId or a StackId.
  };

  [[nodiscard]] const Place& Find(Table table, std::uint64_t iid) const;
  StackFrame Frame(std::uint64_t iid, Trace& trace, std::uint64_t offset);
  StringId Module(std::uint64_t iid, Trace& trace, std::uint64_t offset);

  std::string bytes_;
  DenseMap<Key, Place> entries_;
};

// What the packets of one writer leave for those after them.
struct Sequence {
  struct Defaults {
    std::uint64_t clock = 0;
    std::uint64_t track = 0;
    std::vector<std::uint64_t> extra_tracks;
    std::vector<std::uint64_t> extra_real_tracks;

    // Throws Malformed.
    static Defaults Parse(std::string_view bytes);
  };
  struct OpenSpans {
    std::uint64_t count = 0;
    std::int64_t latest = 0;
  };

  // What the next deltas are added to. It is forgotten when the state is cleared or packets are lost.
  struct Totals {
    DenseMap<std::uint64_t, Number> counters;                           // By the number of the track.
    std::optional<std::int64_t> time_us, thread_time_us, instructions;  // Of legacy events.
  };

  InternedData interned;
  Totals totals;
  Defaults defaults;
  SequenceClocks clocks;
  // By thread. When packets are lost, their ends may be among them.
  DenseMap<TrackId, OpenSpans> open;
  TrackId thread{};  // The latest that it described, which has its events that name no track.
  std::uint64_t gaps_seen = 0;
  bool usable = false;
  bool began_nameless = false;  // It has begun a span with no name, which an end of any name may be meant for.
};

}  // namespace ludus::trace::perfetto
