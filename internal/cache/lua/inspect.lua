-- Describes a reader's keys without touching them. Reply: {the reader's PTTL, entries, the reader's bytes, the
-- timeline's bytes, 1 if that is packed, the position it was built at or 0 if no read could use it}.
local checkpoint_key, reader_key, timeline_key = KEYS[1], KEYS[2], KEYS[3]

local entries = redis.call('ZCARD', timeline_key)
local epoch, built = get_reader(reader_key)
local usable = entries > 0 and epoch and epoch == get_checkpoint(checkpoint_key)
-- Some hosts forbid MEMORY and OBJECT. Sizes are then 0, and a timeline counts as packed.
local function bytes(key) return tonumber(redis.pcall('MEMORY', 'USAGE', key)) or 0 end
local packed = redis.pcall('OBJECT', 'ENCODING', timeline_key) ~= 'skiplist'
return {redis.call('PTTL', reader_key), entries, bytes(reader_key), bytes(timeline_key), packed and 1 or 0, usable and tonumber(built) or 0}
