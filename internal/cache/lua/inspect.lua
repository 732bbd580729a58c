-- Describes a reader's keys without touching them. Reply: {the reader's PTTL, entries, the bytes of both keys,
-- the position it was built at or 0 if no read could use it, the entries that trimming would remove}.
local checkpoint_key, reader_key, timeline_key = KEYS[1], KEYS[3], KEYS[4]

-- A malformed member counts as an entry, and so does a key of another type, so that evict finds it.
local members = members_if_zset(timeline_key)
local entries = members and math.max(count_all(members), #members) or 1
local epoch, built = get_reader(reader_key)
local usable = members and entries > 0 and epoch and epoch == get_checkpoint(checkpoint_key)
-- Some hosts forbid MEMORY. Sizes are then 0.
local function bytes(key) return tonumber(redis.pcall('MEMORY', 'USAGE', key)) or 0 end
return {redis.call('PTTL', reader_key), entries, bytes(reader_key) + bytes(timeline_key), usable and tonumber(built) or 0, count_excess(members or {})}
