-- Goes before each script that uses a checkpoint or a reader record. records.go describes the formats
-- and supplies VERSION. The getters return nil for a record that is missing or of another version.
-- Positions stay strings, because Lua would round them to 14 digits when it formats a number.

-- Returns epoch, through, seen.
local function get_checkpoint(key)
  return string.match(redis.call('GET', key) or '', '^' .. VERSION .. ' (%S+) (%d+) (%d+)$')
end

local function set_checkpoint(key, epoch, through, seen)
  redis.call('SET', key, VERSION .. ' ' .. epoch .. ' ' .. through .. ' ' .. seen)
end

-- Returns epoch, built. It reads only the start of the record, which can be large.
local function get_reader(key)
  return string.match(redis.call('GETRANGE', key, '0', '63'), '^' .. VERSION .. ' (%S+) (%d+) ')
end

local function set_reader(key, epoch, built, body, ttl)
  redis.call('SET', key, VERSION .. ' ' .. epoch .. ' ' .. built .. ' ' .. body, 'PX', ttl)
end
