-- Lease questions: first those whose lease has ended, then those asked for, then the best ready ones.
-- ARGV: the labeler, how many, the lease in seconds, whether the caller can still wait, the limit
-- on all questions and that on an hour's (-1 for none).
-- Returns 'wait', or for each question its JSON and its items.
local LAG_SHARE = 1 / 200  -- Of all answers, so many change a plan too little to wait for.
local BACKLOG_SHARE = 1 / 10  -- With more of the stream unscored, a plan is about a mere prefix.
local SWEEP_SECONDS = 4  -- A sweep that takes longer is waited for no more.
local PRESENT_SECONDS = 60  -- A labeler who asked this lately may be given a check.
local PASSED_OVER = 500  -- So many questions may be for others before a labeler's own is missed.
local RECENT_ITEMS = 2000  -- More than are asked about while one plan is made.

local labeler, wanted, patient = ARGV[1], tonumber(ARGV[2]), ARGV[4] == '1'
local limit, hourly, now = tonumber(ARGV[5]), tonumber(ARGV[6]), now_seconds()
local open = call('ZCOUNT', key.leases, now, '+inf')
local answers = call('HLEN', key.answered)
if limit >= 0 then wanted = math.min(wanted, limit - answers - open) end
if hourly >= 0 then wanted = math.min(wanted, hourly - call('ZCOUNT', key.issued, now - HOUR_SECONDS, '+inf')) end
if wanted <= 0 or number('next_seq') == 0 then return {} end

if now - (call('ZSCORE', key.labelers, labeler) or 0) > 1 then call('ZADD', key.labelers, now, labeler) end
request_refresh()
local log = call('LLEN', key.log)
local lag = log - number('plan_log')
local backlog = number('items') - number('scored')
local unread = number('summaries') - number('plan_summaries')
local configured = number('revision') == number('plan_revision')
local none_to_come = backlog == 0 and unread == 0 and not flag('plan_sweep_began')
local finished = lag == 0 and configured
  and (flag('plan_is_good_enough') or (flag('plan_is_exhausted') and none_to_come))
local outruns_sweep = flag('plan_sweep_awaited_from') and log >= number('plan_sweep_awaited_from')
  and now < number('plan_sweep_began') / 1000 + SWEEP_SECONDS
-- A lone labeler gets questions that reflect the last answer. A team is not held up for that.
local stale = lag > open + answers * LAG_SHARE or backlog > number('items') * BACKLOG_SHARE
  or not configured or outruns_sweep
local behind = (stale and not flag('plan_serves_a_team'))
  or (answers == 0 and open == 0 and unread + backlog > 0)
if patient and behind and not finished then return 'wait' end

-- A check goes to someone other than whoever is being checked, if anyone else is about.
local present = call('ZRANGEBYSCORE', key.labelers, now - PRESENT_SECONDS, '+inf')
local function is_for_another(query)
  if call('SISMEMBER', key.skipped, query.id .. labeler) == 1 then return true end
  local avoided = {}
  for _, name in ipairs(query.avoid) do avoided[name] = true end
  for _, name in ipairs(avoided[labeler] and present or {}) do
    if not avoided[name] then return true end
  end
end

local offered = call('ZRANGEBYSCORE', key.leases, '-inf', now, 'LIMIT', 0, wanted + PASSED_OVER)
for _, id in ipairs(call('ZRANGE', key.requested, 0, wanted + PASSED_OVER)) do offered[#offered + 1] = id end
local unplanned = #offered
for _, id in ipairs(call('ZRANGE', key.ready, 0, -1)) do offered[#offered + 1] = id end
local chosen, passed = {}, 0
for place, id in ipairs(offered) do
  if #chosen == wanted then break end
  local json = call('HGET', key.questions, id)
  local query = cjson.decode(json)
  if is_for_another(query) then
    if place > unplanned then passed = passed + 1 end
  elseif query.review or not flag('plan_is_good_enough') then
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
  call('LTRIM', key.recent, 0, RECENT_ITEMS - 1)
  call('ZREMRANGEBYSCORE', key.issued, '-inf', now - HOUR_SECONDS)
  call('HSET', key.state, 'demand', math.max(wanted, math.floor(number('demand') / 2)), 'lease', ARGV[3])
  wake(LEARNERS)
end
return leased
