-- Replace the ready questions.
-- ARGV: the epoch, a JSON plan, then the key and record of each item that the store may lack.
if is_fenced(ARGV[1]) then return 'fenced' end
local plan = cjson.decode(ARGV[2])
local needed, busy = {}, {}

-- Labelers went on while the learner planned: their items are not offered a second time.
local since = number('asked_about') - plan.fields.plan_asked_about
if since > 0 then
  for _, item in ipairs(call('LRANGE', key.recent, 0, since - 1)) do busy[item] = true end
end
for _, query in ipairs(plan.queries) do
  for _, item in ipairs(query.keys) do needed[item] = true end
end

for _, id in ipairs(call('ZRANGE', key.ready, 0, -1)) do
  if call('SISMEMBER', key.kept, id) == 0 then call('HDEL', key.questions, id) end
end
for _, item in ipairs(plan.released) do
  if not needed[item] and call('SISMEMBER', key.kept, item) == 0 then call('HDEL', key.items, item) end
end
call('DEL', key.ready)
for i = 3, #ARGV, 2 do call('HSET', key.items, ARGV[i], ARGV[i + 1]) end
for rank, query in ipairs(plan.queries) do
  local taken = call('ZSCORE', key.leases, query.id) or call('HEXISTS', key.answered, query.id) == 1
  for _, item in ipairs(subjects(query)) do taken = taken or busy[item] end
  if not taken then
    call('HSET', key.questions, query.id, query.json)
    call('ZADD', key.ready, rank, query.id)
  end
end
for _, id in ipairs(plan.withdrawn) do call('ZREM', key.leases, id) end
set_numbers(plan.fields)
return 1
