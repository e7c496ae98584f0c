#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libtrace/io/spill_file.hpp"
#include "libtrace/json/view.hpp"
#include "libtrace/model/trace.hpp"

namespace ludus::trace::chrome_json {

// Makes stack samples of V8's Profile and ProfileChunk events. Each chunk builds on those before it in time, which the
// file may hold after it, so they are put aside until it has been read.
class V8Profiles {
 public:
  explicit V8Profiles(Trace& trace) : trace_(trace) {}

  void Add(const Event& event, std::string_view text);
  // Adds one chunk's samples to the batch, at positions after this one. False when there are no more.
  bool Next(std::uint64_t& position, Batch& batch);

 private:
  struct Node {
    std::int64_t parent = -1;
    StackFrame frame{};
    std::optional<StackId> stack{};
  };
  struct Profile {
    TrackId thread{};
    std::optional<Int128> time{};  // Of its last sample so far.
    std::map<std::int64_t, Node> nodes{};
  };
  struct Chunk {
    std::int64_t time;
    std::uint64_t offset;
    Profile* profile;
    std::uint64_t kept_at, kept_size;
  };

  void AddNodes(JsonView nodes, Profile& profile);
  StackId StackOf(std::int64_t id, Profile& profile);
  void AddSamples(const Chunk& chunk, JsonView data, std::uint64_t& position, Batch& batch);

  Trace& trace_;
  std::map<std::pair<TrackId, std::string>, Profile> profiles_;  // By process and id.
  std::vector<Chunk> chunks_;
  std::size_t next_chunk_ = 0;
  SpillFile kept_;
};

}  // namespace ludus::trace::chrome_json
