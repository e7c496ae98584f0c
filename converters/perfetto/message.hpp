#pragma once

#include "converters/protobuf/message.hpp"

namespace ludus::trace::perfetto {

using protobuf::Expect;
using protobuf::Malformed;
using protobuf::Message;

}  // namespace ludus::trace::perfetto
