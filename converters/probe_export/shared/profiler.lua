-- profiler: the part in Lua. It checks arguments and raises errors; lua_module.cpp gives it `core`.
local core = ...
local error, pcall, type, floor = error, pcall, type, math.floor

-- Of blocks for which neither the script nor its host has named a caller.
local DEFAULT_CALLER = "lua"

local profiler = {}
local caller = ""

-- These helpers blame the script's line, two calls up. So they must not be tail-called.
local function text(value, call, may_be_nil)
  if value == nil and may_be_nil then return "" end
  if type(value) ~= "string" then
    error(("bad argument #1 to '%s' (string expected, got %s)"):format(call, type(value)), 3)
  end
  if value == "" and not may_be_nil then error(("bad argument #1 to '%s' (the name is empty)"):format(call), 3) end
  return value
end

local function checked(result)
  local failure = core.lastError()
  if failure ~= "" then error("profiler: " .. failure, 3) end
  return result
end

function profiler.caller()
  local key = caller ~= "" and caller or core.threadCaller()
  return key ~= "" and key or DEFAULT_CALLER
end

function profiler.setCaller(key) caller = text(key, "setCaller", true) end
function profiler.setCaptureFolder(folder) checked(core.setCaptureFolder(text(folder, "setCaptureFolder", true))) end

function profiler.startCapture(label)
  return (checked(core.startCapture(text(label, "startCapture", true), profiler.caller())))
end

function profiler.recordingHold() return (checked(core.recordingHold())) end
function profiler.stopCapture() return (checked(core.stopCapture())) end
function profiler.isCapturing() return (checked(core.isCapturing())) end
function profiler.lastCapture() return (checked(core.lastCapture())) end
function profiler.stats(pattern) return (checked(core.stats(text(pattern, "stats", true)))) end
function profiler.counters(pattern) return (checked(core.counters(text(pattern, "counters", true)))) end

function profiler.begin(name) core.begin(text(name, "begin"), caller, DEFAULT_CALLER) end
function profiler.finish(name) return (core.finish(text(name, "finish", true))) end
function profiler.frame() return core.frame() end

-- An error has skipped the `finish` of any block that the function had open, so those are closed too.
local function finish_call(name, succeeded, ...)
  core.finish(name, not succeeded)
  if not succeeded then error((...), 0) end
  return ...
end

-- It is in Lua so that the function may yield.
function profiler.measure(name, call, ...)
  text(name, "measure")
  if type(call) ~= "function" then
    error(("bad argument #2 to 'measure' (function expected, got %s)"):format(type(call)), 2)
  end
  core.begin(name, caller, DEFAULT_CALLER)
  return finish_call(name, pcall(call, ...))
end

function profiler.tally(name, amount)
  text(name, "tally")
  if amount == nil then amount = 1 end
  if type(amount) ~= "number" or not (amount >= 0 and amount <= 2 ^ 53) or amount ~= floor(amount) then
    error("bad argument #2 to 'tally' (a whole number from 0 to 2^53 expected)", 2)
  end
  core.tally(name, amount)
end

-- The engine's scripts use it as a global.
if rawget(_G, "profiler") == nil then rawset(_G, "profiler", profiler) end
return profiler
