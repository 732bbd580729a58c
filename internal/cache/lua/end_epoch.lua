-- Removes a checkpoint if it still has the given epoch, which turns every timeline of that epoch into a miss.
-- The list of warm readers goes with it. Reply: the keys removed.
local checkpoint_key, warm_key, epoch = KEYS[1], KEYS[2], ARGV[1]

if (get_checkpoint(checkpoint_key) or '') ~= epoch then return 0 end
return redis.call('UNLINK', checkpoint_key, warm_key)
