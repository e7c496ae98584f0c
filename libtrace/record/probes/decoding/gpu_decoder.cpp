#include "libtrace/record/probes/decoding/gpu_decoder.hpp"

#include <cstring>

#include "libtrace/base/error.hpp"
#include "libtrace/model/measure_arguments.hpp"

namespace ludus::trace {
namespace {

using probe::Word;

constexpr Word kLongestNs = Word{1} << 60U;
constexpr std::array<std::string_view, 7> kCountNames{
    "dispatch_count", "indirect_dispatch_count", "draw_count", "indirect_draw_count", "vertex_count",
    "index_count",    "instance_count"};

}  // namespace

class GpuDecoder::Cursor {
 public:
  explicit Cursor(std::span<const Word> words) : words_(words) {}

  template <class Part>
  Part Take() {
    if (words_.size() < probe::kWordsIn<Part>) throw Error("the record is too short");
    Part part;
    std::memcpy(&part, words_.data(), sizeof part);
    words_ = words_.subspan(probe::kWordsIn<Part>);
    return part;
  }

 private:
  std::span<const Word> words_;
};

std::string_view GpuDecoder::TextOf(Word id) const {
  return id == 0 ? "" : process_.run.trace.strings[process_.names.Find(static_cast<std::uint32_t>(id)).text];
}

// A calibration's error may put a pass just before the run.
std::int64_t GpuDecoder::TimeOf(Word monotonic_ns) const {
  if (monotonic_ns > kLongestNs) throw Error("a time is out of range");
  const std::int64_t base_ns = process_.run.run().base_ns + process_.clock_ahead_ns;
  return std::max<std::int64_t>(static_cast<std::int64_t>(monotonic_ns) - base_ns, 0);
}

GpuTimeline::Pass GpuDecoder::TakePass(Cursor& cursor, bool calibrated) const {
  const auto record = cursor.Take<probe::GpuPassRecord>();
  GpuTimeline::Pass pass{TextOf(record.label), record.is_compute != 0 ? "compute" : "render"};
  if (static_cast<Word>(record.duration_ns) > kLongestNs) throw Error("a duration is out of range");
  if (record.is_timed != 0) pass.duration = record.duration_ns;
  if (record.is_timed != 0 && calibrated) pass.begin = TimeOf(record.begin_ns);
  JsonWriter json;
  json.Field("query_set_id", record.query_set);
  if (record.graph_pass != probe::kNoGraphPass) json.Field("graph_pass_id", record.graph_pass);
  if (record.has_work != 0) {
    const auto work = cursor.Take<probe::GpuWorkRecord>();
    for (std::size_t index = 0; index < kCountNames.size(); ++index) {
      const MeasureId type = process_.run.trace.measures.Intern(MeasureKind::kWork, kCountNames[index], "count");
      pass.work.push_back({MeasureKind::kWork, type, static_cast<std::int64_t>(work.counts[index])});
    }
    if (work.pipeline != 0 || work.workgroup_size[0] != 0) {
      json.Key(kWorkArgument).Object([&] {
        if (work.pipeline != 0) json.Field("pipeline", TextOf(work.pipeline));
        if (work.workgroup_size[0] != 0)
          json.Field("workgroup_size", std::vector(work.workgroup_size.begin(), work.workgroup_size.end()));
      });
    }
  }
  pass.arguments = json.Take();
  return pass;
}

std::string GpuDecoder::TakeGraph(Cursor& cursor, const probe::GpuFrameHead& head) const {
  if (head.resource_count == 0 && head.node_count == 0) return {};
  JsonWriter json;
  const auto write_list = [&](std::string_view key, std::uint32_t count, auto write_item) {
    json.Key(key).Open('[');
    while (count-- > 0) write_item();
    json.Close(']');
  };
  const auto write_index = [&] { json.Value(cursor.Take<Word>()); };
  json.Open('{');
  write_list("resources", head.resource_count, [&] {
    const auto resource = cursor.Take<probe::GpuResourceRecord>();
    json.Object([&] { json.Field("name", TextOf(resource.name)).Field("bytes", resource.bytes); });
  });
  write_list("passes", head.node_count, [&] {
    const auto node = cursor.Take<probe::GpuNodeRecord>();
    json.Open('{').Field("name", TextOf(node.name));
    write_list("reads", node.read_count, write_index);
    write_list("writes", node.write_count, write_index);
    json.Close('}');
  });
  return json.Close('}').Take();
}

bool GpuDecoder::Add(std::span<const Word> payload, bool has_frame_marks, Batch& batch) {
  try {
    Cursor cursor(payload);
    const auto head = cursor.Take<probe::GpuFrameHead>();
    GpuTimeline::Frame frame{head.frame, TimeOf(static_cast<Word>(head.submission_ns))};
    while (frame.passes.size() < head.pass_count) frame.passes.push_back(TakePass(cursor, head.calibrated != 0));
    const std::string graph = TakeGraph(cursor, head);
    frame.graph = graph;
    if (!timeline_) timeline_.emplace(process_.run.trace, process_.Track(), !has_frame_marks);
    timeline_->Add(frame, 0, batch);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace ludus::trace
