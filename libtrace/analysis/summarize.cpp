#include "libtrace/analysis/summarize.hpp"

#include "libtrace/analysis/summarizer.hpp"
#include "libtrace/model/measure_arguments.hpp"

namespace ludus::trace {

Summary Summarize(Source& source, Trace& trace, const GroupBy& by) {
  SummaryOptions options;
  options.by = by;
  Summarizer summarizer(trace, options);
  MeasureLifter typed(source, trace, false);
  Pump(typed, trace, {&summarizer});
  return summarizer.Result();
}

}  // namespace ludus::trace
