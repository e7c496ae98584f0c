#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

namespace ludus::trace {

// A vector of plain values for the hottest loops. Append is always inlined and leaves the new item unset, so that the
// caller can fill it in place. std::vector would first clear it, often through a call.
template <class Item>
class PlainVector {
  static_assert(std::is_trivially_copyable_v<Item>);

 public:
  PlainVector() = default;
  PlainVector(PlainVector&& other) noexcept { swap(other); }
  PlainVector& operator=(PlainVector&& other) noexcept {
    swap(other);
    return *this;
  }
  PlainVector(const PlainVector&) = delete;
  PlainVector& operator=(const PlainVector&) = delete;
  ~PlainVector() { std::allocator<Item>().deallocate(begin_, static_cast<std::size_t>(limit_ - begin_)); }

  [[gnu::always_inline]] Item& Append() {
    if (Full()) [[unlikely]] {
      Grow();
    }
    return *end_++;
  }
  // True if Append would have to allocate.
  [[nodiscard]] bool Full() const { return end_ == limit_; }

  void pop_back() { --end_; }
  void clear() { end_ = begin_; }
  void swap(PlainVector& other) noexcept {
    std::swap(begin_, other.begin_);
    std::swap(end_, other.end_);
    std::swap(limit_, other.limit_);
  }

  [[nodiscard]] Item* begin() const { return begin_; }
  [[nodiscard]] Item* end() const { return end_; }
  [[nodiscard]] Item& back() const { return end_[-1]; }
  [[nodiscard]] bool empty() const { return end_ == begin_; }
  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(end_ - begin_); }

 private:
  [[gnu::noinline]] void Grow() {
    const std::size_t capacity = std::max<std::size_t>(2 * size(), 1);
    PlainVector larger;
    larger.begin_ = std::allocator<Item>().allocate(capacity);
    larger.end_ = std::uninitialized_copy(begin_, end_, larger.begin_);
    larger.limit_ = larger.begin_ + capacity;
    swap(larger);
  }

  Item* begin_ = nullptr;
  Item* end_ = nullptr;
  Item* limit_ = nullptr;
};

}  // namespace ludus::trace
