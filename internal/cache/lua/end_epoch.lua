-- Removes a checkpoint if it still has the given epoch, which makes misses of all its readers.
-- Reply: 1 if it was removed.
local checkpoint_key, epoch = KEYS[1], ARGV[1]

if get_checkpoint(checkpoint_key) ~= epoch then return 0 end
return redis.call('DEL', checkpoint_key)
