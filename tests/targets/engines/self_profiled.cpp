#include <sys/wait.h>

#include <cmath>
#include <map>
#include <thread>

#include <ludus/profiler.hpp>
#include <ludus/profiling.hpp>
#include <ludus/profiling/session.hpp>

#include "expect.h"

// Sessions and the in-process profiler, from C++. Its argument chooses what it does, and it prints the result.

using namespace ludus::profiling;
namespace profiler = ludus::profiler;

namespace {

void Print(const std::vector<std::uint8_t>& bytes) {
  EXPECT(!bytes.empty());
  fwrite(bytes.data(), 1, bytes.size(), stdout);
}

// Its graph has one of two shapes.
bool Commit(const GpuFrameTicket& ticket) {
  const GpuGraphPass nodes[] = {{"Shadows"}, {"Bloom"}};
  const GpuPass pass{"Shadows", GpuPassKind::kRender, GpuInterval{1000, 3000}, 0, 0, GpuWork{.DrawCount = 5}};
  return CommitGpuFrame(ticket, {pass}, {{nodes, 1 + ticket.Frame % 2}}, GpuCalibration{0, ticket.SubmissionTicks});
}

void ToFrameLimit() {
  GpuProfileSession session({.Level = GpuProfileLevel::kStructure, .FrameLimit = 30, .Note = "boss fight"});
  EXPECT(!Commit(BeginGpuFrame(0)) && !session.IsRunning() && session.Stop().empty());
  EXPECT(session.Start() && session.IsRunning() && GetGpuProfileLevel() == GpuProfileLevel::kStructure);
  EXPECT(!session.Start() && !GpuProfileSession().Start() && !BeginCapture() && !profiler::StartCapture());
  EndCapture();  // Which ends only what BeginCapture began.
  EXPECT(Commit(BeginGpuFrame(0)) && session.FrameCount() == 1 && session.TopologyCount() == 1);
  std::thread renderer([] {
    for (std::uint64_t frame = 1; frame < 40; ++frame) EXPECT(Commit(BeginGpuFrame(frame)) == (frame < 30));
  });
  const std::vector<std::uint8_t> bytes = session.Done();
  renderer.join();
  EXPECT(session.FrameCount() == 30 && session.TopologyCount() == 2 && session.ByteCount() == bytes.size());
  EXPECT(session.Stop().empty() && !GetRecordingHold() && !HasUnexportedTrace() && BeginCapture());
  Print(bytes);
}

void PastBudget() {
  int warnings = 0;
  GpuProfileSession session({.ByteBudget = 100, .Warn = [&](const std::string& message) {
                               ++warnings;
                               fprintf(stderr, "%s\n", message.c_str());
                             }});
  EXPECT(session.Start());
  for (std::uint64_t frame = 0; frame < 20; ++frame) {
    EXPECT(Commit(BeginGpuFrame(frame)));
    while (frame == 9 && session.ByteCount() < 100) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  const GpuFrameTicket late = BeginGpuFrame(20);
  Print(session.Stop());
  EXPECT(warnings == 1 && session.Start() && !Commit(late) && session.FrameCount() == 0);
}

// More threads than the pool has chunks, and a child that is forked in the middle.
void WithManyThreads() {
  GpuProfileSession session;
  EXPECT(session.Start());
  for (int count = 0; count < 800; ++count) {
    std::thread([] { LUDUS_PROFILE_SCOPE("Job"); }).join();
    if (count % 100 == 0) EXPECT(session.FrameCount() == 0);  // It waits for the reader.
  }
  if (fork() == 0) _exit(session.Stop().empty() && !session.IsRunning() && BeginCapture() ? 0 : 1);
  int status = 1;
  EXPECT(wait(&status) > 0 && status == 0);
  Print(session.Stop());
}

void CheckAverages() {
  double first = 0;
  double second = 0;
  MarkFrame();
  for (double* milliseconds : {&first, &second}) {
    profiler::Begin("ai.plan");
    profiler::Measure("ai.inner", [] { usleep(300); });
    *milliseconds = profiler::Finish().value_or(0);
    MarkFrame();
  }
  const auto near = [](double found, double wanted) { return std::abs(found - wanted) < 1e-9; };
  const double average = 0.9 * first + 0.1 * second;
  profiler::ProfilerStat stat = profiler::Stats("ai.*").at(0);
  EXPECT(stat.Name == "ai.plan" && stat.Count == 2 && stat.IsLive && near(stat.MaxMs, std::max(first, second)));
  EXPECT(near(stat.AvgMs, average) && near(stat.AvgFrameMs, average));
  MarkFrame();
  EXPECT(near(profiler::Stats("ai.plan").at(0).AvgFrameMs, 0.9 * average));
  for (int frame = 0; frame < 300; ++frame) MarkFrame();
  stat = profiler::Stats("ai.plan").at(0);
  EXPECT(stat.AvgFrameMs == 0 && near(stat.AvgMs, average));

  profiler::Begin("tree");
  profiler::Measure("tree", [] { usleep(300); });
  const double outer = profiler::Finish("tree").value_or(0);
  MarkFrame();
  EXPECT(near(profiler::Stats("tree").at(0).AvgFrameMs, 0.1 * outer));
}

void Profile() {
  CheckAverages();
  for (const int draws : {7, 2}) {
    LUDUS_PROFILE_TALLY("draws", draws);
    MarkFrame();
  }
  LUDUS_PROFILE_TALLY("draws", 1);
  const profiler::ProfilerCount count = profiler::Counters("dr*").at(0);
  EXPECT(count.Frame == 1 && count.PrevFrame == 2 && count.MaxFrame == 7 && count.Total == 10);

  SetCaller("editor");
  EXPECT(!profiler::StopCapture() && !profiler::LastCapture() && profiler::StartCapture("hitch") &&
         profiler::IsCapturing());
  EXPECT(profiler::RecordingHold().value_or("").starts_with(R"({"label":"hitch","owner":"editor",)"));
  SetCaller("");
  for (int frame = 0; frame < 4; ++frame) {
    MarkFrame();
    LUDUS_PROFILE_SCOPE("schedule.update");
    SetCaller("mod");
    profiler::Measure("mod.tick", [] {
      SetCaller("library");
      profiler::Measure("library.call", [] { usleep(200); });
    });
    SetCaller("");
  }
  const std::string summary = profiler::StopCapture().value_or("");
  EXPECT(profiler::LastCapture() == summary && !profiler::IsCapturing() && !profiler::RecordingHold());
  const profiler::ProfilerStat site = profiler::Stats("schedule.*").at(0);
  EXPECT(site.Count == 4 && !site.IsLive && site.AvgMs >= 0.2 && profiler::Stats("mod.tick").size() == 1);
  puts(summary.c_str());
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> modes{
      {"limit", ToFrameLimit}, {"budget", PastBudget}, {"threads", WithManyThreads}, {"profile", Profile}};
  EXPECT(argc == 2);
  modes.at(argv[1])();
}
