#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cmd/shared_options.hpp"
#include "libtrace/experiment/capture_files.hpp"

// Captures on their way into and out of a comparison.

namespace ludus::cmd {

trace::Capture MeasureFile(const std::string& path, const Reading& reading, bool with_warnings);

int ConvertToBaseline(const std::string& path, const Reading& reading, const Writing& writing, const Tags& tags);

// In .sgpt, and read as the options say.
trace::CaptureFiles ExperimentFiles(const Reading& reading, std::optional<std::uint64_t> byte_budget);

}  // namespace ludus::cmd
