#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "cmd/shared_options.hpp"

namespace ludus::cmd {

// The options of `record` that apply to a live stream.
struct TyphonRecording {
  Writing writing;
  std::optional<std::int64_t> duration_ns;
  std::optional<std::uint64_t> byte_budget;
  std::string label;
  std::string note;
  bool quiet = false;
};

// Adds --typhon to the finished `record` command. With it, the command records an engine's live stream until that
// ends, the time is up or a signal comes, and refuses a program and the options that need one.
void AddTyphonRecording(Command& record, std::function<TyphonRecording()> settings);

}  // namespace ludus::cmd
