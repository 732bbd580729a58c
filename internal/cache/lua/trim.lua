-- Cuts a timeline from the bottom, which raises its floor, and packs it if Redis will.
-- Reply: {entries removed, 1 if it was a skiplist and is now packed}.
local timeline_key, trim_to = KEYS[3], ARGV[1]
-- Some hosts forbid OBJECT, and then nothing is repacked.
local function unpacked() return redis.pcall('OBJECT', 'ENCODING', timeline_key) == 'skiplist' end

local removed = redis.call('ZREMRANGEBYRANK', timeline_key, '0', trim_to)
if not unpacked() then return {removed, 0} end

-- Redis never converts a skiplist back, so copy the set onto itself. That picks a new encoding, but clears the TTL.
local ttl = redis.call('PTTL', timeline_key)
redis.call('ZUNIONSTORE', timeline_key, '1', timeline_key)
if ttl >= 0 then redis.call('PEXPIRE', timeline_key, string.format('%d', math.max(ttl, 1))) end
return {removed, unpacked() and 0 or 1}
