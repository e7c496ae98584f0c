#include <type_traits>

#include "converters/probe_export/boundary.hpp"
#include "converters/probe_export/shared/lua_api.hpp"
#include "libtrace/target/shared/probe_entry.hpp"
#include "ludus/profiler.hpp"

// `require("profiler")`: it passes values between Lua and <ludus/profiler.hpp>, for profiler.lua.

namespace ludus::profiler {

extern const char* const kLuaSource;

namespace {

using probe::TheProbe;

std::string_view Text(lua_State* lua, int argument) {
  std::size_t size = 0;
  const char* const text = luaL_checklstring(lua, argument, &size);
  return {text, size};
}

// Each coroutine has a state of its own. The result is never zero.
std::uint32_t Coroutine(lua_State* lua) {
  return static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(lua) >> 3U) | 1U;
}

void Push(lua_State* lua, bool value) { lua_pushboolean(lua, value ? 1 : 0); }
void Push(lua_State* lua, double value) { lua_pushnumber(lua, value); }
void Push(lua_State* lua, std::string_view text) { lua_pushlstring(lua, text.empty() ? "" : text.data(), text.size()); }
void Push(lua_State* lua, lua_CFunction function) { lua_pushcclosure(lua, function, 0); }
void Push(lua_State* lua, std::uint64_t value) {
  value <= INT64_MAX ? lua_pushinteger(lua, static_cast<long long>(value)) : Push(lua, static_cast<double>(value));
}
template <class Value>
void Push(lua_State* lua, const std::optional<Value>& value) {
  value ? Push(lua, *value) : lua_pushnil(lua);
}

template <class Value>
void Set(lua_State* lua, const char* key, const Value& value) {
  Push(lua, value);
  lua_setfield(lua, -2, key);
}

void SetFields(lua_State* lua, const ProfilerStat& row) {
  Set(lua, "count", row.Count);
  Set(lua, "avg_ms", row.AvgMs);
  Set(lua, "avg_frame_ms", row.AvgFrameMs);
  Set(lua, "max_ms", row.MaxMs);
  Set(lua, "live", row.IsLive);
}

void SetFields(lua_State* lua, const ProfilerCount& row) {
  Set(lua, "frame", row.Frame);
  Set(lua, "prev_frame", row.PrevFrame);
  Set(lua, "max_frame", row.MaxFrame);
  Set(lua, "total", row.Total);
  Set(lua, "frames", row.Frames);
}

template <class Row>
void Push(lua_State* lua, const std::vector<Row>& rows) {
  lua_createtable(lua, static_cast<int>(rows.size()), 0);
  for (std::uint64_t index = 0; index < rows.size(); ++index) {
    Push(lua, index + 1);
    lua_createtable(lua, 0, 6);
    Set(lua, "name", rows[index].Name);
    SetFields(lua, rows[index]);
    lua_settable(lua, -3);
  }
}

// Lua leaves by longjmp if it runs out of memory, so what has a destructor is kept off the stack while it is pushed.
template <class Work>
int Give(lua_State* lua, Work work) {
  thread_local std::invoke_result_t<Work> result;
  result = work();
  Push(lua, result);
  result = {};
  return 1;
}

struct CoreFunction {
  const char* name;
  lua_CFunction call;
};

constexpr std::array<CoreFunction, 14> kCore{{
    {"startCapture",
     [](lua_State* lua) { return Give(lua, [&] { return StartCapture(Text(lua, 1), Text(lua, 2)); }); }},
    {"recordingHold", [](lua_State* lua) { return Give(lua, [] { return RecordingHold(); }); }},
    {"stopCapture", [](lua_State* lua) { return Give(lua, [] { return StopCapture(); }); }},
    {"isCapturing", [](lua_State* lua) { return Give(lua, [] { return IsCapturing(); }); }},
    {"lastCapture", [](lua_State* lua) { return Give(lua, [] { return LastCapture(); }); }},
    {"stats", [](lua_State* lua) { return Give(lua, [&] { return Stats(Text(lua, 1)); }); }},
    {"counters", [](lua_State* lua) { return Give(lua, [&] { return Counters(Text(lua, 1)); }); }},
    {"lastError", [](lua_State* lua) { return Give(lua, [] { return std::string_view(LastError()); }); }},
    {"threadCaller", [](lua_State* lua) { return Give(lua, [] { return TheProbe().thread_caller(); }); }},
    {"frame", [](lua_State* lua) { return Give(lua, [] { return TheProbe().mark_frame(); }); }},
    {"setCaptureFolder",
     [](lua_State* lua) {
       SetCaptureFolder(Text(lua, 1));
       return 0;
     }},
    {"begin",
     [](lua_State* lua) {
       TheProbe().begin(Text(lua, 1), Coroutine(lua), Text(lua, 2), Text(lua, 3));
       return 0;
     }},
    {"finish",
     [](lua_State* lua) {
       const std::optional<std::uint64_t> nanoseconds =
           TheProbe().finish(Text(lua, 1), Coroutine(lua), lua_toboolean(lua, 2) != 0);
       nanoseconds ? Push(lua, static_cast<double>(*nanoseconds) / 1e6) : lua_pushnil(lua);
       return 1;
     }},
    {"tally",
     [](lua_State* lua) {
       TheProbe().add_tally(Text(lua, 1), static_cast<std::uint64_t>(luaL_checknumber(lua, 2)));
       return 0;
     }},
}};

}  // namespace

extern "C" [[gnu::visibility("default")]] int luaopen_profiler(lua_State* lua) {
  if (trace::Guarded([] { return &TheProbe(); }) == nullptr) return luaL_error(lua, "profiler: %s", LastError());
  if (luaL_loadstring(lua, kLuaSource) != 0) return lua_error(lua);
  lua_createtable(lua, 0, kCore.size());
  for (const CoreFunction& function : kCore) Set(lua, function.name, function.call);
  lua_callk != nullptr ? lua_callk(lua, 1, 1, 0, nullptr) : lua_call(lua, 1, 1);
  return 1;
}

}  // namespace ludus::profiler
