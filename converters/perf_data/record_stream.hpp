#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "converters/perf_data/container.hpp"
#include "libtrace/io/zstd.hpp"

namespace ludus::trace::perf_data {

// A file's records in the order in which they were written. With `perf record -z`, the kernel's records make one zstd
// stream, which is dealt out over records of perf's own without regard to where any of them ends.
class RecordStream {
 public:
  RecordStream(Container& container, Defects& defects) : container_(container), defects_(defects) {}

  // Nothing at the end, or at damage after which no record can be found.
  std::optional<Record> Next();
  [[nodiscard]] bool ended_inside_record() const { return ended_inside_record_; }

 private:
  // Bytes that are taken from the front and added at the back.
  class Buffer {
   public:
    [[nodiscard]] std::string_view held() const { return {bytes_.data() + begin_, end_ - begin_}; }
    std::string_view Take(std::size_t size) { return {bytes_.data() + std::exchange(begin_, begin_ + size), size}; }
    // `fill` gets the free room, and says how much of it it used. So does this.
    template <class Fill>
    std::size_t Refill(Fill fill);

   private:
    std::string bytes_ = std::string(256U << 10U, '\0');
    std::size_t begin_ = 0, end_ = 0;
  };

  std::optional<Record> NextStored();
  std::optional<Record> NextUnpacked();
  std::optional<Record> TakeWhole(Buffer& buffer, std::uint64_t offset);
  void BeginUnpacking(const Record& record);
  std::size_t Unpack(char* into, std::size_t room);
  void Stop(std::uint64_t offset, std::string_view why);

  Container& container_;
  Defects& defects_;
  Buffer stored_, unpacked_;
  std::uint64_t bytes_to_skip_ = 0;
  std::optional<ZstdDecoding> zstd_;
  ZSTD_inBuffer packed_{};  // Lies in `stored_`.
  std::uint64_t packed_offset_ = 0;
  bool is_unpacking_ = false;
  bool stopped_ = false;
  bool ended_inside_record_ = false;
};

}  // namespace ludus::trace::perf_data
