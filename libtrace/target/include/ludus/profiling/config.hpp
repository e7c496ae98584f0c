#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <type_traits>

// With LUDUS_PROFILING_ENABLED=0 every function is an empty inline one, and there is nothing to link. Each setting has
// an inline namespace of its own, so that a program may mix the two.

#ifndef LUDUS_PROFILING_ENABLED
#define LUDUS_PROFILING_ENABLED 1
#endif

#if LUDUS_PROFILING_ENABLED
#define LUDUS_PROBE_ABI v1
#define LUDUS_PROBE_API __attribute__((visibility("default")))
#define LUDUS_PROBE_OR(...)
#else
#define LUDUS_PROBE_ABI disabled
#define LUDUS_PROBE_API inline
#define LUDUS_PROBE_OR(...) \
  { return __VA_ARGS__; }
#endif

#define LUDUS_PROBE_BEGIN      \
  namespace ludus::profiling { \
  inline namespace LUDUS_PROBE_ABI {
#define LUDUS_PROBE_END \
  }                     \
  }

LUDUS_PROBE_BEGIN

// Items that are read during a call and not kept. It stands in for std::span, so that C++17 is enough.
template <class Item>
class BorrowedView {
 public:
  constexpr BorrowedView() noexcept = default;
  constexpr BorrowedView(Item* items, std::size_t size) noexcept : items_(items), size_(size) {}
  constexpr BorrowedView(std::initializer_list<std::remove_const_t<Item>> items) noexcept
      : BorrowedView(items.begin(), items.size()) {}
  template <class Items, class = decltype(static_cast<Item*>(std::data(std::declval<const Items&>())))>
  constexpr BorrowedView(const Items& items) noexcept : BorrowedView(std::data(items), std::size(items)) {}

  [[nodiscard]] constexpr Item* begin() const noexcept { return items_; }
  [[nodiscard]] constexpr Item* end() const noexcept { return items_ + size_; }
  [[nodiscard]] constexpr std::size_t size() const noexcept { return size_; }
  constexpr Item& operator[](std::size_t index) const noexcept { return items_[index]; }

 private:
  Item* items_ = nullptr;
  std::size_t size_ = 0;
};

LUDUS_PROBE_END
