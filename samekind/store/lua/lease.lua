-- Lease questions: first those whose lease has ended, then those asked for, then the best of the stock.
-- ARGV: the labeler, how many, the lease in seconds, whether the caller can still wait, the limit
-- on all questions and that on an hour's (-1 for none).
-- Returns 'wait', or for each question its JSON and its items.
local labeler, wanted, patient = ARGV[1], tonumber(ARGV[2]), ARGV[4] == '1'
local limit, hourly, now = tonumber(ARGV[5]), tonumber(ARGV[6]), now_seconds()
local open = call('ZCOUNT', key.leases, now, '+inf')
local answers = call('HLEN', key.answered)
if limit >= 0 then wanted = math.min(wanted, limit - answers - open) end
if hourly >= 0 then wanted = math.min(wanted, hourly - call('ZCOUNT', key.issued, now - 3600, '+inf')) end
if wanted <= 0 or number('next_seq') == 0 then return {} end

if now - (call('ZSCORE', key.labelers, labeler) or 0) > 1 then call('ZADD', key.labelers, now, labeler) end
freshen()
local lag = call('LLEN', key.log) - number('stocked_log')
local backlog = number('items') - number('scored')
local unread = number('summaries') - number('stocked_summaries')
local current = lag == 0 and number('revision') == number('stocked_revision')
local finished = current and (number('stocked_enough') == 1
  or (number('stocked_all') == 1 and backlog == 0 and unread == 0))
-- A lone labeler gets questions that reflect the last answer. A team is not held up for that.
local stale = lag > open + answers / 200 or backlog > number('items') / 10
  or number('revision') ~= number('stocked_revision')
local behind = (stale and number('stocked_team') == 0)
  or (answers == 0 and open == 0 and unread + backlog > 0)
if patient and behind and not finished then return 'wait' end

-- A check goes to someone other than whoever is being checked, if anyone else is about.
local present = call('ZRANGEBYSCORE', key.labelers, now - 60, '+inf')
local function is_for_another(query)
  if call('SISMEMBER', key.skipped, query.id .. labeler) == 1 then return true end
  local avoided = {}
  for _, name in ipairs(query.avoid) do avoided[name] = true end
  for _, name in ipairs(avoided[labeler] and present or {}) do
    if not avoided[name] then return true end
  end
end

local offered = call('ZRANGEBYSCORE', key.leases, '-inf', now, 'LIMIT', 0, wanted + 500)
for _, id in ipairs(call('ZRANGE', key.requested, 0, wanted + 500)) do offered[#offered + 1] = id end
local unplanned = #offered
for _, id in ipairs(call('ZRANGE', key.ready, 0, -1)) do offered[#offered + 1] = id end
local chosen, passed = {}, 0
for place, id in ipairs(offered) do
  if #chosen == wanted then break end
  local json = call('HGET', key.questions, id)
  local query = cjson.decode(json)
  if is_for_another(query) then
    if place > unplanned then passed = passed + 1 end
  elseif query.review or number('stocked_enough') == 0 then
    chosen[#chosen + 1] = {query, json}
  end
end
if #chosen < wanted and not finished and (patient or #chosen == 0) then
  if number('demand') < wanted + passed then call('HSET', key.state, 'demand', wanted + passed) end
  wake(LEARNERS)
  return 'wait'
end

local leased = {}
for i, choice in ipairs(chosen) do
  local query = choice[1]
  call('ZREM', key.ready, query.id)
  call('ZREM', key.requested, query.id)
  call('ZADD', key.leases, now + tonumber(ARGV[3]), query.id)
  call('SADD', key.kept, query.id, unpack(query.keys))
  call('LPUSH', key.recent, unpack(subjects(query)))
  local serial = add('asked_about', #subjects(query))
  if hourly >= 0 then call('ZADD', key.issued, now, serial) end
  leased[i] = {choice[2], call('HMGET', key.items, unpack(query.keys))}
end
if #leased > 0 then
  call('LTRIM', key.recent, 0, 1999)
  call('ZREMRANGEBYSCORE', key.issued, '-inf', now - 3600)
  call('HSET', key.state, 'demand', math.max(wanted, math.floor(number('demand') / 2)), 'lease', ARGV[3])
  wake(LEARNERS)
end
return leased
