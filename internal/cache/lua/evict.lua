-- Removes a reader and its timeline, unless a read or a rebuild has since raised the TTL above the one
-- that the caller saw. Reply: the keys removed.
local warm_key, reader_key, timeline_key, seen_ttl = KEYS[2], KEYS[3], KEYS[4], ARGV[1]

if redis.call('PTTL', reader_key) > tonumber(seen_ttl) then return 0 end
local _, _, user_key = get_reader(reader_key)
if user_key then redis.call('HDEL', warm_key, user_key) end
return redis.call('DEL', reader_key, timeline_key)
