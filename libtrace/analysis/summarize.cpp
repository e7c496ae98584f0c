#include "libtrace/analysis/summarize.hpp"

#include "libtrace/analysis/summarizer.hpp"

namespace ludus::trace {

Summary Summarize(Source& source, Trace& trace, const GroupBy& by) {
  SummaryOptions options;
  options.by = by;
  Summarizer summarizer(trace, options);
  Pump(source, trace, {&summarizer});
  return summarizer.Result();
}

}  // namespace ludus::trace
