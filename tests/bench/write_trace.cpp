#include <algorithm>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

#include "tests/bench/spellings.hpp"

// bench_trace SHAPE MEGABYTES    prints a Chrome JSON trace of an imaginary game, the same each time
//
// Eight threads run trees of functions, frame after frame. Within a frame the threads are written one after another,
// so the file is in order for each thread but not as a whole. SHAPE says how the spans are spelt.

namespace {

using namespace ludus::bench;

constexpr std::array<std::string_view, 8> kSystems{"scene",  "render", "physics", "motion",
                                                   "agents", "sound",  "assets",  "net"};
constexpr int kThreadCount = kSystems.size();

struct Function {
  std::string name;
  std::uint64_t cost = 0;  // Nanoseconds, without its callees.
  std::uint64_t percent_called = 100;
  std::uint64_t most_calls = 1;
  std::vector<Function> callees;
};

class Game {
 public:
  explicit Game(const Spelling& spelling) : spelling_(spelling) {
    for (std::size_t system = 0; system < kSystems.size(); ++system)
      systems_.push_back(Invent(kSystems[system], system < 2 ? 7 : 5, true));
  }

  void PutFrame(std::string& out) {
    constexpr std::uint64_t kFrameTime = 16'666'667;
    std::uint64_t latest = frame_start_ + kFrameTime;
    for (int thread = 0; thread < kThreadCount; ++thread) {
      const std::size_t system = thread < 2 ? thread : 2 + Below(kSystems.size() - 2);
      now_ = frame_start_ + 1000 + (thread == 0 ? 0 : 40'000 + Below(150'000));
      calls_.clear();
      Call(systems_[system], {.category = kSystems[system], .thread = thread});
      if (spelling_.name == "game") PutMoments(out, thread);
      for (std::size_t next = 0; next < calls_.size();) next = PutCall(out, next);
      latest = std::max(latest, now_);
    }
    frame_start_ = latest + Below(30'000);
    ++frame_;
  }

 private:
  struct Called {
    Span span;
    std::size_t after_callees;
  };

  std::uint64_t Below(std::uint64_t limit) { return random_() % limit; }

  Function Invent(std::string_view system, int depth, bool must_call) {
    constexpr std::array kVerbs{"Advance", "Bin", "Pack", "Merge", "Upload", "Blend", "Collect", "Trim", "Wake"};
    constexpr std::array kNouns{"Actors", "Meshes", "Islands", "Joints", "Probes", "Tiles", "Particles"};
    Function function;
    function.name = fmt::format("{}::{}", system, kVerbs.at(Below(kVerbs.size())));
    function.name += kNouns.at(Below(kNouns.size()));
    function.cost = std::uint64_t{200} << Below(7);
    if (Below(3) == 0) function.percent_called = 25 + Below(70);
    if (depth > 0 && (must_call || Below(3) != 0)) {
      for (auto count = 2 + Below(2); count > 0; --count)
        function.callees.push_back(Invent(system, depth - 1, must_call && depth > 4));
    } else if (Below(4) == 0) {
      function.most_calls = 2 + Below(8);
    }
    return function;
  }

  // Some spellings need a span's end before its children, so a thread's calls are all made before any is written.
  void Call(const Function& function, Span span) {
    const std::size_t index = calls_.size();
    calls_.emplace_back();
    span.name = function.name;
    span.start = now_;
    span.serial = ++serial_;
    span.noise = random_();
    span.is_leaf = function.callees.empty();
    now_ += (function.cost / 2 + Below(function.cost)) * (Below(400) == 0 ? 10 : 1);
    for (const Function& callee : function.callees) {
      if (Below(100) >= callee.percent_called) continue;
      for (auto calls = 1 + Below(callee.most_calls); calls > 0; --calls) Call(callee, span);
    }
    span.end = now_;
    now_ += 10 + Below(80);
    calls_[index] = {span, calls_.size()};
  }

  std::size_t PutCall(std::string& out, std::size_t index) {
    const Called& call = calls_[index];
    spelling_.before(out, call.span);
    for (std::size_t next = index + 1; next < call.after_callees;) next = PutCall(out, next);
    spelling_.after(out, call.span);
    return call.after_callees;
  }

  // The main thread marks the frame, samples its gauges, and starts a flow to each other thread.
  void PutMoments(std::string& out, int thread) {
    const auto put = [&](std::string_view name, char phase, std::uint64_t time, const std::string& rest) {
      PutGameHead(out, {.name = name, .category = "frame", .thread = thread}, phase, time);
      out.append(rest).append("}");
    };
    const auto flow_to = [&](int target) { return fmt::format(R"(,"id":{})", frame_ * kThreadCount + target); };
    if (thread != 0) return put("wake", 'f', calls_.front().span.start, flow_to(thread));
    put("FrameMark", 'i', frame_start_, R"(,"s":"g")");
    for (const char* gauge : {"resident_bytes", "pool_bytes", "triangles", "actors"})
      put(gauge, 'C', frame_start_ + 100, fmt::format(R"(,"args":{{"value":{}}})", 5'000'000 + Below(4096) * 64));
    for (int target = 1; target < kThreadCount; ++target) put("wake", 's', frame_start_ + 200, flow_to(target));
  }

  const Spelling& spelling_;
  std::mt19937_64 random_{1};
  std::vector<Function> systems_;
  std::vector<Called> calls_;
  std::uint64_t frame_ = 0;
  std::uint64_t frame_start_ = 1'000'000;
  std::uint64_t now_ = 0;
  std::uint64_t serial_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
  const auto* const spelling = std::ranges::find(kSpellings, argc == 3 ? argv[1] : "", &Spelling::name);
  if (spelling == kSpellings.end()) {
    std::fputs("usage: bench_trace SHAPE MEGABYTES, where SHAPE is one of:\n", stderr);
    for (const Spelling& each : kSpellings) fmt::print(stderr, "  {}\n", each.name);
    return 2;
  }
  Game game(*spelling);
  std::string out;
  std::fputs(R"({"traceEvents":[)", stdout);
  for (std::size_t written = 0; written < std::stoul(argv[2]) * 1'000'000; written += out.size()) {
    out.clear();
    game.PutFrame(out);
    const std::size_t first_comma = written == 0 ? 1 : 0;
    std::fwrite(out.data() + first_comma, 1, out.size() - first_comma, stdout);
  }
  std::fputs("\n]}\n", stdout);
  return std::fflush(stdout) != 0 || std::ferror(stdout) != 0 ? 1 : 0;
}
