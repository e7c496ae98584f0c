#include "libtrace/model/stream.hpp"

namespace ludus::trace {

void Pump(Source& source, const Trace& trace, std::initializer_list<Sink*> sinks) {
  std::uint32_t begun = 0;
  const auto end_run = [&] {
    if (begun == 0) return;
    for (Sink* sink : sinks) sink->EndRun(begun - 1);
  };
  const auto begin_runs = [&](std::size_t count) {
    for (; begun < count; ++begun) {
      end_run();
      for (Sink* sink : sinks) sink->BeginRun(begun);
    }
  };
  for (Batch batch; source.Next(batch);) {
    begin_runs(std::size_t{batch.run} + 1);
    for (Sink* sink : sinks) sink->Write(batch);
  }
  begin_runs(trace.runs.size());
  end_run();
  for (Sink* sink : sinks) sink->Finish();
}

}  // namespace ludus::trace
