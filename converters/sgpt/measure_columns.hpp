#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "libtrace/io/bytes.hpp"
#include "libtrace/model/trace.hpp"

// The measures of one record: a table of their types, a column that says which each event has, and a column of values
// for each type. They follow the columns that version 1 had, and a record with no measures has none of this.

namespace ludus::trace::sgpt {

class MeasureEncoder {
 public:
  explicit MeasureEncoder(const MeasureTypes& types) : types_(types), values_(types.size()) {}

  void Add(const Measures& measures);
  // Appends the parts to compress, which are valid as long as this is.
  void AppendParts(std::vector<std::string_view>& parts);

 private:
  const MeasureTypes& types_;
  std::string head_;
  std::string ids_;
  std::vector<std::string> values_;  // By type.
};

// Throws Undecodable.
class MeasureDecoder {
 public:
  MeasureDecoder() = default;
  // `types` must be new.
  MeasureDecoder(ByteReader bytes, MeasureTypes& types);

  // The most that all the events' measures take when they are packed.
  [[nodiscard]] std::size_t MostBytes() const { return most_bytes_; }
  // Packs the next event's measures, and returns where they end.
  char* Take(char* at, bool of_sample);
  void CheckAllTaken() const;

 private:
  struct Column {
    MeasureKind kind;
    ByteReader values;
  };

  ByteReader ids_;
  std::vector<Column> columns_;  // By type.
  std::size_t most_bytes_ = 0;
};

}  // namespace ludus::trace::sgpt
