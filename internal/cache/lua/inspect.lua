-- Describes a reader's keys without touching them. Reply: {the reader's PTTL, entries, the bytes of both keys,
-- the position it was built at or 0 if no read could use it, the entries that trimming would remove}.
local checkpoint_key, reader_key, timeline_key = KEYS[1], KEYS[3], KEYS[4]

local members = redis.call('ZRANGE', timeline_key, '0', '-1')
local entries = math.max(count_all(members), #members) -- a malformed member counts too
local epoch, built = get_reader(reader_key)
local usable = entries > 0 and epoch and epoch == get_checkpoint(checkpoint_key)
-- Some hosts forbid MEMORY. Sizes are then 0.
local function bytes(key) return tonumber(redis.pcall('MEMORY', 'USAGE', key)) or 0 end
return {redis.call('PTTL', reader_key), entries, bytes(reader_key) + bytes(timeline_key), usable and tonumber(built) or 0, count_excess(members)}
