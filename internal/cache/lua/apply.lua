-- Applies one step of the log to a partition. After the checkpoint, KEYS hold one timeline for each
-- delivery, then a reader and its timeline for each drop; ARGV from 7 on hold each one's rank or position.
-- Reply: the ranks added, or -1 if the checkpoint is no longer where the step began.
local checkpoint_key = KEYS[1]
local step_epoch, from, upto, step_seen, trim_to, deliveries = ARGV[1], ARGV[2], ARGV[3], ARGV[4], ARGV[5], tonumber(ARGV[6])

-- checkpoint-cas
local epoch, through, seen = get_checkpoint(checkpoint_key)
if epoch ~= step_epoch or through ~= from then return -1 end

local added = 0
for i = 1, deliveries do
  local timeline_key, rank = KEYS[1 + i], ARGV[6 + i]
  -- warm-only, and floor: the lowest member is the floor, so trimming raises it and nothing may go below it.
  local floor = redis.call('ZRANGE', timeline_key, '0', '0')[1]
  if floor and tonumber(rank) > tonumber(floor) then
    added = added + redis.call('ZADD', timeline_key, rank, rank)
    redis.call('ZREMRANGEBYRANK', timeline_key, '0', trim_to)
  end
end

-- drop-on-relation
for i = 1, #ARGV - 6 - deliveries do
  local reader_key, timeline_key = KEYS[deliveries + 2 * i], KEYS[deliveries + 2 * i + 1]
  local _, built = get_reader(reader_key)
  if not built or tonumber(built) < tonumber(ARGV[6 + deliveries + i]) then
    redis.call('DEL', reader_key, timeline_key)
  end
end

-- Move the checkpoint last, because a script that fails midway is not rolled back.
if tonumber(step_seen) > tonumber(seen) then seen = step_seen end
set_checkpoint(checkpoint_key, epoch, upto, seen)
return added
