#include <sqlite3.h>

#include <map>
#include <random>
#include <stdexcept>
#include <vector>

#include "shard.hpp"

namespace workloads {
namespace {

// A table in SQLite's memory: an interpreter, B-trees, and many small allocations.
class Database : public Shard {
 public:
  Database() {
    sqlite3_open(":memory:", &database_);
    Execute(Prepare("CREATE TABLE players(id INTEGER PRIMARY KEY, name TEXT, score INTEGER)"));
    Execute(Prepare("CREATE INDEX by_score ON players(score)"));
    save_ = Prepare("REPLACE INTO players VALUES(?1, printf('player %d', ?1), ?1 * 7919 % 1000)");
    find_ = Prepare("SELECT length(name) FROM players WHERE id = ?1");
    rank_ = Prepare("SELECT sum(score) FROM players WHERE id % 4 = ?1 % 4 GROUP BY substr(name, -1) ORDER BY 1");
    Execute(Prepare("WITH ids(id) AS (VALUES(0) UNION ALL SELECT id + 1 FROM ids WHERE id < ?1) "
                    "INSERT INTO players SELECT id, 'player ' || id, id FROM ids"),
            kPlayers);
    for (int guild = 0; guild < kPlayers; ++guild) guilds_[random_()] = guild;
  }

  ~Database() override {
    while (sqlite3_stmt* statement = sqlite3_next_stmt(database_, nullptr)) sqlite3_finalize(statement);
    sqlite3_close(database_);
  }

  std::uint64_t Update() override { return SavePlayers() + FindPlayers() + RankPlayers() + MatchGuilds() + Changes(); }

 private:
  static constexpr int kPlayers = 500;

  sqlite3_stmt* Prepare(const char* text) {
    sqlite3_stmt* statement = nullptr;
    if (sqlite3_prepare_v2(database_, text, -1, &statement, nullptr) != SQLITE_OK)
      throw std::runtime_error(sqlite3_errmsg(database_));
    return statement;
  }

  std::uint64_t Execute(sqlite3_stmt* statement, std::int64_t argument = 0) {
    sqlite3_bind_int64(statement, 1, argument);
    std::uint64_t sum = 0;
    while (sqlite3_step(statement) == SQLITE_ROW) sum += sqlite3_column_int64(statement, 0);
    if (sqlite3_reset(statement) != SQLITE_OK) throw std::runtime_error(sqlite3_errmsg(database_));
    return sum;
  }

  std::uint64_t SavePlayers() {
    LUDUS_PROFILE_SCOPE("SavePlayers");
    for (int index = 0; index < 60; ++index) Execute(save_, next_saved_++ * 37 % kPlayers);
    return next_saved_;
  }

  [[gnu::noinline]] std::uint64_t FindPlayers() {
    LUDUS_PROFILE_SCOPE("FindPlayers");
    std::uint64_t letters = 0;
    for (int index = 0; index < lookups_; ++index) letters += Execute(find_, index * 131 % kPlayers);
    return letters;
  }

  std::uint64_t RankPlayers() {
    LUDUS_PROFILE_SCOPE("RankPlayers");
    return Execute(rank_, next_saved_);
  }

  [[gnu::noinline, gnu::flatten]] std::uint64_t MatchGuilds() {
    LUDUS_PROFILE_SCOPE("MatchGuilds");
    std::uint64_t sum = 0;
    for (int index = 0; index < matches_; ++index) {
      if (const auto guild = guilds_.lower_bound(random_()); guild != guilds_.end()) sum += guild->second;
    }
    return sum;
  }

  std::uint64_t Changes() {
    LUDUS_PROFILE_SCOPE("Changes");
    return sqlite3_total_changes(database_);
  }

  const int lookups_ = ItemsOf("FindPlayers", 200);
  const int matches_ = ItemsOf("MatchGuilds", 4200);
  sqlite3* database_ = nullptr;
  sqlite3_stmt* save_;
  sqlite3_stmt* find_;
  sqlite3_stmt* rank_;
  std::int64_t next_saved_ = 0;
  std::minstd_rand random_;
  std::map<std::uint64_t, int> guilds_;
};

}  // namespace

std::unique_ptr<Shard> MakeDatabase() { return std::make_unique<Database>(); }

}  // namespace workloads
