#include "converters/chrome_json/repeats.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstring>
#include <utility>

#include "converters/chrome_json/classifier.hpp"
#include "converters/chrome_json/digits.hpp"

namespace ludus::trace::chrome_json {
namespace {

using Meaning = Repeats::Meaning;

enum Field : std::uint8_t { kHasName = 1, kHasCategory = 2, kHasPhase = 4, kHasThread = 8 };

constexpr std::size_t kLongestPart = 240;
constexpr std::size_t kMostPartBytes = 512U << 10U;

// Calls `visit` with offsets of 16-byte windows that cover a text of at least that size. Up to 80 bytes the number of
// calls does not depend on the size, which the processor could not predict.
template <class Visit>
[[gnu::always_inline]] inline void ForWindows(std::size_t size, Visit visit) {
  const std::size_t last = size - 16;
  visit(0);
  visit(std::min<std::size_t>(16, last));
  visit(std::min<std::size_t>(32, last));
  visit(std::min<std::size_t>(48, last));
  for (std::size_t at = 64; at < last; at += 16) visit(at);
  visit(last);
}

[[gnu::always_inline]] inline std::uint64_t HashPart(std::string_view text) {
  if (text.size() < 16) return HashText(text);
  std::uint64_t hash = 0;
  ForWindows(text.size(), [&](std::size_t at) {
    hash = std::rotl(hash, 7) + HashWords(Load<std::uint64_t>(&text[at]), Load<std::uint64_t>(&text[at + 8]));
  });
  return hash;
}

[[gnu::always_inline]] inline bool SamePart(const char* first, const char* second, std::size_t size) {
  if (size < 16) return SameText({first, size}, {second, size});
  using Window = std::uint64_t __attribute__((vector_size(16)));
  Window differences{};
  ForWindows(size, [&](std::size_t at) { differences |= Load<Window>(first + at) ^ Load<Window>(second + at); });
  return (differences[0] | differences[1]) == 0;
}

std::size_t SizeOfPart(const char* record) { return Load<std::uint16_t>(record + offsetof(Meaning, size)); }

// Returns where the number starts, or null if no "dur" follows a time here.
[[gnu::always_inline]] inline const char* AfterDurationKey(const char* at) {
  if (std::memcmp(at, R"(,"dur":)", 7) == 0) return at + 7;
  return std::memcmp(at, R"(, "dur": )", 9) == 0 ? at + 9 : nullptr;
}

}  // namespace

[[gnu::always_inline]] inline std::size_t Repeats::Parts::SlotOf(std::string_view text) const {
  const std::size_t mask = slots_.size() - 1;
  for (std::size_t slot = HashPart(text) & mask;; slot = (slot + 1) & mask) {
    const char* const record = records_.data() + slots_[slot];
    if (slots_[slot] == 0 ||
        (SizeOfPart(record) == text.size() && SamePart(record + sizeof(Meaning), text.data(), text.size()))) {
      return slot;
    }
  }
}

[[gnu::always_inline]] inline const char* Repeats::Parts::Find(std::string_view text) const {
  const std::uint32_t place = slots_[SlotOf(text)];
  return place == 0 ? nullptr : records_.data() + place;
}

void Repeats::Parts::Add(std::string_view text, Meaning meaning) {
  if (records_.size() > kMostPartBytes) *this = {};
  if (count_ * 8 >= slots_.size()) {
    if (records_.empty()) records_.assign(1, '\0');  // Place 0 stands for none.
    slots_.assign(std::max<std::size_t>(slots_.size() * 2, 64), 0);
    for (std::size_t place = 1; place < records_.size(); place += sizeof(Meaning) + SizeOfPart(&records_[place]))
      slots_[SlotOf({&records_[place + sizeof(Meaning)], SizeOfPart(&records_[place])})] = std::uint32_t(place);
  }
  std::uint32_t& slot = slots_[SlotOf(text)];
  if (slot != 0) return;
  slot = static_cast<std::uint32_t>(records_.size());
  meaning.size = static_cast<std::uint16_t>(text.size());
  records_.append(reinterpret_cast<const char*>(&meaning), sizeof meaning).append(text);
  ++count_;
}

void Repeats::Learn(std::string_view entry, const RawEvent& raw) {
  const Event* const event = decoder_.PlainSpanFrom(raw);
  if (event == nullptr) return;
  const char* const time = raw.ts.text().data();
  const char* times_end = time + raw.ts.text().size();
  if (raw.dur.Exists()) {
    if (AfterDurationKey(times_end) != raw.dur.text().data()) return;
    times_end = raw.dur.text().data() + raw.dur.text().size();
  }
  const std::string_view head(entry.data(), time);
  const std::string_view tail(times_end, entry.data() + entry.size());
  const auto members = {raw.name, raw.cat, raw.ph, raw.ts, raw.dur, raw.pid, raw.tid, raw.args};
  // A key that comes twice would hide what one part says, and what is no object may stand before the entry.
  const bool plain = std::ranges::count_if(members, &JsonView::Exists) == std::ptrdiff_t(raw.member_count) &&
                     head.find_first_not_of(" \t\r\n,") == head.find('{');
  const auto in_tail = [&](JsonView field) { return field.Exists() && field.text().data() > time; };
  const bool splits_thread = raw.pid.Exists() && raw.tid.Exists() && in_tail(raw.pid) != in_tail(raw.tid);
  const bool has_thread = raw.pid.Exists() || raw.tid.Exists();
  if (!plain || splits_thread || !has_thread || std::max(head.size(), tail.size()) > kLongestPart) return;

  std::array<Meaning, 2> parts{};
  const auto part_with = [&](JsonView field, Field bit) -> Meaning& {
    Meaning& part = parts[in_tail(field) ? 1 : 0];
    part.fields |= bit;
    return part;
  };
  if (raw.name.Exists()) part_with(raw.name, kHasName).name = event->name;
  if (raw.cat.Exists()) part_with(raw.cat, kHasCategory).category = event->category;
  part_with(raw.ph, kHasPhase).kind = event->kind;
  part_with(raw.pid.Exists() ? raw.pid : raw.tid, kHasThread).track = event->track;
  heads_.Add(head, parts[0]);
  tails_.Add(tail, parts[1]);
}

// Everything here about where things start and end is a guess. A wrong one finds no known part.
template <class Classifier>
class Repeats::Search {
 public:
  Search(Repeats& repeats, const Piece& piece)
      : repeats_(repeats), piece_(piece), start_(piece.text().data()), end_(start_ + piece.text().size()) {}

