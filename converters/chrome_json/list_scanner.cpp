#include "converters/chrome_json/list_scanner.hpp"

#include <algorithm>
#include <bit>

#include "converters/chrome_json/conventions.hpp"
#include "libtrace/json/view.hpp"

namespace ludus::trace::chrome_json {
namespace {

// The bytes that follow a backslash that is not itself escaped.
std::uint64_t Escaped(std::uint64_t backslashes, bool& escape_next) {
  std::uint64_t escaped = escape_next ? 1 : 0;
  escape_next = false;
  for (backslashes &= ~escaped; backslashes != 0; backslashes &= ~escaped) {
    const std::uint64_t lowest = backslashes & (0 - backslashes);
    escaped |= lowest << 1U;
    escape_next = lowest >> 63U != 0;
    backslashes ^= lowest;
  }
  return escaped;
}

}  // namespace

// Depth is kept by counting bits. Only a block that may hold the list's end, or one of the last few, where the cut is
// wanted, is walked bracket by bracket. If those hold no cut, because an element is long, the walk starts earlier.
template <class Masks>
void ListScanner::ScanWith(const char* text, std::size_t size) {
  constexpr std::size_t kTail = 4096;
  const ListScanner before = *this;
  for (const std::size_t walk_from : {size > kTail && form_ == Form::kArray ? size - kTail : 0, std::size_t{0}}) {
    ListScanner state = before;
    for (; state.scanned_ < size && !state.ended_; state.scanned_ += kBlock) {
      const char* const block = text + state.scanned_;
      const auto equal = [block](char byte) {
        return Masks::Equal(block, byte) | std::uint64_t{Masks::Equal(block + 32, byte)} << 32U;
      };
      const bool rare =
          state.escape_next_ || (Masks::BracketsAndBackslashes(block) | Masks::BracketsAndBackslashes(block + 32)) != 0;
      const std::uint64_t escaped = rare ? Escaped(equal('\\'), state.escape_next_) : 0;
      const std::uint64_t strings = Masks::PrefixXor(equal('"') & ~escaped) ^ state.in_string_;
      state.in_string_ = 0 - (strings >> 63U);
      state.newlines_ += static_cast<unsigned>(std::popcount(equal('\n')));
      const std::uint64_t open_braces = equal('{') & ~strings;
      const std::uint64_t close_braces = equal('}') & ~strings;
      const std::uint64_t open_brackets = rare ? equal('[') & ~strings : 0;
      const std::uint64_t close_brackets = rare ? equal(']') & ~strings : 0;
      if (state.scanned_ < walk_from && std::popcount(close_brackets) <= state.brackets_) {
        state.braces_ += std::popcount(open_braces) - std::popcount(close_braces);
        state.brackets_ += std::popcount(open_brackets) - std::popcount(close_brackets);
        continue;
      }
      std::uint64_t all = open_braces | close_braces | open_brackets | close_brackets;
      for (; all != 0 && !state.ended_; all &= all - 1) {
        state.Walk(text, state.scanned_ + static_cast<unsigned>(std::countr_zero(all)));
      }
    }
    *this = state;
    if (ended_ || last_cut_ > walk_from || walk_from <= before.scanned_) return;
  }
}

// Either something other than a separator follows the last event, or this object has a list that must be streamed.
inline bool ListScanner::EndsBareEvents(const char* text, std::size_t at) const {
  if (braces_ == 0 && brackets_ == 0) {
    const auto is_separator = [](char byte) { return byte == ',' || IsJsonSpace(byte); };
    return text[at] != '{' || !std::all_of(text + last_cut_, text + at, is_separator);
  }
  if (text[at] != '[' || braces_ != 1 || brackets_ != 0 || last_cut_ == 0) return false;
  const std::string_view before(text + last_cut_, text + at);
  const std::string_view to_key_end = before.substr(0, before.rfind('"'));
  const std::string_view key = to_key_end.substr(to_key_end.rfind('"') + 1);
  return key == kEventsKey || key == kSamplesKey || key.find('\\') != std::string_view::npos;
}

inline void ListScanner::Walk(const char* text, std::size_t at) {
  if (form_ == Form::kBareEvents && EndsBareEvents(text, at)) {
    ended_ = true;
    end_ = last_cut_;
    return;
  }
  const char byte = text[at];
  braces_ += static_cast<int>(byte == '{') - static_cast<int>(byte == '}');
  brackets_ += static_cast<int>(byte == '[') - static_cast<int>(byte == ']');
  // Too many closing braces are an error, which the parser will place if the piece is handed on.
  if (byte == '}' && braces_ <= 0 && brackets_ == 0) last_cut_ = at + 1;
  if (brackets_ < 0) {
    ended_ = true;
    end_ = at;
  }
}

void ListScanner::Scan(const char* text, std::size_t size) {
  RunWith(kernel_, [&]<class Masks>(Masks) { ScanWith<Masks>(text, size); });
}

}  // namespace ludus::trace::chrome_json
