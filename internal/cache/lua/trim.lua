-- Cuts a timeline to the cap. Reply: the entries removed.
local timeline_key = KEYS[4]

return trim(timeline_key)
