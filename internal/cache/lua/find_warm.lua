-- A step of fan-out that finds which users have a timeline. After the step's own, ARGV are their keys.
-- Reply: each one's id, or nil for one who is cold; or just nil if the checkpoint is not where the step began.
local checkpoint_key, warm_key = KEYS[1], KEYS[2]

local end_step = begin_step()
if not end_step then return nil end
-- epoch: without the list, timelines would miss their deliveries.
if not lists_epoch(warm_key, ARGV[1]) then
  redis.call('DEL', checkpoint_key)
  return nil
end
-- This raises the target, so whoever is cold now can only get a timeline that already has the batch.
end_step()
return redis.call('HMGET', warm_key, unpack(ARGV, STEP_ARGS + 1))
