#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <string_view>

#include "libtrace/base/limits.hpp"
#include "libtrace/io/bytes.hpp"

// What perf adds to the kernel's records. See tools/perf/Documentation/perf.data-file-format.txt in Linux.

namespace ludus::trace::perf_data {

inline constexpr std::string_view kMagic = "PERFILE2";
inline constexpr std::string_view kSwappedMagic = "2ELIFREP";
inline constexpr std::string_view kFirstVersionMagic = "PERFFILE";

// These are the kernel's, and newer than some systems' headers.
inline constexpr unsigned kForkIsMadeUp = 1U << 13U;
inline constexpr unsigned kMappingHasBuildId = 1U << 14U;
inline constexpr std::uint64_t kFormatLost = 1U << 4U;
inline constexpr std::uint64_t kBranchIndex = 1U << 17U;
inline constexpr std::uint64_t kBranchCounters = 1U << 19U;
inline constexpr auto kContextDeferred = static_cast<std::uint64_t>(-640);

enum RecordType : std::uint32_t {
  kKernelSymbolRecord = 17,
  kLastKnownOfKernel = 22,
  kAttrRecord = 64,  // The first of perf's own, which have no time.
  kTracingDataRecord = 66,
  kBuildIdRecord = 67,
  kRoundRecord = 68,
  kAuxTraceRecord = 71,
  kStatConfigRecord = 75,
  kEventUpdateRecord = 78,
  kFeatureRecord = 80,
  kCompressedRecord = 81,
  kCompressed2Record = 83,
  kLastKnownOfPerf = 86,
  kHighestPlausibleRecord = 255,
};

enum Feature : std::uint32_t {
  kBuildIdFeature = 2,
  kReleaseFeature = 4,
  kArchFeature = 6,
  kCpuCountFeature = 7,
  kCpuNameFeature = 8,
  kEventNamesFeature = 12,
  kAuxTraceFeature = 18,
  kStatFeature = 19,
  kDirectoryFeature = 24,
  kPmuAbilitiesFeature = 28,
  kClockFeature = 29,
};

inline constexpr Limit kSampledEventLimit{1000, "events in a perf.data", "record fewer events"};
inline constexpr Limit kEventIdLimit{1U << 22U, "event ids, or counts read by samples, in a perf.data",
                                     "record fewer events or threads"};
inline constexpr Limit kFeatureBytesLimit{64U << 20U, "bytes in a section of a perf.data's header"};
inline constexpr Limit kMappedFileLimit{250'000, "files of code in a perf.data", "record for a shorter time"};
inline constexpr Limit kMappingLimit{1U << 22U, "mappings of code at one time in a perf.data",
                                     "record fewer processes"};
inline constexpr Limit kLiveThreadLimit{1'000'000, "threads at one time in a perf.data", "record fewer processes"};
inline constexpr Limit kAddressLimit{1U << 22U, "distinct addresses of code in a perf.data",
                                     "record for a shorter time"};
inline constexpr Limit kCopiedBytesLimit{std::size_t{64} << 30U,
                                         "bytes of a perf.data that is piped or compressed whole",
                                         "save it as a plain file, and name that"};

// A whole record, which lasts until the next is asked for.
struct Record {
  std::string_view bytes;
  std::uint64_t offset;  // In the file: its own, or that of the compressed record in which it ends.

  [[nodiscard]] perf_event_header header() const { return Load<perf_event_header>(bytes.data()); }
  [[nodiscard]] ByteReader fields() const { return ByteReader(bytes.substr(sizeof(perf_event_header))); }
  [[nodiscard]] unsigned mode() const { return header().misc & PERF_RECORD_MISC_CPUMODE_MASK; }
};

inline std::string_view UpToNull(std::string_view text) { return text.substr(0, text.find('\0')); }
inline std::string_view RestAsText(ByteReader& fields) { return UpToNull(fields.Bytes(fields.remaining())); }

// An array of 64-bit words that need not be aligned.
class Words {
 public:
  Words() = default;
  explicit Words(std::string_view bytes) : bytes_(bytes) {}
  // Takes `count` items of `width` words each.
  Words(ByteReader& fields, std::uint64_t count, std::uint64_t width = 1)
      : bytes_(fields.Bytes(count > UINT32_MAX ? UINT64_MAX : count * width * sizeof(std::uint64_t))) {}

  [[nodiscard]] std::size_t size() const { return bytes_.size() / sizeof(std::uint64_t); }
  std::uint64_t operator[](std::size_t index) const {
    return Load<std::uint64_t>(bytes_.data() + index * sizeof(std::uint64_t));
  }

 private:
  std::string_view bytes_;
};

}  // namespace ludus::trace::perf_data
