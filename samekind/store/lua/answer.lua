-- Log an answer or an undo, unless it would change nothing.
-- ARGV: the question, the labeler, the answer in comparable form ('' for an undo), the log entry,
-- the entry if it is late, whether it was asked for, and for an import or an edit its question and
-- each item's key and record.
local id, labeler, value = ARGV[1], ARGV[2], ARGV[3]
if ARGV[7] then keep(id, ARGV[7], 8) end
if call('LLEN', key.log) == 0 then call('HSET', key.state, 'unasked', 0) end
local stored = call('HGET', key.answered, id)
local standing = stored and cjson.decode(stored)
local outcome = 'counted'

local function count_time_taken()
  local ends = tonumber(call('ZSCORE', key.leases, id) or 0)
  if ends == 0 then return end
  local took = math.max(now_seconds() - ends + number('lease'), 0)
  for _, bound in ipairs(ANSWER_SECONDS) do
    if took <= bound then add('took_' .. bound, 1) end
  end
  add('took_+Inf', 1)
  add('took_ms', took * 1000)
end

-- A project of format 1 has no such count until unasked.lua begins it.
local function count_unasked(change)
  if ARGV[6] == '0' and call('HEXISTS', key.state, 'unasked') == 1 then add('unasked', change) end
end

if standing and standing[1] ~= labeler then
  if value == '' then return 'not yours' end
  if call('SADD', key.late, id .. labeler) == 0 then return 'late' end
  call('RPUSH', key.log, ARGV[5])
  outcome = 'late'
elseif value == '' then
  if not standing then return 'unchanged' end
  call('HDEL', key.answered, id)
  count_unasked(-1)
  call('RPUSH', key.log, ARGV[4])
else
  if standing and standing[2] == value then return 'unchanged' end
  call('HSET', key.answered, id, cjson.encode({labeler, value}))
  if not standing then count_unasked(1) end
  count_time_taken()
  for _, open in ipairs({key.leases, key.ready, key.requested}) do call('ZREM', open, id) end
  call('RPUSH', key.log, ARGV[4])
end
wake(LEARNERS)
return outcome
