-- Goes before every script. records.go describes the formats and supplies VERSION.
-- The getters return nil for a record that is missing or of another version.
-- Positions stay strings, because Lua would round them to 14 digits when it formats a number.

local function later(a, b) return tonumber(a) > tonumber(b) and a or b end

-- Returns epoch, through, seen, target, stamp.
local function get_checkpoint(key)
  return string.match(redis.call('GET', key) or '', '^' .. VERSION .. ' (%S+) (%d+) (%d+) (%d+) (%S+)$')
end

local function set_checkpoint(key, ...)
  redis.call('SET', key, table.concat({VERSION, ...}, ' '))
end

-- Returns epoch, built, the user's key. It reads only the start of the record, which can be large.
local function get_reader(key)
  return string.match(redis.call('GETRANGE', key, '0', '63'), '^' .. VERSION .. ' (%S+) (%d+) (%d+) ')
end

local function set_reader(key, epoch, built, body, ttl)
  redis.call('SET', key, VERSION .. ' ' .. epoch .. ' ' .. built .. ' ' .. body, 'PX', ttl)
end

-- Whether the list of warm readers has had every publish of the epoch. It has not if Redis evicted it.
local function lists_epoch(warm_key, epoch)
  return redis.call('HGET', warm_key, 'epoch') == epoch
end

-- checkpoint-cas. Begins a step of fan-out, which KEYS[1] and the first STEP_ARGS of ARGV describe. It returns
-- nil if the checkpoint is not as the step expects, and else a function that records the step as done.
local STEP_ARGS = 7
local function begin_step()
  local step_epoch, from, from_stamp, to, to_stamp, step_seen, step_target = unpack(ARGV, 1, STEP_ARGS)
  local epoch, through, seen, target, stamp = get_checkpoint(KEYS[1])
  if epoch ~= step_epoch or through ~= from or stamp ~= from_stamp then return nil end
  return function()
    set_checkpoint(KEYS[1], epoch, to, later(seen, step_seen), later(target, step_target), to_stamp)
  end
end
