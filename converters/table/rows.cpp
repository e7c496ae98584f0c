#include "converters/table/rows.hpp"

#include <utility>

#include <fmt/format.h>

namespace ludus::trace::table {

Rows::Rows(const Dialect& dialect, std::span<const std::string_view> columns)
    : dialect_(dialect), buffer_(dialect.heading(columns)), size_(buffer_.size()) {
  for (const std::string_view column : columns) {
    const std::string text = dialect.lead(column, leads_.empty());
    Lead& lead = leads_.emplace_back();
    lead.size = text.copy(lead.text.data(), kLeadBytes);
  }
}

void Rows::Grow(std::size_t bytes) {
  constexpr std::size_t kStep = 64U << 10U;
  buffer_.resize(size_ + bytes + kStep);
}

Rows& Rows::Wide(Int128 value) { return Raw(fmt::format("{}", value)); }

void Rows::Exchange(std::string& spare) {
  buffer_.resize(std::exchange(size_, 0));
  buffer_.swap(spare);
}

}  // namespace ludus::trace::table
