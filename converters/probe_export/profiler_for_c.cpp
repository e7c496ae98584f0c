#include <cstdlib>
#include <cstring>

#include "converters/probe_export/boundary.hpp"
#include "ludus/probe.h"
#include "ludus/profiler.hpp"

namespace {

namespace profiler = ludus::profiler;
using ludus::trace::TextFromC;

char* TextForC(const std::optional<std::string>& text) {
  return text ? ludus::trace::CopyForC(text->data(), text->size()) : nullptr;
}

// The rows and then their names, in one block, so that one ludus_free frees all.
template <class CRow, class Row, class Convert>
CRow* RowsForC(const std::vector<Row>& rows, std::size_t* count, Convert convert) {
  *count = 0;
  if (rows.empty()) return nullptr;
  std::size_t bytes = rows.size() * sizeof(CRow);
  for (const Row& row : rows) bytes += row.Name.size() + 1;
  auto* const block = static_cast<CRow*>(std::malloc(bytes));
  if (block == nullptr) {
    ludus::trace::SetLastError("there is no memory for the result");
    return nullptr;
  }
  auto* name = reinterpret_cast<char*>(block + rows.size());
  for (const Row& row : rows) {
    block[(*count)++] = convert(name, row);
    std::memcpy(name, row.Name.c_str(), row.Name.size() + 1);
    name += row.Name.size() + 1;
  }
  return block;
}

}  // namespace

int ludus_profiler_start_capture(const char* label) { return profiler::StartCapture(TextFromC(label)); }
char* ludus_profiler_recording_hold() { return TextForC(profiler::RecordingHold()); }
char* ludus_profiler_stop_capture() { return TextForC(profiler::StopCapture()); }
int ludus_profiler_is_capturing() { return profiler::IsCapturing(); }
char* ludus_profiler_last_capture() { return TextForC(profiler::LastCapture()); }
void ludus_profiler_set_capture_folder(const char* folder) { profiler::SetCaptureFolder(TextFromC(folder)); }

ludus_profiler_stat* ludus_profiler_stats(const char* pattern, size_t* count) {
  return RowsForC<ludus_profiler_stat>(
      profiler::Stats(TextFromC(pattern)), count, [](const char* name, const auto& row) {
        return ludus_profiler_stat{name, row.Count, row.AvgMs, row.AvgFrameMs, row.MaxMs, row.IsLive};
      });
}

ludus_profiler_count* ludus_profiler_counters(const char* pattern, size_t* count) {
  return RowsForC<ludus_profiler_count>(
      profiler::Counters(TextFromC(pattern)), count, [](const char* name, const auto& row) {
        return ludus_profiler_count{name, row.Frame, row.PrevFrame, row.MaxFrame, row.Total, row.Frames};
      });
}
