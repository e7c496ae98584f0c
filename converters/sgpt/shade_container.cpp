#include "converters/sgpt/shade_container.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "converters/sgpt/container.hpp"

namespace ludus::trace::sgpt {
namespace {

bool IsShadeType(std::string_view type) {
  return type.size() == 4 &&
         std::all_of(type.begin(), type.end(), [](char letter) { return letter >= 'A' && letter <= 'Z'; });
}

bool SkipAll(Input& input, std::uint64_t size) {
  for (std::size_t step = 1; size > 0 && step > 0; size -= step) {
    input.Skip(step = input.Peek(std::min<std::uint64_t>(size, 1U << 16U)).size());
  }
  return size == 0;
}

}  // namespace

bool IsShadeFile(std::string_view head) {
  const std::size_t first = head.find(kSync);
  return head.starts_with(kMagic) && first != std::string_view::npos && first >= kHeaderBytes &&
         IsShadeType(head.substr(first + kSync.size(), 4));
}

std::string DescribeShadeFile(Input& input) {
  const Header header = Header::Decode(input.Peek(kHeaderBytes));
  input.Skip(kHeaderBytes);
  std::map<std::string, std::uint64_t> counts;
  std::uint64_t framed = input.offset();
  for (std::optional<RecordHeader> record; (record = RecordHeader::Decode(input.Peek(kRecordHeaderBytes))) &&
                                           SkipAll(input, kRecordHeaderBytes + record->size);) {
    ++counts[IsShadeType(record->type) && counts.size() < 32 ? record->type : "other"];
    framed = input.offset();
  }
  SkipAll(input, UINT64_MAX);

  std::string records;
  for (const auto& [type, count] : counts) records += fmt::format("{}{} {}", records.empty() ? "" : ", ", count, type);
  if (framed < input.offset())
    records += fmt::format("{}{} bytes not framed", records.empty() ? "" : ", then ", input.offset() - framed);
  return fmt::format("written by Shade (container version {}, {}; {})", header.format_version,
                     header.closed ? "closed" : "not closed", records);
}

}  // namespace ludus::trace::sgpt
