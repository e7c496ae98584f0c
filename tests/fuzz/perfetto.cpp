#include <zlib.h>

#include <vector>

#include "converters/perfetto/schema.hpp"
#include "libtrace/io/bytes.hpp"
#include "tests/fuzz/target.hpp"

namespace ludus::fuzz {
namespace {

constexpr unsigned kDelimited = 2;

std::string DelimitedField(std::uint64_t number, std::string_view content) {
  std::string field;
  trace::AppendVarint(field, number << 3U | kDelimited);
  trace::AppendVarint(field, content.size());
  return field.append(content);
}

struct Field {
  std::size_t at;
  std::size_t size;
  std::uint64_t tag;
  std::string_view content;
};

// As far as the bytes are a message.
std::vector<Field> FieldsOf(std::string_view message) {
  std::vector<Field> fields;
  for (trace::ByteReader reader(message); reader.remaining() > 0;) {
    const std::size_t before = reader.remaining();
    const std::uint64_t tag = reader.Varint();
    const std::uint64_t type = tag % 8;
    const std::uint64_t number = type == 0 || type == kDelimited ? reader.Varint() : 0;
    const std::string_view content = reader.Bytes(type == kDelimited ? number : type == 1 ? 8 : type == 5 ? 4 : 0);
    if (reader.overran()) break;
    fields.push_back({message.size() - before, before - reader.remaining(), tag, content});
  }
  return fields;
}

// Goes down into one field, so that the lengths around the change can be put right.
void MutateMessage(std::string& message, Random& random) {
  const std::vector<Field> fields = FieldsOf(message);
  if (fields.empty() || random() % 16 == 0) return Mutate(message);
  const Field& field = fields[random() % fields.size()];
  std::string changed = message.substr(field.at, field.size);
  if (random() % 8 == 0) {
    message.insert(fields[random() % fields.size()].at, changed);
  } else if (field.tag % 8 == kDelimited && random() % 8 != 0) {
    MutateMessage(changed = field.content, random);
    message.replace(field.at, field.size, DelimitedField(field.tag / 8, changed));
  } else {
    Mutate(changed);
    message.replace(field.at, field.size, changed);
  }
}

}  // namespace

void MutatePerfettoPacket(std::string& file, Random& random) {
  MutateMessage(file, random);
  if (random() % 64 != 0) return;
  uLongf size = compressBound(file.size());
  std::string packed(size, '\0');
  compress(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(file.data()), file.size());
  packed.resize(size);
  using namespace trace::perfetto;
  file = DelimitedField(kPacketField, DelimitedField(PacketField::kZlibPackets, packed));
}

}  // namespace ludus::fuzz
