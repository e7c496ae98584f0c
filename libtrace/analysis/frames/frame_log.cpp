#include "libtrace/analysis/frames/frame_log.hpp"

#include <algorithm>

#include "libtrace/io/bytes.hpp"

namespace ludus::trace {
namespace {

Frame Decode(const Event& event, std::string_view bytes) {
  ByteReader reader(bytes);
  const auto time = [&] { return static_cast<std::int64_t>(reader.Varint()); };
  const auto id = [&] { return static_cast<std::uint32_t>(reader.Varint()); };
  Frame frame{{static_cast<std::uint64_t>(event.time), id(), TrackId{id()}, StringId{id()}, reader.Varint(), time(),
               time(), true}};
  if (frame.duration < 0) frame.duration.reset();
  frame.work.resize(reader.Varint());
  for (Frame::Work& work : frame.work) work = {id(), reader.Varint(), time(), time()};
  std::ranges::sort(frame.work, {}, &Frame::Work::group);
  while (reader.remaining() > 0) {
    Number& amount = frame.gauges[reader.Varint()];
    amount = {reader.Varint(), static_cast<NumberType>(reader.Varint())};
  }
  return frame;
}

}  // namespace

void FrameLog::Add(const Frame& frame) {
  std::string bytes;
  const auto put = [&](auto... values) { (AppendVarint(bytes, static_cast<std::uint64_t>(values)), ...); };
  put(frame.run, frame.process, frame.origin, frame.index, frame.begin, frame.duration.value_or(-1), frame.work.size());
  for (const Frame::Work& work : frame.work) put(work.group, work.count, work.total_ns, work.self_ns);
  frame.gauges.ForEach([&](std::uint64_t series, Number amount) { put(series, amount.bits, amount.type); });
  sorter_.Add({.time = static_cast<std::int64_t>(frame.sequence)}, bytes);
}

void FrameLog::ForEach(const std::function<void(const Frame&)>& visit) {
  for (Batch batch; sorter_.Next(batch);) {
    for (const Event& event : batch.events) visit(Decode(event, batch.TextOf(event)));
  }
}

}  // namespace ludus::trace
