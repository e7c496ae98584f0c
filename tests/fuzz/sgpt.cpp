#include <vector>

#include "converters/sgpt/container.hpp"
#include "tests/fuzz/target.hpp"

namespace ludus::fuzz {

void MutateSgptRecord(std::string& file, Random& random) {
  using namespace trace::sgpt;
  std::vector<std::pair<std::size_t, RecordHeader>> records;
  for (std::size_t at = file.find(kSync); at != std::string::npos; at = file.find(kSync, at + 1)) {
    const std::optional<RecordHeader> header = RecordHeader::Decode(std::string_view(file).substr(at));
    if (!header) continue;
    // Events have the most decoding behind them.
    records.insert(records.end(), header->type == kEventRecord ? 4 : 1, {at, *header});
  }
  if (records.empty()) return Mutate(file);
  const auto& [at, header] = records[random() % records.size()];
  std::string payload = file.substr(at + kRecordHeaderBytes, header.size);
  try {
    std::string plain;
    Decompress(payload, plain);
    // Columns state their lengths, so most changes must leave those alone.
    const std::string before = plain;
    do {
      Mutate(plain = before);
    } while (plain.size() != before.size() && random() % 8 != 0);
    payload = Compress({&plain, 1});
  } catch (const Undecodable&) {
    Mutate(payload);
  }
  file.replace(at, kRecordHeaderBytes + header.size, EncodeRecord(header.type, payload));
}

}  // namespace ludus::fuzz
