#include "converters/pprof/stacks.hpp"

#include <fmt/format.h>

#include "converters/pprof/frame_filter.hpp"
#include "converters/protobuf/message.hpp"
#include "libtrace/base/utf8.hpp"
#include "libtrace/model/stack_names.hpp"
#include "libtrace/symbols/demangle.hpp"

namespace ludus::trace::pprof {

Stacks::Stacks(const Tables& tables, Trace& trace) : tables_(tables), trace_(trace) {
  if (tables.String(tables.drop_frames).empty()) return;
  try {
    filter_ = std::make_unique<FrameFilter>(tables.String(tables.drop_frames), tables.String(tables.keep_frames));
  } catch (const std::regex_error&) {
    trace.notices.try_emplace("its drop_frames or keep_frames is too complex to apply, so every frame is kept");
  }
}

Stacks::~Stacks() = default;

Stacks::Named Stacks::FunctionOf(std::uint64_t id) {
  if (id == 0) return {};
  if (const Named* known = functions_.Find(id)) return *known;
  const Tables::Function* function = tables_.functions.Find(id);
  protobuf::Expect(function != nullptr, "a function that the file does not have");
  std::string name(tables_.String(function->name));
  if (name.empty()) name = tables_.String(function->system_name);
  if (stacks::IsMangled(name)) name = ToValidUtf8(stacks::FunctionNameOf(name));
  const Named named{trace_.strings.Intern(name), trace_.strings.Intern(tables_.String(function->file)),
                    filter_ && !name.empty() && filter_->Drops(name)};
  return functions_[id] = named;
}

Stacks::Frames Stacks::FramesOf(std::uint64_t location_id) {
  if (const Frames* known = locations_.Find(location_id)) return *known;
  const Tables::Location* location = tables_.locations.Find(location_id);
  protobuf::Expect(location != nullptr, "a location that the file does not have");
  const Tables::Mapping* found = tables_.mappings.Find(location->mapping);
  const Tables::Mapping mapping = found != nullptr ? *found : Tables::Mapping{};
  std::string_view module = tables_.String(mapping.file);
  module.remove_prefix(module.find_last_of("/\\") + 1);

  // A function with no name is known by its place in its module's file, which is the same in every run.
  const auto by_address = [&] {
    if (module.empty()) return location->address == 0 ? "" : fmt::format("{:#x}", location->address);
    return fmt::format("{}+{:#x}", module, location->address - mapping.start + mapping.file_offset);
  };
  const std::uint32_t count = std::max(location->line_count, 1U);
  Frames frames{static_cast<std::uint32_t>(frames_.size()), count, count};
  std::vector<StackFrame> made;
  for (std::uint32_t depth = 0; depth < count; ++depth) {
    const Tables::Line line =
        location->line_count > 0 ? tables_.lines[location->first_line + count - 1 - depth] : Tables::Line{};
    const Named function = FunctionOf(line.function);
    if (function.dropped) frames.before_drop = std::min(frames.before_drop, depth);
    const bool has_line = function.file != StringId::kEmpty && line.number <= UINT32_MAX;
    made.push_back({.function = function.name != StringId::kEmpty ? function.name : trace_.strings.Intern(by_address()),
                    .module = trace_.strings.Intern(module),
                    .file = function.file,
                    .line = has_line ? static_cast<std::uint32_t>(line.number) : 0,
                    .fields = trace_.strings.Intern(depth > 0 ? kInlinedFrame : "")});
  }
  frames_.insert(frames_.end(), made.begin(), made.end());
  return locations_[location_id] = frames;
}

// As in pprof, a stack ends at a dropped function only once some location has been free of them.
StackId Stacks::Of(std::span<const std::uint64_t> location_ids) {
  StackId stack = StackId::kNone;
  bool may_end = false;
  for (auto id = location_ids.rbegin(); id != location_ids.rend(); ++id) {
    const Frames frames = FramesOf(*id);
    const std::uint32_t kept = frames.before_drop == 0 && !may_end ? frames.count : frames.before_drop;
    for (StackFrame frame : std::span(frames_).subspan(frames.first, kept)) {
      frame.caller = stack;
      stack = trace_.InternStack(frame);
    }
    if (frames.before_drop == frames.count) {
      may_end = true;
    } else if (may_end) {
      break;
    }
  }
  return stack;
}

}  // namespace ludus::trace::pprof
