-- Goes before the scripts that work on a timeline's members, whose format members.go describes.
-- CAP is the most ranks in a timeline, and PER_MEMBER the most in a member.

local RANK, LOW = 7, 6 -- the bytes of a rank, and of the part of it that a member does not share

local function count(member) return (#member - 1) / LOW end

local function lowest(member) return (struct.unpack('>I7', member)) end

local function low_part(member, i) return (struct.unpack('>I6', member, 2 + (i - 1) * LOW)) end

local function highest(member) return member:byte() * 2 ^ 48 + low_part(member, count(member)) end

-- Returns a member that has the ranks from i to j of another.
local function slice(member, i, j) return member:sub(1, 1) .. member:sub(2 + (i - 1) * LOW, 1 + j * LOW) end

-- Redis would format the score as a float, which is slower.
local function add_member(key, member) redis.call('ZADD', key, string.format('%d', lowest(member)), member) end

local function newest_member(key) return redis.call('ZRANGE', key, '-1', '-1')[1] end

local function count_all(members)
  local bytes = 0
  for i = 1, #members do bytes = bytes + #members[i] end
  return (bytes - #members) / LOW
end

-- Returns a timeline's members, or nil if its key holds something other than a ZSET.
local function members_if_zset(key, ...)
  if redis.call('TYPE', key).ok == 'zset' or redis.call('EXISTS', key) == 0 then return redis.call('ZRANGE', key, '0', '-1', ...) end
end

-- How many of a timeline's ranks are too many. It counts the newest member as full, so that the deliveries which go there need not trim.
local function count_excess(members)
  if #members == 0 then return 0 end
  return math.max(count_all(members) + math.max(PER_MEMBER - count(members[#members]), 0) - CAP, 0)
end

-- Cuts a timeline from the bottom, which raises its floor, and returns how many ranks went.
local function trim(key)
  local members = redis.call('ZRANGE', key, '0', '-1')
  local excess = count_excess(members)
  if excess == 0 then return 0 end

  local whole, left = 0, excess
  while count(members[whole + 1]) <= left do
    whole = whole + 1
    left = left - count(members[whole])
  end
  if left > 0 then
    whole = whole + 1
    add_member(key, slice(members[whole], left + 1, count(members[whole])))
  end
  redis.call('ZREMRANGEBYRANK', key, '0', whole - 1)
  return excess
end
