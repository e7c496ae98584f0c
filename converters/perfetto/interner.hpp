#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include <protozero/pbf_writer.hpp>

#include "converters/perfetto/schema.hpp"
#include "libtrace/model/trace.hpp"

namespace ludus::trace::perfetto {

inline protozero::data_view Viewed(std::string_view text) { return {text.data(), text.size()}; }

// Gives names and stacks their iids, and gathers the entries that the next packet must carry.
class Interner {
 public:
  explicit Interner(const Trace& trace) : trace_(trace) {}

  std::uint64_t Name(Table table, StringId name);
  std::uint64_t Text(Table table, std::string_view text);
  std::uint64_t Stack(StackId stack);

  // An InternedData message, which the caller empties.
  std::string& fresh() { return fresh_; }
  // Forgets every iid, as the reader of a packet that clears the state does.
  void Clear();
  [[nodiscard]] std::uint64_t cut_stacks() const { return cut_stacks_; }

 private:
  // The fields that tell two entries of a table apart.
  struct Key {
    Table table;
    std::array<std::uint32_t, 4> parts;
    bool operator==(const Key&) const = default;
  };

  // `write` adds the entry's other fields, if it is new.
  template <class Write>
  std::uint64_t Intern(const Key& key, Write write);
  std::uint64_t Frame(const StackFrame& frame);

  const Trace& trace_;
  DenseIndex<Key> iids_;
  StringTable texts_;
  std::string fresh_;
  std::uint64_t cut_stacks_ = 0;
};

// Writes a list of JSON members as an event's debug annotations.
void WriteAnnotations(protozero::pbf_writer& event, std::string_view members, Interner& interner);

}  // namespace ludus::trace::perfetto
