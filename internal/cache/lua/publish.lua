-- Stores a rebuilt timeline. ARGV from 6 on are score and member pairs, newest first, which is the
-- cheap order for a listpack. Reply: 1, or 0 if the checkpoint has moved on or been replaced.
local checkpoint_key, reader_key, timeline_key = KEYS[1], KEYS[2], KEYS[3]
local vetted_epoch, new_epoch, built, reader_body, ttl = ARGV[1], ARGV[2], ARGV[3], ARGV[4], ARGV[5]

-- epoch: nobody knows what a missing checkpoint had applied, so its readers must not match the new one.
local epoch, through, seen = get_checkpoint(checkpoint_key)
if not epoch then
  epoch, through, seen = new_epoch, built, built
elseif epoch ~= vetted_epoch then
  return 0 -- raising its seen would vouch for readers that may come from a lost history
end
-- publish-guard: changes between built and through would never reach this timeline.
if tonumber(through) > tonumber(built) then return 0 end
if tonumber(built) > tonumber(seen) then seen = built end

-- Redis refuses only a script's first write for want of memory, so that write must not be the DEL.
set_checkpoint(checkpoint_key, epoch, through, seen)
redis.call('DEL', reader_key, timeline_key)
redis.call('ZADD', timeline_key, unpack(ARGV, 6))
redis.call('PEXPIRE', timeline_key, ttl)
set_reader(reader_key, epoch, built, reader_body, ttl)
return 1
