#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "libtrace/base/hash.hpp"

namespace ludus::trace {

// Numbers distinct keys 0, 1, 2... in the order of their first appearance, so that what belongs to a key can live
// in a plain vector, and iteration never depends on a hash.
template <class Key, class Hash = HashBytes>
class DenseIndex {
 public:
  static constexpr std::uint32_t kAbsent = UINT32_MAX;

  struct Entry {
    std::uint32_t index;
    bool added;
  };

  [[gnu::always_inline]] Entry Intern(const Key& key) {
    const std::uint32_t index = Find(key);
    return index != kAbsent ? Entry{index, false} : Entry{Add(key), true};
  }

  [[nodiscard, gnu::always_inline]] std::uint32_t Find(const Key& key) const {
    return slots_.empty() ? kAbsent : slots_[Probe(key)];
  }
  [[nodiscard]] const Key& operator[](std::uint32_t index) const { return keys_[index]; }
  [[nodiscard]] const std::vector<Key>& keys() const { return keys_; }
  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(keys_.size()); }

  // Swaps the newest key for an equal one, such as a lasting copy of a view.
  void ReplaceNewest(const Key& key) { keys_.back() = key; }

  // Takes time in proportion to what was held, not to the most that ever was.
  void Clear() {
    if (slots_.size() > 32 * keys_.size() + 1024) slots_.clear();
    std::fill(slots_.begin(), slots_.end(), kAbsent);
    keys_.clear();
  }

 private:
  static constexpr std::size_t kSmall = 8192;

  [[nodiscard, gnu::always_inline]] std::size_t Probe(const Key& key) const {
    const std::size_t mask = slots_.size() - 1;
    std::size_t at = Hash{}(key)&mask;
    while (slots_[at] != kAbsent && !(keys_[slots_[at]] == key)) at = (at + 1) & mask;
    return at;
  }

  [[gnu::noinline]] std::uint32_t Add(Key key) {
    // While the table is small, spare slots cost nothing and save mispredicted probes.
    if (keys_.size() * (slots_.size() < kSmall ? 8 : 2) >= slots_.size()) Grow();
    slots_[Probe(key)] = size();
    keys_.push_back(key);
    return size() - 1;
  }

  void Grow() {
    slots_.assign(std::max<std::size_t>(32, slots_.size() * 2), kAbsent);
    for (std::uint32_t index = 0; index < keys_.size(); ++index) slots_[Probe(keys_[index])] = index;
  }

  std::vector<std::uint32_t> slots_;
  std::vector<Key> keys_;
};

// A hash map on top of DenseIndex. References last until the next insertion.
template <class Key, class Value>
class DenseMap {
 public:
  [[gnu::always_inline]] Value& operator[](const Key& key) {
    const auto [index, added] = index_.Intern(key);
    if (added) values_.emplace_back();
    return values_[index];
  }

  [[nodiscard]] const Value* Find(const Key& key) const {
    const std::uint32_t index = index_.Find(key);
    return index == DenseIndex<Key>::kAbsent ? nullptr : &values_[index];
  }

  template <class Visit>
  void ForEach(Visit visit) const {
    for (std::uint32_t index = 0; index < size(); ++index) visit(index_[index], values_[index]);
  }

  template <class Predicate>
  void KeepIf(Predicate keep) {
    DenseMap kept;
    for (std::uint32_t index = 0; index < size(); ++index) {
      if (keep(index_[index], values_[index])) kept[index_[index]] = std::move(values_[index]);
    }
    *this = std::move(kept);
  }

  [[nodiscard]] std::uint32_t size() const { return index_.size(); }

  void Clear() {
    index_.Clear();
    values_.clear();
  }

 private:
  DenseIndex<Key> index_;
  std::vector<Value> values_;
};

// The element at `index`, growing the table with copies of `blank` as needed.
template <class Value>
[[gnu::always_inline]] inline Value& GrowTo(std::vector<Value>& table, std::size_t index, const Value& blank) {
  if (index >= table.size()) [[unlikely]] {
    table.resize(index + 1, blank);
  }
  return table[index];
}

template <class Value>
[[gnu::always_inline]] inline Value& GrowTo(std::vector<Value>& table, std::size_t index) {
  if (index >= table.size()) [[unlikely]] {
    table.resize(index + 1);
  }
  return table[index];
}

}  // namespace ludus::trace
