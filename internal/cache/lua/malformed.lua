-- Reply: how many of a timeline's members are not a rank with that rank as its score.
local timeline_key = KEYS[3]

local entries, malformed = redis.call('ZRANGE', timeline_key, '0', '-1', 'WITHSCORES'), 0
for i = 1, #entries, 2 do
  if not string.match(entries[i], '^%d+$') or tonumber(entries[i]) ~= tonumber(entries[i + 1]) then
    malformed = malformed + 1
  end
end
return malformed
