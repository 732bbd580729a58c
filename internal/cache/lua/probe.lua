-- Grows a throwaway timeline, to learn what CONFIG GET would tell where that is forbidden.
-- Reply: {the most entries that stayed packed, its bytes at full size}.
local probe_key, size = KEYS[1], tonumber(ARGV[1])

local packed = 0
for n = 1, size do
  local rank = string.format('%d', 2e15 - n)
  redis.call('ZADD', probe_key, rank, rank)
  if n == 1 then redis.call('EXPIRE', probe_key, '10') end -- in case the script fails midway
  if redis.call('OBJECT', 'ENCODING', probe_key) ~= 'skiplist' then packed = n end
end
local bytes = tonumber(redis.pcall('MEMORY', 'USAGE', probe_key, 'SAMPLES', '0')) or 0
redis.call('DEL', probe_key)
return {packed, bytes}
