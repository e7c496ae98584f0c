#include "libtrace/order/pairer.hpp"

#include <map>
#include <unordered_map>

#include "libtrace/base/limits.hpp"
#include "libtrace/json/view.hpp"

namespace ludus::trace {

namespace {

// The notes in a provisional span's flags: how far after its begin its end stood, and whether that had a name.
constexpr unsigned kGapShift = 17;
constexpr unsigned kNamelessEnd = 1U << 16U;
constexpr unsigned kInJournal = kNamelessEnd;  // With no gap.

[[gnu::noinline]] std::string JoinTexts(std::string_view of_begin, std::string_view of_end) {
  // The recorder's ends bring nothing but measures.
  if (Measures(of_end).Rest().empty() && Measures(of_begin).empty()) return std::string(of_end).append(of_begin);
  std::vector<Measure> measures = Measures(of_begin).List();
  for (const Measure& measure : Measures(of_end)) measures.push_back(measure);
  const EventText begin = EventText::Split(of_begin);
  const EventText end = EventText::Split(of_end);
  std::string text =
      WithMeasures(measures, EventText{MergeMembers(begin.args, end.args), begin.fields, end.fields}.Join());
  kTextLimit.Check(text.size());
  return text;
}

}  // namespace

struct Pairer::Open {
  Event event;
  std::unique_ptr<std::string> text;  // Most begins have none.

  [[nodiscard]] std::string_view Text() const { return text ? std::string_view(*text) : std::string_view(); }
};

// The open begins of one thread or async operation. The latest few are searched in a row; older ones are indexed by
// name, so that no order of ends takes quadratic time.
class Pairer::Lane {
 public:
  [[gnu::always_inline]] void Push(const Event& event, std::string_view text) {
    if (recent_.size() == kMostRecent) [[unlikely]] {
      Archive();
    }
    Open& open = recent_.emplace_back();
    open.event = event;
    if (!text.empty()) open.text = std::make_unique<std::string>(text.data(), text.size());
  }

  // Removes the latest begin with this name, or with any for the empty one, and passes it to `use`.
  template <class Use>
  [[gnu::always_inline]] bool Pop(StringId name, Use use) {
    if (recent_.empty() || (name != recent_.back().event.name && name != StringId::kEmpty))
      return PopEarlier(name, use);
    use(recent_.back());
    recent_.pop_back();
    return true;
  }

  [[nodiscard]] bool Empty() const { return recent_.empty() && !older_; }

 private:
  static constexpr std::size_t kMostRecent = 128;

  struct Older {
    std::map<std::uint64_t, Open> by_age;
    std::unordered_map<StringId, std::vector<std::uint64_t>> by_name;
    std::uint64_t next_age = 0;
  };

  template <class Use>
  [[gnu::noinline]] bool PopEarlier(StringId name, Use use) {
    for (std::size_t index = recent_.size(); index-- > 0;) {
      if (name != recent_[index].event.name && name != StringId::kEmpty) continue;
      use(recent_[index]);
      recent_.erase(recent_.begin() + static_cast<std::ptrdiff_t>(index));
      return true;
    }
    if (!older_) return false;
    if (name == StringId::kEmpty) name = older_->by_age.rbegin()->second.event.name;
    std::vector<std::uint64_t>& ages = older_->by_name[name];
    if (ages.empty()) return false;
    use(older_->by_age.extract(ages.back()).mapped());
    ages.pop_back();
    if (older_->by_age.empty()) older_.reset();
    return true;
  }

  [[gnu::noinline]] void Archive() {
    if (!older_) older_ = std::make_unique<Older>();
    const auto half = recent_.begin() + kMostRecent / 2;
    for (auto open = recent_.begin(); open != half; ++open) {
      older_->by_name[open->event.name].push_back(older_->next_age);
      older_->by_age.emplace_hint(older_->by_age.end(), older_->next_age++, std::move(*open));
    }
    recent_.erase(recent_.begin(), half);
  }

  std::vector<Open> recent_;
  std::unique_ptr<Older> older_;
};

struct Pairer::AsyncLanes {
  struct Key {
    std::uint64_t track;
    std::uint64_t id;
    bool operator==(const Key&) const = default;
  };
  using Map = std::unordered_map<Key, Lane, HashBytes>;