  Rest Run() {
    // The thread's own, so that they stay in one core's cache.
    thread_local std::string text;
    thread_local std::vector<Gap> gaps;
    text.clear();
    gaps.clear();
    const char* kept_from = start_;
    for (const char* at = piece_.opens_list ? SkipEntry(start_) : start_; at != end_;) {
      const char* const first = at;
      for (const char* next = nullptr; (next = TakeEntry(at)) != nullptr;) at = next;
      if (at != first) {
        text.append(kept_from, first);
        gaps.push_back({static_cast<std::uint32_t>(text.size()), static_cast<std::uint32_t>(at - first)});
        kept_from = at;
      }
      at = SkipEntry(at);
    }
    if (gaps.empty()) return {piece_.text(), {}};
    const std::size_t size = text.append(kept_from, end_).size();
    return {std::string_view(text.append(Piece::kPadding, ' ')).substr(0, size), gaps};
  }

 private:
  static constexpr std::size_t kStride = 60;  // A key may straddle two blocks.

  // Bit n is set where "t?": starts at byte n.
  static std::uint64_t TimeKeys(const char* text) {
    const Classifier block(text);
    const std::uint64_t quotes = block.Equal('"');
    return quotes & block.Equal('t') >> 1U & quotes >> 3U & block.Equal(':') >> 4U;
  }

  [[nodiscard]] const char* FindTime(const char* entry) const {
    for (const char* at = entry; at < end_ && at < entry + kLongestPart; at += 2 * kStride) {
      const auto first = static_cast<unsigned>(std::countr_zero(TimeKeys(at)));
      const auto second = static_cast<unsigned>(std::countr_zero(TimeKeys(at + kStride)));
      if ((first & second) == 64) continue;
      const char* const value = at + first + (first >> 6U) * (kStride + second - 64) + 5;
      return *value == ' ' ? value + 1 : value;
    }
    return nullptr;
  }

  // Past the next closing brace that `accept` takes, or the end.
  template <class Accept>
  const char* PastBrace(const char* at, std::size_t most, Accept accept) const {
    for (const char* const from = at; at < end_ && std::size_t(at - from) < most; at += 64) {
      for (std::uint64_t braces = Classifier(at).Equal('}'); braces != 0; braces &= braces - 1) {
        const char* const after = at + std::countr_zero(braces) + 1;
        if (accept(after)) return after;
      }
    }
    return end_;
  }

  const char* SkipEntry(const char* at) const {
    return PastBrace(at, SIZE_MAX, [this](const char* after) {
      while (after != end_ && (*after == ',' || IsJsonSpace(*after))) ++after;
      return *after == '{';
    });
  }

