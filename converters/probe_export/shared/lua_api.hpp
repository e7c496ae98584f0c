#pragma once

#include <cstddef>

// The few functions of Lua's C API that the module uses. LuaJIT and Lua 5.4 give them the same signatures, so one
// binary serves both, and it is built without the headers of either. The interpreter that loads it supplies them.

extern "C" {

struct lua_State;
using lua_CFunction = int (*)(lua_State*);

int luaL_error(lua_State* lua, const char* format, ...);
int luaL_loadstring(lua_State* lua, const char* source);
const char* luaL_checklstring(lua_State* lua, int argument, std::size_t* size);
double luaL_checknumber(lua_State* lua, int argument);
int lua_error(lua_State* lua);
void lua_createtable(lua_State* lua, int items, int fields);
void lua_pushboolean(lua_State* lua, int value);
void lua_pushcclosure(lua_State* lua, lua_CFunction function, int upvalues);
void lua_pushinteger(lua_State* lua, long long value);                     // LuaJIT's is a ptrdiff_t.
void lua_pushlstring(lua_State* lua, const char* text, std::size_t size);  // 5.4's has a result, which is not used.
void lua_pushnil(lua_State* lua);
void lua_pushnumber(lua_State* lua, double value);
void lua_setfield(lua_State* lua, int table, const char* key);
void lua_settable(lua_State* lua, int table);
int lua_toboolean(lua_State* lua, int index);

// Each interpreter has one of these two.
[[gnu::weak]] void lua_call(lua_State* lua, int arguments, int results);
[[gnu::weak]] void lua_callk(lua_State* lua, int arguments, int results, std::ptrdiff_t context, void* continuation);
}

static_assert(sizeof(long long) == sizeof(std::ptrdiff_t));
