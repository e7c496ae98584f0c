#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ludus::trace {

// Something wrong with an input that did not stop it being read.
enum class Defect : std::uint8_t {
  kTruncated,
  kComma,
  kConcatenated,
  kTrailingText,
  kNonFinite,
  kBadText,
  kBadEvent,
  kBadCounter,
  kUnmatchedEnd,
  kUnfinished,
  kOverlap,
  kBadHeader,
  kBadChecksum,
  kBadRecord,
  kMissingRecord,
  kLoss,
};
inline constexpr std::size_t kDefectCount = static_cast<std::size_t>(Defect::kLoss) + 1;

// What a defect does to the figures of a trace.
enum class Harm : std::uint8_t {
  kNone,
  kSpansInDoubt,  // Some spans could not be paired or nested, as is usual at the edges of a capture.
  kEventsLost,
};

struct DefectInfo {
  std::string_view code;     // Stable: scripts match on it.
  std::string_view meaning;  // What happened, and what was done about it.
  Harm harm = Harm::kEventsLost;
};

// In the order of the enum.
std::span<const DefectInfo> DefectCatalogue();
std::string_view CodeOf(Defect defect);
// The worst, for a code that this version does not know.
Harm HarmOf(std::string_view code);

// How often one kind occurred, and where first.
struct DefectTally {
  DefectInfo info;
  std::uint64_t count = 0;
  std::vector<std::uint64_t> offsets;  // The lowest few, ascending.
  std::string detail;                  // About the first of them; may be empty.

  [[nodiscard]] std::string Message() const;
};

class Defects {
 public:
  void Add(Defect defect, std::uint64_t offset, std::string_view detail = {}, std::uint64_t count = 1);
  void Add(const Defects& other);

  [[nodiscard]] bool Empty() const { return tallies_.empty(); }
  // The kinds that occurred, in catalogue order.
  [[nodiscard]] std::vector<DefectTally> List() const;

 private:
  std::vector<DefectTally> tallies_;  // Empty, or one for each kind.
};

}  // namespace ludus::trace
