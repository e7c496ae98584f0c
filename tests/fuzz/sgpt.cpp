#include <vector>

#include "converters/sgpt/compressor.hpp"
#include "converters/sgpt/container.hpp"
#include "libtrace/base/error.hpp"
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
    // The text of events is in a second frame.
    const std::size_t first = FirstFrame(payload).size();
    const bool second = first < payload.size() && random() % 4 == 0;
    const std::string frame = second ? payload.substr(first) : payload.substr(0, first);
    std::string before;
    Decompress(frame, before);
    // Columns state their lengths, so most changes must leave those alone.
    std::string plain;
    do {
      Mutate(plain = before);
    } while (plain.size() != before.size() && random() % 8 != 0);
    payload.replace(second ? first : 0, frame.size(), Compressor().Compress(plain));
  } catch (const trace::Error&) {
    return;
  } catch (const Undecodable&) {
    Mutate(payload);
  }
  file.replace(at, kRecordHeaderBytes + header.size, EncodeRecord(header.type, payload));
}

}  // namespace ludus::fuzz
