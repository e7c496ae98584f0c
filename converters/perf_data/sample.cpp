#include "converters/perf_data/sample.hpp"

#include <bit>

namespace ludus::trace::perf_data {
namespace {

Sample::Counts ReadCounts(ByteReader& fields, std::uint64_t format) {
  const std::size_t times = std::popcount(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
  const std::size_t width = 1 + std::popcount(format & (PERF_FORMAT_ID | kFormatLost));
  const bool has_id = (format & PERF_FORMAT_ID) != 0;
  if ((format & PERF_FORMAT_GROUP) == 0)
    return {Words(fields, 1, width + times), width + times, has_id ? 1 + times : 0};
  const auto members = fields.Read<std::uint64_t>();
  fields.Bytes(times * sizeof(std::uint64_t));
  return {Words(fields, members, width), width, has_id ? 1U : 0U};
}

}  // namespace

// The fields come in the order that linux/perf_event.h gives. None after the user's stack is needed.
std::optional<Sample> ParseSample(const Record& record, const SampledEvent& event, bool has_branch_counters) {
  const perf_event_attr& attr = event.attr;
  ByteReader fields = record.fields();
  const auto word = [&] { return fields.Read<std::uint64_t>(); };
  const auto skip = [&](std::uint64_t which) {
    fields.Bytes(std::popcount(attr.sample_type & which) * sizeof(std::uint64_t));
  };
  Sample sample{.mode = record.mode(), .period = attr.freq != 0 || attr.sample_period == 0 ? 1 : attr.sample_period};
  skip(PERF_SAMPLE_IDENTIFIER);
  if (event.Has(PERF_SAMPLE_IP)) sample.address = word();
  if (event.Has(PERF_SAMPLE_TID)) {
    sample.pid = fields.Read<int>();
    sample.tid = fields.Read<int>();
  }
  if (event.Has(PERF_SAMPLE_TIME)) sample.time = word();
  skip(PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
  if (event.Has(PERF_SAMPLE_PERIOD)) sample.period = word();
  if (event.Has(PERF_SAMPLE_READ)) sample.counts = ReadCounts(fields, attr.read_format);
  if (event.Has(PERF_SAMPLE_CALLCHAIN)) sample.chain = Words(fields, word());
  if (event.Has(PERF_SAMPLE_RAW)) fields.Bytes(fields.Read<std::uint32_t>());
  if (event.Has(PERF_SAMPLE_BRANCH_STACK)) {
    const std::uint64_t count = word();
    if ((attr.branch_sample_type & kBranchIndex) != 0) word();
    sample.branches = Words(fields, count, Sample::kWordsInBranch);
    if (has_branch_counters && event.stacks() == StackKind::kDwarf) fields.Bytes(count * sizeof(std::uint64_t));
  }
  if (event.stacks() == StackKind::kDwarf) {
    sample.registers_abi = word();
    if (sample.registers_abi > PERF_SAMPLE_REGS_ABI_64) return std::nullopt;
    if (sample.registers_abi != PERF_SAMPLE_REGS_ABI_NONE)
      sample.registers = Words(fields, std::popcount(attr.sample_regs_user));
    const std::string_view room = fields.Bytes(word());
    sample.stack = room.substr(0, room.empty() ? 0 : word());
  }
  return fields.overran() ? std::nullopt : std::optional(sample);
}

}  // namespace ludus::trace::perf_data
