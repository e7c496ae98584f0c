#pragma once

#include <cstdint>

// The field numbers of Perfetto's messages, and of our own additions to them.

namespace ludus::trace::perfetto {

inline constexpr std::uint32_t kPacketField = 1;
// In a packet or a track descriptor: what the model has and Perfetto has not. The number is outside every range that
// Perfetto hands out, so its tools skip the field. Version 0.1 also wrote it in events, where Perfetto reports an
// error.
inline constexpr std::uint32_t kOwnField = 11000;

struct PacketField {
  enum : std::uint32_t {
    kClockSnapshot = 6,
    kTimestamp = 8,
    kSequence = 10,
    kEvent = 11,
    kInterned = 12,
    kFlags = 13,
    kStateCleared = 41,
    kPreviousDropped = 42,
    kProcess = 43,  // The descriptors that there were before tracks.
    kThread = 44,
    kZlibPackets = 50,
    kClock = 58,
    kDefaults = 59,
    kTrack = 60,
    kFirstOfSequence = 87,
    kZstdPackets = 133,
  };
};
inline constexpr std::uint32_t kClearsState = 1;
inline constexpr std::uint32_t kNeedsState = 2;

struct DefaultsField {
  enum : std::uint32_t { kEvent = 11, kClock = 58 };  // Those of an event have its numbers.
};
struct SnapshotField {
  enum : std::uint32_t { kClock = 1, kPrimary = 2 };
};
struct ClockField {
  enum : std::uint32_t { kId = 1, kReading = 2, kIncremental = 3, kUnit = 4 };
};

struct TrackField {
  enum : std::uint32_t {
    kUuid = 1,
    kName = 2,
    kProcess = 3,
    kThread = 4,
    kParent = 5,
    kCounter = 8,
    kStaticName = 10,
    kAtraceName = 13,
  };
};
struct TaskField {  // Of a process or a thread.
  enum : std::uint32_t {
    kPid = 1,
    kTid = 2,
    kThreadName = 5,
    kProcessName = 6,
    kReferenceTime = 6,  // These three are a thread's.
    kReferenceThreadTime = 7,
    kReferenceInstructions = 8,
  };
};
struct CounterField {
  enum : std::uint32_t { kBuiltin = 1, kUnit = 3, kMultiplier = 4, kIncremental = 5, kUnitName = 6 };
};
// By the number of the unit.
inline constexpr const char* kUnitNames[] = {"", "ns", "count", "bytes"};  // NOLINT(*-avoid-c-arrays)

struct EventField {
  enum : std::uint32_t {
    kMicrosecondsDelta = 1,
    kThreadTimeDelta = 2,
    kCategoryIid = 3,
    kAnnotation = 4,
    kTask = 5,
    kLegacy = 6,
    kInstructionsDelta = 8,
    kType = 9,
    kNameIid = 10,
    kTrack = 11,
    kExtraValue = 12,
    kMicroseconds = 16,
    kThreadTime = 17,
    kInstructions = 20,
    kCategory = 22,
    kName = 23,
    kValue = 30,
    kExtraTrack = 31,
    kLocation = 33,
    kLocationIid = 34,
    kOldFlow = 36,
    kOldFlowEnd = 42,
    kRealValue = 44,
    kExtraRealTrack = 45,
    kExtraRealValue = 46,
    kFlow = 47,
    kFlowEnd = 48,
    kCallstack = 55,
    kCallstackIid = 56,
    kCallstackWeight = 57,
  };
};
struct EventType {
  enum : std::uint32_t { kLegacy, kBegin, kEnd, kInstant, kCounter, kState };
};
struct LegacyField {
  enum : std::uint32_t {
    kNameIid = 1,
    kPhase = 2,
    kDuration = 3,
    kThreadDuration = 4,
    kId = 6,
    kScope = 7,
    kBindId = 8,
    kLocalId = 10,
    kGlobalId = 11,
    kBindsToEnclosing = 12,
    kFlowDirection = 13,
    kInstantScope = 14,
    kInstructionDelta = 15,
    kPid = 18,
    kTid = 19,
  };
};

struct AnnotationField {
  enum : std::uint32_t {
    kNameIid = 1,
    kBool = 2,
    kUnsigned = 3,
    kSigned = 4,
    kReal = 5,
    kString = 6,
    kPointer = 7,
    kNested = 8,
    kJson = 9,
    kName = 10,
    kMember = 11,
    kElement = 12,
    kStringIid = 17,
  };
};
struct NestedField {
  enum : std::uint32_t { kType = 1, kKey, kMember, kElement, kSigned, kReal, kBool, kString };
};

// The tables of interned data. Each entry has its iid in field 1, and one that is only a text has that in field 2.
enum class Table : std::uint32_t {
  kCategories = 1,
  kNames = 2,
  kAnnotationNames = 3,
  kLocations = 4,
  kFunctions = 5,
  kFrames = 6,
  kCallstacks = 7,
  kModulePaths = 17,
  kSourcePaths = 18,
  kModules = 19,
  kAnnotationStrings = 29,
};
struct EntryField {
  enum : std::uint32_t { kIid = 1, kText = 2, kCallstackFrame = 2, kModulePath = 7 };
};
struct LocationField {
  enum : std::uint32_t { kFile = 2, kFunction = 3, kLine = 4 };
};
struct FrameField {
  enum : std::uint32_t { kFunction = 2, kModule = 3, kAddress = 4, kFile = 5, kLine = 6 };
};
struct InlineFrameField {
  enum : std::uint32_t { kFunction = 1, kFile = 2, kLine = 3 };
};

// Inside kOwnField. These are stored in files: append, never renumber.
struct OwnPacketField {
  enum : std::uint32_t {
    kRunShift = 1,   // Begins a run. Its timestamps are the model's times plus this.
    kRun = 2,        // The run's description, metadata and graphs, as JSON.
    kUntimed = 3,    // A TrackEvent that belongs on no timeline.
    kUntimedAt = 4,  // The time that the model has for it.
    kEvent = 5,      // The OwnEventFields of the packet's event. It comes before a kUntimed.
  };
};
struct OwnTrackField {
  enum : std::uint32_t {
    kKind = 1,
    kProcess,  // A uuid.
    kLabel,
    kGroup,
    kDetail,
    kOrigin,
    kName,
    kUnit,
    kCapacity,
    kBehaviour,
    kRole,
  };
};
// On the end of a slice, even an empty one says that the begin was whole.
struct OwnEventField {
  enum : std::uint32_t {
    kKind = 1,  // Also says that the event is whole: its flows, and the end of its slice, are only for viewers.
    kValue,
    kId,
    kThread,  // A uuid.
    kFlags,
    kPhase,
    kFields,
    kEndFields,
    kUnnamed,  // Its name is only for viewers.
  };
};

}  // namespace ludus::trace::perfetto
