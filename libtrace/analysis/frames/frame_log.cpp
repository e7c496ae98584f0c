#include "libtrace/analysis/frames/frame_log.hpp"

#include <algorithm>

#include "libtrace/io/bytes.hpp"

namespace ludus::trace {

void FrameLog::Add(const Frame& frame) {
  std::string bytes;
  const auto put = [&](auto... values) { (AppendVarint(bytes, static_cast<std::uint64_t>(values)), ...); };
  put(frame.run, frame.process, frame.index, frame.begin, frame.duration.value_or(-1), frame.work.size());
  frame.work.ForEach(
      [&](std::uint64_t group, const Frame::Work& work) { put(group, work.count, work.total_ns, work.self_ns); });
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
    Frame frame{entry.sequence,
                static_cast<std::uint32_t>(reader.Varint()),
                static_cast<TrackId>(reader.Varint()),
                reader.Varint(),
                time(),
                time(),
                {},
                {}};
    if (frame.duration < 0) frame.duration.reset();
    for (std::uint64_t count = reader.Varint(); count > 0; --count) {
      const auto group = static_cast<std::uint32_t>(reader.Varint());
      const Frame::Work work{reader.Varint(), time(), time()};
      frame.work.Note(group, work.count, work.total_ns, work.self_ns);
    }
    frame.work.SortByGroup();
    while (reader.remaining() > 0) {
      Number& amount = frame.gauges[reader.Varint()];
      amount = {reader.Varint(), static_cast<NumberType>(reader.Varint())};
    }
    visit(frame);
  }
}

}  // namespace ludus::trace