  const char* FindTail(const char* at) {
    const auto room = static_cast<std::size_t>(end_ - at);
    if (tail_ != nullptr && tail_size_ <= room && SameText({tail_ + sizeof(Meaning), tail_size_}, {at, tail_size_}))
      return tail_;
    const std::string_view text(at, PastBrace(at, kLongestPart, [](const char* after) { return after[-2] != '{'; }));
    const char* const tail = text.size() <= kLongestPart ? repeats_.tails_.Find(text) : nullptr;
    if (tail != nullptr) tail_ = tail, tail_size_ = text.size();
    return tail;
  }

  // Returns the entry's end, or null if it is no repeat.
  const char* TakeEntry(const char* entry) {
    const char* const time_text = FindTime(entry);
    if (time_text == nullptr) return nullptr;
    std::int64_t time = 0;
    std::int64_t duration = 0;
    const char* at = ReadUsualTime(time_text, time);
    const char* const duration_text = at != nullptr ? AfterDurationKey(at) : nullptr;
    if (duration_text != nullptr) at = ReadUsualTime(duration_text, duration);
    const char* const head = at != nullptr ? repeats_.heads_.Find({entry, time_text}) : nullptr;
    const char* const tail = head != nullptr ? FindTail(at) : nullptr;
    if (tail == nullptr) return nullptr;

    const auto first = Load<Meaning>(head);
    const auto second = Load<Meaning>(tail);
    const auto join = []<class Id>(Id one, Id other) { return static_cast<Id>(Index(one) | Index(other)); };
    const Kind kind = join(first.kind, second.kind);
    const StringId name = join(first.name, second.name);
    const StringId category = join(first.category, second.category);
    const bool complete = (first.fields & second.fields) == 0 &&
                          ((first.fields | second.fields) & (kHasPhase | kHasThread)) == (kHasPhase | kHasThread);
    const bool ordinary = (name != StringId::kEmpty || kind == Kind::kEnd) &&
                          (kind == Kind::kSpan) == (duration_text != nullptr) &&
                          (duration_text == nullptr || category != repeats_.decoder_.frame_category());
    if (!complete || !ordinary) return nullptr;
    Found& found = repeats_.found_.emplace_back();
    found.time = time;
    found.duration = duration;
    while (*entry != '{') ++entry;
    found.offset = piece_.place.offset + static_cast<std::uint64_t>(entry - start_);
    found.meaning.track = join(first.track, second.track);
    found.meaning.name = name;
    found.meaning.category = category;
    found.meaning.kind = kind;
    return at + tail_size_;
  }

  Repeats& repeats_;
  const Piece& piece_;
  const char* start_;
  const char* end_;
  const char* tail_ = nullptr;  // The last one found: neighbours mostly share their thread.
  std::size_t tail_size_ = 0;
};

bool Repeats::WorthSeeking(const Piece& piece) {
  constexpr std::size_t kLongestPiece = 1U << 20U;
  if (piece.list == Piece::List::kSamples || piece.text().size() > kLongestPiece) return false;
  // A head starts with what parts the entries of its list.
  if (std::exchange(list_, piece.list) != piece.list) heads_ = {};
  if (pieces_to_skip_ == 0) return true;
  --pieces_to_skip_;
  return false;
}

#if defined(__x86_64__)
[[LUDUS_AVX2, gnu::flatten]] Repeats::Rest Repeats::TakeWithAvx2(const Piece& piece) {
  return Search<Avx2Classifier>(*this, piece).Run();
}
#endif

Repeats::Rest Repeats::TakeFrom(const Piece& piece) {
  Rest rest = Leave(piece);
  if (!heads_.Empty() && !tails_.Empty()) {
#if defined(__x86_64__)
    rest = Avx2Classifier::IsSupported() ? TakeWithAvx2(piece) : Search<PortableClassifier>(*this, piece).Run();
#else
    rest = Search<PortableClassifier>(*this, piece).Run();
#endif
  }
  constexpr unsigned kLongestPause = 32;
  poor_searches_ = rest.text.size() > piece.text().size() / 4 * 3 ? poor_searches_ + 1 : 0;
  pieces_to_skip_ = poor_searches_ > 2 ? std::min(4 * poor_searches_, kLongestPause) : 0;
  return rest;
}

Repeats::Rest Repeats::Leave(const Piece& piece) {
  found_.clear();
  return {piece.text(), {}};
}

}  // namespace ludus::trace::chrome_json
