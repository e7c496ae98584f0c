#include "libtrace/bisect/checkout.hpp"

#include <filesystem>
#include <map>

#include "libtrace/io/output.hpp"

namespace ludus::trace {
namespace {

constexpr std::size_t kSha256Digits = 64;

// A repository of the user's, and where they have it checked out, if anywhere.
struct Origin {
  Git git;
  std::filesystem::path top;
};

struct Submodule {
  std::string path;
  std::string name;
  CommitId commit;
};

void WriteWhole(const std::string& path, const std::string& text) {
  Output output(path);
  output.Write(text);
  output.Commit();
}

void MakeBorrowingRepository(const Git& lender, const CommitId& head, const std::string& folder) {
  const std::string hash = head.size() == kSha256Digits ? "sha256" : "sha1";
  lender.Other({"GIT_DEFAULT_HASH=" + hash, "GIT_DEFAULT_REF_FORMAT=files"}).Run({"init", "--template=", folder});
  WriteWhole(folder + "/.git/objects/info/alternates", lender.PathOf("objects") + '\n');
  WriteWhole(folder + "/.git/HEAD", head + '\n');
  const std::string tags = lender.Run({"for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"});
  if (!tags.empty()) WriteWhole(folder + "/.git/packed-refs", tags + '\n');
  if (const auto cut = ReadSmallFile(lender.PathOf("shallow"))) WriteWhole(folder + "/.git/shallow", *cut);
}

std::vector<Submodule> SubmodulesOf(const Git& git, const CommitId& commit) {
  constexpr std::string_view kKeyStart = "submodule.";
  constexpr std::string_view kEntryStart = "160000 commit ";
  const auto settings =
      git.Try({"config", "-z", "--blob", commit + ":.gitmodules", "--get-regexp", R"(^submodule\..*\.path$)"});
  if (!settings) return {};
  std::map<std::string, std::string> names;
  for (const std::string& setting : SplitFields(*settings, '\0')) {
    const std::size_t key_end = setting.find('\n');
    names[setting.substr(key_end + 1)] = setting.substr(0, setting.rfind('.', key_end)).substr(kKeyStart.size());
  }
  std::vector<Submodule> submodules;
  for (const std::string& entry : SplitFields(git.Run({"ls-tree", "-r", "-d", "-z", "--full-tree", commit}), '\0')) {
    const std::string path = entry.substr(entry.find('\t') + 1);
    if (entry.starts_with(kEntryStart) && names.contains(path))
      submodules.push_back({path, names[path], entry.substr(kEntryStart.size(), commit.size())});
  }
  return submodules;
}

// A linked worktree may have a clone of its own, or only the main one's; an old checkout has it in place.
std::vector<std::string> ClonesOf(const Submodule& submodule, const Origin& parent) {
  const std::string common = std::filesystem::absolute(parent.git.Run({"rev-parse", "--git-common-dir"}));
  std::vector<std::string> folders{parent.git.PathOf("modules/" + submodule.name),
                                   common + "/modules/" + submodule.name};
  if (!parent.top.empty()) folders.push_back(parent.top / submodule.path / ".git");
  std::erase_if(folders, [](const std::string& folder) { return !std::filesystem::exists(folder); });
  return folders;
}

void CheckOutTree(const Origin& origin, const CommitId& commit, const std::string& folder, const std::string& prefix,
                  MissingSubmodules& missing) {
  MakeBorrowingRepository(origin.git, commit, folder);
  // The user's repository writes the files, since it knows their filters and where to get what a partial clone lacks.
  origin.git.With({"GIT_WORK_TREE=" + folder, "GIT_INDEX_FILE=" + folder + "/.git/index"})
      .Run({"read-tree", "--reset", "-u", commit});
  for (const Submodule& submodule : SubmodulesOf(origin.git, commit)) {
    const std::string place = folder + "/" + submodule.path;
    const std::vector<std::string> clones = ClonesOf(submodule, origin);
    std::optional<Git> holder;
    for (const std::string& clone : clones) {
      const Git git = origin.git.Other({"GIT_DIR=" + clone, "GIT_WORK_TREE=" + place});
      if (!holder && git.Try({"cat-file", "-e", submodule.commit})) holder = git;
    }
    if (holder) {
      CheckOutTree({*holder, origin.top.empty() ? "" : origin.top / submodule.path}, submodule.commit, place,
                   prefix + submodule.path + "/", missing);
    } else {
      (clones.empty() ? missing.never_cloned : missing.without_commit).push_back(prefix + submodule.path);
    }
  }
}

}  // namespace

MissingSubmodules CheckOut(const Repository& repository, const CommitId& commit, const std::string& folder) {
  MissingSubmodules missing;
  CheckOutTree({repository.git(), repository.top()}, commit, folder, "", missing);
  return missing;
}

}  // namespace ludus::trace
