#pragma once

#include <map>
#include <string>
#include <vector>

#include "libtrace/gate/run_metrics.hpp"
#include "libtrace/order/nester.hpp"

// A benchmark does the same work in the same call of every run. So a call that takes far longer than it does in other
// runs was disturbed by the machine, and says nothing of the program.

namespace ludus::trace {

// Notes the self time of each call in one run: CPU time where the span has it, and otherwise wall time.
class CallTimer {
 public:
  explicit CallTimer(const Trace& trace) : trace_(trace), nester_(trace, nullptr, *this) {}

  // The batches must be in time order.
  void Write(const Batch& batch);
  [[nodiscard]] std::map<std::string, CallTimes> Take();

 private:
  friend class Nester<CallTimer>;

  struct State {
    std::uint32_t span;
    std::uint64_t call;
    bool is_cpu_time;
  };
  struct Span {
    CallTimes times{};
    std::uint64_t calls = 0;
  };

  void Open(const Event& span, const State* parent, std::uint32_t lane, State& state);
  static void Close(const State& /*state*/, std::int64_t /*self_ns*/) {}

  const Trace& trace_;
  const Batch* batch_ = nullptr;
  Nester<CallTimer> nester_;
  DenseIndex<std::uint64_t> names_;
  std::vector<Span> spans_;  // By the index of the name.
};

// For each run, the share of the span's time that would be left had no call been disturbed. The runs are the base's and
// then the head's, in pairs. Empty unless every run timed the span's calls by the same clock.
std::vector<double> UndisturbedShares(const std::vector<const RunMetrics*>& runs, const std::string& span);

}  // namespace ludus::trace
