#include "libtrace/symbols/module.hpp"

#include <utility>

#include "libtrace/symbols/unwind_table.hpp"

namespace ludus::trace::stacks {

Module::Module(std::string name, CodeFile file)
    : name_(std::move(name)), file_(std::move(file)), namer_(MakeFileNamer(file_, name_)) {}

Module::Module(std::string name, std::unique_ptr<Namer> namer) : name_(std::move(name)), namer_(std::move(namer)) {}

Module::Module(std::string name, std::unique_ptr<UnwindingNamer> namer)
    : name_(std::move(name)), rules_(namer.get()), namer_(std::move(namer)) {}

Module::Module(const std::vector<MapWriter>& writers)
    : name_(kGeneratedCode),
      namer_(std::make_unique<GeneratedCode>(writers)),
      generated_rules_(std::make_unique<GeneratedCode>(writers)),
      is_named_at_exit_(WritesMapAtExit(writers.at(0).pid)) {
  rules_ = generated_rules_.get();
}

Module::~Module() = default;

Place& Module::PlaceAt(std::uint64_t offset, bool with_rule) {
  const auto [index, added] = offsets_.Intern(offset);
  Place& place = added ? places_.emplace_back(Place{*this, offset}) : places_[index];
  if (!with_rule || std::exchange(place.has_sought_rule, true)) return place;
  if (rules_ != nullptr) place.rule = rules_->RuleAt(offset);
  if (!file_ || !file_.IsIntact()) return place;
  if (!unwind_table_) unwind_table_ = std::make_unique<UnwindTable>(file_);
  place.rule = unwind_table_->RuleAt(offset);
  return place;
}

}  // namespace ludus::trace::stacks
