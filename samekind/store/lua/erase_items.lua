-- Drop items from the queue, and close the questions that show them. ARGV: the epoch, item keys.
if is_fenced(ARGV[1]) then return 'fenced' end
local gone = {}
for i = 2, #ARGV do
  gone[ARGV[i]] = true
  call('HDEL', key.items, ARGV[i])
  call('HDEL', key.notes, ARGV[i])
  call('SREM', key.kept, ARGV[i])
end
for _, open in ipairs({key.ready, key.leases, key.requested}) do
  for _, id in ipairs(call('ZRANGE', open, 0, -1)) do
    for _, item in ipairs(cjson.decode(call('HGET', key.questions, id)).keys) do
      if gone[item] then call('ZREM', open, id) end
    end
  end
end
-- The plan no longer reflects the items, so an empty queue must not pass for the end of the work.
call('HSET', key.state, 'plan_revision', -1)
return 1
