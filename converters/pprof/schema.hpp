#pragma once

#include <cstdint>
#include <string_view>

// The field numbers of profile.proto.

namespace ludus::trace::pprof {

struct ProfileField {
  enum : std::uint32_t {
    kSampleType = 1,
    kSample,
    kMapping,
    kLocation,
    kFunction,
    kString,
    kDropFrames,
    kKeepFrames,
    kTime,
    kDuration,
    kPeriodType,
    kPeriod,
    kComment,
    kDefaultSampleType,
    kDocumentationUrl,
  };
};
struct ValueTypeField {
  enum : std::uint32_t { kType = 1, kUnit };
};
struct SampleField {
  enum : std::uint32_t { kLocationIds = 1, kValue, kLabel };
};
struct LabelField {
  enum : std::uint32_t { kKey = 1, kText, kNumber };
};
// Of a mapping, a location or a function.
inline constexpr std::uint32_t kIdField = 1;
struct MappingField {
  enum : std::uint32_t { kStart = 2, kFileOffset = 4, kFile = 5, kHasFunctions = 7 };
};
struct LocationField {
  enum : std::uint32_t { kMappingId = 2, kAddress, kLine };
};
struct LineField {
  enum : std::uint32_t { kFunctionId = 1, kNumber };
};
struct FunctionField {
  enum : std::uint32_t { kName = 2, kSystemName, kFile };
};

// A profile has one period, and we write several types. So each gets a comment, which pprof does not show as it starts
// with '#': these words, then the type, its unit and a number, as in "cpu/nanoseconds 10000000".
inline constexpr std::string_view kSampleWeightComment = "#ludus-prof: one sample of ";

}  // namespace ludus::trace::pprof
