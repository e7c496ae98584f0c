#pragma once

#include <algorithm>
#include <atomic>

#include "ludus/profiling/config.hpp"

// Storage for profile data, in two steps. First arrays and traces are declared to an allocator, which only gives each
// an offset. Then all of them are placed in one contiguous buffer. A declaration holds no pointer, so it serves any
// number of buffers, and any mapping of a shared one. Records start as zeros.

LUDUS_PROBE_BEGIN

class ProfileBufferAllocator {
 public:
  // A cache line, so that no two blocks or buckets share one.
  static constexpr std::size_t kAlignment = 64;

  // The offset of a block of `count` items.
  constexpr std::size_t Allocate(std::size_t item_size, std::size_t count = 1,
                                 std::size_t alignment = kAlignment) noexcept {
    const std::size_t offset = Sum(size_, (alignment - size_ % alignment) % alignment);
    size_ = Sum(offset, Product(item_size, count));
    return offset;
  }

  // SIZE_MAX if the declarations overflow, which no buffer can satisfy.
  [[nodiscard]] constexpr std::size_t size() const noexcept { return size_; }

  static constexpr std::size_t Sum(std::size_t a, std::size_t b) noexcept { return a + std::min(b, SIZE_MAX - a); }
  static constexpr std::size_t Product(std::size_t a, std::size_t b) noexcept {
    return a != 0 && b > SIZE_MAX / a ? SIZE_MAX : a * b;
  }

 private:
  std::size_t size_ = 0;
};

// Declarations placed in memory. It does not own that memory.
class ProfileBuffer {
 public:
  constexpr ProfileBuffer() noexcept = default;
  // The memory must be zeroed. The buffer is false if it is too small or not aligned to 64 bytes.
  ProfileBuffer(const ProfileBufferAllocator& declared, void* memory, std::size_t size) noexcept {
    const bool aligned = reinterpret_cast<std::uintptr_t>(memory) % ProfileBufferAllocator::kAlignment == 0;
    if (aligned && size >= declared.size() && size != SIZE_MAX) memory_ = static_cast<char*>(memory);
  }

  explicit operator bool() const noexcept { return memory_ != nullptr; }
  template <class Record>
  [[nodiscard]] Record* At(std::size_t offset) const noexcept {
    return reinterpret_cast<Record*>(memory_ + offset);
  }

 private:
  char* memory_ = nullptr;
};

// `count` records: once for everyone, or once in each of several buckets, such as one for each thread.
template <class Record>
class ProfileArray {
 public:
  constexpr ProfileArray(ProfileBufferAllocator& allocator, std::size_t count, std::size_t buckets = 1,
                         std::size_t alignment = kLine) noexcept
      : count_(count),
        buckets_(buckets),
        stride_(allocator.Sum(allocator.Product(sizeof(Record), count), kLine - 1) / kLine * kLine),
        offset_(allocator.Allocate(stride_, buckets, alignment)) {}

  [[nodiscard]] BorrowedView<Record> Bucket(ProfileBuffer buffer, std::size_t bucket = 0) const noexcept {
    return {buffer.At<Record>(offset_ + bucket * stride_), count_};
  }
  [[nodiscard]] constexpr std::size_t count() const noexcept { return count_; }
  [[nodiscard]] constexpr std::size_t buckets() const noexcept { return buckets_; }

 private:
  static constexpr std::size_t kLine = ProfileBufferAllocator::kAlignment;
  static_assert(std::is_trivially_destructible_v<Record> && alignof(Record) <= kLine);

  std::size_t count_;
  std::size_t buckets_;
  std::size_t stride_;
  std::size_t offset_;
};

// Records in the order of their arrival, from any number of threads and without a lock. A reader sees a record whole
// or not at all, even if its writer dies. A full trace refuses more, and counts them.
template <class Record>
class ProfileTrace {
 public:
  constexpr ProfileTrace(ProfileBufferAllocator& allocator, std::size_t capacity) noexcept
      : arrivals_(allocator, 1), entries_(allocator, capacity) {}

  bool Append(ProfileBuffer buffer, const Record& record) const noexcept {
    const std::size_t index = Reserve(buffer);
    if (index == capacity()) return false;
    Draft(buffer, index) = record;
    Publish(buffer, index);
    return true;
  }

  // Append, in its three steps. Reserve gives the capacity when the trace is full.
  [[nodiscard]] std::size_t Reserve(ProfileBuffer buffer) const noexcept {
    return Clamp(arrivals_.Bucket(buffer)[0].fetch_add(1, std::memory_order_relaxed));
  }
  [[nodiscard]] Record& Draft(ProfileBuffer buffer, std::size_t index) const noexcept {
    return entries_.Bucket(buffer)[index].record;
  }
  void Publish(ProfileBuffer buffer, std::size_t index) const noexcept {
    entries_.Bucket(buffer)[index].published.store(1, std::memory_order_release);
  }

  // For an index below Size; null until the record is published.
  [[nodiscard]] const Record* Find(ProfileBuffer buffer, std::size_t index) const noexcept {
    const Entry& entry = entries_.Bucket(buffer)[index];
    return entry.published.load(std::memory_order_acquire) == 1 ? &entry.record : nullptr;
  }
  [[nodiscard]] std::size_t Size(ProfileBuffer buffer) const noexcept { return Clamp(Arrivals(buffer)); }
  [[nodiscard]] std::uint64_t Refused(ProfileBuffer buffer) const noexcept {
    const std::uint64_t arrivals = Arrivals(buffer);
    return arrivals - Clamp(arrivals);
  }
  [[nodiscard]] constexpr std::size_t capacity() const noexcept { return entries_.count(); }

 private:
  struct Entry {
    std::atomic<std::uint32_t> published;
    Record record;
  };

  [[nodiscard]] std::uint64_t Arrivals(ProfileBuffer buffer) const noexcept {
    return arrivals_.Bucket(buffer)[0].load(std::memory_order_relaxed);
  }
  [[nodiscard]] std::size_t Clamp(std::uint64_t index) const noexcept {
    return static_cast<std::size_t>(std::min<std::uint64_t>(index, capacity()));
  }

  ProfileArray<std::atomic<std::uint64_t>> arrivals_;
  ProfileArray<Entry> entries_;
};

LUDUS_PROBE_END
