#include <cstdio>
#include <map>
#include <string>
#include <vector>

#include "pool.hpp"
#include "shard.hpp"

namespace {

constexpr std::size_t kShards = 4;

std::string_view slow_part;
int slow_percent = 0;
bool slow_part_exists = false;

}  // namespace

int workloads::ItemsOf(std::string_view part, int usual) {
  if (part != slow_part) return usual;
  slow_part_exists = true;
  return usual * (100 + slow_percent) / 100;
}

int main(int count, char** words) {
  using namespace workloads;
  const std::map<std::string_view, std::unique_ptr<Shard> (*)()> makers{
      {"box2d", MakePhysics}, {"sqlite", MakeDatabase}, {"zstd", MakeArchive}, {"lua", MakeScript}};
  if (count != 6 || !makers.contains(words[1])) {
    std::fprintf(stderr, "usage: %s box2d|sqlite|zstd|lua FRAMES WORKERS SLOW-PART PERCENT\n", words[0]);
    return 2;
  }
  slow_part = words[4];
  slow_percent = std::stoi(words[5]);

  std::vector<Pool::Job> jobs;
  std::vector<std::uint64_t> results(kShards);
  for (std::uint64_t& result : results) {
    LUDUS_PROFILE_SCOPE("Load");
    jobs.emplace_back([&result, shard = std::shared_ptr(makers.at(words[1])())] { result += shard->Update(); });
  }
  if (!slow_part_exists) {
    std::fprintf(stderr, "%s has no part %s that can be made slower\n", words[1], words[4]);
    return 2;
  }

  Pool pool(std::stoul(words[3]));
  LUDUS_PROFILE_FRAME();
  for (int frames_left = std::stoi(words[2]); frames_left > 0; --frames_left) {
    pool.Run(jobs);
    LUDUS_PROFILE_FRAME();
  }
  for (const std::uint64_t result : results) std::printf("%s\n", std::to_string(result).c_str());
}
