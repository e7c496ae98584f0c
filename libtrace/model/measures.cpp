#include "libtrace/model/measures.hpp"

#include <algorithm>

namespace ludus::trace {

MeasureTypes::MeasureTypes()
    : types_{{},
             {MeasureKind::kCpuTime, "cpu_ns", "ns"},
             {MeasureKind::kPassFrame, "frame"},
             {MeasureKind::kGpuFrame, "gpu_frame"},
             {MeasureKind::kGraph, "graph"},
             {MeasureKind::kWeight, "cpu", "count"}} {}

MeasureId MeasureTypes::Intern(MeasureKind kind, std::string_view name, std::string_view unit) {
  const auto found = std::find_if(types_.begin() + 1, types_.end(), [&](const MeasureType& type) {
    return type.kind == kind && type.name == name && type.unit == unit;
  });
  const auto id = static_cast<MeasureId>(found - types_.begin());
  if (found == types_.end()) {
    kMeasureTypeLimit.Check(types_.size() + 1 - static_cast<std::size_t>(MeasureId::kFirstOther));
    types_.push_back({kind, std::string(name), std::string(unit)});
  }
  return id;
}

std::vector<Measure> Measures::List() const {
  std::vector<Measure> list;
  for (const Measure& measure : *this) list.push_back(measure);
  return list;
}

std::string_view Measures::Rest() const {
  if (empty()) return text_;
  Iterator last = begin();
  while (last != end()) ++last;
  return text_.substr(static_cast<std::size_t>(last.at_ - text_.data()));
}

void AppendEventText(std::string& out, std::span<const Measure> measures, std::string_view rest) {
  if (!measures.empty()) {
    const std::size_t start = out.size();
    out.resize(start + 2 + measures.size() * Measures::kLongestMeasure);
    char* at = out.data() + start;
    *at++ = Measures::kStart;
    for (const Measure& measure : measures) at = Measures::Put(at, measure);
    *at++ = Measures::kEnd;
    out.resize(static_cast<std::size_t>(at - out.data()));
  }
  out += rest;
}

std::string WithMeasures(std::span<const Measure> measures, std::string_view rest) {
  std::string text;
  AppendEventText(text, measures, rest);
  return text;
}

}  // namespace ludus::trace
