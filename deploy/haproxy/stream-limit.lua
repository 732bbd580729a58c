-- Gives haproxy.cfg the most streams that it may hold: four fifths of maxconn.
-- HAProxy works maxconn out at start, and its configuration language cannot read it.
local limit

core.register_init(function() limit = core.get_info().Maxconn * 4 // 5 end)
core.register_fetches("stream_limit", function() return limit end)
