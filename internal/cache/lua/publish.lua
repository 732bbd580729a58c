-- Stores a rebuilt timeline. ARGV from 8 on are score and member pairs, newest first, which is the
-- cheap order for a listpack. Reply: 1, or 0 if the checkpoint has moved on or been replaced.
local checkpoint_key, warm_key, reader_key, timeline_key = unpack(KEYS)
local checked_epoch, new_epoch, built, reader_body, ttl, user_key, user_id = unpack(ARGV, 1, 7)
local newest = ARGV[9]

-- epoch: start a new one if the checkpoint or the list of warm readers is missing, because older timelines may lack deliveries.
local epoch, through, seen, target, stamp = get_checkpoint(checkpoint_key)
local starts_epoch = not epoch or not lists_epoch(warm_key, epoch)
if starts_epoch then
  epoch, through, seen, target, stamp = new_epoch, built, built, built, new_epoch
elseif epoch ~= checked_epoch then
  return 0 -- the epoch may come from a lost history, and raising its seen would make it look valid
end
-- publish-guard: refuse if fan-out has begun to pass built, because the changes since then might never be delivered.
if tonumber(target) > tonumber(built) then return 0 end

-- Write the checkpoint before any removal. When Redis is out of memory it refuses only a script's first write, and never a DEL.
set_checkpoint(checkpoint_key, epoch, through, later(seen, built), target, stamp)
if starts_epoch then redis.call('UNLINK', warm_key) end
redis.call('HSET', warm_key, 'epoch', epoch, user_key, user_id)
redis.call('PEXPIRE', warm_key, ttl)
redis.call('DEL', reader_key, timeline_key)
redis.call('ZADD', timeline_key, unpack(ARGV, 8))
if count(newest) < PER_MEMBER then trim(timeline_key) end
redis.call('PEXPIRE', timeline_key, ttl)
set_reader(reader_key, epoch, built, reader_body, ttl)
return 1
