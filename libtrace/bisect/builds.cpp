#include "libtrace/bisect/builds.hpp"

#include <algorithm>
#include <filesystem>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/bisect/checkout.hpp"

namespace ludus::trace {
namespace {

// Some build tools make their folders read-only, and nothing can be removed from those.
void MakeRemovable(const std::filesystem::path& folder) {
  namespace fs = std::filesystem;
  std::error_code error;
  if (!fs::is_directory(fs::symlink_status(folder, error))) return;
  fs::permissions(folder, fs::perms::owner_all, fs::perm_options::add, error);
  for (fs::directory_iterator entry(folder, error); entry != fs::directory_iterator(); entry.increment(error))
    MakeRemovable(entry->path());
}

}  // namespace

Builds::Builds(const Repository& repository, Program command, SignalWatch& signals, Warner warn)
    : repository_(repository), command_(std::move(command)), signals_(signals), warn_(std::move(warn)) {}

Builds::~Builds() { MakeRemovable(folder_.path()); }

bool Builds::Has(const CommitId& commit) const { return std::ranges::count(slots_, commit) > 0; }

// Each checkout has a parent folder of its own, since a build may go into ../build.
std::string Builds::Place(std::size_t slot) const { return fmt::format("{}/{}/source", folder_.path(), slot + 1); }

std::string Builds::FolderOf(const CommitId& commit) const {
  std::string folder = Place(std::ranges::find(slots_, commit) - slots_.begin()) + "/" + repository_.subfolder();
  folder.pop_back();
  return folder;
}

void Builds::MakeRelative(std::string& path) const {
  // By the folder's own name, since a compiler may have followed links on the way to it.
  const std::string name = folder_.path().substr(folder_.path().rfind('/')) + "/";
  const std::size_t at = path.find(name);
  if (at == std::string::npos) return;
  constexpr std::string_view kCheckout = "/source/";
  if (const std::size_t top = path.find(kCheckout, at); top != std::string::npos) path.erase(0, top + kCheckout.size());
}

const CommitFailure* Builds::Make(const CommitId& commit, const Commits& spared) {
  if (Has(commit)) return nullptr;
  if (failures_.contains(commit)) return &failures_.at(commit);
  const auto cost_of_losing = [&](const CommitId& held) {
    return held.empty() ? 0 : 1 + std::ranges::count(spared, held);
  };
  CommitId& slot = *std::ranges::min_element(slots_, {}, cost_of_losing);
  slot = commit;
  std::optional<CommitFailure> failure = Build(commit, Place(&slot - slots_.data()));
  if (!failure) return nullptr;
  slot.clear();
  folder_.CheckSpace();
  return &(failures_[commit] = std::move(*failure));
}

std::optional<CommitFailure> Builds::Build(const CommitId& commit, const std::string& place) {
  std::error_code error;
  const std::filesystem::path parent = std::filesystem::path(place).parent_path();
  MakeRemovable(parent);
  std::filesystem::remove_all(parent, error);
  if (!error) std::filesystem::create_directory(parent, error);
  if (error) throw SystemError("cannot clear the build in " + place, error.value());

  const MissingSubmodules missing = CheckOut(repository_, commit, place);
  for (const std::string& path : missing.never_cloned)
    warn_(
        fmt::format("the submodule {} is left empty; if the build needs it, run 'git submodule update --init'", path));
  if (!missing.without_commit.empty())
    return CommitFailure{
        fmt::format("the submodule {} lacks its commit; run 'git fetch' there", missing.without_commit[0])};

  // The user may be in a folder that git does not track, such as one for building.
  command_.folder = FolderOf(commit);
  std::filesystem::create_directories(command_.folder, error);
  CommandResult result = RunCommand(command_, StandardOutput::kOnlyItsEnd, signals_);
  if (result.Succeeded()) return std::nullopt;
  return CommitFailure{fmt::format("the build failed with exit status {}", result.outcome.status),
                       std::move(result.last_lines), result.outcome};
}

}  // namespace ludus::trace
