-- Stores a rebuilt timeline. ARGV from 6 on are score and member pairs, newest first, which is the
-- cheap order for a listpack. Reply: 1, or 0 if the checkpoint has moved on or been replaced.
local checkpoint_key, reader_key, timeline_key = KEYS[1], KEYS[2], KEYS[3]
local checked_epoch, new_epoch, built, reader_body, ttl = ARGV[1], ARGV[2], ARGV[3], ARGV[4], ARGV[5]

-- epoch: start a new one if the checkpoint is missing, because older timelines may lack deliveries.
local epoch, through, seen = get_checkpoint(checkpoint_key)
if not epoch then
  epoch, through, seen = new_epoch, built, built
elseif epoch ~= checked_epoch then
  return 0 -- the epoch may come from a lost history, and raising its seen would make it look valid
end
-- publish-guard: refuse if fan-out has passed built, because the changes since then would never be delivered.
if tonumber(through) > tonumber(built) then return 0 end
if tonumber(built) > tonumber(seen) then seen = built end

-- Write the checkpoint before the DEL. When Redis is out of memory it refuses only a script's first write, and never a DEL.
set_checkpoint(checkpoint_key, epoch, through, seen)
redis.call('DEL', reader_key, timeline_key)
redis.call('ZADD', timeline_key, unpack(ARGV, 6))
redis.call('PEXPIRE', timeline_key, ttl)
set_reader(reader_key, epoch, built, reader_body, ttl)
return 1
