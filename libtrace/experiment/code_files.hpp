#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>

namespace ludus::trace {

// Programs and libraries by their paths, each with how much of its start is mapped.
using CodeFiles = std::map<std::string, std::uint64_t>;

// Adds those that a process has now.
void AddCodeFilesOf(int pid, CodeFiles& files);

// Where in physical memory a program's file lies makes it a few percent slower or faster: two copies of one binary
// differ that much. The file stays there for as long as it is cached, so no number of runs would average that out.
//
// This drops from the page cache the files that only one side uses, and reads them in again in a random order.
// A file that cannot be dropped, as on tmpfs or while it is in use, stays where it is.
void MoveInMemory(const std::array<CodeFiles, 2>& sides, std::uint64_t seed);

}  // namespace ludus::trace
