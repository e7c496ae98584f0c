#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "converters/sgpt/container.hpp"
#include "libtrace/io/input.hpp"
#include "libtrace/transform/window.hpp"

namespace ludus::trace::sgpt {

struct Record {
  std::string type;
  std::string payload;
  std::uint64_t offset = 0;
  std::uint64_t capture = 0;  // Rises with each capture in a concatenation.
};

// Yields the records that check out, and accounts for every byte that is not in one.
class RecordScanner {
 public:
  explicit RecordScanner(Input& input) : input_(input) {}

  // Before the first Next: in a whole, single capture that can seek, leaves out the records outside the window.
  // Returns the time of each run's first event, which the reader may then never see.
  std::map<std::uint32_t, std::int64_t> SkipOutside(const Window& window);

  bool Next(Record& record);

  // Complete when Next has returned false.
  [[nodiscard]] const Defects& defects() const { return defects_; }

 private:
  std::optional<Directory> ReadDirectoryAtEnd();
  bool TakeHeader();
  std::optional<RecordHeader> SoundRecordAhead();
  void SkipDamage();
  void BeginCapture(std::uint64_t offset);
  void CheckDirectory(const Record& record);

  Input& input_;
  Defects defects_;
  std::optional<std::vector<std::uint64_t>> wanted_;  // Offsets, last first.
  std::uint64_t capture_ = 0;
  std::uint64_t records_in_capture_ = 0;
  bool in_capture_ = false;  // No directory has ended it yet.
  bool capture_damaged_ = false;
  std::uint64_t checked_in_vain_ = 0;
};

}  // namespace ludus::trace::sgpt
