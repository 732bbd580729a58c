-- A step of fan-out that changes timelines. After the partition's two keys, KEYS hold a timeline for each delivery,
-- then a reader and its timeline for each drop. After the step's own, ARGV hold the number of deliveries, then for
-- each delivery the user's key and the ranks, and for each drop the user's key and a position.
-- Reply: the ranks added, or nil if the checkpoint is not where the step began.
local warm_key, deliveries = KEYS[2], tonumber(ARGV[STEP_ARGS + 1])

-- Puts one rank among those that a timeline has, and reports whether it did.
local function insert(key, rank)
  local score = lowest(rank)
  local member = redis.call('ZREVRANGEBYSCORE', key, score, '-inf', 'LIMIT', '0', '1')[1]
  if not member then return false end -- floor: nothing may go below it
  if member:byte() ~= rank:byte() then
    member = redis.call('ZRANGEBYSCORE', key, score, '+inf', 'LIMIT', '0', '1')[1]
  end
  if member:byte() ~= rank:byte() then
    add_member(key, rank)
    return true
  end

  local size, low, below = count(member), low_part(rank, 1), 0
  while below < size and low_part(member, below + 1) < low do below = below + 1 end
  if below < size and low_part(member, below + 1) == low then return false end
  local grown = slice(member, 1, below) .. rank:sub(2) .. member:sub(2 + below * LOW)
  local parts = {grown}
  if size >= PER_MEMBER then
    local half = math.ceil(size / 2)
    parts = {slice(grown, 1, half), slice(grown, half + 1, size + 1)}
  end
  local replaced = true
  for _, part in ipairs(parts) do
    add_member(key, part)
    replaced = replaced and part ~= member
  end
  if replaced then redis.call('ZREM', key, member) end
  return true
end

-- Adds the ranks from byte first on, which are above all that the timeline has. It reports whether it began a member.
local function append(key, newest, ranks, first)
  local member, began = newest, false
  local function store()
    if member == newest then return end
    add_member(key, member)
    if not began then redis.call('ZREMRANGEBYRANK', key, '-2', '-2') end -- newest, without a search for it
  end
  for at = first, #ranks, RANK do
    if count(member) < PER_MEMBER and member:byte() == ranks:byte(at) then
      member = member .. ranks:sub(at + 1, at + LOW)
    else
      store()
      member, began = ranks:sub(at, at + LOW), true
    end
  end
  store()
  return began
end

-- Adds ranks, which ascend, and returns how many were new. Members are added before others are
-- removed, because a ZSET that is empty for a moment loses its TTL.
local function deliver(key, user_key, ranks)
  local newest = newest_member(key)
  if not newest then -- warm-only
    redis.call('HDEL', warm_key, user_key)
    return 0
  end
  -- A rank that is not above the rest is backdated, or has come already by a rebuild or by a batch that failed.
  local top, at, inserted = highest(newest), 1, 0
  while at < #ranks and struct.unpack('>I7', ranks, at) <= top do
    if insert(key, ranks:sub(at, at + LOW)) then inserted = inserted + 1 end
    at = at + RANK
  end
  if inserted > 0 then newest = newest_member(key) end
  if append(key, newest, ranks, at) or inserted > 0 then trim(key) end
  return inserted + (#ranks + 1 - at) / RANK
end

-- Whether something other than Feedline has written to a timeline.
local function is_malformed(key)
  local entries = members_if_zset(key, 'WITHSCORES')
  for i = 1, #(entries or {}), 2 do
    local member, score = entries[i], tonumber(entries[i + 1])
    if #member < RANK or count(member) % 1 ~= 0 or lowest(member) ~= score then return true end
  end
  return not entries
end

local end_step = begin_step()
if not end_step then return nil end

local added, key, arg = 0, 3, STEP_ARGS + 2
for _ = 1, deliveries do
  local ok, result = pcall(deliver, KEYS[key], ARGV[arg], ARGV[arg + 1])
  if ok then
    added = added + result
  elseif is_malformed(KEYS[key]) then -- that must not hold up the rest of the partition
    redis.call('DEL', KEYS[key])
  else
    error(result)
  end
  key, arg = key + 1, arg + 2
end

-- drop-on-relation
while key < #KEYS do
  local _, built = get_reader(KEYS[key])
  if not built or tonumber(built) < tonumber(ARGV[arg + 1]) then
    redis.call('DEL', KEYS[key], KEYS[key + 1])
    redis.call('HDEL', warm_key, ARGV[arg])
  end
  key, arg = key + 2, arg + 2
end

end_step() -- last, because a script that fails midway is not rolled back
return added
