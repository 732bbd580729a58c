-- Reads one span of a timeline, and all that says whether it can be trusted, at one instant.
-- Reply: {} on a miss, {checkpoint} if only the reader is missing, else
-- {checkpoint, reader, floor, ranks joined by spaces, size if the span came up short, 1 if the keys' life was renewed}.
local checkpoint_key, reader_key, timeline_key = KEYS[1], KEYS[2], KEYS[3]
local command, from, to, limit, ttl = ARGV[1], ARGV[2], ARGV[3], ARGV[4], ARGV[5]

local reply = redis.call('MGET', checkpoint_key, reader_key)
if not reply[1] then return {} end
local floor = redis.call('ZRANGE', timeline_key, '0', '0')[1]
if not (reply[2] and floor) then return {reply[1]} end

local ranks = redis.call(command, timeline_key, from, to, 'LIMIT', '0', limit)
reply[3], reply[4], reply[5], reply[6] = floor, table.concat(ranks, ' '), 0, 0
if #ranks < tonumber(limit) then reply[5] = redis.call('ZCARD', timeline_key) end
-- At most one renewal a second, so that paging does not write. A ttl of 0 never renews.
if redis.call('PTTL', reader_key) < ttl - 1000 then
  redis.pcall('PEXPIRE', reader_key, ttl)
  redis.pcall('PEXPIRE', timeline_key, ttl)
  reply[6] = 1
end
return reply
