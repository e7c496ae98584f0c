#pragma once

#include <cstdint>
#include <map>

namespace ludus::trace::stacks {

// What lies at each address. A new range replaces whatever it overlaps, as a new mapping does.
template <class Value>
class AddressRanges {
 public:
  void Assign(std::uint64_t start, std::uint64_t end, Value value) {
    if (start >= end) return;
    SplitAt(start);
    SplitAt(end);
    const auto next = by_end_.erase(by_end_.upper_bound(start), by_end_.upper_bound(end));
    by_end_.emplace_hint(next, end, Range{start, std::move(value)});
  }

  [[nodiscard]] const Value* Find(std::uint64_t address) const {
    const auto found = by_end_.upper_bound(address);
    return found != by_end_.end() && found->second.start <= address ? &found->second.value : nullptr;
  }

  [[nodiscard]] std::size_t size() const { return by_end_.size(); }

 private:
  struct Range {
    std::uint64_t start;
    Value value;
  };

  void SplitAt(std::uint64_t address) {
    const auto found = by_end_.upper_bound(address);
    if (found == by_end_.end() || found->second.start >= address) return;
    by_end_.emplace_hint(found, address, found->second);
    found->second.start = address;
  }

  std::map<std::uint64_t, Range> by_end_;
};

}  // namespace ludus::trace::stacks
