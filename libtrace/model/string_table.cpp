#include "libtrace/model/string_table.hpp"

#include "libtrace/base/limits.hpp"

namespace ludus::trace {

void StringTable::Keep(std::string_view text) {
  constexpr std::size_t kPageBytes = 16U << 10U;
  if (pages_.empty() || pages_.back().capacity() - pages_.back().size() < text.size()) {
    pages_.emplace_back().reserve(std::max(kPageBytes, text.size()));
  }
  std::string& page = pages_.back();
  page.append(text);
  index_.ReplaceNewest({std::string_view(page).substr(page.size() - text.size())});
  bytes_ += text.size();
  kNameLimit.Check(size());
  kNameBytesLimit.Check(bytes_);
}

}  // namespace ludus::trace
