#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "libtrace/model/trace.hpp"
#include "libtrace/order/sorter.hpp"

namespace ludus::trace {

// Joins begins and ends, given in time order on each track, into spans.
//
// An end closes the latest open begin of its name, or of any name if it has none; other begins stay open. A begin that
// is never closed comes out as kUnfinished. An end that closes nothing comes out unchanged.
//
// A `provisional` pairer only assumes that each track is in time order. If that proves false, Unpair splits the track's
// spans into begins and ends again, to be sorted and paired anew. That needs the position of each end in the file. It
// usually fits in the high half of the span's flags, and otherwise goes to a journal on disk.
class Pairer {
 public:
  static constexpr unsigned kProvisionalFlags = 0xFFFF0000;

  Pairer(const Trace& trace, Sorter& out, bool provisional);
  Pairer(const Pairer&) = delete;
  Pairer& operator=(const Pairer&) = delete;
  ~Pairer();

  void Add(const Event& event, const Batch& batch);
  void Finish();
  // After Finish: gives the begins and ends of the chosen tracks again, in no particular order.
  void Unpair(const std::function<bool(TrackId)>& chosen, Sorter& halves);

  // What the open begins take.
  [[nodiscard]] std::size_t open_count() const { return open_count_; }
  [[nodiscard]] std::size_t OpenBytes() const { return open_count_ * 4 * sizeof(Event) + open_text_bytes_; }

 private:
  struct Open;
  class Lane;
  struct AsyncLanes;

  void AddAsync(const Event& event, const Batch& batch);
  void AddTo(Lane& lane, const Event& event, const Batch& batch);
  unsigned NoteEnd(const Open& begin, const Event& end, std::string_view end_text, bool finished);
  void Journal(const Event& half, std::string_view text);
  void Close(const Open& begin, const Event& end, std::string_view end_text);

  const Trace& trace_;
  Sorter& out_;
  bool provisional_;
  SpillFile journal_file_;
  RowWriter journal_{journal_file_};  // The halves that a span cannot give back.
  std::vector<Lane> thread_lanes_;
  std::unique_ptr<AsyncLanes> async_lanes_;
  std::size_t open_count_ = 0;
  std::size_t open_text_bytes_ = 0;
};

}  // namespace ludus::trace
