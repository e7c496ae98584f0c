#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include <ludus/profiling.hpp>

namespace workloads {

// A piece of a workload that shares nothing with the others, so that any thread can update it.
//
// Each kind has two parts that are about a fifth of its work and can be made slower: one spends its time in the
// library, and the other in its own code. Each is a function, and a span of the same name.
class Shard {
 public:
  virtual ~Shard() = default;
  // Does one frame's work. The result depends on all of it, so that the compiler can leave nothing out.
  virtual std::uint64_t Update() = 0;
};

std::unique_ptr<Shard> MakePhysics();
std::unique_ptr<Shard> MakeDatabase();
std::unique_ptr<Shard> MakeArchive();
std::unique_ptr<Shard> MakeScript();

// How many items the part works on: `usual`, or more if the command line asks for that part to be slower.
int ItemsOf(std::string_view part, int usual);

}  // namespace workloads
