#include "libtrace/analysis/frames/frame_log.hpp"

#include <algorithm>

#include "libtrace/io/bytes.hpp"

namespace ludus::trace {

void FrameLog::Add(const Frame& frame) {
  std::string bytes;
  const auto put = [&](auto... values) { (AppendVarint(bytes, static_cast<std::uint64_t>(values)), ...); };
  put(frame.run, frame.process, frame.origin, frame.index, frame.begin, frame.duration.value_or(-1), frame.work.size());
  for (const Frame::Work& work : frame.work) put(work.group, work.count, work.total_ns, work.self_ns);
  frame.gauges.ForEach([&](std::uint64_t series, Number amount) { put(series, amount.bits, amount.type); });
  entries_.push_back({frame.sequence, file_.size(), bytes.size()});
  file_.Append(bytes);
}

void FrameLog::ForEach(const std::function<void(const Frame&)>& visit) {
  std::sort(entries_.begin(), entries_.end(),
            [](const Entry& first, const Entry& second) { return first.sequence < second.sequence; });
  std::string bytes;
  for (const Entry& entry : entries_) {
    bytes.resize(entry.size);
    file_.ReadAt(entry.offset, bytes.data(), bytes.size());
    ByteReader reader(bytes);
    const auto time = [&] { return static_cast<std::int64_t>(reader.Varint()); };
    const auto id = [&] { return static_cast<std::uint32_t>(reader.Varint()); };
    Frame frame{{entry.sequence, id(), TrackId{id()}, StringId{id()}, reader.Varint(), time(), time(), true}};
    if (frame.duration < 0) frame.duration.reset();
    frame.work.resize(reader.Varint());
    for (Frame::Work& work : frame.work) work = {id(), reader.Varint(), time(), time()};
    std::ranges::sort(frame.work, {}, &Frame::Work::group);
    while (reader.remaining() > 0) {
      Number& amount = frame.gauges[reader.Varint()];
      amount = {reader.Varint(), static_cast<NumberType>(reader.Varint())};
    }
    visit(frame);
  }
}

}  // namespace ludus::trace
