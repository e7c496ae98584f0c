#include "libtrace/report/summary_tables.hpp"

namespace ludus::trace {

Table TabulateBenchmarks(const Summary& summary, std::size_t most_rows) {
  using Time = BenchmarkRow::Time;
  TableOf table(summary.benchmarks);
  table.section.title = "Benchmarks, with the median time of one iteration";
  table.Add("name", &BenchmarkRow::name).Show(kLastPlace, "name");
  table.Add("wall_ns", &BenchmarkRow::wall, &Time::median_ns).Show(1, "wall", "ns");
  table.Add("cpu_ns", &BenchmarkRow::cpu, &Time::median_ns).Show(2, "cpu", "ns");
  table.Add("min_wall_ns", &BenchmarkRow::wall, &Time::min_ns).Show(3, "fastest", "ns").Droppable(1);
  table.Add("max_wall_ns", &BenchmarkRow::wall, &Time::max_ns).Show(4, "slowest", "ns").Droppable(1);
  table.Add("repetitions", &BenchmarkRow::wall, &Time::count).Show(5, "repetitions").Droppable(2);
  table.Add("iterations", &BenchmarkRow::iterations).Show(6, "iterations").Droppable(3);
  table.Limit(most_rows);
  return table;
}

}  // namespace ludus::trace