  Map lanes;
  Map::node_type spare;  // The last lane that emptied. Most operations are short, and need no memory but this.
};

Pairer::Pairer(const Trace& trace, Sorter& out, bool provisional)
    : trace_(trace), out_(out), provisional_(provisional), async_lanes_(std::make_unique<AsyncLanes>()) {}

Pairer::~Pairer() = default;

[[gnu::always_inline]] inline unsigned Pairer::NoteEnd(const Open& begin, const Event& end, std::string_view end_text,
                                                       bool finished) {
  const std::uint64_t gap = end.position - begin.event.position;
  if (finished && end_text.empty() && end.flags == 0 && gap - 1 < UINT32_MAX >> kGapShift) [[likely]] {
    return static_cast<unsigned>(gap) << kGapShift | (end.name == StringId::kEmpty ? kNamelessEnd : 0);
  }
  Journal(begin.event, begin.Text());
  if (end.kind == Kind::kEnd) Journal(end, end_text);
  return kInJournal;
}

[[gnu::noinline]] void Pairer::Journal(const Event& half, std::string_view text) { journal_.Add(half, text); }

[[gnu::always_inline]] inline void Pairer::Close(const Open& begin, const Event& end, std::string_view end_text) {
  --open_count_;
  open_text_bytes_ -= begin.Text().size();
  std::int64_t duration = 0;
  // A duration past 64 bits is as unknown as one that never ended.
  const bool unknown = __builtin_sub_overflow(end.time, begin.event.time, &duration);
  const bool finished = !unknown && !end.Has(kAbandons);
  // What the program said of a span, such as the file that it was reading, matters most if it then crashed.
  const bool takes_text = !end_text.empty() && (finished || end.Has(kRenames));
  Event& span =
      takes_text ? out_.Add(begin.event, JoinTexts(begin.Text(), end_text)) : out_.Add(begin.event, begin.Text());
  span.kind = finished ? Kind::kSpan : Kind::kUnfinished;
  span.value = unknown ? 0 : duration;
  span.flags |= end.flags & kClipped;
  if (end.Has(kRenames)) span.name = end.category;
  if (provisional_) span.flags |= NoteEnd(begin, end, end_text, finished);
}

[[gnu::always_inline]] inline void Pairer::AddTo(Lane& lane, const Event& event, const Batch& batch) {
  if (event.kind == Kind::kBegin) {
    lane.Push(event, batch.TextOf(event));
    ++open_count_;
    open_text_bytes_ += event.text_size;
    return;
  }
  const StringId name = event.Has(kAbandons) ? StringId::kEmpty : event.name;
  if (lane.Pop(
          name, [&](const Open& begin) __attribute__((always_inline)) { Close(begin, event, batch.TextOf(event)); }))
    return;
  out_.Add(event, {}).flags |= provisional_ ? kInJournal : 0;
  if (provisional_) Journal(event, batch.TextOf(event));
}

void Pairer::Add(const Event& event, const Batch& batch) {
  if (trace_.Key(event.track).IsAsync()) {
    AddAsync(event, batch);
  } else {
    AddTo(GrowTo(thread_lanes_, Index(event.track)), event, batch);
  }
}

[[gnu::noinline]] void Pairer::AddAsync(const Event& event, const Batch& batch) {
  auto& [lanes, spare] = *async_lanes_;
  const AsyncLanes::Key key{Index(event.track), event.id};
  auto place = lanes.find(key);
  if (place == lanes.end() && spare) {
    spare.key() = key;
    place = lanes.insert(std::move(spare)).position;
  } else if (place == lanes.end()) {
    place = lanes.try_emplace(key).first;
  }
  AddTo(place->second, event, batch);
  if (place->second.Empty()) spare = lanes.extract(place);
}

void Pairer::Finish() {
  const auto abandon_all = [&](Lane& lane) {
    const auto abandon = [&](const Open& begin) { Close(begin, {.time = begin.event.time, .flags = kAbandons}, {}); };
    while (!lane.Empty()) lane.Pop(StringId::kEmpty, abandon);
  };
  for (Lane& lane : thread_lanes_) abandon_all(lane);
  for (auto& [key, lane] : async_lanes_->lanes) abandon_all(lane);
}

void Pairer::Unpair(const std::function<bool(TrackId)>& chosen, Sorter& halves) {
  ForEachRow(journal_file_, journal_.Finish(), [&](const Event& half, std::string_view text) {
    if (chosen(half.track)) halves.Add(half, text);
  });
  out_.ForEach([&](const Event& span, std::string_view text) {
    const unsigned gap = span.flags >> kGapShift;
    if (gap == 0 || !chosen(span.track)) return;
    Event& begin = halves.Add(span, text);
    begin.kind = Kind::kBegin;
    begin.value = 0;
    begin.flags &= ~kProvisionalFlags;
    halves.Add({.time = span.End(),
                .position = span.position + gap,
                .id = span.id,
                .track = span.track,
                .name = span.Has(kNamelessEnd) ? StringId::kEmpty : span.name,
                .kind = Kind::kEnd},
               {});
  });
}

}  // namespace ludus::trace
