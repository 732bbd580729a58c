-- Cuts a timeline to the cap. Reply: the entries removed.
local timeline_key = KEYS[4]

-- When Redis is out of memory it lets a script write only if it began with a removal. This one removes nothing.
redis.call('ZREM', timeline_key, '')
return trim(timeline_key)
