#include "libtrace/base/defects.hpp"

#include <algorithm>

namespace ludus::trace {
namespace {

constexpr std::size_t kOffsetsKept = 5;
constexpr std::size_t kLongestDetail = 200;

constexpr std::array<DefectInfo, kDefectCount> kCatalogue{{
    {"truncated", "the input ends early; every whole event before the cut was kept"},
    {"comma", "a comma is missing or extra; nothing was lost", Harm::kNone},
    {"concatenated", "several event lists follow one another; all were read as one trace", Harm::kNone},
    {"trailing-text", "text that is no part of the trace follows it; it was ignored", Harm::kNone},
    {"non-finite", "a bare nan or infinity is not JSON; it was read as null", Harm::kNone},
    {"bad-text", "a string holds a raw control character, a stray backslash or invalid Unicode; it was repaired",
     Harm::kNone},
    {"bad-event", "an event lacks something that it needs; it was dropped"},
    {"bad-counter", "a counter sample is not a number; it was skipped"},
    {"unmatched-end", "an end closes no open span; it was dropped", Harm::kSpansInDoubt},
    {"unfinished", "a span never ends; it adds no count and no time", Harm::kSpansInDoubt},
    {"overlap", "a span starts inside another and ends after it; both were kept whole", Harm::kSpansInDoubt},
    {"bad-header", "the file header is damaged; the records were read without it", Harm::kNone},
    {"bad-checksum", "a record is damaged; its events are lost and reading went on at the next sound record"},
    {"bad-record", "a record does not decode; what it held is lost"},
    {"missing-record", "the directory lists records that the file does not hold; their events are lost"},
    {"loss", "the producer dropped data while recording; figures for that time are too low"},
}};

// Cuts between characters, so that the text stays valid UTF-8.
std::string_view Shorten(std::string_view text) {
  if (text.size() <= kLongestDetail) return text;
  std::size_t size = kLongestDetail;
  while (size > 0 && (static_cast<unsigned char>(text[size]) & 0xC0U) == 0x80U) --size;
  return text.substr(0, size);
}

}  // namespace

std::span<const DefectInfo> DefectCatalogue() { return kCatalogue; }

std::string_view CodeOf(Defect defect) { return kCatalogue.at(static_cast<std::size_t>(defect)).code; }

Harm HarmOf(std::string_view code) {
  const auto* const found = std::ranges::find(kCatalogue, code, &DefectInfo::code);
  return found != kCatalogue.end() ? found->harm : Harm::kEventsLost;
}

std::string DefectTally::Message() const {
  return std::string(info.meaning) + (detail.empty() ? "" : " (first: " + detail + ")");
}

void Defects::Add(Defect defect, std::uint64_t offset, std::string_view detail, std::uint64_t count) {
  tallies_.resize(kDefectCount);
  DefectTally& tally = tallies_[static_cast<std::size_t>(defect)];
  tally.info = kCatalogue[static_cast<std::size_t>(defect)];
  tally.count += count;
  const auto place = std::lower_bound(tally.offsets.begin(), tally.offsets.end(), offset);
  if (place != tally.offsets.end() && *place == offset) return;
  if (place == tally.offsets.begin()) tally.detail = Shorten(detail);
  tally.offsets.insert(place, offset);
  if (tally.offsets.size() > kOffsetsKept) tally.offsets.pop_back();
}

void Defects::Add(const Defects& other) {
  for (std::size_t kind = 0; kind < other.tallies_.size(); ++kind) {
    const DefectTally& tally = other.tallies_[kind];
    for (const std::uint64_t offset : tally.offsets) {
      Add(static_cast<Defect>(kind), offset, tally.detail, offset == tally.offsets.front() ? tally.count : 0);
    }
  }
}

std::vector<DefectTally> Defects::List() const {
  std::vector<DefectTally> occurred;
  for (const DefectTally& tally : tallies_) {
    if (!tally.offsets.empty()) occurred.push_back(tally);
  }
  return occurred;
}

}  // namespace ludus::trace
