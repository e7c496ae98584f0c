#include "libtrace/gate/call_times.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "libtrace/model/benchmarks.hpp"
#include "libtrace/model/gpu.hpp"
#include "libtrace/model/tasks.hpp"

namespace ludus::trace {
namespace {

constexpr std::size_t kMostEntries = 512;
// A call was disturbed if it took this many times its usual time, which is the lower quintile over its side's runs.
constexpr double kDisturbed = 1.5;

void JoinNeighbours(CallTimes& times) {
  std::vector<float> joined((times.ns.size() + 1) / 2);
  for (std::size_t entry = 0; entry < times.ns.size(); ++entry) joined[entry / 2] += times.ns[entry];
  times.ns = std::move(joined);
  times.calls_per_entry *= 2;
}

std::vector<float> UsualTimes(std::span<const CallTimes> runs) {
  std::vector<float> usual(runs.front().ns.size());
  std::vector<float> column(runs.size());
  for (std::size_t entry = 0; entry < usual.size(); ++entry) {
    std::ranges::transform(runs, column.begin(), [&](const CallTimes& run) { return run.ns[entry]; });
    const auto quintile = column.begin() + std::ssize(column) / 5;
    std::ranges::nth_element(column, quintile);
    usual[entry] = *quintile;
  }
  return usual;
}

double TimeInAll(const std::vector<float>& times) { return std::accumulate(times.begin(), times.end(), 0.0); }

}  // namespace

void CallTimer::Write(const Batch& batch) {
  batch_ = &batch;
  for (const Event& event : batch.events) {
    if (event.kind == Kind::kSpan && !IsGpuPass(event, trace_) && !IsAboutTask(event, trace_) &&
        !IsBenchmarkResult(event, trace_))
      nester_.Add(event);
  }
}

void CallTimer::Open(const Event& span, const State* parent, std::uint32_t /*lane*/, State& state) {
  const std::optional<std::int64_t> cpu_ns = Measures(batch_->TextOf(span)).Find(MeasureId::kCpuTime);
  const std::uint32_t index = names_.Intern(Index(span.name)).index;
  Span& known = GrowTo(spans_, index);
  state = {index, known.calls++, cpu_ns.has_value()};
  known.times.is_cpu_time |= state.is_cpu_time;
  if (state.call == kMostEntries * known.times.calls_per_entry) JoinNeighbours(known.times);
  const auto entry_of = [&](const State& call) -> float& {
    CallTimes& times = spans_[call.span].times;
    return GrowTo(times.ns, call.call >> static_cast<unsigned>(std::countr_zero(times.calls_per_entry)));
  };
  entry_of(state) += static_cast<float>(cpu_ns.value_or(span.value));
  if (parent != nullptr && (state.is_cpu_time || !parent->is_cpu_time))
    entry_of(*parent) -= static_cast<float>(parent->is_cpu_time ? cpu_ns.value_or(0) : span.value);
}

std::map<std::string, CallTimes> CallTimer::Take() {
  std::map<std::string, CallTimes> all;
  for (std::size_t index = 0; index < spans_.size(); ++index) {
    CallTimes& times = spans_[index].times;
    for (float& time : times.ns) time = std::max(time, 0.F);
    all.emplace(trace_.strings[static_cast<StringId>(names_.keys()[index])], std::move(times));
  }
  return all;
}

std::vector<double> UndisturbedShares(const std::vector<const RunMetrics*>& runs, const std::string& span) {
  std::vector<CallTimes> times;
  for (const RunMetrics* run : runs) {
    const auto found = run->call_times.find(span);
    if (found == run->call_times.end()) return {};
    if (times.emplace_back(found->second).is_cpu_time != times.front().is_cpu_time) return {};
  }
  const std::uint64_t calls_per_entry =
      std::ranges::max_element(times, {}, &CallTimes::calls_per_entry)->calls_per_entry;
  std::size_t entries = 0;
  for (CallTimes& run : times) {
    while (run.calls_per_entry < calls_per_entry) JoinNeighbours(run);
    entries = std::max(entries, run.ns.size());
  }
  for (CallTimes& run : times) run.ns.resize(entries);

  const std::size_t pairs = runs.size() / 2;
  const std::vector<float> usual_base = UsualTimes(std::span(times).first(pairs));
  const std::vector<float> usual_head = UsualTimes(std::span(times).last(pairs));
  const double usual_in_all = TimeInAll(usual_base) + TimeInAll(usual_head);
  std::vector<double> shares(runs.size(), 1);
  for (std::size_t pair = 0; pair < pairs; ++pair) {
    const std::vector<float>& base = times[pair].ns;
    const std::vector<float>& head = times[pairs + pair].ns;
    // A disturbed call is left out on both sides. Replacing it by its usual time would hide the noise between runs.
    double base_kept = 0;
    double head_kept = 0;
    double usual_kept = 0;
    for (std::size_t entry = 0; entry < entries; ++entry) {
      // One limit serves both sides. With a limit each, the chance difference between the two would bias every pair.
      if (std::max(base[entry], head[entry]) > kDisturbed * std::max(usual_base[entry], usual_head[entry])) continue;
      base_kept += base[entry];
      head_kept += head[entry];
      usual_kept += usual_base[entry] + usual_head[entry];
    }
    if (base_kept == 0 || head_kept == 0) continue;
    shares[pair] = base_kept * usual_in_all / usual_kept / TimeInAll(base);
    shares[pairs + pair] = head_kept * usual_in_all / usual_kept / TimeInAll(head);
  }
  return shares;
}

}  // namespace ludus::trace
