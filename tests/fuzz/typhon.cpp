#include <cstring>
#include <vector>

#include "converters/typhon/container.hpp"
#include "tests/fuzz/target.hpp"

namespace ludus::fuzz {
namespace {

using trace::Load;
using trace::typhon::Block;

template <class Number>
void AddTo(std::string& bytes, std::size_t at, std::size_t amount) {
  const auto sum = static_cast<Number>(Load<Number>(&bytes[at]) + amount);
  std::memcpy(&bytes[at], &sum, sizeof sum);
}

std::string WithOneRecordChanged(const std::string& raw, Random& random) {
  constexpr std::size_t kSizeBytes = sizeof(std::uint16_t);
  std::vector<std::string> records;
  for (std::size_t at = 0; at < raw.size(); at += kSizeBytes + records.back().size())
    records.push_back(raw.substr(at + kSizeBytes, Load<std::uint16_t>(&raw[at]) - kSizeBytes));
  if (random() % 8 == 0) records.push_back(records[random() % records.size()]);
  std::string& changed = records[random() % records.size()];
  Mutate(changed);
  changed.resize(std::max(changed.size(), Block::kRecordHeadBytes - kSizeBytes));
  std::string joined;
  for (const std::string& record : records) {
    trace::AppendFixed(joined, static_cast<std::uint16_t>(kSizeBytes + record.size()));
    joined += record;
  }
  return Block::Pack(joined, static_cast<std::uint32_t>(records.size()));
}

struct Change {
  std::size_t at;
  std::size_t growth;  // It wraps.
};

// Nothing marks a block, so one is looked for at every byte.
std::optional<Change> MutateBlock(std::string& input, Random& random) {
  std::vector<std::size_t> starts;
  std::string raw;
  const auto block_at = [&](std::size_t at) {
    return std::string_view(input).substr(at, Block::SizeOf({&input[at], Block::kHeadBytes}).value_or(0));
  };
  for (std::size_t at = trace::typhon::Header::kSectionOffsetsAt; at + Block::kHeadBytes < input.size(); ++at) {
    if (!Block::Unpack(block_at(at), raw)) continue;
    starts.push_back(at);
    at += block_at(at).size() - 1;
  }
  if (starts.empty()) return std::nullopt;
  const std::size_t at = starts[random() % starts.size()];
  const std::size_t size = block_at(at).size();
  Block::Unpack(block_at(at), raw);
  const std::string block = WithOneRecordChanged(raw, random);
  input.replace(at, size, block);
  return Change{at, block.size() - size};
}

}  // namespace

void MutateTyphonFile(std::string& file, Random& random) {
  constexpr std::size_t kSections = 5;
  const std::optional<Change> change = MutateBlock(file, random);
  if (!change) return Mutate(file);
  for (std::size_t section = 0; section < kSections; ++section) {
    const std::size_t at = trace::typhon::Header::kSectionOffsetsAt + section * sizeof(std::uint64_t);
    if (at + sizeof(std::uint64_t) <= change->at && Load<std::uint64_t>(&file[at]) > change->at)
      AddTo<std::uint64_t>(file, at, change->growth);
  }
}

void MutateTyphonStream(std::string& stream, Random& random) {
  const std::optional<Change> change = MutateBlock(stream, random);
  change ? AddTo<std::uint32_t>(stream, change->at - sizeof(std::uint32_t), change->growth) : Mutate(stream);
}

}  // namespace ludus::fuzz
