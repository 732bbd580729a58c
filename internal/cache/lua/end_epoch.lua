-- Removes a checkpoint if it still has the given epoch, which turns every timeline of that epoch into a miss.
-- Reply: 1 if it was removed.
local checkpoint_key, epoch = KEYS[1], ARGV[1]

if get_checkpoint(checkpoint_key) ~= epoch then return 0 end
return redis.call('DEL', checkpoint_key)
