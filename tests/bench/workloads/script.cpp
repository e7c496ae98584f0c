#include <algorithm>
#include <lua.hpp>
#include <numeric>
#include <random>
#include <stdexcept>
#include <vector>

#include "shard.hpp"

namespace workloads {
namespace {

constexpr const char* kSource = R"(
  function spawn(count)
    local last
    for id = 1, count do last = {id = id, position = {id, -id}} end
    return last.id
  end

  local function grow(depth) return depth > 0 and {grow(depth - 1), grow(depth - 1)} end
  local function size(node) return node and 1 + size(node[1]) + size(node[2]) or 0 end
  local tree
  function think(depth)
    tree = tree or grow(depth)
    return size(tree)
  end

  function steer(steps)
    local angle = 0
    for step = 1, steps do angle = (angle + math.abs(step - 500)) % 360 end
    return angle
  end
)";

class Interpreter {
 public:
  Interpreter() {
    luaL_requiref(state_.get(), LUA_MATHLIBNAME, luaopen_math, 1);
    if (luaL_dostring(state_.get(), kSource)) throw std::runtime_error(lua_tostring(state_.get(), -1));
  }

  std::uint64_t Call(const char* function, int argument) {
    lua_settop(state_.get(), 0);
    lua_getglobal(state_.get(), function);
    lua_pushinteger(state_.get(), argument);
    lua_call(state_.get(), 1, 1);
    return lua_tointeger(state_.get(), -1);
  }

  std::uint64_t KilobytesInUse() { return lua_gc(state_.get(), LUA_GCCOUNT); }

 private:
  const std::unique_ptr<lua_State, decltype(&lua_close)> state_{luaL_newstate(), lua_close};
};

// Scripts in Lua: allocation, garbage collection and pointer chasing.
class Script : public Shard {
 public:
  Script() {
    std::vector<std::uint32_t> order(next_.size());
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), std::minstd_rand());
    for (std::size_t index = 0; index < order.size(); ++index) next_[order[index]] = order[(index + 1) % order.size()];
  }

  std::uint64_t Update() override { return Spawn() + Think() + Steer() + FollowPath() + MemoryInUse(); }

 private:
  [[gnu::noinline]] std::uint64_t Spawn() {
    LUDUS_PROFILE_SCOPE("Spawn");
    return particles_.Call("spawn", spawned_);
  }

  std::uint64_t Think() {
    LUDUS_PROFILE_SCOPE("Think");
    return agents_.Call("think", 11);
  }

  std::uint64_t Steer() {
    LUDUS_PROFILE_SCOPE("Steer");
    return agents_.Call("steer", 4000);
  }

  [[gnu::noinline]] std::uint64_t FollowPath() {
    LUDUS_PROFILE_SCOPE("FollowPath");
    for (int step = 0; step < steps_; ++step) place_ = next_[place_];
    return place_;
  }

  std::uint64_t MemoryInUse() {
    LUDUS_PROFILE_SCOPE("MemoryInUse");
    return agents_.KilobytesInUse();
  }

  const int spawned_ = ItemsOf("Spawn", 740);
  const int steps_ = ItemsOf("FollowPath", 90'000);
  // With one collector for both, more particles would make the agents' spans slower too.
  Interpreter particles_;
  Interpreter agents_;
  // Small, so that filling the cache is a small part of a path's time. Otherwise added steps would be cheaper than the
  // others, and would slow the span by less than was asked for.
  std::vector<std::uint32_t> next_ = std::vector<std::uint32_t>(2 << 10);
  std::uint32_t place_ = 0;
};

}  // namespace

std::unique_ptr<Shard> MakeScript() { return std::make_unique<Script>(); }

}  // namespace workloads
