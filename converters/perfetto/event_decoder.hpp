#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "converters/perfetto/legacy_event.hpp"
#include "converters/perfetto/message.hpp"
#include "converters/perfetto/placer.hpp"
#include "converters/perfetto/sequence.hpp"

namespace ludus::trace::perfetto {

// Makes events of the model from TrackEvents: Parse, and then Emit. Both throw Malformed.
class EventDecoder {
 public:
  EventDecoder(Trace& trace, bool keep_text);

  // `own` is what its packet carries for it in our own field.
  void Parse(std::string_view bytes, std::optional<std::string_view> own, Sequence& sequence, std::uint64_t offset);
  // Old producers give the time in the event.
  [[nodiscard]] std::optional<std::int64_t> microseconds() const { return parts_.microseconds; }
  // Whether losing the event would leave a span without its other half.
  [[nodiscard]] bool BeginsOrEnds() const;
  void Emit(std::int64_t time, Sequence& sequence, Placer& placer, Batch& batch);

  // Ends the sequence's open spans as unfinished, so that no later end is taken for one that was lost.
  void Abandon(Sequence& sequence, std::uint64_t offset, Batch& batch);
  void ForgetTotals(Sequence& sequence);

  // How many events had arguments in messages of their producer's own.
  [[nodiscard]] std::uint64_t typed_arguments() const { return typed_arguments_; }

 private:
  struct Parts {
    std::uint64_t type = EventType::kLegacy;
    std::optional<std::uint64_t> track{};
    std::uint64_t name_iid = 0;
    StringId name{};
    StringId category{};
    StackId stack{};
    std::optional<Number> value{};
    std::optional<std::int64_t> microseconds{};
    std::optional<double> weight{};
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

  void ParseField(const Message& field, Sequence& sequence);
  template <class Read>
  void ReadOrLeaveOut(Read read);
  void ParseReading(const Message& field, Sequence::Totals& totals);
  void ParseList(const Message& field);
  void AddCategory(StringId category);
  StackId InlineStack(std::string_view callstack);

  std::uint32_t TrackOf(const Sequence& sequence, TrackTable& tracks) const;
  void EmitOwn(Event& event, Placer& placer, std::uint32_t number, Batch& batch);
  bool ApplyOwn(Event& event, const TrackTable& tracks);
  bool ApplyType(Event& event) const;
  bool NameTask(TrackTable& tracks, std::uint32_t number);
  void EmitExtras(const Extras& extras, const std::vector<std::uint64_t>& defaults, std::int64_t time,
                  Sequence& sequence, Placer& placer, Batch& batch);
  Number AddToTotal(Number step, Sequence& sequence, TrackTable& tracks, std::uint32_t number);
  std::string_view Text(const Event& event);
  std::uint64_t NextPosition();

  Trace& trace_;
  bool keep_text_;
  StringId no_name_, frame_mark_, flow_name_;
  std::uint64_t offset_ = 0;
  std::uint64_t position_ = 0;
  std::uint64_t typed_arguments_ = 0;
  std::size_t total_count_ = 0;  // Of all sequences.
  Parts parts_;
  LegacyEvent legacy_;
  std::vector<Flow> flows_;
  Extras integers_, reals_;
  std::string categories_, args_, fields_, end_fields_, text_;
};

}  // namespace ludus::trace::perfetto
