#include "libtrace/target/probe/fibers.hpp"

#include "ludus/profiling/fibers.hpp"

namespace ludus::probe {
namespace {

constinit std::atomic<Word> fiber_halves_dropped{0};

// Its room was set aside on entering.
void WriteLeave(const Writer& writer) {
  if (!writer->fiber.entered) return;
  writer->fiber.entered = false;
  --writer->depth;
  writer->room += writer->EndWords();
  if (writer->readings > 0) writer->meter.ReadAtEnd(writer->cursor + kHeadWords);
  writer.Start(RecordType::kFiberLeave, 0, writer->readings);
  writer.Commit(writer->readings);
}

bool HasRoomForHalf(const Writer& writer, std::size_t payload_words) {
  if (AnnounceFiber(writer) && writer.HasRoom(kHeadWords + payload_words)) return true;
  writer->fiber.lost_span = true;
  ++fiber_halves_dropped;
  CountDropped(&writer.thread(), writer->drop_cause);
  return false;
}

void SwitchTo(bool is_fiber, const void* key, std::string_view name) {
  Thread* const thread = is_fiber ? CurrentThread() : this_thread;
  if (thread == nullptr) return;
  const Writer writer;
  if (writer) WriteLeave(writer);
  RunningFiber& fiber = thread->fiber;
  fiber.key = reinterpret_cast<std::uintptr_t>(key);
  fiber.name_size = static_cast<std::uint8_t>(std::min(name.size(), fiber.name.size()));
  std::copy_n(name.data(), fiber.name_size, fiber.name.data());
  thread->in_fiber = is_fiber ? 1 : 0;
  if (writer && is_fiber) IsOnItsLane(writer);
}

}  // namespace

bool AnnounceFiber(const Writer& writer) {
  RunningFiber& fiber = writer->fiber;
  if (fiber.entered && !fiber.lost_span) return true;
  WriteLeave(writer);
  const std::size_t words = InlineText::WordsFor(fiber.name_size) + 1 + writer->readings;
  if (!writer.HasRoom(kHeadWords + words + writer->EndWords())) return false;
  fiber.entered = true;
  fiber.lost_span = false;
  ++writer->depth;
  writer->room -= writer->EndWords();
  Word* const rest =
      PutText(writer.Start(RecordType::kFiberEnter, 0, words), fiber.key, 0, {fiber.name.data(), fiber.name_size});
  rest[0] = fiber_halves_dropped.load();
  if (writer->readings > 0) writer->meter.ReadAtBegin(rest + 1);
  writer.Commit(words);
  return true;
}

void BeginInFiber(const Writer& writer, std::uint32_t id) {
  const std::size_t words =
      writer->caller == 0 && writer->readings == 0 ? 0 : 1 + std::max<std::size_t>(writer->readings, 1);
  if (!HasRoomForHalf(writer, words)) return;
  Word* const details = writer.Start(RecordType::kBegin, id, words);
  if (words > 0) {
    details[0] = writer->caller;
    writer->meter.ReadAtBegin(details + 1);
  }
  writer.Commit(words);
}

void EndInFiber(const Writer& writer, std::uint32_t id) {
  if (!HasRoomForHalf(writer, writer->readings)) return;
  if (writer->readings > 0) writer->meter.ReadAtEnd(writer->cursor + kHeadWords);
  writer.Start(RecordType::kEnd, id, writer->readings);
  writer.Commit(writer->readings);
}

}  // namespace ludus::probe

namespace ludus::profiling {
inline namespace v1 {

void EnterFiber(const void* fiber, std::string_view name) noexcept { probe::SwitchTo(true, fiber, name); }
void LeaveFiber() noexcept { probe::SwitchTo(false, nullptr, {}); }

}  // namespace v1
}  // namespace ludus::profiling
