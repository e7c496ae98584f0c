#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "libtrace/model/trace.hpp"

namespace ludus::trace {

// What the readers of profiles without times share. It adds up the weights of each stack, so memory does not grow with
// the length of the file, and then gives a sample event for each sum (summed_sample.hpp).
class SummedSamples {
 public:
  struct Place {
    TrackId thread{};
    StackId stack{};
    StringId arguments{};  // From InternArguments.

    bool operator==(const Place&) const = default;
  };

  explicit SummedSamples(Trace& trace) : trace_(trace) {}

  // Reports show the type that was added first. The result is its index.
  std::size_t AddType(const std::string& name, const std::string& unit);
  // JSON members.
  StringId InternArguments(std::string_view members) { return arguments_.Intern(members); }
  // The weight may be negative. With `samples` of 0, the file does not say how many samples it is the sum of.
  void Add(std::size_t type, const Place& place, Int128 weight, std::uint64_t samples = 0);
  // Divides each sum of every type by this, to the nearest whole number, and gives the types this unit.
  void Rescale(std::int64_t divisor, const std::string& unit);

  // After the last Add. False at the end.
  bool Next(Batch& batch);

 private:
  struct Sum {
    Int128 weight = 0;
    Int128 samples = 0;
    bool counted = true;  // Every part of it came with its number of samples.
  };
  struct Type {
    std::string name;
    std::string unit;
    DenseIndex<Place> places{};
    std::vector<Sum> sums{};
  };

  Int128 WeightOfOneSample(const Type& type);
  void BeginType(const Type& type);
  void Emit(const Type& type, std::uint32_t index, Batch& batch);

  Trace& trace_;
  StringTable arguments_;
  std::vector<Type> types_;
  std::size_t size_ = 0;

  std::size_t next_type_ = 0;
  std::uint32_t next_sum_ = 0;
  bool in_decreases_ = false;  // The negative sums of all types come after the others.
  Int128 one_sample_ = 0;
  std::uint64_t position_ = 0;
};

}  // namespace ludus::trace
