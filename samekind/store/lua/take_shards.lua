-- Give a scorer its share of the waiting shards. Returns how often they were tried, and them.
-- ARGV: the scorer, the number of scorers, the most shards to take, the most unread summaries.
local scorer = ARGV[1]
if call('LLEN', key.summaries) >= tonumber(ARGV[4]) then return {0, {}} end

-- Shards that an earlier turn left unfinished go one at a time, so a bad one takes no other along.
local pending = call('XPENDING', key.shards, 'scorers')
for _, holder in ipairs(pending[4] or {}) do
  if holder[1] == scorer or is_dead(holder[1]) then
    local entry = call('XPENDING', key.shards, 'scorers', '-', '+', 1, holder[1])[1]
    local tries = entry[4] + (holder[1] == scorer and 0 or 1)
    return {tries, call('XCLAIM', key.shards, 'scorers', scorer, 0, entry[1], 'RETRYCOUNT', tries)}
  end
end

local waiting = call('XLEN', key.shards) - pending[1]
if waiting == 0 then return {0, {}} end
local count = math.min(math.ceil(waiting / tonumber(ARGV[2])), tonumber(ARGV[3]))
return {1, call('XREADGROUP', 'GROUP', 'scorers', scorer, 'COUNT', count, 'STREAMS', key.shards, '>')[1][2]}
