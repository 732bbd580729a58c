-- Removes a reader and its timeline, unless a read or a rebuild has since extended the life that the
-- caller saw. Reply: the keys removed.
local reader_key, timeline_key, life = KEYS[2], KEYS[3], ARGV[1]

if redis.call('PTTL', reader_key) > tonumber(life) then return 0 end
return redis.call('DEL', reader_key, timeline_key)
