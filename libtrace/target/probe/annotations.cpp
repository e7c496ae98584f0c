#include "ludus/profiling/annotations.hpp"

#include "libtrace/target/probe/fibers.hpp"
#include "libtrace/target/probe/registry.hpp"

namespace ludus::probe {
namespace {

// More would be a log, which must not use up the registry.
constexpr std::uint32_t kMostAppInfo = 256;
constinit std::atomic<std::uint32_t> app_info_given{0};

template <class Kind>
void WriteText(const Writer& writer, RecordType type, std::uint32_t id, Kind kind, std::string_view whole, Word value) {
  const std::string_view text(whole.data(), std::min(whole.size(), InlineText::kLongest));
  const std::size_t words = InlineText::WordsFor(text.size());
  Word* const payload = writer.TryStart(type, id, words);
  if (payload == nullptr) return;
  PutText(payload, value, static_cast<std::uint32_t>(kind), text);
  writer.Commit(words);
}

}  // namespace
}  // namespace ludus::probe

namespace ludus::profiling {
inline namespace v1 {

void detail::NoteSpan(std::uint32_t site_id, SpanNote note, std::string_view text, std::uint64_t value) noexcept {
  const probe::Writer writer;
  if (!writer || !IsOnItsLane(writer)) return;
  if (writer->in_fiber == 0 && writer->dropped_depth > 0)
    return CountDropped(&writer.thread(), writer->span_drop_cause);
  probe::WriteText(writer, probe::RecordType::kNote, site_id, note, text, value);
}

void detail::RecordMessage(MessageSeverity severity, std::string_view text) noexcept {
  if (const probe::Writer writer; writer && IsOnItsLane(writer))
    probe::WriteText(writer, probe::RecordType::kMessage, 0, severity, text, 0);
}

void detail::MarkInterval(IntervalEdge edge, std::string_view name, std::uint64_t section) noexcept {
  if (const probe::Writer writer; writer)
    probe::WriteText(writer, probe::RecordType::kInterval, 0, edge, name, section);
}

void detail::Plot(std::string_view name, std::uint64_t bits, bool is_real) noexcept {
  const probe::Writer writer;
  probe::Word* const payload =
      writer ? writer.TryStart(probe::RecordType::kPlot, probe::PassingTextId(name), 2) : nullptr;
  if (payload == nullptr) return;
  payload[0] = bits;
  payload[1] = is_real ? 1 : 0;
  writer.Commit(2);
}

void detail::SetPlotUnit(std::string_view name, std::string_view unit) noexcept {
  probe::Define({.kind = probe::DefinitionKind::kPlotUnit, .name = name, .detail = unit, .gives_way = true});
}

void detail::AddAppInfo(std::string_view text) noexcept {
  if (probe::app_info_given.load() >= probe::kMostAppInfo) return RecordMessage(MessageSeverity::kInfo, text);
  ++probe::app_info_given;
  probe::Define({.kind = probe::DefinitionKind::kAppInfo, .name = text});
}

}  // namespace v1
}  // namespace ludus::profiling
