-- Append one batch as shards, once, and give its rows their sequence numbers.
-- ARGV: the schema that was checked against, the schema after this batch, the backlog limit in
-- bytes, whether the rows have ids, then rows and bytes of each shard. key.extra is the batch key.
local seen = call('GET', key.extra)
if seen then return tonumber(seen) end
if call('HGET', key.state, 'schema') ~= ARGV[1] then return 'schema changed' end
if number('backlog_bytes') >= tonumber(ARGV[3]) then return 'backlog full' end

local first, now = number('next_seq'), string.format('%d', now_seconds() * 1000)
if number('backlog_bytes') == 0 then call('HSET', key.state, 'waiting_since', now) end
for i = 5, #ARGV, 2 do
  local rows = tonumber(ARGV[i])
  call('XADD', key.shards, string.format('%d-1', number('next_seq')), 'rows', ARGV[i + 1], 'time', now)
  add('next_seq', rows)
  add('items', rows)
  add('backlog_bytes', #ARGV[i + 1])
end
if ARGV[1] ~= ARGV[2] then call('HSET', key.state, 'schema', ARGV[2]) end
if ARGV[4] == '1' then call('HSET', key.state, 'has_own_ids', 1) end
call('SET', key.extra, string.format('%d', first), 'EX', 86400)
wake(SCORERS)
return first
