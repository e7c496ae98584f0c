#pragma once

#include <array>
#include <string>
#include <string_view>

#include "libtrace/io/input.hpp"
#include "libtrace/json/cursor.hpp"
#include "libtrace/model/benchmarks.hpp"
#include "libtrace/model/stream.hpp"

namespace ludus::trace {

// The text of a top-level member, as far as the start of a file holds it. Empty for Chrome's format.
std::string_view MemberInHead(std::string_view head, std::string_view key);

// Walks a JSON object that has one list of results, holding one result at a time.
class ResultsReader : public Source {
 public:
  bool Next(Batch& batch) final;

 protected:
  ResultsReader(Input& input, Trace& trace, std::string_view list_key);

  virtual void AddResult(JsonView result, std::uint64_t offset, Batch& batch) = 0;
  virtual void AddOtherMember(std::string_view /*key*/, JsonView /*value*/) {}
  // After the last result.
  virtual void Finish(std::uint64_t /*offset*/, Batch& /*batch*/) {}

  // Different benchmarks may share a name. The later ones get a number after it.
  std::string DistinctName(const std::string& name, std::uint64_t identity);

  Trace& trace() { return trace_; }
  BenchmarkLane& lane() { return lane_; }

 private:
  void ReadMember(Batch& batch);
  void End(Batch& batch);

  Input& input_;
  Trace& trace_;
  std::string_view list_key_;
  BenchmarkLane lane_;
  Defects repairs_;
  json::Cursor cursor_;
  DenseMap<std::array<std::uint64_t, 2>, std::uint32_t> numbers_;  // By name and identity.
  DenseMap<std::uint64_t, std::uint32_t> namesakes_;
  std::size_t other_bytes_ = 0;
  bool first_member_ = true;
  bool first_result_ = true;
  bool in_list_ = false;
  bool saw_list_ = false;
  bool done_ = false;
};

}  // namespace ludus::trace
