#pragma once

#include <linux/perf_event.h>

#include "libtrace/target/shared/probe_layout.hpp"

namespace ludus::probe {

// What one thread reads at both ends of each span, under --per-span.
//
// Its events are pinned: a counter that took turns with others could only be estimated, and one that finds no place
// gives no reading at all.
class SpanMeter {
 public:
  void Open(const Settings& settings);
  // A forked child has the parent's descriptors, but not its pages.
  void Close(bool forked = false);

  // The thread's CPU time or zero, and then the counts. Zero if nothing was asked for.
  [[nodiscard]] std::size_t words() const { return words_; }

  // The most sensitive reading is taken nearest to the span's own work.
  void ReadAtBegin(Word* readings);
  void ReadAtEnd(Word* readings);

  // The events that this causes are left out of all later readings.
  template <class Work>
  void Excluding(Work work) {
    std::array<Word, kMostSpanEvents> before{};
    std::array<Word, kMostSpanEvents> after{};
    ReadEvents(before.data());
    work();
    ReadEvents(after.data());
    for (std::size_t event = 0; event < event_count_; ++event) {
      if (before[event] != kUnread && after[event] != kUnread) excluded_[event] += after[event] - before[event];
    }
  }
  [[nodiscard]] bool HasEvents() const { return event_count_ > 0; }

 private:
  struct Counter {
    int file;
    std::uint32_t event;
    Word id;
    perf_event_mmap_page* page;  // Only if it can be read without a system call.

    [[nodiscard]] bool IsOpen() const;
    [[nodiscard]] Word Read() const;
  };

  Word ReadCpu();
  void ReadEvents(Word* counts) const;
  void ReadHeap(Word* counts) const;

  std::size_t words_ = 0;
  bool cpu_ = false;
  bool quick_cpu_ = false;
  bool heap_ = false;
  Word cpu_ns_ = 0;
  Word cpu_read_at_ = 0;  // On the monotonic clock.
  std::uint32_t event_count_ = 0;
  std::uint32_t counter_count_ = 0;
  std::array<Counter, kMostSpanCounters> counters_{};
  std::array<Word, kMostSpanEvents> excluded_{};
  bool has_errors_ = false;
  std::array<std::uint8_t, kMostSpanEvents> errors_{};
};

// Before main, since a look-up takes the loader's lock.
void FindHeapShim();

}  // namespace ludus::probe
