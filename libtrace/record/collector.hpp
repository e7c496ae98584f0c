#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "libtrace/io/private_folder.hpp"
#include "libtrace/model/importer.hpp"
#include "libtrace/model/stream.hpp"

namespace ludus::trace {

// An ordered source, and the trace that it fills.
struct OpenedTrace {
  std::unique_ptr<Source> source;
  const Trace* trace = nullptr;
};
// Formats are not known here, so whoever records supplies this. It throws Error.
using TraceOpener = std::function<OpenedTrace(const std::string& path)>;

// Brings the traces that a program writes itself into its run. One that is missing or unreadable is `unavailable`.
class Collector {
 public:
  // Made before the program starts, since a file that it leaves as it was is not its trace.
  Collector(const std::vector<std::string>& command, const std::vector<std::string>& files, TraceOpener open);

  // With a fresh path in place of "{trace}".
  [[nodiscard]] const std::vector<std::string>& command() const { return command_; }

  // Once the program has ended. Fills an empty batch of that run; false when nothing is left.
  bool Next(Trace& trace, Batch& batch);

 private:
  struct File {
    std::string path;
    std::string name;  // For messages.
    std::optional<std::int64_t> changed_ns;
  };

  bool Read(Trace& trace, Batch& batch);
  void Place(const Event& first, bool has_place, const Run& theirs, Run& run);
  void Close(Trace& trace, Run& run);

  std::vector<std::string> command_;
  TraceOpener open_;
  std::optional<PrivateFolder> folder_;
  std::vector<File> files_;
  std::size_t next_file_ = 0;
  OpenedTrace opened_;
  std::unique_ptr<Importer> importer_;
  std::uint32_t their_run_ = 0;
  std::optional<Int128> shift_;
};

}  // namespace ludus::trace
