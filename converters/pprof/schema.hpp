#pragma once

#include <cstdint>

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

}  // namespace ludus::trace::pprof
