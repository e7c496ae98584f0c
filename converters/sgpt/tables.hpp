#pragma once

#include <string>

#include "libtrace/io/bytes.hpp"
#include "libtrace/model/trace.hpp"

// The names, tracks and stacks that one record uses: a whole, small Trace.

namespace ludus::trace::sgpt {

void EncodeTables(const Trace& tables, std::string& out);

// Reads references into a record's tables, checking each. Throws Undecodable.
class TableReader {
 public:
  // Fills `tables`, which must be new.
  TableReader(ByteReader& reader, Trace& tables);

  StringId String() { return StringId{Below(tables_.strings.size())}; }
  TrackId Track() { return TrackId{Below(tables_.TrackCount())}; }
  std::uint32_t Below(std::uint64_t bound);

 private:
  void ReadTrack();
  void ReadStack();

  ByteReader& reader_;
  Trace& tables_;
};

// Whether the text is a list of JSON members as the model keeps them.
bool IsMemberList(std::string_view text);

}  // namespace ludus::trace::sgpt
