#include "converters/chrome_json/repeats.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "converters/chrome_json/classifier.hpp"
#include "converters/chrome_json/digits.hpp"

namespace ludus::trace::chrome_json {
namespace {

constexpr std::string_view kDuration = R"("dur":)";
constexpr std::string_view kArguments = R"("args":)";

// Returns where the value starts, or null if this key does not follow.
[[gnu::always_inline]] inline const char* AfterKey(const char* at, std::string_view key) {
  const std::size_t size = key.size();
  if (*at != ',') return nullptr;
  if (std::memcmp(at + 1, key.data(), size) == 0) return at + size + 1;
  return at[1] == ' ' && std::memcmp(at + 2, key.data(), size) == 0 && at[size + 2] == ' ' ? at + size + 3 : nullptr;
}

const char* EndOf(JsonView value) { return value.text().data() + value.text().size(); }

}  // namespace

void Repeats::Learn(std::string_view entry, const RawEvent& raw) {
  const Event* const event = decoder_.PlainSpanFrom(raw);
  if (event == nullptr) return;
  const char* const time = raw.ts.text().data();
  const bool duration_first = raw.dur.Exists() && AfterKey(EndOf(raw.ts), kDuration) == raw.dur.text().data();
  const char* const tail_start = EndOf(duration_first ? raw.dur : raw.ts);
  const char* tail_end = tail_start;
  for (const JsonView field : {raw.name, raw.cat, raw.ph, raw.pid, raw.tid}) {
    if (field.Exists()) tail_end = std::max(tail_end, EndOf(field));
  }
  const auto in_tail = [&](JsonView field) { return field.Exists() && field.text().data() > time; };
  const auto in_ending = [&](JsonView field) { return !field.Exists() || field.text().data() > tail_end; };
  const std::string_view head(entry.data(), time);
  const auto members = {raw.name, raw.cat, raw.ph, raw.ts, raw.dur, raw.pid, raw.tid, raw.args};
  // A key that comes twice would hide what one part says, and what is no object may stand before the entry.
  if (static_cast<std::size_t>(std::ranges::count_if(members, &JsonView::Exists)) != raw.member_count ||
      head.find_first_not_of(" \t\r\n,") != head.find('{')) {
    return;
  }
  if (!(duration_first || in_ending(raw.dur)) || !(raw.args.text() == "{}" || in_ending(raw.args))) return;
  if (!raw.pid.Exists() || (raw.tid.Exists() && in_tail(raw.pid) != in_tail(raw.tid))) return;

  std::array<PartMeaning, 2> parts{};
  const auto part_with = [&](JsonView field, PartMeaning::Field bit) -> PartMeaning& {
    PartMeaning& part = parts[in_tail(field) ? 1 : 0];
    part.fields |= bit;
    return part;
  };
  if (raw.name.Exists()) part_with(raw.name, PartMeaning::kHasName).name = event->name;
  if (raw.cat.Exists()) part_with(raw.cat, PartMeaning::kHasCategory).category = event->category;
  part_with(raw.ph, PartMeaning::kHasPhase).kind = event->kind;
  part_with(raw.pid, PartMeaning::kHasThread).track = event->track;
  heads_.Add(head, parts[0]);
  tails_.Add({tail_start, tail_end}, parts[1]);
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
    for (const char* at = entry; at < end_ && at < entry + KnownParts::kLongest; at += 2 * kStride) {
      const auto first = static_cast<unsigned>(std::countr_zero(TimeKeys(at)));
      const auto second = static_cast<unsigned>(std::countr_zero(TimeKeys(at + kStride)));
      if ((first & second) == 64) continue;
      const char* const value = at + (first + (first >> 6U) * (kStride + second - 64) + 5);
      return *value == ' ' ? value + 1 : value;
    }
    return nullptr;
  }

  const char* SkipEntry(const char* at) const {
    for (; at < end_; at += 64) {
      for (std::uint64_t braces = Classifier(at).Equal('}'); braces != 0; braces &= braces - 1) {
        const char* const after = at + std::countr_zero(braces) + 1;
        const char* next = after;
        while (next != end_ && (*next == ',' || IsJsonSpace(*next))) ++next;
        if (*next == '{') return after;
      }
    }
    return end_;
  }

  // What comes before a brace, or before a key that starts like one of an ending.
  [[nodiscard]] std::string_view GuessTail(const char* start) const {
    for (const char* at = start; at < end_ && at < start + KnownParts::kLongest; at += kStride) {
      const Classifier block(at);
      const std::uint64_t like_dur = block.Equal('d') & block.Equal('u') >> 1U & block.Equal('"') >> 3U;
      const std::uint64_t like_args = block.Equal('a') & block.Equal('r') >> 1U & block.Equal('g') >> 2U;
      const std::uint64_t stops = block.Equal('}') | (block.Equal('"') & (like_dur | like_args) >> 1U);
      if (stops == 0) continue;
      const char* stop = at + std::countr_zero(stops);
      while (stop != start && (stop[-1] == ',' || IsJsonSpace(stop[-1]))) --stop;
      return {start, stop};
    }
    return {};
  }

