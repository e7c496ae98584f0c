-- The results and the errors of each call of the module. It fails, or prints the summary of a capture.
local profiler = require("profiler")

local function failure(call, ...)
  local succeeded, why = pcall(call, ...)
  assert(not succeeded)
  return why
end

assert(profiler.isCapturing() == false and profiler.recordingHold() == nil and profiler.caller() == "lua")
assert(profiler.stopCapture() == nil and profiler.lastCapture() == nil and profiler.finish() == nil)
assert(#profiler.stats() == 0 and #profiler.counters("none") == 0)

-- A bad argument is blamed on the script's line.
for _, call in ipairs({ "begin", "finish", "measure", "startCapture", "stats", "counters", "tally", "setCaller" }) do
  local why = failure(function() profiler[call](7) end)
  assert(why:find("calls.lua:%d+: bad argument #1 to '" .. call .. "'"), why)
end
assert(failure(profiler.begin, ""):find("empty") and failure(profiler.measure, "x"):find("function expected"))
for _, amount in ipairs({ -1, 0.5, 0 / 0, 1 / 0, "3" }) do assert(failure(profiler.tally, "x", amount):find("#2")) end

-- Blocks close last in, first out, or by name.
profiler.begin("outer")
profiler.begin("inner")
assert(profiler.finish("other") == nil and profiler.finish("outer") > 0 and #profiler.stats("inner") == 0)
assert(profiler.finish() > 0 and #profiler.stats("inner") == 1 and profiler.finish() == nil)

-- measure passes on every result, every error, and a yield.
assert(select("#", profiler.measure("m", function() return nil, 2, nil end)) == 3)
local thrown = {}
assert(failure(profiler.measure, "m", function() error(thrown) end) == thrown and profiler.finish() == nil)
local resume = coroutine.wrap(function() return profiler.measure("m", coroutine.yield, "out") end)
assert(resume() == "out" and resume("back") == "back" and profiler.stats("m")[1].count == 3)

-- Only a new name is looked up.
local function lookups() return profiler.counters("system.profiler.name_lookups")[1] end
profiler.frame()
profiler.measure("m", type, 1)
assert(lookups().frame == 0 and lookups().total == 3)
profiler.measure("new", type, 1)
assert(lookups().frame == 1)

-- Coroutines that take turns each close their own block, whatever the others have open.
local function work(ms)
  local began = os.clock()
  while os.clock() - began < ms / 1000 do end
end
local function start(name, finish_by)
  local job = coroutine.wrap(function()
    profiler.begin(name)
    coroutine.yield()
    return profiler.finish(finish_by)
  end)
  job()
  return job
end
local early = start("early")
local late = start("late")
assert(early() and #profiler.stats("early") == 1 and #profiler.stats("late") == 0 and late())

-- Also under one name. The frame counts the time in which they overlap once.
profiler.frame()
profiler.begin("all")
early = start("job", "job")
work(2)
late = start("job", "job")
work(2)
local early_ms = early()
work(2)
local late_ms = late()
local all_ms = profiler.finish("all")
profiler.frame()
local job_ms = profiler.stats("job")[1].avg_frame_ms * 10
assert(early_ms > 3.9 and late_ms > 3.9 and job_ms > 5.9 and job_ms <= all_ms * 1.0001)

-- An error in measure closes the blocks that it skipped, but not those of another coroutine.
local waiting
for _ = 1, 200 do
  failure(profiler.measure, "failing", function()
    profiler.begin("skipped")
    waiting = waiting or start("waiting")
    error("stop")
  end)
end
assert(profiler.stats("skipped")[1].count == 200 and profiler.stats("failing")[1].count == 200)
assert(#profiler.stats("waiting") == 0 and waiting() and profiler.finish() == nil)

-- Blocks beyond the limit are counted.
assert(#profiler.counters("system.profiler.dropped_blocks") == 0)
for _ = 1, 130 do profiler.begin("deep") end
for _ = 1, 130 do profiler.finish() end
assert(profiler.stats("deep")[1].count == 128 and profiler.counters("system.profiler.dropped_blocks")[1].total == 2)

-- A summary that cannot be saved is still the last capture.
profiler.setCaptureFolder("no/such/folder")
assert(profiler.startCapture() and failure(profiler.stopCapture):find("no/such/folder/capture.json"))
assert(profiler.lastCapture():find('"label":"capture"') and not profiler.isCapturing())

profiler.setCaptureFolder(".")
profiler.setCaller("first")
assert(profiler.startCapture('../"odd"') == true)
profiler.setCaller("second")
assert(profiler.startCapture("again") == false and profiler.recordingHold():find('"owner":"first"'))
profiler.frame()
profiler.measure("bytes \255\n", type, 1)
profiler.frame()
profiler.begin("open")
local summary = profiler.stopCapture()
assert(summary == profiler.lastCapture())
print(summary)

-- A script may end while it captures.
assert(profiler.startCapture("abandoned"))
