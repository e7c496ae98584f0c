#include "libtrace/io/line_reader.hpp"

#include <algorithm>

#include "libtrace/base/error.hpp"
#include "libtrace/base/limits.hpp"

namespace ludus::trace {

std::optional<std::string_view> LineReader::Next() {
  constexpr Limit kLineLimit{16U << 20U, "bytes in one line"};
  constexpr std::size_t kReadBytes = 256U << 10U;
  std::size_t end = text_.find('\n', taken_);
  while (end == std::string::npos) {
    text_.erase(0, std::exchange(taken_, 0));
    const std::size_t held = text_.size();
    kLineLimit.Check(held);
    text_.resize(held + kReadBytes);
    text_.resize(held + input_.Read(text_.data() + held, kReadBytes));
    if (text_.empty()) return std::nullopt;
    lacked_newline_ = text_.size() == held;
    end = lacked_newline_ ? held : text_.find('\n', held);
  }
  std::string_view line = std::string_view(text_).substr(taken_, end - taken_);
  offset_ = input_.offset() - (text_.size() - taken_);
  taken_ = std::min(end + 1, text_.size());
  ++number_;
  if (line.ends_with('\r')) line.remove_suffix(1);
  if (number_ == 1 && lacked_newline_ && line.find('\r') != std::string_view::npos)
    throw Error(R"(its lines end in carriage returns alone; convert them with: tr '\r' '\n')");
  return line;
}

}  // namespace ludus::trace
