#include "converters/benchmarks/results_reader.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"

namespace ludus::trace {

std::string_view MemberInHead(std::string_view head, std::string_view key) {
  head.remove_prefix(std::min(head.find_first_not_of(" \t\r\n"), head.size()));
  if (!head.starts_with('{')) return {};
  head.remove_prefix(1);
  std::string_view found;
  while (const std::optional<JsonMember> member = TakeMember(head)) {
    if (member->Is("traceEvents") || member->Is("ph")) return {};
    if (member->Is(key)) found = member->value.text();
  }
  return found;
}

ResultsReader::ResultsReader(Input& input, Trace& trace, std::string_view list_key)
    : input_(input), trace_(trace), list_key_(list_key), lane_(trace), cursor_(input, repairs_) {
  if (!cursor_.Take('{')) cursor_.Fail("'{'");
}

bool ResultsReader::Next(Batch& batch) {
  batch.Clear();
  batch.run = 0;
  batch.ordered = false;
  while (!done_ && !batch.Full()) {
    if (!in_list_) {
      ReadMember(batch);
    } else if (std::string result; (in_list_ = cursor_.NextItem(']', std::exchange(first_result_, false)))) {
      const std::uint64_t offset = cursor_.place().offset;
      if (cursor_.TakeValue(result)) AddResult(JsonView(result), offset, batch);
    }
  }
  return !batch.events.empty();
}

std::string ResultsReader::DistinctName(const std::string& name, std::uint64_t identity) {
  const std::uint64_t id = Index(trace_.strings.Intern(name));
  std::uint32_t& number = numbers_[{id, identity}];
  if (number == 0) number = ++namesakes_[id];
  kRepetitionLimit.Check(numbers_.size());
  return number == 1 ? name : fmt::format("{} #{}", name, number);
}

void ResultsReader::ReadMember(Batch& batch) {
  const std::optional<std::string> key =
      cursor_.NextItem('}', std::exchange(first_member_, false)) ? cursor_.TakeKey() : std::nullopt;
  if (!key) return End(batch);
  if (*key == list_key_) {
    if (!cursor_.Take('[')) cursor_.Fail("a list of results");
    in_list_ = first_result_ = saw_list_ = true;
  } else if (std::string value; cursor_.TakeValue(value)) {
    kTextLimit.Check(other_bytes_ += key->size() + value.size());
    AddOtherMember(*key, JsonView(value));
  }
}

void ResultsReader::End(Batch& batch) {
  done_ = true;
  if (!saw_list_) {
    throw Error(
        fmt::format("has no list called '{}' before byte {}; the harness may have stopped before its first result",
                    list_key_, cursor_.place().offset));
  }
  Finish(cursor_.place().offset, batch);
  if (!cursor_.ended() && cursor_.More()) {
    trace_.defects.Add(Defect::kTrailingText, cursor_.place().offset,
                       "if it is more results, keep each in a file of its own, and give their folder");
  }
  // A harness writes NaN for a statistic that does not exist, such as the variation of zero.
  for (const Defect defect : {Defect::kComma, Defect::kBadText}) {
    for (const DefectTally& tally : repairs_.List()) {
      if (tally.info.code == CodeOf(defect)) trace_.defects.Add(defect, tally.offsets[0], tally.detail, tally.count);
    }
  }
  input_.ReportDamage(trace_.defects, cursor_.ended());
}

}  // namespace ludus::trace