  // These check what they pass, and return null unless it is of the simplest kind.

  const char* PastString(const char* quote) const {
    for (const char* at = quote + 1; *quote == '"' && at < end_; at += 64) {
      const Classifier block(at);
      const std::uint64_t stops = block.Equal('"') | block.Equal('\\') | block.Unprintable();
      if (stops != 0) return at[std::countr_zero(stops)] == '"' ? at + std::countr_zero(stops) + 1 : nullptr;
    }
    return nullptr;
  }

  const char* PastArguments(const char* at) const {
    if (*at != '{') return nullptr;
    if (at[1] == '}') return at + 2;
    do {
      at = PastString(at + 1);
      if (at == nullptr || *at++ != ':') return nullptr;
      std::int64_t ignored = 0;
      at = *at == '"' ? PastString(at) : ReadUsualTime(at, ignored);
    } while (at != nullptr && *at == ',');
    return at != nullptr && *at == '}' ? at + 1 : nullptr;
  }

  struct Variables {
    std::int64_t time = 0;
    std::int64_t duration = -1;
    std::string_view args;
  };

  static const char* PastDuration(const char* at, Variables& variables) {
    const char* const value = AfterKey(at, kDuration);
    return value == nullptr ? at : ReadUsualTime(value, variables.duration);
  }

  const char* PastEnding(const char* at, Variables& variables) const {
    if (*at == '}') return at + 1;
    if (at = PastDuration(at, variables); at == nullptr) return nullptr;
    if (const char* const args = AfterKey(at, kArguments)) {
      if (at = PastArguments(args); at == nullptr || at - args > UINT16_MAX) return nullptr;
      variables.args = {args + 1, at - 1};
    }
    while (at < end_ && IsJsonSpace(*at)) ++at;
    return *at == '}' ? at + 1 : nullptr;
  }

  const char* PastTail(const char* at, Variables& variables) {
    if (tail_ != nullptr && tail_->size <= end_ - at && SameText(KnownParts::TextOf(*tail_), {at, tail_->size})) {
      Variables own = variables;
      if (const char* const end = PastEnding(at + tail_->size, own)) {
        variables = own;
        return end;
      }
    }
    const PartMeaning* const tail = repeats_.tails_.Find(GuessTail(at));
    if (tail == nullptr) return nullptr;
    tail_ = tail;
    return PastEnding(at + tail->size, variables);
  }

  PartMeaning* FindHead(const char* entry) {
    KnownParts& heads = repeats_.heads_;
    PartMeaning* head = heads.FindAfter(*head_, {entry, end_});
    if (head == nullptr) {
      const char* const time = FindTime(entry);
      if (time == nullptr || (head = heads.Find({entry, time})) == nullptr) return nullptr;
      heads.Link(*head_, *head);
    }
    return head_ = head;
  }

  // Returns the entry's end, or null if it is no repeat.
  const char* TakeEntry(const char* entry) {
    const PartMeaning* const head = FindHead(entry);
    if (head == nullptr) return nullptr;
    Variables variables;
    const char* at = ReadUsualTime(entry + head->size, variables.time);
    if (at == nullptr || (at = PastDuration(at, variables)) == nullptr || (at = PastTail(at, variables)) == nullptr)
      return nullptr;

    const auto join = []<class Id>(Id one, Id other) { return static_cast<Id>(Index(one) | Index(other)); };
    const Kind kind = join(head->kind, tail_->kind);
    const StringId name = join(head->name, tail_->name);
    const StringId category = join(head->category, tail_->category);
    constexpr unsigned kNeeded = PartMeaning::kHasPhase | PartMeaning::kHasThread;
    if ((head->fields & tail_->fields) != 0 || ((head->fields | tail_->fields) & kNeeded) != kNeeded) return nullptr;
    // The rest mean something more, which is for the decoder to say.
    if ((kind == Kind::kSpan) != (variables.duration >= 0) || (name == StringId::kEmpty && kind != Kind::kEnd) ||
        (!variables.args.empty() && kind == Kind::kEnd) ||
        (category == repeats_.decoder_.frame_category() && kind == Kind::kSpan)) {
      return nullptr;
    }
    const TrackId track = join(head->track, tail_->track);
    while (*entry != '{') ++entry;
    Found& found = repeats_.found_.emplace_back();
    found.time = variables.time;
    found.duration = std::max<std::int64_t>(variables.duration, 0);
    found.offset = static_cast<std::uint32_t>(entry - start_);
    found.track = track;
    found.name = name;
    found.category = category;
    found.kind = kind;
    if (!variables.args.empty()) {
      found.args_at = static_cast<std::uint32_t>(variables.args.data() - start_);
      found.args_size = static_cast<std::uint16_t>(variables.args.size());
    }
    return at;
  }

  Repeats& repeats_;
  const Piece& piece_;
  const char* start_;
  const char* end_;
  PartMeaning no_head_;
  PartMeaning* head_ = &no_head_;
  const PartMeaning* tail_ = nullptr;  // The last one found: neighbours mostly share their thread.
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
  if (!heads_.Empty()) {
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
