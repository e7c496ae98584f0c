-- What a script of the Zero engine does with the profiler. It prints one JSON object.
require("profiler")

-- With no engine to wait for, the script runs the frames itself.
task = task or {
  wait = function(seconds)
    profiler.frame()
    for _ = 1, seconds * 10 do
      profiler.measure("schedule.update", profiler.tally, "system.schedule.frame.queue_submissions", 2)
      profiler.frame()
    end
  end,
}

local summary, holder = "null", "null"
if profiler.startCapture("stutter") then
  task.wait(2)
  summary = profiler.stopCapture()
else
  holder = profiler.recordingHold()
  assert(profiler.isCapturing() and profiler.stopCapture() == nil and profiler.isCapturing())
  task.wait(2)
end

local function think() return "thought" end
profiler.begin("ai.think")
think()
assert(profiler.finish("ai.think") >= 0)
assert(profiler.measure("ai.think", think) == "thought" and profiler.stats("ai.*")[1].count == 2)

local rows = {}
for _, row in ipairs(profiler.stats("schedule.*")) do
  assert(row.avg_frame_ms > 0 and row.avg_ms > 0 and row.max_ms >= row.avg_ms)
  rows[#rows + 1] = ('{"name":"%s","count":%d}'):format(row.name, row.count)
end
local submissions = profiler.counters("system.schedule.frame.*")[1]
assert(submissions.frame == 0 and submissions.prev_frame == 2 and submissions.max_frame == 2)

print(('{"summary":%s,"holder":%s,"stats":[%s],"submissions":%d}'):format(
  summary, holder, table.concat(rows, ","), submissions.total))
