-- Log an answer or an undo, unless it would change nothing.
-- ARGV: the question, the labeler, the answer in comparable form ('' for an undo), the log entry,
-- the entry if it is late, and for an imported answer its question and each item's key and record.
local id, labeler, value = ARGV[1], ARGV[2], ARGV[3]
if ARGV[6] then
  call('HSET', key.questions, id, ARGV[6])
  call('SADD', key.kept, id)
  for i = 7, #ARGV, 2 do
    call('HSET', key.items, ARGV[i], ARGV[i + 1])
    call('SADD', key.kept, ARGV[i])
  end
end
local stored = call('HGET', key.answered, id)
local standing = stored and cjson.decode(stored)
local outcome = 'counted'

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
  call('ZREM', key.leases, id)
  call('ZREM', key.ready, id)
  call('RPUSH', key.log, ARGV[4])
end
wake(LEARNERS)
return outcome
