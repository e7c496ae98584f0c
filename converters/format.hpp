#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "libtrace/io/input.hpp"
#include "libtrace/io/output.hpp"
#include "libtrace/model/stream.hpp"
#include "libtrace/transform/window.hpp"

namespace ludus::trace {

// How events carry what ludus-prof measured of them. Only the first form is meant for other programs.
enum class MeasureForm { kArguments, kTyped, kBoth };

struct ReadOptions {
  Resources resources;
  // Without it a reader may leave out arguments and carried fields. It still checks them.
  bool keep_text = true;
  // A reader that can may skip events that have no bearing on this window.
  Window window{};
  // The user's copy of the Shade renderer, whose code may be run to read the files that it wrote.
  std::string shade_package{};
  Order order = Order::kTime;
  MeasureForm measures = MeasureForm::kArguments;

  // A worker holds a few megabytes, so a small memory budget means fewer of them.
  [[nodiscard]] unsigned Workers() const {
    constexpr std::size_t kMemoryPerWorker = 8U << 20U;
    return static_cast<unsigned>(
        std::min<std::size_t>(resources.jobs, std::max<std::size_t>(resources.memory / kMemoryPerWorker, 2)));
  }
};

enum class FlatTable { kSpans, kCounters, kFrames, kRuns };

struct WriteOptions {
  Resources resources;
  // Batches come as they happen, and each is to reach the file at once.
  bool live = false;
  FlatTable table = FlatTable::kSpans;
  // The file that is being converted, if there is one.
  std::string source{};
};

// How much of a file is looked at to recognise it.
inline constexpr std::size_t kHeadBytes = 16U << 10U;

// One row of the format table. Readers give events in any order; writers get them ordered, unless they can record.
struct Format {
  // Only events can be read back whole. A profile is call paths and their weights, and needs no arguments.
  enum class Holds { kEvents, kProfile, kTable };

  std::string_view name;
  std::string_view description;
  std::span<const std::string_view> suffixes{};
  bool binary = false;
  bool can_record = false;  // Its writer takes WriteOptions::live and unordered batches.
  bool (*recognises)(std::string_view head) = nullptr;
  std::unique_ptr<Source> (*open_reader)(Input&, Trace&, const ReadOptions&) = nullptr;
  std::unique_ptr<Sink> (*open_writer)(Output&, const Trace&, const WriteOptions&) = nullptr;
  Holds holds = Holds::kEvents;
  bool gzipped = false;  // Whatever the file is called.
};

}  // namespace ludus::trace
