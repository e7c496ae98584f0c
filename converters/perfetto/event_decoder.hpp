#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "converters/perfetto/placer.hpp"
#include "converters/perfetto/sequence.hpp"

namespace ludus::trace::perfetto {

class Message;

// Makes events of the model from TrackEvents: Parse, and then Emit. Both throw Malformed.
class EventDecoder {
 public:
  EventDecoder(Trace& trace, bool keep_text);

  void Parse(std::string_view bytes, Sequence& sequence, std::uint64_t offset);
  // Old producers give the time in the event, on the monotonic clock.
  [[nodiscard]] std::optional<std::int64_t> microseconds() const { return parts_.microseconds; }
  void Emit(std::int64_t time, Sequence& sequence, Placer& placer, Batch& batch);

  // Ends the sequence's open spans as unfinished, so that no later end is taken for one that was lost.
  void Abandon(Sequence& sequence, std::uint64_t offset, Batch& batch);

  // How many events had arguments in messages of their producer's own.
  [[nodiscard]] std::uint64_t typed_arguments() const { return typed_arguments_; }

 private:
  struct Parts {
    std::uint64_t type = EventType::kLegacy;
    std::uint64_t track = 0;
    StringId name{};
    StringId category{};
    StackId stack{};
    std::optional<Number> value{};
    std::optional<std::int64_t> microseconds{};
    std::optional<std::string_view> legacy{};
    std::optional<std::string_view> own{};
    bool has_typed_arguments = false;
  };
  struct Flow {
    std::uint64_t id;
    bool ends;
  };
  struct Extras {
    std::vector<std::uint64_t> tracks;
    std::vector<Number> values;
  };

  void ParseField(const Message& field, InternedData& interned);
  void ParseList(const Message& field);
  void AddCategory(StringId category);
  StackId InlineStack(std::string_view callstack);

  void EmitOwn(Event& event, Placer& placer, std::uint32_t number, Batch& batch);
  bool ApplyOwn(Event& event, const TrackTable& tracks);
  bool ApplyType(Event& event) const;
  bool ApplyLegacy(Event& event, Sequence& sequence, TrackTable& tracks, std::uint32_t number);
  void EmitExtras(const Extras& extras, const std::vector<std::uint64_t>& defaults, std::int64_t time,
                  const Sequence& sequence, Placer& placer, Batch& batch);
  std::string_view Text(const Event& event);
  std::uint64_t NextPosition();

  Trace& trace_;
  bool keep_text_;
  StringId no_name_, frame_mark_, flow_name_;
  std::uint64_t offset_ = 0;
  std::uint64_t position_ = 0;
  std::uint64_t typed_arguments_ = 0;
  Parts parts_;
  std::vector<Flow> flows_;
  Extras integers_, reals_;
  std::string categories_, args_, fields_, end_fields_, text_;
};

}  // namespace ludus::trace::perfetto
