#include <lauxlib.h>
#include <lualib.h>

#include <ludus/probe.h>

/* An engine that links the probe, and runs a script which loads the module. It gives the script `task.wait`, which runs
 * ten frames for each second that is asked for. */

static int Wait(lua_State* lua) {
  int frames = (int)(luaL_checknumber(lua, 1) * 10);
  LUDUS_C_FRAME();
  while (frames-- > 0) {
    LUDUS_C_BEGIN(update, "schedule.update");
    ludus_add_tally("system.schedule.frame.queue_submissions", 2);
    LUDUS_C_END(update);
    LUDUS_C_FRAME();
  }
  return 0;
}

int main(int argc, char** argv) {
  lua_State* const lua = luaL_newstate();
  int failed;
  luaL_openlibs(lua);
  lua_newtable(lua);
  lua_pushcfunction(lua, Wait);
  lua_setfield(lua, -2, "wait");
  lua_setglobal(lua, "task");
  failed = argc != 2 || luaL_dofile(lua, argv[1]);
  if (failed) fprintf(stderr, "%s\n", lua_tostring(lua, -1));
  lua_close(lua);
  return failed;
}
