#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

#include <protozero/pbf_reader.hpp>

#include "libtrace/io/bytes.hpp"

namespace ludus::trace::protobuf {

// A message that cannot be used. Its reader steps over it.
struct Malformed {
  const char* cause;
};

inline void Expect(bool condition, const char* otherwise) {
  if (!condition) [[unlikely]] {
    throw Malformed{otherwise};
  }
}

// The fields of an untrusted message, one by one. protozero only asserts a field's wire type, so that is checked here.
class Message {
 public:
  explicit Message(std::string_view bytes) : reader_(bytes.data(), bytes.size()) {}

  bool Next() {
    try {
      if (!reader_.next()) return false;
      field_ = reader_.tag();  // Which it forgets when the value is taken.
      switch (reader_.wire_type()) {
        case Wire::varint: number_ = reader_.get_uint64(); break;
        case Wire::fixed64: number_ = reader_.get_fixed64(); break;
        case Wire::fixed32: number_ = reader_.get_fixed32(); break;
        default: bytes_ = reader_.get_view();
      }
      return true;
    } catch (const protozero::exception&) {
      throw Malformed{"bytes that are no protobuf message"};
    }
  }

  [[nodiscard]] std::uint32_t field() const { return field_; }
  [[nodiscard]] std::uint64_t Unsigned() const {
    Expect(!HasBytes(), "a field of the wrong type");
    return number_;
  }
  [[nodiscard]] std::int64_t Signed() const { return static_cast<std::int64_t>(Unsigned()); }
  [[nodiscard]] bool Bool() const { return Unsigned() != 0; }
  [[nodiscard]] double Real() const {
    Expect(reader_.wire_type() == Wire::fixed64, "a field of the wrong type");
    return std::bit_cast<double>(number_);
  }
  [[nodiscard]] std::string_view Bytes() const {
    Expect(HasBytes(), "a field of the wrong type");
    return {bytes_.data(), bytes_.size()};
  }

  // The numbers of a repeated field, packed or not.
  template <class Use>
  void EachNumber(bool fixed, Use use) const {
    if (!HasBytes()) return use(number_);
    ByteReader packed(Bytes());
    while (packed.remaining() > 0) {
      const std::uint64_t number = fixed ? packed.Read<std::uint64_t>() : packed.Varint();
      Expect(!packed.overran(), "a packed list that ends inside a number");
      use(number);
    }
  }

 private:
  using Wire = protozero::pbf_wire_type;

  [[nodiscard]] bool HasBytes() const { return reader_.wire_type() == Wire::length_delimited; }

  protozero::pbf_reader reader_;
  std::uint32_t field_ = 0;
  std::uint64_t number_ = 0;
  protozero::data_view bytes_;
};

}  // namespace ludus::trace::protobuf
