#pragma once

#include <cstdint>
#include <string>

#include "converters/typhon/container.hpp"

namespace ludus::trace::typhon {

// Appends the fields of a record's payload to a member list. Fields past the payload's end are absent.
void AppendPayload(std::string& args, std::uint8_t kind, ByteReader payload, const Header& header);

// Starts a member, whose key needs no escapes.
inline std::string& AppendKey(std::string& args, std::string_view key) {
  return args.append(args.empty() ? "\"" : ",\"").append(key).append("\":");
}

}  // namespace ludus::trace::typhon
