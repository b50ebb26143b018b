-- Log an answer or an undo, unless it would change nothing.
-- ARGV: the question, the labeler, the answer in comparable form ('' for an undo), the log entry,
-- the entry if it is late, and for an imported answer its question and each item's key and record.
local id, labeler, value = ARGV[1], ARGV[2], ARGV[3]
if ARGV[6] then keep(id, ARGV[6], 7) end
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

if standing and standing[1] ~= labeler then
  if value == '' then return 'not yours' end
  if call('SADD', key.late, id .. labeler) == 0 then return 'late' end
  call('RPUSH', key.log, ARGV[5])
  outcome = 'late'
elseif value == '' then
  if not standing then return 'unchanged' end
  call('HDEL', key.answered, id)
  call('RPUSH', key.log, ARGV[4])
else
  if standing and standing[2] == value then return 'unchanged' end
  call('HSET', key.answered, id, cjson.encode({labeler, value}))
  count_time_taken()
  for _, open in ipairs({key.leases, key.ready, key.requested}) do call('ZREM', open, id) end
  call('RPUSH', key.log, ARGV[4])
end
wake(LEARNERS)
return outcome
